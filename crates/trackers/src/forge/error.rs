//! Why a forge call failed, and what the engine does about it.

use std::time::Duration;

use shipwheel_core::failure::{Failure, FailureClass};

pub type Result<T> = std::result::Result<T, ForgeError>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ForgeError {
    /// The remote, the settings or the user's request is wrong. Trying again will not help.
    #[error("{0}")]
    Setup(String),
    #[error("{0}")]
    Auth(String),
    #[error("the forge's rate limit is reached; try again in {} s", .0.as_millis().div_ceil(1000))]
    RateLimited(Duration),
    /// A write that ends this way may or may not have happened. Calling the operation again finds out.
    #[error("{call} failed: {cause}; check the network and that the forge is up")]
    Network { call: String, cause: String },
    #[error("the forge answered {call} with {status}: {message}")]
    Rejected { call: String, status: u16, message: String },
    #[error("the reply to {call} was not understood ({cause}); check tracker.kind and tracker.url")]
    Garbled { call: String, cause: String },
}

impl From<ForgeError> for Failure {
    fn from(error: ForgeError) -> Self {
        let (class, retry_after_ms) = match &error {
            ForgeError::Auth(_) => (FailureClass::AuthFailure, None),
            ForgeError::RateLimited(wait) => (FailureClass::RateLimit, u64::try_from(wait.as_millis() + 1).ok()),
            ForgeError::Network { .. } => (FailureClass::NetworkError, None),
            ForgeError::Setup(_) | ForgeError::Rejected { .. } | ForgeError::Garbled { .. } => {
                (FailureClass::Unknown, None)
            }
        };
        Self { class, message: error.to_string(), retry_after_ms }
    }
}
