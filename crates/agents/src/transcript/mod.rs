//! The record of a turn, in one format for every back end: an [`Entry`] on each line, as JSON.

pub(crate) mod entry;
mod reader;
pub(crate) mod writer;

pub use self::entry::Entry;
pub use self::reader::read;
