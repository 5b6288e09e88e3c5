//! Scripted models and forges for tests.
pub mod model;
mod model_wire;
