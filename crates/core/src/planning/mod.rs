//! The rules of what comes before the gate: interviews, designs, and splitting a PRD into issues.

pub mod feature;
pub mod root;
mod section;
