//! The jobs for which Shipwheel runs its own binary again.

use std::process::ExitCode;

use crate::process::supervisor;
use crate::shell;

/// The first call in `main`. If this process was started as a supervisor or to run an agent's shell
/// commands, does that job and returns its exit code.
pub fn helper_main() -> Option<ExitCode> {
    let mut args = std::env::args_os().skip(1);
    match args.next()?.to_str()? {
        supervisor::FLAG => Some(supervisor::main()),
        shell::WRAPPER_FLAG => Some(shell::wrapper_main(&args.next()?)),
        shell::SERVER_FLAG => Some(shell::server_main(&args.next()?)),
        _ => None,
    }
}
