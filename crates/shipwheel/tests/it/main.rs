//! The real binary, with real git and SQLite, in sealed throw-away projects.

mod backlog;
mod demo;
mod features;
mod gate;
mod levers;
mod outages;
mod real;
mod real_agents;
mod rounds;
mod shipping;
mod world;
