//! Records each test's result while a job runs.

use std::path::Path;
use std::{fs, io};

use shipwheel_core::events::TestResult;
use shipwheel_runners::{HOOK_FILES, Recorder};

use crate::scratch::Step;
use crate::{Environment, Job, Layout, Redactor};

/// In a step's temporary folder. Between steps it waits beside those, since making and removing so many files for
/// each run of the checks costs more than seeing that they are unchanged.
const FOLDER: &str = ".shipwheel-tests";

/// Starts to record if the job asks for that, and adds the variables that it takes.
pub(crate) fn start(job: &Job, step: &Step, env: &mut Environment) -> io::Result<Option<Recorder>> {
    let Some(recording) = job.recording else { return Ok(None) };
    let folder = step.temp.join(FOLDER);
    // There may be none waiting. One that is may have been in reach of a turn, if the user has opened all of `/tmp`.
    let _ = fs::rename(step.temp.with_file_name(FOLDER), &folder);
    restore_hooks(&folder)?;
    let recorder = Recorder::new(&folder, job.cwd, recording.only)?;
    let variables = recorder.env(|name| env.get(name).map(String::from))?;
    env.extend(variables);
    Ok(Some(recorder))
}

pub(crate) fn finish(
    recorder: Option<Recorder>,
    job: &Job,
    step: &Step,
    redactor: &Redactor,
) -> Result<Vec<TestResult>, String> {
    let Some((recorder, recording)) = recorder.zip(job.recording) else { return Ok(Vec::new()) };
    let results = recorder.results(recording.report);
    let folder = step.temp.join(FOLDER);
    // What cannot be put right, such as files of root's, must not be passed on. The next step then writes its own.
    let _ = restore_hooks(&folder).and_then(|()| fs::rename(&folder, step.temp.with_file_name(FOLDER)));
    let mut results = results.map_err(|error| redactor.redact(&error.to_string()))?;
    for result in &mut results {
        result.id.name = redactor.redact(&result.id.name);
        result.message = redactor.redact(&result.message);
    }
    Ok(results)
}

fn restore_hooks(folder: &Path) -> io::Result<()> {
    let mut layout = Layout::new(0o755);
    HOOK_FILES.iter().for_each(|(path, text)| layout.write(path.as_ref(), *text));
    layout.restore(folder)
}
