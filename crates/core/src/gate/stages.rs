//! The stages of the pipeline. Each says what it wants of an item, or nothing when it is satisfied.

use crate::checks::blame::{self, Ruling};
use crate::events::{Duty, Event, Head, Outcome, Question, QuestionKind, Step};
use crate::failure::FailureClass;
use crate::gate::next::{Context, Next, Prerequisites};
use crate::item::{Item, POLISH_TURNS};
use crate::proof;
use crate::queue::landing;
use crate::role::Role;
use crate::rules::Rules;
use crate::task::Lane;
use crate::text::{counted, one_line};

const IDLE_TURNS: u32 = 2;

/// No agent is paid to work on a stale stack or past the item's budget.
pub(super) fn before_spending(item: &Item, context: &Context, steps: Vec<Step>) -> Next {
    let rules = context.rules;
    if let Some(next) = restack(item, context.prerequisites) {
        next
    } else if item.budget_left(rules.item_usd) <= 0.0 {
        let (spent, limit) = (item.spending.usage.charged_usd(), rules.item_usd);
        ask(QuestionKind::Budget, format!("It has used ${spent:.2}, which is past its budget. Allow ${limit:.2} more?"))
    } else {
        Next::Run(steps)
    }
}

fn restack(item: &Item, prerequisites: &Prerequisites) -> Option<Next> {
    let holds_unjournaled_or_old_heads = item.progress.interrupted.iter().any(|step| step.role().is_some())
        || item.gate.polish.approved.is_some()
        || item.gate.qa.tests.is_some();
    let may_move = !holds_unjournaled_or_old_heads && !item.has_conflicts();
    (prerequisites.layers.is_none() || prerequisites.stale && may_move).then(|| rebase(prerequisites))
}

pub(super) fn rebase(prerequisites: &Prerequisites) -> Next {
    prerequisites.layers.clone().map_or(Next::Wait, |onto| Next::step(Step::Rebase { onto }))
}

/// Dev may have been blocked by a fault in a prerequisite, which is being mended.
pub(super) fn blocked_from_below(item: &Item, prerequisites: &Prerequisites) -> Option<Next> {
    if item.dev.gave_up.is_none() || item.patch.stacked_on.is_empty() || item.gate.polish.approved.is_some() {
        return None;
    }
    restack(item, prerequisites).or((!prerequisites.are_green).then_some(Next::Wait))
}

pub(super) fn giving_up(item: &Item) -> Option<Next> {
    let (class, reason) = if let Some(why) = &item.dev.gave_up {
        (Some(FailureClass::IssueUnclear), format!("dev is blocked: {why}"))
    } else if let Some((role, failure)) = item.out_of_tries() {
        (Some(failure.class), format!("{role} failed with {failure}"))
    } else if item.counters.idle_turns >= IDLE_TURNS {
        let failure = item.check_failure();
        let failing = failure.map(|it| format!("{} stands: {}", it.class, it.ending()));
        let obstacles = item.turns.obstacles(Role::Dev).iter().cloned();
        let left: String =
            obstacles.chain(item.blockers()).chain(failing).map(|blocker| format!("; {blocker}")).collect();
        (failure.map(|it| it.class), format!("dev changed nothing and disputed nothing, twice in a row{left}"))
    } else {
        return None;
    };
    let dev_failed_to_polish =
        item.gate.polish.approved.is_some() && (item.gate.polish.due || item.dev.gave_up.is_some());
    Some(if dev_failed_to_polish { Next::event(Event::PolishDropped) } else { fail(class, reason) })
}

pub(super) fn question_from_dev(item: &Item) -> Option<Next> {
    let question = Question { kind: QuestionKind::Dev, text: item.question_from_dev()?, choices: Vec::new() };
    Some(Next::event(Event::Asked { question }))
}

