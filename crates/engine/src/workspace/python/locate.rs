//! Which folders are Python projects, and where the user's environment for each one is.

use std::path::{Path, PathBuf};

use base64::Engine;
use shipwheel_agents::Environment;
use shipwheel_core::text::{among, fingerprint};

use crate::config::{Checks, PythonProject};
use crate::system::files;
use crate::workspace::python::requirements::is_requirements_file;
use crate::workspace::tree::{Folder, simple_commands, words};

const IN_A_PROJECT: [&str; 4] = [".venv", "venv", "env", ".env"];
/// Where Poetry and Pipenv keep theirs, in the home folder.
const IN_A_HOME: [&str; 4] =
    [".cache/pypoetry/virtualenvs", ".local/share/virtualenvs", ".virtualenvs", "Library/Caches/pypoetry/virtualenvs"];
/// A `setup` that names one of these makes the environment itself.
const MAKERS: &str = "conda hatch mamba micromamba pdm pipenv pixi poetry rye uv virtualenv";
/// Tests that one of these programs starts run somewhere else.
const CONTAINERS: &str = "devbox docker docker-compose nix nix-shell podman";
const PROGRAMS: &str = "coverage django-admin nox pip pip3 pytest python python3 tox venv";

/// Has `command` name the worktree's environment where it names the user's, whose programs import the checkout.
pub fn redirect(command: &mut String, projects: &[PythonProject]) {
    for project in projects.iter().filter(|project| project.is_managed) {
        if let Some(users) = &project.users_environment {
            // The worktree's is first on `PATH`, whatever the folder and the quotes.
            let programs = format!("{}/bin/", users.display());
            *command = command.replace(&format!("{programs}activate"), "/dev/null").replace(&programs, "");
        }
    }
}

pub fn is_test_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.ends_with("_test.py") || among(name, "test.py tests.py") || name.starts_with("test_") && name.ends_with(".py")
}

/// `tested` are the folders in which Python tests were detected. `setup` is the user's own.
pub fn find_projects(
    tested: &[Folder],
    top: &Folder,
    setup: &str,
    checks: &Checks,
    env: &Environment,
) -> Vec<PythonProject> {
    let commands = &checks.commands().join("\n");
    let runs_python = words(commands).any(|word| among(word, PROGRAMS) || among(word, MAKERS));
    let has_manifest =
        top.first_of(&["pyproject.toml", "setup.py", "Pipfile"]).is_some() || top.names().any(is_requirements_file);
    let is_python_too =
        runs_python && has_manifest || IN_A_PROJECT.iter().any(|name| is_environment(&top.path().join(name)));
    let folders = if tested.is_empty() && is_python_too { std::slice::from_ref(top) } else { tested };
    let is_managed = !words(setup).any(|word| among(word, MAKERS))
        && !setup.contains("-m venv")
        && !checks.test.as_deref().is_some_and(runs_elsewhere);
    let project = |folder: &Folder| PythonProject {
        prefix: folder.prefix.clone(),
        users_environment: users_environment(folder, commands, env).and_then(|path| path.canonicalize().ok()),
        is_managed,
    };
    folders.iter().map(project).collect()
}

/// Whether the tests run in a container. Those of `docker compose up -d db && pytest` do not.
fn runs_elsewhere(test: &str) -> bool {
    let mut commands = simple_commands(test);
    commands.retain(|command| !among(&command[0], "cd echo exit export set sleep"));
    !commands.is_empty() && commands.iter().all(|command| among(&command[0], CONTAINERS))
}

fn is_environment(path: &Path) -> bool {
    path.join("pyvenv.cfg").is_file() && path.join("bin/python").exists()
}

fn users_environment(folder: &Folder, commands: &str, env: &Environment) -> Option<PathBuf> {
    let around = |program: &Path| Some(program.parent()?.parent()?.to_owned());
    let named = shlex::split(commands).unwrap_or_default().into_iter().map(PathBuf::from).filter(|it| it.is_absolute());
    let mut candidates: Vec<_> = named.filter_map(|program| around(&program)).collect();
    for place in [folder.clone(), folder.top()] {
        // A committed one, or a committed link, could lead anywhere.
        let own = IN_A_PROJECT.iter().filter(|name| !place.has(name) && !place.has(&format!("{name}/pyvenv.cfg")));
        candidates.extend(own.map(|name| place.path().join(name)));
    }
    candidates.extend(env.get("VIRTUAL_ENV").map(PathBuf::from));
    candidates.extend(env.find_program("python3").and_then(|program| around(&program)));
    let found = candidates.into_iter().find(|path| is_environment(path));
    found.or_else(|| kept_in_the_home(&folder.path(), env))
}

/// Poetry names an environment after a hash of the project's path, and Pipenv notes that path in it.
fn kept_in_the_home(project: &Path, env: &Environment) -> Option<PathBuf> {
    let hash = u64::from_str_radix(&fingerprint(project.as_os_str().as_encoded_bytes()), 16).ok()?.to_be_bytes();
    let mark = format!("-{}-py", base64::engine::general_purpose::URL_SAFE.encode(&hash[..6]));
    let moved = env.get("XDG_CACHE_HOME").map(|cache| Path::new(cache).join("pypoetry/virtualenvs"));
    let homes = IN_A_HOME.iter().map(|place| env.home().join(place)).chain(moved);
    let is_its = |path: &PathBuf| {
        let noted = files::read_lossy(&path.join(".project")).unwrap_or_default();
        path.to_string_lossy().contains(&mark) || Path::new(noted.trim()) == project
    };
    let all = homes.flat_map(|home| files::entries(&home).unwrap_or_default()).map(|entry| entry.path());
    all.filter(is_its).filter(|path| is_environment(path)).max()
}
