//! Moves the base branch, and the checkout that is on it, without touching anything of the user's.

use std::collections::HashSet;
use std::fs::Metadata;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use shipwheel_agents::Cancel;
use shipwheel_core::ids::Oid;
use shipwheel_core::job::{Documents, Landed};
use shipwheel_core::text::decode;

use crate::git::{Git, Kind, Repo, path_of};
use crate::project::{Project, authored};
use crate::system::{disk, failpoint, files};
use crate::{At, Error, Result};

const MERGE: [&str; 7] = [
    "merge",
    "--quiet",
    "--ff-only",
    "--no-autostash",
    "--no-overwrite-ignore",
    "--no-verify-signatures",
    "--no-squash",
];
/// What git keeps in a working tree's administrative folder until an operation on its branch is concluded.
const UNCONCLUDED: [(&str, &str); 5] = [
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("sequencer", "cherry-pick or revert"),
    ("rebase-apply", "`git am`"),
];
/// A rebase detaches `HEAD`, and lists here the branches that it will move when it ends or is aborted.
const REBASED_BRANCHES: [&str; 3] = ["rebase-merge/head-name", "rebase-apply/head-name", "rebase-merge/update-refs"];
/// Editors and prompts lock the index for a moment now and then.
const INDEX_TIMEOUT: Duration = Duration::from_secs(5);
/// A fast-forward that is cut short leaves the checkout half way, so `stop` gives it longer than other calls.
const STOP_GRACE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(20);
/// A file's last block and its entry in the index, beyond its content.
const FILE_OVERHEAD: u64 = 8 << 10;

pub struct FastForward<'a> {
    pub project: &'a Project,
    pub repo: &'a Repo,
    /// The name of the base branch.
    pub base: &'a str,
    pub documents: &'a Documents,
    pub cancel: &'a Cancel,
}

/// What keeps git from a fast-forward. Git lets a staged file through when it is the one that lands.
#[derive(Default)]
struct Obstacles {
    users: Vec<String>,
    /// The items' documents, and files that have arrived in a folder's place, which git refuses even when staged.
    replaceable: Vec<PathBuf>,
    /// Already as they land, as after a fast-forward that was cut short. Removals come first.
    arrived: Vec<String>,
}

