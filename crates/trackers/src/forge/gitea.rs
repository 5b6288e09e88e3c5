//! Gitea.

use serde::Deserialize;
use serde_json::{Value, json};
use shipwheel_core::ids::Oid;
use ureq::http::Method;

use super::check::{Check, Required, statuses};
use super::dialect::{Forge, read_pull};
use super::error::Result;
use super::http::{Api, Reply, escape, or_none};
use super::merge::{MergeCommit, MergeOutcome};
use super::records::{Commit, Issue, IssueState, Permission, Post, Pull, PullState, User};
use super::review_records::{LineComment, Review};
use super::write::Write;

/// The answer to a question about teams, where a person owns the repository.
const NO_ORGANISATION: u16 = 405;

pub(super) struct Gitea {
    pub owner: String,
    pub name: String,
    /// Whether the token's user administers the repository.
    pub is_admin: bool,
}

#[derive(Deserialize)]
struct Team {
    id: u64,
    #[serde(default)]
    units_map: Value,
}

impl Team {
    fn may_push(&self) -> bool {
        matches!(self.units_map["repo.code"].as_str(), Some("write" | "admin" | "owner"))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Protection {
    enable_status_check: bool,
    status_check_contexts: Option<Vec<String>>,
}

impl Forge for Gitea {
    fn issues_path(&self, state: &str) -> String {
        format!("/issues?state={state}&type=issues")
    }

    fn has_write_access(&self, api: &Api, post: &Post) -> Result<bool> {
        let login = escape(&post.user.login);
        let reply = api.get(&format!("/collaborators/{login}/permission"))?;
        if reply.status != 403 {
            let Some(permission) = reply.optional::<Permission>()? else { return Ok(false) };
            if permission.allows_writing() {
                return Ok(true);
            }
        }
        // That permission leaves out what a team grants. Whoever can be assigned may write, or is in a team that reads.
        if !api.get("/assignees")?.json::<Vec<User>>()?.iter().any(|user| user.login == post.user.login) {
            return Ok(false);
        }
        // Only an administrator is told about others, so this is the token's own user, who is known to write.
        if reply.succeeded() && !self.is_admin {
            return Ok(true);
        }
        let teams = api.get("/teams")?;
        let teams: Vec<Team> = if teams.status == NO_ORGANISATION { Vec::new() } else { teams.json()? };
        if teams.iter().all(Team::may_push) {
            return Ok(true);
        }
        for team in teams.iter().filter(|team| team.may_push()) {
            let member = api.get_at(&format!("/teams/{}/members/{login}", team.id))?;
            if member.status != 403 && member.optional::<User>()?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn prerequisites(&self, api: &Api, issue: u64) -> Result<Vec<Issue>> {
        or_none(api.list(&format!("/issues/{issue}/dependencies")))
    }

    fn add_prerequisite(&self, api: &Api, issue: &Issue, prerequisite: &Issue) -> Result<()> {
        let request = json!({"owner": self.owner, "repo": self.name, "index": prerequisite.number});
        let path = format!("/issues/{}/dependencies", issue.number);
        let reply = api.write(Write::LinkIssues, Method::POST, &path, Some(&request))?;
        // Links can be turned off for a repository, and the issue's text says the same.
        if reply.status == 404 { Ok(()) } else { reply.check() }
    }

    fn pulls(&self, api: &Api, branch: &str, base: &str) -> Result<Vec<Pull>> {
        // The direct route gives only the oldest of several, and cannot take a base with a slash in it.
        if !base.contains('/') {
            match api.get(&format!("/pulls/{}/{}", escape(base), escape(branch)))?.optional::<Pull>()? {
                None => return Ok(Vec::new()),
                Some(pull) if pull.state() == PullState::Open => return Ok(vec![pull]),
                Some(_) => {}
            }
        }
        let mut pulls: Vec<Pull> = api.list("/pulls?state=all")?;
        // Once the branch is deleted, only the label keeps its name.
        pulls.retain(|Pull { head, base: onto, .. }| {
            head.label == branch && onto.branch == base && head.repo_id == onto.repo_id
        });
        Ok(pulls)
    }

    fn required_checks(&self, api: &Api, base: &str) -> Result<Vec<Required>> {
        let branch: Protection = api.get(&format!("/branches/{}", escape(base)))?.json()?;
        if !branch.enable_status_check {
            return Ok(Vec::new());
        }
        let patterns = branch.status_check_contexts.filter(|patterns| !patterns.is_empty());
        Ok(patterns.unwrap_or_else(|| vec!["*".into()]).into_iter().map(Required::Pattern).collect())
    }

    fn checks(&self, api: &Api, commit: &Oid) -> Result<Vec<Check>> {
        statuses(api, commit)
    }

    /// A status of Gitea Actions is named `WORKFLOW / JOB (EVENT)`, and its link does not hold the job's id.
    fn log(&self, api: &Api, commit: &Oid, check: &Check) -> Option<String> {
        check.url.as_ref().filter(|url| url.contains("/actions/runs/"))?;
        let runs = format!("/actions/runs?head_sha={}", escape(commit.as_str()));
        let runs: Vec<Value> = api.list_in(&runs, "/workflow_runs").ok()?;
        let jobs_of =
            |run: &Value| api.list_in::<Value>(&format!("/actions/runs/{}/jobs", run["id"].as_u64()?), "/jobs").ok();
        let is_named =
            |job: &Value| job["name"].as_str().is_some_and(|name| check.name.contains(&format!("/ {name} (")));
        let job =
            runs.iter().filter_map(jobs_of).flatten().find(|job| job["conclusion"] == "failure" && is_named(job))?;
        api.log(&format!("/actions/jobs/{}/logs", job["id"].as_u64()?))
    }

    fn missing_commits(&self, api: &Api, pull: &Pull) -> Result<Vec<Commit>> {
        let base = escape(&pull.base.branch);
        let head = escape(pull.head.sha.as_str());
        api.list(&format!("/commits?sha={base}&not={head}&stat=false&verification=false&files=false"))
    }

    fn record_merge(&self, api: &Api, pull: &Pull, commit: &Oid) -> Result<bool> {
        let request = json!({"Do": "manually-merged", "MergeCommitID": commit});
        let path = format!("/pulls/{}/merge", pull.number);
        let reply = api.write(Write::RepairMerge, Method::POST, &path, Some(&request))?;
        if reply.status == 405 {
            // Either the repository forbids this, as it does by default, or the first merge has finished after all.
            return Ok(read_pull(api, pull.number)?.state() != PullState::Open);
        }
        reply.check().map(|()| true)
    }

    fn merge(&self, api: &Api, pull: &Pull, commit: &MergeCommit) -> Result<MergeOutcome> {
        // Gitea learns in the background that the base has moved, and until then merges even where a rule forbids it.
        if commit.is_behind {
            return Ok(MergeOutcome::Behind);
        }
        let Some(method) = commit.methods.first() else { return Ok(MergeOutcome::no_method()) };
        // Gitea answers this case with a bare 500, which would pass for an outage.
        if let Some(open) = self.prerequisites(api, pull.number)?.iter().find(|it| it.state() == IssueState::Open) {
            return Ok(MergeOutcome::NeedsApproval(format!("it depends on {}, which is open", open.html_url)));
        }
        let request = json!({
            "Do": method, "head_commit_id": commit.head,
            "MergeTitleField": commit.title, "MergeMessageField": commit.message,
        });
        let reply = api.write(Write::Merge, Method::POST, &format!("/pulls/{}/merge", pull.number), Some(&request))?;
        match reply.status {
            409 if reply.message().contains("head out of date") => return Ok(MergeOutcome::HeadMoved),
            409 if !reply.message().contains("PushRejected") => return Ok(MergeOutcome::Behind),
            405 | 409 => return Ok(MergeOutcome::from_refusal(reply.message())),
            _ => reply.check()?,
        }
        Ok(match read_pull(api, pull.number)?.state() {
            PullState::Merged(commit) => MergeOutcome::Merged(commit),
            _ => MergeOutcome::NotYet("Gitea has not recorded the merge".into()),
        })
    }

    fn line_comments(&self, api: &Api, pull: u64, reviews: &[Review]) -> Result<Vec<LineComment>> {
        let mut comments = Vec::new();
        for review in reviews.iter().filter(|review| review.comments_count > 0) {
            let reply = api.get(&format!("/pulls/{pull}/reviews/{}/comments", review.id))?;
            comments.extend(reply.optional::<Vec<LineComment>>()?.unwrap_or_default());
        }
        comments.sort_by_key(|comment| comment.id);
        Ok(comments)
    }

    /// Gitea has no call for a reply, and shows the comments on one line as a thread.
    fn reply(&self, api: &Api, pull: u64, comment: &LineComment, body: &str) -> Result<Reply> {
        let on_line = json!({
            "path": comment.path, "body": body,
            "new_position": comment.position, "old_position": comment.original_position,
        });
        let request = json!({"event": "COMMENT", "comments": [on_line]});
        api.write(Write::Reply, Method::POST, &format!("/pulls/{pull}/reviews"), Some(&request))
    }

    fn branch_path(&self, branch: &str) -> String {
        format!("/branches/{}", escape(branch))
    }
}
