//! The backlog of a run under way. Its source is read again before anything lands, since a person may have edited,
//! cancelled or deleted an issue meanwhile, or reverted what it depends on.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use shipwheel_core::events::{Event, ForgeEvent};
use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::identity::Identified;
use shipwheel_core::ids::{ItemId, ItemKey};
use shipwheel_core::item::Item;
use shipwheel_core::order::Decision;
use shipwheel_core::plan::Plan;
use shipwheel_core::rules::Rules;
use shipwheel_core::task::{Standing, TaskKind};
use shipwheel_trackers::forge::Selection;
use shipwheel_trackers::local::attach_background;

use crate::backlog::{Backlog, items};
use crate::journal::{Journal, News};
use crate::plans::feature::Feature;
use crate::project::Project;
use crate::system::clock::now;
use crate::{Error, Result};

/// A file that has changed may be half saved, so it is read once more after this long.
const SAVING: Duration = Duration::from_millis(200);

pub(crate) struct LiveBacklog<'a> {
    project: &'a Project,
    /// The run's base, which the user may have switched away from.
    base_ref: String,
    /// What the plan was made from.
    backlog: Backlog,
    /// Issues that appear are built in this run.
    takes_new: bool,
    reading: RefCell<Reading>,
    /// The journal has something new that bears on the plan.
    is_stale: bool,
}

/// For the items that are about to land.
#[derive(Default)]
enum Reading {
    #[default]
    Unneeded,
    Due(Vec<ItemKey>),
    Done(Vec<ItemKey>),
}

impl<'a> LiveBacklog<'a> {
    pub fn new(project: &'a Project, base_ref: String, backlog: Backlog, takes_new: bool) -> Self {
        Self { project, base_ref, backlog, takes_new, reading: RefCell::default(), is_stale: false }
    }

    /// Puts off a decision that lands something, unless it is the first since the source was read for that.
    pub fn confirm(&self, decision: Decision, rules: &Rules) -> Decision {
        if !decision.record.is_empty() {
            return decision;
        }
        let landing = decision.landing(rules.destination);
        match self.reading.take() {
            _ if landing.is_empty() => decision,
            Reading::Done(read_for) if landing.iter().all(|key| read_for.contains(key)) => decision,
            _ => {
                self.reading.replace(Reading::Due(landing));
                Decision { wake_at: Some(now()), ..Decision::default() }
            }
        }
    }

    pub fn note(&mut self, news: &[News]) {
        self.is_stale |= news.iter().any(|News { record, item }| match (&record.event, item) {
            (Event::Planned { .. }, Some(item)) => item.is_revert(),
            (Event::Answered { .. }, Some(item)) => item.identity.is_same,
            _ => false,
        });
    }

    /// Does what is due, and says whether anything was.
    pub fn refresh(&mut self, journal: &mut Journal, plan: &mut Plan) -> Result<bool> {
        let Reading::Due(landing) = self.reading.take() else {
            let is_stale = std::mem::take(&mut self.is_stale);
            return if is_stale { self.take_in(self.backlog.clone(), journal, plan).map(|()| true) } else { Ok(false) };
        };
        let items: Vec<_> = landing.iter().filter_map(|key| journal.state().item(key)).cloned().collect();
        match self.read_again(&items).and_then(|fresh| self.take_in(fresh, journal, plan)) {
            Ok(()) => drop(self.reading.replace(Reading::Done(landing))),
            Err(error @ Error::Journal { .. }) => return Err(error),
            Err(Error::Interrupted) => {}
            Err(Error::Forge(error)) if Failure::from(error.clone()).class != FailureClass::Unknown => {
                journal.append([(None, Event::Forge(ForgeEvent::Unavailable { failure: error.into() }))])?;
            }
            Err(error) => {
                let reason = format!("its backlog could not be read again before it landed: {error}");
                journal.append(landing.into_iter().map(|key| (Some(key), Event::Parked { reason: reason.clone() })))?;
            }
        }
        Ok(true)
    }

    /// Journals how `fresh` and the base differ from what is known, and brings the plan up to date.
    pub fn take_in(&mut self, fresh: Backlog, journal: &mut Journal, plan: &mut Plan) -> Result<()> {
        let (state, tip) = (journal.state(), self.project.repo.require(&self.base_ref)?);
        let Identified { keys, mut entries } = fresh.foresee(self.project, &mut state.clone(), Some(&tip))?;
        // A step that is under way reports its own landing.
        let is_busy = |key: &ItemKey| state.item(key).is_some_and(|item| !item.progress.running.is_empty());
        entries.retain(|(key, event)| matches!(event, Event::Planned { .. }) || !key.as_ref().is_some_and(is_busy));
        journal.append(entries)?;

        let state = journal.state();
        let selected: HashSet<_> = plan.nodes.iter().filter(|node| node.selected).map(|node| &node.key).collect();
        let doubted = selected.iter().filter_map(|key| state.item(key)?.identity.resembles.as_ref());
        let stand_ins: HashSet<_> = doubted.collect();
        let was_selected = |item: &Item| selected.contains(&item.key);
        let takes = |item: &Item| match self.takes_new {
            true => fresh.asks_for(item),
            false => was_selected(item) || stand_ins.contains(&item.key),
        };
        let (current, others) = items(state, &keys);
        *plan = fresh.select(current, others, takes, was_selected);
        self.backlog = fresh;
        Ok(())
    }

    fn read_again(&self, landing: &[Arc<Item>]) -> Result<Backlog> {
        let (project, mut fresh) = (self.project, self.backlog.clone());
        let issues = landing.iter().filter(|item| item.task.kind == TaskKind::Issue);
        let ids: Vec<ItemId> = issues.map(|item| item.task.id.clone()).collect();
        let Some(source) = self.backlog.source.as_ref().filter(|_| !ids.is_empty()) else {
            for task in fresh.tasks.iter_mut().filter(|task| task.kind == TaskKind::Feature) {
                *task = Feature::read_again(project, task)?.into();
            }
            return Ok(fresh);
        };
        let Some(forge) = source.forge(project) else {
            fresh = source.read(project, &mut None)?.backlog;
            if fresh == self.backlog {
                return Ok(fresh);
            }
            std::thread::sleep(SAVING);
            return Ok(source.read(project, &mut None)?.backlog);
        };
        // Every request counts against a limit, so only these issues are asked for. A prerequisite that was left out would block them.
        let prerequisites = landing.iter().flat_map(|item| &item.task.depends_on);
        let in_this_run = prerequisites
            .filter(|id| fresh.tasks.iter().any(|task| task.id == **id && task.standing == Standing::Open));
        let asked = ids.iter().chain(in_this_run).cloned().collect();
        let mut listed = forge.client.backlog(&Selection { ids: asked, labels: Vec::new() })?;
        attach_background(&project.repo.checkout, &mut listed);
        let has_pull =
            |id: &ItemId| landing.iter().any(|item| item.task.id == *id && item.landing.proposal.has_begun());
        for task in listed {
            match fresh.tasks.iter_mut().find(|known| known.id == task.id) {
                // Its own merge may be what closed it, which the next step finds out.
                Some(known) if ids.contains(&task.id) && !(task.standing == Standing::Done && has_pull(&task.id)) => {
                    *known = task.into()
                }
                Some(_) => {}
                None => fresh.tasks.push(task.into()),
            }
        }
        Ok(fresh)
    }
}
