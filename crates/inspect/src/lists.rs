//! Short lists of words, written as one string.

/// Whether `word` is in a list of words separated by single spaces.
pub fn among(word: &str, list: &str) -> bool {
    !word.is_empty() && list.as_bytes().split(|&byte| byte == b' ').any(|other| other == word.as_bytes())
}
