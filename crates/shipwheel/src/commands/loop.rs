use std::path::PathBuf;

use shipwheel_core::ids::ItemId;
use shipwheel_engine::backlog::Backlog;
use shipwheel_engine::error::{At, Result};
use shipwheel_engine::run::Options;
use shipwheel_trackers::local;

use super::running::{RunArgs, ship};
use crate::session::{Exit, Session};
use crate::terminal::{plain, say};

/// Ship the backlog in dependency order; run it again to carry on
#[derive(clap::Args, Default)]
pub struct Args {
    /// Only these items
    #[arg(value_name = "ID", value_parser = super::item_id)]
    ids: Vec<ItemId>,
    /// Only the issues that have this label; may be repeated
    #[arg(long = "label", value_name = "LABEL")]
    labels: Vec<String>,
    /// Read the backlog from this file or folder instead of .shipwheel/issues
    #[arg(long, value_name = "PATH")]
    from: Option<PathBuf>,
    /// Start an item only when its prerequisites have landed
    #[arg(long)]
    no_stack: bool,
    /// Start even if the checks fail on the base; what lands must still pass them
    #[arg(long)]
    red_base: bool,
    #[command(flatten)]
    run: RunArgs,
}

pub fn run(session: &Session, args: Args) -> Result<Exit> {
    let project = session.project()?;
    let from = args.from.map(|path| path.canonicalize().at(&path)).transpose()?;
    let loaded = local::load(&project.repo.checkout, from.as_deref())?;
    loaded.warnings.iter().for_each(|warning| say(&format!("warning: {}", plain(warning))));
    if loaded.tasks.is_empty() && args.ids.is_empty() {
        say(&format!("There are no issues in {}. Each Markdown file there is one issue.", loaded.location.display()));
    }
    let mut backlog = Backlog::new(loaded.tasks);
    (backlog.ids, backlog.labels) = (args.ids, args.labels);
    let options = Options { no_stack: args.no_stack, red_base: args.red_base, ..args.run.options() };
    ship(session, &project, &backlog, &args.run, &options)
}
