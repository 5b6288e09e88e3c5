//! `loop --watch`: a thread beside the engine that reads the tracker again and again, and reports only what changed.

use std::collections::HashMap;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::Scope;
use std::time::{Duration, Instant};

use shipwheel_agents::Cancel;
use shipwheel_core::failure::Failure;
use shipwheel_core::ids::ItemKey;
use shipwheel_trackers::forge::{ForgeError, PullRequest};

use crate::backlog::Backlog;
use crate::backlog::source::Source;
use crate::journal::Journal;
use crate::project::Project;
use crate::system::clock::sleep;
use crate::system::threads;
use crate::{Error, Result};

const FILES_PAUSE: Duration = Duration::from_millis(300);
/// A forge is read promptly after a change, and ever less often while nothing happens.
const FORGE_PAUSES: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(30));
/// The pause is at least this many times what a reading took, so that a large backlog keeps nothing busy.
const IDLE_FACTOR: u32 = 5;

/// The engine's end of it.
pub(crate) struct Watch {
    report: Sender<Sighting>,
    sightings: Receiver<Sighting>,
    cancel: Cancel,
}

impl Watch {
    pub fn new() -> Self {
        let (report, sightings) = mpsc::channel();
        Self { report, sightings, cancel: Cancel::default() }
    }

    pub fn start<'s>(&self, scope: &'s Scope<'s, '_>, project: &'s Project, backlog: &'s Backlog) -> Result<()> {
        let Some(source) = &backlog.source else { return Ok(()) };
        let watcher = Watcher::new(project, source, backlog);
        let (report, cancel) = (self.report.clone(), self.cancel.clone());
        threads::spawn(scope, move || watcher.watch(&report, &cancel))
    }

    pub fn stop(&self) {
        self.cancel.cancel();
    }

    pub fn next(&self) -> Option<Sighting> {
        self.sightings.try_recv().ok()
    }
}

pub(crate) enum Sighting {
    Backlog(Backlog),
    /// Something happened to the pull request that this item waits on.
    Stirred(ItemKey),
    /// The forge no longer accepts the login.
    LockedOut(Failure),
    Trouble(String),
}

struct Watcher<'a> {
    project: &'a Project,
    source: &'a Source,
    journal: Option<Journal>,
    reported: Backlog,
    /// The last reading of files, which counts only when the next agrees: one of them may be half saved.
    unconfirmed: Option<Backlog>,
    pulls: HashMap<ItemKey, PullRequest>,
    trouble: Option<String>,
}

impl<'a> Watcher<'a> {
    fn new(project: &'a Project, source: &'a Source, backlog: &Backlog) -> Self {
        Self {
            project,
            source,
            journal: None,
            reported: backlog.clone(),
            unconfirmed: None,
            pulls: HashMap::new(),
            trouble: None,
        }
    }

    /// Returns when it is cancelled, or when nobody listens.
    fn watch(mut self, sightings: &Sender<Sighting>, cancel: &Cancel) {
        let (mut last_change, mut at_least) = (Instant::now(), Duration::ZERO);
        loop {
            let pause = match self.project.forge() {
                Some(_) => (last_change.elapsed() / 10).clamp(FORGE_PAUSES.0, FORGE_PAUSES.1),
                None => FILES_PAUSE,
            };
            if sleep(pause.max(at_least), cancel).is_err() {
                return;
            }
            let (started, mut seen) = (Instant::now(), Vec::new());
            let looked = self.look(&mut seen);
            at_least = match &looked {
                Err(Error::Forge(ForgeError::RateLimited(wait))) => *wait,
                _ => (started.elapsed() * IDLE_FACTOR).min(FORGE_PAUSES.1),
            };
            seen.extend(self.complain(looked.err()));
            if !seen.is_empty() {
                last_change = Instant::now();
            }
            if seen.into_iter().any(|sighting| sightings.send(sighting).is_err()) {
                return;
            }
        }
    }

    fn look(&mut self, seen: &mut Vec<Sighting>) -> Result<()> {
        let backlog = self.source.read(self.project, &mut self.journal)?.backlog;
        let previous = self.unconfirmed.take();
        if backlog != self.reported {
            if self.source.forge(self.project).is_some() || previous.as_ref() == Some(&backlog) {
                self.reported = backlog.clone();
                seen.push(Sighting::Backlog(backlog));
            } else {
                self.unconfirmed = Some(backlog);
            }
        }
        let Some(forge) = self.project.forge() else { return Ok(()) };
        let journal = match &mut self.journal {
            Some(journal) => journal,
            none => none.insert(self.project.journal_to_read()?),
        };
        journal.catch_up()?;
        for item in journal.state().items().filter(|item| item.progress.parked.is_some()) {
            let Some(pull) = &item.landing.proposal.pull else { continue };
            // The first reading counts as a change, since an approval may have come before it.
            let now = forge.client.pull_request_with_reviews(pull.number)?;
            if self.pulls.insert(item.key.clone(), now.clone()) != Some(now) {
                seen.push(Sighting::Stirred(item.key.clone()));
            }
        }
        Ok(())
    }

    /// Says each trouble once. The next reading may go better.
    fn complain(&mut self, error: Option<Error>) -> Option<Sighting> {
        if let Some(Error::Forge(refused @ ForgeError::Auth(_))) = error {
            return Some(Sighting::LockedOut(refused.into()));
        }
        let trouble = error.map(|error| format!("the backlog could not be read, and will be read again: {error}"));
        let is_new = trouble != std::mem::replace(&mut self.trouble, trouble.clone());
        trouble.filter(|_| is_new).map(Sighting::Trouble)
    }
}
