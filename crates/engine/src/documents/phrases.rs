//! Small pieces of wording that every view shares.

/// `1 finding`, `2 findings`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// One of the journal's `snake_case` names, as words.
pub fn words(name: impl ToString) -> String {
    name.to_string().replace('_', " ")
}
