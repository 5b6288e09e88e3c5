//! Joins a source's tasks with the journal and the base branch's history into a plan.

mod base;
pub(crate) mod carry_over;
pub(crate) mod filing;
pub(crate) mod forge;
pub mod goal;
pub mod reading;
pub mod source;

use std::cell::LazyCell;
use std::collections::HashSet;
use std::sync::Arc;

use shipwheel_core::events::{Entry, Event, ForgeEvent, Outcome};
use shipwheel_core::identity::{self, Identified};
use shipwheel_core::ids::{ItemId, ItemKey, Oid};
use shipwheel_core::item::Item;
use shipwheel_core::plan::Plan;
use shipwheel_core::shipped;
use shipwheel_core::state::State;
use shipwheel_core::status::{self, Row};
use shipwheel_core::task::{Task, TaskKind};
use shipwheel_core::text::slug;
use shipwheel_trackers::local::OWN_SOURCE;

use crate::backlog::base::Base;
use crate::backlog::carry_over::CarryOver;
use crate::backlog::source::{Source, read_files};
use crate::config::TrackerKind;
use crate::journal::redacted_task;
use crate::project::{Project, diffs};
use crate::system::threads;
use crate::{Error, Result};

/// Tasks as their source has them now, and which of them are asked for.
#[derive(Clone, Default, PartialEq)]
pub struct Backlog {
    pub(crate) tasks: Vec<Arc<Task>>,
    /// Where they can be read again. A goal has no such place.
    pub(crate) source: Option<Source>,
    /// The paths that say what is done, as patterns. A patch that changes one is held.
    pub(crate) held: Vec<String>,
}

/// A plan with the state that it was made from. Nothing in it has been written.
pub struct Survey {
    pub state: State,
    pub plan: Plan,
}

impl Backlog {
    pub fn new(tasks: Vec<Task>) -> Self {
        Self { tasks: tasks.into_iter().map(Arc::new).collect(), ..Self::default() }
    }

    /// The project's own issue files.
    pub fn local(project: &Project) -> Result<Self> {
        Ok(Self::new(read_files(project, None)?.tasks))
    }

    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    /// Finds each task's item, and the entries that bring the journal up to date with the tasks and with the history of
    /// `tip`. It applies them to `state`, and writes nothing.
    pub(crate) fn foresee(&self, project: &Project, state: &mut State, tip: Option<&Oid>) -> Result<Identified> {
        let tip = tip.filter(|_| !self.is_empty() || state.items().next().is_some());
        let history = tip.map(|tip| project.repo.history(tip)).transpose()?.unwrap_or_default();
        let Identified { keys, entries: mut planned } =
            identity::identify(&self.tasks, state, &history.traces, project);
        let redactor = LazyCell::new(|| project.redactor());
        planned.retain(|(key, event)| match (key.as_ref().and_then(|key| state.item(key)), event) {
            (Some(known), Event::Planned { task }) => known.task != redacted_task(task, &redactor),
            _ => true,
        });
        let mut entries = Vec::new();
        let mut take = |state: &mut State, news: Vec<Entry>| {
            state.suppose(news.iter().cloned());
            entries.extend(news);
        };
        take(state, planned);
        let Some(tip) = tip else { return Ok(Identified { keys, entries }) };

        let has_forge = project.config.tracker.kind != TrackerKind::Local;
        let found = state.items().filter_map(|item| {
            let commit = shipped::unrecorded(item, &history)?.clone();
            // The forge may still be owed a comment, a closed issue and a deleted branch.
            let event = match has_forge && item.landing.proposal.has_begun() {
                _ if has_forge && item.is_settling() => return None,
                true => Event::Forge(ForgeEvent::Merged { commit }),
                false => Event::Ended { outcome: Outcome::Shipped { commit } },
            };
            Some((Some(item.key.clone()), event))
        });
        let found = found.collect();
        take(state, found);
        if let Some(checkpoint) = CarryOver::find(project, &keys, &self.tasks) {
            take(state, checkpoint.entries(project, state, tip)?);
        }
        // The user's own branch need not have caught up with what a forge has merged.
        let mut on_this_base = Vec::new();
        for item in state.items().filter(|item| has_forge || item.landing.proposal.merged.is_none()) {
            if history.traces.contains_key(&item.key) || !diffs::has_no_known_change(&project.repo, item)? {
                on_this_base.push(item.as_ref());
            }
        }
        let base = Base::new(project, tip, &history, &on_this_base)?;
        let changes = shipped::reconcile(on_this_base.into_iter(), &base)?;
        take(state, changes);
        Ok(Identified { keys, entries })
    }

    /// The plan for a run, from what [`Self::foresee`] found.
    pub(crate) fn plan(&self, state: &State, keys: &[ItemKey]) -> Result<Plan> {
        let (current, others) = items(state, keys);
        let standing_alone = others.iter().filter(|item| stands_alone(item));
        let known: HashSet<_> = current.iter().chain(standing_alone).map(|item| &item.task.id).collect();
        match self.source.iter().flat_map(|source| &source.ids).find(|id| !known.contains(id)) {
            Some(id) => Err(no_such_item(id)),
            None => Ok(self.select(current, others, |item| self.asks_for(item), |_| false)),
        }
    }

