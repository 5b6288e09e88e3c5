//! The units of the statistics.

use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use crate::usage::{Usage, rounded};

/// A rate that keeps its counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Share {
    pub count: usize,
    pub of: usize,
}

impl Share {
    pub(super) fn add(&mut self, counts: bool) {
        if counts {
            self.count += 1;
        }
        self.of += 1;
    }

    /// `None` when there was nothing to count.
    pub fn rate(self) -> Option<f64> {
        (self.of > 0).then(|| rounded(self.count as f64 / self.of as f64))
    }
}

impl std::fmt::Display for Share {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let percent = self.rate().map(|rate| format!(" ({:.0}%)", (rate * 100.0).round())).unwrap_or_default();
        f.pad(&format!("{}/{}{percent}", self.count, self.of))
    }
}

impl Serialize for Share {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut share = to.serialize_struct("Share", 3)?;
        share.serialize_field("count", &self.count)?;
        share.serialize_field("of", &self.of)?;
        share.serialize_field("rate", &self.rate())?;
        share.end()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Effort {
    pub turns: u32,
    pub cost_usd: f64,
    /// Tokens of turns that reported no cost.
    pub unpriced_tokens: u64,
    pub seconds: f64,
}

impl Effort {
    pub(super) fn of_turn(usage: Usage, took_ms: u64) -> Self {
        let Usage { cost_usd, unpriced_tokens } = usage;
        Self { turns: 1, cost_usd, unpriced_tokens, seconds: took_ms as f64 / 1000.0 }
    }
}

impl std::ops::AddAssign for Effort {
    fn add_assign(&mut self, other: Self) {
        self.turns += other.turns;
        self.cost_usd = rounded(self.cost_usd + other.cost_usd);
        self.unpriced_tokens = self.unpriced_tokens.saturating_add(other.unpriced_tokens);
        self.seconds = rounded(self.seconds + other.seconds);
    }
}
