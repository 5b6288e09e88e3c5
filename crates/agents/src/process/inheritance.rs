//! Keeps a child from inheriting descriptors that are not meant for it.

use std::fs;
use std::sync::{Mutex, MutexGuard};

use crate::mutex::lock;

/// To be held while making the pipes for a child and starting it.
///
/// macOS has no `pipe2`, so a new pipe can be inherited for an instant. A child that another thread starts just then
/// keeps the pipe open, and its reader never sees the end.
pub fn spawn_lock() -> Option<MutexGuard<'static, ()>> {
    static SPAWNING: Mutex<()> = Mutex::new(());
    cfg!(not(target_os = "linux")).then(|| lock(&SPAWNING))
}

/// Closes all but the standard streams. A sandbox does not take back what is already open, be it a socket that leaked
/// as above or a file of the user's shell. It must be called before this process has opened anything.
#[allow(unsafe_code)]
pub(super) fn close_inherited() {
    let listed = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let numbers: Vec<i32> = listed.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for number in numbers.into_iter().filter(|number| *number > 2) {
        // SAFETY: nothing in this process owns it. The listing's own is closed already, for which the call fails.
        unsafe { libc::close(number) };
    }
}
