//! Runs the user's git hooks on what is about to be committed or pushed.
//!
//! `git commit` and `git push` would run the hooks, which run code that an agent wrote, with the user's keys at hand. So
//! the hooks run apart and confined, in a worktree that looks to them as a plain one would.

use std::path::{Path, PathBuf};

use shipwheel_agents::{Cancel, Redactor};
use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::ids::{ItemKey, Oid};

use crate::Result;
use crate::exec::collect;
use crate::exec::committer::Committer;
use crate::exec::hook_folder::HookFolder;
use crate::git::Repo;
use crate::system::files;
use crate::workspace::pool::{Lease, Pool};
use crate::workspace::prepare::Preparer;
use crate::workspace::shell::Program;
use crate::workspace::worktree::Worktree;

const PRE_COMMIT: &str = "pre-commit";
const PREPARE_MESSAGE: &str = "prepare-commit-msg";
const COMMIT_MESSAGE: &str = "commit-msg";
const PRE_PUSH: &str = "pre-push";
const MESSAGE_FILE: &str = "COMMIT_EDITMSG";
/// One fixer's output may give another something to fix.
const RERUNS: u32 = 2;
const REHEARSAL_SUBJECT: &str = "chore: rehearse a commit";

/// What a hook accepted, or why it refused.
pub type Verdict<T> = std::result::Result<T, Failure>;

/// The user's hooks, for one job.
#[derive(Clone, Copy)]
pub struct Hooks<'a> {
    pub committer: &'a Committer,
    pub folder: &'a HookFolder,
    pub preparer: &'a Preparer,
    /// The checks' own.
    pub pool: &'a Pool,
    pub cancel: &'a Cancel,
}

/// A tree that the pre-commit hook has let through.
pub struct Accepted<'a> {
    pub tree: Oid,
    hooks: Hooks<'a>,
    /// `None` where there are no hooks.
    site: Option<Site<'a>>,
}

/// A worktree for hooks, on `branch` at `head`.
struct Site<'a> {
    worktree: Lease<'a>,
    branch: String,
    head: Oid,
}

/// A push as the pre-push hook is told of it.
pub struct Push<'a> {
    pub url: &'a str,
    pub branch: &'a str,
    pub from: Option<&'a Oid>,
    pub to: &'a Oid,
}

/// What the hooks make of a commit that changes nothing.
#[derive(Debug)]
pub enum Rehearsal {
    Passed,
    /// No commit could land.
    CodeRefused(Failure),
    /// Dev is asked for another message then, so this stops a run only if the hook refuses them all.
    MessageRefused(Failure),
}

