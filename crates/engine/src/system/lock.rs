//! One engine per repository. The system releases these locks on any death, so none is ever stale.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::{At, Error, Result};

const ENGINE: &str = "engine.lock";
const EFFECTS: &str = "effects.lock";
/// Long enough, on a busy machine, to outlast a view that is only testing the lock, or a killed engine's last fork.
const PROBE_WAIT: Duration = Duration::from_secs(1);
/// A daemon that git started may hold the effects lock for good, so the wait for it has an end.
const EFFECTS_WAIT: Duration = Duration::from_secs(10);

pub struct EngineLock {
    _engine: File,
    /// Git commands inherit this. They outlive a killed engine by design, so that they leave no half-made change, and
    /// the next engine waits for them here.
    pub effects: Arc<File>,
}

impl EngineLock {
    pub fn take(folder: &Path) -> Result<Self> {
        std::fs::create_dir_all(folder).at(folder)?;
        let (engine, is_ours) = lock(&folder.join(ENGINE), PROBE_WAIT)?;
        if !is_ours {
            return Err(Error::EngineRunning);
        }
        let (effects, _) = lock(&folder.join(EFFECTS), EFFECTS_WAIT)?;
        Ok(Self { _engine: engine, effects: Arc::new(effects) })
    }

    pub fn is_held(folder: &Path) -> bool {
        File::open(folder.join(ENGINE))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

/// A lock for some work beside the engine's, or `None` while another process has it.
pub fn try_named(folder: &Path, name: &str) -> Result<Option<File>> {
    wait_for_named(folder, name, Duration::ZERO)
}

/// The prefix of worktrees that no other process is using, such as `side0-`, with the lock of its `pool`.
pub fn free_pools(folder: &Path, prefix: &str, pool: &str) -> Result<(String, File)> {
    let mut number = 0;
    loop {
        let pools = format!("{prefix}{number}-");
        if let Some(lock) = try_named(folder, &format!("{pools}{pool}"))? {
            return Ok((pools, lock));
        }
        number += 1;
    }
}

pub fn wait_for_named(folder: &Path, name: &str, wait: Duration) -> Result<Option<File>> {
    std::fs::create_dir_all(folder).at(folder)?;
    let (file, is_ours) = lock(&folder.join(format!("{name}.lock")), wait)?;
    Ok(is_ours.then_some(file))
}

fn lock(path: &Path, wait: Duration) -> Result<(File, bool)> {
    let file = File::options().read(true).append(true).create(true).open(path).at(path)?;
    let deadline = Instant::now() + wait;
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(5)),
            Err(TryLockError::Error(cause)) => return Err(cause).at(path),
            taken => return Ok((file, taken.is_ok())),
        }
    }
}
