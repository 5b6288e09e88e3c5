//! Finds the backlog that a path stands for, and its format.

use std::path::{Path, PathBuf};

use super::place::{BacklogError, OWN_FOLDER};
use super::{bmad, checklist, file, folder};

pub const GOAL_WORKFLOW_FOLDER: &str = ".autoresearch/issues";

/// Where a backlog may be inside a folder that holds no issues itself, in order of preference.
const INSIDE: [&str; 12] = [
    OWN_FOLDER,
    GOAL_WORKFLOW_FOLDER,
    "backlog/tasks",
    ".beads/issues.jsonl",
    "issues",
    "tasks",
    "tasks.md",
    ".taskmaster/tasks",
    ".kiro/specs",
    "openspec/changes",
    "_bmad-output/implementation-artifacts",
    "docs/stories",
];

/// A tool's own folder, whose Markdown files are not issues, and where in it the work is.
const TOOLS: [(&str, &str); 4] = [
    (".taskmaster", "tasks"),
    (".kiro", "specs"),
    ("openspec", "changes"),
    ("_bmad-output", "implementation-artifacts"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Folder,
    /// One file of a folder of issues.
    Issue,
    Checklist,
    /// Ralph's or Task Master's.
    Json,
    Beads,
    Bmad,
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
    if from.ends_with(bmad::SPRINT_FILE) {
        return backlog(from.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new(".")));
    }
    if !metadata.is_dir() {
        return Ok((from.into(), format_of(from)?));
    }
    if let Some((_, work)) = TOOLS.iter().find(|(home, _)| from.ends_with(home)) {
        return backlog(&from.join(work));
    }
    if let Some(stories) = bmad::stories_folder(from) {
        return Ok((stories, Format::Bmad));
    }
    let inside = |names: &[&str]| names.iter().map(|name| from.join(name)).find(|path| path.exists());
    // Notes often lie beside these files, and are not issues.
    let beside_notes =
        inside(&["issues.jsonl", "prd.json", "tasks.md", "tasks.json"]).filter(|_| !is_issue_folder(from));
    let is_spec = checklist::is_numbered_spec(from);
    let is_container = is_spec || !folder::has_issues(from) || inside(&[".git", "config.yml"]).is_some();
    if let Some(path) = beside_notes.or_else(|| inside(&INSIDE).filter(|_| is_container)) {
        return backlog(&path);
    }
    let entries = from.read_dir().into_iter().flatten().flatten().filter(|_| is_container);
    let mut features: Vec<_> =
        entries.map(|entry| entry.path().join("tasks.md")).filter(|path| path.exists()).collect();
    features.sort();
    match &features[..] {
        [] if is_spec => Err(BacklogError::Malformed { path: from.into(), cause: "it has no tasks.md yet".into() }),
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
        Some("json") => Ok(Format::Json),
        Some("jsonl" | "ndjson") => Ok(Format::Beads),
        Some("md" | "markdown") if is_issue() => Ok(Format::Issue),
        Some("md" | "markdown" | "txt") | None => Ok(Format::Checklist),
        Some(_) => {
            let cause =
                "give a folder of Markdown issues, a Markdown checklist, a prd.json, a tasks.json, an issues.jsonl \
                         or a sprint-status.yaml"
                    .into();
            Err(BacklogError::Malformed { path: path.into(), cause })
        }
    }
}
