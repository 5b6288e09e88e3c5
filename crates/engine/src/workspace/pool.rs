//! Pools of worktrees. They keep their caches between uses, so that only the first build is cold.
//!
//! Their administrative folders are ours and not under `worktrees/`, so the user's `git worktree list` stays as it was.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use shipwheel_core::state::State;

use crate::system::files;
use crate::workspace::source::Source;
use crate::workspace::worktree::Worktree;
use crate::{At, Result};

/// Under the git common directory, so that `includeIf "gitdir:…"` settings apply as they do in the checkout.
const ADMIN_FOLDER: &str = "shipwheel-worktrees";
const TURN: &str = "turn";

pub struct Pool {
    name: String,
    root: PathBuf,
    admin_root: PathBuf,
    source: Arc<Source>,
    capacity: usize,
    slots: Mutex<Vec<Slot>>,
    freed: Condvar,
}

#[derive(Clone, PartialEq)]
enum Slot {
    Free,
    Busy,
    /// It holds the edits of this turn, which a crash or an error cut short.
    Kept(String),
}

/// The use of one worktree, until this is dropped.
pub struct Lease<'a> {
    pool: &'a Pool,
    number: usize,
    worktree: Worktree,
    /// It is as an earlier attempt at the same turn left it.
    pub resumed: bool,
    /// The turn that it is kept for, unless it is released.
    turn: Option<String>,
}

/// A worktree that is on disk.
pub struct Existing {
    pub pool: String,
    number: usize,
    pub admin: PathBuf,
}

impl Existing {
    pub fn name(&self) -> String {
        format!("{}-{}", self.pool, self.number)
    }

    /// The turn that last used it.
    pub fn turn(&self) -> Result<Option<String>> {
        Ok(files::read(&self.admin.join(TURN))?.map(|turn| String::from_utf8_lossy(&turn).into()))
    }
}

/// The worktrees of every pool.
pub fn existing(common_dir: &Path) -> Result<Vec<Existing>> {
    let root = common_dir.join(ADMIN_FOLDER);
    let mut found = Vec::new();
    for admin in files::entries(&root)?.iter().map(|entry| entry.path()) {
        let name = admin.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if let Some((pool, Ok(number))) = name.rsplit_once('-').map(|(pool, number)| (pool, number.parse::<u16>())) {
            found.push(Existing { pool: pool.into(), number: number.into(), admin });
        }
    }
    found.sort_by(|a, b| (&a.pool, a.number).cmp(&(&b.pool, b.number)));
    Ok(found)
}

/// Brings the worktrees along if the repository has been moved, since their place is named after its path.
pub fn follow_repository(common_dir: &Path, place_for: impl Fn(&Path) -> PathBuf) -> Result<()> {
    let place = place_for(common_dir);
    for found in existing(common_dir)? {
        let former = PathBuf::from(files::read_lossy(&found.admin.join("commondir"))?.trim_end());
        let (from, to) = (place_for(&former).join(found.name()), place.join(found.name()));
        // If the former repository is still there, this one is a copy of it.
        if !former.exists() && from.exists() && !to.exists() {
            std::fs::create_dir_all(&place).and_then(|()| std::fs::rename(&from, &to)).at(&from)?;
        }
    }
    Ok(())
}

/// Tells whether a turn may yet be resumed.
pub fn unfinished_in(state: &State) -> impl Fn(&str) -> bool + use<> {
    let turns = state.items().flat_map(|item| item.unfinished_turns().map(|role| format!("{} {role}-", item.key)));
    let starts: Vec<_> = turns.collect();
    move |turn| starts.iter().any(|start| turn.starts_with(start))
}

/// Whether both are dev's turns on one item and one commit. Another agent may take over a turn that was cut short.
fn is_the_same_development(kept: &str, turn: &str) -> bool {
    fn item_and_commit(turn: &str) -> Option<(&str, &str)> {
        let (rest, commit) = turn.rsplit_once(' ')?;
        let (item, transcript) = rest.rsplit_once(' ')?;
        transcript.starts_with("dev-").then_some((item, commit))
    }
    item_and_commit(turn).is_some_and(|work| item_and_commit(kept) == Some(work))
}

impl Pool {
    /// `is_unfinished` says whether the turn that last used a worktree may yet be resumed.
    pub fn open(
        source: &Arc<Source>,
        root: &Path,
        name: &str,
        capacity: usize,
        is_unfinished: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let mut slots = Vec::new();
        for found in existing(&source.repo.common_dir)?.into_iter().filter(|found| found.pool == name) {
            slots.resize(found.number, Slot::Free);
            slots.push(found.turn()?.filter(|turn| is_unfinished(turn)).map_or(Slot::Free, Slot::Kept));
        }
        Ok(Self {
            name: name.into(),
            root: root.into(),
            admin_root: source.repo.common_dir.join(ADMIN_FOLDER),
            source: source.clone(),
            capacity,
            slots: Mutex::new(slots),
            freed: Condvar::new(),
        })
    }

    /// A worktree, still to be reset, or the one in which `turn` was cut short. Waits while the pool is full.
    pub fn lease(&self, turn: Option<&str>) -> Result<Lease<'_>> {
        let (number, was_kept) = self.take_slot(turn);
        let name = format!("{}-{number}", self.name);
        let worktree = Worktree::new(self.source.clone(), self.root.join(&name), self.admin_root.join(&name));
        let resumed = was_kept && worktree.path.exists();
        let lease = Lease { pool: self, number, resumed, turn: turn.filter(|_| resumed).map(Into::into), worktree };
        // Git may have been ended while it wrote here.
        files::remove(&lease.admin.join("index.lock"))?;
        if !resumed {
            files::remove(&lease.admin.join(TURN))?;
        }
        Ok(lease)
    }

    /// Frees the worktree that is kept for `turn`.
    pub fn release(&self, turn: &str) {
        for slot in self.slots().iter_mut().filter(|slot| matches!(slot, Slot::Kept(kept) if kept == turn)) {
            *slot = Slot::Free;
        }
    }

    fn take_slot(&self, turn: Option<&str>) -> (usize, bool) {
        let is_full = |slots: &mut Vec<Slot>| slots.iter().filter(|slot| **slot == Slot::Busy).count() >= self.capacity;
        let mut slots = self.freed.wait_while(self.slots(), is_full).unwrap_or_else(PoisonError::into_inner);
        let kept_for = |fits: fn(&str, &str) -> bool| {
            let turn = turn?;
            slots.iter().position(|slot| matches!(slot, Slot::Kept(kept) if fits(kept, turn)))
        };
        let kept = kept_for(|kept, turn| kept == turn).or_else(|| kept_for(is_the_same_development));
        let number = kept.or_else(|| slots.iter().position(|slot| *slot == Slot::Free)).unwrap_or(slots.len());
        if number == slots.len() {
            slots.push(Slot::Free);
        }
        slots[number] = Slot::Busy;
        (number, kept.is_some())
    }

    fn slots(&self) -> MutexGuard<'_, Vec<Slot>> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Lease<'_> {
    /// From here on, a crash leaves this worktree as it is for the next attempt at `turn`.
    pub fn begin(&mut self, turn: &str) -> Result<()> {
        self.note(TURN, turn)?;
        self.turn = Some(turn.into());
        Ok(())
    }
}

impl Deref for Lease<'_> {
    type Target = Worktree;

    fn deref(&self) -> &Worktree {
        &self.worktree
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.pool.slots()[self.number] = self.turn.take().map_or(Slot::Free, Slot::Kept);
        self.pool.freed.notify_one();
    }
}
