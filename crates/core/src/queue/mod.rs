//! The way to the checks and onto the base. A suite takes minutes and fills the machine, so items share its runs.

pub(crate) mod batch;
pub(crate) mod chain;
pub mod ci;
pub(crate) mod landing;
pub mod pass;
pub(crate) mod runs;
pub(crate) mod train;
