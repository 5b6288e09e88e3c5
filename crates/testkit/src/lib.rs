//! Scripted models and forges for tests.
pub mod forge;
pub mod model;
pub mod runners;
pub mod tools;
