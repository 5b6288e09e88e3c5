//! A worktree in which code that an agent wrote runs.
//!
//! Git sees it in two ways. The engine's git uses an administrative folder that confined code cannot write, and never
//! looks at `.git`. Everything else finds a throw-away repository there: see [`private`].

mod edits;
mod ignore;
pub(crate) mod pool;
mod private;
mod source;
mod submodules;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use shipwheel_core::ids::Oid;

pub use self::edits::{Change, Edit};
pub use self::ignore::{LITTER, ignore_pattern, ignored};
pub use self::source::Source;
use crate::error::{At, Result};
use crate::files;
use crate::git::Git;

pub struct Worktree {
    pub path: PathBuf,
    /// The engine's git.
    pub git: Git,
    admin: PathBuf,
    source: Arc<Source>,
}

impl Worktree {
    /// Nothing is on disk until it is reset.
    pub fn new(source: Arc<Source>, path: PathBuf, admin: PathBuf) -> Self {
        let option = |name: &str, value: &Path| [OsString::from(name), value.into()].into_iter().collect();
        let mut options = vec![option("--git-dir=", &admin), option("--work-tree=", &path)];
        let settings = source.overrides.iter().map(OsString::from);
        for setting in settings.chain([option("core.excludesFile=", &admin.join("exclude"))]) {
            options.extend(["-c".into(), setting]);
        }
        Self { git: source.git.within(&path, options), path, admin, source }
    }

    /// Makes it hold exactly `commit`, plus ignored files. One that is damaged is made anew.
    pub fn reset(&self, commit: &Oid) -> Result<()> {
        if !(self.admin.join("index").exists() && self.path.exists() && self.check_out(commit).is_ok()) {
            for folder in [&self.path, &self.admin] {
                files::remove(folder)?;
                std::fs::create_dir_all(folder).at(folder)?;
            }
            self.check_out(commit)?;
        }
        self.renew_private_repository(commit)?;
        self.fill_submodules()
    }

    fn check_out(&self, commit: &Oid) -> Result<()> {
        let common_dir = format!("{}\n", self.source.common_dir.display());
        for (name, text) in [("HEAD", format!("{commit}\n")), ("commondir", common_dir), ("exclude", self.ignored()?)] {
            if self.noted(name)? != text {
                self.note(name, &text)?;
            }
        }
        // `checkout` would also wait for the disk and keep a log, for a `HEAD` that nothing depends on.
        self.git.call(["read-tree", "--reset", "-u", commit.as_str()]).run()?;
        self.git.call(["clean", "-ffdq"]).run()
    }

    /// Treats the untracked files that are here now as ignored: they are kept, and never committed.
    pub fn ignore_untracked(&self) -> Result<()> {
        let untracked = self.git.call(["ls-files", "-z", "--others", "--directory", "--exclude-standard"]).fields()?;
        let patterns: String = untracked.iter().map(|path| ignore_pattern(path)).collect();
        self.note("installed", &(self.noted("installed")? + &patterns))?;
        self.note("exclude", &self.ignored()?)
    }

    fn ignored(&self) -> Result<String> {
        Ok(self.source.ignored.clone() + &self.noted("installed")?)
    }

    /// Where `path` is, unless that is a link or lies beyond one, and so may not be in the worktree at all.
    pub fn locate(&self, path: &Path) -> Option<PathBuf> {
        let mut steps = path.ancestors().filter(|step| !step.as_os_str().is_empty());
        steps.all(|step| !self.path.join(step).is_symlink()).then(|| self.path.join(path))
    }

    /// Keeps a fact about this worktree where no agent can change it.
    pub fn note(&self, name: &str, text: &str) -> Result<()> {
        let path = self.admin.join(name);
        std::fs::write(&path, text).at(&path)
    }

    pub fn noted(&self, name: &str) -> Result<String> {
        files::read_lossy(&self.admin.join(name))
    }
}
