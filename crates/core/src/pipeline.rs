//! The one pipeline: what an item needs next. Each stage is asked in turn, and the first that wants something gets it,
//! so a later stage is reached only when every earlier one is satisfied.

use crate::event::{Duty, Event, Head, Layer, Outcome, Question, QuestionKind, Step};
use crate::failure::FailureClass;
use crate::item::{Item, POLISH_TURNS};
use crate::lane;
use crate::own;
use crate::proposal::{self, ForgeStep};
use crate::role::Role;
use crate::rules::Rules;
use crate::task::{Lane, TaskKind};
use crate::text::one_line;

#[derive(Clone, Debug, PartialEq)]
pub enum Next {
    Record(Box<Event>),
    /// Steps that may run side by side.
    Run(Vec<Step>),
    Wait,
}

/// What an item's prerequisites give it to build on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Footing {
    /// The unlanded patches to stack on, oldest first: empty when all have landed, `None` when it must wait.
    pub layers: Option<Vec<Layer>>,
    /// Its work stands on something else than this.
    pub stale: bool,
}

impl Footing {
    pub fn landed() -> Self {
        Self { layers: Some(Vec::new()), stale: false }
    }

    pub fn is_landed(&self) -> bool {
        self.layers.as_ref().is_some_and(Vec::is_empty)
    }
}

const IDLE_TURNS: u32 = 2;
/// Landings that may lose the race with someone else's commits before the item waits for a quieter moment.
const LANDING_TRIES: u32 = 5;

pub fn next(item: &Item, rules: &Rules, footing: &Footing) -> Next {
    if item.outcome.is_some() || item.parked.is_some() {
        return Next::Wait;
    }
    if let Some(commit) = item.proposal.merged.clone() {
        let outcome = Outcome::Shipped { commit };
        return if rules.has_forge { run(Step::Forge(ForgeStep::Settle)) } else { record(Event::Ended { outcome }) };
    }
    let wanted = match stages(item, rules, footing) {
        Next::Run(steps) if steps.iter().any(|step| step.role().is_some()) => {
            before_spending(item, rules, footing, steps)
        }
        other => other,
    };
    match (&item.question, wanted) {
        (None, wanted) | (_, wanted @ Next::Wait) => wanted,
        (Some(open), Next::Record(event)) if matches!(&*event, Event::Asked { question } if question == open) => {
            Next::Wait
        }
        (Some(_), _) => record(Event::QuestionDropped),
    }
}

fn stages(item: &Item, rules: &Rules, footing: &Footing) -> Next {
    if item.task.kind == TaskKind::Branch {
        return own::stages(item, rules, footing);
    }
    // A turn that was cut short has its edits on the old head, so it ends before the work is moved.
    let stays = !item.wants_fresh_base || item.has_interrupted_edits();
    let Some(head) = item.head.as_ref().filter(|_| stays) else { return rebase(footing) };
    if item.polish.approved.is_some() && head.measure.files.is_empty() {
        return record(Event::PolishDropped);
    }
    giving_up(item)
        .or_else(|| unfinished_work(item))
        .or_else(|| set_lane(item, rules))
        .or_else(|| checks(item, rules))
        .or_else(|| (!item.is_built()).then(|| dev(item, Duty::Implement)))
        .or_else(|| review(item, rules))
        .or_else(|| item.is_blocked_by_gate().then(|| another_round(item, rules)))
        .or_else(|| item.dev.claims_done.then(|| already_done(item, footing)))
        .or_else(|| polish(item))
        .or_else(|| (item.lane == Some(Lane::Full) && !item.qa.done).then(|| run(Step::Qa)))
        .or_else(|| hold(item, head))
        .unwrap_or_else(|| land(item, rules, footing))
}

