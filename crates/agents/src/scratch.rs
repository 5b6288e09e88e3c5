//! The directories of one running Shipwheel, which also record that it may have processes.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use crate::process::table;

const LOCK: &str = "lock";

pub(crate) struct Scratch {
    /// Random, and the start of every step's mark.
    pub id: String,
    /// Holds one directory for each Shipwheel that runs in this repository, or was killed in it.
    pub hosts: PathBuf,
    system_temp: PathBuf,
    steps: AtomicU64,
    /// The system releases it however we die, which is how a sweep tells the dead from the living.
    _lock: File,
}

/// One step's mark and directories, which are removed when it is dropped.
pub(crate) struct Step {
    pub mark: String,
    /// The step's `TMPDIR`. It is in the system's, because the path of a socket must be short.
    pub temp: PathBuf,
    private: PathBuf,
}

impl Scratch {
    pub fn create(root: &Path, system_temp: PathBuf) -> io::Result<Scratch> {
        let hosts = root.join("hosts");
        create_private(&hosts)?;
        let dir = tempfile::Builder::new().prefix("").rand_bytes(12).tempdir_in(&hosts)?.keep();
        // Locked before it has its name, so that no sweep finds it free.
        let lock = tempfile::NamedTempFile::new_in(&dir)?;
        lock.as_file().lock()?;
        let id = dir.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Scratch { id, hosts, system_temp, steps: AtomicU64::new(1), _lock: lock.persist(dir.join(LOCK))? })
    }

    pub fn step(&self) -> io::Result<Step> {
        let number = self.steps.fetch_add(1, Ordering::Relaxed).to_string();
        let temp = self.temp(&self.id).join(&number);
        create_private(&temp)?;
        Ok(Step { mark: format!("{}/{number}/", self.id), temp, private: self.hosts.join(&self.id).join(number) })
    }

    /// It outlives this process, and no step can reach it.
    pub fn root(&self) -> &Path {
        self.hosts.parent().unwrap_or(&self.hosts)
    }

    pub fn sweep(&self) {
        for entry in fs::read_dir(&self.hosts).into_iter().flatten().flatten() {
            if File::open(entry.path().join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok()) {
                let id = entry.file_name().to_string_lossy().into_owned();
                table::kill_marked(&format!("{id}/"));
                self.remove(&id);
            }
        }
    }

    fn temp(&self, id: &str) -> PathBuf {
        self.system_temp.join(format!("shipwheel-{id}"))
    }

    fn remove(&self, id: &str) {
        discard(&self.temp(id));
        discard(&self.hosts.join(id));
    }
}

impl Step {
    /// A directory that confined code can neither read nor write.
    pub fn private_dir(&self) -> io::Result<&Path> {
        create_private(&self.private).map(|()| self.private.as_path())
    }

    /// The same, but it is every step's.
    pub fn shared_dir(&self) -> &Path {
        self.private.parent().unwrap_or(&self.private)
    }

    /// For the agent's own program. Its commands cannot reach it.
    pub fn program_dir(&self) -> io::Result<PathBuf> {
        let dir = self.private.join("program");
        create_private(&dir).map(|()| dir)
    }

    /// Writes a file there and returns its path.
    pub fn file(&self, name: &str, content: &str) -> io::Result<String> {
        let path = self.program_dir()?.join(name);
        path.parent().map_or(Ok(()), create_private)?;
        fs::write(&path, content)?;
        Ok(path.display().to_string())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.remove(&self.id);
    }
}

impl Drop for Step {
    fn drop(&mut self) {
        discard(&self.temp);
        discard(&self.private);
    }
}

pub(crate) fn create_private(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)
}

/// Removes a folder or a file if it can. One that stays behind costs only space.
pub fn discard(dir: &Path) {
    if fs::remove_file(dir).is_err()
        && fs::remove_dir_all(dir).is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
    {
        make_writable(dir);
        let _ = fs::remove_dir_all(dir);
    }
}

/// Go, for one, leaves folders that are read-only.
fn make_writable(dir: &Path) {
    if dir.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        let _ = fs::set_permissions(dir, fs::Permissions::from_mode(0o700));
        fs::read_dir(dir).into_iter().flatten().flatten().for_each(|entry| make_writable(&entry.path()));
    }
}
