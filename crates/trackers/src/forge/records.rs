//! What the forges send, read leniently: each leaves out, or sends null for, fields that the other requires.

use serde::Deserialize;
use shipwheel_core::ids::Oid;
use shipwheel_core::text::slug;
use shipwheel_core::verdict::or_default;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct User {
    pub login: String,
}

/// The part that an issue and a comment have in common.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Post {
    #[serde(deserialize_with = "or_default")]
    pub body: String,
    #[serde(deserialize_with = "or_default")]
    pub user: User,
    pub author_association: Option<String>,
}

#[derive(Clone, Deserialize)]
pub(super) struct Issue {
    pub number: u64,
    pub title: String,
    pub state: String,
    #[serde(flatten)]
    pub post: Post,
    #[serde(default)]
    pub id: u64,
    #[serde(default, deserialize_with = "or_default")]
    pub html_url: String,
    #[serde(default, deserialize_with = "or_default")]
    labels: Vec<Label>,
    pub comments: Option<u64>,
    state_reason: Option<String>,
    pub pull_request: Option<PullLink>,
    pub issue_dependencies_summary: Option<DependencyCount>,
    sub_issues_summary: Option<SubIssueCount>,
    parent_issue_url: Option<String>,
    #[serde(rename = "type")]
    kind: Option<Label>,
    repository: Option<RepositoryName>,
    repository_url: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
enum Label {
    Bare(String),
    Named { name: String },
}

#[derive(Clone, Deserialize)]
pub(super) struct PullLink {
    merged_at: Option<String>,
}

#[derive(Clone, Deserialize)]
pub(super) struct DependencyCount {
    pub total_blocked_by: Option<u64>,
}

#[derive(Clone, Deserialize)]
struct SubIssueCount {
    #[serde(default)]
    total: u64,
}

#[derive(Clone, Deserialize)]
struct RepositoryName {
    #[serde(default)]
    full_name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IssueState {
    Open,
    /// Closed as completed; for a pull request, merged.
    Done,
    /// Closed without the work being done.
    NotPlanned,
    /// Deleted, moved to another repository, or never there.
    Missing,
}

impl Issue {
    pub fn labels(&self) -> impl Iterator<Item = &String> {
        self.labels.iter().map(|(Label::Bare(name) | Label::Named { name })| name)
    }

    pub fn state(&self) -> IssueState {
        // Gitea records no reason for closing, so there a label has to say it.
        let is_rejection = |label: &String| {
            let label = slug(label.rsplit('/').next().unwrap_or(label)).replace('-', "");
            ["wontfix", "notplanned", "duplicate", "invalid"].contains(&label.as_str())
        };
        let is_done = match (&self.pull_request, self.state_reason.as_deref()) {
            (Some(pull), _) => pull.merged_at.is_some(),
            (None, Some(reason)) => !["not_planned", "duplicate"].contains(&reason),
            (None, None) => !self.labels().any(is_rejection),
        };
        match (self.state == "closed", is_done) {
            (false, _) => IssueState::Open,
            (true, true) => IssueState::Done,
            (true, false) => IssueState::NotPlanned,
        }
    }

    pub fn has_sub_issues(&self) -> bool {
        self.sub_issues_summary.as_ref().is_some_and(|count| count.total > 0)
    }

    pub fn is_epic(&self) -> bool {
        self.kind.iter().any(|(Label::Bare(name) | Label::Named { name })| name.eq_ignore_ascii_case("epic"))
    }

    /// The number of its parent, if that is in `repository`.
    pub fn parent_in(&self, repository: &str) -> Option<u64> {
        let (path, number) = self.parent_issue_url.as_deref()?.split_once("/repos/")?.1.rsplit_once("/issues/")?;
        number.parse().ok().filter(|_| path.eq_ignore_ascii_case(repository))
    }

