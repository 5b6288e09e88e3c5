//! An item made from one sentence.

use shipwheel_core::criteria;
use shipwheel_core::events::{Entry, Event, Outcome};
use shipwheel_core::ids::ItemId;
use shipwheel_core::item::Item;
use shipwheel_core::plan::Plan;
use shipwheel_core::state::State;
use shipwheel_core::task::{Task, TaskKind};
use shipwheel_core::text::{first_line, head};

use crate::project::Project;
use crate::{Error, Result};

const SOURCE: &str = "goal";
const TITLE_BYTES: usize = 100;

/// The task for this goal. The same words carry on the same item, unless it shipped and the base has moved on since.
pub fn task(project: &Project, text: &str, until: &[String]) -> Result<Task> {
    let Some(first_line) = first_line(text) else {
        return Err(Error::refused(
            "the goal is empty",
            "say what you want, as in: shipwheel goal \"Add a --version flag\"",
        ));
    };
    let mut criteria = criteria::extract(text);
    criteria
        .extend(until.iter().map(|condition| condition.trim().to_owned()).filter(|condition| !condition.is_empty()));
    let title = head(&first_line, TITLE_BYTES).trim_end().to_owned();
    let body = if title == text.trim() { String::new() } else { text.to_owned() };

    let (state, (_, tip)) = (project.journal_to_read()?.into_state(), project.base()?);
    let goals = || state.items().filter(|item| item.task.kind == TaskKind::Goal && !is_withdrawn(item));
    let earlier =
        goals().rfind(|item| (&item.task.title, &item.task.body, &item.task.criteria) == (&title, &body, &criteria));
    let is_over = |outcome: &Outcome| match outcome {
        Outcome::Shipped { commit } => *commit != tip,
        Outcome::AlreadyDone { .. } | Outcome::Skipped { .. } => true,
        Outcome::Failed { .. } => false,
    };
    if let Some(item) = earlier.filter(|item| !item.outcome.as_ref().is_some_and(is_over)) {
        return Ok(Task::clone(&item.task));
    }
    // A fresh clone has no journal, so the trailers count too.
    let shipped = project.repo.history(&tip)?.traces;
    let keys = goals().map(|item| &item.key).chain(shipped.keys());
    let numbers =
        keys.filter_map(|key| key.as_str().strip_prefix("goal:goal-")?.split(':').next()?.parse::<u32>().ok());
    let id = ItemId::new(&format!("goal-{}", u64::from(numbers.max().unwrap_or(0)) + 1));
    Ok(Task { kind: TaskKind::Goal, source: SOURCE.into(), id, title, body, criteria, ..Task::default() })
}

/// A goal whose run could not start leaves nothing behind: no row, and no number that is taken.
pub(crate) fn withdraw_unstarted(state: &State, plan: &Plan) -> Vec<Entry> {
    let selected = plan.nodes.iter().filter(|node| node.selected).filter_map(|node| state.item(&node.key));
    let withdraw = |task: &Task| Event::Planned { task: task.withdrawn("its run could not start").into() };
    let unstarted = selected.filter(|item| item.task.kind == TaskKind::Goal && !item.has_history());
    unstarted.map(|item| (Some(item.key.clone()), withdraw(&item.task))).collect()
}

pub(super) fn is_withdrawn(item: &Item) -> bool {
    item.task.kind == TaskKind::Goal && !item.task.standing.is_unfinished()
}
