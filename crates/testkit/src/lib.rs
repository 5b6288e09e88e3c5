//! Scripted models and forges for tests.
pub mod forge;
pub mod model;
mod model_requests;
mod model_wire;
pub mod runners;
pub mod tools;
