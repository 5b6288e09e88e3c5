//! Asks one read-only role outside the loop. It takes neither the engine's lock nor its worktrees, so it works while a
//! run does, and it recovers from failures by the same rules.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use shipwheel_agents::brief::{Brief, Prompts};
use shipwheel_agents::{Agent, Cancel, Host, Outcome, Reply};
use shipwheel_core::event::{Event, Millis, Record};
use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::ids::{ItemId, ItemKey, Oid};
use shipwheel_core::item::Item;
use shipwheel_core::role::Role;
use shipwheel_core::rules::Rules;
use shipwheel_core::state::State;
use shipwheel_core::task::Task;
use shipwheel_core::text::fingerprint;
use shipwheel_core::usage::Usage;
use shipwheel_core::{recovery, verdict};

use super::cast::Cast;
use super::receipt::{Receipt, Wallet};
use super::turn::{Call, readers_verdict};
use crate::clock::{now, sleep_until};
use crate::documents::narrate;
use crate::error::{Error, Result};
use crate::journal::Journal;
use crate::lock;
use crate::observer::Observer;
use crate::project::Project;
use crate::worktree::pool::{Lease, Pool};

pub struct Consultant<'a> {
    pub project: &'a Project,
    pub prompts: Prompts,
    pub observer: &'a dyn Observer,
    host: Host,
    cancel: &'a Cancel,
    wallet: Wallet,
}

pub struct Request<'a> {
    pub brief: Brief,
    /// The journaled item that the cost is put down to.
    pub item: Option<&'a ItemKey>,
    /// By default, whoever plays the brief's role.
    pub agent: Option<&'a Agent>,
    /// What the role gets a copy of. By default, the commit that is checked out.
    pub commit: Option<&'a Oid>,
    /// The same when a command that was killed is run again, and asks the same. By default, all of the brief.
    pub gist: String,
}

impl<'a> Request<'a> {
    pub fn new(brief: Brief, item: Option<&'a ItemKey>) -> Self {
        Self { gist: format!("{}\0{}", brief.system, brief.prompt), brief, item, agent: None, commit: None }
    }
}

impl<'a> Consultant<'a> {
    pub fn new(project: &'a Project, observer: &'a dyn Observer, cancel: &'a Cancel) -> Result<Self> {
        let (prompts, host) = (Prompts::load(&project.repo.checkout)?, project.host()?);
        Ok(Self { prompts, host, project, observer, cancel, wallet: Wallet::default() })
    }

    /// The role's verdict, as `accept` takes it. What `accept` objects to goes back to the role, as a bad verdict.
    ///
    /// Ends in [`Error::GaveUp`] when the retries are used up, and in [`Error::Paused`] when it takes a person to go on.
    pub fn ask<V: DeserializeOwned + JsonSchema, T>(
        &self,
        request: &Request,
        accept: impl Fn(V) -> Result<T, String>,
    ) -> Result<T> {
        self.ask_dated(request, accept).map(|(accepted, _)| accepted)
    }

    /// With the time at which the role answered, which is before this call if a killed command had asked already.
    pub fn ask_dated<V: DeserializeOwned + JsonSchema, T>(
        &self,
        request: &Request,
        accept: impl Fn(V) -> Result<T, String>,
    ) -> Result<(T, Millis)> {
        let (project, role) = (self.project, request.brief.role);
        let agent = match request.agent {
            Some(agent) => agent.clone(),
            None => Cast::new(project, &[role])?.player(role, None)?.clone(),
        };
        let commit = request.commit.cloned().map_or_else(|| self.checked_out(), Ok)?;
        let (pool, _lock) = self.own_pool()?;
        let (mut journal, mut setbacks) = (project.journal()?, Setbacks::default());
        let (mut brief, mut spent) = (request.brief.clone(), Usage::default());
        let budget = project.config.limits.item_usd.min(project.config.limits.run_usd);
        while spent.charged_usd() < budget {
            let item = request.item.and_then(|key| journal.state().item(key)).cloned();
            let item = item.unwrap_or_else(|| stand_in(role));
            let call = Call {
                project,
                host: &self.host,
                agent: &agent,
                role,
                item: &item,
                readable: Vec::new(),
                budget_usd: budget - spent.charged_usd(),
                cancel: self.cancel,
                on_activity: &|what| self.observer.activity(&item.key, what),
            };
            let lease = pool.lease(&commit, None)?;
            let Receipt { reply, at, .. } = self.take_turn::<V>(request, &call, &brief, &lease, &mut journal)?;
            spent += reply.usage;
            let mut rejected = String::new();
            let failure = match reply.outcome {
                Outcome::Cancelled => return Err(Error::Interrupted),
                Outcome::OverBudget => break,
                Outcome::Failed(failure) => failure,
                Outcome::Answer(answer) => {
                    rejected = answer.to_string();
                    let verdict = readers_verdict(answer, &lease)?;
                    match verdict.and_then(|verdict| accept(verdict).map_err(Failure::bad_verdict)) {
                        Ok(accepted) => return Ok((accepted, at)),
                        Err(failure) => failure,
                    }
                }
            };
            if !failure.class.is_outage() {
                brief = request.brief.clone();
                brief.material("Your last answer, to correct", &rejected);
                brief.material("Why your last attempt at this turn did not count", &failure.to_string());
            }
            self.recover(&mut setbacks, &call, failure)?;
        }
        Err(Error::Paused(format!("{role} has used its budget of ${budget:.2} (limits.item_usd and limits.run_usd)")))
    }

