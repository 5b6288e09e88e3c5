//! Which documents in the user's checkout are as we wrote them. Any other is a person's, and is not ours to replace.

use std::fs::File;
use std::io::Write;

use shipwheel_core::text::{decode, fingerprint};

use crate::error::{At, Error, Result};
use crate::project::Project;
use crate::{failpoint, files};

/// A line for each version of each document that we wrote.
const REGISTER: &str = "authored";
const DOCUMENT_BYTES: u64 = 1 << 20;

/// Every `path` here is relative to the checkout.
pub fn write(project: &Project, path: &str, text: &str) -> Result<()> {
    require_inside(project, path)?;
    let (folder, register) = (project.journal_dir(), project.journal_dir().join(REGISTER));
    std::fs::create_dir_all(&folder).at(&folder)?;
    // Registered first, so that a crash cannot leave our document looking like a person's.
    let line = format!("{}\n", version(path, text));
    File::options()
        .append(true)
        .create(true)
        .open(&register)
        .and_then(|mut file| file.write_all(line.as_bytes()))
        .at(&register)?;
    failpoint::around("document", || files::replace(&project.repo.checkout.join(path), text))
}

pub fn is_ours(project: &Project, path: &str, text: &str) -> Result<bool> {
    let register = files::read(&project.journal_dir().join(REGISTER))?.unwrap_or_default();
    Ok(String::from_utf8_lossy(&register).contains(&version(path, text)))
}

/// `None` for a document that is missing or blank.
pub fn read(project: &Project, path: &str) -> Result<Option<String>> {
    require_inside(project, path)?;
    let file = project.repo.checkout.join(path);
    let unreadable =
        |why: &str| Error::refused(format!("cannot read {path}: {why}"), "correct that file, then run this again");
    let Some(found) = files::if_present(file.metadata(), &file)? else { return Ok(None) };
    if !found.is_file() || found.len() > DOCUMENT_BYTES {
        return Err(unreadable("it is not a file of at most 1 MB"));
    }
    let text = decode(&std::fs::read(&file).at(&file)?).map_err(|cause| unreadable(&cause.to_string()))?;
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
