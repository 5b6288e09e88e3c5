//! The time of day, and waits that can be cancelled.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use shipwheel_agents::Cancel;
use shipwheel_core::event::Millis;

use crate::error::{Error, Result};

/// How soon a wait notices that it has been cancelled.
const WAKE: Duration = Duration::from_millis(25);

pub fn now() -> Millis {
    Timestamp::now().as_millisecond()
}

pub(crate) fn timestamp(at: Millis) -> Timestamp {
    Timestamp::from_millisecond(at).unwrap_or_default()
}

/// What a clock in `zone` showed.
pub fn in_zone(at: Millis, zone: &TimeZone) -> DateTime {
    zone.to_datetime(timestamp(at))
}

/// In UTC, so that a document is the same wherever it is rendered.
pub(crate) fn date(at: Millis) -> String {
    timestamp(at).strftime("%F").to_string()
}

/// Ends early, as [`Error::Interrupted`], when it is cancelled.
pub(crate) fn sleep(duration: Duration, cancel: &Cancel) -> Result<()> {
    let started = Instant::now();
    while !cancel.is_cancelled() {
        match duration.checked_sub(started.elapsed()) {
            Some(left) => std::thread::sleep(left.min(WAKE)),
            None => return Ok(()),
        }
    }
    Err(Error::Interrupted)
}

/// Goes by the time of day, which also passes while the machine is suspended.
pub(crate) fn sleep_until(at: Millis, cancel: &Cancel) -> Result<()> {
    while now() < at {
        sleep(WAKE, cancel)?;
    }
    Ok(())
}
