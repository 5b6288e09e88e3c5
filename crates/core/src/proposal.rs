//! An item's way through a forge: push, pull request, CI on that head, merge, and tidying up afterwards.

use serde::{Deserialize, Serialize};

use crate::event::{Candidate, Event, Step};
use crate::failure::Failure;
use crate::ids::Oid;
use crate::item::Item;
use crate::pipeline::Next;
use crate::rules::Rules;
use crate::task::TaskKind;

/// The name under which a forge's outages are kept, beside those of the model providers.
pub const FORGE: &str = "the forge";
/// How often others may move the base ahead of an item while this engine merges nothing.
const MOST_LOSSES: u32 = 10;

/// None of these takes an agent's slot or holds the queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ForgeStep {
    /// Make the staged commit the head of an open pull request. Each run begins here, to see what people have done.
    Publish,
    Ci,
    Merge,
    /// After the merge: compare the tree, comment, close the issue and delete the branch.
    Settle,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ForgeEvent {
    Published {
        pull: Pull,
        head: Candidate,
    },
    /// `reported` is false when no check began within the grace period.
    CiPassed {
        commit: Oid,
        reported: bool,
    },
    CiFailed {
        commit: Oid,
    },
    /// The pull request is not as it was last seen, so it is looked at from the start.
    Changed,
    /// The base moved while the pull request waited.
    Overtaken,
    /// The branch on the forge is at a commit that this journal did not push.
    Adopted {
        head: Candidate,
    },
    Merged {
        commit: Oid,
    },
    /// The forge will not close the issue, as Gitea will not while a prerequisite that it links to is open.
    IssueLeftOpen {
        reason: String,
    },
    /// An outage or a refused login, which is no fault of the item.
    Unavailable {
        failure: Failure,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pull {
    pub number: u64,
    pub url: String,
}

/// What the journal knows of an item on the forge.
#[derive(Clone, Debug, Default)]
pub struct Proposal {
    pub pull: Option<Pull>,
    /// The head of the branch on the forge, when it was last seen.
    pub pushed: Option<Candidate>,
    /// Every commit that was staged. Any of them may have been pushed, and only these are ever replaced.
    pub ours: Vec<Oid>,
    /// The latest commit that someone else pushed. Whatever we push descends from it.
    pub theirs: Option<Oid>,
    /// This run has seen the staged commit at the head of the pull request.
    pub is_published: bool,
    pub green: Option<Oid>,
    /// Commits that failed CI. The same work needs a new commit to be tried again.
    pub red: Vec<Oid>,
    /// CI has reported on some head, so silence on a later one is never taken for a project without CI.
    pub has_ci: bool,
    /// It passed CI, and is going round again only because the base moved.
    pub is_catching_up: bool,
    /// Times that it was overtaken since this engine last merged anything.
    pub losses: u32,
    pub merged: Option<Oid>,
    /// Why its issue is still open.
    pub left_open: Option<String>,
}

impl Proposal {
    /// Whether the forge may hold something of this item.
    pub fn has_begun(&self) -> bool {
        !self.ours.is_empty()
    }

    pub fn knows(&self, commit: &Oid) -> bool {
        self.ours.contains(commit) || self.theirs.as_ref() == Some(commit)
    }

    pub(crate) fn stage(&mut self, candidate: Option<&Candidate>) {
        self.is_published = false;
        if let Some(Candidate { commit, .. }) = candidate.filter(|staged| !self.ours.contains(&staged.commit)) {
            self.ours.push(commit.clone());
        }
    }

    pub(crate) fn look_again(&mut self) {
        (self.is_published, self.is_catching_up, self.losses) = (false, false, 0);
    }
}

impl Item {
    pub(crate) fn apply_forge(&mut self, event: &ForgeEvent) {
        let proposal = &mut self.proposal;
        match event {
            ForgeEvent::Published { pull, head } => {
                (proposal.pull, proposal.pushed) = (Some(pull.clone()), Some(head.clone()));
                proposal.is_published = true;
            }
            ForgeEvent::CiPassed { commit, reported } => {
                proposal.green = Some(commit.clone());
                proposal.has_ci |= reported;
            }
            ForgeEvent::CiFailed { commit } => {
                proposal.red.push(commit.clone());
                (proposal.has_ci, proposal.is_catching_up, self.candidate) = (true, false, None);
            }
            ForgeEvent::Changed => (proposal.is_published, proposal.green) = (false, None),
            ForgeEvent::Overtaken => {
                (proposal.is_catching_up, self.candidate) = (true, None);
                proposal.losses += 1;
            }
            ForgeEvent::Adopted { head } => {
                (proposal.theirs, proposal.pushed) = (Some(head.commit.clone()), Some(head.clone()));
                self.candidate = None;
            }
            ForgeEvent::Merged { commit } => {
                // It is on the base, whatever was decided about it meanwhile.
                proposal.merged = Some(commit.clone());
                (self.outcome, self.question, self.parked) = Default::default();
            }
            ForgeEvent::IssueLeftOpen { reason } => proposal.left_open = Some(reason.clone()),
            ForgeEvent::Unavailable { .. } => {}
        }
    }

    /// It has merged, and what follows a merge is still to do.
    pub fn is_settling(&self) -> bool {
        self.proposal.merged.is_some() && self.outcome.is_none()
    }
}

/// The next step of approved work whose prerequisites have landed.
pub(crate) fn next(item: &Item) -> Next {
    let proposal = &item.proposal;
    let step = match &item.candidate {
        None if proposal.losses >= MOST_LOSSES => {
            let reason = format!("the base moved {MOST_LOSSES} times while CI ran; run again when it is quieter");
            return Next::Record(Box::new(Event::Parked { reason }));
        }
        None => Step::Stage,
        Some(_) if !proposal.is_published => Step::Forge(ForgeStep::Publish),
        Some(staged) if proposal.green.as_ref() != Some(&staged.commit) => Step::Forge(ForgeStep::Ci),
        Some(_) => Step::Forge(ForgeStep::Merge),
    };
    Next::Run(vec![step])
}

/// A person has steered it, so there is no point in waiting on this head. Their own work has no dev to steer.
pub(crate) fn is_due_for_dev(item: &Item) -> bool {
    item.task.kind != TaskKind::Branch && item.dev.corrections_taken < item.dev.corrections.len()
}

/// Whether this step has to wait while the forge is unavailable. An item begins from the base as it is fetched then.
pub(crate) fn needs_forge(item: &Item, step: &Step, rules: &Rules) -> bool {
    rules.has_forge && (item.head.is_none() || matches!(step, Step::Stage | Step::Forge(_)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::Record;
    use crate::failure::FailureClass;
    use crate::ids::ItemKey;
    use crate::state::State;

    fn apply(state: &mut State, at: i64, item: &str, event: Event) {
        state.apply(&Record { seq: 0, at, item: Some(ItemKey::stored(item)), event });
    }

    #[test]
    fn only_other_peoples_merges_can_tire_an_item_out() {
        let mut state = State::default();
        ["a", "b"].iter().for_each(|key| apply(&mut state, 0, key, Event::Planned { task: Default::default() }));
        let overtake = |state: &mut State, times| {
            (0..times).for_each(|_| apply(state, 0, "a", Event::Forge(ForgeEvent::Overtaken)));
            next(state.item(&ItemKey::stored("a")).unwrap()) == Next::Run(vec![Step::Stage])
        };
        assert!(overtake(&mut state, MOST_LOSSES - 1));
        apply(&mut state, 0, "b", Event::Forge(ForgeEvent::Merged { commit: Oid::new("b") }));
        assert!(overtake(&mut state, MOST_LOSSES - 1));
        assert!(!overtake(&mut state, 1));
    }

    #[test]
    fn a_failure_after_hours_of_quiet_polling_is_a_new_outage() {
        let (mut state, class, hour) = (State::default(), FailureClass::NetworkError, 3_600_000);
        let began = [0, 40_000, 7 * hour].map(|at| {
            apply(&mut state, at, "a", Event::Forge(ForgeEvent::Unavailable { failure: Failure::new(class, "down") }));
            apply(&mut state, at, "a", Event::BackedOff { provider: FORGE.into(), class, until: at + 30_000 });
            state.run.outages[FORGE].since
        });
        assert_eq!(began, [0, 0, 7 * hour]);
    }
}
