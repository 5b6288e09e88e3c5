//! Makes up for what a killed run left undone and no step of the next would come back to.

use shipwheel_agents::Cancel;
use shipwheel_core::event::Step;
use shipwheel_core::plan::{Plan, Reach};
use shipwheel_core::state::State;

use crate::error::Result;
use crate::journal::Journal;
use crate::steps::{self, Assignment};
use crate::workshop::Workshop;

/// Dev turns that were cut short, of items that this run does not go on with: skipped, blocked, renamed, removed
/// or not asked for.
pub fn stranded(state: &State, plan: &Plan) -> Vec<Assignment> {
    let (survey, cancel) = (plan.survey(state), Cancel::default());
    // Such a turn asks no agent. It takes the receipt if there is one, and commits what is in the worktree.
    cancel.cancel();
    let unlanded = state.items().filter(|item| !item.is_done());
    let turns = unlanded.filter_map(|item| {
        let step = item.interrupted.iter().find(|step| matches!(step, Step::Dev { .. }))?.clone();
        let mut planned = plan.nodes.iter().zip(&survey);
        let goes_on = planned.any(|(node, (_, reach))| node.key == item.key && node.selected && *reach == Reach::Live);
        let (prerequisites, cancel) = (Vec::new(), cancel.clone());
        (!goes_on).then(|| Assignment { item: item.clone(), step, prerequisites, budget_usd: 0.0, cancel })
    });
    turns.collect()
}

/// Puts the edits of those turns on their items' branches.
pub fn keep_stranded_edits(shop: &Workshop, journal: &mut Journal, plan: &Plan) -> Result<()> {
    for job in stranded(journal.state(), plan) {
        let mut done = steps::perform(shop, &job, &|_| {});
        journal.append(done.entries.drain(..))?;
        done.release();
    }
    Ok(())
}