pub(super) fn unfinished_work(item: &Item) -> Option<Next> {
    if item.has_conflicts() {
        let files = item.conflicted_files().join(", ");
        return Some(repair(item, FailureClass::MergeConflict, Duty::Resolve, &format!("conflicts remain in {files}")));
    }
    if item.gate.polish.due {
        return Some(dev(item, Duty::Polish));
    }
    let has_started = item.dev.phases_built > 0;
    let is_steered = item.dev.corrections_taken < item.dev.corrections.len();
    let duty = match item.needs_repair() {
        Some(_) => Duty::Repair,
        None if item.is_blocked_by_gate() && item.gate.review.closed > 0 && !item.dev.summaries.is_empty() => Duty::Fix,
        None => Duty::Implement,
    };
    (!has_started || is_steered || item.dev.draft).then(|| dev(item, duty))
}

/// The flag, else the label, else the config, else the highest lane that was ever measured.
pub(super) fn set_lane(item: &Item, rules: &Rules) -> Option<Next> {
    let lane = rules.forced_lane.or(item.task.labelled_lane()).or(rules.default_lane).or(item.gate.measured_lane)?;
    (item.gate.lane != Some(lane)).then(|| Next::event(Event::LaneSet { lane }))
}

/// The queue decides what is run. `meanwhile` may go on beside it.
pub(super) fn await_checks(item: &Item, head: &Head, context: &Context, meanwhile: Vec<Step>) -> Next {
    let prerequisites = context.prerequisites;
    match blame::of_patch(item, head, context.checks, context.rules) {
        Ruling::Passed(result) | Ruling::Failed(result) => Next::event(Event::Checked { result }),
        Ruling::ParentIsRed if prerequisites.stale || prerequisites.have_landed() => rebase(prerequisites),
        Ruling::ParentIsRed | Ruling::BaseIsRed => Next::Wait,
        _ => Next::Run([Step::Checks].into_iter().chain(meanwhile).collect()),
    }
}

pub(super) fn checks(item: &Item, head: &Head, context: &Context) -> Option<Next> {
    let rules = context.rules;
    let Some(check) = &item.checks.result else {
        return Some(match await_checks(item, head, context, beside_the_checks(item, head, context)) {
            // What it stands on may be known to fail, and would spoil a run that others share.
            run @ Next::Run(_) => restack(item, context.prerequisites).unwrap_or(run),
            other => other,
        });
    };
    let failure = check.failure.as_ref()?;
    if failure.class == FailureClass::LintFailure && rules.has_lint_fix && !item.checks.tidied {
        return Some(Next::step(Step::LintFix));
    }
    if item.gate.polish.approved.is_some() {
        return Some(Next::event(Event::PolishDropped));
    }
    match &item.gate.qa.tests {
        Some(tests) if tests.failed.is_none() => Some(Next::event(Event::QaTestsFailed)),
        // Their finding is open, so this failure is the gate's business.
        Some(_) => Some(another_round(item, rules)),
        None => Some(repair(item, failure.class, Duty::Repair, failure.ending())),
    }
}

fn repair(item: &Item, class: FailureClass, duty: Duty, what: &str) -> Next {
    match item.count(class) {
        tries if tries < class.retries().unwrap_or(0) => dev(item, duty),
        _ if item.gate.polish.approved.is_some() => Next::event(Event::PolishDropped),
        tries => fail(Some(class), format!("{class} after {}: {what}", counted(tries as usize, "repair"))),
    }
}

/// Predictions hold whatever the checks say. A review is lost if they fail, which is likelier after one failure.
fn beside_the_checks(item: &Item, head: &Head, context: &Context) -> Vec<Step> {
    let has_failed = item.counters.failures.values().any(|count| *count > 0);
    let is_due = item.is_built() && item.gate.review.due && item.gate.qa.tests.is_none();
    // The reviewer is told which new tests fail without the change.
    let may_begin = context.speculates && proof::ahead_of_the_checks(head, context.checks).is_ok();
    match predict(item) {
        None if (may_begin || item.is_reviewed_early()) && is_due && !has_failed => reviews(item, context.rules),
        step => Vec::from_iter(step),
    }
}

