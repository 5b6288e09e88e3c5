//! A job that crosses to another machine. The worker does what needs a worktree, and the coordinator what needs the
//! items' refs.

use std::path::PathBuf;

use shipwheel_core::job::{Job, JobOutcome, TurnJob, Workspace};
use shipwheel_core::usage::Usage;

use crate::Result;
use crate::exec::executor::Executor;
use crate::exec::patches::{BY_DEV, BY_LINT_FIX, BY_QA};
use crate::exec::receipt::Receipt;
use crate::exec::turn;

impl Executor<'_> {
    /// The outcome of a job that need not leave the coordinator after all.
    pub fn forestall(&self, job: &Job) -> Result<Option<JobOutcome>> {
        match job {
            Job::Turn(turn) if let Workspace::Develop(work) = &turn.workspace => turn::by_hand(work, &self.patches),
            _ => Ok(None),
        }
    }

    /// Makes a worker's edits the item's work. Only their tree is taken, and it is measured here.
    pub fn adopt(&self, job: &Job, mut outcome: JobOutcome) -> Result<JobOutcome> {
        let patches = &self.patches;
        match (job, &mut outcome) {
            (Job::LintFix(item), JobOutcome::LintFixed(head)) => {
                *head = patches.advance(item, &head.tree, BY_LINT_FIX)?
            }
            (Job::Turn(job), JobOutcome::Turn(turn)) => match (&job.workspace, turn.head.take()) {
                (Workspace::Develop(work), Some(head)) => {
                    turn.head = Some(patches.advance(&work.item, &head.tree, BY_DEV)?);
                    turn::settle(work, turn, patches)?;
                }
                (Workspace::Test { item, .. }, Some(head)) => {
                    turn.head = Some(patches.advance(item, &head.tree, BY_QA)?);
                }
                _ => {}
            },
            _ => {}
        }
        Ok(outcome)
    }

    pub fn transcript(&self, job: &TurnJob) -> PathBuf {
        self.turns.asker.transcript(job)
    }

    /// What all attempts at a turn have cost on this machine, the one under way included.
    pub fn spent_on(&self, job: &TurnJob) -> Result<Option<Usage>> {
        Ok(Receipt::read(&self.turns.asker.receipt(job))?.map(|receipt| receipt.reply.usage))
    }
}
