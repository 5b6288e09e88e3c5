//! One plain line for each record that a person watching a run would care about.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use shipwheel_core::events::{
    CheckResult, Duty, Event, Evolved, ForgeEvent, ForgeStep, Head, Millis, Outcome, Record, Step,
};
use shipwheel_core::failure::Failure;
use shipwheel_core::item::Item;
use shipwheel_core::text::{first_line, one_line, shortened};
use shipwheel_core::verdict::{DevStatus, DevVerdict};

use crate::documents::history::Gate;
use crate::documents::phrases::{counted, words};
use crate::system::clock::on_the_wall;

/// As much of someone else's text as a line carries.
const EXCERPT_BYTES: usize = 160;

/// `item` is the record's item after the record was applied. Bookkeeping gets no line.
pub fn narrate(record: &Record, item: Option<&Item>) -> Option<String> {
    let line = match &record.event {
        Event::RunPaused { reason } => format!("paused: {reason}"),
        Event::StopRequested => "stopping".into(),
        Event::BackedOff { provider, class, until } => {
            let until = clock(on_the_wall(*until), on_the_wall(record.at), &TimeZone::system());
            format!("{provider}: {}, waiting until {until}", words(class))
        }
        Event::RedBaseAccepted { failure } => format!("the base is red before any change: {}", last_words(failure)),
        Event::LeftOut { files } if !files.paths.is_empty() => {
            format!("left out of the commit, as ignored or generated: {}", excerpt(&files.paths.join(", ")))
        }
        Event::Lost { .. } if item.is_some_and(|item| item.patch.head.is_none()) => {
            "git no longer has its commits, so it starts again".into()
        }
        Event::Started { step, .. } => started(step)?,
        Event::StoodIn { step, agent, absent } => {
            format!("{agent} plays {} while {absent} is at its usage limit", step.role()?)
        }
        Event::Assigned { step, worker } => format!("{} on worker {worker}", step.name()),
        Event::Hindered { role, obstacles } => format!("{role} was hindered: {}", excerpt(&obstacles.join("; "))),
        Event::Stumbled { role, failure, .. } => {
            format!("{role} hit a problem ({}): {}", words(failure.class), excerpt(&failure.message))
        }
        Event::Rebased { conflicts, .. } if !conflicts.is_empty() => {
            format!("conflicts in {}", excerpt(&conflicts.join(", ")))
        }
        Event::Rebased { stacked_on, .. } if !stacked_on.is_empty() => {
            format!("building on {} not yet landed", counted(stacked_on.len(), "prerequisite"))
        }
        Event::CannotStack { .. } => {
            "building on its prerequisites meets a conflict, so it waits for them to land".into()
        }
        Event::Drafted { .. } => "kept edits that no finished turn covers".into(),
        Event::CommittedByHand { .. } => "took in what a person committed on its branch".into(),
        Event::MessageRefused { failure } => format!("a hook refused the commit message: {}", last_words(failure)),
        Event::Developed { verdict, head, .. } => developed(verdict, head),
        Event::Noted { summary, .. } => format!("noted: {}", excerpt(summary)),
        Event::LaneSet { lane } => format!("{lane} lane"),
        Event::Checked { result } => checked(result),
        Event::Predicted { predictions } => format!("predicted {}", counted(predictions.len(), "likely defect")),
        Event::Reviewed { reviewer, unverified, .. } if !unverified.is_empty() => {
            format!("{reviewer} has {} whose quote is not in the code", counted(unverified.len(), "finding"))
        }
        Event::ReviewClosed => item.map_or("review finished".into(), |item| gate("review", item)),
        Event::PolishDropped => "polish dropped, going on with the approved commit".into(),
        Event::Tested { head: Some(_), .. } if item.is_none_or(|item| !item.is_blocked_by_gate()) => {
            "QA added tests".into()
        }
        Event::Tested { .. } => item.map_or("QA finished".into(), |item| gate("QA", item)),
        Event::QaTestsFailed => "QA blocked: a test that it added fails".into(),
        Event::RoundStarted { round } => format!("round {round}"),
        Event::Diagnosed { diagnosis } => {
            format!("root cause ({}): {}", words(diagnosis.cause), excerpt(&diagnosis.explanation))
        }
        Event::DocumentsLeftOut { reason } => format!("landing without its documents: {}", excerpt(reason)),
        Event::Pitched { idea: Some(idea) } => format!("your idea: {}", excerpt(idea)),
        Event::Written { role, .. } => format!("{role} finished"),
        Event::SplitProposed { proposal } => format!("proposed {}", counted(proposal.parts.len(), "issue")),
        Event::FollowedUp { issues } if !issues.is_empty() => format!("deferred to the drafts {}", issues.join(", ")),
        Event::Asked { question } | Event::Doubted { question, .. } => format!("waiting for you: {}", question.text),
        Event::Answered { text } => format!("you answered: {}", excerpt(text)),
        Event::Steered { text } => format!("you steered: {}", excerpt(text)),
        Event::Commented { file, line, text } => format!("you commented on {file}:{line}: {text}"),
        Event::Waived { finding, why } => format!("you waived {finding}: {}", excerpt(why)),
        Event::Reverted { reason } => format!("no longer shipped: {reason}"),
        Event::Restored { commit } => format!("its change is on the base, in {}", commit.short()),
        Event::Retried if item.is_some_and(|item| item.identity.is_rebuilt && item.patch.head.is_none()) => {
            "building it again".into()
        }
        Event::Retried => "retrying with fresh counters".into(),
        Event::Parked { reason } => format!("waiting for you: {reason}"),
        Event::Forge(event) => on_forge(event)?,
        Event::Ended { outcome } => ended(outcome),
        Event::Evolved(Evolved::Reflected { retro }) => format!("retro: {}", retro.upshot()),
        Event::Evolved(Evolved::RetroFailed { failure }) => {
            format!("retro gave no answer ({}): {}", words(failure.class), excerpt(&failure.message))
        }
        Event::Aborted { step: Step::Retro, reason } => reason.clone(),
        Event::Aborted { reason, .. } => format!("waiting for you: {reason}"),
        _ => return None,
    };
    Some(one_line(&line))
}

