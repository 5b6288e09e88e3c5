//! Ignored files of the user's checkout that the checks need: `.env` files and dependency folders.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use shipwheel_agents::{Cancel, Redactor};
use shipwheel_core::failure::Failure;
use shipwheel_core::ids::Oid;
use shipwheel_inspect::is_env_file;

use crate::error::{At, Error, Result};
use crate::files;
use crate::project::Project;
use crate::workshop::Workshop;
use crate::worktree::Worktree;

/// Copied unasked where no `setup` installs them. They hold no secret, and work in any place.
const DEPENDENCY_FOLDERS: [&str; 5] = ["node_modules", "bower_components", "vendor", "deps", "Pods"];
/// These know where they were made, so they may lead back to the checkout's code and are copied only when named.
const VIRTUAL_ENVIRONMENTS: [&str; 2] = [".venv", "venv"];
const MOST_NAMED: usize = 8;

pub struct Supplies {
    /// What every worktree gets a copy of.
    copied: Vec<String>,
    /// The rest of what is ignored in the checkout.
    withheld: Vec<String>,
}

impl Supplies {
    pub fn find(project: &Project) -> Result<Self> {
        let listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let mut supplies = Self { copied: project.config.worktree.copy.clone(), withheld: Vec::new() };
        let named: Vec<_> = supplies.copied.iter().map(PathBuf::from).collect();
        for path in project.repo.git.call(listing).fields()? {
            let path = path.trim_end_matches('/').to_owned();
            if named.iter().any(|named| Path::new(&path).starts_with(named)) || path == crate::run::loop_state::FILE {
                continue;
            }
            let is_wanted = project.config.checks.setup.is_none() && DEPENDENCY_FOLDERS.contains(&name_of(&path));
            if is_wanted { supplies.copied.push(path) } else { supplies.withheld.push(path) }
        }
        Ok(supplies)
    }

    pub fn withholds_an_environment(&self) -> bool {
        self.withheld.iter().any(|path| is_environment(path))
    }
}

impl Workshop<'_> {
    pub fn supply(&self, worktree: &Worktree, commit: &Oid) -> Result<()> {
        self.copy_in(&self.supplies.copied, worktree, commit)
    }

    fn copy_in(&self, paths: &[String], worktree: &Worktree, commit: &Oid) -> Result<()> {
        let mut copier = Copier { checkout: &self.repo.checkout, worktree: &worktree.path, has_written: false };
        paths.iter().try_for_each(|path| copier.copy_named(path.as_ref()))?;
        // A copied folder may hold tracked files too, and those are to be the commit's.
        if copier.has_written { worktree.reset(commit) } else { Ok(()) }
    }

    /// Refuses to start if the base failed only for want of ignored files, which a run with the likely ones shows.
    /// That run is of the user's own code. Whether agents' code gets a `.env` is for the user to say.
    pub fn rule_out_missing_supplies(&self, base: &Oid, failure: &Failure, cancel: &Cancel) -> Result<()> {
        let lease = self.check_pool.lease(base, None)?;
        let is_likely = |path: &&String| is_environment(path) || failure.message.contains(path.as_str());
        let absent = self.supplies.withheld.iter().filter(is_likely).filter(|path| !lease.path.join(path).exists());
        let absent: Vec<_> = absent.cloned().collect();
        if absent.is_empty() {
            return Ok(());
        }
        let trial = self.copy_in(&absent, &lease, base).and_then(|()| match self.prepare(&lease, base, cancel)? {
            None => self.run_suite(&lease, cancel),
            fault => Ok(fault),
        });
        absent.iter().filter_map(|path| lease.locate(path.as_ref())).try_for_each(|copy| files::remove(&copy))?;
        if trial?.is_some() {
            return Ok(());
        }
        let all: Vec<_> = self.project.config.worktree.copy.iter().chain(&absent).cloned().collect();
        Err(Error::refused(
            format!("the checks pass only with {}, which git ignores and so no worktree has", absent.join(", ")),
            format!(
                "to give the checks and the agents a copy, add this to .shipwheel/config.toml:\n[worktree]\ncopy = {}",
                toml::Value::from(all)
            ),
        ))
    }

    /// How a worktree differs from the user's checkout, for someone whose checks pass there.
    pub fn what_worktrees_lack(&self) -> String {
        let mut text = "The checks run on a clean copy of the last commit; name ignored files that they need in \
                        `worktree.copy`"
            .to_owned();
        if !self.supplies.withheld.is_empty() {
            let some = &self.supplies.withheld[..self.supplies.withheld.len().min(MOST_NAMED)];
            text += &format!(" (your checkout has {})", some.join(", "));
        }
        if self.repo.checkout.join(".gitmodules").exists() {
            text += ". It has only the submodules that you have cloned: see `git submodule update --init --recursive`";
        }
        text
    }
}

