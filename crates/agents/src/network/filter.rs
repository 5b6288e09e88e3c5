//! Decides which hosts one step may reach, and keeps what the project has been seen to need.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, mpsc};

use super::hosts::{HostPattern, Target, is_local};
use crate::mutex::lock;

/// A step that asks for more than this many hosts is not asking for what it needs.
const MAX_REFUSED: usize = 20;

/// The hosts that the project is known to need.
pub(crate) struct KnownHosts {
    /// One `HOST:PORT` on a line. It is read at each request, since another command may have added to it.
    file: PathBuf,
    /// Those that package managers are set to use.
    registries: Mutex<BTreeSet<Target>>,
    /// Those that any step has reached since the engine started.
    reached: Mutex<BTreeSet<Target>>,
}

impl KnownHosts {
    pub fn new(file: PathBuf, registries: BTreeSet<Target>) -> KnownHosts {
        KnownHosts { file, registries: Mutex::new(registries), reached: Mutex::default() }
    }

    pub fn learned(&self) -> BTreeSet<Target> {
        targets_in(&self.file)
    }

    pub fn contains(&self, target: &Target) -> bool {
        lock(&self.registries).contains(target) || self.learned().contains(target)
    }

    pub fn add_registries(&self, targets: &BTreeSet<Target>) {
        lock(&self.registries).extend(targets.iter().cloned());
    }

    pub fn has_reached_any(&self, targets: &BTreeSet<Target>) -> bool {
        !lock(&self.reached).is_disjoint(targets)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    /// What the user named, and what the project is known to need.
    Known,
    /// Any host, which is then known. For code that no model has touched since it was reviewed.
    Learning,
    /// None, to see which a package manager would ask for.
    Nowhere,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Permit {
    /// The user's own settings name it, so it may be on this machine.
    Named,
    Remote,
}

/// A host that is not known, and where to say that the package managers have been asked about it.
pub(crate) type Inquiry = (Target, mpsc::Sender<()>);

pub(crate) struct Filter {
    pub reach: Reach,
    pub named: Vec<HostPattern>,
    pub known: Arc<KnownHosts>,
    /// Gets a line for each host that is refused. The wrapper of an agent's shell reads it too.
    pub refused_file: PathBuf,
    pub inquiries: mpsc::Sender<Option<Inquiry>>,
    pub learned: Mutex<BTreeSet<Target>>,
}

impl Filter {
    pub(super) fn permit(&self, target: &Target) -> Option<Permit> {
        if self.reach == Reach::Nowhere {
            return None;
        }
        if self.named.iter().any(|pattern| pattern.names(target)) {
            return Some(Permit::Named);
        }
        if target.ip().is_some_and(is_local) {
            return None;
        }
        if self.reach == Reach::Learning || self.allows(target) {
            return Some(Permit::Remote);
        }
        let (done, wait) = mpsc::channel();
        self.inquiries.send(Some((target.clone(), done))).ok()?;
        wait.recv().ok()?;
        self.allows(target).then_some(Permit::Remote)
    }

    fn allows(&self, target: &Target) -> bool {
        self.named.iter().any(|pattern| pattern.matches(target)) || self.known.contains(target)
    }

    pub(super) fn note_reached(&self, target: &Target) {
        let mut learned = lock(&self.learned);
        lock(&self.known.reached).insert(target.clone());
        if self.reach == Reach::Learning && !self.allows(target) {
            append(&self.known.file, target);
            learned.insert(target.clone());
        }
    }

    pub(super) fn note_refused(&self, target: &Target) {
        let refused = targets_in(&self.refused_file);
        if !refused.contains(target) && refused.len() < MAX_REFUSED {
            append(&self.refused_file, target);
        }
    }
}

pub(crate) fn targets_in(file: &Path) -> BTreeSet<Target> {
    fs::read_to_string(file).unwrap_or_default().lines().filter_map(|line| Target::parse(line.trim())).collect()
}

fn append(file: &Path, target: &Target) {
    let line = format!("{target}\n");
    // A host that is not written down is refused later, and named then.
    let _ = File::options().create(true).append(true).open(file).and_then(|mut file| file.write_all(line.as_bytes()));
}
