//! What is green, what is flaky and who is to blame. All of it is derived from the reports of one run.

pub mod base;
pub mod blame;
pub mod log;
pub mod missing;
pub mod table;