    /// The reply, with its cost in the journal. It is the one that a killed command got, if there was one.
    fn take_turn<V: JsonSchema>(
        &self,
        request: &Request,
        call: &Call,
        brief: &Brief,
        lease: &Lease,
        journal: &mut Journal,
    ) -> Result<Receipt> {
        let question = fingerprint(format!("{} {} {} {}", call.role, call.agent.name, call.item.key, request.gist));
        let place = self.wallet.place_for(&self.project.journal_dir().join("receipts"), &question);
        let spent = |reply: &Reply| [(request.item.cloned(), call.spent(brief, reply))];
        if let Some(kept) = Receipt::read(&place)? {
            if !kept.is_counted(call.role, journal)? {
                journal.append(spent(&kept.reply))?;
            }
            if kept.answers(&question) {
                return Ok(kept);
            }
        }
        let schema = verdict::schema::<V>();
        let receipt = call.ask_afresh(brief, &schema, &lease.path, (&place, &question), Usage::default())?;
        journal.append(spent(&receipt.reply)).map(|()| receipt)
    }

    /// Returns when it is time to ask again.
    fn recover(&self, setbacks: &mut Setbacks, call: &Call, failure: Failure) -> Result<()> {
        let count = setbacks.counts.entry(failure.class).or_default();
        *count += 1;
        if failure.class.retries().is_some_and(|retries| *count > retries) {
            return Err(Error::GaveUp { role: call.role, failure });
        }
        let stumbled = Event::Stumbled { role: call.role, provider: call.agent.provider_key(), failure };
        setbacks.note(stumbled, self.observer);
        let limits = &self.project.config.limits;
        let rules = Rules { rate_limit_wait: limits.rate_limit_wait, max_wait: limits.max_wait, ..Rules::default() };
        match recovery::review_run(&setbacks.state.run, &rules) {
            Some(Event::RunPaused { reason }) => return Err(Error::Paused(reason)),
            Some(backed_off @ Event::BackedOff { until, .. }) => {
                setbacks.note(backed_off, self.observer);
                sleep_until(until, self.cancel)?;
            }
            _ => {}
        }
        if self.cancel.is_cancelled() { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// A project can be planned before its first commit.
    fn checked_out(&self) -> Result<Oid> {
        let repo = &self.project.repo;
        if let Some(head) = repo.resolve("HEAD")? {
            return Ok(head);
        }
        repo.empty_commit()
    }

    /// A pool of one worktree that no other process is using, and the lock that keeps it so.
    fn own_pool(&self) -> Result<(Pool, File)> {
        let mut number = 0;
        loop {
            let name = format!("aside{number}");
            if let Some(lock) = lock::try_named(&self.project.journal_dir(), &name)? {
                return Ok((Pool::open(&self.project.repo, &self.project.state_dir(), &name, 1, "", |_| false)?, lock));
            }
            number += 1;
        }
    }
}

/// The failures of one request. They stay out of the journal, where they would count against a run or an item.
#[derive(Default)]
struct Setbacks {
    counts: BTreeMap<FailureClass, u32>,
    state: State,
}

impl Setbacks {
    fn note(&mut self, event: Event, observer: &dyn Observer) {
        let record = Record { seq: 0, at: now(), item: None, event };
        self.state.apply(&record);
        observer.remark(&narrate(&record, None).unwrap_or_default());
    }
}

/// Names the transcript of a turn that belongs to no item.
fn stand_in(role: Role) -> Arc<Item> {
    let task = Task { source: "project".into(), id: ItemId::new(role.name()), ..Task::default() };
    Arc::new(Item::new(task.key(), task.into()))
}
