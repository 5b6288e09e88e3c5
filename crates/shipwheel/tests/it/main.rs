//! The real binary, with real git and SQLite, in sealed throw-away projects.

mod shipping;
mod world;
