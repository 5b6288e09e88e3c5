//! Files, locks, threads and time, and the errors that they end in.

pub mod clock;
pub(crate) mod disk;
pub(crate) mod error;
pub mod failpoint;
pub mod files;
pub mod lock;
pub mod threads;
