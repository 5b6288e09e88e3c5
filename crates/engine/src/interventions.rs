//! A person's commands. Each is an event in the journal: a running engine acts on it, and otherwise the next run does.

use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, Instant};

use shipwheel_core::events::Event;
use shipwheel_core::ids::ItemId;
use shipwheel_core::intervention::{self, Intervention};
use shipwheel_core::item::Item;

use crate::backlog::Survey;
use crate::backlog::source::Source;
use crate::config::TrackerKind;
use crate::error::{Error, Result};
use crate::forge::Waiter;
use crate::project::Project;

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
    let id = &seen.task.id;
    let refused = |why: &dyn Display| {
        Error::refused(format!("item {id}: {why}"), format!("`shipwheel show {id}` says where it stands"))
    };
    project.journal()?.write(|writer| {
        let journaled = writer.state().item(&seen.key).cloned();
        // The survey alone knows what the commit trailers say, and the journal alone what happened since.

        let item = journaled.clone().filter(|_| !seen.is_done()).unwrap_or_else(|| seen.clone());
        if matches!(intervention, Intervention::Answer(_)) && item.progress.question != seen.progress.question {
            return Err(refused(&"its question has just changed"));
        }
        let event = intervention::apply(&item, intervention).map_err(|refusal| refused(&refusal))?;
        let planned = journaled.is_none().then(|| Event::Planned { task: item.task.clone() });
        writer.append(planned.into_iter().chain([event]).map(|event| (Some(item.key.clone()), event)))?;
        Ok(item)
    })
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
