//! Lists of items: the plan, the status, and the summary at the end of a run.

use std::collections::{BTreeMap, BTreeSet};

use console::{Alignment, measure_text_width, pad_str};
use serde::Serialize;
use shipwheel_core::run::RunError;
use shipwheel_core::state::State;
use shipwheel_core::status::{Row, Status};
use shipwheel_core::text::one_line;
use shipwheel_core::usage::rounded;

use super::advice::{command_to_resume, next_step};
use super::plain;

/// How many routine items of one status a list names before it counts them.
const NAMED: usize = 20;
/// How many items or commands one line of advice names.
const NAMED_IN_A_LINE: usize = 8;

/// How much of a long list is printed. What needs a person, or carries a notice, always is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    Brief,
    /// Everything but a long tail of shipped items.
    Unshipped,
    All,
}

/// What `status --json` and `loop --json` print.
#[derive(Serialize)]
pub struct Items<'a> {
    pub items: &'a [Row],
    /// Of these items, over every run.
    pub cost_usd: f64,
    /// Of the latest run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_cost_usd: Option<f64>,
    /// Why the run stopped early.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paused: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_error: Option<&'a RunError>,
    /// Only a view says. A run that prints its own summary is over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub engine_running: Option<bool>,
    /// What the advice is drawn from.
    #[serde(skip)]
    pub state: Option<&'a State>,
}

impl<'a> Items<'a> {
    pub fn new(items: &'a [Row]) -> Self {
        let cost_usd = rounded(items.iter().fold(0.0, |sum, row| sum + row.cost_usd));
        Self { items, cost_usd, run_cost_usd: None, paused: None, run_error: None, engine_running: None, state: None }
    }

    /// With what `state` knows about them and about the latest run.
    pub fn after_run(items: &'a [Row], state: &'a State) -> Self {
        let run = &state.run;
        Self {
            run_cost_usd: run.started_at.map(|_| rounded(run.usage.cost_usd)),
            paused: run.pause.as_deref(),
            run_error: run.error.as_ref(),
            state: Some(state),
            ..Self::new(items)
        }
    }

    pub fn plan(&self, listing: Listing) -> String {
        format!("Plan, in dependency order:\n{}", self.list(listing))
    }

    /// A line for each item, with its reason and notices under it.
    pub fn table(&self) -> String {
        self.list(Listing::All)
    }

    pub fn summary(&self) -> String {
        self.report(Listing::Brief)
    }

    /// The list, the counts, and what to do about each item that did not ship.
    pub fn report(&self, listing: Listing) -> String {
        let mut text = format!("{}\n{}\n{}", self.list(listing), self.totals(), self.state_of_run());
        let steps = self.next_steps();
        if !steps.is_empty() {
            text += &format!("\nWhat to do next:\n{steps}");
        }
        text
    }

    pub fn totals(&self) -> String {
        let count = |status| (self.items.iter().filter(|row| row.status == status).count(), status);
        let always = [Status::Shipped, Status::Skipped, Status::Blocked, Status::Failed, Status::Waiting].map(count);
        let unfinished = [Status::InProgress, Status::Pending].map(count).into_iter().filter(|(count, _)| *count > 0);
        let counts: Vec<_> =
            always.into_iter().chain(unfinished).map(|(count, status)| format!("{count} {status}")).collect();
        let which = if self.engine_running == Some(false) { "the last" } else { "this" };
        let run = self.run_cost_usd.map(|cost| format!(" in all, ${cost:.2} in {which} run")).unwrap_or_default();
        format!("{}; cost ${:.2}{run}", counts.join(", "), self.cost_usd)
    }

