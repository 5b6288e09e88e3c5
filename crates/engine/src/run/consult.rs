//! Asks one read-only role outside the pipeline, in a side run. It takes neither the engine's lock nor its worktrees,
//! so it works while the engine does.

use std::collections::BTreeSet;
use std::fs::File;
use std::sync::{Arc, Mutex, PoisonError};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use shipwheel_agents::brief::Prompts;
use shipwheel_agents::{Agent, Cancel};
use shipwheel_core::brief::Brief;
use shipwheel_core::events::{Event, Millis};
use shipwheel_core::ids::{ItemId, ItemKey, Oid};
use shipwheel_core::item::Item;
use shipwheel_core::job::{Job, JobOutcome, TurnJob, TurnOutcome, Workspace};
use shipwheel_core::order::{Decision, Order};
use shipwheel_core::plan::Plan;
use shipwheel_core::role::Role;
use shipwheel_core::rules::Rules;
use shipwheel_core::run::{Run, RunError};
use shipwheel_core::schedule::{consultation, fallback};
use shipwheel_core::state::State;
use shipwheel_core::task::Task;
use shipwheel_core::text::fingerprint;
use shipwheel_core::{conclude, verdict};

use crate::exec::{Executor, Site};
use crate::journal::{Journal, Writer};
use crate::project::rules::{Options, rules};
use crate::project::{Project, agents};
use crate::run::driver::{self, Agenda};
use crate::run::observer::Observer;
use crate::system::clock::now;
use crate::system::{failpoint, files, lock};
use crate::{Error, Result};

pub struct Consultant<'a> {
    pub project: &'a Project,
    pub prompts: Prompts,
    pub observer: &'a dyn Observer,
    interrupt: &'a Cancel,
    executor: Executor<'a>,
    /// Keeps other processes out of the executor's worktree.
    _lock: File,
    /// The receipts of this command. They go when it ends, so only a crash leaves any for the next.
    receipts: Mutex<Vec<String>>,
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
    pub fn new(project: &'a Project, observer: &'a dyn Observer, interrupt: &'a Cancel) -> Result<Self> {
        let prompts = Prompts::load(&project.repo.checkout)?;
        prompts.left_out().iter().for_each(|warning| observer.remark(warning));
        let (pools, lock) = lock::free_pools(&project.journal_dir(), "side", "reader")?;
        let site = Site { repo: project.repo.clone(), pools: &pools, base: String::new(), is_unfinished: &|_| false };
        let executor = Executor::open(project, site)?;
        Ok(Self { project, prompts, observer, interrupt, executor, _lock: lock, receipts: Mutex::default() })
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
        let agent =
            request.agent.cloned().map_or_else(|| agents::playing(project, role).map(|mut all| all.remove(0)), Ok)?;
        let mut consultation = Consultation {
            consultant: self,
            request,
            rules: Rules {
                agents: [(role, vec![agents::name_of(&agent)])].into(),
                // An agent that was asked for by name has no stand-in.
                fallback: if request.agent.is_some() {
                    Vec::new()
                } else {
                    agents::fallback(project)?.iter().map(agents::name_of).collect()
                },
                ..rules(project, &Options::default(), &[])?
            },
            commit: request.commit.cloned().map_or_else(|| self.checked_out(), Ok)?,
            schema: verdict::schema::<V>(),
            accept: &|turn| {
                let verdict = turn.verdict().filter(|_| matches!(turn.reply, Some(Ok(_))))?;
                Some(verdict.map_err(|failure| failure.message).and_then(&accept))
            },
            rejected: String::new(),
            accepted: None,
        };
        let mut journal = project.journal()?;
        let run = journal.side_run(|journal| {
            driver::drive(&mut consultation, journal, &self.executor, self.observer, self.interrupt)
        })?;
        consultation.accepted.ok_or_else(|| match (consultation::given_up(&run), &run.error, &run.pause) {
            (Some(failure), ..) => Error::GaveUp { role, failure: failure.clone() },
            (_, Some(RunError { problem, hint }), _) if !self.interrupt.is_cancelled() => Error::refused(problem, hint),
            (.., Some(reason)) => Error::Paused(reason.clone()),
            _ => Error::Interrupted,
        })
    }

    /// A project can be planned before its first commit.
    fn checked_out(&self) -> Result<Oid> {
        self.project.repo.resolve("HEAD")?.map_or_else(|| self.project.repo.empty_commit(), Ok)
    }

    /// Asking the same again gives another name, and the next command gets the same ones.
    fn receipt_for(&self, question: &str) -> String {
        let mut receipts = self.receipts.lock().unwrap_or_else(PoisonError::into_inner);
        let name = format!("{question}-{}", receipts.len());
        receipts.push(name.clone());
        name
    }
}

