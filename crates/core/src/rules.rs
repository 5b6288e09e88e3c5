//! The settings that decisions depend on. The journal holds what was decided, so changing these never rewrites history.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::event::Step;
use crate::item::Item;
use crate::role::Role;
use crate::state::Run;
use crate::task::Lane;

#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// Agent processes at a time.
    pub jobs: usize,
    pub check_jobs: usize,
    pub stack: bool,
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
    pub has_lint_fix: bool,
    /// Work lands through pull requests.
    pub has_forge: bool,
    /// Who plays each role. Review may have several players.
    pub cast: BTreeMap<Role, Vec<Player>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Player {
    pub name: String,
    /// Players with one provider share its outages.
    pub provider: String,
}

impl Rules {
    pub fn players(&self, role: Role) -> &[Player] {
        self.cast.get(&role).map_or(&[], Vec::as_slice)
    }

    /// What the next turn on `item` may spend: the less of what the item and the run have left.
    pub fn turn_budget(&self, item: &Item, run: &Run) -> f64 {
        item.budget_left(self.item_usd).min(self.run_usd - run.usage.charged_usd())
    }

    pub fn player(&self, step: &Step) -> Option<&Player> {
        let players = self.players(step.role()?);
        match step {
            Step::Review { reviewer } => players.iter().find(|player| player.name == *reviewer),
            _ => players.first(),
        }
    }
}
