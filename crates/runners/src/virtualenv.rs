//! Leads the tree's own Python environments to the hooks. A command such as `PYTHONPATH=src .venv/bin/pytest` replaces
//! our PYTHONPATH and passes our shims by.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

pub const VARIABLE: &str = "SHIPWHEEL_PYTHON_HOOKS";

/// Files in `site-packages` that Python runs at start-up. They do nothing without [`VARIABLE`], and go when this does.
#[derive(Debug)]
pub struct PathFiles(Vec<PathBuf>);

impl PathFiles {
    pub fn add(root: &Path) -> PathFiles {
        let line = format!("import os, sys; sys.path[:0] = filter(None, [os.environ.get('{VARIABLE}')])\n");
        let environments = folders(root, 2).filter(|folder| folder.join("pyvenv.cfg").is_file());
        let libraries = environments.flat_map(|it| folders(&it, 3)).filter(|it| it.ends_with("site-packages"));
        // An environment that cannot be written still gets the hooks in the usual ways.
        let write = |file: &PathBuf| File::create_new(file).and_then(|mut it| it.write_all(line.as_bytes())).is_ok();
        PathFiles(libraries.map(|library| library.join("shipwheel-hooks.pth")).filter(write).collect())
    }
}

impl Drop for PathFiles {
    fn drop(&mut self) {
        // The command may have put a link in a folder's place. A file that stays is harmless.
        for file in self.0.iter().filter(|file| file.canonicalize().is_ok_and(|real| real == **file)) {
            let _ = fs::remove_file(file);
        }
    }
}

/// No link is followed.
fn folders(top: &Path, depth: usize) -> impl Iterator<Item = PathBuf> + use<> {
    let walk = WalkDir::new(top).max_depth(depth).into_iter();
    let entries = walk.filter_entry(|entry| entry.file_type().is_dir() && entry.file_name() != "node_modules");
    entries.flatten().map(|entry| entry.into_path())
}
