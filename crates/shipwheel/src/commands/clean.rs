use shipwheel_engine::Result;
use shipwheel_engine::commands::clean::{Cleaned, clean};

use crate::session::{Exit, Session};
use crate::terminal::plain;

/// Remove worktrees, and the branches and transcripts of shipped work; unlanded work stays
#[derive(clap::Args)]
pub struct Args {
    /// Say what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(session: &Session, args: Args) -> Result<Exit> {
    let cleaned = clean(&session.project()?, args.dry_run)?;
    session.print(&cleaned, || plain(&describe(&cleaned, if args.dry_run { "Would remove" } else { "Removed" })));
    Ok(Exit::Done)
}

fn describe(cleaned: &Cleaned, verb: &str) -> String {
    let worktrees = cleaned.worktrees.iter().map(|path| format!("the worktree {}", path.display()));
    let branches = cleaned.branches.iter().map(|branch| format!("the branch {branch}"));
    let transcripts = cleaned.transcripts.iter().map(|id| format!("the transcripts of item {id}"));
    let mut lines: Vec<_> = worktrees.chain(branches).chain(transcripts).map(|what| format!("{verb} {what}")).collect();
    if lines.is_empty() {
        lines.push("Nothing to remove.".into());
    }
    lines.extend(cleaned.kept_worktrees.iter().map(|path| format!("Kept {}: its turn is unfinished", path.display())));
    lines.extend(
        cleaned
            .stuck
            .iter()
            .map(|path| format!("Could not remove {}: some of its files are not yours", path.display())),
    );
    lines.join("\n")
}
