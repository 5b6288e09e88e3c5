//! GitHub, Enterprise Cloud and Enterprise Server.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use shipwheel_core::ids::Oid;
use ureq::http::Method;

use super::actions;
use super::check::{Check, Required, statuses};
use super::dialect::{Forge, read_pull};
use super::error::{ForgeError, Result};
use super::http::{Api, Reply, escape, or_none};
use super::merge::{MergeCommit, MergeOutcome};
use super::records::{Commit, Issue, Permission, Post, Pull};
use super::review_records::{LineComment, Review};
use super::write::Write;

/// GitHub works out mergeability, and answers a merge queue request, in the background.
const LOOKS: usize = 4;
const BETWEEN_LOOKS: Duration = Duration::from_secs(1);

pub(super) struct GitHub {
    pub owner: String,
    /// Someone who is known to have access.
    pub insider: String,
    /// Without check runs, only statuses and the jobs of Actions are seen.
    pub reads_check_runs: bool,
}

#[derive(Deserialize)]
struct Rule {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    parameters: Value,
}

#[derive(Deserialize)]
struct Merged {
    sha: Oid,
}

#[derive(Deserialize)]
struct QueueReply {
    status: String,
    #[serde(default)]
    details: Value,
}

impl Forge for GitHub {
    fn issues_path(&self, state: &str) -> String {
        format!("/issues?state={state}")
    }

    /// The association says little: a collaborator may only read, and a private member's is `NONE`.
    fn has_write_access(&self, api: &Api, post: &Post) -> Result<bool> {
        match post.author_association.as_deref() {
            Some("OWNER") => Ok(true),
            association => {
                let ask = |login| api.get(&format!("/collaborators/{}/permission", escape(login)))?.optional();
                let permission: Option<Permission> = ask(&post.user.login)?;
                Ok(match permission {
                    Some(permission) => permission.allows_writing(),
                    // A server that knows nobody's permission lacks the call, and the association is all that it has.
                    None => matches!(association, Some("MEMBER" | "COLLABORATOR")) && ask(&self.insider)?.is_none(),
                })
            }
        }
    }

    fn prerequisites(&self, api: &Api, issue: u64) -> Result<Vec<Issue>> {
        or_none(api.list(&format!("/issues/{issue}/dependencies/blocked_by")))
    }

    fn add_prerequisite(&self, api: &Api, issue: &Issue, prerequisite: &Issue) -> Result<()> {
        let path = format!("/issues/{}/dependencies/blocked_by", issue.number);
        let reply = api.write(Write::LinkIssues, Method::POST, &path, Some(&json!({"issue_id": prerequisite.id})))?;
        // Enterprise Server before 3.19 has no links, and the issue's text says the same.
        if reply.status == 404 { Ok(()) } else { reply.check() }
    }

    fn pulls(&self, api: &Api, branch: &str, base: &str) -> Result<Vec<Pull>> {
        let query = format!("/pulls?state=all&head={}:{}&base={}", self.owner, escape(branch), escape(base));
        let mut pulls: Vec<Pull> = api.list(&query)?;
        // A filter that GitHub does not understand is ignored, not refused.
        pulls.retain(|pull| pull.head.branch == branch);
        Ok(pulls)
    }

    fn required_checks(&self, api: &Api, base: &str) -> Result<Vec<Required>> {
        let branch: Value = api.get(&format!("/branches/{}", escape(base)))?.optional()?.unwrap_or_default();
        let classic = &branch["protection"]["required_status_checks"];
        let rules = rules(api, base)?;
        let lists = rules.iter().map(|rule| &rule.parameters["required_status_checks"]);
        let entries = lists.chain([&classic["contexts"], &classic["checks"]]).filter_map(Value::as_array).flatten();
        let mut names: Vec<_> = entries.filter_map(|entry| entry.as_str().or(entry["context"].as_str())).collect();
        names.sort_unstable();
        names.dedup();
        Ok(names.into_iter().map(|name| Required::Name(name.into())).collect())
    }

    fn checks(&self, api: &Api, commit: &Oid) -> Result<Vec<Check>> {
        let mut checks = statuses(api, commit)?;
        checks.extend(actions::checks(api, commit, self.reads_check_runs)?);
        Ok(checks)
    }

    fn log(&self, api: &Api, _: &Oid, check: &Check) -> Option<String> {
        api.log(&format!("/actions/jobs/{}/logs", check.job?))
    }

    fn missing_commits(&self, api: &Api, pull: &Pull) -> Result<Vec<Commit>> {
        let path = format!("/compare/{}...{}", escape(pull.head.sha.as_str()), escape(&pull.base.branch));
        or_none(api.list_in(&path, "/commits"))
    }

    fn record_merge(&self, _: &Api, _: &Pull, _: &Oid) -> Result<bool> {
        Ok(false)
    }

