//! What the forges send about reviews.

use serde::Deserialize;
use shipwheel_core::verdict::or_default;

use super::records::{Post, User};

#[derive(Deserialize)]
pub(super) struct Review {
    #[serde(default)]
    pub id: u64,
    #[serde(flatten)]
    pub post: Post,
    state: String,
    /// Gitea only. GitHub changes the state.
    #[serde(default)]
    dismissed: bool,
    /// Gitea only.
    #[serde(default)]
    pub comments_count: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stance {
    /// Its author has not submitted it.
    Draft,
    Comments,
    AsksForChanges,
    Approves,
    Dismissed,
}

impl Review {
    pub fn stance(&self) -> Stance {
        match self.state.as_str() {
            "PENDING" => Stance::Draft,
            "APPROVED" => Stance::Approves,
            "DISMISSED" => Stance::Dismissed,
            "CHANGES_REQUESTED" | "REQUEST_CHANGES" if self.dismissed => Stance::Dismissed,
            "CHANGES_REQUESTED" | "REQUEST_CHANGES" => Stance::AsksForChanges,
            _ => Stance::Comments,
        }
    }
}

#[derive(Deserialize)]
pub(super) struct LineComment {
    pub id: u64,
    #[serde(flatten)]
    pub post: Post,
    pub pull_request_review_id: Option<u64>,
    #[serde(default)]
    pub path: String,
    #[serde(default, deserialize_with = "or_default")]
    diff_hunk: String,
    /// GitHub only, as are the next two.
    pub in_reply_to_id: Option<u64>,
    line: Option<i64>,
    original_line: Option<i64>,
    /// On Gitea, the line in the new file or 0. On GitHub, a place in the diff.
    pub position: Option<i64>,
    pub original_position: Option<i64>,
    /// Gitea only: who marked the thread as resolved.
    pub resolver: Option<User>,
    subject_type: Option<String>,
}

impl LineComment {
    /// `None` for a comment on a whole file.
    pub fn line(&self) -> Option<i64> {
        let lines = [self.line, self.original_line, self.position, self.original_position];
        lines.into_iter().flatten().find(|line| *line > 0).filter(|_| self.subject_type.as_deref() != Some("file"))
    }

    /// The hunk ends with the line that was commented on.
    pub fn quote(&self) -> Option<&str> {
        self.diff_hunk.lines().rev().find_map(|line| line.strip_prefix(['+', '-', ' ']))
    }

    pub fn shares_thread_with(&self, other: &Self) -> bool {
        match self.in_reply_to_id.or(other.in_reply_to_id) {
            Some(_) => self.in_reply_to_id.unwrap_or(self.id) == other.in_reply_to_id.unwrap_or(other.id),
            None => self.path == other.path && self.line() == other.line(),
        }
    }
}
