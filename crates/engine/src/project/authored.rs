//! Which documents in the user's checkout are as we wrote them. Any other is a person's, and is not ours to replace.

use shipwheel_core::text::fingerprint;

use crate::project::Project;
use crate::system::{failpoint, files};
use crate::{At, Error, Result};

/// A line for each version of each document that we wrote.
const REGISTER: &str = "authored";

/// Every `path` here is relative to the checkout.
pub fn write(project: &Project, path: &str, text: &str) -> Result<()> {
    require_inside(project, path)?;

    // Registered first, so that a crash cannot leave our document looking like a person's.
    files::append(&project.journal_dir().join(REGISTER), &format!("{}\n", version(path, text)))?;
    failpoint::around("document", || files::replace(&project.repo.checkout.join(path), text))
}

pub fn is_ours(project: &Project, path: &str, text: &str) -> Result<bool> {
    Ok(files::read_lossy(&project.journal_dir().join(REGISTER))?.contains(&version(path, text)))
}

/// `None` for a document that is missing or blank.
pub fn read(project: &Project, path: &str) -> Result<Option<String>> {
    require_inside(project, path)?;
    let file = project.repo.checkout.join(path);
    if files::if_present(file.metadata(), &file)?.is_none() {
        return Ok(None);
    }
    let text = files::read_saved(&file, |why| format!("cannot read {path}: {why}"))?;
    Ok(Some(text).filter(|text| !text.trim().is_empty()))
}

/// These documents go into prompts and commits, so a link must not lead to the user's other files.
fn require_inside(project: &Project, path: &str) -> Result<()> {
    let checkout = project.repo.checkout.canonicalize().at(&project.repo.checkout)?;
    let file = checkout.join(path);
    let real = file.ancestors().find_map(|existing| existing.canonicalize().ok());
    if real.is_some_and(|real| real.starts_with(&checkout) && (!real.is_file() || real.extension() == file.extension()))
    {
        return Ok(());
    }
    let problem = format!("{path} leads to something that is not a Markdown file inside the repository");
    Err(Error::refused(problem, "put the document itself there, not a link"))
}

fn version(path: &str, text: &str) -> String {
    fingerprint(format!("{path}\0{text}"))
}
