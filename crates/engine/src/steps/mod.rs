//! Carries out the steps that the core decides on. A step takes its item as it was when the step began, and gives back
//! events; it decides nothing about what comes next.

mod branch;
mod dev;
mod enclose;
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
use shipwheel_agents::{Agent, Cancel, Outcome};
use shipwheel_core::event::{Entry, Event, Head, Step};
use shipwheel_core::failure::Failure;
use shipwheel_core::item::Item;
use shipwheel_core::role::{Access, Role};
use shipwheel_core::verdict;

pub(crate) use branch::{may_move_branch, retire_branch};
pub(crate) use judge::abridged;

use crate::error::{Error, Result};
use crate::pool::Lease;
use crate::turn::Call;
use crate::workshop::Workshop;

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
    /// An agent's worktree, which must stay as it is until the entries are in the journal.
    pub lease: Option<Lease<'a>>,
    /// The step could not finish, so its worktree is kept for the next run.
    pub aborted: bool,
}

/// A step under way.
struct Work<'a, 'b> {
    shop: &'a Workshop<'a>,
    job: &'b Assignment,
    item: &'b Item,
    on_activity: &'b (dyn Fn(&str) + Sync),
    entries: Vec<Entry>,
    lease: Option<Lease<'a>>,
}

pub fn perform<'a>(shop: &'a Workshop<'a>, job: &Assignment, on_activity: &(dyn Fn(&str) + Sync)) -> Done<'a> {
    let mut work = Work { shop, job, item: &job.item, on_activity, entries: Vec::new(), lease: None };
    let result = match &job.step {
        Step::Rebase { onto } => work.rebase(onto),
        Step::Dev { duty, corrections } => work.develop(*duty, *corrections),
        Step::Checks => work.check(),
        Step::LintFix => work.lint_fix(),
        Step::Predict => work.predict(),
        Step::Review { reviewer } => work.review(reviewer),
        Step::Qa => work.qa(),
        Step::Diagnose => work.diagnose(),
        Step::Stage => work.stage(),
        Step::Land => work.land(),
        Step::Forge(step) => work.on_forge(*step),
        Step::Retro => work.retro(),
    };
    let result = match result {
        Err(Error::Forge(error)) => work.blame_forge(error),
        other => other,
    };
    let step = job.step.clone();
    let aborted = match result {
        Ok(()) | Err(Error::Interrupted) => None,
        Err(error) => Some(shop.host.redactor().redact(&format!("its {} step could not finish: {error}", step.name()))),
    };
    let ending = match aborted.clone() {
        None => Event::Finished { step },
        Some(reason) => {
            // The next attempt reads the turn's receipt, and records it then.
            work.entries.clear();
            Event::Aborted { step, reason }
        }
    };
    work.record(ending);
    Done { entries: work.entries, lease: work.lease, aborted: aborted.is_some() }
}

impl<'a: 'b, 'b> Work<'a, 'b> {
    fn record(&mut self, event: Event) {
        self.entries.push((Some(self.item.key.clone()), event));
    }

    fn head(&self) -> Result<&'b Head> {
        self.item.head.as_ref().ok_or_else(|| Error::refused("the item has no work yet", "run `shipwheel loop`"))
    }

    /// The next turn of the agent that plays `role`; of several, the one with this name.
    fn call(&self, role: Role, name: Option<&str>) -> Result<Call<'b>> {
        let is_wanted = |agent: &&Agent| name.is_none_or(|name| agent.name == name);
        let agent = self.shop.cast.agents(role).iter().find(is_wanted);
        Ok(Call {
            project: self.shop.project,
            host: &self.shop.host,
            agent: agent.ok_or_else(|| Error::refused(format!("no agent plays {role}"), "name one under [roles]"))?,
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
        let lease = self.shop.agent_pool.lease(commit, Some(&id))?;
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
