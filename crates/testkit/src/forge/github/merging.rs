//! Whether a pull request may merge, and merging it with real git.

use serde_json::{Value, json};

use super::routes::{Answer, refusal};
use super::state::{Pull, State};
use crate::forge::site::Person;
use crate::forge::world::text;

impl State {
    pub fn mergeable_state(&self, pull: &Pull) -> &'static str {
        let protection = self.protection.clone().unwrap_or_default();
        let passed = |name: &&str| {
            self.statuses_of(&pull.head).iter().any(|it| it["context"] == *name && it["state"] == "success")
                || self
                    .check_runs_of(&pull.head)
                    .iter()
                    .any(|(_, it)| it.name == *name && it.conclusion == Some("success"))
        };
        let approvals = pull.reviews.iter().filter(|review| review.state == "APPROVED").count() as u64;
        if self.merged_tree(pull).is_none() {
            "dirty"
        } else if protection.up_to_date && self.git(&["merge-base", "--is-ancestor", &pull.base, &pull.head]).is_none()
        {
            "behind"
        } else if approvals < protection.approvals || !protection.checks.iter().all(passed) {
            "blocked"
        } else if self.check_runs_of(&pull.head).iter().any(|(_, it)| matches!(it.conclusion, None | Some("failure"))) {
            "unstable"
        } else {
            "clean"
        }
    }

    pub fn merge(&mut self, person: Person, number: u64, request: &Value) -> Option<Answer> {
        let issue = self.issue(number)?;
        let pull = issue.pull.as_ref()?;
        let method = request["merge_method"].as_str().unwrap_or("merge");
        let state = if issue.closed.is_some() { "dirty" } else { self.mergeable_state(pull) };
        // As on GitHub, classic protection does not hold an administrator back.
        let is_exempt = person == Person::Owner && !self.uses_ruleset;
        Some(match state {
            "dirty" => refusal(405, "Pull Request is not mergeable"),
            _ if request.get("sha").is_some_and(|sha| *sha != pull.head) => {
                refusal(409, "Head branch was modified. Review and try the merge again.")
            }
            _ if self.has_queue => refusal(405, "Changes must be made through the merge queue"),
            _ if self.only_merge_commits && method != "merge" => refusal(405, "This merge method is not allowed"),
            "behind" | "blocked" if !is_exempt => refusal(405, "Repository rule violations found"),
            _ => {
                let message = format!("{}\n\n{}", text(&request["commit_title"]), text(&request["commit_message"]));
                let commit = self.land(number, method == "merge", &message);
                Answer::json(200, json!({"sha": commit, "merged": true, "message": "Pull Request successfully merged"}))
            }
        })
    }

    pub fn enqueue(&mut self, number: u64, request: &Value) -> Option<Answer> {
        let issue = self.issue(number)?;
        let pull = issue.pull.as_ref()?;
        if issue.closed.is_some() || self.queue.contains(&number) {
            let status = if issue.closed.is_some() && pull.merged_as.is_none() { 400 } else { 200 };
            return Some(Answer::json(status, self.queue_result(number)?));
        }
        let details = json!({
            "message": "Accepted", "uuid": format!("request-{number}"), "merge_method": "default",
            "merge_action": "merge_queue", "expected_head_sha": pull.head,
        });
        let may_merge = matches!(self.mergeable_state(pull), "clean" | "unstable");
        if request.get("sha").is_none_or(|sha| *sha == pull.head) && may_merge {
            self.queue.push(number);
        }
        Some(Answer::json(202, json!({"status": "pending", "details": details})))
    }

    pub fn queue_result(&self, number: u64) -> Option<Value> {
        Some(match &self.issue(number)?.pull.as_ref()?.merged_as {
            Some(commit) => json!({"status": "merged", "details": {"message": "Merged", "sha": commit}}),
            None if self.queue.contains(&number) => json!({"status": "enqueued", "details": {"message": "Queued"}}),
            None => json!({"status": "failed", "details": {"message": "An approving review or a check is required"}}),
        })
    }

    /// The queue writes its own message, from the pull request's title and its commits.
    pub fn run_queue(&mut self) {
        for number in std::mem::take(&mut self.queue) {
            let issue = self.issue(number).unwrap();
            let pull = issue.pull.as_ref().unwrap();
            let commits = self.git(&["log", "--format=%B", &format!("{}..{}", pull.base, pull.head)]).unwrap();
            self.land(number, false, &format!("{} (#{number})\n\n{commits}", issue.title));
        }
    }

    fn merged_tree(&self, pull: &Pull) -> Option<String> {
        self.git(&["merge-tree", "--write-tree", &pull.base, &pull.head])
    }

    fn land(&mut self, number: u64, keeps_commits: bool, message: &str) -> String {
        let issue = self.issue(number).unwrap().clone();
        let pull = issue.pull.unwrap();
        let tree = self.merged_tree(&pull).unwrap();
        let mut args = vec!["commit-tree", &tree, "-m", message, "-p", &pull.base];
        if keeps_commits {
            args.extend(["-p", &pull.head]);
        }
        let commit = self.git(&args).unwrap();
        self.git(&["update-ref", &format!("refs/heads/{}", pull.base), &commit]).unwrap();
        self.pull_mut(number).unwrap().merged_as = Some(commit.clone());
        for closed in closed_by(&format!("{}\n{message}", issue.body)).into_iter().chain([number]) {
            if let Some(issue) = self.issue_mut(closed) {
                issue.closed.get_or_insert_with(|| "completed".into());
            }
        }
        commit
    }
}

fn closed_by(text: &str) -> Vec<u64> {
    const KEYWORDS: [&str; 9] =
        ["close", "closes", "closed", "fix", "fixes", "fixed", "resolve", "resolves", "resolved"];
    let text = text.to_lowercase();
    let words: Vec<_> = text.split_whitespace().map(|word| word.trim_end_matches([':', ',', '.'])).collect();
    let references = words.windows(2).filter(|pair| KEYWORDS.contains(&pair[0]));
    references.filter_map(|pair| pair[1].strip_prefix('#')?.parse().ok()).collect()
}
