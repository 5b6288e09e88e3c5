//! What the stand-in remembers.

use std::path::PathBuf;

use serde_json::Value;

use crate::forge::site::{Person, git};
use crate::forge::world::{Protection, text};

pub const REPOSITORY: &str = "acme/widgets";
pub const OTHER_REPOSITORY: &str = "acme/other";
/// Keeps an issue's id apart from its number, so that a client which confuses them fails.
pub const ID_OFFSET: u64 = 7000;

pub fn token(person: Person) -> String {
    format!("made-up-token-of-{}", person.login())
}

#[derive(Default)]
pub struct State {
    pub url: String,
    pub bare: PathBuf,
    /// Issues and pull requests, which share their numbers.
    pub issues: Vec<Issue>,
    pub foreign_issues: Vec<Issue>,
    /// Each with its commit.
    pub statuses: Vec<(String, Value)>,
    pub check_runs: Vec<CheckRun>,
    pub workflow_runs: Vec<WorkflowRun>,
    /// Parts of the paths that the owner's token may not read.
    pub forbidden: Vec<&'static str>,
    pub hides_members: bool,
    pub uploads: Vec<Vec<u8>>,
    pub hides_uploads: bool,
    pub protection: Option<Protection>,
    pub uses_ruleset: bool,
    pub has_queue: bool,
    pub queue: Vec<u64>,
    pub only_merge_commits: bool,
    pub retry_after: Option<u64>,
    pub requests_left: Option<u64>,
    pub is_revoked: bool,
    pub is_minimal: bool,
    pub violations: Vec<String>,
}

#[derive(Clone)]
pub struct Issue {
    pub number: u64,
    pub author: Person,
    pub title: String,
    pub body: String,
    /// The reason, once it is closed.
    pub closed: Option<String>,
    pub labels: Vec<String>,
    pub comments: Vec<(Person, String)>,
    pub blocked_by: Vec<u64>,
    pub parent: Option<u64>,
    pub pull: Option<Pull>,
}

#[derive(Clone, Default)]
pub struct Pull {
    pub branch: String,
    pub base: String,
    pub head: String,
    /// Oldest first, as are the comments. The id of each is its position plus one.
    pub reviews: Vec<Review>,
    pub comments: Vec<ReviewComment>,
    pub merged_as: Option<String>,
}

#[derive(Clone)]
pub struct Review {
    pub author: Person,
    pub state: &'static str,
    pub body: String,
}

#[derive(Clone)]
pub struct ReviewComment {
    pub review: usize,
    pub author: Person,
    pub path: String,
    pub line: u64,
    pub body: String,
    pub in_reply_to: Option<usize>,
}

pub struct CheckRun {
    pub commit: String,
    pub name: String,
    pub conclusion: Option<&'static str>,
    pub log: String,
    /// The run that it is a job of. Another service's check has none.
    pub workflow_run: Option<usize>,
}

pub struct WorkflowRun {
    pub commit: String,
    pub workflow: &'static str,
    pub event: &'static str,
    pub conclusion: Option<&'static str>,
}

impl Issue {
    pub fn new(number: u64, author: Person, request: &Value) -> Self {
        Self {
            number,
            author,
            title: text(&request["title"]),
            body: text(&request["body"]),
            closed: None,
            labels: Vec::new(),
            comments: Vec::new(),
            blocked_by: Vec::new(),
            parent: None,
            pull: None,
        }
    }

    pub fn state(&self) -> &'static str {
        if self.closed.is_some() { "closed" } else { "open" }
    }
}

impl State {
    pub fn issue(&self, number: u64) -> Option<&Issue> {
        self.issues.iter().find(|issue| issue.number == number)
    }

    pub fn issue_mut(&mut self, number: u64) -> Option<&mut Issue> {
        self.issues.iter_mut().find(|issue| issue.number == number)
    }

    pub fn pull_mut(&mut self, number: u64) -> Option<&mut Pull> {
        self.issue_mut(number)?.pull.as_mut()
    }

    pub fn git(&self, args: &[&str]) -> Option<String> {
        git(&self.bare, args, "").ok()
    }

    pub fn tip(&self, branch: &str) -> Option<String> {
        self.git(&["rev-parse", "--verify", &format!("refs/heads/{branch}")])
    }

    /// Open pull requests follow their branches, and close when those are deleted.
    pub fn follow_branches(&mut self) {
        for index in 0..self.issues.len() {
            let Issue { pull: Some(pull), closed: None, .. } = &self.issues[index] else { continue };
            match self.tip(&pull.branch) {
                Some(head) => self.issues[index].pull.as_mut().unwrap().head = head,
                None => self.issues[index].closed = Some("completed".into()),
            }
        }
    }

    /// The latest of each context.
    pub fn statuses_of(&self, commit: &str) -> Vec<&Value> {
        let of_commit = self.statuses.iter().filter(|(of, _)| of == commit);
        let latest: std::collections::BTreeMap<_, _> = of_commit.map(|(_, it)| (text(&it["context"]), it)).collect();
        latest.into_values().collect()
    }

    /// Each with its id.
    pub fn check_runs_of(&self, commit: &str) -> Vec<(usize, &CheckRun)> {
        self.check_runs.iter().enumerate().filter(|(_, run)| run.commit == commit).collect()
    }
}
