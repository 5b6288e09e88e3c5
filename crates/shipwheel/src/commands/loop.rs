use std::path::{Path, PathBuf};

use shipwheel_core::ids::ItemId;
use shipwheel_core::links::{self, LinkError};
use shipwheel_engine::backlog::reading::Reading;
use shipwheel_engine::backlog::source::Source;
use shipwheel_engine::config::TrackerKind;
use shipwheel_engine::project::rules::Options;
use shipwheel_engine::{At, Error, Result};

use super::confirm;
use super::running::{RunArgs, ship};
use crate::session::{Exit, Session};
use crate::terminal::{plain, say};

/// Ship the backlog in dependency order; run it again to carry on
#[derive(clap::Args, Default)]
pub struct Args {
    /// Only these items
    #[arg(value_name = "ID", value_parser = super::item_id::parse)]
    ids: Vec<ItemId>,
    /// Only the issues that have this label; may be repeated
    #[arg(long = "label", value_name = "LABEL")]
    labels: Vec<String>,
    /// Read the backlog from this file or folder instead of .shipwheel/issues
    #[arg(long, value_name = "PATH")]
    from: Option<PathBuf>,
    /// Where issues come from and changes go: local, github or gitea [default: `tracker.kind` in the config]
    #[arg(long, value_name = "TRACKER")]
    tracker: Option<TrackerKind>,
    /// Keep running, and take new issues as they appear, until stopped or out of budget
    #[arg(long, conflicts_with = "dry_run")]
    watch: bool,
    /// Start an item only when its prerequisites have landed
    #[arg(long)]
    no_stack: bool,
    /// Start even if the checks fail on the base; what lands must still pass them
    #[arg(long)]
    red_base: bool,
    #[command(flatten)]
    pub(super) run: RunArgs,
}

pub fn run(session: &Session, args: Args) -> Result<Exit> {
    let mut project = session.project()?;
    // Work that was begun for one tracker is not published to another unless it is named.
    let is_usual_tracker = args.tracker.is_none_or(|kind| kind == project.config.tracker.kind);
    let takes_unfinished = is_usual_tracker && args.from.is_none() && args.ids.is_empty() && args.labels.is_empty();
    project.config.tracker.kind = args.tracker.unwrap_or(project.config.tracker.kind);
    let from = args.from.map(|path| backlog_at(&project.repo.checkout, &path)).transpose()?;
    let source = Source { from, ids: args.ids, labels: args.labels, takes_unfinished };
    let Reading { backlog, warnings, if_empty } = source
        .read_first(&project, confirm::waiter(session))
        .inspect_err(|error| args.run.notify_of(&project, error))?;
    warnings.iter().for_each(|warning| say(&format!("warning: {}", plain(warning))));
    if backlog.is_empty() && source.ids.is_empty() {
        say(&plain(&if_empty));
    }
    let options = Options {
        watch: args.watch,
        no_stack: args.no_stack,
        red_base: super::running::red_base(args.red_base),
        ..args.run.options()
    };
    ship(session, &project, &backlog, &args.run, &options)
}

/// A path that is typed as one in the repository may be a link that came with a clone.
fn backlog_at(checkout: &Path, path: &Path) -> Result<PathBuf> {
    let named = std::path::absolute(path).at(path)?;
    let seems_inside = named.starts_with(checkout) && named.iter().all(|part| part != "..");
    match links::check(checkout, &named, Path::canonicalize) {
        Err(why) if seems_inside && (why == LinkError::Outside || named.is_file()) => {
            Err(Error::refused(format!("cannot read {}: {why}", path.display()), "give --from the real path"))
        }
        _ => path.canonicalize().at(path),
    }
}
