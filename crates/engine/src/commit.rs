//! Makes the commit that lands as the user's own would be made: with their name, hooks and signing.
//!
//! `git commit` would run the hooks, which run code that an agent wrote, with the same rights as the signing, which
//! needs the user's keys. So the hooks run confined and the signing does not.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use shipwheel_agents::{Cancel, Job};
use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::ids::Oid;

use crate::error::{Error, Result};
use crate::git::Repo;
use crate::pool::Lease;
use crate::workshop::Workshop;

const PRE_COMMIT: &str = "pre-commit";
const HOOKS: [&str; 3] = [PRE_COMMIT, "prepare-commit-msg", "commit-msg"];
const MESSAGE_FILE: &str = "COMMIT_EDITMSG";

pub struct Committer {
    signs: bool,
    hooks_dir: PathBuf,
}

pub enum Committed {
    As(Oid),
    /// The pre-commit hook refused the code.
    CodeRefused(Failure),
    /// A hook refused the message, which is not something that dev can change.
    MessageRefused(Failure),
}

impl Committer {
    pub fn new(repo: &Repo) -> Result<Self> {
        let signs =
            repo.git.call(["config", "--bool", "commit.gpgSign"]).answer()?.is_some_and(|value| value == "true");
        let hooks_dir = repo.git.call_as_configured(["rev-parse", "--git-path", "hooks"]).text()?;
        Ok(Self { signs, hooks_dir: repo.checkout.join(hooks_dir) })
    }

    /// Makes a commit that nothing points to, to learn now whether the real ones can be made.
    pub fn probe(&self, repo: &Repo, tip: &Oid) -> Result<()> {
        self.commit(repo, &repo.tree_of(tip)?, &[tip], "Probe").map(drop).map_err(|cause| match self.signs {
            true => Error::refused(
                format!("git cannot sign a commit: {cause}"),
                "unlock or correct your signing key, or unset commit.gpgSign",
            ),
            false => Error::refused(
                format!("git cannot make a commit: {cause}"),
                "set user.name and user.email with `git config`",
            ),
        })
    }

    pub fn commit(&self, repo: &Repo, tree: &Oid, parents: &[&Oid], message: &str) -> Result<Oid> {
        let parents = parents.iter().flat_map(|parent| ["-p", parent.as_str()]);
        let args = ["commit-tree", tree.as_str()].into_iter().chain(parents);
        let call = if self.signs { repo.git.call_as_configured(args).arg("-S") } else { repo.git.call(args) };
        call.input(message.as_bytes())?.oid()
    }

    fn hooks(&self) -> Vec<&'static str> {
        let is_executable = |path: PathBuf| path.metadata().is_ok_and(|file| file.permissions().mode() & 0o111 != 0);
        HOOKS.into_iter().filter(|hook| is_executable(self.hooks_dir.join(hook))).collect()
    }
}

impl Workshop<'_> {
    pub fn commit(&self, tree: &Oid, parent: &Oid, message: &str, cancel: &Cancel) -> Result<Committed> {
        let hooks = self.committer.hooks();
        if hooks.is_empty() {
            return self.committer.commit(&self.repo, tree, &[parent], message).map(Committed::As);
        }
        let staged = self.repo.commit(tree, parent, "Staged for the hooks")?;
        let lease = self.check_pool.lease(&staged, None)?;
        if let Some(fault) = self.prepare(&lease, &staged, cancel)? {
            return Ok(Committed::CodeRefused(fault.failure));
        }
        lease.git.call(["reset", "--quiet", "--soft", parent.as_str()]).run()?;
        lease.note(MESSAGE_FILE, message)?;
        for hook in hooks {
            match self.run_hook(&lease, hook, cancel)? {
                Some(failure) if hook == PRE_COMMIT => return Ok(Committed::CodeRefused(failure)),
                Some(failure) => return Ok(Committed::MessageRefused(failure)),
                None => {}
            }
        }
        let (tree, mut rewritten) = (lease.git.call(["write-tree"]).oid()?, lease.noted(MESSAGE_FILE)?);
        // Without its trailer, nothing would know that the item has shipped.
        if let Some(trailer) = message.lines().last().filter(|trailer| rewritten.lines().all(|line| line != *trailer)) {
            rewritten = format!("{}\n\n{trailer}\n", rewritten.trim_end());
        }
        self.committer.commit(&self.repo, &tree, &[parent], &rewritten).map(Committed::As)
    }

    fn run_hook(&self, lease: &Lease, hook: &str, cancel: &Cancel) -> Result<Option<Failure>> {
        let (hooks_path, message) = (self.committer.hooks_dir.display(), lease.admin.join(MESSAGE_FILE));
        let mut argv = ["git", "-c", &format!("core.hooksPath={hooks_path}"), "hook", "run", hook, "--"]
            .map(String::from)
            .to_vec();
        argv.extend((hook != PRE_COMMIT).then(|| message.to_string_lossy().into()));
        argv.extend((hook == "prepare-commit-msg").then(|| "message".into()));
        // A formatter stages what it rewrote, which takes the index and new objects.
        let writable = [lease.admin.clone(), self.repo.common_dir.join("objects")];
        let timeout = self.project.config.limits.check_timeout;
        let job = Job { argv: &argv, cwd: &lease.path, env: &[], writable: &writable, timeout, cancel };
        Ok(self.run_job(FailureClass::LintFailure, &format!("the {hook} hook"), &job)?.map(|fault| fault.failure))
    }
}
