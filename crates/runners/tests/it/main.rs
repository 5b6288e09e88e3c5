//! The recorder, against the real runners.

mod compiled;
mod javascript;
mod project;
mod python;
mod reports;
