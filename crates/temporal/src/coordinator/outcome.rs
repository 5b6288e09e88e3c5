//! What a worker's answer to a turn, or the lack of one, comes to.

use std::path::Path;

use shipwheel_core::job::{JobOutcome, TurnJob, TurnOutcome, Workspace};
use shipwheel_core::rules::AgentName;
use shipwheel_core::usage::Usage;
use shipwheel_engine::Result;
use shipwheel_engine::project::Project;
use shipwheel_engine::system::files;

use crate::parcel::{Answer, Asked, Found};

/// A turn always has an outcome, since journaling its cost is what gives the next one another name. `spent` is what
/// the heartbeats have told of.
pub fn of_turn(project: &Project, job: &TurnJob, answer: Option<Box<Answer>>, spent: Usage) -> Result<TurnOutcome> {
    let unanswered = |usage| {
        let mut outcome = TurnOutcome::unanswered(job, AgentName::of_spec(&job.agent), usage);
        if let Workspace::Develop(work) = &job.workspace {
            outcome.left_out = work.left_out.clone();
        }
        outcome
    };
    let Some(Answer {
        worker,
        asked: Some(Asked { name, question }),
        found: Found::Outcome(JobOutcome::Turn(mut turn)),
        attachments,
        ..
    }) = answer.map(|answer| *answer)
    else {
        return Ok(unanswered(spent));
    };
    if name != job.name() {
        return Ok(unanswered(turn.usage));
    }
    // The task has changed since, so the edits count and the verdict does not.
    if question != job.question {
        turn.reply = None;
    }
    // The cause may be one machine's own, such as its login, so the message names the worker.
    if let Some(Err(failure)) = &mut turn.reply {
        failure.message += &format!(" (on worker {worker})");
    }
    for (name, content) in attachments {
        if let Some(name) = Path::new(&name).file_name() {
            files::replace(&project.attachments_dir(&job.key).join(name), content.0)?;
        }
    }
    Ok(*turn)
}
