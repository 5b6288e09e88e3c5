//! Takes a shipped item back. Its reverse becomes an item of its own, which the queue checks and lands like any other.

use std::sync::Arc;

use shipwheel_core::events::Event;
use shipwheel_core::ids::{ItemId, Oid};
use shipwheel_core::item::Item;
use shipwheel_core::shipped::history::{History, REVERT_SOURCE, REVERTS_COMMIT};
use shipwheel_core::state::State;
use shipwheel_core::task::{Task, TaskKind};
use shipwheel_core::text::{one_line, slug};

use crate::commands::interventions;
use crate::commands::resume::argument;
use crate::git::Repo;
use crate::project::forge::Waiter;
use crate::project::{Project, diffs};
use crate::{Error, Result};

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
    let Some((from, to)) = range else {
        let problem = format!("git has no commit that holds the change of item {id} alone");
        return Err(Error::refused(problem, "take it out by hand, or describe that to `shipwheel goal \"…\"`"));
    };

    let reverse = repo.commit(&repo.tree_of(&from)?, &to, "Reverse")?;
    let merged = repo.transplant(&to, &reverse, &tip)?;
    if !merged.conflicts.is_empty() {
        let problem = format!("reverting item {id} conflicts with later changes to {}", merged.conflicts.join(", "));
        let by_hand = match own_commit {
            Some(commit) => format!("git revert {}", commit.short()),
            None => format!("shipwheel diff {} | git apply --3way --reverse", argument(id.as_str())),
        };
        let by_hand = format!("run `{by_hand}`, resolve the conflicts and commit");
        let hint = match later_items(repo, &history, journal.state(), [&to, &tip], &merged.conflicts)? {
            Some(ids) => {
                let commands: Vec<_> =
                    ids.iter().chain([id]).map(|id| format!("`shipwheel revert {}`", argument(id.as_str()))).collect();
                format!("take the later work out too, in this order: {}; or to keep it, {by_hand}", commands.join(", "))
            }
            None => by_hand,
        };
        return Err(Error::refused(problem, hint));
    }
    if merged.tree == repo.tree_of(&tip)? {
        let problem = format!("later changes have left nothing of item {id} to revert");
        return Err(Error::refused(problem, format!("`shipwheel diff {id}` shows what it changed")));
    }
    let attempt = reverts_of(journal.state(), &target).count() + 1;
    let task = Arc::new(task(&target, own_commit, &format!("{}-{attempt}", tip.short())));
    let (key, commit) = (task.key(), repo.commit(&merged.tree, &tip, &task.title)?);
    repo.keep(&key, &commit)?;
    let head = repo.measure(&tip, commit, &repo.policy(&tip, &[], shipwheel_inspect::HoldGlobs::new(&[]))?, None)?;
    let branch = format!("revert-{}-{}-{attempt}", slug(id.as_str()), tip.short());
    journal.write(|writer| {
        let known = interventions::unwritten(&target, writer.state().item(&target.key).map(Arc::as_ref));
        writer.append(known.into_iter().map(|event| (Some(target.key.clone()), event)))?;
        let rebased = Event::Rebased { branch, head, stacked_on: Vec::new(), conflicts: Vec::new() };
        writer.append([Event::Planned { task }, rebased].map(|event| (Some(key.clone()), event)))?;
        writer.state().item(&key).cloned().ok_or_else(|| Error::Bug("a revert was planned, and is no item".into()))
    })
}

/// The items that have changed these files since, newest first. `None` if any other commit has too.
fn later_items(
    repo: &Repo,
    history: &History,
    state: &State,
    [since, tip]: [&Oid; 2],
    files: &[String],
) -> Result<Option<Vec<ItemId>>> {
    let files = files.iter().map(|path| format!(":(top,literal){path}"));
    let listed = repo.git.call(["rev-list", tip.as_str(), &format!("^{since}"), "--"]).args(files).text()?;
    // A change and its revert cancel out.
    let is_undone = |commit: &Oid| {
        history.traces.values().any(|it| it.reverted_by.as_ref().is_some_and(|by| by == commit || it.commit == *commit))
    };
    let id_of = |commit: Oid| {
        let (key, _) = history.traces.iter().find(|(_, trace)| trace.commit == commit)?;
        state.item(key).filter(|item| item.has_dev()).map(|item| item.task.id.clone())
    };
    let ids: Option<Vec<_>> = listed.lines().map(Oid::new).filter(|commit| !is_undone(commit)).map(id_of).collect();
    Ok(ids.filter(|ids| !ids.is_empty()))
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
