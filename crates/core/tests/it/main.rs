//! The rules, driven through their public API.

mod gate;
mod invariants;
mod recovery;
mod replies;
mod retros;
mod scheduling;
mod sim;