fn started(step: &Step) -> Option<String> {
    let line = match step {
        Step::Dev { duty: Duty::Implement, .. } => "dev is implementing",
        Step::Dev { duty: Duty::Resolve, .. } => "dev is resolving conflicts",
        Step::Dev { duty: Duty::Repair, .. } => "dev is repairing a failed check",
        Step::Dev { duty: Duty::Fix, .. } => "dev is fixing findings",
        Step::Dev { duty: Duty::Polish, .. } => "dev is polishing",
        Step::Dev { duty: Duty::Reword, .. } => "dev is rewording the commit message",
        Step::Checks => "running the checks",
        Step::LintFix => "running lint_fix",
        Step::Review { reviewer } => return Some(format!("{reviewer} is reviewing")),
        Step::Qa => "QA is testing",
        Step::Diagnose => "looking for the root cause",
        Step::Stage => "landing",
        Step::Retro => "looking back on what it cost",
        Step::Forge(ForgeStep::Ci) => "waiting for CI",
        _ => return None,
    };
    Some(line.into())
}

fn on_forge(event: &ForgeEvent) -> Option<String> {
    Some(match event {
        ForgeEvent::Published { pull, head } => format!("{} is at {}", pull.url, head.commit.short()),
        ForgeEvent::CiPassed { reported: true, .. } => "CI passed".into(),
        ForgeEvent::CiPassed { .. } => "no CI began within land.ci_grace, and none is required".into(),
        ForgeEvent::Overtaken => "the base has moved, so the pull request is brought up to date".into(),
        ForgeEvent::Chained => "staged on the pull request ahead of it, so that their CI runs at once".into(),
        ForgeEvent::MergesAsPushed => "CI has passed this very tree, so it is merged as it is".into(),
        ForgeEvent::MustBeUpToDate => "the forge merges only what is up to date".into(),
        ForgeEvent::Adopted { head } => format!("took in {}, which was pushed from elsewhere", head.commit.short()),
        ForgeEvent::Merged { commit } => format!("merged as {}", commit.short()),
        ForgeEvent::IssueLeftOpen { reason } => format!("its issue stays open: {reason}"),
        ForgeEvent::Unavailable { failure } => format!("the forge is unavailable: {}", failure.message),
        ForgeEvent::Commented { comments } => {
            format!("took in {} from its pull request", counted(comments.len(), "review comment"))
        }
        ForgeEvent::CiFailed { .. } | ForgeEvent::Changed | ForgeEvent::FoundDone { .. } => return None,
    })
}

fn developed(verdict: &DevVerdict, head: &Head) -> String {
    let summary = excerpt(&verdict.summary);
    let (files, lines) = (counted(head.measure.files.len(), "file"), counted(head.measure.changed_lines, "line"));
    match verdict.status {
        DevStatus::Done => format!("dev finished ({files}, {lines}): {summary}"),
        DevStatus::Blocked => format!("dev is blocked: {summary}"),
        DevStatus::Question => format!("dev has a question ({files}, {lines} so far)"),
        DevStatus::AlreadyDone => format!("dev finds it already done: {summary}"),
    }
}

fn checked(result: &CheckResult) -> String {
    match &result.failure {
        Some(failure) => format!("checks failed ({}): {}", words(failure.class), last_words(failure)),
        None if result.flaky.is_empty() => "checks passed".into(),
        None => format!("checks passed on a second try (flaky: {})", excerpt(&result.flaky.join(", "))),
    }
}

/// The last line says how the command ended, and the one before it is usually the tool's own summary.
fn last_words(failure: &Failure) -> String {
    let last: Vec<_> = failure.message.lines().rev().filter(|line| !line.trim().is_empty()).take(2).collect();
    excerpt(&last.join(": "))
}

fn gate(judge: &str, item: &Item) -> String {
    let gate = Gate::of(item);
    match (item.blockers().as_slice(), gate.minor + gate.suggestion) {
        ([], 0) => format!("{judge} passed"),
        ([], open) => format!("{judge} passed, with {} open", counted(open, "minor finding")),
        ([only], _) => format!("{judge} blocked: {}", excerpt(only)),
        ([first, ..], _) => format!("{judge} blocked: {}; also {}", excerpt(first), gate.blocked_by[1..].join(", ")),
    }
}

fn ended(outcome: &Outcome) -> String {
    match outcome {
        Outcome::Shipped { commit } => format!("shipped as {}", commit.short()),
        Outcome::AlreadyDone { reason } => format!("skipped, already done: {}", excerpt(reason)),
        Outcome::Skipped { reason } => format!("skipped: {}", excerpt(reason)),
        Outcome::Failed { reason, .. } => format!("failed: {}", excerpt(reason)),
    }
}

fn excerpt(text: &str) -> String {
    shortened(&first_line(text).unwrap_or_default(), EXCERPT_BYTES)
}

/// A time of day, with its date unless that is the date of `now`.
pub(super) fn clock(at: Millis, now: Millis, zone: &TimeZone) -> String {
    let local = |at| zone.to_datetime(Timestamp::from_millisecond(at).unwrap_or(Timestamp::MAX));
    let (at, now) = (local(at), local(now));
    at.strftime(if at.date() == now.date() { "%H:%M:%S" } else { "%Y-%m-%d %H:%M" }).to_string()
}
