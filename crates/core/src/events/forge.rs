//! What happens to an item on a forge.

use serde::{Deserialize, Serialize};

use crate::events::patch::Candidate;
use crate::failure::Failure;
use crate::ids::Oid;

/// The name under which a forge's outages are kept, beside those of the model providers.
pub const FORGE: &str = "the forge";

/// None of these takes an agent's slot or holds the queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ForgeStep {
    /// Make the staged commit the head of an open pull request. Each run begins here, to see what people have done.
    Publish,
    Ci,
    Merge,
    /// After the merge: compare the tree, comment, close the issue and delete the branch. Where there was nothing to
    /// merge, only comment.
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
    /// The commit that was just staged stands on that of another pull request, and is never merged itself.
    Chained,
    /// The commit that was just staged has the tree that passed CI, and merging the pull request as it is gives that.
    MergesAsPushed,
    /// The forge merges only a pull request that holds the whole base.
    MustBeUpToDate,
    /// The branch on the forge is at a commit that this journal did not push.
    Adopted {
        head: Candidate,
    },
    Merged {
        commit: Oid,
    },
    /// People with write access have reviewed the pull request. Each comment becomes a finding.
    Commented {
        comments: Vec<ReviewComment>,
    },
    /// The base already does what the issue asks, and the issue is yet to be told.
    FoundDone {
        reason: String,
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

/// The text of a review, or a comment on a line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReviewComment {
    pub id: CommentId,
    pub author: String,
    pub text: String,
    pub file: Option<String>,
    pub line: Option<i64>,
    /// The line of code that it is about.
    pub quote: Option<String>,
}

/// A forge numbers reviews and line comments apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommentId {
    Review(u64),
    Line(u64),
}
