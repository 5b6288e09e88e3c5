//! Conflict markers left in a file.

use std::collections::HashMap;

use super::{FileChange, paths};

/// The label of a marker line. `=======` is no marker by itself, since it also underlines headings.
fn label(line: &str) -> Option<&str> {
    let rest = ["<<<<<<<", ">>>>>>>", "|||||||"].iter().find_map(|marker| line.strip_prefix(marker))?;
    (rest.starts_with(' ') || (rest.is_empty() && !line.starts_with('|'))).then(|| rest.trim())
}

pub fn adds_conflict_marker(change: &FileChange) -> bool {
    let mut old: HashMap<&str, usize> = HashMap::new();
    for label in change.old_text().lines().filter_map(label) {
        *old.entry(label).or_default() += 1;
    }
    // Tests of merge tools hold markers on purpose; one that names a commit came from a real merge.
    let may_be_a_sample = paths::is_test(&change.path);
    let names_a_commit = |label: &str| label.bytes().take_while(u8::is_ascii_hexdigit).count() >= 40;
    change.new_text().lines().filter_map(label).any(|label| match old.get_mut(label) {
        Some(count @ 1..) => {
            *count -= 1;
            false
        }
        _ => !may_be_a_sample || names_a_commit(label),
    })
}
