//! Git, through its command line, which alone honours the user's filters, signing and credential helpers.

mod ancestry;
mod authors;
mod branches;
mod call;
mod diff;
pub(crate) mod lockfiles;
mod merge;
mod mixed;
mod patch;
mod process;
mod refs;
mod repo;
mod resident;
#[cfg(test)]
mod tests;
mod trailers;
mod trees;
mod version;

pub use authors::PersonsCommit;
pub use call::{Call, Git, path_of};
pub use merge::Merged;
pub use repo::{Repo, in_our_name};
pub use trees::Kind;
