//! One reading of a forge's issues: who wrote them, what they wait for, and what people have added.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use shipwheel_core::defuse::restore;
use shipwheel_core::ids::ItemId;
use shipwheel_core::task::{Standing, Task};

use super::client::Client;
use super::error::{ForgeError, Result};
use super::marker::{DRAFT, has_marker, without_markers};
use super::records::{Issue, IssueState, Post};
use super::remote::is_plain_name;
use crate::dependencies::{self, Context, Declared, Repository};
use crate::issue::{self, Record};
use crate::status::Status;

/// What one reading of the backlog has found out. It is not kept, so that revoked access counts at once.
pub(super) struct Reading<'a> {
    pub client: &'a Client,
    pub repository: Repository,
    pub issues: BTreeMap<u64, Issue>,
    trusted: HashMap<String, bool>,
    /// Whether a prerequisite in another repository is done, by `owner/name#7`.
    met: HashMap<String, bool>,
}

impl<'a> Reading<'a> {
    pub fn new(client: &'a Client, issues: Vec<Issue>) -> Self {
        Self {
            client,
            repository: Repository { host: client.remote.host().into(), path: client.remote.full_name() },
            issues: issues.into_iter().map(|issue| (issue.number, issue)).collect(),
            trusted: HashMap::new(),
            met: HashMap::new(),
        }
    }

    pub fn find(&mut self, id: &ItemId) -> Result<Option<&Issue>> {
        let Ok(number) = id.as_str().trim_start_matches('#').parse() else { return Ok(None) };
        if !self.issues.contains_key(&number) {
            self.issues.extend(self.client.issue(number)?.map(|issue| (number, issue)));
        }
        Ok(self.issues.get(&number))
    }

    pub fn named(&mut self, id: &ItemId) -> Result<u64> {
        let problem = match self.find(id)? {
            Some(issue) if issue.pull_request.is_none() => return Ok(issue.number),
            Some(_) => "is a pull request",
            None => "does not exist",
        };
        Err(ForgeError::Setup(format!("{id} {problem} in {}; give the number of an issue", self.repository.path)))
    }

    pub fn is_trusted(&mut self, post: &Post) -> Result<bool> {
        if let Some(known) = self.trusted.get(&post.user.login) {
            return Ok(*known);
        }
        let is_trusted = self.client.is_trusted(post)?;
        self.trusted.insert(post.user.login.clone(), is_trusted);
        Ok(is_trusted)
    }

    /// Adds the forge's own links, and which prerequisites in other repositories are done.
    pub fn add_links(&mut self, issue: &Issue, record: &mut Record) -> Result<()> {
        let has_none = issue.issue_dependencies_summary.as_ref().is_some_and(|count| count.total_blocked_by == Some(0));
        let client = self.client;
        for linked in if has_none { Vec::new() } else { client.forge.prerequisites(&client.api, issue.number)? } {
            match self.elsewhere(&linked) {
                Some(reference) => {
                    self.met.insert(reference.clone(), linked.state() == IssueState::Done);
                    record.external.push(reference);
                }
                None => {
                    record.depends_on.push(id_of(&linked));
                    self.issues.entry(linked.number).or_insert(linked);
                }
            }
        }
        for reference in self.declared(record).external.iter().chain(&record.external) {
            if self.is_met(reference)? {
                record.external_met.push(reference.clone());
            }
        }
        Ok(())
    }

    pub fn declared(&self, record: &Record) -> Declared {
        dependencies::read(&record.body, &Context { id: record.id.clone(), repository: Some(self.repository.clone()) })
    }

    /// `owner/name#7`, for an issue of another repository.
    pub fn elsewhere(&self, issue: &Issue) -> Option<String> {
        let path = issue.repository().filter(|path| !path.eq_ignore_ascii_case(&self.repository.path))?;
        Some(format!("{path}#{}", issue.number))
    }

