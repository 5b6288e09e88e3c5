//! The one screen to read after a run: what needs a person, and then what shipped.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;
use shipwheel_agents::brief::Prompts;
use shipwheel_core::report::{Report, Shipped};
use shipwheel_core::state::State;
use shipwheel_core::status::Row;
use shipwheel_core::text::one_line;
use shipwheel_engine::documents::counted;
use shipwheel_engine::project::Project;

use super::hanging;
use super::items::{Items, Listing};
use crate::doctor::Inventory;

/// What `report --json` prints.
#[derive(Serialize)]
pub struct Morning<'a> {
    #[serde(flatten)]
    items: &'a Items<'a>,
    #[serde(flatten)]
    report: Report<'a>,
    /// What the context files name and the project no longer has.
    stale_context: Vec<String>,
    /// By item, the paths of what QA kept.
    attachments: BTreeMap<&'a str, Vec<String>>,
    #[serde(skip)]
    all: bool,
}

impl<'a> Morning<'a> {
    pub fn new(project: &Project, items: &'a Items<'a>, state: &'a State, all: bool) -> Self {
        let report = Report::new(items.items, state, all);
        let stale_context = if report.shipped.is_empty() { None } else { stale_context(project) };
        let paths = |shipped: &Shipped| {
            let folder = project.attachments_dir(&shipped.row.key);
            shipped.attachments.iter().map(|name| folder.join(name).display().to_string()).collect()
        };
        let attachments = report
            .shipped
            .iter()
            .chain(&report.held)
            .map(|shipped| (shipped.row.id.as_str(), paths(shipped)))
            .collect();
        Self { items, report, attachments, stale_context: stale_context.unwrap_or_default(), all }
    }

    pub fn text(&self) -> String {
        let Report { needs_you, shipped, held, amendments } = &self.report;
        let told: HashSet<_> =
            needs_you.iter().copied().chain(shipped.iter().map(|it| it.row)).map(|row| &row.key).collect();
        let others: Vec<Row> = self.items.items.iter().filter(|row| !told.contains(&row.key)).cloned().collect();
        let with_remarks = |row: &&Row| match held.iter().find(|it| it.row.key == row.key) {
            Some(held) => Row { notices: self.remarks(held), ..Row::clone(row) },
            None => Row::clone(row),
        };
        let needs_you: Vec<Row> = needs_you.iter().map(with_remarks).collect();
        let amendments = amendments.iter().map(|id| {
            hanging("  ", &format!("{id}: a retro proposes an amendment to a prompt; see `shipwheel evolve`"))
        });
        let is_view = self.items.engine_running.is_some();
        let heading = if is_view && !self.all { "Shipped in the last run" } else { "Shipped" };
        let stale = self.stale_context.iter().map(|line| hanging("  ", line));
        let sections = [
            ("Needs you", self.items.trouble() + &Items::new(&needs_you).table() + &amendments.collect::<String>()),
            ("What to do next", self.items.next_steps()),
            (heading, shipped.iter().map(|it| entry(it, self.remarks(it))).collect()),
            ("Context that has gone stale", stale.collect()),
            (if told.is_empty() { "Items" } else { "Other items" }, Items::new(&others).list(Listing::Brief)),
        ];
        let filled = sections.iter().filter(|(_, text)| !text.is_empty());
        let text: String = filled.map(|(heading, text)| format!("{heading}:\n{text}\n")).collect();
        format!("{text}{}\n{}", self.items.totals(), self.items.state_of_engine())
    }

    fn remarks(&self, shipped: &Shipped) -> Vec<String> {
        let kept = self.attachments[shipped.row.id.as_str()].iter().map(|path| ("from QA", path));
        let labelled = shipped.caveats().chain(kept).map(|(label, text)| format!("{label}: {}", one_line(text)));
        labelled.chain(shipped.other_notices().cloned()).collect()
    }
}

fn entry(shipped: &Shipped, remarks: Vec<String>) -> String {
    let row = shipped.row;
    let lead = format!("  {}  shipped    ", one_line(row.id.as_str()));
    let size = shipped.size.map(|size| format!("{}, {}", counted(size.files, "file"), counted(size.lines, "line")));
    let commit = row.commit.as_ref().map(|commit| commit.short().to_owned());
    let facts: Vec<_> = [commit, size, Some(format!("${:.2}", row.cost_usd))].into_iter().flatten().collect();
    let evidence = row.evidence.map_or("the checks passed, but report no single tests".into(), |it| it.to_string());
    let mut lines = vec![one_line(&row.title), facts.join(", ")];
    lines.extend(shipped.size.map(|_| evidence));
    lines.extend(remarks);
    hanging(&lead, &lines.join("\n"))
}

/// `None` if the files cannot be read, which a run and `doctor` report.
pub fn stale_context(project: &Project) -> Option<Vec<String>> {
    let prompts = Prompts::load(&project.repo.checkout).ok().filter(|prompts| !prompts.context().is_empty())?;
    let inventory = Inventory::take(&project.repo, &project.env).ok()?;
    let stale = prompts.context().iter().filter_map(|(name, text)| {
        let missing = Vec::from_iter(inventory.missing_from(text));
        (!missing.is_empty()).then(|| format!("{name} names what is not there: {}", missing.join(", ")))
    });
    Some(stale.collect())
}
