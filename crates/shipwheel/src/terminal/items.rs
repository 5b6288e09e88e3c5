//! Lists of items: the plan, the status, and the summary at the end of a run.

use console::{Alignment, measure_text_width, pad_str};
use serde::Serialize;
use shipwheel_core::event::QuestionKind;
use shipwheel_core::status::{Row, Status};
use shipwheel_core::text::one_line;

use super::plain;

/// What `status --json` and `loop --json` print.
#[derive(Serialize)]
pub struct Items<'a> {
    pub items: &'a [Row],
    pub cost_usd: f64,
    /// Why the run stopped early.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paused: Option<&'a str>,
}

impl<'a> Items<'a> {
    pub fn new(items: &'a [Row]) -> Self {
        Self {
            items,
            cost_usd: (items.iter().fold(0.0, |sum, row| sum + row.cost_usd) * 1e6).round() / 1e6,
            paused: None,
        }
    }

    /// A line for each item, with its reason and notices under it.
    pub fn table(&self) -> String {
        let width = self.items.iter().map(|row| measure_text_width(&one_line(row.id.as_str()))).max().unwrap_or(0);
        let mut text = String::new();
        for row in self.items {
            let id = one_line(row.id.as_str());
            let standing = row.phase.map_or_else(|| row.status.to_string(), |phase| format!("{phase} r{}", row.round));
            text +=
                &format!("  {}  {standing:<9}  {}", pad_str(&id, width, Alignment::Right, None), one_line(&row.title));
            if !row.depends_on.is_empty() && row.status != Status::Shipped {
                let ids: Vec<_> = row.depends_on.iter().map(|id| one_line(id.as_str())).collect();
                text += &format!("  (after {})", ids.join(", "));
            }
            text.push('\n');
            for line in row.reason.iter().chain(&row.notices).flat_map(|remark| remark.lines()) {
                text += &format!("  {:width$}  {:9}  {}\n", "", "", plain(line));
            }
        }
        text
    }

    /// The table, the counts, and what to do about each item that did not ship.
    pub fn summary(&self) -> String {
        let count = |status| (self.items.iter().filter(|row| row.status == status).count(), status);
        let always = [Status::Shipped, Status::Skipped, Status::Blocked, Status::Failed, Status::Waiting].map(count);
        let unfinished = [Status::InProgress, Status::Pending].map(count).into_iter().filter(|(count, _)| *count > 0);
        let counts: Vec<_> =
            always.into_iter().chain(unfinished).map(|(count, status)| format!("{count} {status}")).collect();
        let mut text = format!("{}\n{}; cost ${:.2}\n", self.table(), counts.join(", "), self.cost_usd);
        if let Some(reason) = self.paused {
            text += &format!("The run paused: {}\n", plain(reason));
        }
        let steps: String = self
            .items
            .iter()
            .filter_map(|row| Some(format!("  {}: {}\n", one_line(row.id.as_str()), next_step(row)?)))
            .collect();
        if !steps.is_empty() {
            text += &format!("\nWhat to do next:\n{steps}");
        }
        text
    }
}

fn next_step(row: &Row) -> Option<String> {
    let id = one_line(row.id.as_str());
    Some(match (row.status, row.question.as_ref().map(|question| question.kind)) {
        (Status::Waiting, Some(QuestionKind::Interview)) => {
            format!("`shipwheel answer {id} \"…\"`, then run the same command again")
        }
        (Status::Waiting, Some(_)) => format!("`shipwheel answer {id} yes` (or `no`), then run again"),
        (Status::Waiting, None) => "clear what it waits for, then run again".into(),
        (Status::Failed, _) => format!(
            "read `shipwheel show {id}`; then `shipwheel retry {id}`, `shipwheel waive {id} FINDING --why …` or `shipwheel skip {id}`"
        ),
        (Status::Blocked, _) => "correct the issue, or ship its prerequisite, then run again".into(),
        (Status::Skipped, _) if row.reason.as_ref().is_some_and(|reason| reason.starts_with("labelled")) => {
            "remove that label if you want it shipped".into()
        }
        (Status::Skipped, _) => format!("nothing, unless you want it after all: `shipwheel retry {id}`"),
        _ => return None,
    })
}
