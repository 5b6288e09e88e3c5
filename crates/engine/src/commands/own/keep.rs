//! Keeps snapshots through `git gc`. A ref would show in the user's repository, so they are packed beside the journal.

use std::path::PathBuf;

use shipwheel_core::events::Head;
use shipwheel_core::item::Item;
use shipwheel_core::text::fingerprint;

use crate::project::Project;
use crate::system::files;
use crate::system::lock::EngineLock;
use crate::{Error, Result};

/// Under the journal's folder.
const FOLDER: &str = "own";
const PACK: &str = "snapshots.pack";

pub fn folder(project: &Project, item: &Item) -> PathBuf {
    project.journal_dir().join(FOLDER).join(fingerprint(item.key.as_str()))
}

/// The heads that a later command may ask git about.
fn heads(item: &Item) -> impl Iterator<Item = &Head> {
    let (submitted, reviewed) = (item.own.submission.iter().map(|given| &given.head), item.own.reviewed.iter());
    let offered = item.own.offer.iter().flat_map(|(before, after)| [before, after]);
    submitted.chain(reviewed.map(|(head, _)| head)).chain(offered)
}

/// Keeps what the item still needs, which is nothing once it is over.
pub fn save(project: &Project, item: &Item) -> Result<()> {
    let Some(submission) = item.own.submission.as_ref().filter(|_| item.takes_submissions()) else {
        return files::remove(&folder(project, item));
    };
    let repo = &project.repo;
    let mut wanted = format!("^{}\n", submission.head.fork);
    for head in heads(item) {
        wanted.extend(repo.resolve(head.commit.as_str())?.map(|commit| format!("{commit}\n")));
    }
    let pack = repo.git.call(["pack-objects", "--quiet", "--revs", "--stdout"]).input(wanted.as_bytes())?.bytes()?;
    files::replace(&folder(project, item).join(PACK), pack)
}

/// Puts back whatever git has thrown away. It skips the objects that it still has.
pub fn restore(project: &Project, item: &Item) -> Result<()> {
    let Some(pack) = files::read(&folder(project, item).join(PACK))? else { return Ok(()) };
    project.repo.git.call(["unpack-objects", "-q"]).input(&pack)?.run()
}

/// Only one of `review`, `qa`, `note` and `land` runs at a time.
pub fn lock(project: &Project) -> Result<EngineLock> {
    EngineLock::take(&project.journal_dir().join(FOLDER)).map_err(|error| match error {
        Error::EngineRunning => {
            Error::refused("another review, qa, note or land is running in this repository", "wait for it to end")
        }
        other => other,
    })
}
