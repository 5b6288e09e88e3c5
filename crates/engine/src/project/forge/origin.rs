//! Fetching from and pushing to `origin`. The token is lent to these commands alone, and git runs no hooks for them.

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use shipwheel_agents::Environment;
use shipwheel_core::defuse::TRAILER;
use shipwheel_core::ids::Oid;
use shipwheel_core::item::Item;
use shipwheel_core::task::{Task, TaskKind};
use shipwheel_core::text::{one_line, shell_quoted, shortened, tail};
use shipwheel_trackers::forge::{Client, ForgeError};

use crate::git::{Call, Repo};
use crate::system::failpoint;
use crate::{Error, Result};

const ORIGIN: &str = "origin";
const OUTPUT_BYTES: usize = 600;
/// Git has one exit status for every failure, so its words, in the C locale, have to tell them apart.
const REFUSED_LOGIN: [&str; 7] = [
    "authentication failed",
    "could not read username",
    "returned error: 401",
    "returned error: 403",
    "permission denied (",
    "permission to",
    "host key verification failed",
];
const OUTAGE: [&str; 8] = [
    "unable to access",
    "could not resolve",
    "connect to host",
    "connection ",
    "hung up",
    "rpc failed",
    "early eof",
    "not responding",
];
/// What a server says when it could not take a push just then.
const MISHAP: [&str; 4] = ["cannot lock ref", "failed to update ref", "internal server error", "unpacker error"];
/// What it says of a push that it refuses for the files in it: large ones, secrets, workflows and restricted paths.
const REFUSED_CONTENT: [&str; 6] =
    ["gh001", "contain secrets", "update workflow", "file path", "file size", "protected file"];
/// A server that does not greet in half a minute, or goes silent for a whole one, is given up on.
const SSH_LIMITS: &str = "-o ConnectTimeout=30 -o ServerAliveInterval=15 -o ServerAliveCountMax=3";

pub struct Forge {
    pub client: Client,
    /// The branch that pull requests are merged into.
    pub base: String,
    /// The SSH command with our limits, unless the user has one that may not take them.
    ssh: Option<String>,
    /// Two fetches of one ref at once would fail on its lock.
    fetching: Mutex<()>,
    /// Held while the forge's base, or the user's copy of it, is being moved.
    pub(crate) landing: Mutex<()>,
}

/// A push that the server has turned down, and would again.
pub(crate) struct Refused {
    pub reason: String,
    /// It is the files in the commit that the server objects to.
    pub is_for_content: bool,
}

impl Refused {
    pub fn by(error: &Error) -> Option<Self> {
        let Error::Git { output, .. } = error else { return None };
        let lower = output.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        let said =
            output.lines().filter_map(|line| line.split_once("remote:").or(line.split_once("[remote rejected]")));
        (says(&["[remote rejected]"]) && !says(&MISHAP)).then(|| Self {
            reason: shortened(&one_line(&said.map(|(_, words)| words).collect::<Vec<_>>().join(" ")), OUTPUT_BYTES),
            is_for_content: says(&REFUSED_CONTENT),
        })
    }
}

impl Forge {
    pub(super) fn new(client: Client, base: String, ssh: Option<String>) -> Self {
        Self { client, base, ssh, fetching: Mutex::default(), landing: Mutex::default() }
    }

    /// The number of the issue that this task was read from, if that is one of this forge's.
    pub fn issue_of(&self, task: &Task) -> Option<u64> {
        let is_ours = task.kind == TaskKind::Issue && task.source == self.client.remote().kind.name();
        task.id.as_str().parse().ok().filter(|_| is_ours)
    }

    /// The issue that merging this item closes. A person's own work names it in a trailer.
    pub fn issue_shipped_by(&self, item: &Item) -> Option<u64> {
        let start = format!("{TRAILER}: {}:", self.client.remote().kind.name());
        let mut trailers = item.own.submission.iter().flat_map(|submission| &submission.trailers);
        let named = || trailers.find_map(|line| line.strip_prefix(&start)?.split(':').next()?.parse().ok());
        self.issue_of(&item.task).or_else(named)
    }
}

