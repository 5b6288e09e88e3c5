//! The paths that say what a backlog holds and what of it is done. A patch that changed them could mark work as done.

use std::collections::BTreeSet;
use std::path::Path;

use shipwheel_core::task::Task;

use super::bmad::SPRINT_FILE;
use super::folder::DONE_FOLDERS;
use super::locate::Format;
use super::place::Place;

/// Patterns as in a `.gitignore`, from the root of the checkout.
pub fn patterns(place: &Place, format: Format, tasks: &[Task]) -> Vec<String> {
    let home = Path::new(place.origin);
    let mut paths = BTreeSet::new();
    let mut patterns = Vec::new();
    match format {
        Format::Checklist | Format::Beads => paths.extend([home.to_owned()]),
        // Task Master's state says which tag is read.
        Format::Json => {
            let state = home.ancestors().nth(2).filter(|tool| tool.ends_with(".taskmaster"));
            paths.extend([home.to_owned()].into_iter().chain(state.map(|tool| tool.join("state.json"))));
        }
        Format::Folder | Format::Issue | Format::Bmad => {
            paths.extend(DONE_FOLDERS.map(|name| home.join(name)));
            if home.ends_with("tasks") {
                paths.extend(["completed", "config.yml", "config.yaml"].map(|name| home.with_file_name(name)));
                paths.extend(home.parent().map(|board| board.with_file_name("backlog.config.yml")));
            }
            if format == Format::Bmad {
                paths.extend([home.join(SPRINT_FILE), home.with_file_name(SPRINT_FILE)]);
            }
            // The root of a repository holds other documents too.
            let is_own_folder = !place.origin.is_empty() && home.is_relative();
            patterns.extend(is_own_folder.then(|| format!("{}/*.{{md,markdown}}", literal(home))));
            let origins = tasks.iter().map(|task| Path::new(&task.origin));
            let is_covered = |origin: &Path| is_own_folder && origin.parent() == Some(home);
            let others: Vec<_> =
                origins.filter(|it| !is_covered(it) && !paths.iter().any(|path| it.starts_with(path))).collect();
            paths.extend(others.into_iter().map(Path::to_owned));
        }
    }
    patterns.extend(paths.iter().filter(|path| path.is_relative()).map(|path| literal(path)));
    patterns
}

fn literal(path: &Path) -> String {
    let escaped = |c: char| if "*?[]{}\\".contains(c) { format!("\\{c}") } else { c.to_string() };
    format!("/{}", path.to_string_lossy().chars().map(escaped).collect::<String>())
}
