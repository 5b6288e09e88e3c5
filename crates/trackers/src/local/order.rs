//! Makes a backlog's own order into prerequisites.

use std::collections::HashMap;

use shipwheel_core::ids::ItemId;
use shipwheel_core::task::{Standing, Task};

use crate::issue::OPTIONAL;

/// Which tasks wait for the ones before them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Chain {
    Every,
    /// Those that declare no prerequisite of their own.
    Undeclared,
}

pub fn chain(tasks: &mut [Task], chain: Chain) {
    let mut previous: Option<ItemId> = None;
    // Unfinished tasks that nothing waits for yet. A finished task in between must not break the chain.
    let mut loose_ends: Vec<ItemId> = Vec::new();
    for index in prerequisites_first(tasks) {
        let task = &mut tasks[index];
        if task.skip_reason().is_some() {
            continue;
        }
        let follows = task.standing != Standing::Done && (chain == Chain::Every || task.depends_on.is_empty());
        if follows {
            task.depends_on.extend(loose_ends.iter().chain(&previous).cloned());
            task.depends_on.sort();
            task.depends_on.dedup();
        }
        if task.labels.iter().any(|label| label == OPTIONAL) {
            continue;
        }
        if task.standing != Standing::Done {
            if follows {
                loose_ends.clear();
            } else {
                loose_ends.pop_if(|end| task.depends_on.contains(end));
            }
            loose_ends.push(task.id.clone());
        }
        previous = Some(task.id.clone());
    }
}

/// The order of the list, except that a declared prerequisite moves up, so that chaining adds no cycle.
fn prerequisites_first(tasks: &[Task]) -> Vec<usize> {
    let position: HashMap<_, _> = tasks.iter().enumerate().map(|(index, task)| (&task.id, index)).collect();
    let mut seen = vec![false; tasks.len()];
    let mut order = Vec::with_capacity(tasks.len());
    let mut stack: Vec<_> = (0..tasks.len()).rev().map(|index| (index, false)).collect();
    while let Some((index, is_ready)) = stack.pop() {
        if is_ready {
            order.push(index);
        } else if !std::mem::replace(&mut seen[index], true) {
            stack.push((index, true));
            stack.extend(tasks[index].depends_on.iter().rev().filter_map(|id| Some((*position.get(id)?, false))));
        }
    }
    order
}
