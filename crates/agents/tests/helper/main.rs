//! Stands in for `shipwheel`: it is the supervisor and the shell wrapper, or else an engine that a test can kill,
//! which runs one script as a check: `test-helper SCRATCH SCRIPT`.

use std::error::Error;
use std::process::ExitCode;
use std::time::Duration;

use shipwheel_agents::{Cancel, Host, HostSettings, Job, JobKind, helper_main};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    if let Some(code) = helper_main() {
        return Ok(code);
    }
    let [_, scratch, script] = std::env::args().collect::<Vec<_>>().try_into().or(Err("expected SCRATCH SCRIPT"))?;
    let cwd = std::env::current_dir()?;
    let host = Host::new(HostSettings {
        exe: std::env::current_exe()?,
        env: std::env::vars_os().collect(),
        checkout: cwd.clone(),
        scratch: scratch.into(),
        ..HostSettings::default()
    })?;
    let (argv, timeout) = (["sh".into(), "-c".into(), script], Duration::from_secs(120));
    host.run(&Job {
        kind: JobKind::Check,
        argv: &argv,
        cwd: &cwd,
        readable: &[],
        env: &[],
        recording: None,
        timeout,
        cancel: &Cancel::default(),
    })?;
    Ok(ExitCode::SUCCESS)
}
