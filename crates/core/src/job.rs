//! The work that an executor is given, and what it reports. Both are plain data, so they can cross to another machine.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::brief::Brief;
use crate::events::{
    Artifact, Candidate, CheckOrder, CheckReport, CommentId, Commit, Event, Head, Layer, LeftOut, Millis, Pull,
    Refusal, Repros, ReviewComment,
};
use crate::failure::Failure;
use crate::ids::{ItemId, ItemKey, Oid};
use crate::item::{Item, Proposal};
use crate::queue::ci::{CiSighting, CiWait};
use crate::queue::pass::GatePass;
use crate::role::Role;
use crate::rules::AgentName;
use crate::text::{fingerprint, slug};
use crate::usage::Usage;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Job {
    Turn(Box<TurnJob>),
    Check(CheckOrder),
    LintFix(ItemRef),
    /// Start the item, or move its work, on the base plus these patches.
    Rebase {
        item: ItemRef,
        onto: Vec<Layer>,
        /// A conflict with those patches goes to dev if it is in these files. Any other waits for them to land.
        settled: Vec<String>,
    },
    Stage(StageJob),
    Land(LandJob),
    Forge {
        item: ItemRef,
        action: ForgeAction,
    },
}

/// As much of an item as it takes to work on its commits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ItemRef {
    pub key: ItemKey,
    pub id: ItemId,
    pub round: u32,
    pub branch: String,
    pub head: Option<Head>,
    pub is_stacked: bool,
    /// The last commit that a person handed in, if the work is their own. The branch is theirs then.
    pub handed_in: Option<Oid>,
    /// The commits that people have made on its branch.
    pub by_hand: Vec<Oid>,
    /// Where its local branch stood when they were last taken in.
    pub adopted_tip: Option<Oid>,
    pub proposal: Proposal,
    /// The issue on the forge that it was read from.
    pub issue: Option<u64>,
    /// The issue on the forge that merging it closes.
    pub closes: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnJob {
    pub key: ItemKey,
    pub id: ItemId,
    pub round: u32,
    /// As it is configured, such as `claude:opus`.
    pub agent: String,
    /// Which of this agent's turns in this role on this item it is, from 1.
    pub number: u32,
    pub brief: Brief,
    pub schema: Value,
    /// What does not fit in the brief, by the path under which the brief names it.
    pub handouts: Vec<(PathBuf, String)>,
    pub budget_usd: f64,
    /// Stands for what is asked. A reply that a killed run got to the same is used instead of asking again.
    pub question: String,
    /// Names the receipt of a turn that is no item's step, and so has no number that a rerun would come to again.
    pub receipt: Option<String>,
    pub workspace: Workspace,
}

