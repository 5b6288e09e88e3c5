//! Where steps share the machine's loopback, notices when one may have been in the way of another.

use std::collections::BTreeSet;
use std::sync::{Condvar, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use shipwheel_core::ports;

use super::sockets;
use crate::Cancel;
use crate::mutex::lock;
use crate::process::table;

const POLL: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(crate) struct Neighbours {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    running: usize,
    /// How many steps have ever started.
    started: u64,
    /// The steps that run alone, or wait to.
    wanting_solitude: usize,
}

/// A step under way, until this is dropped.
pub(crate) struct Presence<'a> {
    neighbours: &'a Neighbours,
    is_alone: bool,
    found_company: bool,
    number: u64,
}

impl Neighbours {
    /// Waits until no step wants to be alone.
    pub fn arrive(&self, cancel: &Cancel) -> Presence<'_> {
        self.enter(|state| state.wanting_solitude > 0, cancel)
    }

    /// Waits until no other step runs, and keeps new ones out.
    pub fn arrive_alone(&self, cancel: &Cancel) -> Presence<'_> {
        lock(&self.state).wanting_solitude += 1;
        let mut presence = self.enter(|state| state.running > 0, cancel);
        presence.is_alone = true;
        presence
    }

    /// A cancelled step waits for nothing, since it will not start.
    fn enter(&self, must_wait: fn(&State) -> bool, cancel: &Cancel) -> Presence<'_> {
        let mut state = lock(&self.state);
        while !cancel.is_cancelled() && must_wait(&state) {
            state = self.changed.wait_timeout(state, POLL).unwrap_or_else(PoisonError::into_inner).0;
        }
        let found_company = state.running > 0;
        state.running += 1;
        state.started += 1;
        Presence { neighbours: self, is_alone: false, found_company, number: state.started }
    }
}

impl Presence<'_> {
    fn has_had_company(&self) -> bool {
        self.found_company || lock(&self.neighbours.state).started > self.number
    }

    /// Whether a step that printed this found a port taken, perhaps by another step.
    pub fn was_crowded_out(&self, output: &str) -> bool {
        self.has_had_company() && ports::may_be_taken(output)
    }

    /// Does `work`, and says whether another step listened on a fixed port meanwhile. If so, the work's tests may have
    /// talked to that step's server, and passing proves as little as failing. `mark` is the mark of this step.
    pub fn watch<T>(&self, mark: &str, work: impl FnOnce() -> T) -> (T, bool) {
        let mut judged = BTreeSet::new();
        let mut look = move || self.has_had_company() && neighbour_listens(mark, &mut judged);
        // On a busy machine, short work can be over and the neighbour gone before a new thread gets to look.
        if look() {
            return (work(), true);
        }
        let (working, ended) = mpsc::channel::<()>();
        let watch = move || {
            while ended.recv_timeout(POLL) == Err(mpsc::RecvTimeoutError::Timeout) {
                if look() {
                    return true;
                }
            }
            look()
        };
        thread::scope(|scope| {
            let watcher = thread::Builder::new().spawn_scoped(scope, watch);
            let result = work();
            drop(working);
            (result, watcher.ok().and_then(|watcher| watcher.join().ok()).unwrap_or(true))
        })
    }
}

impl Drop for Presence<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.neighbours.state);
        state.running -= 1;
        if self.is_alone {
            state.wanting_solitude -= 1;
        }
        self.neighbours.changed.notify_all();
    }
}

/// Looks for the owners of sockets that are not yet among the `judged`.
fn neighbour_listens(mark: &str, judged: &mut BTreeSet<u64>) -> bool {
    let fixed = sockets::listening().filter(|socket| ports::is_fixed(socket.port));
    let new: BTreeSet<_> = fixed.map(|socket| socket.inode).filter(|inode| judged.insert(*inode)).collect();
    if new.is_empty() {
        return false;
    }
    let engine = mark.split_inclusive('/').next().unwrap_or(mark);
    let of_all_steps = sockets::held_by(&table::marked(engine));
    let own = sockets::held_by(&table::marked(mark));
    new.iter().any(|inode| of_all_steps.contains(inode) && !own.contains(inode))
}