    pub(crate) fn asks_for(&self, item: &Item) -> bool {
        let has_label = |wanted: &String| item.task.labels.iter().any(|label| slug(label) == slug(wanted));
        self.source.as_ref().is_none_or(|Source { ids, labels, .. }| {
            (ids.is_empty() || ids.contains(&item.task.id)) && labels.iter().all(has_label)
        })
    }

    /// `takes` picks among the items of these tasks, and `keeps` among the others.
    pub(crate) fn select(
        &self,
        current: Vec<&Item>,
        others: Vec<&Item>,
        takes: impl Fn(&Item) -> bool,
        keeps: impl Fn(&Item) -> bool,
    ) -> Plan {
        let Source { mut ids, takes_unfinished, .. } = self.source.clone().unwrap_or_default();
        ids.retain(|id| current.iter().all(|item| item.task.id != *id));
        let is_own = current.iter().any(|item| item.is_own());
        let mut items: Vec<_> = current.into_iter().map(|item| (item, takes(item) || item.is_settling())).collect();
        // A person's own steps run beside the engine, and must not take up its room.
        for item in others.into_iter().filter(|item| !item.is_own()) {
            let is_named = stands_alone(item) && ids.extract_if(.., |id| *id == item.task.id).count() > 0;
            let is_under_way = item.patch.head.is_some() && item.outcome.is_none() && item.progress.question.is_none();
            let is_carried_on = is_under_way && (stands_alone(item) && takes_unfinished || item.is_revert() && !is_own);
            items.push((item, is_named || is_carried_on || item.is_settling() || keeps(item)));
        }
        Plan::new(&items)
    }

    /// The plan that a run would make now.
    pub fn preview(&self, project: &Project) -> Result<Survey> {
        let mut state = project.journal_to_read()?.into_state();
        let keys = self.foresee(project, &mut state, tip_to_view(project).as_ref())?.keys;
        Ok(Survey { plan: self.plan(&state, &keys)?, state })
    }

    /// Every item: these tasks, and all else that the journal knows.
    pub fn survey(&self, project: &Project, state: State) -> Result<Survey> {
        self.survey_at(project, state, tip_to_view(project))
    }

    fn survey_at(&self, project: &Project, mut state: State, tip: Option<Oid>) -> Result<Survey> {
        let keys = self.foresee(project, &mut state, tip.as_ref())?.keys;
        let (current, others) = items(&state, &keys);
        // A revert that has landed needs no row, since the row of the reverted item tells of it.
        let others = others.into_iter().filter(|item| !(item.is_revert() && item.is_done()));
        let items: Vec<_> = current.into_iter().chain(others).map(|item| (item, true)).collect();
        Ok(Survey { plan: Plan::new(&items), state })
    }
}

/// A view is still useful with no base to land on.
fn tip_to_view(project: &Project) -> Option<Oid> {
    project.base().ok().map(|(_, tip)| tip)
}

/// The items with these keys, and the journal's others that still matter, newest first: those of other sources, and
/// those whose file is gone but whose work is not.
pub(crate) fn items<'a>(state: &'a State, keys: &[ItemKey]) -> (Vec<&'a Item>, Vec<&'a Item>) {
    let current: Vec<&Item> = keys.iter().filter_map(|key| state.item(key)).map(Arc::as_ref).collect();
    let keys: HashSet<_> = keys.iter().collect();
    let sources: HashSet<_> = current.iter().map(|item| item.task.source.as_str()).chain([OWN_SOURCE]).collect();
    let mut seen: HashSet<_> = current.iter().map(|item| (&item.task.source, &item.task.id)).collect();
    let others = state.items().rev().map(Arc::as_ref).filter(|item| !keys.contains(&item.key));
    let others = others.filter(|item| !item.identity.is_same && !goal::is_withdrawn(item));
    let others = others.filter(|item| {
        let matters =
            !sources.contains(item.task.source.as_str()) || item.outcome.is_some() || item.patch.head.is_some();
        // A step under way has to be cancelled, even if other work has taken its item's number.
        matters && seen.insert((&item.task.source, &item.task.id)) || !item.progress.running.is_empty()
    });
    (current, others.collect())
}

/// It has no file among the issues.
fn stands_alone(item: &Item) -> bool {
    matches!(item.task.kind, TaskKind::Goal | TaskKind::Feature)
}

impl Survey {
    /// Everything in the project, as `status` shows it.
    pub fn of(project: &Project) -> Result<Self> {
        let replay = || Ok(project.journal_to_read()?.into_state());
        let ((backlog, tip), state) = threads::both(|| Ok((Backlog::local(project)?, tip_to_view(project))), replay)?;
        backlog.survey_at(project, state, tip)
    }

    pub fn rows(&self) -> Vec<Row> {
        status::rows(&self.state, &self.plan)
    }

    /// The item that a person means by `id`. Where sources share an id, that is the one that asks, or was worked on last.
    pub fn item(&self, id: &ItemId) -> Result<&Arc<Item>> {
        let planned: HashSet<_> = self.plan.nodes.iter().map(|node| &node.key).collect();
        let named = self.state.items().filter(|item| item.task.id == *id && planned.contains(&item.key));
        named
            .max_by_key(|item| (item.progress.question.is_some(), item.progress.last_step.is_some()))
            .ok_or_else(|| no_such_item(id))
    }
}

fn no_such_item(id: &ItemId) -> Error {
    Error::refused(format!("there is no item {id}"), "`shipwheel status` lists the items")
}
