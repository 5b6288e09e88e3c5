//! A dev turn. Whatever it leaves in its worktree is committed, however the turn ends.

use shipwheel_core::event::{Duty, Event};
use shipwheel_core::failure::Failure;
use shipwheel_core::ids::Oid;
use shipwheel_core::role::Role;
use shipwheel_core::verdict::{Action, DevVerdict, names};

use super::Work;
use crate::error::Result;
use crate::roles::turn::Call;
use crate::worktree::Worktree;

impl Work<'_, '_> {
    pub(super) fn develop(&mut self, duty: Duty, corrections: usize) -> Result<()> {
        if self.item.interrupted.is_empty() && self.adopt_commits_by_hand()? {
            return Ok(());
        }
        let call = self.call(Role::Dev, None)?;
        self.in_worktree(&call, |work, lease| {
            let (shop, item) = (work.shop, work.item);
            let brief = shop.prompts.dev(item, duty, &shop.check_commands(), &work.job.prerequisites, lease.resumed);
            let verdict = work.ask(&call, &brief, &lease.path, lease.resumed)?;
            let verdict = if verdict.is_some() && work.edited_a_submodule(&call, lease)? { None } else { verdict };
            let tree = work.without_disputed_tests(shop.harvest(lease, item, &work.job.cancel)?, verdict.as_ref())?;
            let head = work.advance(&tree, "dev")?;
            match verdict {
                Some(verdict) => work.record(Event::Developed { verdict, head, corrections }),
                None if item.head.as_ref() != Some(&head) => work.record(Event::Drafted { head }),
                None => {}
            }
            Ok(())
        })
    }

    /// A failing test would keep dev's other edits, and the dispute with them, from ever reaching the reviewer.
    fn without_disputed_tests(&self, tree: Oid, verdict: Option<&DevVerdict>) -> Result<Oid> {
        let (Some(tests), Some(id), Some(verdict)) = (&self.item.qa.tests, self.item.qa.failing_finding(), verdict)
        else {
            return Ok(tree);
        };
        let is_disputed =
            verdict.dispositions.iter().any(|said| said.action == Action::Disputed && names(&said.finding, id));
        if !is_disputed || tree == tests.after.tree {
            return Ok(tree);
        }
        let removal = self.shop.repo.commit(&tests.before.tree, &tests.after.commit, "Take QA's tests out")?;
        let undone = self.shop.repo.transplant(&tests.after.commit, &removal, &tree)?;
        // A conflict means that dev has rewritten the test.
        Ok(if undone.conflicts.is_empty() { undone.tree } else { tree })
    }

    /// Such an edit cannot land, so dev is told and asked again, with the rest of its work kept.
    fn edited_a_submodule(&mut self, call: &Call, worktree: &Worktree) -> Result<bool> {
        let paths: Vec<_> = worktree.submodule_edits()?.iter().map(|path| path.display().to_string()).collect();
        if !paths.is_empty() {
            let why = format!(
                "a submodule's files cannot be changed from here; edits to {} were thrown away",
                paths.join(", ")
            );
            self.stumble(call, Failure::bad_verdict(why));
        }
        Ok(!paths.is_empty())
    }
}
