//! What the config and the command line mean for the core's decisions.

use shipwheel_core::rules::Rules;

use super::Options;
use crate::config::LandMode;
use crate::workshop::Workshop;

pub(crate) fn rules(shop: &Workshop, options: &Options) -> Rules {
    let config = &shop.project.config;
    Rules {
        jobs: options.jobs.unwrap_or(config.jobs),
        check_jobs: config.checks.jobs,
        // Where a person does the merging, a prerequisite may wait for days and change in ways that we never see.
        stack: !options.no_stack && config.land.mode == LandMode::Merge,
        forced_lane: options.lane,
        default_lane: config.gate.lane,
        ask_after: options.asks.then_some(config.gate.ask_after),
        max_rounds: config.gate.max_rounds,
        item_usd: config.limits.item_usd,
        run_usd: config.limits.run_usd,
        rate_limit_wait: config.limits.rate_limit_wait,
        max_wait: config.limits.max_wait,
        has_forge: shop.project.landing_forge().is_some(),
        has_lint_fix: config.checks.lint_fix.is_some(),
        cast: shop.cast.players(),
    }
}
