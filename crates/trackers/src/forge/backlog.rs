//! A forge's issues as tasks.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use shipwheel_core::defuse::restore;
use shipwheel_core::ids::ItemId;
use shipwheel_core::task::{Standing, Task};

use super::marker::{has_marker, without_markers};
use super::records::{Issue, Post};
use super::{Client, ForgeError, IssueState, Result};
use crate::dependencies::{self, Context, Repository};
use crate::issue::{self, Record};
use crate::status::Status;

/// Narrows the backlog. The default is every open issue by someone with write access.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Only these, whoever wrote them and even if they are closed.
    pub ids: Vec<ItemId>,
    /// Only issues that have all of these.
    pub labels: Vec<String>,
}

/// What one reading of the backlog has found out. It is not kept, so that revoked access counts at once.
struct Reading<'a> {
    client: &'a Client,
    repository: Repository,
    issues: BTreeMap<u64, Issue>,
    trusted: HashMap<String, bool>,
    /// Whether a prerequisite in another repository is done, by `owner/name#7`.
    met: HashMap<String, bool>,
}

impl Client {
    /// The selected issues, and their closed prerequisites, by number.
    ///
    /// An issue whose prerequisite is open but not selected, an open pull request, or open elsewhere, is `Blocked`.
    pub fn backlog(&self, selection: &Selection) -> Result<Vec<Task>> {
        let mut reading = Reading::new(self, self.issues("open")?);
        let named = selection.ids.iter().map(|id| reading.named(id)).collect::<Result<BTreeSet<_>>>()?;
        let (mut records, mut selected) = (Vec::new(), BTreeSet::new());
        for issue in reading.issues.clone().values() {
            let is_named = named.contains(&issue.number);
            if !is_named && !reading.is_trusted(&issue.post)? {
                continue;
            }
            // An issue that is not selected is read too, because it may say that it blocks one that is.
            let mut record = record(issue);
            let has =
                |wanted: &String| issue.labels().any(|label| label.to_lowercase() == wanted.trim().to_lowercase());
            if (is_named || named.is_empty()) && selection.labels.iter().all(has) {
                selected.insert(record.id.clone());
                if record.standing == Standing::Open {
                    reading.add_links(issue, &mut record)?;
                }
            }
            records.push(record);
        }
        let mut tasks = issue::tasks(self.remote.kind.name(), Some(&reading.repository), records);
        tasks.retain(|task| selected.contains(&task.id));

        let mut closed = BTreeMap::new();
        for task in &mut tasks {
            if task.standing.is_unfinished() {
                reading.add_comments(task)?;
                reading.check_prerequisites(task, &selected, &mut closed)?;
            } else {
                // What a closed issue once waited for no longer matters.
                task.depends_on.retain(|id| selected.contains(id));
            }
        }
        tasks.extend(closed.into_values());
        tasks.sort_by(|left, right| left.id.cmp(&right.id));
        Ok(tasks)
    }

    /// Every issue by someone with write access, open or closed, from its own text alone.
    pub fn filed_issues(&self) -> Result<Vec<Task>> {
        let (mut reading, mut records) = (Reading::new(self, Vec::new()), Vec::new());
        for issue in self.issues("all")? {
            records.extend(reading.is_trusted(&issue.post)?.then(|| record(&issue)));
        }
        Ok(issue::tasks(self.remote.kind.name(), Some(&reading.repository), records))
    }
}

impl<'a> Reading<'a> {
    fn new(client: &'a Client, issues: Vec<Issue>) -> Self {
        Self {
            client,
            repository: Repository { host: client.remote.host().into(), path: client.remote.full_name() },
            issues: issues.into_iter().map(|issue| (issue.number, issue)).collect(),
            trusted: HashMap::new(),
            met: HashMap::new(),
        }
    }

    fn find(&mut self, id: &ItemId) -> Result<Option<&Issue>> {
        let Ok(number) = id.as_str().trim_start_matches('#').parse() else { return Ok(None) };
        if !self.issues.contains_key(&number) {
            self.issues.extend(self.client.issue(number)?.map(|issue| (number, issue)));
        }
        Ok(self.issues.get(&number))
    }

    fn named(&mut self, id: &ItemId) -> Result<u64> {
        let problem = match self.find(id)? {
            Some(issue) if issue.pull_request.is_none() => return Ok(issue.number),
            Some(_) => "is a pull request",
            None => "does not exist",
        };
        Err(ForgeError::Setup(format!("{id} {problem} in {}; give the number of an issue", self.repository.path)))
    }

    fn is_trusted(&mut self, post: &Post) -> Result<bool> {
        if let Some(known) = self.trusted.get(&post.user.login) {
            return Ok(*known);
        }
        let is_trusted = self.client.is_trusted(post)?;
        self.trusted.insert(post.user.login.clone(), is_trusted);
        Ok(is_trusted)
    }

    /// Adds the forge's own links, and which prerequisites in other repositories are done.
    fn add_links(&mut self, issue: &Issue, record: &mut Record) -> Result<()> {
        let has_none = issue.issue_dependencies_summary.as_ref().is_some_and(|count| count.total_blocked_by == Some(0));
        let client = self.client;
        for linked in if has_none { Vec::new() } else { client.forge.prerequisites(&client.api, issue.number)? } {
            match linked.repository().filter(|path| !path.eq_ignore_ascii_case(&self.repository.path)) {
                Some(path) => {
                    let reference = format!("{path}#{}", linked.number);
                    self.met.insert(reference.clone(), linked.state() == IssueState::Done);
                    record.external.push(reference);
                }
                None => {
                    record.depends_on.push(id_of(&linked));
                    self.issues.entry(linked.number).or_insert(linked);
                }
            }
        }
        let context = Context { id: record.id.clone(), repository: Some(self.repository.clone()) };
        for reference in dependencies::read(&record.body, &context).external.iter().chain(&record.external) {
            if self.is_met(reference)? {
                record.external_met.push(reference.clone());
            }
        }
        Ok(())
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
    fn add_comments(&mut self, task: &mut Task) -> Result<()> {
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
    fn check_prerequisites(
        &mut self,
        task: &mut Task,
        selected: &BTreeSet<ItemId>,
        closed: &mut BTreeMap<ItemId, Task>,
    ) -> Result<()> {
        for id in task.depends_on.iter().filter(|id| !selected.contains(id)) {
            let obstacle = match self.find(id)?.cloned() {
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
                task.standing = Standing::Blocked(format!("it depends on #{id}, which {obstacle}"));
            }
        }
        Ok(())
    }
}

fn record(issue: &Issue) -> Record {
    let standing = match issue.state() {
        IssueState::Open => Standing::Open,
        IssueState::Done => Standing::Done,
        _ if issue.pull_request.is_some() => Standing::Withdrawn("closed without being merged".into()),
        _ => Standing::Withdrawn("closed as not planned".into()),
    };
    Record {
        id: id_of(issue),
        title: restore(&issue.title),
        body: text(&issue.post),
        origin: issue.html_url.clone(),
        labels: issue.labels().cloned().collect(),
        standing,
        status: Some(Status::Open),
        ..Record::default()
    }
}

fn id_of(issue: &Issue) -> ItemId {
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
    [owner, name].into_iter().all(super::remote::is_plain_name).then(|| format!("/repos/{repository}/issues/{number}"))
}
