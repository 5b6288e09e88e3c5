//! Keeps `.loop-state.json`, a view of the run for goal-workflow's tools, up to date and out of git.

use shipwheel_core::plan::Plan;
use shipwheel_core::state::State;
use shipwheel_core::status;

use crate::backlog::carry_over::was_read;
use crate::clock::now;
use crate::error::Result;
use crate::git::Repo;
use crate::project::Project;
use crate::{documents, failpoint, files};

pub const FILE: &str = ".loop-state.json";

/// Other tools use the same name, so a file that is not ours is left alone, unless this run carries it on.
pub fn write(project: &Project, state: &State, plan: &Plan) -> Result<()> {
    let repo = &project.repo;
    let path = repo.checkout.join(FILE);
    match files::read(&path)? {
        None => keep_out_of_git(repo)?,
        Some(found) if serde_json::from_slice(&found).is_ok_and(|found| documents::is_ours(&found)) => {}
        Some(found) if was_read(project, &found) && !is_tracked(repo)? => keep_out_of_git(repo)?,
        Some(_) => return Ok(()),
    }
    let name = repo.checkout.file_name().unwrap_or_default().to_string_lossy();
    let view = format!("{:#}\n", documents::loop_state(&status::rows(state, plan), state, &name, now()));
    failpoint::around("view", || files::replace(&path, view))
}

fn is_tracked(repo: &Repo) -> Result<bool> {
    Ok(!repo.git.call(["ls-files", "--", FILE]).text()?.is_empty())
}

fn keep_out_of_git(repo: &Repo) -> Result<()> {
    let (exclude, pattern) = (repo.common_dir.join("info/exclude"), format!("/{FILE}"));
    if files::read_lossy(&exclude)?.lines().any(|line| line == pattern) {
        return Ok(());
    }
    // The second pattern is for the temporary file of a write that a crash cut short.
    files::append(&exclude, &format!("\n{pattern}\n.shipwheel-??????\n"))
}
