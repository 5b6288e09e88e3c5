//! What git is told to ignore in a worktree, beyond the project's own patterns.

use std::path::PathBuf;

use crate::error::Result;
use crate::files;
use crate::project::Project;

/// What running a project leaves behind and nobody means to commit, even where `.gitignore` forgets it.
pub const LITTER: &str = ".nyc_output/\n.hypothesis/\n.tox/\n__pycache__/\n.pytest_cache/\n.mypy_cache/\n.ruff_cache/\nnode_modules/\n.DS_Store\n";

/// The user's global ignore patterns, which ours would otherwise replace, and the files that are copied in.
pub fn ignored(project: &Project) -> Result<String> {
    let configured = project.repo.git.call(["config", "--path", "core.excludesFile"]).answer()?;
    let global = configured.map_or_else(|| project.env.config_dir().with_file_name("git/ignore"), PathBuf::from);
    let mut patterns = files::read_lossy(&global)? + "\n";
    patterns.extend(project.config.worktree.copy.iter().map(|path| ignore_pattern(path)));
    if project.repo.checkout.join("Cargo.toml").exists() {
        patterns.push_str("/target/\n");
    }
    Ok(patterns)
}

/// A line of an ignore file that matches this path and no other.
pub fn ignore_pattern(path: &str) -> String {
    let escaped =
        path.chars().flat_map(|c| matches!(c, '*' | '?' | '[' | '\\' | ' ').then_some('\\').into_iter().chain([c]));
    format!("/{}\n", escaped.collect::<String>())
}
