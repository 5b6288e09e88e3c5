//! What the config and the command line mean for the core's decisions.

use shipwheel_core::role::Role;
use shipwheel_core::rules::{Destination, RedBase, Rules};
use shipwheel_core::task::Lane;

use crate::Result;
use crate::config::LandMode;
use crate::project::{Project, agents};

/// What the command line says about a run.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub jobs: Option<usize>,
    pub lane: Option<Lane>,
    pub no_stack: bool,
    pub red_base: RedBase,
    /// Ask whether to go on after `gate.ask_after` rounds.
    pub asks: bool,
    /// Keep reading the backlog for new work, instead of ending when there is none.
    pub watch: bool,
    /// Every item waits for a person before it lands.
    pub hold: bool,
}

/// Finds an agent for each of `roles`, and makes sure that it can be started.
pub(crate) fn rules(project: &Project, options: &Options, roles: &[Role]) -> Result<Rules> {
    let config = &project.config;
    let destination = match (project.landing_forge(), config.land.mode) {
        (None, LandMode::Merge) => Destination::Base,
        (None, _) => Destination::Branch,
        (Some(_), LandMode::Pr) => Destination::PullRequest,
        (Some(_), _) => Destination::ForgeBase,
    };
    let named = |role: &Role| Ok((*role, agents::playing(project, *role)?.iter().map(agents::name_of).collect()));
    Ok(Rules {
        jobs: options.jobs.unwrap_or(config.jobs),
        check_jobs: config.checks.jobs,
        batch: config.checks.batch,
        waits_for_checks: !config.checks.work_ahead,
        // Where a person does the merging, a prerequisite may wait for days and change in ways that we never see.
        stack: !options.no_stack && config.land.mode == LandMode::Merge,
        hold: options.hold,
        forced_lane: options.lane,
        default_lane: config.gate.lane,
        ask_after: options.asks.then_some(config.gate.ask_after),
        max_rounds: config.gate.max_rounds,
        item_usd: config.limits.item_usd,
        run_usd: config.limits.run_usd,
        rate_limit_wait: config.limits.rate_limit_wait,
        max_wait: config.limits.max_wait,
        ci_grace: config.land.ci_grace,
        has_lint_fix: config.checks.lint_fix.is_some(),
        red_base: options.red_base,
        watches: options.watch,
        copied: config.worktree.copy.clone(),
        destination,
        agents: roles.iter().map(named).collect::<Result<_>>()?,
        fallback: if roles.is_empty() {
            Vec::new()
        } else {
            agents::fallback(project)?.iter().map(agents::name_of).collect()
        },
        ..Rules::default()
    })
}
