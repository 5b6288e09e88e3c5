//! The real binary, with real git and SQLite, in sealed throw-away projects.

mod demo;
mod features;
mod real;
mod real_agents;
mod shipping;
mod world;
