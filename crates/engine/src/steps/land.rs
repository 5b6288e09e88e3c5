//! The landing queue's two steps: make and check the commit that will land, then move the base to it.

use std::path::Path;

use shipwheel_core::defuse::defuse_message;
use shipwheel_core::event::{Candidate, CheckResult, Event, Outcome};
use shipwheel_core::ids::Oid;
use shipwheel_core::inspect::Measure;
use shipwheel_core::text::tail;

use super::Work;
use super::branch::{move_branch, retire_branch};
use super::enclose::Enclosed;
use super::verify::REASON_BYTES;
use crate::commit::Committed;
use crate::config::LandMode;
use crate::error::Result;
use crate::git::Merged;
use crate::{documents, failpoint, files};

impl<'a: 'b, 'b> Work<'a, 'b> {
    pub(super) fn stage(&mut self) -> Result<()> {
        if !self.refresh_from_forge()? || self.adopt_commits_by_hand()? {
            return Ok(());
        }
        let (shop, head, base) = (self.shop, self.head()?, self.shop.base_tip()?);
        let merged = shop.repo.transplant(&head.fork, &head.commit, &base)?;
        if !merged.conflicts.is_empty() {
            return self.move_onto(&base, merged, &[]);
        }
        if merged.tree == shop.repo.tree_of(&base)? {
            return self.end(Outcome::AlreadyDone { reason: format!("the same change is already on {}", shop.base) });
        }
        let message = self.commit_message();
        let left_out = match self.stage_with_documents(&merged.tree, &base, &message)? {
            Enclosed::Staged => return Ok(()),
            Enclosed::NoDocuments => None,
            Enclosed::Refused(reason) => Some(Event::DocumentsLeftOut { reason }),
        };
        let commit = match shop.commit(&merged.tree, &base, &message, &self.job.cancel)? {
            Committed::As(commit) => commit,
            Committed::CodeRefused(failure) => {
                return self.send_back(&base, merged.tree, CheckResult { failure: Some(failure), flaky: Vec::new() });
            }
            Committed::MessageRefused(failure) => {
                return self
                    .park(format!("a git hook refused its commit message: {}", tail(&failure.message, REASON_BYTES)));
            }
        };
        // A rename on the base, a hook or a new setting can make this patch touch what the approved one did not.
        let staged = shop.head(&base, commit)?;
        if raises_more_than(&staged.measure, &head.measure) {
            return self.move_onto(&base, Merged { tree: staged.tree, conflicts: Vec::new() }, &[]);
        }
        let result = self.check_commit(&staged.commit)?.result;
        if result.failure.is_some() {
            return self.blame(&base, staged.tree, result);
        }
        if !result.flaky.is_empty() {
            self.record(Event::Checked { result });
        }
        let candidate = self.commit_to_propose(Candidate { commit: staged.commit, base })?;
        self.record(Event::Staged { candidate: Some(candidate) });
        left_out.into_iter().for_each(|event| self.record(event));
        Ok(())
    }

    pub(super) fn commit_message(&self) -> String {
        let message = self.shop.host.redactor().redact(&documents::commit_message(self.item));
        if self.shop.project.forge().is_some() { defuse_message(&message) } else { message }
    }

    /// The item goes back to dev, unless the base fails without it.
    fn blame(&mut self, base: &Oid, tree: Oid, result: CheckResult) -> Result<()> {
        let on_bare_base = if self.shop.accepts_red_base { None } else { self.check_commit(base)?.result.failure };
        let Some(failure) = on_bare_base else { return self.send_back(base, tree, result) };
        let reason =
            format!("the base branch {} has turned red: {}", self.shop.base, tail(&failure.message, REASON_BYTES));
        self.entries.push((None, Event::RunPaused { reason: reason.clone() }));
        self.park(reason)
    }

    pub(super) fn send_back(&mut self, base: &Oid, tree: Oid, result: CheckResult) -> Result<()> {
        self.move_onto(base, Merged { tree, conflicts: Vec::new() }, &[])?;
        self.record(Event::Checked { result });
        Ok(())
    }

    pub(super) fn land(&mut self) -> Result<()> {
        let (shop, tip) = (self.shop, self.shop.base_tip()?);
        let Some(Candidate { commit, base }) = &self.item.candidate else { return Ok(()) };
        if tip != *base && shop.repo.is_ancestor(commit, &tip)? {
            return self.end(Outcome::Shipped { commit: commit.clone() });
        }
        // The base may have moved, or the checks changed, since a run that was killed staged this.
        if tip != *base || !shop.is_green(&shop.stamp(commit)?) {
            self.record(Event::Staged { candidate: None });
            return Ok(());
        }
        if shop.project.config.land.mode != LandMode::Merge {
            move_branch(&shop.repo, self.item, Some(commit))?;
            return self.park(format!("the branch {} is green and ready for you to merge", self.item.branch()));
        }
        match failpoint::around("land", || self.fast_forward(base, commit)) {
            Ok(None) => self.end(Outcome::Shipped { commit: commit.clone() }),
            Ok(Some(obstacle)) => self.park(obstacle),
            Err(_) if shop.base_tip()? != *base => {
                self.record(Event::Staged { candidate: None });
                Ok(())
            }
            Err(error) => self.park(format!("{} could not be fast-forwarded: {error}", shop.base)),
        }
    }

    /// Moves the base only from `from`, and with it the files of the checkout that is on it. Says what is in the way.
    pub(super) fn fast_forward(&self, from: &Oid, to: &Oid) -> Result<Option<String>> {
        let (repo, base) = (&self.shop.repo, &self.shop.base);
        let Some(checkout) = repo.checkout_of(base)? else {
            return repo
                .git
                .call(["update-ref", &format!("refs/heads/{base}"), to.as_str(), from.as_str()])
                .run()
                .map(|()| None);
        };
        let git = repo.git.within(&checkout, Vec::new());
        let merge = [
            "merge",
            "--quiet",
            "--ff-only",
            "--no-autostash",
            "--no-overwrite-ignore",
            "--no-verify-signatures",
            "--no-squash",
            to.as_str(),
        ];
        let Err(refused) = git.call(merge).run() else { return Ok(None) };

        let landing = repo.git.call(["diff-tree", "-r", "-z", "--name-only", from.as_str(), to.as_str()]).fields()?;
        let edited = git.call(["diff", "--name-only", "-z", "--no-renames", "HEAD", "--"]).fields()?;
        let staged = git.call(["diff", "--name-only", "-z", "--no-renames", "--cached", "--"]).fields()?;
        let (mut in_the_way, mut replaceable) = (Vec::new(), Vec::new());
        for path in landing {
            let file = checkout.join(&path);
            if self.is_superseded_document(&file, &path, to)? {
                // Git itself lets a staged file through when it is the one that lands.
                replaceable.extend((!staged.contains(&path)).then_some(file));
            } else if edited.contains(&path) || staged.contains(&path) {
                in_the_way.push(path);
            } else if file.symlink_metadata().is_ok() && repo.resolve(&format!("{from}:{path}"))?.is_none() {
                match self.is_replaceable(&file, &path, to)? {
                    true => replaceable.push(file),
                    false => in_the_way.push(path),
                }
            }
        }
        if !in_the_way.is_empty() {
            let paths = in_the_way.join(", ");
            return Ok(Some(format!(
                "your uncommitted changes to {paths} are in the way; commit or move them, then run again"
            )));
        }
        if replaceable.is_empty() {
            return Err(refused);
        }
        let saved = replaceable.into_iter().map(|file| Ok((files::read(&file)?.unwrap_or_default(), file)));
        let saved: Vec<_> = saved.collect::<Result<_>>()?;
        saved.iter().try_for_each(|(_, file)| files::remove(file))?;
        let merged = git.call(merge).run();
        if merged.is_err() {
            saved.iter().try_for_each(|(bytes, file)| files::replace(file, bytes))?;
        }
        merged.map(|()| None)
    }

    /// Whether an untracked file can give way to the landing commit's with nothing lost.
    fn is_replaceable(&self, file: &Path, path: &str, commit: &Oid) -> Result<bool> {
        Ok(file.is_file() && files::read(file)? == self.shop.repo.read(&format!("{commit}:{path}"))?)
    }

    pub(super) fn park(&mut self, reason: String) -> Result<()> {
        self.record(Event::Parked { reason });
        Ok(())
    }

    pub(super) fn end(&mut self, outcome: Outcome) -> Result<()> {
        retire_branch(&self.shop.repo, self.item)?;
        self.record(Event::Ended { outcome });
        Ok(())
    }
}

/// Whether `staged` has something for the gate that `approved` did not.
pub(super) fn raises_more_than(staged: &Measure, approved: &Measure) -> bool {
    let is_known = |fingerprint: &String| approved.violations.iter().any(|known| known.fingerprint == *fingerprint);
    staged.held.iter().any(|path| !approved.held.contains(path))
        || staged.secrets.len() > approved.secrets.len()
        || staged.conflict_markers.len() > approved.conflict_markers.len()
        || staged.violations.iter().any(|violation| !is_known(&violation.fingerprint))
}
