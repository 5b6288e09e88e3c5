//! Makes the commit that lands as the user's own would be made: with their name, hooks and signing.
//!
//! `git commit` would run the hooks, which run code that an agent wrote, with the same rights as the signing, which
//! needs the user's keys. So the hooks run confined and the signing does not.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use shipwheel_agents::{Cancel, Redactor};
use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::ids::Oid;

use super::collect;
use crate::error::{Error, Result};
use crate::exec::check::Checker;
use crate::files;
use crate::git::Repo;
use crate::shell::Program;
use crate::workspace::worktree::Worktree;

const PRE_COMMIT: &str = "pre-commit";
const PREPARE_MESSAGE: &str = "prepare-commit-msg";
const HOOKS: [&str; 3] = [PRE_COMMIT, PREPARE_MESSAGE, "commit-msg"];
const MESSAGE_FILE: &str = "COMMIT_EDITMSG";
/// One fixer's output may give another something to fix.
const RERUNS: u32 = 2;

/// What a hook accepted, or why it refused.
type Verdict<T> = std::result::Result<T, Failure>;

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
        self.commit(repo, &repo.tree_of(tip)?, &[tip], "Probe").map(drop).map_err(|cause| match cause {
            Error::Git { output, .. } => Error::refused(
                format!("git cannot make a commit: {output}"),
                "set user.name and user.email with `git config`",
            ),
            other => other,
        })
    }

    pub fn commit(&self, repo: &Repo, tree: &Oid, parents: &[&Oid], message: &str) -> Result<Oid> {
        let parents = parents.iter().flat_map(|parent| ["-p", parent.as_str()]);
        let args = ["commit-tree", tree.as_str()].into_iter().chain(parents);
        if !self.signs {
            return repo.git.call(args).input(message.as_bytes())?.oid();
        }
        let call = repo.git.call_as_configured(["-c", "i18n.commitEncoding=UTF-8"]).args(args).arg("-S");
        call.input(message.as_bytes())?.oid().map_err(|cause| {
            let Error::Git { output: said, .. } = cause else { return cause };
            let hint = "unlock or correct your signing key, or unset commit.gpgSign";
            Error::refused(format!("git cannot sign a commit: {said}"), hint)
        })
    }

    fn hooks(&self) -> Vec<&'static str> {
        let is_executable = |path: PathBuf| path.metadata().is_ok_and(|file| file.permissions().mode() & 0o111 != 0);
        HOOKS.into_iter().filter(|hook| is_executable(self.hooks_dir.join(hook))).collect()
    }
}

/// The user's hooks, for one job.
pub struct Hooks<'a> {
    pub committer: &'a Committer,
    pub checker: &'a Checker,
    pub cancel: &'a Cancel,
}

impl Hooks<'_> {
    pub fn commit(&self, tree: &Oid, parent: &Oid, message: &str) -> Result<Committed> {
        let (repo, hooks) = (&self.checker.preparer.repo, self.committer.hooks());
        if hooks.is_empty() {
            return self.committer.commit(repo, tree, &[parent], message).map(Committed::As);
        }
        let staged = repo.commit(tree, parent, "Staged for the hooks")?;
        let lease = self.checker.pool.lease(None)?;
        if let Some(fault) = self.checker.prepare_to_edit(&lease, &staged, self.cancel)? {
            return Ok(Committed::CodeRefused(fault.failure));
        }
        let (mut tree, mut rewritten) = (tree.clone(), message.to_owned());
        for hook in hooks {
            if hook == PRE_COMMIT {
                match self.run_pre_commit(&lease, &tree, parent)? {
                    Ok(accepted) => tree = accepted,
                    Err(failure) => return Ok(Committed::CodeRefused(failure)),
                }
            } else {
                match self.run_message_hook(&lease, hook, &rewritten, parent)? {
                    Ok(accepted) => rewritten = accepted,
                    Err(failure) => return Ok(Committed::MessageRefused(failure)),
                }
            }
        }
        // Without its trailer, nothing would know that the item has shipped.
        if let Some(trailer) = message.lines().last().filter(|trailer| rewritten.lines().all(|line| line != *trailer)) {
            rewritten = format!("{}\n\n{trailer}\n", rewritten.trim_end());
        }
        self.committer.commit(repo, &tree, &[parent], &rewritten).map(Committed::As)
    }

    /// The tree with what the hook staged. One that fails after rewriting files is asked again, as a person would.
    fn run_pre_commit(&self, worktree: &Worktree, tree: &Oid, parent: &Oid) -> Result<Verdict<Oid>> {
        let (mut tree, mut reruns) = (tree.clone(), 0);
        loop {
            worktree.renew_private_repository(parent)?;
            let Some(failure) = self.run_hook(worktree, PRE_COMMIT, &[])? else {
                return collect::stage(worktree, &worktree.staged_privately(&tree)?, self.redactor()).map(Ok);
            };
            let fixed = collect::rewrites(worktree, self.redactor())?;
            if fixed == tree || reruns == RERUNS {
                return Ok(Err(failure));
            }
            (tree, reruns) = (fixed, reruns + 1);
        }
    }

    /// The message as the hook leaves it.
    fn run_message_hook(
        &self,
        worktree: &Worktree,
        hook: &str,
        message: &str,
        parent: &Oid,
    ) -> Result<Verdict<String>> {
        worktree.renew_private_repository(parent)?;
        let file = Path::new(".git").join(MESSAGE_FILE);
        files::replace(&worktree.path.join(&file), message)?;
        let args = [&*file.to_string_lossy(), "message"].map(String::from);
        let args = if hook == PREPARE_MESSAGE { &args[..] } else { &args[..1] };
        if let Some(failure) = self.run_hook(worktree, hook, args)? {
            return Ok(Err(failure));
        }
        let left = worktree.private_file(MESSAGE_FILE).map(|file| files::read(&file)).transpose()?.flatten();
        Ok(Ok(left.map_or_else(|| message.into(), |left| self.redactor().redact(&String::from_utf8_lossy(&left)))))
    }

    /// The hooks are the checkout's own, and see only the worktree's private repository.
    fn run_hook(&self, worktree: &Worktree, hook: &str, args: &[String]) -> Result<Option<Failure>> {
        let setting = format!("core.hooksPath={}", self.committer.hooks_dir.display());
        let argv = [&["git", "-c", &setting, "hook", "run", hook, "--"].map(String::from), args].concat();
        let (shell, name) = (&self.checker.preparer.shell, format!("the {hook} hook"));
        let failed = shell.run_argv(
            worktree,
            Program::Hook(&self.committer.hooks_dir),
            FailureClass::LintFailure,
            &name,
            &argv,
            self.cancel,
        )?;
        Ok(failed.map(|failed| failed.failure))
    }

    fn redactor(&self) -> &Redactor {
        self.checker.preparer.shell.host.redactor()
    }
}
