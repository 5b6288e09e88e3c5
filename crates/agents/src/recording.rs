//! Records each test's result while a job runs.

use std::io;

use shipwheel_core::events::TestResult;
use shipwheel_runners::Recorder;

use crate::scratch::Step;
use crate::{Environment, Job, Redactor};

/// Starts to record if the job asks for that, and adds the variables that it takes.
pub(crate) fn start(job: &Job, step: &Step, env: &mut Environment) -> io::Result<Option<Recorder>> {
    let Some(recording) = job.recording else { return Ok(None) };
    let folder = step.temp.join(".shipwheel-tests");
    std::fs::create_dir(&folder)?;
    let recorder = Recorder::new(&folder, job.cwd, recording.only)?;
    let variables = recorder.env(|name| env.get(name).map(String::from))?;
    env.extend(variables);
    Ok(Some(recorder))
}

pub(crate) fn finish(recorder: Option<Recorder>, job: &Job, redactor: &Redactor) -> Result<Vec<TestResult>, String> {
    let Some((recorder, recording)) = recorder.zip(job.recording) else { return Ok(Vec::new()) };
    let mut results = recorder.results(recording.report).map_err(|error| redactor.redact(&error.to_string()))?;
    for result in &mut results {
        result.id.name = redactor.redact(&result.id.name);
        result.message = redactor.redact(&result.message);
    }
    Ok(results)
}