/// What a role works in, and what is taken from there afterwards.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Workspace {
    Empty,
    Read {
        commit: Oid,
        /// Paths that the checks write to.
        artifacts: BTreeSet<String>,
    },
    /// A copy that is set up, and of which nothing is kept.
    Review {
        commit: Oid,
        /// Earlier commits whose removed lines a finding may quote.
        quoted_from: Vec<Oid>,
        /// The `repro` of each open finding that has one, by its id.
        repros: Vec<(String, String)>,
    },
    Develop(Box<Development>),
    Test {
        item: Box<ItemRef>,
        artifacts: BTreeSet<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Development {
    pub item: ItemRef,
    /// No turn was cut short, so a person's commits on the branch are taken in first.
    pub takes_commits: bool,
    /// Finished work is put on the base as it is then, if that is clean.
    pub follows_base: bool,
    pub base_artifacts: BTreeSet<Artifact>,
    /// The task, its corrections and its open findings. A file that they name is wanted, whatever else makes it.
    pub asked: String,
    pub left_out: LeftOut,
    pub failing_tests: Option<FailingTests>,
}

/// QA's tests, which leave the patch if dev disputes their finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailingTests {
    pub finding: String,
    pub before: Oid,
    pub after: Oid,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StageJob {
    pub item: ItemRef,
    /// A staged commit, or else the base as it is then.
    pub parent: Option<Oid>,
    pub message: String,
    /// By path. `None` for an item that has none, or whose documents were refused.
    pub documents: Option<Vec<(String, Vec<u8>)>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LandJob {
    pub pass: GatePass,
    pub items: Vec<ItemRef>,
    /// Only the item's branch is moved.
    pub stops_at_branch: bool,
    pub documents: Documents,
}

/// The items' documents in the user's checkout, which may give way to those that land.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Documents {
    pub paths: Vec<String>,
    /// Those of them that the gate renders, and so may replace with a later version.
    pub rendered: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ForgeAction {
    Publish {
        staged: Candidate,
        title: String,
        body: String,
        /// To the comments of people's reviews.
        answers: Vec<(CommentId, String)>,
    },
    AwaitCi {
        commit: Oid,
        wait: CiWait,
    },
    /// `message` is for a head that is a person's commit, which says nothing about the whole change.
    Merge {
        pass: GatePass,
        message: String,
    },
    Settle {
        merged: Oid,
        summary: String,
        keeps_branch: bool,
        documents: Documents,
    },
    /// Say on the issue that there was nothing to do.
    TellIssue {
        evidence: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum JobOutcome {
    Turn(Box<TurnOutcome>),
    Checked(Box<CheckReport>),
    LintFixed(Head),
    Rebased(Box<Rebased>),
    /// The patches to build on conflict with each other, with the base or with the item's work.
    CannotStack,
    /// A person has committed on the item's branch, so nothing else was done.
    CommittedByHand(ByHand),
    /// `base` is `None` when it was staged on another item.
    Staged {
        base: Option<Commit>,
        staging: Box<Staging>,
    },
    Landed(Landed),
    Forge(Box<ForgeOutcome>),
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TurnOutcome {
    pub role: Role,
    pub agent: AgentName,
    pub prompt_version: String,
    pub usage: Usage,
    pub took_ms: u64,
    pub answered_at: Millis,
    /// Stands for this very reply, if the job named a receipt.
    pub receipt: Option<String>,
    /// Not yet checked against the schema. `None` when the turn was cancelled or ran out of money.
    pub reply: Option<Result<Value, Failure>>,
    /// Why an answer does not count, such as a change that the role may not make.
    pub objection: Option<String>,
    /// The item's work with what the turn left, if the role edits.
    pub head: Option<Head>,
    /// The same work on a newer base.
    pub moved: Option<Rebased>,
    pub left_out: LeftOut,
    /// The positions of the blocking findings whose quotes are not in the code.
    pub unverified: Vec<usize>,
    pub repros: Repros,
    /// The hosts that the agent asked for in vain.
    pub refused: Vec<Refusal>,
    /// What its own program would not do for it.
    pub obstacles: Vec<String>,
}

/// The item's work with what a person has committed, and those commits, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ByHand {
    pub head: Head,
    pub commits: Vec<Oid>,
    /// Where the local branch stands. `None` for commits that were pushed to the forge.
    pub tip: Option<Oid>,
    /// Commits that were taken in earlier, and have since been amended or dropped.
    pub dropped: Vec<Oid>,
    pub conflicts: Vec<String>,
}

impl From<ByHand> for Event {
    fn from(ByHand { head, commits, tip, dropped, conflicts }: ByHand) -> Self {
        Self::CommittedByHand { head, commits, tip, dropped, conflicts }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rebased {
    pub base: Commit,
    pub branch: String,
    pub head: Head,
    pub conflicts: Vec<String>,
    /// This item's work as another clone has pushed it.
    pub pushed: Option<Head>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Staging {
    Committed {
        head: Head,
        has_documents: bool,
        /// The pull request has this very tree, and merging it as it is gives that.
        merges_as_pushed: bool,
    },
    /// The head has conflict markers in these files.
    Conflicts {
        head: Head,
        files: Vec<String>,
    },
    /// Its parent already has the whole change.
    Empty,
    DocumentsRefused(String),
    /// By the pre-commit hook.
    CodeRefused {
        head: Head,
        failure: Failure,
        /// What it says if it also refuses a commit that changes nothing.
        on_base: Option<Failure>,
    },
    MessageRefused(Failure),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Landed {
    /// A person has committed on this item's branch since it was staged, so nothing was moved.
    CommittedByHand(ItemKey, Box<ByHand>),
    Done,
    OnBranch,
    /// Someone moved the base first.
    Overtaken(Commit),
    /// `paths` are the files that are in the way, where that is known.
    Obstructed {
        reason: String,
        paths: Vec<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ForgeOutcome {
    Published {
        pull: Pull,
        head: Candidate,
        is_open: bool,
        /// Those that the item has not taken in.
        comments: Vec<ReviewComment>,
    },
    /// People have reviewed the pull request.
    Commented(Vec<ReviewComment>),
    /// By the pre-push hook.
    HookRefused {
        failure: Failure,
        /// It refuses a push of the commit's parent too.
        refuses_base: bool,
    },
    PushRefused {
        reason: String,
        /// The forge objects to the files in this commit, and might take another.
        is_for_content: bool,
    },
    IssueTold,
    /// Someone else pushed to the branch. `edited` is the item's work with theirs, if that is more than the base.
    Pushed {
        head: Candidate,
        edited: Option<Box<ByHand>>,
    },
    /// The branch on the forge has commits that are no part of this work.
    ForeignBranch,
    Ci(CiSighting),
    Merged(Oid),
    NotMerged(NotMerged),
    Settled {
        merged: Commit,
        base: Commit,
        issue_left_open: Option<String>,
    },
    /// The pull request is not as it was last seen.
    Changed,
    /// The base moved before the commit was pushed.
    Stale,
    /// The base moved while the pull request waited.
    Overtaken,
    PullClosed {
        url: String,
    },
    IssueClosed,
    Unavailable(Failure),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum NotMerged {
    Enqueued,
    NeedsApproval(String),
    Refused(String),
    PutOff(String),
}

impl TurnOutcome {
    /// Of a turn that has cost `usage` and brought nothing.
    pub fn unanswered(job: &TurnJob, agent: AgentName, usage: Usage) -> Self {
        Self {
            role: job.brief.role,
            agent,
            prompt_version: job.brief.version.clone(),
            usage,
            took_ms: 0,
            answered_at: 0,
            receipt: None,
            reply: None,
            objection: None,
            head: None,
            moved: None,
            left_out: LeftOut::default(),
            unverified: Vec::new(),
            repros: Repros::default(),
            refused: Vec::new(),
            obstacles: Vec::new(),
        }
    }

    /// `None` when there is no answer, and nobody is at fault.
    pub fn verdict<V: DeserializeOwned>(&self) -> Option<Result<V, Failure>> {
        Some(self.reply.clone()?.and_then(|answer| match &self.objection {
            Some(why) => Err(Failure::bad_verdict(why)),
            None => crate::verdict::parse(answer),
        }))
    }
}

impl ItemRef {
    /// Without its issue on a forge.
    pub fn of(item: &Item) -> Self {
        Self {
            key: item.key.clone(),
            id: item.task.id.clone(),
            round: item.gate.round,
            branch: item.branch(),
            head: item.patch.head.clone(),
            is_stacked: !item.patch.stacked_on.is_empty(),
            handed_in: item.own.submission.as_ref().map(|given| given.tip.clone()),
            by_hand: item.patch.by_hand.clone(),
            adopted_tip: item.patch.adopted_tip.clone(),
            proposal: item.landing.proposal.clone(),
            issue: None,
            closes: None,
        }
    }

    pub fn is_own(&self) -> bool {
        self.handed_in.is_some()
    }
}

impl TurnJob {
    /// The job of a role that is asked `brief` in `workspace`. `item` names its transcript.
    pub fn new(
        item: &Item,
        agent: &str,
        brief: Brief,
        schema: serde_json::Value,
        workspace: Workspace,
        budget_usd: f64,
    ) -> Self {
        let taken = item.spending.turns.get(&(brief.role, agent.into())).copied().unwrap_or(0);
        let mut job = Self {
            key: item.key.clone(),
            id: item.task.id.clone(),
            round: item.gate.round,
            agent: agent.into(),
            number: taken + 1,
            brief,
            schema,
            handouts: Vec::new(),
            budget_usd,
            question: String::new(),
            receipt: None,
            workspace,
        };
        job.question = fingerprint(serde_json::json!([job.name(), item.task, item.dev.corrections]).to_string());
        job
    }

    /// The file name of its transcript.
    pub fn transcript(&self) -> String {
        format!("{}-{}-{}.jsonl", self.brief.role, self.number, slug(&self.agent))
    }

    /// The same for every attempt at this turn, and for no other.
    pub fn name(&self) -> String {
        let commit = match &self.workspace {
            Workspace::Empty => None,
            Workspace::Read { commit, .. } | Workspace::Review { commit, .. } => Some(commit),
            Workspace::Develop(work) => work.item.head.as_ref().map(|head| &head.commit),
            Workspace::Test { item, .. } => item.head.as_ref().map(|head| &head.commit),
        };
        format!("{} {} {}", self.key, self.transcript(), commit.map_or("", Oid::as_str))
    }
}
