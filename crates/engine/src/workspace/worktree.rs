//! A worktree in which code that an agent wrote runs.
//!
//! Git sees it in two ways. The engine's git uses an administrative folder that confined code cannot write, and never
//! looks at `.git`. Everything else finds a throw-away repository there: see `private.rs`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use shipwheel_core::ids::Oid;
use shipwheel_core::text::fingerprint;

use crate::git::Git;
use crate::system::{failpoint, files};
use crate::workspace::source::Source;
use crate::workspace::sweep::{self, Keep, Swept, Tracked};
use crate::{At, Error, Result};

/// Starts the extension of a worktree that could not be removed.
pub const SET_ASIDE: &str = "aside-";

/// Stands for the rules by which its files were converted when they were checked out.
const CONVERSIONS: &str = "conversions";

pub struct Worktree {
    pub path: PathBuf,
    /// The engine's git.
    pub git: Git,
    pub(super) admin: PathBuf,
    pub(super) source: Arc<Source>,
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
        Self { git: source.repo.git.within(&path, options), path, admin, source }
    }

    /// Makes it hold exactly `commit`, and what `keep` spares. One that is damaged is made anew.
    pub fn reset(&self, commit: &Oid, keep: Keep) -> Result<(Tracked, Swept)> {
        failpoint::around("worktree", || {
            let tracked = Tracked::of(&self.source.repo, commit)?;
            let is_there = self.admin.join("index").exists() && self.path.exists();
            let mut swept = match is_there.then(|| self.check_out(commit, &tracked, keep)) {
                Some(Ok(swept)) => swept,
                Some(Err(error @ Error::GitEnded { .. })) => return Err(error),
                Some(Err(_)) | None => {
                    self.make_anew()?;
                    self.check_out(commit, &tracked, keep)?
                }
            };
            // No inventory reaches into a submodule, so what went there may have been `setup`'s.
            if self.fill_submodules()? {
                swept.is_intact = false;
                swept.removed_any = true;
            }
            Ok((tracked, swept))
        })
    }

    /// Takes up a turn that was cut short, with its edits and its private repository as it left them.
    pub fn resume(&self, commit: &Oid) -> Result<()> {
        self.point_at(commit)?;
        // What an earlier attempt staged may have been collected since.
        self.git.call(["read-tree", "--reset", commit.as_str()]).run()?;
        self.reattach_private_repository(commit)
    }

    /// Puts the tracked files back as `commit` has them.
    pub fn restore_tracked(&self, commit: &Oid) -> Result<()> {
        // `checkout` would also wait for the disk and keep a log, for a `HEAD` that nothing depends on.
        self.git.call(["read-tree", "--reset", "-u", commit.as_str()]).run()
    }

    fn check_out(&self, commit: &Oid, tracked: &Tracked, keep: Keep) -> Result<Swept> {
        self.point_at(commit)?;
        files::make_writable(&self.path, &self.path.metadata().at(&self.path)?)?;
        let mut swept = sweep::sweep(&self.path, tracked, keep)?;
        let conversions = self.conversions(commit, tracked)?;
        // Git writes only the files whose blobs have changed, unless it has no index.
        if self.noted(CONVERSIONS)? != conversions {
            files::remove(&self.admin.join("index"))?;
            self.note(CONVERSIONS, &conversions)?;
            swept.is_intact = false;
        }
        self.restore_tracked(commit)?;
        self.renew_private_repository(commit).map(|()| swept)
    }

    fn conversions(&self, commit: &Oid, tracked: &Tracked) -> Result<String> {
        let mut attributes = BTreeMap::new();
        for file in tracked.files.iter().filter(|file| file.ends_with(".gitattributes")) {
            attributes.insert(file, self.source.repo.resolve(&format!("{commit}:{}", file.display()))?);
        }
        Ok(fingerprint(format!("{attributes:?} {}", self.source.conversions)))
    }

    fn point_at(&self, commit: &Oid) -> Result<()> {
        let common_dir = format!("{}\n", self.source.repo.common_dir.display());
        let exclude = self.source.ignored.clone();
        for (name, text) in [("HEAD", format!("{commit}\n")), ("commondir", common_dir), ("exclude", exclude)] {
            if self.noted(name)? != text {
                self.note(name, &text)?;
            }
        }
        Ok(())
    }

    /// What cannot be removed, such as the files of a container that ran as root, is set aside.
    fn make_anew(&self) -> Result<()> {
        if let Err(error) = files::remove(&self.path) {
            let aside = set_aside(&self.path)?;
            tracing::warn!("{error}; the worktree is set aside as {}", aside.display());
        }
        files::remove(&self.admin)?;
        [&self.path, &self.admin].into_iter().try_for_each(|folder| files::create_folder(folder))
    }

    /// Whether there is a file or a link at `path`, and no link on the way.
    pub fn holds(&self, path: &Path) -> bool {
        let is_inside =
            path.components().all(|part| matches!(part, std::path::Component::Normal(name) if name != ".git"));
        let is_file = || self.path.join(path).symlink_metadata().is_ok_and(|found| !found.is_dir());
        is_inside && path.parent().and_then(|folder| self.locate(folder)).is_some() && is_file()
    }

    /// Stands for the content of a plain file that may be read.
    pub fn fingerprint(&self, path: &Path) -> Result<String> {
        let file = self.locate(path).filter(|file| file.is_file() && files::is_readable(file));
        Ok(fingerprint(file.map_or(Ok(Vec::new()), |file| std::fs::read(&file).at(&file))?))
    }

    pub fn locate(&self, path: &Path) -> Option<PathBuf> {
        files::locate(&self.path, path)
    }

    /// Keeps a fact about this worktree where no agent can change it.
    pub fn note(&self, name: &str, text: &str) -> Result<()> {
        let path = self.admin.join(name);
        shipwheel_agents::overwrite(&path, text.as_bytes()).at(&path)
    }

    pub fn noted(&self, name: &str) -> Result<String> {
        files::read_lossy(&self.admin.join(name))
    }
}

/// Gives a worktree another name, which takes no rights to what is in it.
pub fn set_aside(path: &Path) -> Result<PathBuf> {
    let aside = path.with_extension(format!("{SET_ASIDE}{}", crate::system::clock::wall()));
    std::fs::rename(path, &aside).at(path).map(|()| aside)
}
