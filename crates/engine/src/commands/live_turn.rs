//! One tiny real turn, which is the only way to know that an account, a model and the sandbox work together.

use std::fs;
use std::time::Duration;

use serde_json::Map;
use shipwheel_agents::{Agent, Cancel, Host, Outcome, Reply, Resumption, Turn, random_key};
use shipwheel_core::role::Role;
use shipwheel_core::text::slug;
use shipwheel_core::verdict::{DevVerdict, schema};

use crate::project::Project;
use crate::system::files;
use crate::{At, Error, Result};

const SYSTEM: &str = "You are checking that your tools work. Do exactly what you are asked, and nothing more.";
const PROMPT: &str = "1. With your tool for writing files, create `hello.txt` with the one word `hello`.\n\
                      2. With your shell, run `sh probe.sh`.\n\
                      3. Give your structured answer, with the status `done` and what the command printed as the summary.";
const BUDGET_USD: f64 = 0.5;
const TIMEOUT: Duration = Duration::from_mins(3);

/// Has the agent edit a file, run a command and answer, as dev would. The error says which of them did not happen.
pub fn take(project: &Project, host: &Host, agent: &Agent, cancel: &Cancel) -> Result<Reply> {
    let state_dir = project.state_dir();
    let folder = tempfile::Builder::new().prefix("live-").tempdir_in(&state_dir).at(&state_dir)?;
    let (cwd, word) = (folder.path(), format!("word-{}", &random_key().at(&state_dir)?[..6]));
    files::replace(&cwd.join("probe.sh"), format!("echo {word} | tee ran.txt\n"))?;
    let transcript = project.journal_dir().join(format!("transcripts/doctor/{}.jsonl", slug(&agent.name)));
    files::remove(&transcript)?;
    let turn = Turn {
        role: Role::Dev,
        model: agent.model.as_deref(),
        item: "doctor",
        round: 1,
        cwd,
        system: SYSTEM,
        prompt: PROMPT,
        schema: &schema::<DevVerdict>(),
        lists: &Map::new(),
        readable: &[],
        transcript: &transcript,
        timeout: TIMEOUT,
        idle_timeout: TIMEOUT,
        budget_usd: Some(BUDGET_USD),
        cancel,
        on_activity: &|_| {},
        on_progress: &|_| {},
        resumption: Resumption { name: &agent.name, is_fresh: true, ..Resumption::default() },
    };
    let reply = host.ask(agent, &turn);
    // The agent may have left a link or a pipe under that name.
    let is_file = |name: &str| fs::symlink_metadata(cwd.join(name)).is_ok_and(|file| file.is_file() && file.len() > 0);
    let problem = match &reply.outcome {
        Outcome::Cancelled => return Err(Error::Interrupted),
        Outcome::Failed(failure) => failure.to_string(),
        Outcome::OverBudget => format!("it spent ${BUDGET_USD:.2} and did not finish"),
        Outcome::Answer(_) if !is_file("hello.txt") => "it answered, but wrote no file".into(),
        Outcome::Answer(_) if !is_file("ran.txt") => "it answered, but its command did not run".into(),
        Outcome::Answer(answer) => match serde_json::from_value::<DevVerdict>(answer.clone()) {
            Ok(verdict) if verdict.summary.contains(&word) => return Ok(reply),
            Ok(_) => "its answer lacks what its command printed".into(),
            Err(why) => format!("its answer is not a verdict: {why}"),
        },
    };
    let problem = [problem].into_iter().chain(reply.obstacles).collect::<Vec<_>>().join("; ");
    let hint = format!("mend that, or name another agent or model under [roles]; see {}", transcript.display());
    Err(Error::refused(problem, hint))
}
