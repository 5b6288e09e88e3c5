//! The time of day, and waits that can be cancelled.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use shipwheel_agents::Cancel;
use shipwheel_core::events::Millis;

use crate::{Error, Result};

/// How soon a wait notices that it has been cancelled.
const WAKE: Duration = Duration::from_millis(25);

/// The time of day, but never set back within one process, so that every wait ends. It does jump ahead after a sleep.
pub fn now() -> Millis {
    static LATEST: Mutex<Option<(Millis, Instant)>> = Mutex::new(None);
    let mut latest = LATEST.lock().unwrap_or_else(PoisonError::into_inner);
    let (wall, steady) = (wall(), latest.map(|(at, since)| at + since.elapsed().as_millis() as Millis));
    steady.filter(|steady| *steady >= wall).unwrap_or_else(|| latest.insert((wall, Instant::now())).0)
}

/// What the system's clock shows, which is what dates files.
pub(crate) fn wall() -> Millis {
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
