//! Keeps `.loop-state.json`, a view of the run for goal-workflow's tools, up to date and out of git.

use shipwheel_core::plan::Plan;
use shipwheel_core::state::State;
use shipwheel_core::status;

use crate::backlog::carry_over::was_read;
use crate::git::Repo;
use crate::project::Project;
use crate::run::observer::Observer;
use crate::system::clock::now;
use crate::system::failpoint;
use crate::system::files::{self, LOOP_STATE_FILE};
use crate::{Result, documents};

/// A person's own work is no part of a loop.
pub fn publish(project: &Project, state: &State, plan: &Plan, observer: &dyn Observer) {
    let is_in_a_loop =
        plan.nodes.iter().any(|node| node.selected && state.item(&node.key).is_some_and(|it| !it.is_own()));
    if is_in_a_loop && let Err(error) = write(project, state, plan) {
        observer.remark(&format!("{LOOP_STATE_FILE} is out of date: {error}"));
    }
}

/// Other tools use the same name, so a file that is not ours is left alone, unless this run carries it on.
fn write(project: &Project, state: &State, plan: &Plan) -> Result<()> {
    let repo = &project.repo;
    let path = repo.checkout.join(LOOP_STATE_FILE);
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
    Ok(!repo.git.call(["ls-files", "--", LOOP_STATE_FILE]).text()?.is_empty())
}

fn keep_out_of_git(repo: &Repo) -> Result<()> {
    let (exclude, pattern) = (repo.common_dir.join("info/exclude"), format!("/{LOOP_STATE_FILE}"));
    if files::read_lossy(&exclude)?.lines().any(|line| line == pattern) {
        return Ok(());
    }
    // The second pattern is for the temporary file of a write that a crash cut short.
    files::append(&exclude, &format!("\n{pattern}\n.shipwheel-??????\n"))
}
