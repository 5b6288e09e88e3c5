//! What an item is doing, and what that has cost.

use std::collections::BTreeMap;

use crate::events::{Event, Question, Step};
use crate::failure::{Failure, FailureClass};
use crate::role::Role;
use crate::usage::Usage;

#[derive(Clone, Debug, Default)]
pub struct Progress {
    pub question: Option<Question>,
    pub parked: Option<String>,
    /// Steps under way, in this run.
    pub running: Vec<Step>,
    /// Steps that an earlier run died in.
    pub interrupted: Vec<Step>,
    pub last_step: Option<Step>,
    /// The task's pictures that the last turn went without, each with why.
    pub missed_pictures: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Spending {
    pub usage: Usage,
    /// What had been charged when a person last renewed the budget.
    pub budget_from: f64,
    /// How long dev's last finished turn took.
    pub dev_ms: u64,
    /// Agent turns taken, which name transcripts.
    pub turns: BTreeMap<(Role, String), u32>,
}

impl Spending {
    pub(super) fn apply(&mut self, event: &Event) {
        let Event::Spent { role, agent, usage, answered, took_ms, .. } = event else { return };
        self.usage += *usage;
        *self.turns.entry((*role, agent.clone())).or_default() += 1;
        if *role == Role::Dev && *answered {
            self.dev_ms = *took_ms;
        }
    }
}

/// What `retry` sets back to zero.
#[derive(Clone, Debug, Default)]
pub struct Counters {
    pub rounds_before: u32,
    /// A person said to go on past the checkpoint.
    pub went_on: bool,
    pub failures: BTreeMap<FailureClass, u32>,
    /// An agent's last failure, until that role answers.
    pub stumble: Option<(Role, Failure)>,
    /// Dev turns in a row that changed nothing and disputed nothing.
    pub idle_turns: u32,
    /// Commit messages that a hook has refused.
    pub rewordings: u32,
}
