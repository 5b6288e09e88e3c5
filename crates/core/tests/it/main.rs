//! The rules, driven through their public API.

mod checks;
mod executor;
mod fallback;
mod forge;
mod gate;
mod identity;
mod invariants;
mod own;
mod proof;
mod queue;
mod recovery;
mod replies;
mod retros;
mod scheduling;
mod sim;
mod world;
