//! Carries out the steps that the core decides on. A step takes its item as it was when the step began, and gives back
//! events; it decides nothing about what comes next.

mod branch;
mod dev;
mod enclose;
mod fast_forward;
mod forge;
mod judge;
mod land;
mod learn;
mod verify;

use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use shipwheel_agents::brief::Brief;
use shipwheel_agents::{Cancel, Outcome};
use shipwheel_core::event::{Entry, Event, Head, Step};
use shipwheel_core::failure::Failure;
use shipwheel_core::item::Item;
use shipwheel_core::role::{Access, Role};
use shipwheel_core::verdict;

pub(crate) use branch::{may_move_branch, retire_branch};

use crate::error::{Error, Result};
use crate::roles::turn::Call;
use crate::workshop::Workshop;
use crate::worktree::pool::Lease;
use crate::{disk, threads};

/// All that a step is given.
pub struct Assignment {
    pub item: Arc<Item>,
    pub step: Step,
    pub prerequisites: Vec<Arc<Item>>,
    /// What an agent may spend on it.
    pub budget_usd: f64,
    pub cancel: Cancel,
}

pub struct Done<'a> {
    pub entries: Vec<Entry>,
    /// The worktree of an agent's turn that came to its end.
    lease: Option<Lease<'a>>,
}

impl Done<'_> {
    /// Frees the worktree, once the entries are in the journal. Until then it stays as it is, for the same turn.
    pub fn release(self) {
        if let Some(lease) = self.lease {
            lease.release();
        }
    }
}

/// A step under way.
struct Work<'a: 'b, 'b> {
    shop: &'a Workshop<'a>,
    job: &'b Assignment,
    item: &'b Item,
    on_activity: &'b (dyn Fn(&str) + Sync),
    entries: Vec<Entry>,
    lease: Option<Lease<'a>>,
}

pub fn perform<'a>(shop: &'a Workshop<'a>, job: &Assignment, on_activity: &(dyn Fn(&str) + Sync)) -> Done<'a> {
    let mut work = Work { shop, job, item: &job.item, on_activity, entries: Vec::new(), lease: None };
    let step = job.step.clone();
    match threads::contain(|| work.carry_out()) {
        Ok(()) | Err(Error::Interrupted) => work.record(Event::Finished { step }),
        Err(error) => work.abort(step, error),
    }
    Done { entries: work.entries, lease: work.lease }
}

impl<'b> Work<'_, 'b> {
    fn carry_out(&mut self) -> Result<()> {
        let result = match &self.job.step {
            Step::Rebase { onto } => self.rebase(onto),
            Step::Dev { duty, corrections } => self.develop(*duty, *corrections),
            Step::Checks => self.check(),
            Step::LintFix => self.lint_fix(),
            Step::Predict => self.predict(),
            Step::Review { reviewer } => self.review(reviewer),
            Step::Qa => self.qa(),
            Step::Diagnose => self.diagnose(),
            Step::Stage => self.stage(),
            Step::Land => self.land(),
            Step::Forge(step) => self.on_forge(*step),
            Step::Retro => self.retro(),
        };
        match result {
            Err(Error::Forge(error)) => self.blame_forge(error),
            other => other,
        }
    }

    /// Leaves the step as a crash would: the next attempt finds its worktree, reads its receipt, and records it then.
    fn abort(&mut self, step: Step, error: Error) {
        (self.entries, self.lease) = (Vec::new(), None);
        let error = disk::root_cause(self.shop.project, error);
        if matches!(error, Error::DiskFull { .. }) {
            self.entries.push((None, Event::RunPaused { reason: error.to_string() }));
        }
        let reason = self.shop.host.redactor().redact(&format!("its {} step could not finish: {error}", step.name()));
        self.record(Event::Aborted { step, reason });
    }

    fn record(&mut self, event: Event) {
        self.entries.push((Some(self.item.key.clone()), event));
    }

    fn head(&self) -> Result<&'b Head> {
        self.item.head.as_ref().ok_or_else(|| Error::refused("the item has no work yet", "run `shipwheel loop`"))
    }

    /// The next turn of the agent that plays `role`.
    fn call(&self, role: Role, name: Option<&str>) -> Result<Call<'b>> {
        Ok(Call {
            project: self.shop.project,
            host: &self.shop.host,
            agent: self.shop.cast.player(role, name)?,
            role,
            item: self.item,
            readable: Vec::new(),
            budget_usd: self.job.budget_usd,
            cancel: &self.job.cancel,
            on_activity: self.on_activity,
        })
    }

    /// Takes a worktree at the item's head for this turn, and does `turn` in it.
    fn in_worktree(&mut self, call: &Call, turn: impl FnOnce(&mut Self, &Lease) -> Result<()>) -> Result<()> {
        let (commit, id) = (&self.head()?.commit, call.id());
        let mut lease = self.shop.agent_pool.lease(commit, Some(&id))?;
        if !lease.resumed {
            if call.role.access() == Access::Write {
                // If `setup` fails, the checks will say so, and this may be the turn that repairs it.
                self.shop.prepare(&lease, commit, &self.job.cancel)?;
            }
            lease.begin(&id)?;
        }
        let result = turn(self, &lease);
        self.lease = Some(lease);
        result
    }

    /// The agent's verdict. Without one, what went wrong has been recorded.
    fn ask<V: DeserializeOwned + JsonSchema>(
        &mut self,
        call: &Call,
        brief: &Brief,
        cwd: &Path,
        may_reuse: bool,
    ) -> Result<Option<V>> {
        let brief = &self.informed(brief)?;
        let reply = call.ask(brief, &verdict::schema::<V>(), cwd, may_reuse)?;
        self.record(call.spent(brief, &reply));
        let parsed = match reply.outcome {
            Outcome::Answer(answer) => verdict::parse(answer),
            Outcome::Failed(failure) => Err(failure),
            Outcome::OverBudget | Outcome::Cancelled => return Ok(None),
        };
        Ok(parsed.map_err(|failure| self.stumble(call, failure)).ok())
    }

    fn stumble(&mut self, call: &Call, failure: Failure) {
        self.record(Event::Stumbled { role: call.role, provider: call.agent.provider_key(), failure });
    }
}
