//! The stand-in's records as JSON, with every field that GitHub's description requires.

use serde_json::{Value, json};

use super::state::{ID_OFFSET, Issue, REPOSITORY, State};
use crate::forge::site::Person;

pub const TIME: &str = "2026-01-01T00:00:00Z";

const REPOSITORY_URLS: &str = "url archive_url assignees_url blobs_url branches_url collaborators_url comments_url \
    commits_url compare_url contents_url contributors_url deployments_url downloads_url events_url forks_url \
    git_commits_url git_refs_url git_tags_url hooks_url html_url issue_comment_url issue_events_url issues_url \
    keys_url labels_url languages_url merges_url milestones_url notifications_url pulls_url releases_url \
    stargazers_url statuses_url subscribers_url subscription_url tags_url teams_url trees_url clone_url git_url \
    ssh_url svn_url";

/// Builds an object, giving one value to many fields that no test looks at.
pub trait Fill {
    fn fill(self, fields: &str, value: impl Into<Value>) -> Value;
}

impl Fill for Value {
    fn fill(mut self, fields: &str, value: impl Into<Value>) -> Value {
        let value = value.into();
        fields.split_whitespace().for_each(|field| self[field] = value.clone());
        self
    }
}

impl State {
    pub fn association(&self, person: Person) -> &'static str {
        if self.hides_members && person != Person::Owner {
            return "NONE";
        }
        // The stranger is a member who may only read, as the association cannot tell that from a writer.
        ["OWNER", "COLLABORATOR", "MEMBER"][person as usize]
    }

    pub fn user(&self, person: Person) -> Value {
        let urls = "url avatar_url events_url followers_url following_url gists_url html_url organizations_url \
            received_events_url repos_url starred_url subscriptions_url";
        json!({"login": person.login(), "id": person as u64 + 1, "type": "User", "site_admin": false})
            .fill(urls, &*self.url)
            .fill("node_id gravatar_id", "")
    }

    pub fn profile(&self, person: Person) -> Value {
        self.user(person)
            .fill("bio blog company email location name hireable", Value::Null)
            .fill("followers following public_gists public_repos", 0)
            .fill("created_at updated_at", TIME)
    }

    pub fn repository(&self) -> Value {
        json!({"id": 1, "node_id": "", "name": "widgets", "full_name": REPOSITORY, "default_branch": "main"})
            .fill("owner", self.user(Person::Owner))
            .fill(REPOSITORY_URLS, &*self.url)
            .fill("description homepage language mirror_url license", Value::Null)
            .fill("fork private has_downloads has_projects has_wiki has_pages has_discussions archived disabled", false)
            .fill("has_issues", true)
            .fill("forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count", 0)
            .fill("pushed_at created_at updated_at", TIME)
    }

    pub fn full_repository(&self, person: Person) -> Value {
        let permissions = json!({"admin": person == Person::Owner, "push": person != Person::Stranger, "pull": true});
        self.repository()
            .fill("permissions", permissions)
            .fill("network_count subscribers_count", 0)
            .fill("allow_merge_commit", true)
            .fill("allow_squash_merge allow_rebase_merge", !self.only_merge_commits)
    }

    pub fn post(&self, author: Person, body: &str) -> Value {
        json!({"node_id": "", "user": self.user(author), "author_association": self.association(author), "body": body})
            .fill("url html_url", &*self.url)
            .fill("created_at updated_at", TIME)
    }

    fn issue_or_pull(&self, repository: &str, issue: &Issue) -> Value {
        let page = if issue.pull.is_some() { "pull" } else { "issues" };
        self.post(issue.author, &issue.body)
            .fill("body", Some(&*issue.body).filter(|body| !body.is_empty()))
            .fill("html_url", format!("{}/{repository}/{page}/{}", self.url, issue.number))
            .fill("id", issue.number + ID_OFFSET)
            .fill("number", issue.number)
            .fill("title", &*issue.title)
            .fill("state", issue.state())
            .fill("closed_at", issue.closed.as_ref().map(|_| TIME))
            .fill("comments_url", &*self.url)
            .fill("assignee milestone", Value::Null)
            .fill("labels", json!([]))
            .fill("locked", false)
    }

    pub fn issue_json(&self, repository: &str, issue: &Issue) -> Value {
        let links = json!({}).fill("blocked_by total_blocked_by", issue.blocked_by.len());
        let children = self.issues.iter().filter(|child| child.parent == Some(issue.number)).count();
        let parent = issue.parent.map(|parent| format!("{}/api/v3/repos/{repository}/issues/{parent}", self.url));
        let record = self
            .issue_or_pull(repository, issue)
            .fill("sub_issues_summary", json!({"total": children}).fill("completed percent_completed", 0))
            .fill("parent_issue_url", parent)
            .fill("labels", issue.labels.iter().map(|name| json!({"name": name})).collect::<Value>())
            .fill("comments", issue.comments.len())
            .fill("state_reason", issue.closed.as_deref())
            .fill("issue_dependencies_summary", links.fill("blocking total_blocking", 0))
            .fill("repository_url", format!("{}/api/v3/repos/{repository}", self.url))
            .fill("events_url labels_url", &*self.url);
        let Some(pull) = &issue.pull else { return record };
        let link = json!({"merged_at": pull.merged_as.as_ref().map(|_| TIME)});
        record.fill("pull_request", link.fill("url diff_url html_url patch_url", &*self.url))
    }

    pub fn comment_json(&self, (author, body): &(Person, String)) -> Value {
        self.post(*author, body).fill("id", 1).fill("issue_url", &*self.url)
    }

    pub fn simple_pull(&self, issue: &Issue) -> Option<Value> {
        let pull = issue.pull.as_ref()?;
        let tip = |branch: &str, commit: &str| {
            json!({"ref": branch, "label": format!("acme:{branch}"), "sha": commit})
                .fill("repo", self.repository())
                .fill("user", self.user(Person::Owner))
        };
        let links = "comments commits statuses html issue review_comments review_comment self";
        let urls = "commits_url diff_url issue_url patch_url review_comment_url review_comments_url statuses_url";
        let record = self
            .issue_or_pull(REPOSITORY, issue)
            .fill("head", tip(&pull.branch, &pull.head))
            .fill("base", tip(&pull.base, &self.tip(&pull.base)?))
            .fill("merged_at", pull.merged_as.as_ref().map(|_| TIME))
            // Until the merge, GitHub puts a trial commit here.
            .fill("merge_commit_sha", pull.merged_as.clone().unwrap_or_else(|| "f".repeat(40)))
            .fill("_links", json!({}).fill(links, json!({"href": self.url})))
            .fill(urls, &*self.url)
            .fill("auto_merge", Value::Null);
        Some(record)
    }

    pub fn full_pull(&self, issue: &Issue) -> Option<Value> {
        let pull = issue.pull.as_ref()?;
        let state = if issue.closed.is_some() { "unknown" } else { self.mergeable_state(pull) };
        let record = self
            .simple_pull(issue)?
            .fill("merged", pull.merged_as.is_some())
            .fill("mergeable", (state != "unknown").then_some(state != "dirty"))
            .fill("mergeable_state", state)
            .fill("merged_by", Value::Null)
            .fill("maintainer_can_modify", false)
            .fill("additions changed_files comments commits deletions review_comments", 0);
        Some(record)
    }

    fn commit_json(&self, revision: &str) -> Option<Value> {
        let (shown, url) = (self.git(&["log", "-1", "--format=%H %B", revision])?, &*self.url);
        let (sha, message) = shown.split_once(' ')?;
        let details = json!({"message": message, "comment_count": 0, "url": url, "tree": {"sha": sha, "url": url}});
        let commit = json!({"sha": sha, "node_id": "", "parents": []})
            .fill("commit", details.fill("author committer", Value::Null))
            .fill("author committer", Value::Null)
            .fill("url html_url comments_url", url);
        Some(commit)
    }

    pub fn comparison(&self, range: &str) -> Option<Value> {
        let (from, to) = range.split_once("...")?;
        let between = |from, to| {
            let commits = self.git(&["rev-list", "--reverse", &format!("{from}..{to}")])?;
            commits.lines().map(|commit| self.commit_json(commit)).collect::<Option<Vec<_>>>()
        };
        let (ahead, behind) = (between(from, to)?, between(to, from)?);
        let status = match (ahead.is_empty(), behind.is_empty()) {
            (true, true) => "identical",
            (true, false) => "behind",
            (false, true) => "ahead",
            (false, false) => "diverged",
        };
        let record = json!({"status": status, "behind_by": behind.len(), "commits": ahead})
            .fill("ahead_by total_commits", ahead.len())
            .fill("base_commit", self.commit_json(from)?)
            .fill("merge_base_commit", self.commit_json(&self.git(&["merge-base", from, to])?)?)
            .fill("url html_url permalink_url diff_url patch_url", &*self.url);
        Some(record)
    }

    pub fn branch_json(&self, name: &str) -> Option<Value> {
        let (commit, url) = (self.commit_json(&self.tip(name)?)?, &*self.url);
        let protection = self.protection.as_ref().filter(|_| name == "main");
        let contexts = protection.filter(|_| !self.uses_ruleset).map(|it| it.checks.clone()).unwrap_or_default();
        let checks: Vec<_> = contexts.iter().map(|context| json!({"context": context, "app_id": null})).collect();
        Some(json!({
            "name": name, "commit": commit, "_links": {"html": url, "self": url}, "protection_url": url,
            "protected": protection.is_some(),
            "protection": {"required_status_checks": {"contexts": contexts, "checks": checks}},
        }))
    }

    pub fn rules(&self) -> Vec<Value> {
        let mut rules = Vec::new();
        if let Some(protection) = self.protection.as_ref().filter(|_| self.uses_ruleset) {
            let checks: Vec<_> = protection.checks.iter().map(|context| json!({"context": context})).collect();
            let checks = json!({"required_status_checks": checks, "strict_required_status_checks_policy": protection.up_to_date});
            let switches = "dismiss_stale_reviews_on_push require_code_owner_review require_last_push_approval \
                required_review_thread_resolution";
            let reviews = json!({"required_approving_review_count": protection.approvals}).fill(switches, false);
            rules.extend([("required_status_checks", checks), ("pull_request", reviews)]);
        }
        if self.has_queue {
            let limits = "check_response_timeout_minutes max_entries_to_build max_entries_to_merge \
                min_entries_to_merge min_entries_to_merge_wait_minutes";
            rules.push((
                "merge_queue",
                json!({"grouping_strategy": "ALLGREEN", "merge_method": "SQUASH"}).fill(limits, 1),
            ));
        }
        rules.into_iter().map(|(kind, parameters)| json!({"type": kind, "parameters": parameters})).collect()
    }

    pub fn status_json(&self, posted: &Value) -> Value {
        json!({"id": 1, "node_id": "", "url": self.url, "state": posted["state"], "context": posted["context"]})
            .fill("description", posted["description"].clone())
            .fill("target_url avatar_url", Value::Null)
            .fill("created_at updated_at", TIME)
    }

    pub fn combined_status(&self, commit: &str, all: &[&Value], page: Value) -> Value {
        let any = |state| all.iter().any(|status| status["state"] == state);
        let state = match (any("failure") || any("error"), any("pending") || all.is_empty()) {
            (true, _) => "failure",
            (false, true) => "pending",
            (false, false) => "success",
        };
        json!({"state": state, "sha": commit, "total_count": all.len(), "statuses": page})
            .fill("repository", self.repository())
            .fill("url commit_url", &*self.url)
    }
}
