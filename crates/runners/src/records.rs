//! Reads what the hooks wrote in the recorder's folder.

use std::path::Path;

use crate::case::Case;
use crate::error::ReportError;
use crate::tree::Tree;

pub fn read(folder: &Path, tree: &Tree) -> Result<Vec<Case>, ReportError> {
    let records = Tree::new(folder);
    let mut cases = Vec::new();
    for path in records.files_under("records") {
        if path.ends_with(".jsonl") {
            cases.extend(from_lines(&records.read(&path)?, tree));
        }
    }
    Ok(cases)
}

/// A process that was killed may have left half a line. A test outside the tree is not the project's.
fn from_lines(text: &str, tree: &Tree) -> Vec<Case> {
    let cases = text.lines().filter_map(|line| serde_json::from_str::<Case>(line).ok());
    let located = cases.filter_map(|case| {
        let file = tree.relative(case.file.as_ref()?).filter(|file| !file.is_empty())?;
        Some(Case { file: Some(file), ..case })
    });
    located.collect()
}