fn reviews(item: &Item, rules: &Rules) -> Vec<Step> {
    let has_answered = |name: &String| item.gate.review.answers.get(name).is_some_and(|answer| answer.is_final());
    let reviewers = rules.agents(Role::Review).iter().filter(|agent| !has_answered(&agent.name));
    reviewers.map(|agent| Step::Review { reviewer: agent.name.clone() }).collect()
}

fn predict(item: &Item) -> Option<Step> {
    let is_due = item.gate.lane == Some(Lane::Full)
        && item.gate.predictions.is_none()
        && item.is_built()
        && item.gate.review.due;
    is_due.then_some(Step::Predict)
}

pub(super) fn review(item: &Item, rules: &Rules) -> Option<Next> {
    if !item.gate.review.due && item.gate.review.closed > 0 {
        return None;
    }
    if let Some(step) = predict(item) {
        return Some(Next::step(step));
    }
    let steps = reviews(item, rules);
    Some(match (steps.is_empty(), item.gate.review.answers.is_empty()) {
        (false, _) => Next::Run(steps),
        (true, false) => Next::event(Event::ReviewClosed),
        (true, true) => Next::event(Event::Parked { reason: "no reviewer is configured".into() }),
    })
}

pub(super) fn another_round(item: &Item, rules: &Rules) -> Next {
    if item.gate.judged_round < item.gate.round {
        return dev(item, Duty::Fix);
    }
    let rounds = item.gate.round - item.counters.rounds_before;
    let standing = format!("blocked after {}: {}", counted(rounds as usize, "round"), item.blockers().join("; "));
    if rounds >= rules.max_rounds {
        let cause = match (&item.gate.diagnosis, &item.counters.stumble) {
            (Some(found), _) => format!("Root cause: {}. {}", found.cause, found.explanation),
            (None, Some((Role::Diagnose, failure))) => format!("No root cause was found ({failure})"),
            (None, _) => return Next::step(Step::Diagnose),
        };
        fail(None, format!("still {standing}. {cause}"))
    } else if rules.ask_after.is_some_and(|after| rounds >= after.max(1)) && !item.counters.went_on {
        ask(QuestionKind::Rounds, format!("Still {standing}. Go on?"))
    } else {
        Next::event(Event::RoundStarted { round: item.gate.round + 1 })
    }
}

/// The claim was confirmed against the prerequisites as they were, so they have to land like that.
pub(super) fn already_done(item: &Item, prerequisites: &Prerequisites, rules: &Rules) -> Next {
    if !prerequisites.have_landed() {
        return Next::Wait;
    }
    if prerequisites.stale {
        return rebase(prerequisites);
    }
    let reason = item.dev.summaries.last().map(ToString::to_string).unwrap_or_default();
    Next::event(landing::found_done(rules, reason))
}

pub(super) fn polish(item: &Item) -> Option<Next> {
    let is_due = item.gate.polish.turns < POLISH_TURNS && item.to_polish().next().is_some();
    is_due.then(|| Next::event(Event::PolishStarted))
}

pub(super) fn hold(item: &Item, head: &Head) -> Option<Next> {
    let is_held = item.landing.is_held || !head.measure.held.is_empty();
    if !is_held || item.landing.hold_approved.as_ref() == Some(&head.commit) {
        return None;
    }
    let (paths, commit, fork) = (head.measure.held.join(", "), head.commit.short(), head.fork.short());
    let why = if paths.is_empty() { "has passed the gate".into() } else { format!("changes held paths: {paths}") };
    let text = format!("Commit {commit} {why}. See `git diff {fork} {commit}`. Land it?");
    Some(ask(QuestionKind::Hold, text))
}

pub(super) fn dev(item: &Item, duty: Duty) -> Next {
    Next::step(Step::Dev { duty, corrections: item.dev.corrections.len() })
}

fn ask(kind: QuestionKind, text: String) -> Next {
    Next::event(Event::Asked { question: Question::yes_or_no(kind, one_line(&text)) })
}

pub(super) fn fail(class: Option<FailureClass>, reason: String) -> Next {
    Next::event(Event::Ended { outcome: Outcome::Failed { class, reason } })
}