/// No agent is paid to work on a stale stack or past the item's budget.
fn before_spending(item: &Item, rules: &Rules, footing: &Footing, steps: Vec<Step>) -> Next {
    let holds_unjournaled_or_old_heads = item.interrupted.iter().any(|step| step.role().is_some())
        || item.polish.approved.is_some()
        || item.qa.tests.is_some();
    if footing.layers.is_none() {
        Next::Wait
    } else if footing.stale && !holds_unjournaled_or_old_heads && !item.has_conflicts() {
        rebase(footing)
    } else if item.budget_left(rules.item_usd) <= 0.0 {
        let (spent, limit) = (item.usage.charged_usd(), rules.item_usd);
        ask(QuestionKind::Budget, format!("It has used ${spent:.2}, which is past its budget. Allow ${limit:.2} more?"))
    } else {
        Next::Run(steps)
    }
}

fn rebase(footing: &Footing) -> Next {
    footing.layers.clone().map_or(Next::Wait, |onto| run(Step::Rebase { onto }))
}

pub(crate) fn giving_up(item: &Item) -> Option<Next> {
    let (class, reason) = if let Some(why) = &item.dev.gave_up {
        (Some(FailureClass::IssueUnclear), format!("dev is blocked: {why}"))
    } else if let Some((role, failure)) = item.out_of_tries() {
        (Some(failure.class), format!("{role} failed with {failure}"))
    } else if item.counters.idle_turns >= IDLE_TURNS {
        let failure = item.check_failure();
        let failing = failure.map(|it| format!("{} stands: {}", it.class, it.ending()));
        let left: String = item.blockers().into_iter().chain(failing).map(|blocker| format!("; {blocker}")).collect();
        (failure.map(|it| it.class), format!("dev changed nothing and disputed nothing, twice in a row{left}"))
    } else {
        return None;
    };
    let dev_failed_to_polish = item.polish.approved.is_some() && (item.polish.due || item.dev.gave_up.is_some());
    Some(if dev_failed_to_polish { record(Event::PolishDropped) } else { fail(class, reason) })
}

fn unfinished_work(item: &Item) -> Option<Next> {
    if item.has_conflicts() {
        let files = item.conflicted_files().join(", ");
        return Some(repair(item, FailureClass::MergeConflict, Duty::Resolve, &format!("conflicts remain in {files}")));
    }
    if item.polish.due {
        return Some(dev(item, Duty::Polish));
    }
    let has_started = item.dev.phases_built > 0;
    let is_steered = item.dev.corrections_taken < item.dev.corrections.len();
    let duty = match item.needs_repair() {
        Some(_) => Duty::Repair,
        None if item.is_blocked_by_gate() && item.review.closed > 0 => Duty::Fix,
        None => Duty::Implement,
    };
    (!has_started || is_steered || item.dev.draft).then(|| dev(item, duty))
}

pub(crate) fn set_lane(item: &Item, rules: &Rules) -> Option<Next> {
    lane::of(item, rules).filter(|lane| item.lane != Some(*lane)).map(|lane| record(Event::LaneSet { lane }))
}

fn checks(item: &Item, rules: &Rules) -> Option<Next> {
    let Some(check) = &item.check else {
        return Some(Next::Run([Step::Checks].into_iter().chain(predict(item)).collect()));
    };
    let failure = check.failure.as_ref()?;
    if failure.class == FailureClass::LintFailure && rules.has_lint_fix && !item.tidied {
        return Some(run(Step::LintFix));
    }
    if item.polish.approved.is_some() {
        return Some(record(Event::PolishDropped));
    }
    match &item.qa.tests {
        Some(tests) if tests.failed.is_none() => Some(record(Event::QaTestsFailed)),
        // Their finding is open, so this failure is the gate's business.
        Some(_) => Some(another_round(item, rules)),
        None => Some(repair(item, failure.class, Duty::Repair, failure.ending())),
    }
}

fn repair(item: &Item, class: FailureClass, duty: Duty, what: &str) -> Next {
    match item.count(class) {
        tries if tries < class.retries().unwrap_or(0) => dev(item, duty),
        _ if item.polish.approved.is_some() => record(Event::PolishDropped),
        tries => fail(Some(class), format!("{class} after {tries} repairs: {what}")),
    }
}

fn predict(item: &Item) -> Option<Step> {
    let is_due = item.lane == Some(Lane::Full) && item.predictions.is_none() && item.is_built() && item.review.due;
    is_due.then_some(Step::Predict)
}

