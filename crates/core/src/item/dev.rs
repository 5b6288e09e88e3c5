//! What the journal says about the making of an item's patch.

use std::sync::Arc;

use crate::events::{CheckResult, Head, Layer, LeftOut, Proof, Submission};
use crate::failure::Failure;
use crate::ids::Oid;
use crate::task::Task;
use crate::verdict::{Message, Notes};

/// The item's work, and what it stands on.
#[derive(Clone, Debug, Default)]
pub struct Patch {
    pub branch: Option<String>,
    pub head: Option<Head>,
    pub stacked_on: Vec<Layer>,
    pub cannot_stack_on: Option<Vec<Layer>>,
    /// A retry starts from today's base.
    pub wants_fresh_base: bool,
    /// Files that the last rebase left for dev to resolve.
    pub conflicts: Vec<String>,
    /// Where it stood before that rebase. `None` if the conflicts are with a person's commits.
    pub former_fork: Option<Oid>,
    pub left_out: LeftOut,
    /// The commits that people have made on its branch, oldest first.
    pub by_hand: Vec<Oid>,
    /// Where its local branch stood when they were last taken in.
    pub adopted_tip: Option<Oid>,
}

#[derive(Clone, Debug, Default)]
pub struct Checks {
    /// The result on the head's tree, or the failure that a draft set out to repair.
    pub result: Option<CheckResult>,
    pub flaky: Vec<String>,
    /// Of the last head that passed.
    pub proof: Option<Box<Proof>>,
    /// `lint_fix` has had its turn on this work.
    pub tidied: bool,
}

#[derive(Clone, Debug, Default)]
pub struct DevWork {
    /// The summary of each finished turn.
    pub summaries: Vec<Arc<str>>,
    /// That of the first turn that ended with the work done.
    pub first_finished: Option<Arc<str>>,
    /// That of the latest such turn, unless it only resolved conflicts or reworded the message.
    pub last_finished: Option<Arc<str>>,
    /// How many of the summaries a review has been given.
    pub summaries_reviewed: usize,
    /// What has been noted since the last review.
    pub new_notes: Notes,
    /// Why it had failed when a person asked for another try, until dev has had a turn.
    pub retried_after: Option<String>,
    /// The latest that dev wrote for the commit.
    pub message: Option<Message>,
    /// What a hook said of the commit message, until dev has had a turn.
    pub message_refused: Option<Failure>,
    pub notes: Notes,
    /// Parts of the task that are built: one, unless the task has phases.
    pub phases_built: usize,
    /// The head holds edits that no finished turn vouches for.
    pub draft: bool,
    /// Dev says that the base already does what the task asks.
    pub claims_done: bool,
    /// Why dev said that it cannot go on.
    pub gave_up: Option<String>,
    /// What dev has asked, until a person answers.
    pub question: Option<String>,
    /// The deferred findings that a person has been asked about.
    pub asked_about: Vec<String>,
    /// What the user said with `steer`, or in answer.
    pub corrections: Vec<String>,
    pub corrections_taken: usize,
}

#[derive(Clone, Debug, Default)]
pub struct OwnWork {
    pub submission: Option<Submission>,
    /// What the last review saw, and the task that it judged that by.
    pub reviewed: Option<(Head, Arc<Task>)>,
    /// The last tests that QA added: the head that it was given, and that head with them.
    pub offer: Option<(Head, Head)>,
    /// The tree that the last note describes, and its summary.
    pub note: Option<(Oid, String)>,
}
