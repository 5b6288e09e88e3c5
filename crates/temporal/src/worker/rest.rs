//! A worker that cannot do a job is free again at once, and so would get that job back before any other worker did.
//! It rests instead, twice as long each time.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const SHORTEST: Duration = Duration::from_secs(15);
const LONGEST: Duration = Duration::from_hours(1);

/// When the last one began, and its length.
#[derive(Default)]
pub struct Rest(Mutex<Option<(Instant, Duration)>>);

impl Rest {
    /// Gives its length, unless one is under way.
    pub fn begin(&self) -> Option<Duration> {
        if self.is_on() {
            return None;
        }
        let mut last = self.last();
        let length = last.map_or(SHORTEST, |(_, length)| (length * 2).min(LONGEST));
        *last = Some((Instant::now(), length));
        Some(length)
    }

    pub fn end(&self) {
        *self.last() = None;
    }

    pub fn is_on(&self) -> bool {
        self.last().is_some_and(|(began, length)| began.elapsed() < length)
    }

    fn last(&self) -> MutexGuard<'_, Option<(Instant, Duration)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
