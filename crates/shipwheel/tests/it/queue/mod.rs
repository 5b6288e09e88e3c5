//! Items on their way through the checks and onto the base, several at a time.

mod batches;
mod merging;
mod speculation;
