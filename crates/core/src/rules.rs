//! The settings that decisions depend on. The journal holds what was decided, so changing these never rewrites history.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::events::Step;
use crate::role::Role;
use crate::task::Lane;

#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// Agent processes at a time.
    pub jobs: usize,
    pub check_jobs: usize,
    /// The most items in one run of the checks.
    pub batch: usize,
    /// However slow the suite is, no agent works ahead of it.
    pub waits_for_checks: bool,
    pub stack: bool,
    /// Every item waits for a person before it lands.
    pub hold: bool,
    /// From the command line: it beats a label.
    pub forced_lane: Option<Lane>,
    /// From the config: a label beats it.
    pub default_lane: Option<Lane>,
    /// The round after which to ask whether to go on; `None` for a run that is meant to be left alone.
    pub ask_after: Option<u32>,
    pub max_rounds: u32,
    pub item_usd: f64,
    pub run_usd: f64,
    pub rate_limit_wait: Duration,
    pub max_wait: Duration,
    pub ci_grace: Duration,
    pub has_lint_fix: bool,
    /// The name of the base branch.
    pub base: String,
    pub red_base: RedBase,
    /// The run waits for work, so it checks the base before there is any.
    pub watches: bool,
    /// The user's `worktree.copy`.
    pub copied: Vec<String>,
    /// How a worktree differs from the user's checkout, for someone whose checks pass there.
    pub what_worktrees_lack: String,
    pub destination: Destination,
    /// Who plays each role. Review may have several agents.
    pub agents: BTreeMap<Role, Vec<AgentName>>,
    /// Who stands in, in order, while a provider is at its usage limit.
    pub fallback: Vec<AgentName>,
}

/// What a run does about a base that is red when it starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum RedBase {
    #[default]
    Refuse,
    /// A goal may be there to repair it, unless a program or a file is missing.
    Repair,
    Accept,
    /// It is never checked. A person's own change may be the very fix, and they see every failure.
    Ignore,
}

/// Where approved work goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Destination {
    /// Onto the local base branch.
    #[default]
    Base,
    /// Onto the item's branch, for a person to merge.
    Branch,
    /// Into a pull request, for a person to merge.
    PullRequest,
    /// Through a pull request, onto the forge's base branch.
    ForgeBase,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentName {
    pub name: String,
    /// Agents with one provider share its outages.
    pub provider: String,
}

impl Rules {
    pub fn has_forge(&self) -> bool {
        matches!(self.destination, Destination::PullRequest | Destination::ForgeBase)
    }

    pub fn agents(&self, role: Role) -> &[AgentName] {
        self.agents.get(&role).map_or(&[], Vec::as_slice)
    }

    pub fn agent(&self, step: &Step) -> Option<&AgentName> {
        let agents = self.agents(step.role()?);
        match step {
            Step::Review { reviewer } => agents.iter().find(|agent| agent.name == *reviewer),
            _ => agents.first(),
        }
    }
}

impl AgentName {
    /// From `AGENT` or `AGENT:MODEL`.
    pub fn of_spec(spec: &str) -> Self {
        Self { name: spec.into(), provider: spec.split(':').next().unwrap_or(spec).into() }
    }
}
