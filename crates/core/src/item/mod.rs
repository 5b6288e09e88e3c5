//! What the journal says about one item. These are facts; the gate derives the next step from them.

mod apply;
mod asking;
mod comments;
mod commits;
mod dev;
mod develop;
mod identity;
mod judge;
mod judgement;
mod land;
mod landing;
mod own;
mod progress;
mod shipping;
mod turns;

pub use self::dev::{Checks, DevWork, OwnWork, Patch};
pub use self::identity::Identity;
pub use self::judgement::{Gate, POLISH_TURNS, Polish, QaTests, QaWork, ReviewAnswer, ReviewWork, Unmet};
pub use self::landing::{Landing, Proposal, Staged};
pub use self::progress::{Counters, Progress, Spending};
pub use self::turns::Turns;

use std::sync::Arc;

use crate::events::{Layer, Outcome, Step};
use crate::failure::{Failure, FailureClass};
use crate::ids::{ItemKey, Oid};
use crate::ledger::Finding;
use crate::planning::progress::Planning;
use crate::role::Role;
use crate::task::{Lane, Task, TaskKind};
use crate::verdict::Prediction;

#[derive(Clone, Debug, Default)]
pub struct Item {
    pub key: ItemKey,
    pub task: Arc<Task>,
    pub outcome: Option<Outcome>,
    pub identity: Identity,
    pub progress: Progress,
    pub planning: Planning,
    pub patch: Patch,
    pub dev: DevWork,
    /// Empty unless a person is its dev.
    pub own: OwnWork,
    pub checks: Checks,
    pub gate: Gate,
    pub landing: Landing,
    pub counters: Counters,
    pub spending: Spending,
    pub turns: Turns,
}

impl Item {
    pub fn new(key: ItemKey, task: Arc<Task>) -> Self {
        let mut item = Self { key, task, gate: Gate { round: 1, ..Gate::default() }, ..Self::default() };
        // Git makes the patch, and the person who asks for it approves it.
        if item.is_revert() {
            item.dev.phases_built = 1;
            item.gate.review.closed = 1;
            item.gate.lane = Some(Lane::Quick);
        }
        item
    }

    pub fn branch(&self) -> String {
        self.patch.branch.clone().unwrap_or_else(|| self.task.branch())
    }

    pub fn has_shipped(&self) -> bool {
        matches!(self.outcome, Some(Outcome::Shipped { .. }))
    }

    /// The roles of its turns that are under way or were cut short, and so may yet be resumed.
    pub fn unfinished_turns(&self) -> impl Iterator<Item = Role> {
        let steps = self.progress.interrupted.iter().chain(&self.progress.running);
        steps.filter(|_| !self.is_done()).filter_map(Step::role)
    }

    /// The base has what it asks for: it shipped, or there turned out to be nothing to do.
    pub fn is_done(&self) -> bool {
        self.outcome.as_ref().is_some_and(Outcome::frees_dependants)
    }

    pub fn waits_for_a_person(&self) -> bool {
        self.progress.question.is_some() || self.progress.parked.is_some()
    }

    /// The criteria with their ids, less those that a person waived.
    pub fn criteria(&self) -> impl Iterator<Item = (String, &str)> {
        let numbered = self.task.criteria.iter().zip(1..).map(|(text, n)| (format!("C{n}"), text.as_str()));
        numbered.filter(|(id, _)| !self.gate.waived_criteria.contains(id))
    }

    /// The blocking findings and the criteria that passed the gate without a fix.
    pub fn excuses(&self) -> Vec<String> {
        let waived = self.gate.waived_criteria.iter().map(|id| format!("{id} waived"));
        self.gate.ledger.all().iter().filter_map(Finding::excuse).chain(waived).collect()
    }

    pub fn numbered_predictions(&self) -> impl Iterator<Item = (String, &Prediction)> {
        self.gate.predictions.iter().flatten().zip(1..).map(|(prediction, n)| (format!("P{n}"), prediction))
    }

    /// The gate's answer, from the ledger and the criteria alone.
    pub fn is_blocked_by_gate(&self) -> bool {
        self.gate.ledger.blocking().next().is_some() || !self.gate.unmet.is_empty()
    }

