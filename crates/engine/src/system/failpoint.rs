//! Crash points for tests, compiled out of release builds. `SHIPWHEEL_FAILPOINT` takes:
//!
//! - `after journal`, or `after journal 7`: the process is killed the first, or the seventh, time that it comes there.
//! - `7`: it is killed at the seventh point of any name.
//! - `panic ` before either: the thread panics instead.
//! - `list`: each point is named as it is passed.

/// Does `effect` between two crash points.
pub fn around<T>(name: &str, effect: impl FnOnce() -> T) -> T {
    pass("before", name);
    let result = effect();
    pass("after", name);
    result
}

#[cfg(not(debug_assertions))]
pub fn pass(_side: &str, _name: &str) {}

#[cfg(debug_assertions)]
#[expect(clippy::print_stderr, reason = "the test that asked for the crash needs to know where it was")]
pub fn pass(side: &str, name: &str) {
    use std::sync::LazyLock;
    use std::sync::atomic::{AtomicU64, Ordering};

    use rustix::process::{Signal, getpid, kill_process};

    static ORDER: LazyLock<Option<String>> = LazyLock::new(|| std::env::var("SHIPWHEEL_FAILPOINT").ok());
    static PASSED: AtomicU64 = AtomicU64::new(0);
    let Some(order) = ORDER.as_deref().filter(|order| !order.is_empty()) else { return };
    let point = format!("{side} {name}");
    let (panics, order) = order.strip_prefix("panic ").map_or((false, order), |order| (true, order));
    let is_due = |time: &str| {
        time.is_empty() || time.trim().parse().is_ok_and(|time: u64| time == PASSED.fetch_add(1, Ordering::SeqCst) + 1)
    };
    let is_fatal = is_due(order.strip_prefix(&point).unwrap_or(order));
    assert!(!(is_fatal && panics), "failpoint: {point}");
    if is_fatal || order == "list" {
        eprintln!("failpoint: {point}");
    }
    if is_fatal {
        kill_process(getpid(), Signal::KILL).expect("a process may kill itself");
    }
}
