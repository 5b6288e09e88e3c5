//! Git, through its command line, which alone honours the user's filters, signing and credential helpers.

mod authors;
mod branches;
mod call;
mod merge;
mod mixed;
mod objects;
mod patch;
mod process;
mod refs;
mod repo;
#[cfg(test)]
mod tests;
mod trailers;
mod version;

pub use authors::PersonsCommit;
pub use call::{Call, Git, path_of};
pub use merge::Merged;
pub use refs::packed_refs;
pub use repo::{Repo, in_our_name};