/// Tells `redactor` the credentials in the checkout's `.env` files, which confined code can read, copied or not.
pub fn learn_secrets(project: &Project, redactor: &Redactor) {
    let checkout = &project.repo.checkout;
    let at_root =
        fs::read_dir(checkout).into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let paths = at_root.filter(|name| is_env_file(name)).chain(project.config.worktree.copy.iter().cloned());
    let files = paths.map(|path| checkout.join(path)).filter(|file| file.is_file());
    // What we cannot read, confined code cannot either.
    for bytes in files.filter_map(|file| fs::read(file).ok()) {
        redactor.add_env_file(&bytes);
    }
}

fn is_environment(path: &str) -> bool {
    is_env_file(path) || VIRTUAL_ENVIRONMENTS.contains(&name_of(path))
}

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Copies what differs in size or age, so that a large folder is paid for once. It never writes through a link.
struct Copier<'a> {
    checkout: &'a Path,
    worktree: &'a Path,
    has_written: bool,
}

impl Copier<'_> {
    /// The path itself may be a link, as to a `.env` that several checkouts share, and stands for its target.
    fn copy_named(&mut self, path: &Path) -> Result<()> {
        let from = self.checkout.join(path);
        let Some(source) = files::if_present(from.metadata(), &from)? else { return Ok(()) };
        let mut folder = self.worktree.to_owned();
        for name in path.parent().into_iter().flatten() {
            folder.push(name);
            make_folder(&folder)?;
        }
        self.copy(&from, &source, &self.worktree.join(path))
    }

    fn copy(&mut self, from: &Path, source: &Metadata, to: &Path) -> Result<()> {
        if source.is_dir() {
            make_folder(to)?;
            for entry in fs::read_dir(from).at(from)? {
                let entry = entry.at(from)?;
                self.copy(&entry.path(), &entry.metadata().at(from)?, &to.join(entry.file_name()))?;
            }
        } else if source.is_symlink() {
            // A link to the project's own code has to lead to the worktree's.
            let target = fs::read_link(from).at(from)?;
            let target = target.strip_prefix(self.checkout).map_or(target.clone(), |rest| self.worktree.join(rest));
            if fs::read_link(to).ok().as_ref() != Some(&target) {
                self.clear(to)?;
                std::os::unix::fs::symlink(target, to).at(to)?;
            }
        } else if source.is_file() && !to.symlink_metadata().is_ok_and(|copy| mark(&copy) == mark(source)) {
            self.clear(to)?;
            files::copy_with_age(from, to)?;
        }
        Ok(())
    }

    fn clear(&mut self, path: &Path) -> Result<()> {
        self.has_written = true;
        files::remove(path)
    }
}

fn mark(file: &Metadata) -> impl PartialEq {
    (file.file_type(), file.len(), file.modified().ok())
}

fn make_folder(path: &Path) -> Result<()> {
    if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        return Ok(());
    }
    files::remove(path)?;
    fs::create_dir(path).at(path)
}
