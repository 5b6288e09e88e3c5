//! Takes a shipped item back. Its reverse becomes an item of its own, which the queue checks and lands like any other.

use std::sync::Arc;

use shipwheel_core::events::Event;
use shipwheel_core::ids::{ItemId, Oid};
use shipwheel_core::item::Item;
use shipwheel_core::shipped::history::{REVERT_SOURCE, REVERTS_COMMIT};
use shipwheel_core::state::State;
use shipwheel_core::task::{Task, TaskKind};
use shipwheel_core::text::{one_line, slug};

use crate::error::{Error, Result};
use crate::forge::Waiter;
use crate::project::Project;
use crate::{diffs, interventions};

/// Journals the revert, for the running engine or the next run to land. One that was cut short is carried on.
pub fn begin(project: &Project, id: &ItemId, waiter: Waiter) -> Result<Arc<Item>> {
    project.prepare_forge(waiter)?;
    let (target, (_, tip)) = (interventions::find(project, id, waiter)?, project.base()?);
    if !target.has_shipped() {
        let problem = if target.identity.is_reverted { "is already reverted" } else { "has not shipped" };
        return Err(Error::refused(
            format!("item {id} {problem}"),
            format!("`shipwheel show {id}` says where it stands"),
        ));
    }
    let mut journal = project.journal()?;
    if let Some(begun) = reverts_of(journal.state(), &target).find(|item| item.outcome.is_none()) {
        return Ok(begun.clone());
    }
    let repo = &project.repo;
    let history = repo.history(&tip)?;
    let carries_only_it = |commit: &&Oid| history.traces.values().filter(|it| it.commit == **commit).count() == 1;
    let own_commit = history.shipped(&target.key).filter(carries_only_it);
    let is_known = target.landing.last_commit().is_some() || target.patch.head.is_some() || own_commit.is_some();
    let range = own_commit.map(|commit| Ok::<_, Error>((repo.require(&format!("{commit}^"))?, commit.clone())));
    let range = diffs::landed_range(repo, &target)?.filter(|_| is_known).map(Ok).or(range).transpose()?;
    let by_hand = "take it out by hand, or ask for that with `shipwheel goal`";
    let Some((from, to)) = range else {
        return Err(Error::refused(format!("git has no commit that holds the change of item {id} alone"), by_hand));
    };

    let reverse = repo.commit(&repo.tree_of(&from)?, &to, "Reverse")?;
    let merged = repo.transplant(&to, &reverse, &tip)?;
    if !merged.conflicts.is_empty() {
        let problem = format!("reverting item {id} conflicts with later changes to {}", merged.conflicts.join(", "));
        return Err(Error::refused(problem, format!("revert those first, {by_hand}")));
    }
    if merged.tree == repo.tree_of(&tip)? {
        let problem = format!("later changes have left nothing of item {id} to revert");
        return Err(Error::refused(problem, format!("`shipwheel diff {id}` shows what it changed")));
    }
    let attempt = reverts_of(journal.state(), &target).count() + 1;
    let task = Arc::new(task(&target, own_commit, &format!("{}-{attempt}", tip.short())));
    let (key, commit) = (task.key(), repo.commit(&merged.tree, &tip, &task.title)?);
    repo.keep(&key, &commit)?;
    let head = repo.measure(&tip, commit, &repo.policy(&tip, &[], &[])?, None)?;
    let branch = format!("revert-{}-{}-{attempt}", slug(id.as_str()), tip.short());
    journal.write(|writer| {
        let known = interventions::unwritten(&target, writer.state().item(&target.key).map(Arc::as_ref));
        writer.append(known.into_iter().map(|event| (Some(target.key.clone()), event)))?;
        let rebased = Event::Rebased { branch, head, stacked_on: Vec::new(), conflicts: Vec::new() };
        writer.append([Event::Planned { task }, rebased].map(|event| (Some(key.clone()), event)))?;
        writer.state().item(&key).cloned().ok_or_else(|| Error::Bug("a revert was planned, and is no item".into()))
    })
}

fn reverts_of<'a>(state: &'a State, target: &'a Item) -> impl Iterator<Item = &'a Arc<Item>> {
    state.items().filter(|item| item.task.reverts.as_ref() == Some(&target.key))
}

/// `attempt` tells it from every earlier revert of the same item, in any clone.
fn task(target: &Item, commit: Option<&Oid>, attempt: &str) -> Task {
    let id = format!("revert-{}", target.task.id);
    Task {
        kind: TaskKind::Revert,
        source: REVERT_SOURCE.into(),
        key_id: Some(ItemId::new(&format!("{id}@{attempt}"))),
        id: ItemId::new(&id),
        title: format!("Revert \"{}\"", one_line(&target.task.title)),
        body: commit.map(|commit| format!("{REVERTS_COMMIT}{commit}.")).unwrap_or_default(),
        reverts: Some(target.key.clone()),
        ..Task::default()
    }
}
