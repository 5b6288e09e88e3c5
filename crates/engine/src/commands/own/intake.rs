//! Turns what is in a person's checkout into the events that hand it in.

use std::collections::{BTreeSet, HashMap};

use shipwheel_agents::Cancel;
use shipwheel_core::events::{Entry, Event, Head, Outcome, OwnCommand, Submission};
use shipwheel_core::ids::{ItemId, ItemKey, Oid};
use shipwheel_core::item::Item;
use shipwheel_core::plan::Plan;
use shipwheel_core::rules::Rules;
use shipwheel_core::state::State;
use shipwheel_core::text::{head, short_fingerprint};

use crate::commands::own::checkout::{self, Position};
use crate::commands::own::scope::Scope;
use crate::commands::own::{intent, keep, lineage};
use crate::exec::{Executor, Site};
use crate::journal::Journal;
use crate::project::Project;
use crate::run::driver;
use crate::run::observer::Observer;
use crate::run::pipeline::Pipeline;
use crate::run::replaced::charge_replaced;
use crate::system::lock::EngineLock;
use crate::workspace::pool;
use crate::{Error, Result};

const FILES_BYTES: usize = 2000;

/// One person's command at a time has this. It has worktrees of its own, so a running engine is no obstacle.
pub struct Intake<'a> {
    project: &'a Project,
    executor: Executor<'a>,
    pub journal: Journal,
}

/// Nothing in this has been journaled.
pub struct Handover {
    pub at: Position,
    /// `None` when there are no changes.
    pub key: Option<ItemKey>,
    pub entries: Vec<Entry>,
    /// Files whose edits were left out, because only commits were asked for.
    pub uncommitted: Vec<String>,
}

impl<'a> Intake<'a> {
    pub fn open(project: &'a Project, lock: &EngineLock) -> Result<Self> {
        let (journal, repo) = (project.journal()?, project.repo.under(lock.effects.clone()));
        let is_unfinished = &pool::unfinished_in(journal.state());
        let executor = Executor::open(project, Site { repo, pools: "own-", base: String::new(), is_unfinished })?;
        Ok(Self { project, executor, journal })
    }

    /// Takes the item through the steps that only judge it. That needs no queue, so it goes on beside the engine.
    pub fn judge(&mut self, key: &ItemKey, rules: Rules, observer: &dyn Observer, interrupt: &Cancel) -> Result<()> {
        let Self { project, executor, journal } = self;
        let plan = Plan::new(journal.state().item(key).map(|item| (item.as_ref(), true)).as_slice());
        let mut pipeline = Pipeline::new(project, observer, executor.host(), rules.clone(), plan)?;
        let run = journal.side_run(|journal| {
            charge_replaced(project, journal, &rules, |item| item.key == *key)?;
            driver::drive(&mut pipeline, journal, executor, observer, interrupt)
        })?;
        if interrupt.is_cancelled() {
            return Err(Error::Interrupted);
        }
        journal.append(run.pause.map(|reason| (Some(key.clone()), Event::Parked { reason })))
    }

    pub fn examine(&mut self, command: OwnCommand, scope: &Scope) -> Result<Handover> {
        let (project, repo) = (self.project, &self.project.repo);
        let id = intent::id(&checkout::branch(repo)?);
        self.notice_landing(&id)?;
        let earlier = self.journal.state().find(&id).map(AsRef::as_ref).filter(|item| item.takes_submissions());
        if let Some(item) = earlier {
            keep::restore(project, item)?;
        }

        let snapshot = checkout::snapshot(project)?;
        let takes_commits = scope.committed || command == OwnCommand::Land;
        let read = |earlier| self.read(scope, earlier, Some(&snapshot).filter(|_| !takes_commits));
        let (mut at, mut head) = read(earlier)?;
        let continued = match earlier {
            Some(item) if lineage::continues(repo, item, &head, &at)? => Some(item),
            Some(_) => {
                (at, head) = read(None)?;
                None
            }
            None => {
                let moved = lineage::moved_here(repo, self.journal.state(), &id, &head)?;
                if let Some(item) = moved {
                    keep::restore(project, item)?;
                }
                moved
            }
        };
        let is_empty = lineage::is_empty(repo, &head, &at)?;
        let uncommitted = repo.changed_paths(&head.tree, &snapshot)?;

        // Seeing nothing in part of the work does not show that the rest is gone.
        let is_over = if is_empty { !at.is_partial && uncommitted.is_empty() } else { continued.is_none() };
        let outcome = Outcome::Skipped { reason: "that work has been merged, or is no longer on the branch".into() };
        let ended = earlier.filter(|_| is_over).map(|item| (Some(item.key.clone()), Event::Ended { outcome }));
        let mut handover = Handover { at, key: None, entries: ended.into_iter().collect(), uncommitted };
        if !is_empty {
            self.submit(&mut handover, command, scope, continued, head)?;
        }
        Ok(handover)
    }