    fn merge(&self, api: &Api, pull: &Pull, commit: &MergeCommit) -> Result<MergeOutcome> {
        let rules = rules(api, &pull.base.branch)?;
        if rules.iter().any(|rule| rule.kind == "merge_queue") {
            return enqueue(api, pull, commit.head);
        }
        if commit.is_behind {
            return Ok(MergeOutcome::Behind);
        }
        let may_miss_checks = !self.reads_check_runs && self.required_checks(api, &pull.base.branch)?.is_empty();
        if let Some(obstacle) = obstacle(api, pull, may_miss_checks)? {
            return Ok(obstacle);
        }
        let permits = |rule: &Rule, method: &str| match rule.parameters["allowed_merge_methods"].as_array() {
            Some(allowed) => allowed.iter().any(|allowed| allowed == method),
            None => rule.kind != "required_linear_history" || method != "merge",
        };
        let Some(method) = commit.methods.iter().find(|method| rules.iter().all(|rule| permits(rule, method))) else {
            return Ok(MergeOutcome::no_method());
        };
        let request = json!({
            "sha": commit.head, "merge_method": method, "commit_title": commit.title, "commit_message": commit.message,
        });
        let reply = api.write(Write::Merge, Method::PUT, &format!("/pulls/{}/merge", pull.number), Some(&request))?;
        match reply.status {
            409 => Ok(MergeOutcome::HeadMoved),
            // A queue that is set up by classic protection is not among the rules.
            405 if reply.message().contains("merge queue") => enqueue(api, pull, commit.head),
            405 | 422 => Ok(MergeOutcome::from_refusal(reply.message())),
            _ => Ok(MergeOutcome::Merged(reply.json::<Merged>()?.sha)),
        }
    }

    fn line_comments(&self, api: &Api, pull: u64, _: &[Review]) -> Result<Vec<LineComment>> {
        or_none(api.list(&format!("/pulls/{pull}/comments")))
    }

    fn reply(&self, api: &Api, pull: u64, comment: &LineComment, body: &str) -> Result<Reply> {
        // Only the first comment of a thread takes replies.
        let path = format!("/pulls/{pull}/comments/{}/replies", comment.in_reply_to_id.unwrap_or(comment.id));
        api.write(Write::Reply, Method::POST, &path, Some(&json!({"body": body})))
    }

    fn branch_path(&self, branch: &str) -> String {
        format!("/git/refs/heads/{}", escape(branch))
    }
}

/// A private repository on a free plan cannot have rules, and answers 403.
fn rules(api: &Api, branch: &str) -> Result<Vec<Rule>> {
    let path = format!("/rules/branches/{}", escape(branch));
    match or_none(api.list(&path)) {
        Err(ForgeError::Auth(_)) if api.get(&path)?.status == 403 => Ok(Vec::new()),
        other => other,
    }
}

/// GitHub would let an administrator's merge through its protection, so we ask first and stop ourselves.
fn obstacle(api: &Api, pull: &Pull, may_miss_checks: bool) -> Result<Option<MergeOutcome>> {
    let mut state = pull.mergeable_state.clone();
    for _ in 1..LOOKS {
        if !matches!(state.as_deref(), Some("unknown" | "blocked")) {
            break;
        }
        std::thread::sleep(BETWEEN_LOOKS);
        state = read_pull(api, pull.number)?.mergeable_state;
    }
    Ok(match state.as_deref() {
        Some("unknown") => Some(MergeOutcome::NotYet("GitHub is still working out whether it can be merged".into())),
        Some("unstable") if may_miss_checks => Some(MergeOutcome::NotYet(
            "GitHub says that a check has not passed, and the token cannot read which".into(),
        )),
        Some("behind" | "dirty") => Some(MergeOutcome::Behind),
        Some("blocked") => Some(MergeOutcome::NeedsApproval(format!(
            "the protection of {} holds it back, for a review or another rule",
            pull.base.branch
        ))),
        _ => None,
    })
}

/// Asking again is harmless: GitHub answers with the request that it already has.
fn enqueue(api: &Api, pull: &Pull, head: &Oid) -> Result<MergeOutcome> {
    let path = format!("/pulls/{}/merge-async", pull.number);
    let request = json!({"sha": head, "merge_action": "merge_queue", "bypass_rules": false});
    let reply = api.write(Write::Merge, Method::PUT, &path, Some(&request))?;
    let mut result: QueueReply = match reply.status {
        404 => {
            return Ok(MergeOutcome::NeedsApproval(
                "add it to the merge queue; this GitHub has no API for that".into(),
            ));
        }
        400 | 409 => reply.body_as()?,
        _ => reply.json()?,
    };
    for _ in 1..LOOKS {
        let Some(uuid) = result.details["uuid"].as_str().filter(|_| result.status == "pending") else { break };
        std::thread::sleep(BETWEEN_LOOKS);
        result = api.get(&format!("{path}/{}", escape(uuid)))?.json()?;
    }
    let message = result.details["message"].as_str().unwrap_or_default().to_owned();
    Ok(match (result.status.as_str(), result.details["sha"].as_str()) {
        ("merged", Some(commit)) => MergeOutcome::Merged(Oid::new(commit)),
        ("enqueued", _) => MergeOutcome::Enqueued,
        ("failed", _) => MergeOutcome::from_refusal(message),
        _ => MergeOutcome::NotYet(message),
    })
}
