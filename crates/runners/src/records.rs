//! Reads what the hooks wrote in the recorder's folder.

use std::path::Path;

use crate::cargo::Workspace;
use crate::case::Case;
use crate::error::ReportError;
use crate::names::without_colour;
use crate::tree::{Stamp, Tree};
use crate::{go, junit};

pub fn read(folder: &Path, tree: &Tree, started: Stamp) -> Result<Vec<Case>, ReportError> {
    let records = Tree::new(folder);
    let mut cases = Vec::new();
    for path in records.files_under("records") {
        if path.ends_with(".jsonl") {
            cases.extend(from_lines(&records.read(&path)?, tree));
        } else if path.starts_with("records/go.") {
            cases.extend(go::parse(&records.read(&path)?, tree));
        } else if let Some(log) = path.strip_suffix(".metadata") {
            cases.extend(from_cargo(&records, log, tree, started)?);
        }
    }
    Ok(cases)
}

fn from_cargo(records: &Tree, log: &str, tree: &Tree, started: Stamp) -> Result<Vec<Case>, ReportError> {
    // Without a manifest that Cargo can read, no test ran.
    let Ok(workspace) = serde_json::from_str::<Workspace>(&records.read(&format!("{log}.metadata"))?) else {
        return Ok(Vec::new());
    };
    let mut cases = workspace.read_log(&without_colour(&records.read(log)?), tree);
    // Where the project's profile names a report of its own, nextest writes that one instead.
    let ours = records.has_file(&format!("{log}.xml")).then(|| (records, format!("{log}.xml")));
    let theirs = workspace.nextest_files(tree).into_iter().filter(|path| tree.has_changed_since(path, started));
    for (place, path) in ours.into_iter().chain(theirs.map(|path| (tree, path))) {
        let report = junit::parse(&place.read(&path)?).map_err(|why| ReportError::Malformed { path, why })?;
        cases.extend(workspace.read_nextest(report, tree));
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
