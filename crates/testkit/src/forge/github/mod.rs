//! A stand-in for GitHub Enterprise Server: a REST API and git over HTTP, on one real bare repository.

mod actions;
mod merging;
mod reviews;
mod routes;
mod server;
mod shapes;
mod state;

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::json;
use tempfile::TempDir;

use self::state::{CheckRun, Issue, ReviewComment, State, WorkflowRun};
use super::proxy::Proxy;
use super::site::{Person, Site, git};
use super::world::{LineComment, Protection, Review, World};

/// Panics when it is dropped if any request or reply departed from GitHub's OpenAPI description.
pub struct GitHub {
    site: Site,
    state: Arc<Mutex<State>>,
    server: Arc<tiny_http::Server>,
    _directory: TempDir,
}

impl GitHub {
    pub fn start() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let bare = directory.path().join(format!("{}.git", state::REPOSITORY));
        std::fs::create_dir_all(&bare).unwrap();
        let run = |args: &[&str], input: &str| git(&bare, args, input).unwrap();
        run(&["init", "--quiet", "--bare", "--initial-branch=main"], "");
        let readme = run(&["hash-object", "-w", "--stdin"], "# widgets\n");
        let tree = run(&["mktree"], &format!("100644 blob {readme}\tREADME.md\n"));
        run(&["update-ref", "refs/heads/main", &run(&["commit-tree", &tree], "Initial commit")], "");

