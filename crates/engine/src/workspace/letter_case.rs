//! A rename that changes only the case of letters, on a file system that does not tell them apart, as macOS's does not.
//!
//! Git finds the old name still there. It then sees no change, or with `core.ignoreCase` off, only the new name.

use std::collections::HashMap;
use std::path::PathBuf;

use super::edits::{Change, Edit};

/// Adds the removal of each of the `tracked` files that an added one has replaced.
pub(super) fn complete_renames(edits: &mut Vec<Edit>, tracked: impl Iterator<Item = PathBuf>) {
    let folded = |path: &PathBuf| path.to_string_lossy().to_lowercase();
    let added = edits.iter().filter(|edit| edit.change == Change::Added);
    let added: HashMap<_, _> = added.map(|edit| (folded(&edit.path), edit.path.clone())).collect();
    for old in tracked.filter(|old| added.get(&folded(old)).is_some_and(|new| new != old)) {
        edits.retain(|edit| edit.path != old);
        edits.push(Edit { path: old, change: Change::Deleted });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_old_name_goes_whether_or_not_the_file_was_edited_too() {
        let edit = |(path, change): (&str, Change)| Edit { path: path.into(), change };
        let seen = [
            ("Src/a.rs", Change::Modified),
            ("src/a.rs", Change::Added),
            ("readme", Change::Added),
            ("b", Change::Added),
        ];
        let mut edits = seen.map(edit).to_vec();
        complete_renames(&mut edits, ["README", "Src/a.rs", "b", "c"].map(PathBuf::from).into_iter());
        let deleted =
            edits.iter().filter(|edit| edit.change != Change::Added).map(|edit| (edit.path.to_str(), edit.change));
        assert_eq!(
            deleted.collect::<Vec<_>>(),
            [(Some("README"), Change::Deleted), (Some("Src/a.rs"), Change::Deleted)]
        );
    }
}
