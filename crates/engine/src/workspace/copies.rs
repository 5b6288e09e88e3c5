//! Ignored files of the user's checkout that the checks need: `.env` files and dependency folders.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use shipwheel_core::links::{self, LinkError};
use shipwheel_core::text::fingerprint;
use shipwheel_inspect::is_env_file;

use crate::config::Config;
use crate::git::{Repo, path_of};
use crate::system::files::{self, LOOP_STATE_FILE};
use crate::workspace::worktree::Worktree;
use crate::{At, Error, Result};

/// Copied unasked where no `setup` installs them. They hold no secret, and work in any place.
const DEPENDENCY_FOLDERS: [&str; 5] = ["node_modules", "bower_components", "vendor", "deps", "Pods"];

const MOST_NAMED: usize = 8;

pub struct Copies {
    repo: Repo,
    /// What every worktree gets a copy of.
    copied: Vec<String>,
    /// The rest of what is ignored in the checkout.
    withheld: Vec<String>,
}

impl Copies {
    pub fn find(repo: &Repo, config: &Config) -> Result<Self> {
        config.worktree.copy.iter().try_for_each(|path| refuse_committed_links(repo, path))?;
        // A copy would lead back to the checkout's code, and each worktree has an environment of its own.
        let is_environment = |path: &String| repo.checkout.join(path).join("pyvenv.cfg").exists();
        let copied = config.worktree.copy.iter().filter(|path| !is_environment(path)).cloned().collect();
        let mut copies = Self { repo: repo.clone(), copied, withheld: Vec::new() };
        for path in repo.git.ignored_paths()? {
            let path = path.trim_end_matches('/').to_owned();
            let is_named = config.worktree.copy.iter().any(|named| Path::new(&path).starts_with(named));
            if is_named || path == LOOP_STATE_FILE || is_environment(&path) {
                continue;
            }
            let is_wanted = config.checks.setup.is_none() && DEPENDENCY_FOLDERS.contains(&name_of(&path));
            if is_wanted { copies.copied.push(path) } else { copies.withheld.push(path) }
        }
        Ok(copies)
    }

    pub fn is_empty(&self) -> bool {
        self.copied.is_empty()
    }

    /// Changes when any of the originals does.
    pub fn stamp(&self) -> Result<String> {
        let mut files = BTreeMap::new();
        self.each(&self.copied, &mut |path, found| {
            let age = (!found.is_dir()).then(|| (found.len(), found.mtime(), found.mtime_nsec()));
            files.insert(path.to_string_lossy().into_owned(), age);
            Ok(true)
        })?;
        Ok(fingerprint(serde_json::json!(files).to_string()))
    }

    /// Copies what the worktree lacks.
    pub fn copy_into(&self, worktree: &Worktree) -> Result<()> {
        self.copy(&self.copied, worktree)
    }

    /// The withheld files that a base which fails with `output` may be red for want of.
    pub fn likely_lacking(&self, output: &str) -> Vec<String> {
        self.withheld.iter().filter(|path| is_env_file(path) || output.contains(path.as_str())).cloned().collect()
    }

    /// How a worktree differs from the user's checkout, for someone whose checks pass there.
    pub fn what_worktrees_lack(&self) -> String {
        let mut text = "The checks run on a clean copy of the last commit; name ignored files that they need in \
                        `worktree.copy`"
            .to_owned();
        if !self.withheld.is_empty() {
            let some = &self.withheld[..self.withheld.len().min(MOST_NAMED)];
            text += &format!(" (your checkout has {})", some.join(", "));
        }
        if self.repo.checkout.join(".gitmodules").exists() {
            text += ". It has only the submodules that you have cloned: see `git submodule update --init --recursive`";
        }
        text
    }

    /// It never writes through a link, nor over a file. A tracked file is the commit's to have or to lack.
    pub fn copy(&self, paths: &[String], worktree: &Worktree) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let listing =
            self.repo.git.call(["ls-files", "-z", "--"]).args(paths).env("GIT_LITERAL_PATHSPECS", "1").bytes()?;
        let tracked: HashSet<_> = listing.split(|byte| *byte == 0).map(path_of).collect();
        self.each(paths, &mut |path, found| {
            let (from, Some(to)) = (self.repo.checkout.join(path), worktree.locate(path)) else { return Ok(false) };
            if to.exists() || tracked.contains(path) && !found.is_dir() {
                return Ok(to.is_dir());
            }
            let folder = if found.is_dir() { &to } else { to.parent().unwrap_or(&to) };
            fs::create_dir_all(folder).at(folder)?;
            if found.is_symlink() {
                // A link to the project's own code has to lead to the worktree's.
                let target = fs::read_link(&from).at(&from)?;
                let target =
                    target.strip_prefix(&self.repo.checkout).map_or(target.clone(), |rest| worktree.path.join(rest));
                std::os::unix::fs::symlink(target, &to).at(&to)?;
            } else if found.is_file() {
                files::copy_with_age(&from, &to)?;
            }
            Ok(true)
        })
    }

    /// Shows `visit` all that is in these paths. It says whether to go into a folder.
    fn each(&self, paths: &[String], visit: &mut impl FnMut(&Path, &Metadata) -> Result<bool>) -> Result<()> {
        let mut left = Vec::new();
        for path in paths {
            // The path itself may be a link, as to a `.env` that several checkouts share, and stands for its target.
            let file = self.repo.checkout.join(path);
            left.extend(files::if_present(file.metadata(), &file)?.map(|found| (PathBuf::from(path), found)));
        }
        while let Some((path, found)) = left.pop() {
            if visit(&path, &found)? && found.is_dir() {
                for entry in files::entries(&self.repo.checkout.join(&path))? {
                    let found = files::if_present(entry.metadata(), &entry.path())?;
                    left.extend(found.map(|found| (path.join(entry.file_name()), found)));
                }
            }
        }
        Ok(())
    }
}

/// A link that the user has made may lead anywhere. One that came with the repository could lead to their keys.
fn refuse_committed_links(repo: &Repo, named: &str) -> Result<()> {
    let path = repo.checkout.join(named);
    if links::check(&repo.checkout, &path, Path::canonicalize) != Err(LinkError::Outside) {
        return Ok(());
    }
    let tracked = repo.git.call(["ls-files", "-z", "--recurse-submodules"]).fields()?;
    let mut on_the_way = tracked.iter().filter(|file| Path::new(named).starts_with(file));
    on_the_way.next().map_or(Ok(()), |link| {
        let problem =
            format!("`worktree.copy` names {named}, and the committed link {link} leads out of the repository");
        Err(Error::refused(problem, "take it out of `worktree.copy`, or have git ignore that link"))
    })
}

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