    /// `OWNER/NAME`, if the forge said.
    pub fn repository(&self) -> Option<&str> {
        let from_url = || Some(self.repository_url.as_deref()?.split_once("/repos/")?.1);
        self.repository.as_ref().map(|repository| repository.full_name.as_str()).or_else(from_url)
    }
}

#[derive(Clone, Deserialize)]
pub(super) struct Pull {
    pub number: u64,
    pub state: String,
    pub head: Tip,
    pub base: Tip,
    #[serde(default, deserialize_with = "or_default")]
    pub html_url: String,
    #[serde(default, deserialize_with = "or_default")]
    pub body: String,
    #[serde(default, deserialize_with = "or_default")]
    pub draft: bool,
    #[serde(default, deserialize_with = "or_default")]
    merged: bool,
    merged_at: Option<String>,
    merge_commit_sha: Option<Oid>,
    pub mergeable_state: Option<String>,
    updated_at: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Tip {
    #[serde(rename = "ref")]
    pub branch: String,
    pub label: String,
    pub sha: Oid,
    /// Gitea only.
    pub repo_id: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    pub head: Oid,
    pub state: PullState,
    /// Differs after a review, or anything else that could let it merge.
    pub revision: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PullState {
    Open,
    /// With the commit that it became.
    Merged(Oid),
    Closed,
}

impl Pull {
    pub fn state(&self) -> PullState {
        if self.merged || self.merged_at.is_some() {
            PullState::Merged(self.merge_commit_sha.clone().unwrap_or_else(|| self.head.sha.clone()))
        } else if self.state == "closed" {
            PullState::Closed
        } else {
            PullState::Open
        }
    }
}

impl From<Pull> for PullRequest {
    fn from(pull: Pull) -> Self {
        let revision = [&pull.updated_at, &pull.mergeable_state].into_iter().flatten().cloned().collect();
        Self { revision, state: pull.state(), number: pull.number, url: pull.html_url, head: pull.head.sha }
    }
}

#[derive(Deserialize)]
pub(super) struct Commit {
    pub sha: Oid,
    commit: Message,
}

#[derive(Deserialize)]
struct Message {
    message: String,
}

impl Commit {
    pub fn has_line(&self, line: &str) -> bool {
        self.commit.message.lines().any(|found| found == line)
    }
}

#[derive(Deserialize)]
pub(super) struct Branch {
    #[serde(default)]
    pub commit: BranchTip,
    #[serde(default)]
    pub protected: bool,
}

#[derive(Default, Deserialize)]
pub(super) struct BranchTip {
    #[serde(alias = "id")]
    pub sha: Oid,
}

#[derive(Deserialize)]
pub(super) struct Repository {
    pub default_branch: String,
    pub permissions: Option<Permissions>,
    pub archived: Option<bool>,
    allow_squash_merge: Option<bool>,
    #[serde(alias = "allow_merge_commits")]
    allow_merge_commit: Option<bool>,
    #[serde(alias = "allow_rebase")]
    allow_rebase_merge: Option<bool>,
    allow_fast_forward_only_merge: Option<bool>,
}

#[derive(Deserialize)]
pub(super) struct Permissions {
    pub push: bool,
    pub admin: Option<bool>,
}

impl Repository {
    /// The allowed merge methods, those that take our commit message first.
    pub fn merge_methods(&self) -> Vec<&'static str> {
        let methods = [
            ("squash", self.allow_squash_merge.unwrap_or(true)),
            ("merge", self.allow_merge_commit.unwrap_or(true)),
            ("rebase", self.allow_rebase_merge.unwrap_or(true)),
            ("fast-forward-only", self.allow_fast_forward_only_merge.unwrap_or(false)),
        ];
        methods.into_iter().filter_map(|(method, allowed)| allowed.then_some(method)).collect()
    }
}

#[derive(Deserialize)]
pub(super) struct Permission {
    permission: String,
}

impl Permission {
    pub fn allows_writing(&self) -> bool {
        ["write", "maintain", "admin", "owner"].contains(&self.permission.as_str())
    }
}

#[derive(Deserialize)]
pub(super) struct Status {
    #[serde(default)]
    pub context: String,
    pub state: Option<String>,
    /// Gitea's name for `state`.
    pub status: Option<String>,
    pub description: Option<String>,
    pub target_url: Option<String>,
}