    /// A `land` may have been killed after it moved the base, before it recorded that for the work or for its issue.
    fn notice_landing(&mut self, id: &ItemId) -> Result<()> {
        let (repo, state) = (&self.project.repo, self.journal.state());
        let Some(item) = state.find(id) else { return Ok(()) };
        let Some(submission) = item.own.submission.as_ref().filter(|given| given.command == OwnCommand::Land) else {
            return Ok(());
        };
        let mut shipped = HashMap::new();
        for base in checkout::tips(repo, &submission.base)? {
            shipped.extend(repo.shipped(&base)?);
        }
        let Some(commit) = shipped.get(&item.key) else { return Ok(()) };
        let outcome = Outcome::Shipped { commit: commit.clone() };
        let unrecorded = state.items().filter(|item| shipped.get(&item.key) == Some(commit) && !item.is_done());
        let ended = unrecorded.map(|item| (Some(item.key.clone()), Event::Ended { outcome: outcome.clone() }));
        self.journal.append(ended.collect::<Vec<_>>())
    }

    /// The patch: their commits, and `snapshot` on top of them.
    fn read(&self, scope: &Scope, item: Option<&Item>, snapshot: Option<&Oid>) -> Result<(Position, Head)> {
        let (repo, earlier) = (&self.project.repo, item.and_then(|item| item.own.submission.as_ref()));
        let chosen = earlier.filter(|earlier| earlier.is_base_chosen).map(|earlier| earlier.base.as_str());
        let mut at = Position::find(self.project, scope.base.as_deref(), chosen)?;
        lineage::skip_landed_commits(repo, self.journal.state(), &mut at)?;
        if let (Some(item), Some(snapshot)) = (item, snapshot) {
            lineage::keep_blocked_commits(repo, item, snapshot, &mut at)?;
        }
        let committed = repo.tree_of(&at.tip)?;
        let commit = match (snapshot.filter(|tree| **tree != committed), earlier) {
            (None, _) => at.tip.clone(),
            // Answers that were paid for and never journaled are kept by commit.
            (Some(tree), Some(earlier))
                if (&earlier.head.tree, &earlier.tip) == (tree, &at.tip) && repo.has(&earlier.head.commit)? =>
            {
                earlier.head.commit.clone()
            }
            (Some(tree), _) => repo.commit(tree, &at.tip, "Uncommitted changes")?,
        };
        let head = self.executor.patches.measure(&at.fork, commit, earlier.map(|earlier| &earlier.head))?;
        Ok((at, head))
    }

    fn submit(
        &self,
        handover: &mut Handover,
        command: OwnCommand,
        scope: &Scope,
        continued: Option<&Item>,
        work: Head,
    ) -> Result<()> {
        let (project, repo, at) = (self.project, &self.project.repo, &handover.at);
        let asked = scope.issue.as_ref().map(|id| intent::issue(project, id)).transpose()?;
        let remembered = continued.and_then(|item| item.own.submission.as_ref()?.issue.as_ref());
        // At `land`, naming an issue is the person's word that this ships it. It does not undo the review.
        let issue = asked.clone().filter(|_| command != OwnCommand::Land);
        let issue = issue.or_else(|| intent::implied_issue(project, remembered, &at.branch));

        let messages = intent::messages(repo, &at.fork, &at.tip)?;
        let fresh = || {
            let unique = short_fingerprint(format!("{} {}", work.commit, self.journal.state().seq));
            ItemId::new(&format!("{}@{unique}", at.branch))
        };
        let lineage = continued.and_then(|item| item.task.key_id.clone()).unwrap_or_else(fresh);
        let task = intent::task(&at.branch, lineage, issue.as_ref().map(|issue| &*issue.task), &messages);
        let mut account = intent::account(&messages, &task.title);
        if work.commit != at.tip {
            let files = repo.changed_paths(&at.tip, &work.commit)?.join(", ");
            account += &format!("\n\nNot committed yet, so described by no message: {}", head(&files, FILES_BYTES));
        }
        let (seen, is_reviewed) =
            continued.map_or(Ok((None, false)), |item| lineage::since_review(repo, item, &work))?;
        let to_ship = asked.or(issue.clone());
        let submission = Submission {
            command,
            head: work,
            tip: at.tip.clone(),
            base: at.base.clone(),
            is_base_chosen: at.is_base_chosen,
            issue: issue.as_ref().map(|issue| issue.task.id.clone()),
            account,
            trailers: intent::trailers(&messages, to_ship.as_deref()),
            seen,
            is_reviewed,
        };

        if let Some(issue) = to_ship.filter(|_| command == OwnCommand::Land) {
            handover.entries.push((Some(issue.key.clone()), Event::Planned { task: issue.task.clone() }));
        }
        let key = task.key();
        let planned = continued.is_none_or(|item| *item.task != task).then(|| Event::Planned { task: task.into() });
        let events = planned.into_iter().chain([Event::Submitted { submission: submission.into() }]);
        handover.entries.extend(events.map(|event| (Some(key.clone()), event)));
        handover.key = Some(key);
        Ok(())
    }

    /// The state that handing this in would lead to.
    pub fn foresee(&self, handover: &Handover) -> State {
        let mut state = self.journal.state().clone();
        state.suppose(handover.entries.iter().cloned());
        state
    }

    pub fn hand_in(&mut self, handover: &Handover) -> Result<()> {
        self.journal.append(handover.entries.iter().cloned())?;
        self.keep(handover)
    }

    pub fn keep(&self, handover: &Handover) -> Result<()> {
        let keys: BTreeSet<_> = handover.entries.iter().filter_map(|(key, _)| key.as_ref()).collect();
        let mut items = keys.into_iter().filter_map(|key| self.journal.state().item(key));
        items.try_for_each(|item| keep::save(self.project, item))
    }
}