impl FastForward<'_> {
    /// Moves the base only from `from`, and with it the files of the checkout that is on it.
    pub fn run(&self, from: &Oid, to: &Oid) -> Result<Landed> {
        let (repo, base) = (self.repo, self.base);
        let reference = format!("refs/heads/{base}");
        if let Some(operation) = unconcluded(&repo.common_dir, &reference)? {
            let reason = format!("your {operation} on {base} is in the way; finish or abort it, then run again");
            return Ok(Landed::Obstructed { reason, paths: Vec::new() });
        }
        let Some(checkout) = repo.checkout_of(base)? else {
            return repo.git.call(["update-ref", &reference, to.as_str(), from.as_str()]).run().map(|()| Landed::Done);
        };
        self.require_room(&checkout, from, to)?;
        let git = repo.git.within(&checkout, Vec::new());
        let refused = match self.merge_in(&git, to) {
            Err(refused @ Error::Git { .. }) => refused,
            ended => return ended.map(|()| Landed::Done),
        };

        let Obstacles { users, replaceable, arrived } = self.obstacles(&checkout, &git, from, to)?;
        if !users.is_empty() {
            let paths = users.join(", ");
            let reason =
                format!("your uncommitted changes to {paths} are in the way; commit or move them, then run again");
            return Ok(Landed::Obstructed { reason, paths: users });
        }
        if replaceable.is_empty() && arrived.is_empty() {
            return Err(refused);
        }
        let paths = arrived.join("\0");
        let stage = git.call(["update-index", "-z", "--add", "--remove", "--stdin"]).input(paths.as_bytes())?;
        let merged = stage.run().and_then(|()| self.merge_over(&replaceable, &git, to));
        if merged.is_err() && !arrived.is_empty() {
            git.call(["reset", "--quiet"]).pathspec(paths.as_bytes())?.run()?;
        }
        merged.map(|()| Landed::Done)
    }

    fn obstacles(&self, checkout: &Path, git: &Git, from: &Oid, to: &Oid) -> Result<Obstacles> {
        let edited = git.call(["diff", "--name-only", "-z", "--no-renames", "HEAD", "--"]).fields()?;
        let staged = git.call(["diff", "--name-only", "-z", "--no-renames", "--cached", "--"]).fields()?;
        let landing: HashSet<_> = self.repo.files(to)?.map(|(path, _)| path).collect();
        let (mut found, mut written) = (Obstacles::default(), Vec::new());
        let mut former_folders = Vec::new();
        for (folder, _) in self.repo.entries(from)?.into_iter().filter(|(_, kind)| *kind == Kind::Folder) {
            let is_replaced = || checkout.join(&folder).symlink_metadata().is_ok_and(|it| !it.is_dir());
            former_folders.extend(landing.get(&*folder.to_string_lossy()).filter(|_| is_replaced()).cloned());
        }
        for path in self.repo.changed_paths(from, to)? {
            let file = checkout.join(&path);
            let is_inside = Path::new(&path).parent().and_then(|folder| files::locate(checkout, folder)).is_some();
            if self.is_superseded_document(&file, &path, to)? {
                if !staged.contains(&path) {
                    found.replaceable.push(file);
                }
            } else if staged.contains(&path) {
                found.users.push(path);
            } else if former_folders.contains(&path) {
                // A filter may hide what would be lost with it, so its very bytes must be those that land.
                let is_same = is_inside
                    && Saved::of(&file).ok().map(|it| it.bytes) == self.repo.read(&format!("{to}:{path}"))?
                    && differing(git, std::slice::from_ref(&path), to)?.is_empty();
                if is_same { found.replaceable.push(file) } else { found.users.push(path) }
            } else if former_folders.iter().any(|folder| Path::new(&path).starts_with(folder)) {
                // It went with its folder.
            } else if edited.contains(&path) || self.repo.resolve(&format!("{from}:{path}"))?.is_none() {
                match file.symlink_metadata().ok() {
                    // Git writes a missing file anew.
                    None if landing.contains(&path) => {}
                    _ if !is_inside => found.users.push(path),
                    Some(it) if it.is_symlink() || it.is_file() && files::is_readable(&file) => written.push(path),
                    it if it.as_ref().is_none_or(|it| it.is_dir()) && !landing.contains(&path) => {
                        found.arrived.push(path)
                    }
                    _ => found.users.push(path),
                }
            }
        }
        found.users.extend(differing(git, &written, to)?);
        found.arrived.extend(written);
        Ok(found)
    }

    /// Git moves whichever branch is checked out, so the base is looked at afterwards.
    fn merge_in(&self, git: &Git, to: &Oid) -> Result<()> {
        let since = Instant::now();
        loop {
            match git.call(MERGE).arg(to.as_str()).grace(STOP_GRACE).run() {
                Err(Error::Git { output, .. }) if output.contains("index.lock") && since.elapsed() < INDEX_TIMEOUT => {
                    if self.cancel.is_cancelled() {
                        return Err(Error::Interrupted);
                    }
                    std::thread::sleep(POLL);
                }
                Err(error) => return Err(error),
                Ok(()) => break,
            }
        }
        let repo = self.repo;
        match repo.is_ancestor(to, &repo.require(&format!("refs/heads/{}", self.base))?)? {
            true => Ok(()),
            false => {
                Err(Error::Git { command: "merge".into(), output: "the checkout changed branch meanwhile".into() })
            }
        }
    }

    /// Takes `replaceable` out of git's way, and puts them back if it still refuses.
    fn merge_over(&self, replaceable: &[PathBuf], git: &Git, to: &Oid) -> Result<()> {
        let saved: Vec<_> = replaceable.iter().map(|file| Saved::of(file)).collect::<Result<_>>()?;
        let removed = replaceable.iter().try_for_each(|file| failpoint::around("removal", || files::remove(file)));
        let merged = removed.and_then(|()| self.merge_in(git, to));
        if merged.is_err() {
            replaceable.iter().zip(saved).try_for_each(|(file, saved)| saved.put_back(file))?;
        }
        merged
    }

    /// Git that runs out of space leaves the checkout half way, with files cut short.
    fn require_room(&self, checkout: &Path, from: &Oid, to: &Oid) -> Result<()> {
        let Some(free) = disk::free_bytes(checkout).filter(|free| *free < disk::SCARCE_BYTES) else { return Ok(()) };
        let repo = self.repo;
        let mut needed = repo.common_dir.join("index").metadata().map_or(0, |index| index.len()) + FILE_OVERHEAD;
        for path in repo.changed_paths(from, to)? {
            needed += repo.size_of(&format!("{to}:{path}"))? + FILE_OVERHEAD;
        }
        if needed > free { Err(Error::DiskFull { path: checkout.into() }) } else { Ok(()) }
    }

    /// Whether `file`, which is `path` in the checkout, is one of the items' documents and can give way to the one in
    /// `commit`: it is that very document, or an earlier version of ours.
    fn is_superseded_document(&self, file: &Path, path: &str, commit: &Oid) -> Result<bool> {
        if !file.is_file() || self.documents.paths.iter().all(|document| document != path) {
            return Ok(false);
        }
        let bytes = files::read(file)?.unwrap_or_default();
        let as_git_stores_it = self.repo.git.call(["hash-object", "--stdin", "--path", path]).input(&bytes)?.oid()?;
        if self.repo.resolve(&format!("{commit}:{path}"))? == Some(as_git_stores_it) {
            return Ok(true);
        }
        let text = decode(&bytes).ok().filter(|_| self.documents.rendered.iter().any(|document| document == path));
        text.map_or(Ok(false), |text| authored::is_ours(self.project, path, &text))
    }
}

