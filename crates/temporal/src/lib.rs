//! Carries a run's turns and checks to other machines. Temporal decides which worker has a job and when it is given
//! up; the job itself and its outcome travel by git, where they outlast the server and have no limit on their size.
#![deny(clippy::print_stdout, clippy::print_stderr)]

mod activity;
mod coordinator;
mod depot;
mod parcel;
mod server;
mod worker;

pub use self::coordinator::connect;
pub use self::worker::{Settings, serve};
