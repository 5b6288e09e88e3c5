//! A coordinator's refs in the depot: what it has put there, and what is due to be removed.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use shipwheel_agents::random_key;
use shipwheel_core::ids::Oid;
use shipwheel_core::job::TurnJob;
use shipwheel_core::text::fingerprint;
use shipwheel_engine::git::Repo;
use shipwheel_engine::project::Project;
use shipwheel_engine::system::{failpoint, files};
use shipwheel_engine::{At, Error, Result};

use crate::depot::{Depot, REFS};
use crate::parcel::{Key, Parcel};

const TURN: &str = "turn-";
/// The ref that keeps the base in the depot, so that git sends only the base's new commits.
const BASE: &str = "base";

pub struct Post<'a> {
    pub depot: Depot<'a>,
    /// The key of each parcel is derived from it. It stays the same from run to run.
    secret: String,
    /// Goes before the name of each ref and each activity.
    folder: String,
    refs: Mutex<Refs>,
}

#[derive(Default)]
struct Refs {
    /// The names whose refs may be there, this run's and earlier ones'.
    placed: BTreeSet<String>,
    /// The names whose refs are to be removed. The next order's push does that, which spares a connection.
    due: BTreeSet<String>,
    base: Option<Oid>,
}

impl<'a> Post<'a> {
    pub fn open(project: &'a Project, user: &str) -> Result<Self> {
        let (repo, configured) = (&project.repo, project.config.workers.git.as_deref());
        if configured.is_none() && repo.origin()?.is_none() {
            return Err(Error::refused(
                "commits cannot travel to the workers, since this repository has no remote named origin",
                "set `git` under [workers] to a repository that every machine can push to",
            ));
        }
        let depot = Depot::new(repo, configured.unwrap_or("origin"), &project.env, project.forge())?;
        let secret = secret(&project.journal_dir().join("workers.key"))?;
        let post = Self { depot, folder: format!("{}-{user}", fingerprint(&secret)), secret, refs: Mutex::default() };
        post.refs().placed = post.listed()?;
        Ok(post)
    }

    /// The same for every attempt at a turn, until its cost is journaled.
    pub fn name_of(turn: &TurnJob) -> String {
        format!("{TURN}{}", fingerprint(format!("{} {}", turn.key, turn.transcript())))
    }

    pub fn place(&self, name: &str) -> String {
        format!("{REFS}/{}/{name}", self.folder)
    }

    pub fn activity(&self, name: &str) -> String {
        format!("shipwheel-{}-{name}", self.folder)
    }

    pub fn key(&self, name: &str) -> Key {
        Key::derive(&self.secret, &self.place(name))
    }

    pub fn is_placed(&self, name: &str) -> bool {
        self.refs().placed.contains(name)
    }

    /// Puts an order on `base` in place of what was `held` there. Says whether that was still there.
    pub fn send(&self, name: &str, held: Option<&Oid>, order: &Oid, base: &Oid) -> Result<bool> {
        let mut refs = self.refs();
        refs.placed.insert(name.into());
        let mut along = self.removals(std::mem::take(&mut refs.due));
        if refs.base.replace(base.clone()).as_ref() != Some(base) {
            along.push(format!("+{base}:{}", self.place(BASE)));
        }
        drop(refs);
        failpoint::around("order", || self.depot.swap(&self.place(name), held, order, &along))
    }

    /// Puts the tags on `base` where the workers of `run` find them. Gives that ref and its key, if there are any.
    pub fn send_tags(&self, repo: &Repo, run: &str, base: &Oid) -> Result<Option<(String, Key)>> {
        let format = "--format=%(objectname) %(refname:lstrip=2)";
        let listing = repo.git.call(["for-each-ref", format, "--merged", base.as_str(), "refs/tags"]).text()?;
        if listing.is_empty() {
            return Ok(None);
        }
        let tags = listing.lines().filter_map(|line| line.split_once(' '));
        let tags = Parcel::Tags(tags.map(|(id, tag)| (tag.into(), Oid::new(id))).collect());
        let name = format!("tags-{run}");
        self.send(&name, None, &tags.seal(repo, &self.key(&name), base, &[])?, base)?;
        Ok(Some((self.place(&name), self.key(&name))))
    }

    /// Marks the ref for removal. Its name is never used again.
    pub fn retire(&self, name: &str) {
        let mut refs = self.refs();
        if refs.placed.remove(name) {
            refs.due.insert(name.into());
        }
    }

    /// The jobs that nobody will ask for again. Only a turn's outcome is of use to another run.
    pub fn abandoned(&self, keeps_turns: bool) -> Vec<String> {
        let is_kept = |name: &str| name == BASE || keeps_turns && name.starts_with(TURN);
        self.refs().placed.iter().filter(|name| !is_kept(name)).cloned().collect()
    }

    /// Removes all but the turns that have not been retired.
    pub fn clear(&self) -> Result<()> {
        let mut names = self.listed()?;
        names.retain(|name| !(name.starts_with(TURN) && self.is_placed(name)));
        if names.is_empty() { Ok(()) } else { self.depot.push(None, &self.removals(names)) }
    }

    fn listed(&self) -> Result<BTreeSet<String>> {
        let refs = self.depot.list(&self.place("*"))?;
        Ok(refs.iter().filter_map(|(place, _)| Some(place.strip_prefix(&self.place(""))?.into())).collect())
    }

    fn removals(&self, names: BTreeSet<String>) -> Vec<String> {
        names.iter().map(|name| format!(":{}", self.place(name))).collect()
    }

    fn refs(&self) -> MutexGuard<'_, Refs> {
        self.refs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn secret(path: &Path) -> Result<String> {
    if let Some(kept) = files::read(path)?.filter(|kept| !kept.is_empty()) {
        return Ok(String::from_utf8_lossy(&kept).into());
    }
    let secret = random_key().at(path)?;
    let mut file = File::options().write(true).create(true).truncate(true).mode(0o600).open(path).at(path)?;
    file.write_all(secret.as_bytes()).and_then(|()| file.sync_all()).at(path).map(|()| secret)
}
