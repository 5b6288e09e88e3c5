//! From an idea to a task: the feature pipeline and the PRD pipeline.

pub mod feature;
pub(crate) mod folder;
