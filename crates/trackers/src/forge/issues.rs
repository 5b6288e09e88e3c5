//! Creating, commenting on and closing issues.

use std::collections::{HashMap, HashSet};

use serde_json::json;
use ureq::http::Method;

use super::client::Client;
use super::error::{ForgeError, Result};
use super::http::lock;
use super::marker::{DRAFT, Marker, inert_title};
use super::records::{Issue, IssueState, Post};
use super::remote::Kind;
use super::write::Write;

/// `title` and `body` may be a model's words: they are defused and cut to size.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NewIssue {
    /// Names this issue among all that are ever created in the repository: the plan's name and its key, say.
    pub key: String,
    pub title: String,
    pub body: String,
    /// The keys of issues that come earlier in the same call.
    pub depends_on: Vec<String>,
    /// Prerequisites that are on the forge already.
    pub follows: Vec<u64>,
    /// The backlog leaves it alone until a person edits its title.
    pub is_draft: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CreatedIssue {
    pub number: u64,
    pub url: String,
}

impl Client {
    pub fn issue_state(&self, number: u64) -> Result<IssueState> {
        Ok(self.issue(number)?.map_or(IssueState::Missing, |issue| issue.state()))
    }

    pub fn open_issues(&self) -> Result<HashSet<u64>> {
        Ok(self.issues("open")?.iter().map(|issue| issue.number).collect())
    }

    /// A closing keyword cannot be relied on, so this follows every merge.
    pub fn close_issue(&self, number: u64) -> Result<()> {
        let _writer = lock(&self.writer);
        if self.issue_state(number)? != IssueState::Open {
            return Ok(());
        }
        let path = format!("/issues/{number}");
        self.api.write(Write::CloseIssue, Method::PATCH, &path, Some(&json!({"state": "closed"})))?.check()
    }

    /// Comments on an issue or a pull request, unless it has our comment with this `key`. The text is defused.
    pub fn comment_once(&self, number: u64, key: &str, text: &str) -> Result<()> {
        let _writer = lock(&self.writer);
        self.post_once(number, &Marker::new(key), text)
    }

    pub(super) fn post_once(&self, number: u64, marker: &Marker, text: &str) -> Result<()> {
        for comment in self.comments(number)? {
            if self.is_ours(&comment, marker)? {
                return Ok(());
            }
        }
        let path = format!("/issues/{number}/comments");
        self.api.write(Write::Comment, Method::POST, &path, Some(&json!({"body": marker.sign(text)})))?.check()
    }

    /// Creates those of `issues` that do not exist yet, with their dependencies in the text and as native links.
    pub fn create_issues(&self, issues: &[NewIssue]) -> Result<Vec<CreatedIssue>> {
        check_order(issues)?;
        let _writer = lock(&self.writer);
        let existing = self.issues("all")?;
        let mut created: HashMap<&str, Issue> = HashMap::new();
        let mut results = Vec::new();
        for new in issues {
            let earlier = existing.iter().filter(|issue| new.follows.contains(&issue.number));
            let planned = new.depends_on.iter().filter_map(|key| created.get(key.as_str()));
            // One that the forge does not list gets no link, but is still named, so that the backlog can say so.
            let numbers: Vec<_> = new.follows.iter().copied().chain(planned.clone().map(|it| it.number)).collect();
            let issue = self.ensure_issue(new, &numbers, &existing)?;
            self.link(&issue, &earlier.chain(planned).collect::<Vec<_>>())?;
            results.push(CreatedIssue { number: issue.number, url: issue.html_url.clone() });
            created.insert(&new.key, issue);
        }
        Ok(results)
    }

    /// Adds those of the forge's own links from `issue` to its prerequisites that are missing.
    pub fn ensure_links(&self, issue: u64, prerequisites: &[u64]) -> Result<()> {
        let _writer = lock(&self.writer);
        let prerequisites = prerequisites.iter().map(|number| self.issue(*number)).collect::<Result<Vec<_>>>()?;
        self.issue(issue)?
            .map_or(Ok(()), |issue| self.link(&issue, &prerequisites.iter().flatten().collect::<Vec<_>>()))
    }

    fn link(&self, issue: &Issue, prerequisites: &[&Issue]) -> Result<()> {
        let mut linked = HashSet::new();
        if !prerequisites.is_empty() {
            linked.extend(self.forge.prerequisites(&self.api, issue.number)?.iter().map(|linked| linked.id));
        }
        let mut missing = prerequisites.iter().filter(|prerequisite| linked.insert(prerequisite.id));
        missing.try_for_each(|prerequisite| self.forge.add_prerequisite(&self.api, issue, prerequisite))
    }

    fn ensure_issue(&self, new: &NewIssue, prerequisites: &[u64], existing: &[Issue]) -> Result<Issue> {
        let marker = Marker::new(&new.key);
        for issue in existing {
            if self.is_ours(&issue.post, &marker)? {
                return Ok(issue.clone());
            }
        }
        let numbers: Vec<_> = prerequisites.iter().map(|number| format!("#{number}")).collect();
        let line = if numbers.is_empty() { String::new() } else { format!("Depends on: {}\n\n", numbers.join(", ")) };
        let title = if new.is_draft { format!("{DRAFT}{}", new.title) } else { new.title.clone() };
        let request = json!({"title": inert_title(&title), "body": line + &marker.sign(&new.body)});
        self.api.write(Write::CreateIssue, Method::POST, "/issues", Some(&request))?.json()
    }

    /// A stranger who copies a marker must not be able to stand in for us.
    pub(super) fn is_ours(&self, post: &Post, marker: &Marker) -> Result<bool> {
        let could_be_this_app = self.login.is_none() && post.user.login.ends_with("[bot]");
        // Where the forge tells neither whose the post is nor how they stand, the marker is all there is to go by.
        let is_unattributed = self.remote.kind == Kind::GitHub
            && post.author_association.is_none()
            && (self.login.is_none() || post.user.login.is_empty());
        Ok(marker.is_in(&post.body) && (could_be_this_app || is_unattributed || self.is_trusted(post)?))
    }

    pub(super) fn issue(&self, number: u64) -> Result<Option<Issue>> {
        self.api.get(&format!("/issues/{number}"))?.optional()
    }

    pub(super) fn issues(&self, state: &str) -> Result<Vec<Issue>> {
        let mut issues: Vec<Issue> = self.api.list(&self.forge.issues_path(state))?;
        issues.retain(|issue| issue.pull_request.is_none());
        // An issue that is opened between two pages pushes another onto both.
        issues.sort_by_key(|issue| issue.number);
        issues.dedup_by_key(|issue| issue.number);
        Ok(issues)
    }

    pub(super) fn comments(&self, number: u64) -> Result<Vec<Post>> {
        self.api.list(&format!("/issues/{number}/comments"))
    }
}

fn check_order(issues: &[NewIssue]) -> Result<()> {
    for (index, issue) in issues.iter().enumerate() {
        let is_earlier = |key: &String| issues[..index].iter().any(|earlier| earlier.key == *key);
        if is_earlier(&issue.key) {
            return Err(ForgeError::Setup(format!("two issues have the key {:?}; give each its own", issue.key)));
        }
        if let Some(key) = issue.depends_on.iter().find(|key| !is_earlier(key)) {
            return Err(ForgeError::Setup(format!("{:?} depends on {key:?}; list that issue before it", issue.key)));
        }
    }
    Ok(())
}
