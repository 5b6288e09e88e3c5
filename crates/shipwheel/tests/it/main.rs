//! The real binary, with real git and SQLite, in sealed throw-away projects.

mod backlog;
mod conversation;
mod demo;
mod evolve;
mod features;
mod forge;
mod gate;
mod levers;
mod outages;
mod own_changes;
mod planning;
mod real;
mod real_agents;
mod real_planning;
mod rounds;
mod shipping;
mod slash_commands;
mod splitting;
mod unattended;
mod watching;
mod world;
