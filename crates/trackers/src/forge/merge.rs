//! The commit that a forge is asked to make, and what it may answer.

use shipwheel_core::ids::Oid;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MergeOutcome {
    /// Now or earlier, as this commit.
    Merged(Oid),
    /// Ask again, but not for ever: Gitea says this of an empty pull request too.
    NotYet(String),
    HeadMoved,
    /// The base has commits that the head lacks, so the merged tree would not be the one that was checked.
    Behind,
    /// The base's protection wants something of a person.
    NeedsApproval(String),
    /// In the merge queue. A later call finds out whether it has merged.
    Enqueued,
    /// Someone closed the issue, so nothing was merged.
    IssueClosed,
    Refused(String),
}

pub(super) struct MergeCommit<'a> {
    pub head: &'a Oid,
    pub title: String,
    pub message: String,
    /// What the repository allows, best first.
    pub methods: Vec<&'static str>,
    /// Only a merge queue may take such a head, because it checks the result itself.
    pub is_behind: bool,
}

impl MergeOutcome {
    /// Both forges answer 405 to every merge that they will not make, and only the message says why.
    pub(super) fn from_refusal(message: String) -> Self {
        // A check may be named for a preview, which is no review.
        let lower = message.to_lowercase().replace("preview", "");
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        if says(&["behind", "out of date", "not up to date", "conflict"]) {
            Self::Behind
        } else if says(&["approv", "review", "requested changes", "not allowed to merge"]) {
            Self::NeedsApproval(message)
        } else if says(&["try again", "was modified", "status check", "in progress", "not mergeable"]) {
            Self::NotYet(message)
        } else {
            Self::Refused(message)
        }
    }

    pub(super) fn no_method() -> Self {
        Self::Refused("the repository allows no merge method that Shipwheel can use; allow squash merging".into())
    }
}