        let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let address = server.server_addr().to_ip().unwrap();
        let site = Site {
            kind: "github",
            repository: state::REPOSITORY.into(),
            proxy: Arc::new(Proxy::start(address)),
            api: format!("http://{address}/api/v3"),
            tokens: Person::ALL.map(state::token),
            bare: bare.clone(),
        };
        let state = Arc::new(Mutex::new(State { url: site.url(), bare, ..State::default() }));
        let (requests, shared) = (server.clone(), state.clone());
        std::thread::spawn(move || requests.incoming_requests().for_each(|request| server::answer(request, &shared)));
        Self { site, state, server, _directory: directory }
    }

    /// Protects `main` with a ruleset, where [`World::protect`] uses classic protection.
    pub fn protect_by_ruleset(&self, protection: &Protection) {
        self.protect(protection);
        self.state().uses_ruleset = true;
    }

    /// As for a fine-grained token, which can reach an upload only by its signed address in the rendered issue.
    pub fn hide_uploads(&self) {
        self.state().hides_uploads = true;
    }

    pub fn require_merge_queue(&self) {
        self.state().has_queue = true;
    }

    /// Merges what is in the queue.
    pub fn run_merge_queue(&self) {
        self.state().run_queue();
    }

    /// A check that belongs to no workflow. Without a `conclusion` it is running, and a later call finishes it.
    pub fn post_check_run(&self, commit: &str, name: &str, conclusion: Option<&'static str>, log: &str) {
        self.post(CheckRun {
            commit: commit.into(),
            name: name.into(),
            conclusion,
            log: log.into(),
            workflow_run: None,
        });
    }

    /// Queues a run of a workflow, which has no jobs yet, and returns its id.
    pub fn queue_workflow(&self, commit: &str, workflow: &'static str, event: &'static str) -> usize {
        let runs = &mut self.state().workflow_runs;
        runs.push(WorkflowRun { commit: commit.into(), workflow, event, conclusion: None });
        runs.len() - 1
    }

    /// As [`Self::post_check_run`], for a job of a workflow's run.
    pub fn post_job(&self, run: usize, name: &str, conclusion: Option<&'static str>, log: &str) {
        let commit = self.state().workflow_runs[run].commit.clone();
        self.post(CheckRun { commit, name: name.into(), conclusion, log: log.into(), workflow_run: Some(run) });
    }

    /// A run that awaits approval has the conclusion `action_required`.
    pub fn conclude_workflow(&self, run: usize, conclusion: &'static str) {
        self.state().workflow_runs[run].conclusion = Some(conclusion);
    }

    fn post(&self, run: CheckRun) {
        let runs = &mut self.state().check_runs;
        let is_same =
            |it: &CheckRun| it.commit == run.commit && it.name == run.name && it.workflow_run == run.workflow_run;
        match runs.iter_mut().find(|it| is_same(it) && it.conclusion.is_none()) {
            Some(running) => *running = run,
            None => runs.push(run),
        }
    }

    /// Refuses the owner every path that holds `part`, as GitHub does to a fine-grained token without the permission.
    pub fn forbid(&self, part: &'static str) {
        self.state().forbidden.push(part);
    }

    /// Refuses every push with these words, as a ruleset or a private address makes GitHub do.
    pub fn refuse_pushes(&self, words: &str) {
        let hook = self.site.bare.join("hooks/pre-receive");
        std::fs::create_dir_all(hook.parent().unwrap()).unwrap();
        std::fs::write(&hook, format!("#!/bin/sh\necho '{words}' >&2\nexit 1\n")).unwrap();
        std::fs::set_permissions(hook, Permissions::from_mode(0o755)).unwrap();
    }

    pub fn accept_pushes(&self) {
        std::fs::remove_file(self.site.bare.join("hooks/pre-receive")).unwrap();
    }

    /// Replies in the thread that the `nth` comment on a line began, counted from 1.
    pub fn reply(&self, author: Person, pull: u64, nth: usize, text: &str) {
        self.state().reply(author, pull, nth, text).unwrap();
    }

    /// Makes membership private, so that a member's association is `NONE`.
    pub fn hide_members(&self) {
        self.state().hides_members = true;
    }

    pub fn add_sub_issue(&self, parent: u64, child: u64) {
        self.state().issue_mut(child).unwrap().parent = Some(parent);
    }

    /// Refuses the owner's next request, and asks for a wait of this many seconds.
    pub fn limit_rate(&self, seconds: u64) {
        self.state().retry_after = Some(seconds);
    }

    /// Lets the owner make this many more requests in the hour. A 304 is free.
    pub fn leave_requests(&self, requests: u64) {
        self.state().requests_left = Some(requests);
    }

    /// From now on it answers 404 to every call that shipping can do without, and leaves associations off comments.
    pub fn become_minimal(&self) {
        self.state().is_minimal = true;
    }

    pub fn revoke_owners_token(&self) {
        self.state().is_revoked = true;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl World for GitHub {
    fn site(&self) -> &Site {
        &self.site
    }

    fn protect(&self, protection: &Protection) {
        self.state().protection = Some(protection.clone());
    }

    fn review_with(&self, author: Person, pull: u64, review: Review, text: &str, lines: &[LineComment]) {
        let state = match review {
            Review::Approve => "APPROVED",
            Review::RequestChanges => "CHANGES_REQUESTED",
            Review::Comment => "COMMENTED",
        };
        let mut forge = self.state();
        let pull = forge.pull_mut(pull).unwrap();
        pull.reviews.push(state::Review { author, state, body: text.into() });
        let review = pull.reviews.len();
        pull.comments.extend(lines.iter().map(|it| ReviewComment {
            review,
            author,
            path: it.file.into(),
            line: it.line,
            body: it.text.into(),
            in_reply_to: None,
        }));
    }

    fn line_comments(&self, pull: u64) -> Vec<(String, u64, String)> {
        let comments = self.state().pull_mut(pull).unwrap().comments.clone();
        comments.into_iter().map(|comment| (comment.path, comment.line, comment.body)).collect()
    }

    fn dismiss_last_review(&self, pull: u64) {
        self.state().pull_mut(pull).unwrap().reviews.last_mut().unwrap().state = "DISMISSED";
    }

    fn add_label(&self, issue: u64, label: &str) {
        self.state().issue_mut(issue).unwrap().labels.push(label.into());
    }

    fn link(&self, issue: u64, prerequisite: u64) {
        self.state().issue_mut(issue).unwrap().blocked_by.push(prerequisite);
    }

    fn close_as_not_planned(&self, issue: u64) {
        let request = json!({"state": "closed", "state_reason": "not_planned"});
        self.site.call(Person::Writer, "PATCH", &format!("/issues/{issue}"), request);
    }

    fn foreign_issue(&self, open: bool) -> String {
        let issues = &mut self.state().foreign_issues;
        let number = issues.len() as u64 + 1;
        let closed = (!open).then(|| "completed".into());
        issues.push(Issue { closed, ..Issue::new(number, Person::Owner, &json!({"title": "Elsewhere"})) });
        format!("{}#{number}", state::OTHER_REPOSITORY)
    }

    fn upload(&self, _issue: u64, bytes: &[u8]) -> String {
        let mut state = self.state();
        state.uploads.push(bytes.into());
        format!("{}/user-attachments/assets/upload-{}", state.url, state.uploads.len() - 1)
    }

    fn allow_only_merge_commits(&self) {
        self.state().only_merge_commits = true;
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        self.server.unblock();
        if !std::thread::panicking() {
            let violations = self.state().violations.join("\n");
            assert!(violations.is_empty(), "GitHub would not have done this:\n{violations}");
        }
    }
}
