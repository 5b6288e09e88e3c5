//! The engine's own checks on an item's work.

use shipwheel_core::event::{Event, Step};
use shipwheel_core::failure::FailureClass;
use shipwheel_core::ids::Oid;

use super::Work;
use crate::error::Result;
use crate::workshop::checks::{Checked, Tree};

impl Work<'_, '_> {
    pub(super) fn check(&mut self) -> Result<()> {
        let head = self.head()?;
        let checked = self.check_commit(&head.commit)?;
        // A registry that is down is not something that dev can repair.
        if checked.in_setup && self.setup_fails_on(&head.fork)? {
            let output = checked.result.failure.as_ref().map_or("", |failure| failure.ending());
            self.record(Event::Parked { reason: format!("`checks.setup` fails, also without this change: {output}") });
        } else {
            self.record(Event::Checked { result: checked.result });
        }
        Ok(())
    }

    pub(super) fn check_commit(&mut self, commit: &Oid) -> Result<Checked> {
        let tree = if self.job.step == Step::Checks { Tree::WorkedOn } else { Tree::Landing };
        let mut checked = self.shop.check(commit, tree, &self.job.cancel)?;
        self.entries.extend(checked.new_stamp.take().map(|stamp| (None, Event::Green { stamp })));
        Ok(checked)
    }

    fn setup_fails_on(&self, commit: &Oid) -> Result<bool> {
        let lease = self.shop.check_pool.lease(commit, None)?;
        Ok(!self.shop.accepts_red_base && self.shop.prepare(&lease, commit, &self.job.cancel)?.is_some())
    }

    pub(super) fn lint_fix(&mut self) -> Result<()> {
        let (shop, commit, cancel) = (self.shop, &self.head()?.commit, &self.job.cancel);
        let lease = shop.check_pool.lease(commit, None)?;
        if let (None, Some(command)) = (shop.prepare(&lease, commit, cancel)?, &shop.project.config.checks.lint_fix) {
            // Many fixers exit with an error after fixing what they could, so only the checks judge the result.
            shop.shell(&lease, FailureClass::LintFailure, command, cancel)?;
        }
        let head = self.advance(&shop.harvest_rewrites(&lease)?, "lint_fix")?;
        self.record(Event::Tidied { head });
        Ok(())
    }
}
