//! The memory folder, and amendments to the roles' prompts.

pub mod amendments;
pub mod import;
pub mod lessons;
pub mod store;
#[cfg(test)]
mod tests;
