//! Turns the variables that suit the user's checkout into those that suit a worktree.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use shipwheel_core::text::slug;

use crate::Environment;

/// The name of a worktree's own Python environment.
pub const PYTHON_ENVIRONMENT: &str = ".venv";
/// Lists of folders in which an interpreter looks for code.
const SEARCH_PATHS: [&str; 5] = ["CLASSPATH", "NODE_PATH", "PERL5LIB", "PYTHONPATH", "RUBYLIB"];
/// What direnv and mise note in a shell about the checkout. From these they would put the user's `PATH` back.
const SHELL_STATE: [&str; 5] = ["DIRENV_DIFF", "DIRENV_DIR", "DIRENV_FILE", "DIRENV_WATCHES", "__MISE_"];
const DIRENV_FILE: &str = ".envrc";

#[derive(Clone, Debug, Default)]
pub struct Activation {
    pub checkout: PathBuf,
    /// The folder that holds the worktrees.
    pub worktrees: PathBuf,
    /// Each folder, from the top of a worktree, that has a Python environment.
    pub python_folders: Vec<PathBuf>,
    /// The user's Python environments, whose programs may import the checkout's code.
    pub users_environments: Vec<PathBuf>,
    /// The files of direnv and mise that the user has trusted in the checkout, as they are there.
    pub trusted: BTreeMap<PathBuf, Vec<u8>>,
}

impl Activation {
    /// `temp` is the step's temporary folder.
    pub(crate) fn apply(&self, env: Environment, cwd: &Path, temp: &Path) -> Environment {
        if cwd.parent() != Some(&self.worktrees) {
            return env;
        }
        let mut env = env.keeping(|name, _| !SHELL_STATE.iter().any(|start| name.starts_with(start)));
        for name in SEARCH_PATHS {
            let folders: Vec<_> = listed(&env, name).map(|path| self.in_worktree(&path, cwd).unwrap_or(path)).collect();
            set_list(&mut env, name, folders);
        }
        // Compose would name the project after the folder, and every repository has a `check-0`.
        let names = [&self.worktrees, cwd].map(|folder| folder.file_name().unwrap_or_default().to_string_lossy());
        let ascii: String = names.join("-").chars().filter(char::is_ascii).collect();
        env.set("COMPOSE_PROJECT_NAME", ascii.split('-').map(slug).fold("shipwheel".into(), hyphenated));
        self.extend_trust(&mut env, cwd, temp);
        self.with_own_programs(env, cwd)
    }

    fn with_own_programs(&self, mut env: Environment, cwd: &Path) -> Environment {
        let environments: Vec<_> = self.python_folders.iter().map(|it| cwd.join(it).join(PYTHON_ENVIRONMENT)).collect();
        let mut path: Vec<_> = environments.iter().map(|environment| environment.join("bin")).collect();
        let is_users = |folder: &PathBuf| {
            folder.canonicalize().is_ok_and(|real| self.users_environments.iter().any(|it| real == it.join("bin")))
        };
        for folder in listed(&env, "PATH").filter(|folder| !is_users(folder)) {
            // The checkout's own stays too, as it may be an ignored folder of tools.
            path.extend(self.in_worktree(&folder, cwd));
            path.push(folder);
        }
        if env.get("PATH").is_some() {
            set_list(&mut env, "PATH", path);
        }
        if environments.is_empty() {
            return env;
        }
        env = env.keeping(|name, _| !matches!(name, "VIRTUAL_ENV" | "UV_PROJECT_ENVIRONMENT" | "UV_SYSTEM_PYTHON"));
        if let Some(made) = environments.iter().find(|environment| environment.exists()) {
            env.set("VIRTUAL_ENV", made);
        }
        env.extend([("POETRY_VIRTUALENVS_IN_PROJECT", "true"), ("PIPENV_VENV_IN_PROJECT", "1")]);
        env
    }

    fn extend_trust(&self, env: &mut Environment, cwd: &Path, temp: &Path) {
        let is_unchanged = |file: &Path, content: &[u8]| {
            let is_alike = file.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() == content.len() as u64);
            is_alike && std::fs::read(file).is_ok_and(|found| found == content)
        };
        let files = self.trusted.iter().map(|(name, content)| (cwd.join(name), content));
        let unchanged = files.filter(|(file, content)| is_unchanged(file, content)).map(|(file, _)| file);
        let (direnv, mise): (Vec<_>, Vec<_>) = unchanged.partition(|file| file.ends_with(DIRENV_FILE));
        set_list(env, "MISE_TRUSTED_CONFIG_PATHS", mise);
        if !direnv.is_empty() {
            let folder = temp.join("direnv");
            let users =
                env.path("DIRENV_CONFIG").unwrap_or_else(|| env.dir("XDG_CONFIG_HOME", ".config").join("direnv"));
            // Without them, direnv says itself that the file is not allowed.
            if write_direnv_settings(&folder, &users, &direnv).is_ok() {
                env.set("DIRENV_CONFIG", folder);
            }
        }
    }

    fn in_worktree(&self, path: &Path, cwd: &Path) -> Option<PathBuf> {
        let real = path.canonicalize().ok().filter(|_| path.is_absolute())?;
        Some(cwd.join(real.strip_prefix(&self.checkout).ok()?).components().collect())
    }
}

/// Whether `program` is the full path of one in a Python environment.
pub fn is_in_virtual_environment(program: &Path) -> bool {
    let is_in_bin = program.is_absolute() && program.parent().is_some_and(|folder| folder.ends_with("bin"));
    is_in_bin && program.ancestors().nth(2).is_some_and(|root| root.join("pyvenv.cfg").exists())
}

fn write_direnv_settings(folder: &Path, users: &Path, allowed: &[PathBuf]) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let allowed: Vec<_> = allowed.iter().map(|file| file.to_string_lossy().into_owned()).collect();
    std::fs::write(folder.join("direnv.toml"), format!("[whitelist]\nexact = {}\n", toml::Value::from(allowed)))?;
    let functions = ["direnvrc", "lib"].into_iter().filter(|name| users.join(name).exists());
    functions.into_iter().try_for_each(|name| std::os::unix::fs::symlink(users.join(name), folder.join(name)))
}

fn hyphenated(name: String, word: String) -> String {
    if word.is_empty() { name } else { format!("{name}-{word}") }
}

fn listed(env: &Environment, name: &str) -> impl Iterator<Item = PathBuf> {
    env.get(name).map(OsStr::new).into_iter().flat_map(std::env::split_paths)
}

fn set_list(env: &mut Environment, name: &str, paths: Vec<PathBuf>) {
    if let Some(joined) = std::env::join_paths(paths).ok().filter(|joined| !joined.is_empty()) {
        env.set(name, joined);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_only_passes_through_an_environment_is_not_in_it() {
        let root = tempfile::tempdir().unwrap();
        std::fs::write(root.path().join("pyvenv.cfg"), "").unwrap();
        assert!(is_in_virtual_environment(&root.path().join("bin/python")));
        assert!(!is_in_virtual_environment(&root.path().join("../private.sh")));
    }
}
