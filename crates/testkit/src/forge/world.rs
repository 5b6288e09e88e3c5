//! What a test can do on either forge.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use serde_json::{Value, json};

use super::site::{Person, Site};

#[derive(Clone, Debug, Default)]
pub struct Protection {
    pub checks: Vec<&'static str>,
    pub approvals: u64,
    /// Whether a branch must contain the base before it merges.
    pub up_to_date: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pull {
    pub number: u64,
    pub open: bool,
    pub merged: bool,
    pub head: String,
    pub body: String,
}

#[derive(Clone, Copy, Debug)]
pub enum Review {
    Approve,
    RequestChanges,
    Comment,
}

#[derive(Clone, Copy, Debug)]
pub struct LineComment<'a> {
    pub file: &'a str,
    pub line: u64,
    pub text: &'a str,
}

pub trait World: Send + Sync {
    fn site(&self) -> &Site;
    /// Protects `main`.
    fn protect(&self, protection: &Protection);
    /// A review that says `text`, with a comment on each of `lines`.
    fn review_with(&self, author: Person, pull: u64, review: Review, text: &str, lines: &[LineComment]);
    /// Every comment on a line, oldest first, as the file, the line and the text.
    fn line_comments(&self, pull: u64) -> Vec<(String, u64, String)>;
    fn dismiss_last_review(&self, pull: u64);
    fn add_label(&self, issue: u64, label: &str);
    /// Records with the forge's own link that `issue` waits for `prerequisite`.
    fn link(&self, issue: u64, prerequisite: u64);
    fn close_as_not_planned(&self, issue: u64);
    /// Makes an issue in another repository, and returns it as `owner/name#7`.
    fn foreign_issue(&self, open: bool) -> String;
    /// Leaves merge commits as the only way to merge.
    fn allow_only_merge_commits(&self);
    /// Uploads a file to an issue, where it cannot be read without a login, and returns the link to it.
    fn upload(&self, issue: u64, bytes: &[u8]) -> String;

    fn review(&self, author: Person, pull: u64, review: Review) {
        self.review_with(author, pull, review, "Reviewed", &[]);
    }

    fn approve(&self, pull: u64) {
        self.review(Person::Writer, pull, Review::Approve);
    }

    fn create_issue(&self, author: Person, title: &str, body: &str) -> u64 {
        number(&self.site().call(author, "POST", "/issues", json!({"title": title, "body": body})))
    }

    fn comment(&self, author: Person, issue: u64, body: &str) {
        self.site().call(author, "POST", &format!("/issues/{issue}/comments"), json!({"body": body}));
    }

    /// Closes an issue as done, or a pull request without merging it.
    fn close(&self, issue: u64) {
        self.site().call(Person::Writer, "PATCH", &format!("/issues/{issue}"), json!({"state": "closed"}));
    }

    /// Opens a pull request as a person would.
    fn open_pull(&self, branch: &str, body: &str) -> u64 {
        let request = json!({"head": branch, "base": "main", "title": branch, "body": body});
        number(&self.site().call(Person::Writer, "POST", "/pulls", request))
    }

    /// Squashes a pull request as a person would, with a message of their own.
    fn merge(&self, pull: u64) {
        let (site, path) = (self.site(), format!("/pulls/{pull}/merge"));
        let (method, request) = match site.kind {
            "github" => ("PUT", json!({"merge_method": "squash", "commit_title": "By hand"})),
            _ => ("POST", json!({"Do": "squash", "MergeTitleField": "By hand"})),
        };
        // Gitea refuses for as long as it is still looking for conflicts.
        let attempts = (0..300).map(|_| {
            site.try_call(Person::Writer, method, &format!("/repos/{}{path}", site.repository), &request)
                .inspect_err(|_| std::thread::sleep(Duration::from_millis(200)))
        });
        assert!(attempts.flatten().next().is_some(), "pull request {pull} could not be merged");
    }

    /// `state` is `pending`, `success` or `failure`.
    fn post_status(&self, commit: &str, context: &str, state: &str) {
        post_status(self.site(), commit, context, state);
    }

    /// Answers each new head of an open pull request with the state that `verdict` gives, until it is dropped.
    fn script_ci(
        &self,
        context: &'static str,
        mut verdict: Box<dyn FnMut(&Pull) -> &'static str + Send>,
    ) -> ScriptedCi {
        let (site, (stop, stopped)) = (self.site().clone(), mpsc::channel());
        let runner = std::thread::spawn(move || {
            let mut seen = std::collections::HashSet::new();
            while stopped.recv_timeout(Duration::from_millis(200)) == Err(RecvTimeoutError::Timeout) {
                for pull in pulls(&site).iter().filter(|pull| pull.open && seen.insert(pull.head.clone())) {
                    post_status(&site, &pull.head, context, verdict(pull));
                }
            }
        });
        ScriptedCi { stop, runner: Some(runner) }
    }

    /// In any state, oldest first.
    fn pulls(&self) -> Vec<Pull> {
        pulls(self.site())
    }

    /// The numbers of the issues in any state, oldest first.
    fn issues(&self) -> Vec<u64> {
        let issues = self.site().list("/issues?state=all").into_iter().rev();
        issues.filter(|issue| issue["pull_request"].is_null()).map(|issue| number(&issue)).collect()
    }

    fn comments(&self, issue: u64) -> Vec<String> {
        let comments = self.site().read(&format!("/issues/{issue}/comments"));
        comments.as_array().unwrap().iter().map(|comment| text(&comment["body"])).collect()
    }

    /// The prerequisites that the forge's own links give an issue, in order.
    fn links(&self, issue: u64) -> Vec<u64> {
        let list = if self.site().kind == "github" { "dependencies/blocked_by" } else { "dependencies" };
        let linked = self.site().read(&format!("/issues/{issue}/{list}"));
        let mut numbers: Vec<_> = linked.as_array().unwrap().iter().map(number).collect();
        numbers.sort_unstable();
        numbers
    }

    fn is_open(&self, issue: u64) -> bool {
        self.site().read(&format!("/issues/{issue}"))["state"] == "open"
    }
}

pub struct ScriptedCi {
    stop: mpsc::Sender<()>,
    runner: Option<JoinHandle<()>>,
}

impl Drop for ScriptedCi {
    fn drop(&mut self) {
        let was_running = self.stop.send(()).is_ok();
        let ended_well = self.runner.take().is_some_and(|runner| runner.join().is_ok());
        assert!((was_running && ended_well) || std::thread::panicking(), "the scripted CI failed");
    }
}

fn pulls(site: &Site) -> Vec<Pull> {
    let pull = |pull: Value| Pull {
        number: number(&pull),
        open: pull["state"] == "open",
        merged: !pull["merged_at"].is_null(),
        head: text(&pull["head"]["sha"]),
        body: text(&pull["body"]),
    };
    let mut pulls: Vec<_> = site.list("/pulls?state=all").into_iter().map(pull).collect();
    pulls.sort_by_key(|pull| pull.number);
    pulls
}

fn post_status(site: &Site, commit: &str, context: &str, state: &str) {
    let status = json!({"context": context, "state": state, "description": format!("{context} says {state}")});
    site.call(Person::Writer, "POST", &format!("/statuses/{commit}"), status);
}

pub(super) fn number(record: &Value) -> u64 {
    record["number"].as_u64().unwrap()
}

pub(super) fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}
