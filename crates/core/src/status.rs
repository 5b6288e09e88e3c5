//! The public view of items: what `status --json` prints, and what the exit code is made from.

use serde::Serialize;

use crate::events::{CheckOrder, Evidence, ForgeStep, Outcome, Question, Step};
use crate::gate::own;
use crate::ids::{ItemId, ItemKey, Oid};
use crate::item::Item;
use crate::plan::{Blocker, Plan, Reach};
use crate::run::Run;
use crate::state::State;
use crate::task::{Lane, TaskKind};
use crate::usage::rounded;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Shipped,
    Skipped,
    Blocked,
    Failed,
    Waiting,
    InProgress,
    Pending,
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Row {
    #[serde(skip)]
    pub key: ItemKey,
    pub id: ItemId,
    pub title: String,
    pub status: Status,
    pub phase: Option<&'static str>,
    /// 0 until it starts.
    pub round: u32,
    pub lane: Option<Lane>,
    pub depends_on: Vec<ItemId>,
    pub branch: String,
    /// What landed, or the commit that carries it since a rebase or a squash.
    pub commit: Option<Oid>,
    pub cost_usd: f64,
    pub reason: Option<String>,
    /// What `reason` tells of, for an item that is blocked.
    #[serde(skip)]
    pub blocker: Option<Blocker>,
    pub question: Option<Question>,
    /// `None` where the checks report no tests.
    pub evidence: Option<Evidence>,
    /// The address of its pull request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<String>,
    /// What a person should know even though it shipped or can go on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
}

impl Row {
    /// Nothing is wrong with the item itself.
    pub fn is_blocked_by_another(&self) -> bool {
        matches!(self.blocker, Some(Blocker::Prerequisite(..) | Blocker::Unselected(_)))
    }
}

/// The selected items, prerequisites first.
pub fn rows(state: &State, plan: &Plan) -> Vec<Row> {
    let mut rows: Vec<Row> = Vec::with_capacity(plan.nodes.len());
    for (node, (item, reach)) in plan.nodes.iter().zip(plan.survey(state)) {
        let mut prerequisites = node.prerequisites.iter().filter_map(|position| rows.get(*position));
        let stalled = prerequisites.find(|row| matches!(row.status, Status::Waiting | Status::Pending));
        rows.push(row(item, reach, stalled, state));
    }
    let is_split = |key| state.item(key).is_some_and(|item| item.planning.is_split());
    rows.into_iter()
        .zip(&plan.nodes)
        .filter(|(_, node)| node.selected && !is_split(&node.key))
        .map(|(row, _)| row)
        .collect()
}

fn row(item: &Item, reach: Reach, stalled: Option<&Row>, state: &State) -> Row {
    let (status, reason) = standing(item, &reach, stalled, &state.run);
    let whereabouts = || on_workers(item).or_else(|| at_the_checks(item, state));
    let reason = reason.or_else(|| whereabouts().filter(|_| status == Status::InProgress));
    let blocker = match (status, reach) {
        (Status::Blocked, Reach::Blocked(blocker)) => Some(blocker),
        _ => None,
    };
    Row {
        key: item.key.clone(),
        id: item.task.id.clone(),
        title: item.task.title.clone(),
        status,
        phase: (status == Status::InProgress).then(|| phase(item)),
        round: if item.progress.last_step.is_some() { item.gate.round } else { 0 },
        lane: item.gate.lane,
        depends_on: item.task.depends_on.clone(),
        branch: item.branch(),
        commit: match &item.outcome {
            Some(Outcome::Shipped { commit }) => Some(commit.clone()),
            _ => None,
        },
        cost_usd: rounded(item.spending.usage.cost_usd),
        reason,
        blocker,
        question: item.progress.question.clone().filter(|_| status == Status::Waiting),
        evidence: item.checks.proof.as_ref().map(|proof| proof.evidence),
        pull_request: item.landing.proposal.pull.as_ref().map(|pull| pull.url.clone()),
        notices: notices(item),
    }
}

