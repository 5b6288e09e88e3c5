//! The jobs for which Shipwheel runs its own binary again.

use std::process::ExitCode;

use crate::process::supervisor;
use crate::relay;

/// The first call in `main`. If this process was started as a supervisor or to run an agent's shell
/// commands, does that job and returns its exit code.
pub fn helper_main() -> Option<ExitCode> {
    let mut args = std::env::args_os().skip(1);
    match args.next()?.to_str()? {
        supervisor::FLAG => Some(supervisor::main()),
        relay::WRAPPER_FLAG => Some(relay::wrapper_main(&args.next()?, &args.next()?)),
        relay::SERVER_FLAG => Some(relay::server_main(&args.next()?, &Vec::from_iter(args))),
        _ => None,
    }
}
