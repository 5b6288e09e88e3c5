//! What git is told to ignore in a worktree, beyond the project's own patterns.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use shipwheel_agents::Environment;

use crate::Result;
use crate::config::Config;
use crate::git::Repo;
use crate::system::files;

/// Where detected checks have CMake and Meson build.
pub const NATIVE_BUILD: &str = ".cmake-build";
/// What running a project leaves behind and nobody means to commit, even where `.gitignore` forgets it.
const NEVER_COMMITTED: [&str; 12] = [
    NATIVE_BUILD,
    ".DS_Store",
    ".bundle",
    ".hypothesis",
    ".mypy_cache",
    ".nyc_output",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".venv",
    "__pycache__",
    "node_modules",
];
const EGG_INFO: &str = ".egg-info";

/// Whether `path` is in such a folder of the worktree at `root`. With no manifest beside it, `node_modules` is a fixture.
pub fn is_never_committed(root: &Path, path: &Path) -> bool {
    path.ancestors().any(|folder| match folder.file_name().and_then(OsStr::to_str) {
        Some("node_modules") => root.join(folder).with_file_name("package.json").exists(),
        name => name.is_some_and(|name| NEVER_COMMITTED.contains(&name) || name.ends_with(EGG_INFO)),
    })
}

/// With the user's global patterns, which ours would otherwise replace, the files that are copied in, and the caches.
pub fn patterns(repo: &Repo, config: &Config, env: &Environment) -> Result<String> {
    let configured = repo.git.call(["config", "--path", "core.excludesFile"]).answer()?;
    let global = configured.map_or_else(|| env.config_dir().with_file_name("git/ignore"), PathBuf::from);
    let users = config.coordinator_ignores.clone().map_or_else(|| files::read_lossy(&global), Ok)?;
    let mut patterns = format!("{}\n*{EGG_INFO}\n{users}\n", NEVER_COMMITTED.join("\n"));
    let named = config.worktree.copy.iter().chain(&config.checks.keep);
    patterns.extend(named.map(|path| ignore_pattern(path)));
    if repo.checkout.join("Cargo.toml").exists() {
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