/// `stalled` is a prerequisite that nothing is working on.
fn standing(item: &Item, reach: &Reach, stalled: Option<&Row>, run: &Run) -> (Status, Option<String>) {
    match (&item.outcome, reach) {
        (Some(Outcome::Shipped { .. }), _) => (Status::Shipped, None),
        (Some(Outcome::AlreadyDone { reason }), _) => (Status::Skipped, Some(format!("already done: {reason}"))),
        _ if item.is_marked_done() => (Status::Shipped, None),
        (Some(Outcome::Skipped { reason }), _) => (Status::Skipped, Some(reason.clone())),
        _ if item.task.skip_reason().is_some() => (Status::Skipped, item.task.skip_reason()),
        (Some(Outcome::Failed { reason, .. }), _) => (Status::Failed, Some(reason.clone())),
        (None, Reach::Blocked(blocker)) => (Status::Blocked, Some(blocker.to_string())),
        _ if item.progress.question.is_some() => {
            (Status::Waiting, item.progress.question.as_ref().map(|asked| asked.text.clone()))
        }
        _ if item.progress.parked.is_some() => (Status::Waiting, item.progress.parked.clone()),
        _ if item.own.submission.is_some() && item.progress.running.is_empty() => {
            (Status::Waiting, Some(own::waits_for(item)))
        }
        _ if item.planning.proposal.is_some() => {
            (Status::Waiting, Some(format!("confirm its issues with `shipwheel issues {}`", item.task.id)))
        }
        _ if item.task.kind == TaskKind::Idea => (Status::Pending, Some("it is still being planned".into())),
        _ if item.progress.last_step.is_none() => (Status::Pending, None),
        _ if !item.progress.running.is_empty() => (Status::InProgress, None),
        _ if stalled.is_some() => {
            (Status::Pending, stalled.map(|row| format!("its work is kept until its prerequisite {} lands", row.id)))
        }
        _ if run.pause.is_some() => (Status::Waiting, run.pause.clone()),
        _ => (Status::InProgress, None),
    }
}

/// Names the other machines that are at work on the item.
pub fn on_workers(item: &Item) -> Option<String> {
    let workers = Vec::from_iter(item.turns.workers(&item.progress.running));
    (!workers.is_empty()).then(|| format!("on worker {}", workers.join(" and ")))
}

/// Says that the item waits for a run of the checks, or with whom it shares the one that it is in.
pub fn at_the_checks(item: &Item, state: &State) -> Option<String> {
    let log = &state.run.checks;
    let others = |order: &CheckOrder| {
        let others = order.items.iter().filter(|key| **key != item.key).filter_map(|key| state.item(key));
        others.map(|other| other.task.id.as_str()).collect::<Vec<_>>().join(", ")
    };
    if let Some(order) = log.running.iter().find(|order| order.items.contains(&item.key)) {
        return (order.items.len() > 1).then(|| format!("shares a run of the checks with {}", others(order)));
    }
    let is_unchecked = item.landing.staged().is_some_and(|staged| !log.is_green(&staged.head.tree));
    let waits = item.progress.running.is_empty() && (item.awaits_checks() || is_unchecked) && !log.running.is_empty();
    waits.then(|| "waits for the checks".into())
}

fn phase(item: &Item) -> &'static str {
    match item.progress.running.first().or(item.progress.last_step.as_ref()) {
        _ if item.progress.running.is_empty() && item.awaits_checks() => "checks",
        None | Some(Step::Rebase { .. } | Step::Dev { .. }) => "dev",
        Some(Step::Checks) if item.is_staged() => "land",
        Some(Step::Checks | Step::LintFix) => "checks",
        Some(Step::Predict | Step::Review { .. } | Step::Diagnose) => "review",
        Some(Step::Qa) => "qa",
        Some(Step::Forge(ForgeStep::Ci)) => "ci",
        Some(Step::Stage | Step::Land | Step::Forge(_) | Step::Retro | Step::Consult { .. }) => "land",
    }
}

fn notices(item: &Item) -> Vec<String> {
    let excused = item.gate.ledger.all().iter().filter_map(|finding| finding.excuse());
    let flaky = item
        .checks
        .flaky
        .iter()
        .map(|command| format!("flaky check: `{command}` failed, then passed on the same tree"));
    let flaky_tests = item.checks.proof.iter().flat_map(|proof| &proof.flaky);
    let flaky = flaky.chain(flaky_tests.map(|id| format!("flaky test, through no fault of this change: {id}")));
    let unresolved = item.task.unresolved.iter().map(|line| format!("unresolved dependency line: {line}"));
    let undocumented = item.landing.documents_left_out.iter().map(|why| format!("lands without its documents: {why}"));
    let left_open = item.landing.proposal.left_open.iter().map(|why| format!("its issue is still open: {why}"));
    let paths = &item.patch.left_out.paths;
    let left_out =
        (!paths.is_empty()).then(|| format!("left out of its commit, as ignored or generated: {}", paths.join(", ")));
    let unseen = item.progress.missed_pictures.iter().map(|picture| format!("goes without its picture {picture}"));
    let lost = item.gate.qa.lost_attachments.iter().map(|file| format!("QA named a file that is not kept, {file}"));
    let lacking = left_out.into_iter().chain(unseen).chain(lost);
    let turns = item.turns.notices();
    excused.chain(lacking).chain(turns).chain(left_open).chain(undocumented).chain(flaky).chain(unresolved).collect()
}
