//! The recorder, against the real runners.

mod project;
mod python;
mod reports;
