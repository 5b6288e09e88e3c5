//! Spreads the reading of a large backlog over the machine's cores.

use std::thread;

/// A thread is worth starting for this many issues.
const SHARE: usize = 200;

/// `work` applied to each of `items`, in order.
pub fn map<T: Send, U: Send>(mut items: Vec<T>, work: impl Fn(T) -> U + Sync) -> Vec<U> {
    let run = |share: Vec<T>| share.into_iter().map(&work).collect::<Vec<_>>();
    if items.len() < 2 * SHARE {
        return run(items);
    }
    let threads = thread::available_parallelism().map_or(1, usize::from).min(items.len() / SHARE);
    let size = items.len() / threads;
    thread::scope(|scope| {
        let mut start = |index| {
            let share = items.split_off(index * size);
            scope.spawn(|| run(share))
        };
        let others: Vec<_> = (1..threads).rev().map(&mut start).collect();
        let mut results = run(items);
        for other in others.into_iter().rev() {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    })
}
