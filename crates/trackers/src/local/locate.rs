//! Finds the backlog that a path stands for, its format, and the name that its tasks carry.

use std::path::{Path, PathBuf};

use shipwheel_core::text::{fingerprint, slug, tail};

use super::{BacklogError, checklist, file, folder};

pub const OWN_FOLDER: &str = ".shipwheel/issues";
/// The source of the tasks in [`OWN_FOLDER`].
pub const OWN_SOURCE: &str = "local";
pub const GOAL_WORKFLOW_FOLDER: &str = ".autoresearch/issues";

/// Where a backlog may be inside a folder that holds no issues itself, in order of preference.
const INSIDE: [&str; 7] =
    [OWN_FOLDER, GOAL_WORKFLOW_FOLDER, "backlog/tasks", ".beads/issues.jsonl", "issues", "tasks", "tasks.md"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Folder,
    /// One file of a folder of issues.
    Issue,
    Checklist,
    Ralph,
    Beads,
}

pub fn default_folder(checkout: &Path, warnings: &mut Vec<String>) -> Option<PathBuf> {
    let [own, other] = [OWN_FOLDER, GOAL_WORKFLOW_FOLDER].map(|folder| checkout.join(folder));
    if !folder::has_issues(&other) {
        return own.exists().then_some(own);
    }
    if !folder::has_issues(&own) {
        return Some(other);
    }
    warnings.push(format!("{GOAL_WORKFLOW_FOLDER} has issues too; ship them with `--from {GOAL_WORKFLOW_FOLDER}`"));
    Some(own)
}

pub fn backlog(from: &Path) -> Result<(PathBuf, Format), BacklogError> {
    let metadata = from.metadata().map_err(|cause| BacklogError::Unreachable { path: from.into(), cause })?;
    if !metadata.is_dir() {
        return Ok((from.into(), format_of(from)?));
    }
    let inside = |names: &[&str]| names.iter().map(|name| from.join(name)).find(|path| path.exists());
    // Notes often lie beside these files, and are not issues.
    let beside_notes = inside(&["issues.jsonl", "prd.json", "tasks.md"]).filter(|_| !is_issue_folder(from));
    let is_container = !folder::has_issues(from) || inside(&[".git", "config.yml"]).is_some();
    if let Some(path) = beside_notes.or_else(|| inside(&INSIDE).filter(|_| is_container)) {
        return backlog(&path);
    }
    let entries = from.read_dir().into_iter().flatten().flatten().filter(|_| is_container);
    let mut features: Vec<_> =
        entries.map(|entry| entry.path().join("tasks.md")).filter(|path| path.exists()).collect();
    features.sort();
    match &features[..] {
        [] => Ok((from.into(), Format::Folder)),
        [tasks] => backlog(tasks),
        [first, ..] => {
            let cause = format!("it holds {} task lists; name one, such as {}", features.len(), first.display());
            Err(BacklogError::Malformed { path: from.into(), cause })
        }
    }
}

fn is_issue_folder(path: &Path) -> bool {
    path.ends_with("issues") || path.ends_with("backlog/tasks")
}

fn format_of(path: &Path) -> Result<Format, BacklogError> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_issue = || {
        name != "tasks.md"
            && (path.parent().is_some_and(is_issue_folder)
                || file::read(path, file::ISSUE_BYTES).is_ok_and(|text| checklist::is_one_issue(&text)))
    };
    match name.rsplit_once('.').map(|(_, extension)| extension) {
        Some("json") => Ok(Format::Ralph),
        Some("jsonl" | "ndjson") => Ok(Format::Beads),
        Some("md" | "markdown") if is_issue() => Ok(Format::Issue),
        Some("md" | "markdown" | "txt") | None => Ok(Format::Checklist),
        Some(_) => {
            let cause = "give a folder of Markdown issues, a Markdown checklist, a prd.json or an issues.jsonl".into();
            Err(BacklogError::Malformed { path: path.into(), cause })
        }
    }
}

/// `path` relative to the checkout, however it was reached; in full if it is outside.
pub fn origin(checkout: &Path, path: &Path) -> String {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
    let (root, target) = (real(checkout), real(path));
    if target == real(&checkout.join(OWN_FOLDER)) {
        return OWN_FOLDER.into();
    }
    target.strip_prefix(root).unwrap_or(&target).to_string_lossy().into()
}

/// One short word that is the same in every clone and differs between backlogs.
pub fn source(origin: &str) -> String {
    if origin == OWN_FOLDER {
        return OWN_SOURCE.into();
    }
    let name = format!("{}-{}", slug(tail(origin, 24)), &fingerprint(origin)[..6]);
    name.trim_start_matches('-').into()
}
