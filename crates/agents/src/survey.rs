//! Finds the hosts that the project's package managers are set to use, by watching them ask for a small package.
//! So a project can get its first dependency, and the code needs no list of registries.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Mutex;

use crate::Environment;
use crate::mutex::lock;
use crate::network::filter::{KnownHosts, Reach};
use crate::network::hosts::Target;

struct Manager {
    program: &'static str,
    /// The ends of the names of files that show a project of its kind.
    files: &'static [&'static str],
    /// Run in an empty folder. It makes one attempt, and runs nothing that it fetches.
    script: &'static str,
}

const NODE: &[&str] = &["package.json"];
const PYTHON: &[&str] = &["pyproject.toml", "requirements.txt", "Pipfile", ".py"];
const MANAGERS: &[Manager] = &[
    Manager {
        program: "npm",
        files: NODE,
        script: "npm install --prefix=. --ignore-scripts --fetch-retries=0 --no-audit --no-update-notifier ms",
    },
    Manager {
        program: "yarn",
        files: &["yarn.lock"],
        script: "echo '{}' >package.json; YARN_HTTP_RETRY=0 YARN_IGNORE_SCRIPTS=1 yarn add ms",
    },
    Manager { program: "bun", files: &["bun.lock", "bun.lockb", "bunfig.toml"], script: "bun add --ignore-scripts ms" },
    Manager {
        program: "python3",
        files: PYTHON,
        script: "python3 -m pip download --retries=0 --no-deps --only-binary=:all: --disable-pip-version-check six",
    },
    Manager { program: "uv", files: PYTHON, script: "UV_HTTP_RETRIES=0 uv pip install --no-build --target=. six" },
    Manager { program: "cargo", files: &["Cargo.toml"], script: "CARGO_NET_RETRY=0 cargo info itoa" },
    Manager { program: "go", files: &["go.mod"], script: "go mod init survey && go get golang.org/x/sync@v0.1.0" },
    Manager { program: "gem", files: &["Gemfile"], script: "gem fetch rake" },
];

#[derive(Default)]
pub(crate) struct Survey(Mutex<BTreeMap<&'static str, Findings>>);

struct Findings {
    /// The hosts that it asks first.
    indexes: BTreeSet<Target>,
    has_downloaded: bool,
}

impl Survey {
    /// Looks for `wanted` among the hosts of the package managers that `worktree` has a use for. `run` runs a script
    /// with the user's settings, and returns the hosts that it was refused, or `None` if it was cut short.
    pub fn look_for(
        &self,
        wanted: &Target,
        worktree: &Path,
        env: &Environment,
        known: &KnownHosts,
        run: impl Fn(&str, Reach) -> Option<BTreeSet<Target>>,
    ) {
        let mut all = lock(&self.0);
        let names = file_names(worktree);
        let is_used = |manager: &&Manager| {
            manager.files.iter().any(|end| names.iter().any(|name| name.ends_with(end)))
                && env.find_program(manager.program).is_some()
        };
        for manager in MANAGERS.iter().filter(is_used) {
            if known.contains(wanted) {
                return;
            }
            if !all.contains_key(manager.program) {
                let Some(indexes) = run(manager.script, Reach::Nowhere) else { return };
                known.add_registries(&indexes);
                all.insert(manager.program, Findings { indexes, has_downloaded: false });
            }
            // An index may send its client to another host for the files. Nothing leaves the machine to find that
            // out until a step has used the index.
            if let Some(findings) = all.get_mut(manager.program)
                && !findings.has_downloaded
                && !known.contains(wanted)
                && known.has_reached_any(&findings.indexes)
            {
                findings.has_downloaded = run(manager.script, Reach::Learning).is_some();
            }
        }
    }
}

/// Of the files at the root and up to two folders down.
fn file_names(worktree: &Path) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let mut folders = vec![(worktree.to_owned(), 0)];
    while let Some((folder, depth)) = folders.pop() {
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let is_own = !name.starts_with('.') && name != "node_modules";
            if depth < 2 && is_own && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push((entry.path(), depth + 1));
            }
            names.insert(name);
        }
    }
    names
}
