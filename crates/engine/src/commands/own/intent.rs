//! What a person's work is meant to do: the issue that it is for, or else what their commit messages say.

use std::sync::Arc;

use shipwheel_core::defuse::TRAILER;
use shipwheel_core::ids::{ItemId, Oid};
use shipwheel_core::item::Item;
use shipwheel_core::task::{Standing, Task, TaskKind};
use shipwheel_core::text::{head, slug};

use crate::backlog::Survey;
use crate::git::Repo;
use crate::project::Project;
use crate::{Error, Result};

const SOURCE: &str = "own";
const ACCOUNT_BYTES: usize = 16_000;
const NO_TASK: &str = "The owner made this change and wrote no task for it. Take its purpose from the title, the \
    summary and the change itself.";

pub fn id(branch: &str) -> ItemId {
    ItemId::new(&format!("branch:{branch}"))
}

pub fn issue(project: &Project, id: &ItemId) -> Result<Arc<Item>> {
    let item = Survey::of(project)?.item(id)?.clone();
    match item.task.kind {
        TaskKind::Branch => Err(Error::refused(format!("{id} is not an issue"), "`shipwheel status` lists the items")),
        _ => Ok(item),
    }
}

/// The issue that this work was for last time, else the open one that the branch is named for.
pub fn implied_issue(project: &Project, earlier: Option<&ItemId>, branch: &str) -> Option<Arc<Item>> {
    // Nobody asked for the backlog, so one that cannot be read is no reason to refuse.
    let survey = Survey::of(project).ok()?;
    let is_open =
        |item: &Item| item.task.kind == TaskKind::Issue && item.task.standing == Standing::Open && !item.is_done();
    let mut items = survey.plan.nodes.iter().filter_map(|node| survey.state.item(&node.key));
    let named = || items.find(|item| is_open(item) && is_named_for(branch, &item.task));
    earlier.and_then(|id| survey.item(id).ok()).or_else(named).cloned()
}

/// `issue-12-x`, `issues/12` and `US-003-x` name an issue. `2-factor-login` does so only if the title bears it out.
fn is_named_for(branch: &str, issue: &Task) -> bool {
    let words = |text: &str| slug(text).split('-').map(ItemId::new).collect::<Vec<_>>();
    let (id, title) = (words(issue.id.as_str()), words(&issue.title));
    let is_number = |word: &ItemId| word.as_str().bytes().all(|byte| byte.is_ascii_digit());
    let is_labelled = words(branch)
        .windows(id.len() + 1)
        .any(|run| matches!(run[0].as_str(), "issue" | "issues" | "gh") && run[1..] == id);
    let name = words(branch.rsplit('/').next().unwrap_or_default());
    let starts_with_it = name.strip_prefix(id.as_slice()).is_some_and(|rest| {
        let is_in_title = |word: &ItemId| word.as_str().len() > 2 && title.contains(word);
        rest.is_empty() || rest.iter().any(is_in_title) || id.len() > 1 && !id.iter().all(is_number)
    });
    is_labelled || starts_with_it
}

/// The task for work on `branch`. `lineage` goes in its key, as a branch holds one piece of work after another.
pub fn task(branch: &str, lineage: ItemId, issue: Option<&Task>, messages: &[Message]) -> Task {
    let title = messages.first().map_or_else(|| format!("Changes on {branch}"), |first| first.subject.clone());
    let asked = issue.cloned().unwrap_or_else(|| Task { title, body: NO_TASK.into(), ..Task::default() });
    let Task { title, body, criteria, design, background, .. } = asked;
    Task {
        kind: TaskKind::Branch,
        source: SOURCE.into(),
        id: id(branch),
        key_id: Some(lineage),
        title,
        body,
        criteria,
        design,
        background,
        ..Task::default()
    }
}

pub struct Message {
    subject: String,
    /// Without its trailers.
    body: String,
    trailers: Vec<String>,
}

/// The messages of the commits after `fork`, oldest first.
pub fn messages(repo: &Repo, fork: &Oid, tip: &Oid) -> Result<Vec<Message>> {
    let format = "--format=%s%x00%b%x00%(trailers:only)%x00";
    let options = ["rev-list", "--reverse", "--no-merges", "--no-commit-header", "--encoding=UTF-8", format];
    let fields = repo.git.call(options).args([format!("{fork}..{tip}"), "--".into()]).fields()?;
    let messages = fields.as_chunks().0.iter().map(|[subject, body, trailers]| {
        let trailers: Vec<_> = trailers.lines().map(String::from).collect();
        let body: Vec<_> = body.lines().filter(|line| trailers.iter().all(|trailer| trailer != line)).collect();
        Message { subject: subject.trim().into(), body: body.join("\n").trim().into(), trailers }
    });
    Ok(messages.collect())
}

/// What the messages say beyond the title.
pub fn account(messages: &[Message], title: &str) -> String {
    let told = messages.iter().map(|Message { subject, body, .. }| match subject == title {
        true => body.clone(),
        false => format!("{subject}\n\n{body}").trim().to_owned(),
    });
    head(&told.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n"), ACCOUNT_BYTES).into()
}

/// The person's own trailers, such as a co-author's, and the one that marks their issue as shipped.
pub fn trailers(messages: &[Message], issue: Option<&Item>) -> Vec<String> {
    let mut trailers = Vec::new();
    for line in messages.iter().flat_map(|message| &message.trailers) {
        if !line.contains(TRAILER) && !trailers.contains(line) {
            trailers.push(line.clone());
        }
    }
    trailers.extend(issue.map(|issue| issue.key.trailer()));
    trailers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_branch_names_an_issue_only_when_that_is_plain() {
        let names = |branch, id| {
            is_named_for(branch, &Task { id: ItemId::new(id), title: "Add the sender".into(), ..Task::default() })
        };
        for branch in ["feat/issue-2-anything", "issues/002", "2", "fix/2-sender", "gh-2"] {
            assert!(names(branch, "2"), "{branch}");
        }
        for branch in ["2-factor-login", "issue-21", "fix-2-bugs", "release/2.1", "main"] {
            assert!(!names(branch, "2"), "{branch}");
        }
        assert!(names("feat/us-003-whatever", "US-003"));
    }
}
