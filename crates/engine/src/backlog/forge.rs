//! A forge's issues, joined with what the journal knows about them.

use std::collections::BTreeMap;

use shipwheel_core::events::Outcome;
use shipwheel_core::ids::ItemId;
use shipwheel_core::item::Item;
use shipwheel_core::task::{Standing, Task};
use shipwheel_trackers::forge::{IssueState, PullState, Selection};
use shipwheel_trackers::local::attach_background;

use crate::Result;
use crate::journal::Journal;
use crate::project::Project;
use crate::project::forge::origin::Forge;

/// The issues that are asked for, and unfinished items whose issues have been closed since they were last read.
/// With them come any warnings.
pub fn read_backlog(
    project: &Project,
    forge: &Forge,
    journal: &mut Journal,
    ids: &[ItemId],
    labels: &[String],
) -> Result<(Vec<Task>, Vec<String>)> {
    let mut listed = forge.client.backlog(&Selection { ids: ids.to_vec(), labels: labels.to_vec() })?;
    let warnings = attach_background(&project.repo.checkout, &mut listed);
    let mut tasks: BTreeMap<_, _> = listed.into_iter().map(|task| (task.id.clone(), task)).collect();
    // Read after the issues, the journal knows of every merge that closed one of them.
    journal.catch_up()?;
    let latest = journal.state().items().filter_map(|item| Some((forge.issue_of(&item.task)?, item.as_ref())));
    let latest: BTreeMap<_, _> = latest.collect();
    let (mut open, mut needed) = (None, Vec::new());
    for (number, item) in &latest {
        let listed = tasks.remove(&item.task.id);
        let task = match listed {
            Some(task) if task.standing.is_unfinished() => task,
            // Its own merge may be what closed it. Its next step finds out, and finishes or drops it.
            _ if item.landing.proposal.has_begun() && item.outcome.is_none() => {
                needed.extend(&item.task.depends_on);
                Task::clone(&item.task)
            }
            // Its issue was closed when it first shipped.
            None if item.identity.is_rebuilt && !item.is_done() && (ids.is_empty() || ids.contains(&item.task.id)) => {
                Task::clone(&item.task)
            }
            Some(task) if item.has_shipped() => Task { standing: task.standing, ..Task::clone(&item.task) },
            Some(task) => task,
            None if item.has_shipped() || matches!(item.outcome, Some(Outcome::Skipped { .. })) => continue,
            None if !item.task.standing.is_unfinished() => continue,
            None => {
                if open.is_none() {
                    open = Some(forge.client.open_issues()?);
                }
                if open.as_ref().is_some_and(|open| open.contains(number)) {
                    continue;
                }
                Task { standing: standing(forge, *number, item)?, ..Task::clone(&item.task) }
            }
        };
        tasks.insert(task.id.clone(), task);
    }
    for item in latest.values().filter(|item| item.task.standing == Standing::Done && needed.contains(&&item.task.id)) {
        tasks.entry(item.task.id.clone()).or_insert_with(|| Task::clone(&item.task));
    }
    Ok((tasks.into_values().collect(), warnings))
}

/// The standing of an issue that is no longer listed. Work of ours that was dropped has not shipped, whatever the issue says.
fn standing(forge: &Forge, issue: u64, item: &Item) -> Result<Standing> {
    let pull = item.landing.proposal.pull.as_ref().map(|pull| forge.client.pull_request(pull.number)).transpose()?;
    let was_dropped = item.patch.head.is_some() && !pull.is_some_and(|pull| matches!(pull.state, PullState::Merged(_)));
    Ok(match forge.client.issue_state(issue)? {
        IssueState::Open => Standing::Open,
        IssueState::Done if was_dropped => Standing::Withdrawn("someone closed its issue".into()),
        IssueState::Done => Standing::Done,
        IssueState::NotPlanned => Standing::Withdrawn("closed as not planned".into()),
        IssueState::Missing => Standing::Withdrawn("deleted, or moved to another repository".into()),
    })
}
