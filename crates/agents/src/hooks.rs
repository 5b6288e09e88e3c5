//! What the user's git hooks need to read, beyond their own folder.

use std::path::{Path, PathBuf};

use crate::activation::is_in_virtual_environment;

/// The scripts that hooks are links to, and the Python environments that they name, as the pre-commit framework's do.
pub(crate) fn programs(folder: &Path) -> Vec<PathBuf> {
    let mut programs = Vec::new();
    for hook in std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let script = std::fs::read_to_string(&hook).unwrap_or_default();
        let words = script.split(['\n', '=', '!', '\'', '"']).flat_map(|part| part.split(' ').chain([part]));
        programs.extend(words.map(Path::new).filter(|word| is_in_virtual_environment(word)).map(Path::to_owned));
        if hook.is_symlink() {
            programs.push(hook);
        }
    }
    programs
}
