//! The real binary, with real git and SQLite, in sealed throw-away projects.

mod backlog;
mod clean;
mod confinement;
mod conversation;
mod demo;
mod evolve;
mod features;
mod forge;
mod formats;
mod gate;
mod levers;
mod outages;
mod own_changes;
mod planning;
mod real;
mod real_agents;
mod real_planning;
mod repositories;
mod rounds;
mod shipping;
mod slash_commands;
mod splitting;
mod unattended;
mod watching;
mod world;
