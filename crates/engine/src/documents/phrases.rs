//! Small pieces of wording that every view shares.

pub use shipwheel_core::text::counted;

/// One of the journal's `snake_case` names, as words.
pub fn words(name: impl ToString) -> String {
    name.to_string().replace('_', " ")
}