    fn list(&self, listing: Listing) -> String {
        let is_routine = |row: &Row| {
            row.notices.is_empty()
                && (matches!(row.status, Status::Shipped | Status::Skipped | Status::Pending)
                    || row.is_blocked_by_another())
        };
        let shipped = self.items.iter().filter(|row| row.status == Status::Shipped && is_routine(row)).count();
        let limit = |status| match (listing, status) {
            (Listing::Brief | Listing::Unshipped, Status::Shipped) if shipped > NAMED => 0,
            (Listing::Brief, _) => NAMED,
            _ => usize::MAX,
        };
        let mut routine: BTreeMap<Status, usize> = BTreeMap::new();
        let mut has_room = |status| *routine.entry(status).and_modify(|seen| *seen += 1).or_insert(1) <= limit(status);
        let listed: Vec<_> = self.items.iter().filter(|row| !is_routine(row) || has_room(row.status)).collect();

        let width = listed.iter().map(|row| measure_text_width(&one_line(row.id.as_str()))).max().unwrap_or(0);
        let mut text: String = listed.iter().map(|row| entry(row, width)).collect();
        let left_out = routine.into_iter().filter(|(status, count)| *count > limit(*status));
        let left_out: Vec<_> = left_out.map(|(status, count)| format!("{} {status}", count - limit(status))).collect();
        if !left_out.is_empty() {
            text += &format!("  not listed: {} (see `shipwheel status --all`)\n", left_out.join(", "));
        }
        text
    }

    fn state_of_run(&self) -> String {
        let was_cut_short = self.state.is_some_and(|state| state.run.started_at.is_some() && !state.run.ended);
        let mut text = String::from(match self.engine_running {
            Some(true) => {
                "An engine is running. Watch it with `shipwheel status --follow`; end it with `shipwheel stop`.\n"
            }
            Some(false) if was_cut_short => "No engine is running. The last one was cut short; its work is kept.\n",
            Some(false) => "No engine is running.\n",
            None => "",
        });
        if let Some(reason) = self.paused {
            text += &format!("The run paused: {}\n", plain(reason));
        }
        if let Some(RunError { problem, hint }) = self.run_error {
            text += &plain(&format!("The last run could not go on: {}\nhint: {hint}\n", problem.trim_end()));
        }
        text
    }

    /// Items that need the same thing share a line.
    fn next_steps(&self) -> String {
        let (mut steps, mut commands) = (BTreeMap::<_, (usize, Vec<_>)>::new(), BTreeSet::new());
        for (position, row) in self.items.iter().enumerate() {
            let Some(item) = self.state.and_then(|state| state.item(&row.key)) else { continue };
            if let Some(step) = next_step(row, item) {
                steps.entry(step).or_insert((position, Vec::new())).1.push(one_line(row.id.as_str()));
            }
            if !matches!(row.status, Status::Shipped | Status::Skipped) {
                commands.extend(command_to_resume(item));
            }
        }
        let mut steps: Vec<_> = steps.into_iter().collect();
        steps.sort_by_key(|(_, (position, _))| *position);
        let mut text: String = steps.iter().map(|(step, (_, ids))| format!("  {}: {step}\n", some_of(ids))).collect();
        if !commands.is_empty() && self.engine_running != Some(true) {
            let is_after = !text.is_empty() || self.paused.is_some() || self.run_error.is_some();
            let is_view = self.engine_running.is_some();
            let command = if is_view { some_of(&Vec::from_iter(commands)) } else { "the same command again".into() };
            text += &format!("  {} {command}.\n", if is_after { "Then run" } else { "Run" });
        }
        text
    }
}

fn entry(row: &Row, id_width: usize) -> String {
    let id = one_line(row.id.as_str());
    let standing = row.phase.map_or_else(|| row.status.to_string(), |phase| format!("{phase} r{}", row.round));
    let mut text =
        format!("  {}  {standing:<9}  {}", pad_str(&id, id_width, Alignment::Right, None), one_line(&row.title));
    if !row.depends_on.is_empty() && row.status != Status::Shipped {
        let ids: Vec<_> = row.depends_on.iter().map(|id| one_line(id.as_str())).collect();
        text += &format!("  (after {})", some_of(&ids));
    }
    text.push('\n');
    let evidence = row.evidence.map(|evidence| evidence.to_string());
    for line in row.reason.iter().chain(&evidence).chain(&row.notices).flat_map(|remark| remark.lines()) {
        text += &format!("  {:id_width$}  {:9}  {}\n", "", "", plain(line));
    }
    text
}

fn some_of(names: &[String]) -> String {
    match names.split_at_checked(NAMED_IN_A_LINE) {
        Some((named, rest)) if !rest.is_empty() => format!("{} and {} more", named.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
