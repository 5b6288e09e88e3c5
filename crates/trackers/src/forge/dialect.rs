//! Where the forges differ. What they do alike, and every rule, is in the client.

use shipwheel_core::ids::Oid;

use super::check::{Check, Required};
use super::error::Result;
use super::http::{Api, Reply};
use super::merge::{MergeCommit, MergeOutcome};
use super::records::{Commit, Issue, Post, Pull};
use super::review_records::{LineComment, Review};

pub(super) trait Forge: Send + Sync {
    /// The query that lists issues in `state`.
    fn issues_path(&self, state: &str) -> String;
    fn has_write_access(&self, api: &Api, author_of: &Post) -> Result<bool>;
    /// The issues that the forge's own links say must come first.
    fn prerequisites(&self, api: &Api, issue: u64) -> Result<Vec<Issue>>;
    fn add_prerequisite(&self, api: &Api, issue: &Issue, prerequisite: &Issue) -> Result<()>;
    /// Pull requests in any state from this repository's `branch`, never a fork's.
    fn pulls(&self, api: &Api, branch: &str, base: &str) -> Result<Vec<Pull>>;
    fn required_checks(&self, api: &Api, base: &str) -> Result<Vec<Required>>;
    fn checks(&self, api: &Api, commit: &Oid) -> Result<Vec<Check>>;
    fn log(&self, api: &Api, commit: &Oid, check: &Check) -> Option<String>;
    /// The commits on a pull request's base that its head lacks.
    fn missing_commits(&self, api: &Api, pull: &Pull) -> Result<Vec<Commit>>;
    /// Marks a pull request as merged by `commit`. False where the forge does not allow that.
    fn record_merge(&self, api: &Api, pull: &Pull, commit: &Oid) -> Result<bool>;
    fn merge(&self, api: &Api, pull: &Pull, commit: &MergeCommit) -> Result<MergeOutcome>;
    fn line_comments(&self, api: &Api, pull: u64, reviews: &[Review]) -> Result<Vec<LineComment>>;
    /// Posts `body` in the thread of `comment`.
    fn reply(&self, api: &Api, pull: u64, comment: &LineComment, body: &str) -> Result<Reply>;
    fn branch_path(&self, branch: &str) -> String;
}

pub(super) fn read_pull(api: &Api, number: u64) -> Result<Pull> {
    api.get(&format!("/pulls/{number}"))?.json()
}