impl<'a> Hooks<'a> {
    pub fn pre_commit(self, tree: &Oid, parent: &Oid, branch: &str) -> Result<Verdict<Accepted<'a>>> {
        let mut accepted = Accepted { tree: tree.clone(), hooks: self, site: None };
        if ![PRE_COMMIT, PREPARE_MESSAGE, COMMIT_MESSAGE].iter().any(|hook| self.folder.has(hook)) {
            return Ok(Ok(accepted));
        }
        let staged = self.repo().commit(tree, parent, "Staged for the hooks")?;
        let site = match self.open(&staged, parent, branch)? {
            Ok(site) => accepted.site.insert(site),
            Err(failure) => return Ok(Err(failure)),
        };
        if !self.folder.has(PRE_COMMIT) {
            return Ok(Ok(accepted));
        }
        let verdict = self.run_pre_commit(site, tree)?;
        Ok(verdict.map(|tree| Accepted { tree, ..accepted }))
    }

    /// `None` when the hook lets it through, or there is none.
    pub fn pre_push(self, Push { url, branch, from, to }: Push) -> Result<Option<Failure>> {
        if !self.folder.has(PRE_PUSH) {
            return Ok(None);
        }
        let site = match self.open(to, to, branch)? {
            Ok(site) => site,
            Err(failure) => return Ok(Some(failure)),
        };
        let from = from.map_or_else(|| "0".repeat(to.as_str().len()), Oid::to_string);
        let update = format!("refs/heads/{branch} {to} refs/heads/{branch} {from}");
        let hook = self.renew(&site)?.join(PRE_PUSH);
        // `git hook run` passes input on only from git 2.40. The engine uploads LFS objects itself, with the login.
        let script = r#"printf '%s\n' "$2" | GIT_LFS_SKIP_PUSH=1 "$0" origin "$1""#;
        self.run(&site.worktree, PRE_PUSH, &["sh", "-c", script, &hook.to_string_lossy(), url, &update])
    }

    /// Takes a commit on `base` through the hooks, as a run would. Nothing is left of it.
    pub fn rehearse(self, base: &Oid, branch: &str) -> Result<Rehearsal> {
        let repo = self.repo();
        self.committer.probe(repo, base)?;
        let accepted = match self.pre_commit(&repo.tree_of(base)?, base, branch)? {
            Ok(accepted) => accepted,
            Err(failure) => return Ok(Rehearsal::CodeRefused(failure)),
        };
        let trailer = ItemKey::stored("local:1:00000000").trailer();
        let refusal = |text: &str| accepted.message(&format!("{}\n\n{trailer}\n", text.trim_end())).map(Verdict::err);
        let Some(failure) = refusal(REHEARSAL_SUBJECT)? else { return Ok(Rehearsal::Passed) };
        // The project may have another convention, which its last commit shows.
        Ok(match repo.latest_by_people(base, 1)?.first() {
            Some(last) if refusal(&last.message)?.is_none() => Rehearsal::Passed,
            _ => Rehearsal::MessageRefused(failure),
        })
    }

    /// A worktree with the files of `commit`, after `setup`.
    fn open(self, commit: &Oid, head: &Oid, branch: &str) -> Result<Verdict<Site<'a>>> {
        let worktree = self.pool.lease(None)?;
        Ok(match self.preparer.prepare_to_edit(&worktree, commit, self.cancel)? {
            Some(fault) => Err(fault.failure),
            None => Ok(Site { worktree, branch: branch.into(), head: head.clone() }),
        })
    }

    /// The tree with what the hook staged. One that fails after rewriting files is asked again, as a person would.
    fn run_pre_commit(self, site: &Site, tree: &Oid) -> Result<Verdict<Oid>> {
        let worktree = &site.worktree;
        let mut tree = tree.clone();
        let mut reruns = 0;
        loop {
            let folder = self.renew(site)?;
            let Some(failure) = self.run_by_git(worktree, &folder, PRE_COMMIT, &[])? else {
                return collect::stage(worktree, &worktree.staged_privately(&tree)?, self.redactor()).map(Ok);
            };
            let fixed = collect::rewrites(worktree, self.redactor())?;
            if fixed == tree || reruns == RERUNS {
                return Ok(Err(failure));
            }
            tree = fixed;
            reruns += 1;
        }
    }

    /// The message as the hook leaves it.
    fn run_message_hook(self, site: &Site, hook: &str, message: &str) -> Result<Verdict<String>> {
        let (worktree, folder) = (&site.worktree, self.renew(site)?);
        let file = format!(".git/{MESSAGE_FILE}");
        files::replace(&worktree.path.join(&file), message)?;
        let args: &[&str] = if hook == PREPARE_MESSAGE { &[&file, "message"] } else { &[&file] };
        if let Some(failure) = self.run_by_git(worktree, &folder, hook, args)? {
            return Ok(Err(failure));
        }
        let left = worktree.private_file(MESSAGE_FILE).map(|file| files::read(&file)).transpose()?.flatten();
        Ok(Ok(left.map_or_else(|| message.into(), |left| self.redactor().redact(&String::from_utf8_lossy(&left)))))
    }

    /// Gives the next hook a repository that no other has touched. Says where the hooks are.
    fn renew(self, Site { worktree, branch, head }: &Site) -> Result<PathBuf> {
        worktree.renew_private_repository(head)?;
        let private = worktree.path.join(".git");
        files::replace(&private.join("refs/heads").join(branch), format!("{head}\n"))?;
        files::replace(&private.join("HEAD"), format!("ref: refs/heads/{branch}\n"))?;
        self.folder.install(worktree)
    }

    fn run_by_git(self, worktree: &Worktree, folder: &Path, hook: &str, args: &[&str]) -> Result<Option<Failure>> {
        // Some hook managers object to the setting, so it is given only where the user has it.
        let setting = format!("core.hooksPath={}", folder.display());
        let git: &[&str] = if self.folder.is_configured { &["git", "-c", &setting] } else { &["git"] };
        self.run(worktree, hook, &[git, &["hook", "run", hook, "--"], args].concat())
    }

    fn run(self, worktree: &Worktree, hook: &str, argv: &[&str]) -> Result<Option<Failure>> {
        let argv: Vec<_> = argv.iter().map(|word| (*word).to_owned()).collect();
        let name = format!("the {hook} hook");
        let program = Program::Hook(&self.folder.path);
        let shell = &self.preparer.shell;
        let failed = shell.run_argv(&worktree.path, program, FailureClass::LintFailure, &name, &argv, self.cancel)?;
        Ok(failed.map(|failed| failed.failure))
    }

    fn repo(self) -> &'a Repo {
        &self.preparer.repo
    }

    fn redactor(self) -> &'a Redactor {
        self.preparer.shell.host.redactor()
    }
}

impl Accepted<'_> {
    /// The message as the sign-off and the hooks leave it. Its last line is the item's trailer.
    pub fn message(&self, message: &str) -> Result<Verdict<String>> {
        let hooks = self.hooks;
        let mut rewritten = hooks.committer.signed_off(hooks.repo(), message)?;
        let Some(site) = &self.site else { return Ok(Ok(rewritten)) };
        for hook in [PREPARE_MESSAGE, COMMIT_MESSAGE].into_iter().filter(|hook| hooks.folder.has(hook)) {
            match hooks.run_message_hook(site, hook, &rewritten)? {
                Ok(accepted) => rewritten = accepted,
                Err(failure) => return Ok(Err(failure)),
            }
        }
        // Without its trailer, nothing would know that the item has shipped.
        if let Some(trailer) = message.lines().last().filter(|trailer| rewritten.lines().all(|line| line != *trailer)) {
            rewritten = format!("{}\n\n{trailer}\n", rewritten.trim_end());
        }
        Ok(Ok(rewritten))
    }
}
