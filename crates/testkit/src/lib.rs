//! Scripted models and forges for tests.
pub mod forge;
pub mod model;
#[cfg(target_os = "linux")]
pub mod network;
pub mod runners;
pub mod tools;
