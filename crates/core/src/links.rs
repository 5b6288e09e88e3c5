//! Which links of a repository may be followed. What is read there goes into briefs, and a clone can bring any link.

use std::io;
use std::path::{Path, PathBuf};

const DOCUMENTS: [&str; 5] = ["markdown", "md", "mdc", "mdx", "rst"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LinkError {
    #[error("it is reached by a link that leads out of the repository, which is not followed")]
    Outside,
    #[error("it is a link to a file that is not a document, which is not followed")]
    Private,
}

/// Judges `path`, which lies in `repository` by its name. `resolve` follows links, and fails for what is not there.
pub fn check(repository: &Path, path: &Path, resolve: impl Fn(&Path) -> io::Result<PathBuf>) -> Result<(), LinkError> {
    let Ok(real) = resolve(path) else { return Ok(()) };
    let root = resolve(repository).or(Err(LinkError::Outside))?;
    let inside = real.strip_prefix(root).or(Err(LinkError::Outside))?;
    // A checkout also has ignored files, such as `.env` and `master.key`. So a link leads only to its own kind of file.
    let is_document =
        real.extension().is_some_and(|kind| DOCUMENTS.iter().any(|known| kind.eq_ignore_ascii_case(known)));
    let is_alike =
        real.extension() == path.extension() && real.extension().is_some() || real.file_name() == path.file_name();
    // Such as `.cursorrules`.
    let is_rules = real.to_string_lossy().ends_with("rules");
    let is_in_git = inside.iter().any(|name| name.eq_ignore_ascii_case(".git"));
    if is_in_git || !(is_document || is_alike || is_rules) { Err(LinkError::Private) } else { Ok(()) }
}
