//! A run as it happens: a line for each event, on stderr.

use console::Style;
use jiff::tz::TimeZone;
use shipwheel_core::events::{Event, Outcome};
use shipwheel_core::ids::ItemKey;
use shipwheel_core::plan::Plan;
use shipwheel_core::state::State;
use shipwheel_core::status;
use shipwheel_core::text::one_line;
use shipwheel_engine::documents::narrate;
use shipwheel_engine::git::Repo;
use shipwheel_engine::journal::News;
use shipwheel_engine::run::observer::Observer;
use shipwheel_engine::system::clock::{in_zone, on_the_wall};

use super::findings::{Stream, open_findings};
use super::items::{Items, Listing};
use super::{plain, say};

/// Plain lines, with each of the agent's tool calls, for one role that is asked outside a run.
pub struct Progress;

impl Observer for Progress {
    fn planned(&self, _: &State, _: &Plan) {}

    fn recorded(&self, news: &[News], _: &State, _: &Plan) {
        news.iter().filter_map(|news| event(news, None)).for_each(|text| say(&text));
    }

    fn activity(&self, _: &ItemKey, what: &str) {
        say(&format!("    {}", one_line(what)));
    }

    fn remark(&self, text: &str) {
        say(&plain(text));
    }
}

pub fn plan(state: &State, plan: &Plan) -> String {
    let rows = status::rows(state, plan);
    if rows.is_empty() { String::new() } else { Items::new(&rows).plan(Listing::Brief) }
}

/// The event's line, and under a verdict that blocks, its findings. With `repo`, their line numbers come from the code.
pub fn event(News { record, item }: &News, repo: Option<&Repo>) -> Option<String> {
    let line = narrate(record, item.as_deref())?;
    let is_verdict = matches!(record.event, Event::ReviewClosed | Event::Tested { .. } | Event::QaTestsFailed);
    let blocked = item.as_deref().filter(|item| is_verdict && item.is_blocked_by_gate());
    let style = Style::new().for_stderr();
    let colour = match &record.event {
        Event::Ended { outcome: Outcome::Shipped { .. } } => style.clone().green().bold(),
        Event::Ended { outcome: Outcome::Failed { .. } } => style.clone().red().bold(),
        Event::Asked { .. } | Event::Parked { .. } | Event::RunPaused { .. } => style.clone().yellow().bold(),
        Event::Stumbled { .. } | Event::BackedOff { .. } => style.clone().yellow(),
        Event::Checked { result } if result.failure.is_some() => style.clone().yellow(),
        _ if blocked.is_some() => style.clone().yellow(),
        _ => style.clone(),
    };
    let at = in_zone(on_the_wall(record.at), &TimeZone::system());
    let id = item.as_ref().map(|item| format!("[{}] ", one_line(item.task.id.as_str()))).unwrap_or_default();
    let findings = blocked.map(|item| format!("\n{}", open_findings(item, repo, Stream::Stderr))).unwrap_or_default();
    Some(format!("{} {id}{}\n{findings}", style.dim().apply_to(at.strftime("%H:%M:%S")), colour.apply_to(line)))
}
