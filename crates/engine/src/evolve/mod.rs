//! Carries out the evolution loop: the memory folder, retros, and amendments to the roles' prompts.

pub mod amendments;
pub mod import;
pub mod lessons;
pub mod request;
pub(crate) mod retro;
pub mod store;
#[cfg(test)]
mod tests;
