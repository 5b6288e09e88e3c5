//! Folders beside the checkout, which a project reaches as `../common`. A worktree lies elsewhere, so each one that the
//! user opens is linked beside the worktrees.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::places::entries;
use super::policy::resolve;

const MOST_SEARCHED: usize = 500;

/// What Shipwheel keeps beside the worktrees.
const TAKEN: [&str; 6] = ["caches", "empty", "handouts", "homes", "hosts", "scratch"];

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Siblings {
    pub checkout: PathBuf,
    pub worktrees: PathBuf,
}

impl Siblings {
    /// Makes the link through which a worktree reaches `opened`, and gives the way through it.
    pub fn link(&self, opened: &Path) -> Option<PathBuf> {
        let parent = self.checkout.parent()?;
        let opened = resolve(opened.parent()?).join(opened.file_name()?);
        let relative = opened.strip_prefix(parent).ok()?;
        let name = relative.iter().next()?.to_str()?;
        let target = self.named(name)?;
        let link = self.worktrees.join(name);
        // It fails where the link is there already, which the next line accepts.
        let _ = std::os::unix::fs::symlink(&target, &link);
        (link.read_link().ok()? == target).then(|| self.worktrees.join(relative))
    }

    /// Those that `text` reaches for from a worktree, each with its name.
    pub fn named_in<'t>(&self, text: &'t str) -> Vec<(&'t str, PathBuf)> {
        let inside = format!("{}/", self.worktrees.display());
        let after = text.split("../").skip(1).chain(text.split(&inside).skip(1));
        let names = after.filter_map(|rest| rest.split(|c: char| "/:'\"`’),".contains(c) || c.is_whitespace()).next());
        // From a subfolder, the same words lead to the project's own files.
        names
            .filter(|name| !self.checkout.join(name).exists())
            .filter_map(|name| Some((name, self.named(name)?)))
            .collect()
    }

    /// How a project would write each, so that its files can be searched for them.
    pub fn ways(&self) -> Vec<String> {
        let beside = self.checkout.parent().into_iter().flat_map(entries).take(MOST_SEARCHED);
        let names = beside.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned()));
        names.filter(|name| self.named(name).is_some()).map(|name| format!("../{name}")).collect()
    }

    fn named(&self, name: &str) -> Option<PathBuf> {
        let is_a_worktree = name.rsplit_once('-').is_some_and(|(pool, number)| {
            number.parse::<u16>().is_ok() && ["agent", "check", "reader"].iter().any(|end| pool.ends_with(end))
        });
        let path = self.checkout.parent()?.join(name);
        let is_free = !name.is_empty() && !name.starts_with('.') && !TAKEN.contains(&name) && !is_a_worktree;
        (is_free && path != self.checkout && !self.worktrees.starts_with(&path) && path.exists()).then_some(path)
    }
}
