//! Git's and the checkout's answers to the core's questions about identity and about what has shipped.

use std::collections::{BTreeMap, HashSet};

use shipwheel_core::events::Outcome;
use shipwheel_core::identity::Files;
use shipwheel_core::ids::Oid;
use shipwheel_core::item::Item;
use shipwheel_core::shipped;
use shipwheel_core::shipped::change::{BaseFile, Change, Presence};
use shipwheel_core::shipped::history::History;

use crate::project::{Project, diffs};
use crate::{Error, Result};

/// As many of an item's paths as go on one command line.
const PATHS: usize = 100;

pub(super) struct Base<'a> {
    project: &'a Project,
    tip: &'a Oid,
    history: &'a History,
    /// Commits that are known to be in the history, and that carry an item's change without its trailer.
    carriers: HashSet<Oid>,
}

impl Files for Project {
    fn exists(&self, origin: &str) -> bool {
        self.repo.checkout.join(origin).symlink_metadata().is_ok()
    }

    /// A file that git cannot give is no evidence either way.
    fn text_at(&self, commit: &Oid, origin: &str) -> Option<String> {
        self.repo.file(commit, origin).ok().flatten()
    }
}

impl shipped::Base for Base<'_> {
    type Error = Error;

    fn history(&self) -> &History {
        self.history
    }

    fn has_commit(&self, commit: &Oid, after: Option<&Oid>) -> Result<bool> {
        let repo = &self.project.repo;
        let is_there = self.carriers.contains(commit) || repo.contains(self.tip, commit)?;
        Ok(is_there && after.map_or(Ok(true), |earlier| repo.is_ancestor(earlier, commit))?)
    }

    fn change_of(&self, item: &Item) -> Result<Option<Change>> {
        Ok(diffs::landed(self.project, item)?.map(|diff| Change::parse(&String::from_utf8_lossy(&diff))))
    }

    fn presence(&self, item: &Item, change: &Change, others: &[&Change]) -> Result<Presence> {
        let mut files = BTreeMap::new();
        for path in change.files.keys() {
            files.extend(self.file(path)?.map(|file| (path.clone(), file)));
        }
        // A file that a revert has removed was not renamed, however like it a later one is.
        let is_reverted = self.history.traces.get(&item.key).is_some_and(|trace| trace.reverted_by.is_some());
        if files.len() < change.files.len() && !is_reverted {
            for (old, new) in self.renames_since(item)?.into_iter().filter(|(old, _)| change.files.contains_key(old)) {
                files.extend(self.file(&new)?.map(|file| (old, file)));
            }
        }
        Ok(change.presence(&files, others))
    }

    fn carrier(&self, item: &Item, change: Option<&Change>) -> Result<Option<Oid>> {
        let head = item.patch.head.as_ref();
        let changed = change.into_iter().flat_map(|change| change.files.keys());
        let paths: Vec<_> = changed.chain(head.iter().flat_map(|head| &head.measure.files)).take(PATHS).collect();
        let call = self.project.repo.git.call(["rev-list", "--max-count=1", "--ignore-missing", self.tip.as_str()]);
        // Its lines are known to be there, perhaps under another name.
        let since = head.filter(|_| change.is_none()).map(|head| format!("^{}", head.fork));
        let found = call.env("GIT_LITERAL_PATHSPECS", "1").args(since).arg("--").args(paths).text()?;
        Ok(if found.is_empty() { change.map(|_| self.tip.clone()) } else { Some(Oid::new(&found)) })
    }
}

impl<'a> Base<'a> {
    /// `items` are those that will be asked about. A squash can leave very many without a trailer, so their commits are
    /// looked for all at once.
    pub fn new(project: &'a Project, tip: &'a Oid, history: &'a History, items: &[&Item]) -> Result<Self> {
        let untraced = items.iter().filter_map(|item| match &item.outcome {
            Some(Outcome::Shipped { commit }) if item.has_dev() && history.shipped(&item.key) != Some(commit) => {
                Some(commit)
            }
            _ => None,
        });
        Ok(Self { project, tip, history, carriers: project.repo.found_below(tip, &untraced.collect())? })
    }

    fn file(&self, path: &str) -> Result<Option<BaseFile>> {
        let repo = &self.project.repo;
        let Some(blob) = repo.resolve(&format!("{}:{path}", self.tip))? else { return Ok(None) };
        Ok(Some(BaseFile { blob, text: repo.file(self.tip, path)?.unwrap_or_default() }))
    }

    fn renames_since(&self, item: &Item) -> Result<Vec<(String, String)>> {
        let repo = &self.project.repo;
        let Some((_, landed)) = diffs::landed_range(repo, item)? else { return Ok(Vec::new()) };
        let call = repo.git.call(["diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status"]);
        let fields = call.args([landed.as_str(), self.tip.as_str()]).fields()?;
        Ok(fields.chunks_exact(3).map(|entry| (entry[1].clone(), entry[2].clone())).collect())
    }
}
