//! Writes the hooks into a recorder's folder, and gives the variables that lead runners to them.

use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::json;
use shipwheel_core::events::TestId;

use crate::tree::Tree;
use crate::{cargo, go, virtualenv};

macro_rules! hooks {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!(concat!("../hooks/", $path)))),*] };
}

/// What every recorder's folder holds, by its path there.
pub const FILES: &[(&str, &str)] = hooks![
    "node/environment.cjs",
    "node/jest.cjs",
    "node/mocha.cjs",
    "node/node-test.cjs",
    "node/preload.cjs",
    "node/records.cjs",
    "node/vitest.cjs",
    "python/shipwheel_hooks/__init__.py",
    "python/shipwheel_hooks/environment.py",
    "python/shipwheel_hooks/for_pytest.py",
    "python/shipwheel_hooks/for_tox.py",
    "python/shipwheel_hooks/for_unittest.py",
    "python/shipwheel_hooks/pytest_plugin.py",
    "python/shipwheel_hooks/records.py",
    "python/sitecustomize.py",
    "shell/cargo-output.sh",
    "shell/environment.sh",
    "shell/go.awk",
];

/// Each script, and the programs that it stands in for.
const SHIMS: &[(&str, &[&str])] = &[
    (include_str!("../hooks/shell/cargo.sh"), &["cargo"]),
    (include_str!("../hooks/shell/go.sh"), &["go"]),
    (
        include_str!("../hooks/shell/interpreter.sh"),
        &["node", "python", "python3", "pytest", "coverage", "uv", "poetry", "pdm", "pipenv", "hatch"],
    ),
];

pub fn install(folder: &Path, root: &Path, only: Option<&[TestId]>) -> io::Result<()> {
    if folder.to_str().is_none_or(|folder| folder.contains([':', '"', '\\', '\n'])) {
        let why = format!("{} cannot be named in PATH or NODE_OPTIONS", folder.display());
        return Err(io::Error::new(io::ErrorKind::InvalidFilename, why));
    }
    for subfolder in ["node", "python/shipwheel_hooks", "records", "shell", "shims"] {
        fs::create_dir_all(folder.join(subfolder))?;
    }
    for (path, text) in FILES.iter().filter(|(path, _)| !folder.join(path).exists()) {
        fs::write(folder.join(path), text)?;
    }
    // A test without a file could be any runner's.
    let located = only.filter(|ids| ids.iter().all(|id| id.file.is_some()));
    if only.is_some() {
        fs::write(folder.join("partial"), "")?;
    }
    if let Some(ids) = located {
        fs::write(folder.join("cargo-filter"), cargo::filter(ids))?;
    }
    if let Some(filter) = located.and_then(|ids| go::filter(&Tree::new(root), ids)) {
        fs::write(folder.join("go-filter"), filter)?;
    }
    let files = located.map(|ids| ids.iter().flat_map(|id| &id.file).map(|file| root.join(file)));
    let files: Option<Vec<_>> = files.map(|files| files.map(|file| file.display().to_string()).collect());
    fs::write(folder.join("request.json"), json!({ "partial": only.is_some(), "files": files }).to_string())
}

pub fn activate(
    folder: &Path,
    root: &Path,
    inherited: impl Fn(&str) -> Option<String>,
) -> io::Result<Vec<(String, String)>> {
    let inherited = |name| inherited(name).filter(|value| !value.is_empty());
    let path = inherited("PATH");
    for (script, programs) in SHIMS {
        // A script that looks for a program must not find a shim with nothing behind it.
        for program in programs.iter().filter(|program| which::which_in(program, path.as_ref(), root).is_ok()) {
            write_script(folder.join("shims").join(program), script)?;
        }
    }
    let folder = folder.display();
    let joined =
        |parts: [Option<String>; 2], separator| parts.into_iter().flatten().collect::<Vec<_>>().join(separator);
    let preload = format!("--require \"{folder}/node/preload.cjs\"");
    let mut variables = vec![
        ("PYTHONPATH".into(), joined([Some(format!("{folder}/python")), inherited("PYTHONPATH")], ":")),
        (virtualenv::VARIABLE.into(), format!("{folder}/python")),
        ("NODE_OPTIONS".into(), joined([inherited("NODE_OPTIONS"), Some(preload)], " ")),
    ];
    variables.extend(path.map(|path| ("PATH".into(), format!("{folder}/shims:{path}"))));
    Ok(variables)
}

fn write_script(path: PathBuf, script: &str) -> io::Result<()> {
    fs::write(&path, script)?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o755))
}
