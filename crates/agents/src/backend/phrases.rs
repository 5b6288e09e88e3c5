//! Classes of failure for errors that are text only. The text is a program's or a server's, and never a model's.

use shipwheel_core::failure::FailureClass;

/// A balance or a cap that no wait restores.
const SPENT: &[&str] = &[
    "api usage limits",
    "credit balance",
    "exceeded your current quota",
    "insufficient balance",
    "insufficient_quota",
    "out of credits",
    "spend cap",
    "spend limit",
];

/// The first class with a phrase in the message is its class.
const PHRASES: &[(FailureClass, &[&str])] = &[
    (FailureClass::AuthFailure, SPENT),
    (FailureClass::RateLimit, &["not your usage limit"]),
    (FailureClass::UsageLimit, &["limit exhausted", "usage limit", "you've hit your"]),
    (
        FailureClass::AuthFailure,
        &[
            "access to model",
            "api key expired",
            "api key not valid",
            "does not exist or you do not have access",
            "log in",
            "missing environment variable",
            "model is not supported",
            "model not found",
            "model_not_found",
            "not available with",
            "organization has been disabled",
            "quota",
            "sign in",
            "status 401",
            "status 402",
            "status 403",
            "status 404",
            "upgrade to plus",
        ],
    ),
    (FailureClass::RateLimit, &["status: 429", "status 429", "rate limit"]),
    (
        FailureClass::NetworkError,
        &[
            "at capacity",
            "connect",
            "fetch failed",
            "high demand",
            "network",
            "overloaded",
            "sending request",
            "status 5",
            "status: 5",
            "timed out",
        ],
    ),
];

pub(super) fn class_of(message: &str) -> Option<FailureClass> {
    let lower = message.to_lowercase();
    // Google words a minute's limit as OpenAI does a spent balance, but adds when to try again.
    if lower.contains("please retry in") {
        return Some(FailureClass::RateLimit);
    }
    let known = PHRASES.iter().find(|(_, phrases)| phrases.iter().any(|phrase| lower.contains(phrase)));
    known.map(|(class, _)| *class)
}

pub(super) fn is_spent(message: &str) -> bool {
    SPENT.iter().any(|phrase| message.to_lowercase().contains(phrase))
        && class_of(message) == Some(FailureClass::AuthFailure)
}

/// Vendors report a spent balance with any status, 429 among them, so the words can overrule it.
pub(super) fn class_with_status(status: u64, message: &str) -> FailureClass {
    match status {
        401..=404 => FailureClass::AuthFailure,
        _ if is_spent(message) => FailureClass::AuthFailure,
        429 if class_of(message) == Some(FailureClass::UsageLimit) => FailureClass::UsageLimit,
        429 => FailureClass::RateLimit,
        408 | 500.. => FailureClass::NetworkError,
        _ => class_of(message).filter(|class| *class == FailureClass::AuthFailure).unwrap_or(FailureClass::Unknown),
    }
}