pub(crate) fn review(item: &Item, rules: &Rules) -> Option<Next> {
    if !item.review.due && item.review.closed > 0 {
        return None;
    }
    if let Some(step) = predict(item) {
        return Some(run(step));
    }
    let has_answered = |name: &String| item.review.answers.get(name).is_some_and(|answer| answer.is_final());
    let reviewers = rules.players(Role::Review).iter().filter(|player| !has_answered(&player.name));
    let steps: Vec<_> = reviewers.map(|player| Step::Review { reviewer: player.name.clone() }).collect();
    Some(match (steps.is_empty(), item.review.answers.is_empty()) {
        (false, _) => Next::Run(steps),
        (true, false) => record(Event::ReviewClosed),
        (true, true) => record(Event::Parked { reason: "no reviewer is configured".into() }),
    })
}

fn another_round(item: &Item, rules: &Rules) -> Next {
    if item.judged_round < item.round {
        return dev(item, Duty::Fix);
    }
    let rounds = item.round - item.counters.rounds_before;
    let open = item.blockers().join("; ");
    if rounds >= rules.max_rounds {
        let cause = match (&item.diagnosis, &item.counters.stumble) {
            (Some(found), _) => format!("Root cause: {}. {}", found.cause, found.explanation),
            (None, Some((Role::Diagnose, failure))) => format!("No root cause was found ({failure})"),
            (None, _) => return run(Step::Diagnose),
        };
        fail(None, format!("still blocked after {rounds} rounds: {open}. {cause}"))
    } else if rules.ask_after.is_some_and(|after| rounds >= after.max(1)) && !item.counters.went_on {
        ask(QuestionKind::Rounds, format!("Still blocked after {rounds} rounds: {open}. Go on?"))
    } else {
        record(Event::RoundStarted { round: item.round + 1 })
    }
}

/// The claim was confirmed against the prerequisites as they were, so they have to land like that.
fn already_done(item: &Item, footing: &Footing) -> Next {
    if !footing.is_landed() {
        return Next::Wait;
    }
    if footing.stale {
        return rebase(footing);
    }
    let reason = item.dev.summaries.last().cloned().unwrap_or_default();
    record(Event::Ended { outcome: Outcome::AlreadyDone { reason } })
}

fn polish(item: &Item) -> Option<Next> {
    let is_due = item.polish.turns < POLISH_TURNS && item.to_polish().next().is_some();
    is_due.then(|| record(Event::PolishStarted))
}

pub(crate) fn hold(item: &Item, head: &Head) -> Option<Next> {
    if head.measure.held.is_empty() || item.hold_approved.as_ref() == Some(&head.commit) {
        return None;
    }
    let (paths, commit, fork) = (head.measure.held.join(", "), head.commit.short(), head.fork.short());
    let text = format!("Commit {commit} changes held paths: {paths}. See `git diff {fork} {commit}`. Land it?");
    Some(ask(QuestionKind::Hold, text))
}

pub(crate) fn land(item: &Item, rules: &Rules, footing: &Footing) -> Next {
    match item.candidate {
        _ if !footing.is_landed() => Next::Wait,
        _ if rules.has_forge => proposal::next(item),
        None if item.overtaken >= LANDING_TRIES => record(Event::Parked {
            reason: format!(
                "the base moved {LANDING_TRIES} times while this was being checked on it; run again when it is still"
            ),
        }),
        None => run(Step::Stage),
        Some(_) => run(Step::Land),
    }
}

fn dev(item: &Item, duty: Duty) -> Next {
    run(Step::Dev { duty, corrections: item.dev.corrections.len() })
}

fn run(step: Step) -> Next {
    Next::Run(vec![step])
}

fn record(event: Event) -> Next {
    Next::Record(Box::new(event))
}

fn ask(kind: QuestionKind, text: String) -> Next {
    record(Event::Asked { question: Question::yes_or_no(kind, one_line(&text)) })
}

fn fail(class: Option<FailureClass>, reason: String) -> Next {
    record(Event::Ended { outcome: Outcome::Failed { class, reason } })
}
