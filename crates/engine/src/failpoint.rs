//! Crash points for tests, compiled out of release builds. With `SHIPWHEEL_FAILPOINT=N` the process is killed at the
//! Nth one that it passes, and with a name, such as `after forge Merge`, at the first of that name. With `panic ` before
//! the name, each thread that comes to it panics instead.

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

    static FATAL: LazyLock<Option<String>> = LazyLock::new(|| std::env::var("SHIPWHEEL_FAILPOINT").ok());
    static PASSED: AtomicU64 = AtomicU64::new(0);
    let Some(fatal) = FATAL.as_deref() else { return };
    assert!(fatal != format!("panic {side} {name}"), "failpoint: {side} {name}");
    if fatal.parse() == Ok(PASSED.fetch_add(1, Ordering::SeqCst) + 1) || fatal.split_once(' ') == Some((side, name)) {
        eprintln!("failpoint: {side} {name}");
        kill_process(getpid(), Signal::KILL).expect("a process may kill itself");
    }
}
