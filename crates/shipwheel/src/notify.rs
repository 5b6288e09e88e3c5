//! Calls the user's `[notify] command` when an item needs a person and when a run ends.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::Scope;

use serde_json::{Value, json};
use shipwheel_agents::{Cancel, End, Job, JobKind};
use shipwheel_core::events::{Event, Outcome, Step};
use shipwheel_core::plan::Plan;
use shipwheel_core::state::State;
use shipwheel_core::status::{self, Row};
use shipwheel_core::text::{one_line, tail};
use shipwheel_engine::Error;
use shipwheel_engine::documents::narrate;
use shipwheel_engine::journal::News;
use shipwheel_engine::project::Project;
use shipwheel_engine::system::threads;

use crate::session::Exit;
use crate::terminal::items::Items;

const OUTPUT_BYTES: usize = 300;

/// Delivers events in order, on a thread of its own, so that the engine never waits for the command.
pub struct Notifier<'a> {
    project: &'a Project,
    queue: Sender<Value>,
}

/// The deliveries that are still under way.
pub struct Delivery<'a> {
    project: &'a Project,
    done: Receiver<()>,
    give_up: Cancel,
}

impl<'a> Notifier<'a> {
    pub fn start<'s>(
        scope: &'s Scope<'s, '_>,
        project: &'a Project,
        warn: impl Fn(&str) + Send + 's,
    ) -> Result<(Self, Delivery<'a>), Error>
    where
        'a: 's,
    {
        let ((queue, events), (busy, done)) = (mpsc::channel(), mpsc::channel());
        let give_up = Cancel::default();
        let cancel = give_up.clone();
        threads::spawn(scope, move || {
            let wanted = events.into_iter().take_while(|_| !cancel.is_cancelled());
            wanted.filter_map(|event| deliver(project, event, &cancel).err()).for_each(|why| warn(&why));
            drop(busy);
        })?;
        Ok((Self { project, queue }, Delivery { project, done, give_up }))
    }

    /// Sends an event for each of `news` that leaves an item to a person.
    pub fn recorded(&self, news: &[News], state: &State, plan: &Plan) {
        if self.project.config.notify.command.is_none() {
            return;
        }
        for News { record, item } in news {
            let name = match &record.event {
                Event::Asked { .. } | Event::Doubted { .. } | Event::Parked { .. } => "item_waiting",
                Event::Aborted { step, .. } if *step != Step::Retro => "item_waiting",
                Event::Ended { outcome: Outcome::Failed { .. } } => "item_failed",
                _ => continue,
            };
            let Some(item) = item else { continue };
            let row: Option<Row> = status::rows(state, plan).into_iter().find(|row| row.key == item.key);
            let what = narrate(record, Some(item)).unwrap_or_default();
            let message = one_line(&format!("{} ({}): {what}", item.task.id, item.task.title));
            // The thread outlives every notifier, so this cannot fail.
            drop(self.queue.send(json!({"event": name, "message": message, "item": row})));
        }
    }
}

impl Delivery<'_> {
    /// Once the notifier is dropped, gives what is still queued one timeout between them. The event that ends the run
    /// lists those items again.
    pub fn finish(self) {
        // Both a timeout and the thread's end arrive as an error.
        let _ = self.done.recv_timeout(self.project.config.notify.timeout);
        self.give_up.cancel();
    }
}

pub fn run_ended(project: &Project, items: &Items, report: &str, exit: Exit) -> Result<(), String> {
    let (outcome, why) = match (exit, items.paused) {
        (Exit::Interrupted, _) => ("stopped", String::new()),
        (_, Some(reason)) => ("paused", format!(": {reason}")),
        _ => ("finished", String::new()),
    };
    let mut event = json!(items);
    event["report"] = report.into();
    event["message"] = one_line(&format!("The run {outcome}{why}. {}", items.totals())).into();
    (event["event"], event["outcome"], event["exit_code"]) = ("run_ended".into(), outcome.into(), (exit as u8).into());
    deliver(project, event, &Cancel::default())
}

pub fn run_failed(project: &Project, error: &Error) -> Result<(), String> {
    let problem = error.to_string();
    let message = format!("The run could not go on: {}", one_line(problem.lines().next().unwrap_or_default()));
    let event = json!({"event": "run_ended", "outcome": "error", "exit_code": Exit::for_error(error) as u8,
        "message": message, "error": problem, "hint": error.hint()});
    deliver(project, event, &Cancel::default())
}

/// The error is a warning for the person at the terminal.
fn deliver(project: &Project, mut event: Value, cancel: &Cancel) -> Result<(), String> {
    let settings = &project.config.notify;
    let Some(command) = &settings.command else { return Ok(()) };
    let failed = |why: String| format!("warning: the notify command {}; see [notify] in the config", one_line(&why));
    let host = project.unconfined_host().map_err(|error| failed(format!("could not be started: {error}")))?;
    event["repository"] = project.repo.checkout.to_string_lossy().into();
    let field = |name: &str| event[name].as_str().unwrap_or_default().to_owned();
    let passed = settings.env.iter().filter_map(|name| Some((name.clone(), project.env.get(name)?.to_owned())));
    let own = [("SHIPWHEEL_EVENT".into(), field("event")), ("SHIPWHEEL_MESSAGE".into(), field("message"))];
    let job = Job {
        kind: JobKind::Own,
        readable: &[],
        argv: &["sh".into(), "-c".into(), command.clone()],
        cwd: &project.repo.checkout,
        env: &passed.chain(own).collect::<Vec<_>>(),
        recording: None,
        timeout: settings.timeout,
        cancel,
    };
    let ran = host.run_with_input(&job, format!("{event}\n"));
    let ran = ran.map_err(|error| failed(format!("could not be started: {error}")))?;
    match ran.end {
        End::Success => Ok(()),
        End::TimedOut | End::Cancelled => Err(failed("took too long and was ended".into())),
        End::Failed(_) => Err(failed(format!("failed: {}", tail(&ran.output, OUTPUT_BYTES)))),
    }
}