pub fn tracking_ref(branch: &str) -> String {
    format!("refs/remotes/{ORIGIN}/{branch}")
}

/// `insteadOf` may expand an alias into the forge's address, or swap that address for a mirror on disk.
pub(crate) fn url(repo: &Repo) -> Result<String> {
    let Some(written) = repo.origin()? else {
        let hint = "add it with `git remote add origin URL`, or work locally with `--tracker local`";
        return Err(Error::refused("the tracker is a forge, but this repository has no remote named origin", hint));
    };
    let expanded = repo.git.call(["remote", "get-url", ORIGIN]).text()?;
    Ok(if expanded.starts_with(['/', '.']) || expanded.starts_with("file:") { written.into() } else { expanded })
}

/// The command that git would use for SSH, with limits on a stall. Options that the user gives come first, and so win.
pub fn limited_ssh(repo: &Repo, env: &Environment) -> Result<Option<String>> {
    let configured = repo.git.call(["config", "core.sshCommand"]).answer()?;
    let program = env.get("GIT_SSH").map(shell_quoted);
    let command =
        env.get("GIT_SSH_COMMAND").map(String::from).or(configured).or(program).unwrap_or_else(|| "ssh".into());
    let first_word = shlex::Shlex::new(&command).next().unwrap_or_default();
    Ok(Path::new(&first_word).ends_with("ssh").then(|| format!("{command} {SSH_LIMITS}")))
}

/// Readies a call that crosses the network. The token of `forge` goes to that forge alone.
pub fn unattended(call: Call, ssh: Option<&str>, forge: Option<&Forge>) -> Call {
    let settings = [
        ("LC_ALL", "C"),
        // A transfer that stalls has to end, and nobody is there to type a passphrase.
        ("GIT_HTTP_LOW_SPEED_LIMIT", "1"),
        ("GIT_HTTP_LOW_SPEED_TIME", "300"),
        ("SSH_ASKPASS", "false"),
        ("SSH_ASKPASS_REQUIRE", "force"),
    ];
    let login = forge.into_iter().flat_map(|forge| forge.client.git_env());
    let login = login.map(|(name, value)| (name.as_str(), value.as_str()));
    let settings = settings.into_iter().chain(login).chain(ssh.map(|command| ("GIT_SSH_COMMAND", command)));
    settings.fold(call, |call, (name, value)| call.env(name, value))
}

/// The default branch of `origin`, as the clone recorded it.
pub(crate) fn default_branch(repo: &Repo) -> Result<Option<String>> {
    let target = repo.git.call(["symbolic-ref", "-q", &tracking_ref("HEAD")]).answer()?;
    Ok(target.and_then(|target| target.strip_prefix(&tracking_ref("")).map(Into::into)))
}

impl Forge {
    pub(crate) fn fetch_base(&self, repo: &Repo) -> Result<Oid> {
        match self.fetch(repo, &self.base) {
            Err(Error::Git { output, .. }) if output.contains("couldn't find remote ref") => Err(Error::refused(
                format!("{} has no branch {}", self.client.remote().full_name(), self.base),
                "push that branch, or correct `base` in .shipwheel/config.toml",
            )),
            other => other,
        }
    }

    pub(crate) fn fetch(&self, repo: &Repo, branch: &str) -> Result<Oid> {
        let _alone = self.fetching.lock().unwrap_or_else(PoisonError::into_inner);
        let refspec = format!("+refs/heads/{branch}:{}", tracking_ref(branch));
        let only_that = ["--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules"];
        self.git(repo, &[&["fetch", "--quiet"][..], &only_that, &[ORIGIN, &refspec]].concat())?;
        repo.require(&tracking_ref(branch))
    }

    /// Where `branch` is on the forge now.
    pub(crate) fn tip(&self, repo: &Repo, branch: &str) -> Result<Option<Oid>> {
        let name = format!("refs/heads/{branch}");
        let listing = self.git(repo, &["ls-remote", ORIGIN, &name])?;
        let mut refs = listing.lines().filter_map(|line| line.split_once('\t'));
        Ok(refs.find(|(_, found)| *found == name).map(|(commit, _)| Oid::new(commit)))
    }

