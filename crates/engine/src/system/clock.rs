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
    static LATEST: Mutex<Option<(Millis, Duration)>> = Mutex::new(None);
    let mut latest = LATEST.lock().unwrap_or_else(PoisonError::into_inner);
    let wall = wall();
    let uptime = uptime();
    let steady = latest.map(|(at, since)| at + uptime.saturating_sub(since).as_millis() as Millis);
    steady.filter(|steady| *steady >= wall).unwrap_or_else(|| latest.insert((wall, uptime)).0)
}

/// A time from [`now`], by the system's clock, which is behind if it has been set back.
pub fn on_the_wall(at: Millis) -> Millis {
    // To the nearest second, since the two clocks are not read at the same instant.
    let lead = (now() - wall() + 500) / 1000 * 1000;
    at.saturating_sub(lead)
}

/// Unlike an [`Instant`], this goes on while the machine sleeps.
#[expect(unsafe_code, reason = "the standard library has no such clock, and rustix would go past the C library")]
fn uptime() -> Duration {
    #[cfg(target_os = "linux")]
    const CLOCK: libc::clockid_t = libc::CLOCK_BOOTTIME;
    #[cfg(not(target_os = "linux"))]
    const CLOCK: libc::clockid_t = libc::CLOCK_MONOTONIC;
    // SAFETY: zeros are a valid `timespec`, and the call writes nothing else.
    let time = unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(CLOCK, &raw mut time);
        time
    };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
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
