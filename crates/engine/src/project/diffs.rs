//! An item's patch, whole or by round. Git may collect the commits once the item has shipped, so its diffs are then
//! kept as text beside the journal.

use std::collections::BTreeMap;
use std::path::PathBuf;

use shipwheel_core::events::{Event, Head, Record};
use shipwheel_core::ids::Oid;
use shipwheel_core::item::Item;
use shipwheel_core::text::fingerprint;

use crate::git::Repo;
use crate::project::Project;
use crate::system::files;
use crate::{Error, Result};

/// An item's work when a round began, if it had any, and when the round ended.
type Round = (Option<Head>, Head);

/// The item's patch, or what changed in one round, as `git diff` prints it.
pub fn of(project: &Project, item: &Item, round: Option<u32>) -> Result<Vec<u8>> {
    let id = &item.task.id;
    let hint = format!("`shipwheel log {id}` tells what has happened to it");
    let diff = match (round, &item.patch.head) {
        (Some(number), _) => {
            let rounds = rounds(&project.records_of(&item.key)?);
            let Some(round) = rounds.get(&number) else {
                let known: Vec<_> = rounds.keys().map(u32::to_string).collect();
                let known = if known.is_empty() { "none".into() } else { known.join(", ") };
                return Err(Error::refused(format!("item {id} has no round {number}; it has {known}"), hint));
            };
            or_saved(of_round(&project.repo, round)?, project, item, Some(number))?
        }
        _ if item.has_shipped() || item.identity.is_reverted => landed(project, item)?,
        (None, Some(head)) => between(&project.repo, &head.fork, &head.commit)?,
        (None, None) => return Err(Error::refused(format!("item {id} has no patch yet"), hint)),
    };
    diff.ok_or_else(|| Error::refused(format!("git no longer has those commits of item {id}"), hint))
}

/// What the item changed when it landed.
pub(crate) fn landed(project: &Project, item: &Item) -> Result<Option<Vec<u8>>> {
    let range = landed_range(&project.repo, item)?;
    let diff = range.map(|(from, to)| between(&project.repo, &from, &to)).transpose()?;
    or_saved(diff.flatten(), project, item, None)
}

/// Another tool built it, so the commit that it is put down to is only where the base then stood.
pub(crate) fn has_no_known_change(repo: &Repo, item: &Item) -> Result<bool> {
    let Some(commit) = item.identity.landed_as.as_ref().filter(|_| item.patch.head.is_none()) else { return Ok(false) };
    Ok(repo.read(commit.as_str())?.is_some_and(|text| !String::from_utf8_lossy(&text).contains(item.key.as_str())))
}

pub(crate) fn landed_range(repo: &Repo, item: &Item) -> Result<Option<(Oid, Oid)>> {
    if has_no_known_change(repo, item)? {
        return Ok(None);
    }
    for (from, to) in item.landed_ranges() {
        if let (Some(from), Some(to)) = (repo.resolve(from.as_str())?, repo.resolve(to.as_str())?) {
            return Ok(Some((from, to)));
        }
    }
    Ok(None)
}

/// To be called when the item has shipped.
pub(crate) fn save(project: &Project, item: &Item, records: &[Record]) -> Result<()> {
    let redactor = project.redactor();
    let mut diffs = vec![(None, landed(project, item)?)];
    for (number, round) in rounds(records) {
        diffs.push((Some(number), of_round(&project.repo, &round)?));
    }
    for (round, diff) in diffs {
        if let Some(diff) = diff {
            files::replace(&path(project, item, round), redactor.redact(&String::from_utf8_lossy(&diff)))?;
        }
    }
    Ok(())
}

fn rounds(records: &[Record]) -> BTreeMap<u32, Round> {
    let mut rounds = BTreeMap::new();
    let mut item: Option<Item> = None;
    for Record { event, item: key, .. } in records {
        match (&mut item, event) {
            (Some(item), _) => item.apply(event),
            (None, Event::Planned { task }) => item = Some(Item::new(key.clone().unwrap_or_default(), task.clone())),
            (None, _) => {}
        }
        let Some((item, head)) = item.as_ref().and_then(|item| Some((item, item.patch.head.as_ref()?))) else {
            continue;
        };
        let before = matches!(event, Event::RoundStarted { .. }).then(|| head.clone());
        rounds.entry(item.gate.round).or_insert((before, head.clone())).1 = head.clone();
    }
    rounds
}

fn of_round(repo: &Repo, (before, after): &Round) -> Result<Option<Vec<u8>>> {
    let Some(before) = before else { return between(repo, &after.fork, &after.commit) };
    if !(repo.has(&before.fork)? && repo.has(&before.commit)? && repo.has(&after.fork)?) {
        return Ok(None);
    }
    // What landed on the base meanwhile is no part of the round.
    let merged = repo.transplant(&before.fork, &before.commit, &after.fork)?;
    // Where the two conflict, the round starts from the item's own lines, and not from git's markers.
    let mut settled = Vec::new();
    for path in merged.conflicts {
        let text = repo.merge_file(&path, [&before.commit, &before.fork, &after.fork], &["--ours"])?;
        let own = repo.read(&format!("{}:{path}", before.commit))?;
        settled.extend(text.or(own).map(|text| (path, text)));
    }
    between(repo, &repo.replace_files(&merged.tree, &settled)?, &after.commit)
}

fn between(repo: &Repo, from: &Oid, to: &Oid) -> Result<Option<Vec<u8>>> {
    (repo.has(from)? && repo.has(to)?).then(|| repo.patch(from, to)).transpose()
}

fn or_saved(diff: Option<Vec<u8>>, project: &Project, item: &Item, round: Option<u32>) -> Result<Option<Vec<u8>>> {
    diff.map_or_else(|| files::read(&path(project, item, round)), |diff| Ok(Some(diff)))
}

fn path(project: &Project, item: &Item, round: Option<u32>) -> PathBuf {
    let name = round.map_or("landed.diff".into(), |number| format!("round-{number}.diff"));
    project.journal_dir().join("diffs").join(fingerprint(item.key.as_str())).join(name)
}
