//! What the forge's answers come to.

use crate::events::{CheckResult, Event, ForgeEvent, Outcome};
use crate::failure::{Failure, FailureClass};
use crate::item::Item;
use crate::job::{ForgeOutcome, NotMerged};
use crate::queue::ci::{CiRuling, CiWait};
use crate::queue::landing::{paused, send_back};
use crate::rules::{Destination, Rules};
use crate::run::Run;

pub(super) fn events(item: &Item, run: &Run, rules: &Rules, outcome: ForgeOutcome) -> Vec<Event> {
    let url = item.landing.proposal.pull.as_ref().map_or("", |pull| &pull.url);
    let event = match outcome {
        ForgeOutcome::Published { pull, head, is_open, comments } => {
            let then = match is_open {
                false => Some(Event::Forge(ForgeEvent::Changed)),
                true if !comments.is_empty() => Some(Event::Forge(ForgeEvent::Commented { comments })),
                true if rules.destination == Destination::PullRequest => {
                    Some(Event::Parked { reason: format!("{} is open and ready for you to merge", pull.url) })
                }
                true => None,
            };
            return [Event::Forge(ForgeEvent::Published { pull, head })].into_iter().chain(then).collect();
        }
        // What someone pushed goes through the gate like any edit.
        ForgeOutcome::Pushed { head, edited } => {
            let edit = edited.map(|work| Event::from(*work));
            return edit.into_iter().chain([Event::Forge(ForgeEvent::Adopted { head })]).collect();
        }
        ForgeOutcome::Commented(comments) => Event::Forge(ForgeEvent::Commented { comments }),
        ForgeOutcome::HookRefused { failure, refuses_base } => return hook_refused(item, failure, refuses_base),
        ForgeOutcome::PushRefused { reason, is_for_content } => {
            let reason = format!("origin refused the push of {}: {reason}", item.branch());
            return if is_for_content { vec![parked(reason)] } else { paused(reason) };
        }
        ForgeOutcome::IssueTold => {
            let Some(reason) = item.landing.proposal.found_done.clone() else { return Vec::new() };
            Event::Ended { outcome: Outcome::AlreadyDone { reason } }
        }
        ForgeOutcome::Ci(sighting) => return ci(item, url, CiWait::new(item, run, rules).rule(&sighting)),
        ForgeOutcome::Settled { issue_left_open, .. } => {
            let left_open = issue_left_open.map(|reason| Event::Forge(ForgeEvent::IssueLeftOpen { reason }));
            let commit = item.landing.proposal.merged.clone().unwrap_or_default();
            return left_open.into_iter().chain([Event::Ended { outcome: Outcome::Shipped { commit } }]).collect();
        }
        ForgeOutcome::ForeignBranch => {
            let branch = item.branch();
            parked(format!(
                "origin's {branch} has commits that are no part of this work; pull them, or rename that branch"
            ))
        }
        ForgeOutcome::Merged(commit) => Event::Forge(ForgeEvent::Merged { commit }),
        ForgeOutcome::NotMerged(NotMerged::Refused(_) | NotMerged::PutOff(_))
            if item.landing.proposal.merges_as_pushed =>
        {
            Event::Forge(ForgeEvent::MustBeUpToDate)
        }
        ForgeOutcome::NotMerged(why) => parked(match why {
            NotMerged::Enqueued => format!("{url} is in the merge queue"),
            NotMerged::NeedsApproval(why) => format!("{url} waits for approval: {why}"),
            NotMerged::Refused(why) => format!("{url} was not merged: {why}"),
            NotMerged::PutOff(why) => format!("the forge keeps putting off the merge of {url}: {why}"),
        }),
        ForgeOutcome::Changed => Event::Forge(ForgeEvent::Changed),
        ForgeOutcome::Stale => Event::Unstaged,
        ForgeOutcome::Overtaken => Event::Forge(ForgeEvent::Overtaken),
        ForgeOutcome::PullClosed { url } => {
            let id = &item.task.id;
            parked(format!("{url} was closed without being merged; reopen it to go on, or `shipwheel skip {id}`"))
        }
        ForgeOutcome::IssueClosed => {
            let left = if url.is_empty() { String::new() } else { format!("; {url} was not merged") };
            Event::Ended { outcome: Outcome::Skipped { reason: format!("someone closed its issue{left}") } }
        }
        ForgeOutcome::Unavailable(failure) => Event::Forge(ForgeEvent::Unavailable { failure }),
    };
    vec![event]
}

fn ci(item: &Item, url: &str, ruling: Option<CiRuling>) -> Vec<Event> {
    let (Some(ruling), Some(staged)) = (ruling, item.landing.staged()) else { return Vec::new() };
    let commit = staged.head.commit.clone();
    match ruling {
        CiRuling::Passed { reported } => vec![Event::Forge(ForgeEvent::CiPassed { commit, reported })],
        // The fault may be that of a pull request ahead of it, whose commit must not be left in this one.
        CiRuling::Failed(_) | CiRuling::Overdue(_) if item.landing.proposal.is_chained => {
            vec![Event::Unstaged, Event::Deferred]
        }
        CiRuling::Failed(report) => {
            let failure = Failure::new(FailureClass::CiFailure, report);
            let result = CheckResult { failure: Some(failure), ..CheckResult::default() };
            [vec![Event::Forge(ForgeEvent::CiFailed { commit })], send_back(item, &staged.head, result)].concat()
        }
        CiRuling::Overdue(awaited) => {
            vec![parked(format!("CI on {url} outlasted limits.max_wait; it still waits for {awaited}"))]
        }
    }
}

/// The pre-push hook is one more check of the staged commit.
fn hook_refused(item: &Item, failure: Failure, refuses_base: bool) -> Vec<Event> {
    let Some(staged) = item.landing.staged() else { return Vec::new() };
    if item.landing.proposal.is_chained {
        vec![Event::Unstaged, Event::Deferred]
    } else if refuses_base {
        paused(format!("the pre-push hook refuses even the base: {}", failure.ending()))
    } else if staged.has_documents {
        vec![Event::DocumentsRefused { reason: failure.ending().into() }]
    } else {
        let result = CheckResult { failure: Some(failure), on_landing: true, ..CheckResult::default() };
        send_back(item, &staged.head, result)
    }
}

fn parked(reason: String) -> Event {
    Event::Parked { reason }
}