    /// Moves `branch` only from `from`; for `None`, only if there is no such branch.
    pub(crate) fn push(&self, repo: &Repo, branch: &str, from: Option<&Oid>, to: &Oid) -> Result<()> {
        if repo.common_dir.join("lfs/objects").exists() {
            // Git LFS relies on the pre-push hook for this.
            self.git(repo, &["lfs", "push", ORIGIN, to.as_str()])?;
        }
        let lease = format!("--force-with-lease=refs/heads/{branch}:{}", from.map_or("", Oid::as_str));
        failpoint::around("forge Push", || self.send(repo, &lease, to.as_str(), branch))
    }

    /// Deletes `branch` if it is still at `head`.
    pub(crate) fn delete_branch(&self, repo: &Repo, branch: &str, head: &Oid) -> Result<()> {
        if !self.client.delete_branch(branch, head)? && self.tip(repo, branch)?.as_ref() == Some(head) {
            match self.send(repo, &format!("--force-with-lease=refs/heads/{branch}:{head}"), "", branch) {
                // A branch that a rule keeps, or that has just moved, is meant to stay.
                Err(Error::Git { output, .. }) if output.contains("rejected]") => {}
                other => other?,
            }
        }
        repo.git.call(["update-ref", "-d", &tracking_ref(branch)]).run()
    }

    pub(super) fn rehearse_push(&self, repo: &Repo, commit: &Oid) -> Result<()> {
        self.send(repo, "--dry-run", commit.as_str(), &format!("shipwheel-{}", commit.short()))
    }

    fn send(&self, repo: &Repo, how: &str, commit: &str, branch: &str) -> Result<()> {
        let refspec = format!("{commit}:refs/heads/{branch}");
        let args = ["push", "--quiet", "--no-follow-tags", "--no-recurse-submodules", how, ORIGIN, &refspec];
        self.git(repo, &args).map(drop)
    }

    fn git(&self, repo: &Repo, args: &[&str]) -> Result<String> {
        let call = unattended(repo.git.call(args), self.ssh.as_deref(), Some(self));
        call.text().map_err(|error| match error {
            Error::GitEnded { command, why } if !repo.git.is_stopping() => {
                ForgeError::Network { call: format!("`git {command}`"), cause: why }.into()
            }
            other => classify(other),
        })
    }
}

fn classify(error: Error) -> Error {
    let Error::Git { command, output } = &error else { return error };
    let (lower, cause) = (output.to_lowercase(), one_line(tail(output, OUTPUT_BYTES)));
    let says = |phrases: &[&str]| !lower.contains("rejected]") && phrases.iter().any(|phrase| lower.contains(phrase));
    if says(&REFUSED_LOGIN) {
        ForgeError::Auth(format!("origin refused `git {command}` ({cause}); check the token, or your SSH key")).into()
    } else if says(&OUTAGE) {
        ForgeError::Network { call: format!("`git {command}`"), cause }.into()
    } else {
        error
    }
}

/// The pause before the next look at something that has been awaited for this long: prompt at first, then patient.
pub(crate) fn backoff(waited: Duration) -> Duration {
    (waited / 8).clamp(Duration::from_millis(200), Duration::from_secs(30))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_of_git_is_a_login_an_outage_or_neither() {
        let class = |output: &str| match classify(Error::Git { command: "push".into(), output: output.into() }) {
            Error::Forge(ForgeError::Auth(_)) => "login",
            Error::Forge(_) => "outage",
            _ => "neither",
        };
        assert_eq!(class("fatal: unable to access 'https://h/': The requested URL returned error: 403"), "login");
        assert_eq!(class("git@h: Permission denied (publickey)."), "login");
        assert_eq!(class("fatal: unable to access 'https://h/': The requested URL returned error: 502"), "outage");
        assert_eq!(class("ssh: connect to host h port 22: Network is unreachable"), "outage");
        assert_eq!(class(" ! [remote rejected] a -> b (no permission to create a workflow)"), "neither");
        assert_eq!(class("error: cannot lock ref 'refs/remotes/origin/main'"), "neither");
    }
}
