//! Joins a source's tasks with the journal and the base branch's history into a plan.

pub(crate) mod carry_over;
pub mod goal;
pub mod source;

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use shipwheel_core::events::{Entry, Event, ForgeEvent, Outcome};
use shipwheel_core::ids::{ItemId, ItemKey, Oid};
use shipwheel_core::item::Item;
use shipwheel_core::plan::Plan;
use shipwheel_core::state::State;
use shipwheel_core::status::{self, Row};
use shipwheel_core::task::{Task, TaskKind};
use shipwheel_core::text::slug;
use shipwheel_trackers::dependencies::Repository;
use shipwheel_trackers::local;
use shipwheel_trackers::local::OWN_SOURCE;

use self::carry_over::CarryOver;
use crate::config::TrackerKind;
use crate::error::{Error, Result};
use crate::journal::redacted_task;
use crate::project::Project;
use crate::threads;

/// Tasks as their source has them now, and which of them are asked for.
#[derive(Clone, Default, PartialEq)]
pub struct Backlog {
    pub(crate) tasks: Vec<(ItemKey, Arc<Task>)>,
    /// Empty for all.
    pub ids: Vec<ItemId>,
    /// A task needs every one of these.
    pub labels: Vec<String>,
    /// Goals and features that were left under way are asked for too.
    pub takes_unfinished: bool,
}

/// A plan with the state that it was made from. Nothing in it has been written.
pub struct Survey {
    pub state: State,
    pub plan: Plan,
}

impl Backlog {
    pub fn new(tasks: Vec<Task>) -> Self {
        Self::keyed(tasks.into_iter().map(|task| (task.key(), task)))
    }

    pub(crate) fn keyed(tasks: impl Iterator<Item = (ItemKey, Task)>) -> Self {
        Self { tasks: tasks.map(|(key, task)| (key, Arc::new(task))).collect(), ..Self::default() }
    }

    /// Keeps the tasks of an earlier reading that have ended and left their source, so that a run still reports them.
    pub(crate) fn keep_finished(&mut self, earlier: &Self, state: &State) {
        let present: HashSet<_> = self.tasks.iter().map(|(_, task)| task.id.clone()).collect();
        let gone = earlier.tasks.iter().filter(|(_, task)| !present.contains(&task.id));
        self.tasks.extend(gone.filter(|(key, _)| state.item(key).is_some_and(|item| item.outcome.is_some())).cloned());
    }

    /// The project's own issue files.
    pub fn local(project: &Project) -> Result<Self> {
        Ok(Self::new(read_files(project, None)?.tasks))
    }

    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    /// What the journal does not know yet: new and edited tasks, and those that the history of `tip` shows as shipped.
    pub fn news(&self, project: &Project, state: &State, tip: Option<&Oid>) -> Result<Vec<Entry>> {
        let has_shipped = |key| state.item(key).is_some_and(|item| item.has_shipped());
        let redactor = LazyCell::new(|| project.redactor());
        let differs = |known: &Arc<Task>, task| known != task && *known != redacted_task(task, &redactor);
        let changed =
            self.tasks.iter().filter(|(key, task)| state.item(key).is_none_or(|item| differs(&item.task, task)));
        let mut news: Vec<_> =
            changed.map(|(key, task)| (Some(key.clone()), Event::Planned { task: task.clone() })).collect();
        let known = self.tasks.iter().map(|(key, _)| key).chain(state.items().map(|item| &item.key));
        let unshipped: Vec<_> = known.filter(|key| !has_shipped(key)).collect();
        let mut shipped = match tip {
            Some(tip) if !unshipped.is_empty() => project.repo.shipped(tip)?,
            _ => HashMap::new(),
        };
        let found = unshipped.into_iter().filter_map(|key| shipped.remove_entry(key));
        for (key, commit) in found {
            // The forge may still be owed a comment, a closed issue and a deleted branch.
            let event = match state.item(&key).filter(|_| project.config.tracker.kind != TrackerKind::Local) {
                Some(item) if item.is_settling() => continue,
                Some(item) if item.landing.proposal.has_begun() => Event::Forge(ForgeEvent::Merged { commit }),
                _ => Event::Ended { outcome: Outcome::Shipped { commit } },
            };
            news.push((Some(key), event));
        }
        if let (Some(tip), Some(checkpoint)) = (tip, CarryOver::find(project, &self.tasks)) {
            news.extend(checkpoint.entries(project, state, tip)?);
        }
        Ok(news)
    }

