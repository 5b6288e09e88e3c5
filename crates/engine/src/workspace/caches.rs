//! The ignored folders that outlive a check: those of tools that track their own inputs, and the user's `checks.keep`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::Result;
use crate::system::files;

/// Cargo writes this at the top of its build folder.
const CARGO_MARK: &str = ".rustc_info.json";
const CARGO_NOTES: [&str; 2] = [CARGO_MARK, "CACHEDIR.TAG"];
/// The parts of a profile's folder whose inputs Cargo tracks. The rest is linked from them, or is something else's.
const CARGO_TRACKED: [&str; 4] = [".fingerprint", "build", "deps", "incremental"];
/// A profile's folder lies at most this deep, below that of a target.
const PROFILE_DEPTH: usize = 2;
const GRADLE_BUILDS: [&str; 4] = ["settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"];

/// `path` is relative to `root`, and `named` is the user's `checks.keep`.
pub fn is_cache(root: &Path, path: &Path, named: &[PathBuf]) -> bool {
    let is_beside = |name: &&str| root.join(path).with_file_name(name).is_file();
    named.iter().any(|cache| path.starts_with(cache))
        || path.ends_with("target") && is_beside(&"Cargo.toml") && is_cargos(&root.join(path))
        || path.ends_with(".gradle") && GRADLE_BUILDS.iter().any(is_beside)
}

pub fn is_in_cache(root: &Path, path: &Path, named: &[PathBuf]) -> bool {
    path.ancestors().any(|path| is_cache(root, path, named))
}

/// Takes out of Cargo's folders what a build would leave stale there. `files` are those of the commit in `root`.
pub fn trim(root: &Path, caches: &[PathBuf], files: &HashSet<PathBuf>) -> Result<()> {
    for folder in caches.iter().filter(|folder| is_cargos(folder)) {
        let manifests = files.iter().filter(|path| path.ends_with("Cargo.toml")).map(|path| root.join(path));
        let is_vendored = |manifest: &PathBuf| manifest.with_file_name(".cargo-checksum.json").exists();
        let packages: Vec<_> =
            manifests.filter(|it| !is_vendored(it)).filter_map(|manifest| package_in(&manifest)).collect();
        trim_folder(folder, PROFILE_DEPTH, &packages)?;
    }
    Ok(())
}

fn is_cargos(folder: &Path) -> bool {
    !folder.is_symlink() && folder.join(CARGO_MARK).is_file()
}

fn package_in(manifest: &Path) -> Option<String> {
    let text = std::fs::read_to_string(Some(manifest).filter(|file| !file.is_symlink())?).ok()?;
    Some(text.parse::<toml::Table>().ok()?.get("package")?.get("name")?.as_str()?.into())
}

/// Says whether anything is left in it.
fn trim_folder(folder: &Path, depth: usize, packages: &[String]) -> Result<bool> {
    let (is_profile, mut is_left) = (folder.join(".fingerprint").is_dir(), false);
    for entry in files::entries(folder)? {
        let is_among = |names: &[&str]| names.iter().any(|name| entry.file_name() == *name);
        let stays = match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            false => is_among(&CARGO_NOTES),
            true if is_profile => is_among(&CARGO_TRACKED),
            true => depth > 0 && trim_folder(&entry.path(), depth - 1, packages)?,
        };
        if !stays {
            files::remove(&entry.path())?;
        } else if is_profile && is_among(&["build"]) {
            remove_generated(&entry.path(), packages)?;
        }
        is_left |= stays;
    }
    Ok(is_left)
}

/// Cargo never empties a build script's `OUT_DIR`, so a file that the script no longer writes would still be found.
fn remove_generated(build: &Path, packages: &[String]) -> Result<()> {
    for entry in files::entries(build)? {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_the_projects =
            name.rsplit_once('-').is_some_and(|(package, _)| packages.iter().any(|own| own == package));
        if is_the_projects && entry.path().join("out").exists() {
            files::remove(&entry.path())?;
        }
    }
    Ok(())
}
