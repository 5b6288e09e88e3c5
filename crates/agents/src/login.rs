//! Whether an agent is logged in.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Login {
    /// With the account that pays, in words.
    Present(String),
    /// With what to do about it.
    Missing(&'static str),
    /// The program would not say, or may be set up to need none.
    Unknown,
}