/// A file, or a link with its text as `bytes`.
struct Saved {
    bytes: Vec<u8>,
    found: Metadata,
}

impl Saved {
    fn of(file: &Path) -> Result<Self> {
        let found = file.symlink_metadata().at(file)?;
        let bytes = match found.is_file() {
            true => std::fs::read(file),
            false => file.read_link().map(|text| text.into_os_string().into_encoded_bytes()),
        };
        Ok(Self { bytes: bytes.at(file)?, found })
    }

    fn put_back(self, file: &Path) -> Result<()> {
        if self.found.is_symlink() {
            return if file.is_symlink() { Ok(()) } else { symlink(path_of(&self.bytes), file).at(file) };
        }
        files::replace(file, self.bytes)?;
        std::fs::set_permissions(file, self.found.permissions()).at(file)
    }
}

/// Those of these files that git would not store as `commit` has them, in content, type or mode.
fn differing(git: &Git, paths: &[String], commit: &Oid) -> Result<Vec<String>> {
    git.with_temporary_index(|call| {
        // Where the file system has no modes or links, git takes them from the index.
        call(&["read-tree", commit.as_str()]).run()?;
        let update = call(&["update-index", "-z", "--add", "--replace", "--info-only", "--stdin"]);
        update.input(paths.join("\0").as_bytes())?.run()?;
        call(&["diff-index", "--cached", "--name-only", "-z", "--diff-filter=d", commit.as_str()]).fields()
    })
}

/// What the user is in the middle of on the branch `reference`, in any of their working trees.
fn unconcluded(common_dir: &Path, reference: &str) -> Result<Option<&'static str>> {
    let linked = files::entries(&common_dir.join("worktrees"))?.into_iter();
    for admin in linked.map(|entry| entry.path()).filter(|admin| admin.is_dir()).chain([common_dir.into()]) {
        let names_it = |file: &str| -> Result<bool> {
            Ok(files::read_lossy(&admin.join(file))?.split_whitespace().any(|word| word == reference))
        };
        for file in REBASED_BRANCHES {
            if names_it(file)? {
                return Ok(Some("rebase"));
            }
        }
        if let Some((_, operation)) = UNCONCLUDED.iter().find(|(file, _)| admin.join(file).exists())
            && names_it("HEAD")?
        {
            return Ok(Some(operation));
        }
    }
    Ok(None)
}
