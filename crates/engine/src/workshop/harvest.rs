//! Takes an agent's work out of its worktree: without what the checks left there, and without the user's secrets.

use std::path::Path;

use shipwheel_agents::Cancel;
use shipwheel_core::ids::Oid;
use shipwheel_core::item::Item;
use shipwheel_inspect::{self as inspect, SECRET_MARK};

use super::checks::Tree;
use crate::error::{At, Error, Result};
use crate::workshop::Workshop;
use crate::worktree::{Change, Edit, Worktree};

/// A larger file is not searched for secrets.
const SEARCHED_BYTES: u64 = 64 << 20;

impl Workshop<'_> {
    /// The tree of a dev turn on `item`.
    pub fn harvest(&self, worktree: &Worktree, item: &Item, cancel: &Cancel) -> Result<Oid> {
        let edits = worktree.edits()?;
        match self.survey_base_for(&edits, cancel) {
            // Keeping some litter is better than losing the work of a turn that was told to stop.
            Ok(()) | Err(Error::Interrupted) => {}
            Err(error) => return Err(error),
        }
        let (mut work, rest): (Vec<_>, _) =
            edits.into_iter().partition(|edit| self.litter().has_seen(&edit.path) && is_asked_for(edit, item));
        work.extend(self.without_litter(worktree, rest)?);
        self.stage(worktree, &work)
    }

    /// The tree of a QA turn on `commit`, and what it changed that QA may not.
    pub fn harvest_tests(&self, worktree: &Worktree, fork: &Oid, commit: &Oid) -> Result<(Oid, Vec<String>)> {
        let mut edits = self.without_litter(worktree, worktree.edits()?)?;
        edits.retain(|edit| edit.change == Change::Modified || !self.litter().has_seen(&edit.path));
        let tree = self.stage(worktree, &edits)?;
        let changes = if edits.is_empty() { Vec::new() } else { self.repo.changes(commit, &tree)? };
        let (by_checks, overreach): (Vec<_>, Vec<_>) = inspect::qa_overreach(&changes, &self.policy(fork)?)
            .into_iter()
            .partition(|path| self.litter().has_seen(Path::new(path)));
        Ok((if by_checks.is_empty() { tree } else { worktree.unstage(&by_checks)? }, overreach))
    }

    /// What a role that may only read has changed.
    pub fn meddled_with(&self, worktree: &Worktree) -> Result<Vec<String>> {
        let (edits, litter) = (worktree.edits()?, self.litter());
        Ok(edits
            .iter()
            .filter(|edit| !litter.has_seen(&edit.path))
            .map(|edit| edit.path.display().to_string())
            .collect())
    }

    /// The tree with the files that a formatter rewrote. That needs no review, so it may not add or delete any.
    pub fn harvest_rewrites(&self, worktree: &Worktree) -> Result<Oid> {
        let mut edits = worktree.edits()?;
        edits.retain(|edit| edit.change == Change::Modified);
        self.stage(worktree, &edits)
    }

    /// The worktree's tree with these edits.
    pub fn stage(&self, worktree: &Worktree, edits: &[Edit]) -> Result<Oid> {
        for file in edits.iter().filter_map(|edit| worktree.locate(&edit.path)) {
            if file.metadata().is_ok_and(|found| found.is_file() && found.len() <= SEARCHED_BYTES) {
                self.mark_secrets(worktree, &file)?;
            }
        }
        worktree.stage(edits)
    }

    /// Replaces each known secret before any commit holds it. The gate then stops the change for the mark.
    fn mark_secrets(&self, worktree: &Worktree, file: &Path) -> Result<()> {
        let bytes = std::fs::read(file).at(file)?;
        let (mut text, mut leaks) = (String::from_utf8_lossy(&bytes).into_owned(), false);
        for secret in self.host.redactor().found_in(&text) {
            // A value that the project already has in its code, as development defaults are, is no secret.
            let search = worktree.git.call(["grep", "--quiet", "--fixed-strings", "-f", "-", "HEAD"]);
            if search.input(secret.as_bytes())?.answer()?.is_none() {
                (text, leaks) = (text.replace(&secret, SECRET_MARK), true);
            }
        }
        // The gate reads no binary file.
        if leaks { std::fs::write(file, text.replace('\0', "")).at(file) } else { Ok(()) }
    }

    fn without_litter(&self, worktree: &Worktree, edits: Vec<Edit>) -> Result<Vec<Edit>> {
        let (litter, mut work) = (self.litter(), Vec::new());
        for edit in edits {
            if !litter.explains(&edit, worktree)? {
                work.push(edit);
            }
        }
        Ok(work)
    }

    /// Runs the checks on the base, if only that can tell whether some of these edits are theirs.
    fn survey_base_for(&self, edits: &[Edit], cancel: &Cancel) -> Result<()> {
        let base = self.base_tip()?;
        let stamp = self.stamp(&base)?;
        let is_in_doubt = match self.is_green(&stamp) {
            true => edits.iter().any(|edit| self.litter().is_unsure_of(&edit.path)),
            // A lone edit is the work itself.
            false => edits.len() > 1,
        };
        if is_in_doubt && self.litter().surveyed != stamp {
            self.check_afresh(&base, Tree::WorkedOn, cancel)?;
        }
        Ok(())
    }
}

/// Whether the task, a correction or a finding names this new file, as "commit Cargo.lock" does. That the checks make
/// one too is then no reason to leave it out.
fn is_asked_for(edit: &Edit, item: &Item) -> bool {
    let (task, path) = (&item.task, edit.path.to_string_lossy());
    let findings = item.ledger.open().flat_map(|finding| [&finding.report.title, &finding.report.problem]);
    let texts = [&task.title, &task.body].into_iter().chain(&task.design).chain(&task.criteria);
    let mut words = texts.chain(&item.dev.corrections).chain(findings).flat_map(|text| text.split(ends_a_path));
    edit.change == Change::Added && words.any(|word| word.trim_start_matches("./").trim_end_matches('.') == path)
}

fn ends_a_path(c: char) -> bool {
    !c.is_alphanumeric() && !"./_-+@".contains(c)
}
