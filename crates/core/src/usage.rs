//! What agents' turns cost.

use serde::{Deserialize, Serialize};

/// The token cap that stands in for a dollar where a back end reports no cost.
const TOKENS_PER_USD: f64 = 400_000.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub cost_usd: f64,
    /// Tokens of turns that reported no cost.
    #[serde(default)]
    pub unpriced_tokens: u64,
}

impl Usage {
    /// What counts against the money limits.
    pub fn charged_usd(self) -> f64 {
        self.cost_usd + self.unpriced_tokens as f64 / TOKENS_PER_USD
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.cost_usd += other.cost_usd;
        self.unpriced_tokens = self.unpriced_tokens.saturating_add(other.unpriced_tokens);
    }
}

/// Sums of cents in binary fractions end in noise.
pub fn rounded(number: f64) -> f64 {
    (number * 1e6).round() / 1e6
}
