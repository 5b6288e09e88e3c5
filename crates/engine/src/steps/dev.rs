//! A dev turn. Whatever it leaves in its worktree is committed, however the turn ends.

use shipwheel_core::event::{Duty, Event};
use shipwheel_core::role::Role;

use super::Work;
use crate::error::Result;

impl<'a: 'b, 'b> Work<'a, 'b> {
    pub(super) fn develop(&mut self, duty: Duty, corrections: usize) -> Result<()> {
        if self.item.interrupted.is_empty() && self.adopt_commits_by_hand()? {
            return Ok(());
        }
        let call = self.call(Role::Dev, None)?;
        self.in_worktree(&call, |work, lease| {
            let (shop, item) = (work.shop, work.item);
            let brief = shop.prompts.dev(item, duty, &shop.check_commands(), &work.job.prerequisites, lease.resumed);
            let verdict = work.ask(&call, &brief, &lease.path, lease.resumed)?;
            let head = work.advance(&lease.snapshot()?, "dev")?;
            match verdict {
                Some(verdict) => work.record(Event::Developed { verdict, head, corrections }),
                None if item.head.as_ref() != Some(&head) => work.record(Event::Drafted { head }),
                None => {}
            }
            Ok(())
        })
    }
}
