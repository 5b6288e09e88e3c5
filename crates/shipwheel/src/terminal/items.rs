//! Lists of items: the plan, the status, and the summary at the end of a run.

use std::collections::{BTreeMap, BTreeSet};

use console::{Alignment, measure_text_width, pad_str};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;
use shipwheel_core::events::Millis;
use shipwheel_core::failure::{FailureClass, descriptor_hint};
use shipwheel_core::ids::ItemId;
use shipwheel_core::run::RunError;
use shipwheel_core::state::State;
use shipwheel_core::status::{Row, Status};
use shipwheel_core::text::one_line;
use shipwheel_core::usage::rounded;
use shipwheel_engine::commands::resume;
use shipwheel_engine::documents::words;
use shipwheel_engine::system::clock::{in_zone, now};

use super::advice::next_step;
use super::{hanging, plain};

pub const NEXT_STEPS: &str = "\nWhat to do next:\n";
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
    /// What the running engine is waiting out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waits: Vec<Wait<'a>>,
    /// What the advice is drawn from.
    #[serde(skip)]
    pub state: Option<&'a State>,
}

#[derive(Serialize)]
pub struct Wait<'a> {
    provider: &'a str,
    class: FailureClass,
    until: String,
    #[serde(skip)]
    at: Millis,
}

