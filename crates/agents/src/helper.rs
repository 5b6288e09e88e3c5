//! The jobs for which Shipwheel runs its own binary again.

use std::process::ExitCode;

use crate::backend::answer_tool;
use crate::process::supervisor;
use crate::relay;

/// The first call in `main`. If this process was started as a supervisor or to serve an
/// agent, does that job and returns its exit code.
pub fn helper_main() -> Option<ExitCode> {
    let mut args = std::env::args_os().skip(1);
    match args.next()?.to_str()? {
        supervisor::FLAG => Some(supervisor::main()),
        relay::WRAPPER_FLAG => Some(relay::wrapper_main(&args.next()?, &args.next()?)),
        relay::SERVER_FLAG => Some(relay::server_main(&args.next()?, &Vec::from_iter(args))),
        answer_tool::FLAG => Some(answer_tool::serve(&args.next()?).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)),
        _ => None,
    }
}
