//! What a person can do about an item that did not ship.

use shipwheel_core::events::{Outcome, QuestionKind};
use shipwheel_core::failure::FailureClass;
use shipwheel_core::item::Item;
use shipwheel_core::plan::Blocker;
use shipwheel_core::status::{Row, Status};
use shipwheel_core::task::Standing;
use shipwheel_core::text::one_line;
use shipwheel_engine::commands::resume::{self, argument};
use shipwheel_trackers::local::OWN_SOURCE;

/// `None` where the run, or the advice about another item, takes care of it.
pub fn next_step(row: &Row, item: &Item) -> Option<String> {
    let (id, origin) = (argument(row.id.as_str()), origin(item));
    Some(match (row.status, &item.outcome) {
        (Status::Waiting, _)
            if row.question.is_none() && item.progress.parked.is_some() && row.pull_request.is_some() =>
        {
            format!("see to its pull request, {}", one_line(row.pull_request.as_deref()?))
        }
        (Status::Waiting, _) => match row.question.as_ref().map(|question| question.kind) {
            Some(kind) => answer(kind, &id),
            None if item.progress.parked.is_some() => "see to what it waits for; the next run looks again".into(),
            None => return None,
        },
        (Status::Failed, _) if item.is_revert() => {
            let again = resume::command(item)?;
            format!("take out what builds on that item, then `{again}`; or give up with `shipwheel skip {id}`")
        }
        (Status::Failed, Some(Outcome::Failed { class, .. })) => after_failure(*class, &id, item),
        (Status::Blocked, _) if matches!(row.blocker, Some(Blocker::Unselected(_))) => {
            "run it together with its prerequisite".into()
        }
        (Status::Blocked, _) if row.is_blocked_by_another() => {
            "nothing; ready again once the prerequisite ships".into()
        }
        (Status::Blocked, _) if matches!(item.task.standing, Standing::Blocked(_)) => format!("correct {origin}"),
        (Status::Blocked, _) => format!("correct the dependencies in {origin}"),
        (Status::Skipped, _) if item.identity.is_reverted => {
            format!("nothing, unless you want it built again: `shipwheel retry {id} \"WHY\"`")
        }
        (Status::Skipped, _) if let Standing::Withdrawn(reason) = &item.task.standing => {
            format!("nothing, unless you want it shipped: {}", take_up(reason, &origin)?)
        }
        (Status::Skipped, _) if item.task.skip_reason().is_some() => {
            "nothing, unless you want it shipped: remove that label".into()
        }
        (Status::Skipped, Some(Outcome::AlreadyDone { .. })) => {
            format!(
                "nothing, unless it is not really done: say what is missing in {origin}, then `shipwheel retry {id}`"
            )
        }
        (Status::Skipped, _) => format!("nothing, unless you want it after all: `shipwheel retry {id}`"),
        _ => return None,
    })
}

/// What undoes the `reason` for which its source holds an issue back. A parent is no work of its own.
fn take_up(reason: &str, origin: &str) -> Option<String> {
    Some(match reason.split(' ').take(3).collect::<Vec<_>>()[..] {
        ["its", "status", "is"] => format!("set its status to open in {origin}"),
        ["its", "issue", "was"] => format!("put it back in {origin}"),
        ["its", "parent", ..] => "set its parent's status to open".into(),
        ["labelled", ..] => "remove that label".into(),
        ["closed", ..] | ["someone", "closed", ..] => "reopen it".into(),
        _ => return None,
    })
}

/// What follows a person's intervention.
pub fn what_follows(item: &Item, is_engine_running: bool) -> String {
    let is_being_planned = item.planning.interview.is_open || item.planning.postponed.is_some();
    match resume::command(item) {
        _ if is_engine_running && !is_being_planned => "The running engine acts on it.".into(),
        Some(command) if item.task.source != OWN_SOURCE => format!("To carry on, run `{command}`."),
        _ => "The next run acts on it.".into(),
    }
}

fn answer(kind: QuestionKind, id: &str) -> String {
    let yes = format!("`shipwheel answer {id} yes`");
    match kind {
        QuestionKind::Interview => format!("`shipwheel answer {id} \"…\"`"),
        QuestionKind::Dev => format!("`shipwheel answer {id} \"…\"`; its work so far is kept"),
        QuestionKind::Identity => format!("{yes} if it is that issue, edited; `no` builds it as new work"),
        QuestionKind::Rounds => format!("read `shipwheel show {id} review`; {yes} goes on, and `no` gives up"),
        QuestionKind::Budget => format!("{yes} allows it another `limits.item_usd`, and `no` gives up"),
        QuestionKind::Hold => format!(
            "see `shipwheel diff {id}` or `shipwheel try {id}`; {yes} lets it land, `no` refuses, and other words go to dev"
        ),
    }
}

fn after_failure(class: Option<FailureClass>, id: &str, item: &Item) -> String {
    use FailureClass::*;
    let retry = format!("`shipwheel retry {id}`");
    let blocker =
        item.gate.ledger.blocking().map(|found| &found.id).chain(item.gate.unmet.iter().map(|unmet| &unmet.id)).next();
    match (class, blocker) {
        _ if item.dev.gave_up.is_some() || class == Some(IssueUnclear) => {
            format!("give dev what it lacks with `shipwheel retry {id} \"…\"`, or in {} before {retry}", origin(item))
        }
        (Some(BuildFailure | TestFailure | LintFailure | CiFailure), _) => format!(
            "give dev a lead with `shipwheel retry {id} \"…\"`, or commit a fix on the branch {} before {retry}",
            argument(&item.branch())
        ),
        (Some(MergeConflict), _) => format!("{retry} once the base has settled; it starts from today's base"),
        (Some(Timeout), _) => format!("split the task, or raise the timeout under [limits]; then {retry}"),
        (Some(_), _) => format!("read `shipwheel log {id}` and check the agent with `shipwheel doctor`; then {retry}"),
        (None, Some(blocker)) => format!(
            "read `shipwheel show {id}`; then {retry} for more rounds, or `shipwheel waive {id} {blocker} --why \"…\"`"
        ),
        (None, None) => format!("read `shipwheel log {id}`; then {retry}, or `shipwheel skip {id}`"),
    }
}

fn origin(item: &Item) -> String {
    if item.task.origin.is_empty() { "the task".into() } else { one_line(&item.task.origin) }
}