impl<'a> Items<'a> {
    pub fn new(items: &'a [Row]) -> Self {
        let cost_usd = rounded(items.iter().fold(0.0, |sum, row| sum + row.cost_usd));
        Self {
            items,
            cost_usd,
            run_cost_usd: None,
            paused: None,
            run_error: None,
            engine_running: None,
            waits: Vec::new(),
            state: None,
        }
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

    /// As a command sees them that may run beside an engine.
    pub fn as_viewed(items: &'a [Row], state: &'a State, is_engine_running: bool) -> Self {
        let outages = state.run.outages.iter().filter(|_| is_engine_running);
        let waits = outages.filter_map(|(provider, outage)| {
            let at = state.run.waits_until(provider, now())?;
            Some(Wait {
                provider,
                class: outage.failure.class,
                until: Timestamp::from_millisecond(at).ok()?.to_string(),
                at,
            })
        });
        Self { engine_running: Some(is_engine_running), waits: waits.collect(), ..Self::after_run(items, state) }
    }

    pub fn plan(&self, listing: Listing) -> String {
        format!("Plan, in dependency order:\n{}", self.lines(self.items.iter().collect(), listing))
    }

    /// A line for each item, with its reason and notices under it.
    pub fn table(&self) -> String {
        self.list(Listing::All)
    }

    /// The list, the counts, and what to do about each item that did not ship.
    pub fn report(&self, listing: Listing) -> String {
        let mut text =
            format!("{}\n{}\n{}{}", self.list(listing), self.totals(), self.state_of_engine(), self.trouble());
        let steps = self.next_steps();
        if !steps.is_empty() {
            text += &format!("{NEXT_STEPS}{steps}");
        }
        text
    }

    pub fn totals(&self) -> String {
        let count = |status| (self.items.iter().filter(|row| row.status == status).count(), status);
        let always = [Status::Shipped, Status::Skipped, Status::Blocked, Status::Failed, Status::Waiting].map(count);
        let unfinished = [Status::InProgress, Status::Pending].map(count).into_iter().filter(|(count, _)| *count > 0);
        let counts: Vec<_> =
            always.into_iter().chain(unfinished).map(|(count, status)| format!("{count} {}", words(status))).collect();
        let which = if self.engine_running == Some(false) { "the last" } else { "this" };
        let run = self.run_cost_usd.map(|cost| format!(" in all, ${cost:.2} in {which} run")).unwrap_or_default();
        format!("{}; cost ${:.2}{run}", counts.join(", "), self.cost_usd)
    }

    /// By id.
    pub fn list(&self, listing: Listing) -> String {
        let mut rows: Vec<_> = self.items.iter().collect();
        rows.sort_by_key(|row| &row.id);
        self.lines(rows, listing)
    }

    fn lines(&self, rows: Vec<&Row>, listing: Listing) -> String {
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
        let listed: Vec<_> = rows.into_iter().filter(|row| !is_routine(row) || has_room(row.status)).collect();

        let width = listed.iter().map(|row| measure_text_width(&one_line(row.id.as_str()))).max().unwrap_or(0);
        let mut text: String = listed.iter().map(|row| entry(row, width)).collect();
        let left_out = routine.into_iter().filter(|(status, count)| *count > limit(*status));
        let left_out: Vec<_> = left_out.map(|(status, count)| format!("{} {status}", count - limit(status))).collect();
        if !left_out.is_empty() {
            text += &format!("  not listed: {} (see `shipwheel status --all`)\n", left_out.join(", "));
        }
        text
    }

    pub fn state_of_engine(&self) -> String {
        let was_cut_short = self.state.is_some_and(|state| state.run.started_at.is_some() && !state.run.ended);
        let mut text = String::from(match self.engine_running {
            Some(true) => {
                "An engine is running. Watch it with `shipwheel status --follow`; end it with `shipwheel stop`.\n"
            }
            Some(false) if was_cut_short => "No engine is running. The last one was cut short; its work is kept.\n",
            Some(false) => "No engine is running.\n",
            None => "",
        });
        let is_stalled = |row: &&Row| row.status == Status::InProgress && self.engine_running == Some(false);
        let stalled: Vec<_> = self.items.iter().filter(is_stalled).map(|row| one_line(row.id.as_str())).collect();
        if !stalled.is_empty() {
            text += &format!("Nothing is working on {}, until a run carries on.\n", some_of(&stalled));
        }
        for Wait { provider, class, at, .. } in &self.waits {
            let what = if *class == FailureClass::RateLimit { "a usage limit" } else { "an outage" };
            let until = in_zone(*at, &TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S");
            text += &plain(&format!("The run is waiting out {what} of {provider}, until {until}.\n"));
        }
        text
    }

    /// Why the run stopped early.
    pub fn trouble(&self) -> String {
        let mut text = String::new();
        if let Some(reason) = self.paused {
            text += &format!("The run paused: {}\n", plain(reason));
            text.extend(descriptor_hint(reason).map(|hint| format!("hint: {hint}\n")));
        }
        if let Some(RunError { problem, hint }) = self.run_error {
            text += &plain(&format!("The last run could not go on: {}\nhint: {hint}\n", problem.trim_end()));
        }
        text
    }

    /// Items that need the same thing share a line.
    pub fn next_steps(&self) -> String {
        let (mut steps, mut commands) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
        for row in self.items {
            let Some(item) = self.state.and_then(|state| state.item(&row.key)) else { continue };
            if let Some(step) = next_step(row, item) {
                steps.entry(step).or_default().push(one_line(row.id.as_str()));
            }
            // No run takes up a revert that has failed, and its own line says what does.
            let is_over = item.is_revert() && item.outcome.is_some();
            if !is_over && !matches!(row.status, Status::Shipped | Status::Skipped) {
                commands.extend(resume::command(item).map(|command| format!("`{command}`")));
            }
        }
        let mut steps: Vec<_> = steps.into_iter().collect();
        steps.iter_mut().for_each(|(_, ids)| ids.sort_by_cached_key(|id| ItemId::new(id)));
        steps.sort_by_cached_key(|(_, ids)| ItemId::new(&ids[0]));
        let mut text: String =
            steps.iter().map(|(step, ids)| hanging("  ", &format!("{}: {step}", some_of(ids)))).collect();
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
    let mut title = one_line(&row.title);
    if !row.depends_on.is_empty() && row.status != Status::Shipped {
        let ids: Vec<_> = row.depends_on.iter().map(|id| one_line(id.as_str())).collect();
        title += &format!("  (after {})", some_of(&ids));
    }
    let evidence = row.evidence.map(|evidence| evidence.to_string());
    let lines: Vec<_> = [&title].into_iter().chain(&row.reason).chain(&evidence).chain(&row.notices).cloned().collect();
    hanging(&format!("  {}  {standing:<9}  ", pad_str(&id, id_width, Alignment::Right, None)), &lines.join("\n"))
}

fn some_of(names: &[String]) -> String {
    match names.split_at_checked(NAMED_IN_A_LINE) {
        Some((named, rest)) if !rest.is_empty() => format!("{} and {} more", named.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