impl Drop for Consultant<'_> {
    fn drop(&mut self) {
        for name in self.receipts.get_mut().unwrap_or_else(PoisonError::into_inner) {
            // At worst, the same question gets the same answer once more.
            let _ = failpoint::around("receipt", || files::remove(&self.project.receipt(name)));
        }
    }
}

/// The agenda of one request.
struct Consultation<'a, T> {
    consultant: &'a Consultant<'a>,
    request: &'a Request<'a>,
    rules: Rules,
    commit: Oid,
    schema: Value,
    accept: &'a Accept<'a, T>,
    /// The last answer, if it did not count.
    rejected: String,
    accepted: Option<(T, Millis)>,
}

/// What is made of a turn's answer, or the objection to it. `None` when it has none.
type Accept<'a, T> = dyn Fn(&TurnOutcome) -> Option<Result<T, String>> + 'a;

impl<T> Agenda for Consultation<'_, T> {
    fn decide(&self, _: &State, run: &Run) -> Decision {
        match self.accepted {
            Some(_) => Decision::default(),
            None => consultation::decide(run, self.request.brief.role, self.request.item, &self.rules, now()),
        }
    }

    fn job(&mut self, journal: &Journal, order: &Order) -> Result<Job> {
        let (run, mut brief) = (journal.run(), self.request.brief.clone());
        if let Some(failure) = run.failures.iter().rfind(|failure| !failure.class.is_outage()) {
            brief.material("Your last answer, to correct", &self.rejected);
            brief.material("Why your last attempt at this turn did not count", &failure.to_string());
        }
        let (role, usual) = (brief.role, &self.rules.agents(brief.role)[0]);
        let agent = &fallback::choose(usual, run, &self.rules, now()).unwrap_or(usual).name;
        let item =
            self.request.item.and_then(|key| journal.state().item(key)).cloned().unwrap_or_else(|| stand_in(role));
        let question = fingerprint(format!("{role} {agent} {} {}", item.key, self.request.gist));
        let workspace = Workspace::Read { commit: self.commit.clone(), artifacts: BTreeSet::new() };
        let job =
            TurnJob::new(&item, agent, brief, self.schema.clone(), workspace, run.reserved_for(None, &order.step()));
        Ok(Job::Turn(TurnJob { receipt: Some(self.consultant.receipt_for(&question)), question, ..job }.into()))
    }

    fn conclude(&mut self, writer: &mut Writer, order: &Order, mut outcome: JobOutcome) -> Result<()> {
        if let JobOutcome::Turn(turn) = &mut outcome {
            match &turn.reply {
                Some(Ok(answer)) => self.rejected = answer.to_string(),
                Some(Err(failure)) if !failure.class.is_outage() => self.rejected.clear(),
                _ => {}
            }
            match (self.accept)(turn) {
                Some(Ok(accepted)) => self.accepted = Some((accepted, turn.answered_at)),
                Some(Err(objection)) => turn.objection = Some(objection),
                None => {}
            }
        }
        writer.append(conclude::outcome(writer.state(), writer.run(), &self.rules, order, outcome))
    }

    fn publish(&mut self, journal: &mut Journal) {
        let mut news = journal.news();
        news.retain(|news| {
            matches!(news.record.event, Event::Stumbled { .. } | Event::BackedOff { .. } | Event::StoodIn { .. })
        });
        self.consultant.observer.recorded(&news, journal.state(), &Plan::default());
    }
}

/// Names the transcript of a turn that belongs to no item.
fn stand_in(role: Role) -> Arc<Item> {
    let task = Task { source: "project".into(), id: ItemId::new(role.name()), ..Task::default() };
    Arc::new(Item::new(task.key(), task.into()))
}
