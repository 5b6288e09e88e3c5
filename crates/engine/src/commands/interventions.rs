//! A person's commands. Each is an event in the journal: a running engine acts on it, and otherwise the next run does.

use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, Instant};

use shipwheel_core::events::{Event, Outcome};
use shipwheel_core::ids::ItemId;
use shipwheel_core::intervention::{self, Intervention};
use shipwheel_core::item::Item;

use crate::backlog::Survey;
use crate::backlog::source::Source;
use crate::config::TrackerKind;
use crate::project::Project;
use crate::project::forge::Waiter;
use crate::{Error, Result};

const STOP_WAIT: Duration = Duration::from_secs(60);

/// Returns the item as it was before.
pub fn apply(project: &Project, id: &ItemId, intervention: Intervention) -> Result<Arc<Item>> {
    apply_to(project, Survey::of(project)?.item(id)?, intervention)
}

/// The item that a person means by `id`. The forge is asked only about an issue that no run has read yet.
pub fn find(project: &Project, id: &ItemId, waiter: Waiter) -> Result<Arc<Item>> {
    match Survey::of(project)?.item(id) {
        Err(_) if project.config.tracker.kind != TrackerKind::Local && id.as_str().parse::<u64>().is_ok() => {
            Source::default().read_first(project, waiter)?.backlog.preview(project)?.item(id).cloned()
        }
        known => known.cloned(),
    }
}

/// Acts on an item of a survey. An answer holds only for the question that the item had there.
pub fn apply_to(project: &Project, seen: &Arc<Item>, intervention: Intervention) -> Result<Arc<Item>> {
    apply_all(project, seen, vec![intervention])
}

/// All of them are journaled, or none.
pub fn apply_all(project: &Project, seen: &Arc<Item>, interventions: Vec<Intervention>) -> Result<Arc<Item>> {
    let id = &seen.task.id;
    let refused = |why: &dyn Display| {
        Error::refused(format!("item {id}: {why}"), format!("`shipwheel show {id}` says where it stands"))
    };
    project.journal()?.write(|writer| {
        let mut events = unwritten(seen, writer.state().item(&seen.key).map(Arc::as_ref));
        let mut state = writer.state().clone();
        let entries = |events: Vec<Event>| events.into_iter().map(|event| (Some(seen.key.clone()), event));
        state.suppose(entries(events.clone()));
        // The survey alone knows what the commit trailers say, and the journal alone what happened since.
        let item = state.item(&seen.key).filter(|_| !seen.is_done()).unwrap_or(seen).clone();
        for intervention in interventions {
            if matches!(intervention, Intervention::Answer(_)) && item.progress.question != seen.progress.question {
                return Err(refused(&"its question has just changed"));
            }
            events.push(intervention::apply(&item, intervention).map_err(|refusal| refused(&refusal))?);
        }
        writer.append(entries(events))?;
        Ok(item)
    })
}

/// What a survey has found out about an item, and that no run has journaled yet.
pub(crate) fn unwritten(seen: &Item, journaled: Option<&Item>) -> Vec<Event> {
    let mut events = Vec::new();
    if journaled.is_none_or(|known| known.task != seen.task) {
        events.push(Event::Planned { task: seen.task.clone() });
    }
    let known = journaled.map(|item| item.identity.clone()).unwrap_or_default();
    if let (None, Some(other), Some(question)) = (&known.resembles, &seen.identity.resembles, &seen.progress.question) {
        events.push(Event::Doubted { other: other.clone(), question: question.clone() });
    }
    if let Some(commit) = seen.identity.landed_as.clone().filter(|_| known.landed_as.is_none()) {
        events.push(Event::Ended { outcome: Outcome::Shipped { commit } });
    }
    let has_shipped = known.landed_as.is_none() || journaled.is_some_and(Item::has_shipped);
    if let (Some(Outcome::Skipped { reason }), true) = (&seen.outcome, seen.identity.is_reverted && has_shipped) {
        events.push(Event::Reverted { reason: reason.clone() });
    }
    events
}

/// Asks the running engine to end, and gives it time to. Says whether there was one.
pub fn stop(project: &Project) -> Result<bool> {
    let is_running = project.is_engine_running();
    let (mut journal, asked) = (is_running.then(|| project.journal()).transpose()?, Instant::now());
    while let Some(journal) = journal.as_mut().filter(|_| project.is_engine_running()) {
        // An engine that has only just taken its lock starts its run after our request, and so has to be asked again.
        journal.catch_up()?;
        if !journal.state().run.stop_requested {
            journal.append([(None, Event::StopRequested)])?;
        }
        if asked.elapsed() > STOP_WAIT {
            return Err(Error::refused(
                "the engine was asked to stop, and is still running",
                "watch it with `shipwheel status`",
            ));
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(is_running)
}