    /// Review, and QA where the lane has it, have passed the work as it stands.
    pub fn is_approved(&self) -> bool {
        let is_reviewed = self.gate.review.closed > 0 && !self.gate.review.due && !self.gate.polish.due;
        is_reviewed && !self.is_blocked_by_gate() && (self.gate.qa.done || self.gate.lane == Some(Lane::Quick))
    }

    /// What the gate blocks on, a phrase each.
    pub fn blockers(&self) -> Vec<String> {
        let findings = self.gate.ledger.blocking().map(|found| format!("{} {}", found.id, found.report.title));
        findings.chain(self.gate.unmet.iter().map(|unmet| format!("{} is not met", unmet.id))).collect()
    }

    pub fn check_failure(&self) -> Option<&Failure> {
        self.checks.result.as_ref()?.failure.as_ref()
    }

    pub fn is_green(&self) -> bool {
        self.checks.result.as_ref().is_some_and(|check| check.failure.is_none())
    }

    /// With `speculates`, work counts as green until the checks say otherwise.
    pub fn may_be_built_on(&self, speculates: bool) -> bool {
        self.is_built() && (self.is_green() || speculates && self.awaits_checks())
    }

    /// Its work as it stands has no result, and dev has nothing more to do to it.
    pub fn awaits_checks(&self) -> bool {
        let is_with_dev = self.dev.draft || self.is_due_for_dev() || self.has_conflicts();
        self.checks.result.is_none() && self.dev.phases_built > 0 && !is_with_dev
    }

    /// A review has begun, and the checks have yet to pass.
    pub fn is_reviewed_early(&self) -> bool {
        let is_running = self.progress.running.iter().any(|step| step.role() == Some(Role::Review));
        self.awaits_checks() && (is_running || !self.gate.review.answers.is_empty())
    }

    /// No judge has seen it, no forge has it, and it stands on nothing but what has landed.
    pub fn may_move_freely(&self, has_landed: impl Fn(&ItemKey) -> bool) -> bool {
        let is_unseen = self.gate.review.closed == 0 && !self.landing.proposal.has_begun();
        is_unseen && self.patch.stacked_on.iter().all(|layer| has_landed(&layer.item))
    }

    pub fn is_built(&self) -> bool {
        self.dev.phases_built >= self.phases()
    }

    fn phases(&self) -> usize {
        self.task.phases.len().max(1)
    }

    /// The agent's failure that used up the retries of its class. A failed diagnosis only goes without a cause.
    pub fn out_of_tries(&self) -> Option<&(Role, Failure)> {
        self.counters.stumble.as_ref().filter(|(role, failure)| {
            *role != Role::Diagnose && failure.class.retries().is_some_and(|tries| self.count(failure.class) > tries)
        })
    }

    pub fn count(&self, class: FailureClass) -> u32 {
        self.counters.failures.get(&class).copied().unwrap_or(0)
    }

    /// The findings that the next polish turn is for.
    pub fn to_polish(&self) -> impl Iterator<Item = &Finding> {
        let is_chosen =
            |finding: &Finding| self.gate.polish.turns == 0 || self.gate.polish.findings.contains(&finding.id);
        self.gate.ledger.open().filter(move |finding| finding.wants_polish() && is_chosen(finding))
    }

    pub fn layer(&self) -> Option<Layer> {
        let head = self.patch.head.as_ref()?;
        Some(Layer { item: self.key.clone(), fork: head.fork.clone(), commit: head.commit.clone() })
    }

    /// Every commit that a later step may ask git about.
    pub fn commits(&self) -> Vec<&Oid> {
        let tests = self.gate.qa.tests.iter().flat_map(|tests| [&tests.before, &tests.after]);
        let heads = self.patch.head.iter().chain(&self.gate.polish.approved).chain(tests);
        let mut commits: Vec<_> = heads.map(|head| &head.commit).collect();
        commits.extend(&self.gate.review.seen);
        commits.extend(&self.patch.left_out.kept_in);
        commits.extend(self.landing.candidate.iter().map(|candidate| &candidate.commit));
        commits
    }

    pub fn is_own(&self) -> bool {
        self.task.kind == TaskKind::Branch
    }

    pub fn is_revert(&self) -> bool {
        self.task.kind == TaskKind::Revert
    }

    pub fn budget_left(&self, item_usd: f64) -> f64 {
        self.spending.budget_from + item_usd - self.spending.usage.charged_usd()
    }
}
