use shipwheel_core::planning::feature::Name;
use shipwheel_engine::Result;
use shipwheel_engine::backlog::Backlog;
use shipwheel_engine::plans::feature::Feature;
use shipwheel_engine::project::rules::Options;

use super::running::{RunArgs, ship};
use crate::session::{Exit, Session};
use crate::terminal::say;

/// Build a feature from its design, and land it with its documents; run it again to carry on
#[derive(clap::Args)]
pub struct Args {
    /// The feature's name, which is its folder under docs/development
    feature: Name,
    /// Start even if the checks fail on the base; what lands must still pass them
    #[arg(long)]
    red_base: bool,
    #[command(flatten)]
    run: RunArgs,
}

pub fn run(session: &Session, args: Args) -> Result<Exit> {
    let project = session.project()?;
    let task = Feature::new(&project, &args.feature)?.task()?;
    if task.criteria.is_empty() {
        say("note: no list under a Success Criteria heading was found, so the reviewer has no criteria to rule on");
    }
    let backlog = Backlog::new(vec![task]);
    let options = Options { red_base: super::running::red_base(args.red_base), asks: true, ..args.run.options() };
    ship(session, &project, &backlog, &args.run, &options)
}
