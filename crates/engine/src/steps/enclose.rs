//! Puts an item's documents into the commit that lands.

use std::path::Path;

use shipwheel_core::event::{Candidate, Event};
use shipwheel_core::ids::Oid;

use super::Work;
use crate::error::{At, Error, Result};
use crate::files;
use crate::planning::folder::Folder;
use crate::workshop::commit::Committed;

pub(super) enum Enclosed {
    Staged,
    NoDocuments,
    /// Why the commit with the documents cannot land. The code may be to blame just as well.
    Refused(String),
}

impl Work<'_, '_> {
    /// Stages `tree` with the item's documents added, if that passes all that the bare tree would have to.
    pub(super) fn stage_with_documents(&mut self, tree: &Oid, base: &Oid, message: &str) -> Result<Enclosed> {
        let shop = self.shop;
        let Some(folder) = Folder::of(shop.project, self.item)? else { return Ok(Enclosed::NoDocuments) };
        let records = shop.project.records_of(&self.item.key)?;
        let documented = match self.add_documents(tree, folder.frozen(&records, shop.host.redactor())?) {
            // Such as a folder that is a link, or is in a submodule.
            Err(Error::Git { output, .. }) => return Ok(Enclosed::Refused(format!("git cannot add them: {output}"))),
            added => added?,
        };
        if documented == *tree {
            return Ok(Enclosed::Refused("git ignores them".into()));
        }
        let refused = |output: &str| Ok(Enclosed::Refused(output.into()));
        let staged = match shop.commit(&documented, base, message, &self.job.cancel)? {
            Committed::As(commit) => shop.head(base, commit, self.item.head.as_ref())?,
            Committed::CodeRefused(failure) | Committed::MessageRefused(failure) => return refused(failure.ending()),
        };
        if staged.measure.raises_more_than(&self.head()?.measure) {
            return refused("they are in a held path, or contain a credential or a conflict marker");
        }
        let result = self.check_commit(&staged.commit)?.result;
        if let Some(failure) = &result.failure {
            return refused(failure.ending());
        }
        if !result.flaky.is_empty() {
            self.record(Event::Checked { result });
        }
        let candidate = self.commit_to_propose(Candidate { commit: staged.commit, base: base.clone() })?;
        self.record(Event::Staged { candidate: Some(candidate) });
        Ok(Enclosed::Staged)
    }

    /// A document that git ignores is one that the user has chosen to keep out of the history.
    fn add_documents(&self, tree: &Oid, documents: Vec<(String, Vec<u8>)>) -> Result<Oid> {
        let (git, state_dir) = (&self.shop.repo.git, self.shop.project.state_dir());
        let scratch = tempfile::tempdir_in(&state_dir).at(&state_dir)?;
        let indexed = |args: &[&str]| git.call(args).env("GIT_INDEX_FILE", scratch.path().join("index"));
        indexed(&["read-tree", tree.as_str()]).run()?;
        for (path, bytes) in documents {
            if git.call(["check-ignore", "--quiet", "--", &path]).answer()?.is_none() {
                let blob = git.call(["hash-object", "-w", "--stdin", "--path", &path]).input(&bytes)?.oid()?;
                indexed(&["update-index", "--add", "--cacheinfo", "100644", blob.as_str(), &path]).run()?;
            }
        }
        indexed(&["write-tree"]).oid()
    }

    /// Whether `file`, which is `path` in the checkout, is one of the item's documents and can give way to the one in
    /// `commit`: it is that very document, or an earlier version of ours.
    pub(super) fn is_superseded_document(&self, file: &Path, path: &str, commit: &Oid) -> Result<bool> {
        let folder = Folder::of(self.shop.project, self.item)?.filter(|folder| folder.holds(path) && file.is_file());
        let Some(folder) = folder else { return Ok(false) };
        let (repo, bytes) = (&self.shop.repo, files::read(file)?.unwrap_or_default());
        let as_git_stores_it = repo.git.call(["hash-object", "--stdin", "--path", path]).input(&bytes)?.oid()?;
        Ok(repo.resolve(&format!("{commit}:{path}"))? == Some(as_git_stores_it) || folder.is_ours(path, &bytes)?)
    }
}
