//! What a patch changes, as the gate reads it. None of this needs a working tree.

use std::cell::Cell;

use shipwheel_core::events::Head;
use shipwheel_core::ids::Oid;
use shipwheel_core::measure::Violation;
use shipwheel_inspect::{self as inspect, Base, FileChange, HoldGlobs, Policy, TrackedFile};

use crate::git::repo::Repo;
use crate::git::trees::Kind;
use crate::{Error, Result};

/// A larger file is not read, and a change to it is held.
const FILE_BYTES: usize = 64 << 20;
/// The same goes for the files of a patch beyond this much, since all are in memory at once.
const PATCH_BYTES: usize = 512 << 20;
const PLAIN: &str = "100644";
const EXECUTABLE: &str = "100755";
const SYMLINK: &str = "120000";
const SUBMODULE: &str = "160000";
/// The mode on the side of a diff that has no such file.
pub(super) const ABSENT: &str = "000000";

enum Content {
    Absent,
    Text(String),
    /// With what is printable in it.
    Binary(String),
    Unread,
}

impl Content {
    fn into_text(self) -> Option<String> {
        match self {
            Content::Absent => None,
            Content::Text(text) => Some(text),
            Content::Binary(_) | Content::Unread => Some(String::new()),
        }
    }

    fn take_printable(&mut self) -> String {
        match self {
            Content::Binary(printable) => std::mem::take(printable),
            _ => String::new(),
        }
    }
}

impl Repo {
    /// What is held for a person in a patch on `fork`, where the checks and hooks are `commands`.
    pub fn policy(&self, fork: &Oid, commands: &[&str], hold: HoldGlobs) -> Result<Policy> {
        let files = self.files(fork)?.map(|(path, kind)| TrackedFile { path, is_link: kind == Kind::Link });
        // A script that could not be read would not be held, so a failed read fails the whole.
        let failed = Cell::new(None);
        let read = |path: &str| self.file(fork, path).map_err(|error| failed.set(Some(error))).ok().flatten();
        let policy = Policy::new(commands, hold, &Base { files: &files.collect::<Vec<_>>(), read: &read });
        failed.take().map_or(Ok(policy), Err)
    }

    /// Measures the patch from `fork` to `commit`. A finding that the item's `earlier` head had keeps its identity.
    pub fn measure(&self, fork: &Oid, commit: Oid, policy: &Policy, earlier: Option<&Head>) -> Result<Head> {
        let changes = if *fork == commit { Vec::new() } else { self.changes(fork, &commit)? };
        let mut measure = inspect::measure(&changes, policy);
        if let Some(earlier) = earlier {
            inspect::keep_fingerprints(&mut measure, &earlier.measure, || -> Result<_> {
                if !self.has(&earlier.commit)? {
                    return Ok(Default::default());
                }
                Ok(inspect::measure(&self.changes(&earlier.fork, &earlier.commit)?, policy))
            })?;
        }
        // A file with conflict markers cannot land or be read as code, so what was known of it stands.
        let is_marked = |violation: &Violation| measure.conflict_markers.contains(&violation.file);
        let known = earlier.iter().flat_map(|earlier| &earlier.measure.violations).filter(|it| is_marked(it));
        measure.violations = measure.violations.iter().filter(|it| !is_marked(it)).chain(known).cloned().collect();
        Ok(Head { tree: self.tree_of(&commit)?, commit, fork: fork.clone(), measure: measure.into() })
    }

    /// Every file that differs, whole.
    pub fn changes(&self, from: &Oid, to: &Oid) -> Result<Vec<FileChange>> {
        let mut listing = self.list_changes(from, to)?.into_iter().peekable();
        let mut changes = Vec::new();
        let mut allowance = PATCH_BYTES;
        while let Some(raw) = listing.next_if(|field| field.starts_with(':')) {
            let [old_mode, new_mode, old, new, status] = raw[1..].split(' ').collect::<Vec<_>>()[..] else {
                return Err(Error::Git { command: "diff-tree".into(), output: format!("unexpected output: {raw}") });
            };
            let renamed_from = status.starts_with('R').then(|| listing.next()).flatten();
            let mut before = self.content(old_mode, old, &mut allowance)?;
            let mut after = self.content(new_mode, new, &mut allowance)?;
            changes.push(FileChange {
                path: listing.next().unwrap_or_default(),
                renamed_from,
                binary: [&before, &after].iter().any(|side| matches!(side, Content::Binary(_) | Content::Unread)),
                unread: [&before, &after].map(|side| matches!(side, Content::Unread)),
                printable: [before.take_printable(), after.take_printable()],
                blobs: [old, new].map(str::to_owned),
                loses_execute_bit: (old_mode, new_mode) == (EXECUTABLE, PLAIN),
                before: before.into_text(),
                after: after.into_text(),
                symlink: new_mode == SYMLINK,
                changed_lines: 0,
            });
        }
        for change in &mut changes {
            let counts = listing.next().unwrap_or_default();
            let lines: Option<usize> = counts.split('\t').take(2).map(|count| count.parse::<usize>().ok()).sum();
            // Git gives no count where an attribute turns the diff off, and that must not make a change look small.
            change.changed_lines = lines.unwrap_or_else(|| {
                [&change.before, &change.after].into_iter().flatten().map(|text| text.lines().count()).sum()
            });
            if change.renamed_from.is_some() {
                listing.nth(1);
            }
        }
        Ok(changes)
    }

    /// Takes the blob's size off `allowance`, if it fits.
    fn content(&self, mode: &str, oid: &str, allowance: &mut usize) -> Result<Content> {
        match mode {
            ABSENT => return Ok(Content::Absent),
            SUBMODULE => return Ok(Content::Binary(String::new())),
            _ => {}
        }
        let size = self.info(oid)?.map(|blob| blob.size);
        let Some(size) = size.filter(|&size| size <= FILE_BYTES.min(*allowance)) else { return Ok(Content::Unread) };
        *allowance -= size;
        Ok(match self.read(oid)? {
            Some(bytes) if bytes[..bytes.len().min(8000)].contains(&0) => Content::Binary(inspect::printable(&bytes)),
            Some(bytes) => Content::Text(String::from_utf8_lossy(&bytes).into()),
            None => Content::Unread,
        })
    }

    /// A file of a commit as text.
    pub fn file(&self, commit: &Oid, path: &str) -> Result<Option<String>> {
        // Git dies on a path that leaves the repository, and these paths come from models.
        if path.split('/').any(|part| matches!(part, "" | "." | "..")) {
            return Ok(None);
        }
        let Some(blob) = self.resolve(&format!("{commit}:{path}"))? else { return Ok(None) };
        let mut allowance = FILE_BYTES;
        Ok(self.content("", blob.as_str(), &mut allowance)?.into_text())
    }
}