    /// One that the token cannot see, or that is on another forge, is not known to be done.
    fn is_met(&mut self, reference: &str) -> Result<bool> {
        if let Some(known) = self.met.get(reference) {
            return Ok(*known);
        }
        let Some(path) = issue_path(reference) else { return Ok(false) };
        let reply = self.client.api.get_at(&path)?;
        let issue = if reply.status == 403 { None } else { reply.optional::<Issue>()? };
        let is_met = issue.is_some_and(|issue| issue.state() == IssueState::Done);
        self.met.insert(reference.into(), is_met);
        Ok(is_met)
    }

    /// Comments come after the criteria and dependencies have been read, so that a remark cannot change those.
    pub fn add_comments(&mut self, task: &mut Task) -> Result<()> {
        let issue = self.find(&task.id)?.filter(|issue| issue.comments != Some(0));
        let Some(number) = issue.map(|issue| issue.number) else { return Ok(()) };
        for comment in self.client.comments(number)? {
            if !has_marker(&comment.body) && self.is_trusted(&comment)? {
                task.body += &format!("\n\n## Comment by {}\n\n{}", comment.user.login, text(&comment));
            }
        }
        Ok(())
    }

    /// Collects the closed prerequisites outside the selection, and blocks the task on any other.
    pub fn check_prerequisites(
        &mut self,
        task: &mut Task,
        selected: &BTreeSet<ItemId>,
        closed: &mut BTreeMap<ItemId, Task>,
    ) -> Result<()> {
        for id in task.depends_on.iter().filter(|id| !selected.contains(id)) {
            let obstacle = match self.find(id)?.cloned() {
                None if id.as_str().contains('/') => "is a sub-issue that is open in another repository",
                None => "does not exist",
                Some(issue) if issue.state() != IssueState::Open => {
                    // Its text is left out: anyone may have written it, and no one is to work on it.
                    let bare = Record { body: String::new(), labels: Vec::new(), ..record(&issue) };
                    let tasks = issue::tasks(&task.source, Some(&self.repository), vec![bare]);
                    closed.extend(tasks.into_iter().map(|task| (task.id.clone(), task)));
                    match record(&issue).standing {
                        Standing::Withdrawn(how) => &format!("was {how}"),
                        _ => continue,
                    }
                }
                Some(issue) if issue.pull_request.is_some() => "is a pull request that is still open",
                Some(issue) if !self.is_trusted(&issue.post)? => {
                    "was written by someone without write access; name it by id to have it worked on"
                }
                Some(_) => "is open and was not selected",
            };
            if task.standing == Standing::Open {
                let sign = if id.as_str().contains('#') { "" } else { "#" };
                task.standing = Standing::Blocked(format!("it depends on {sign}{id}, which {obstacle}"));
            }
        }
        Ok(())
    }
}

pub(super) fn record(issue: &Issue) -> Record {
    let standing = match issue.state() {
        IssueState::Open => Standing::Open,
        IssueState::Done => Standing::Done,
        _ if issue.pull_request.is_some() => Standing::Withdrawn("closed without being merged".into()),
        _ => Standing::Withdrawn("closed as not planned".into()),
    };
    let status = match issue.state() {
        IssueState::NotPlanned => Status::of("not planned"),
        IssueState::Open if issue.title.starts_with(DRAFT) && has_marker(&issue.post.body) => Status::of("draft"),
        _ => Status::Open,
    };
    Record {
        id: id_of(issue),
        title: restore(&issue.title),
        body: text(&issue.post),
        origin: issue.html_url.clone(),
        labels: issue.labels().cloned().collect(),
        standing,
        status: Some(status),
        is_epic: issue.is_epic(),
        ..Record::default()
    }
}

pub(super) fn id_of(issue: &Issue) -> ItemId {
    ItemId::new(&issue.number.to_string())
}

fn text(post: &Post) -> String {
    restore(&without_markers(&post.body))
}

/// Where the API has `owner/name#7`.
fn issue_path(reference: &str) -> Option<String> {
    let (repository, number) = reference.split_once('#')?;
    let (owner, name) = repository.split_once('/')?;
    let number: u64 = number.parse().ok()?;
    [owner, name].into_iter().all(is_plain_name).then(|| format!("/repos/{repository}/issues/{number}"))
}
