//! Settles conflicts that are all in lockfiles, by having their tools make them again.

use shipwheel_agents::Cancel;
use shipwheel_core::events::{Head, Purpose};
use shipwheel_core::failure::FailureClass;
use shipwheel_core::ids::Oid;

use crate::Result;
use crate::git::{Merged, lockfiles};
use crate::workspace::pool::Pool;
use crate::workspace::prepare::Preparer;
use crate::workspace::shell::Program;
use crate::workspace::sweep::Keep;

pub struct Relocker<'a> {
    pub preparer: &'a Preparer,
    /// Of worktrees that keep no caches.
    pub pool: &'a Pool,
    pub cancel: &'a Cancel,
}

impl Relocker<'_> {
    /// `merged` is `head` on `parent`. `None` leaves its conflicts to dev.
    pub fn relock(&self, head: &Head, parent: &Oid, merged: &Merged) -> Result<Option<Oid>> {
        let Preparer { repo, shell, copies, .. } = self.preparer;
        let (mut drafts, mut commands) = (Vec::new(), Vec::new());
        for path in &merged.conflicts {
            // A change to the lockfile alone, such as an upgrade, would be lost.
            let has_manifest = |name| head.measure.files.iter().any(|file| file.rsplit('/').next() == Some(name));
            let Some(lockfile) = lockfiles::find(path).filter(|it| has_manifest(it.manifest)) else { return Ok(None) };
            let Some(draft) = repo.merge_file(path, [parent, &head.fork, &head.commit], &["--ours"])? else {
                return Ok(None);
            };
            drafts.push((path.clone(), draft));
            commands.push((format!("./{}", path.rsplit_once('/').map_or("", |(folder, _)| folder)), lockfile.command));
        }
        let lease = self.pool.lease(None)?;
        let draft = repo.commit(&repo.replace_files(&merged.tree, &drafts)?, parent, "Lockfiles to regenerate")?;
        lease.reset(&draft, Keep::default())?;
        copies.copy_into(&lease)?;
        for (folder, command) in commands {
            let argv = ["sh", "-c", &format!("cd \"$0\" && {command}"), &folder].map(String::from);
            let (program, class) = (Program::Check(Purpose::Patch), FailureClass::BuildFailure);
            if let Some(failed) = shell.run_argv(&lease.path, program, class, command, &argv, self.cancel)? {
                tracing::warn!("dev is to resolve the lockfile: {}", failed.failure);
                return Ok(None);
            }
        }
        let mut edits = lease.status()?.edits;
        edits.retain(|edit| merged.conflicts.iter().any(|path| edit.path == *path));
        super::collect::stage(&lease, &edits, shell.host.redactor()).map(Some)
    }
}
