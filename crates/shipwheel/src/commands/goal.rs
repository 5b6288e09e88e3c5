use shipwheel_engine::Result;
use shipwheel_engine::backlog::{Backlog, goal};
use shipwheel_engine::project::rules::Options;

use super::running::{RunArgs, ship};
use crate::session::{Exit, Session};

/// Ship one sentence through the same gate; the same words carry on the same goal
#[derive(clap::Args)]
pub struct Args {
    /// What you want
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// A condition that the reviewer must find met; may be repeated
    #[arg(long, value_name = "CONDITION", allow_hyphen_values = true)]
    until: Vec<String>,
    /// Start even if the checks lack a program, a file or a port on the base
    #[arg(long)]
    red_base: bool,
    #[command(flatten)]
    run: RunArgs,
}

pub fn run(session: &Session, args: Args) -> Result<Exit> {
    let project = session.project()?;
    let backlog = Backlog::new(vec![goal::task(&project, &args.text, &args.until)?]);
    let options = Options { red_base: super::running::red_base(args.red_base), asks: true, ..args.run.options() };
    ship(session, &project, &backlog, &args.run, &options)
}
