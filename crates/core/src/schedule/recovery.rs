//! When the run as a whole waits or pauses. An outage is never an item's fault.

use std::time::Duration;

use super::fallback;
use crate::events::{Event, Millis};
use crate::failure::FailureClass;
use crate::rules::Rules;
use crate::run::{Outage, Run};

const PLAIN_WAITS: u32 = 3;
/// After the plain waits each is twice the last, up to this many doublings.
const DOUBLINGS: u32 = 4;
const SHORTEST_WAIT: Duration = Duration::from_millis(100);
const UNKNOWN_STREAK: u32 = 3;

/// What the run must record before any agent starts.
pub fn review_run(run: &Run, rules: &Rules) -> Option<Event> {
    if run.is_halted() {
        return None;
    }
    if let Some(reason) = &run.auth_failure {
        return Some(Event::RunPaused { reason: reason.clone() });
    }
    if run.unknown_streak >= UNKNOWN_STREAK {
        let reason =
            format!("{UNKNOWN_STREAK} items in a row failed for an unknown reason, so the fault is likely not theirs");
        return Some(Event::RunPaused { reason });
    }
    let (provider, outage) = run.outages.iter().find(|(_, outage)| outage.until.is_none())?;
    let until = outage.last_at.saturating_add(millis(wait(outage, rules)));
    let max_wait = millis(rules.max_wait);
    let is_covered =
        outage.failure.class == FailureClass::UsageLimit && fallback::covers(provider, run, rules, max_wait);
    Some(if outage.waited_by(until) > max_wait && !is_covered {
        let reason = format!("{provider} is unavailable for longer than limits.max_wait ({})", outage.failure);
        Event::RunPaused { reason }
    } else {
        Event::BackedOff { provider: provider.clone(), class: outage.failure.class, until }
    })
}

fn wait(outage: &Outage, rules: &Rules) -> Duration {
    let plain = match (outage.failure.retry_after_ms, outage.failure.class) {
        // A reset that has already passed must not make the run spin.
        (Some(stated), FailureClass::UsageLimit) => return Duration::from_millis(stated).max(Duration::from_secs(1)),
        (Some(stated), _) => Duration::from_millis(stated),
        (None, FailureClass::NetworkError) => rules.rate_limit_wait / 2,
        (None, _) => rules.rate_limit_wait,
    };
    plain.max(SHORTEST_WAIT).saturating_mul(1 << (outage.waits + 1).saturating_sub(PLAIN_WAITS).min(DOUBLINGS))
}

fn millis(duration: Duration) -> Millis {
    Millis::try_from(duration.as_millis()).unwrap_or(Millis::MAX)
}