    /// The plan for a run. `state` must have taken in `news`.
    pub fn plan(&self, state: &State) -> Result<Plan> {
        let (current, others) = self.items(state);
        let is_asked_for = |item: &Item| {
            let has_label = |wanted: &String| item.task.labels.iter().any(|label| slug(label) == slug(wanted));
            (self.ids.is_empty() || self.ids.contains(&item.task.id)) && self.labels.iter().all(has_label)
        };
        let mut unmatched: Vec<_> =
            self.ids.iter().filter(|id| current.iter().all(|item| item.task.id != **id)).collect();
        let mut items: Vec<_> =
            current.into_iter().map(|item| (item, is_asked_for(item) || item.is_settling())).collect();
        // A person's own steps run beside the engine, and must not take up its room.
        for item in others.into_iter().filter(|item| item.task.kind != TaskKind::Branch) {
            // A goal or feature has no file among the issues.
            let stands_alone = matches!(item.task.kind, TaskKind::Goal | TaskKind::Feature);
            let is_named = stands_alone && unmatched.contains(&&item.task.id);
            let is_under_way = item.patch.head.is_some() && item.outcome.is_none() && item.progress.question.is_none();
            let is_carried_on = stands_alone && self.takes_unfinished && is_under_way;
            unmatched.retain(|id| !is_named || **id != item.task.id);
            items.push((item, is_named || is_carried_on || item.is_settling()));
        }
        match unmatched.first() {
            Some(id) => Err(no_such_item(id)),
            None => Ok(Plan::new(&items)),
        }
    }

    /// The plan that a run would make now.
    pub fn preview(&self, project: &Project) -> Result<Survey> {
        let state = self.foresee(project, project.journal_to_read()?.into_state())?;
        Ok(Survey { plan: self.plan(&state)?, state })
    }

    /// Every item: these tasks, and all else that the journal knows.
    pub fn survey(&self, project: &Project, state: State) -> Result<Survey> {
        let state = self.foresee(project, state)?;
        let (current, others) = self.items(&state);
        let items: Vec<_> = current.into_iter().chain(others).map(|item| (item, true)).collect();
        Ok(Survey { plan: Plan::new(&items), state })
    }

    fn foresee(&self, project: &Project, mut state: State) -> Result<State> {
        // A view is still useful with no base to land on.
        let tip = project.base().ok().map(|(_, tip)| tip);
        state.suppose(self.news(project, &state, tip.as_ref())?);
        Ok(state)
    }

    /// The items of these tasks, and the journal's others that still matter, newest first: those of other sources, and
    /// those whose file is gone but whose work is not.
    fn items<'a>(&self, state: &'a State) -> (Vec<&'a Item>, Vec<&'a Item>) {
        let current: Vec<&Item> = self.tasks.iter().filter_map(|(key, _)| state.item(key)).map(Arc::as_ref).collect();
        let sources: HashSet<_> = current.iter().map(|item| item.task.source.as_str()).chain([OWN_SOURCE]).collect();
        let mut seen: HashSet<_> = current.iter().map(|item| (&item.task.source, &item.task.id)).collect();
        let others = state.items().rev().map(Arc::as_ref).filter(|item| {
            let matters =
                !sources.contains(item.task.source.as_str()) || item.outcome.is_some() || item.patch.head.is_some();
            matters && seen.insert((&item.task.source, &item.task.id))
        });
        let others = others.collect();
        (current, others)
    }
}

impl Survey {
    /// Everything in the project, as `status` shows it.
    pub fn of(project: &Project) -> Result<Self> {
        let replay = || Ok(project.journal_to_read()?.into_state());
        let (state, backlog) = threads::both(replay, || Backlog::local(project))?;
        backlog.survey(project, state)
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

/// The backlog at `from`, or else the project's own. An issue that is cited by its URL at origin is the local one.
fn read_files(project: &Project, from: Option<&Path>) -> Result<local::Backlog> {
    let origin = project.repo.git.call(["config", "remote.origin.url"]).answer()?;
    let repository = origin.as_deref().and_then(Repository::at);
    Ok(local::load_of(&project.repo.checkout, from, repository.as_ref())?)
}
