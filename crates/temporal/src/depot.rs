//! The git repository that the coordinator and the workers can all reach. Each job has one ref there.
//!
//! A ref moves only from the commit that its mover last saw. That is what keeps out a worker that was given up.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use shipwheel_agents::{Environment, without_logins};
use shipwheel_core::ids::Oid;
use shipwheel_core::text::{one_line, tail};
use shipwheel_engine::git::Repo;
use shipwheel_engine::project::forge::{Forge, limited_ssh, unattended};
use shipwheel_engine::{Error, Result};

use crate::parcel::{Key, Parcel};

pub const REFS: &str = "refs/shipwheel-workers";
/// Other protocols would start a program that the address names.
const PROTOCOLS: &str = "file:git:http:https:ssh";
/// A repository on this machine may be one that confined code has made, so none of its settings may start a program.
const RECEIVE_HERE: &str = "--receive-pack=git -c core.hooksPath=/dev/null -c core.fsmonitor=false \
    -c core.alternateRefsCommand=true -c receive.denyCurrentBranch=refuse -c receive.autogc=false receive-pack";
/// What a turn has cost and edited still has to travel once the run is stopping.
const GRACE: Duration = Duration::from_secs(20);
const OUTPUT_BYTES: usize = 400;

pub struct Depot<'a> {
    repo: Repo,
    url: String,
    ssh: Option<String>,
    /// The forge whose token git may use.
    forge: Option<&'a Forge>,
    has_pushed: AtomicBool,
}

impl<'a> Depot<'a> {
    /// `name` is an address, a path from the checkout or one of the repository's remotes.
    pub fn new(repo: &Repo, name: &str, env: &Environment, forge: Option<&'a Forge>) -> Result<Self> {
        // Everyone who fetches from it also pushes.
        let of_remote = repo.git.call(["remote", "get-url", "--push", "--", name]).text();
        let mut url = of_remote.or_else(|_| repo.git.call(["ls-remote", "--get-url", "--", name]).text())?;
        if is_path(&url) {
            let path = url.strip_prefix("~/").map_or_else(|| repo.checkout.join(&url), |rest| env.home().join(rest));
            url = path.to_string_lossy().into();
        }
        Ok(Self { repo: repo.clone(), url, ssh: limited_ssh(repo, env)?, forge, has_pushed: AtomicBool::new(false) })
    }

    /// The address without its login, which is safe to show and to send.
    pub fn address(&self) -> String {
        without_logins(&self.url)
    }

    /// The refs that match, each with its commit.
    pub fn list(&self, pattern: &str) -> Result<Vec<(String, Oid)>> {
        let listing = self.git(&["ls-remote", "--refs"], &[pattern])?;
        let refs = listing.lines().filter_map(|line| line.split_once('\t'));
        Ok(refs.map(|(commit, name)| (name.into(), Oid::new(commit))).collect())
    }

    /// The parcel at `place`, with its commit. Naming the one that is `expected` there spares an `ls-remote`.
    pub fn take(
        &self,
        place: &str,
        expected: Option<&Oid>,
        key: &Key,
        base: Option<&Oid>,
    ) -> Result<Option<(Oid, Parcel)>> {
        let commit = match expected {
            Some(commit) => Some(commit.clone()),
            None => self.tip(place)?,
        };
        let Some(commit) = commit else { return Ok(None) };
        if let Err(error) = self.fetch(place, base) {
            return self.tip(place)?.map_or(Ok(None), |_| Err(error));
        }
        if !self.repo.has(&commit)? {
            return self.take(place, None, key, base);
        }
        Parcel::open(&self.repo, key, &commit).map(|parcel| Some((commit, parcel)))
    }

    /// Moves `place` to `to` if it is still at `from`, and says whether it has. The refspecs `along` may fail unseen.
    pub fn swap(&self, place: &str, from: Option<&Oid>, to: &Oid, along: &[String]) -> Result<bool> {
        let lease = format!("--force-with-lease={place}:{}", from.map_or("", Oid::as_str));
        let Err(error) = self.push(Some(&lease), &[&[format!("{to}:{place}")], along].concat()) else {
            return Ok(true);
        };
        match self.tip(place)?.as_ref() {
            now if now == from => Err(error),
            now => Ok(now == Some(to)),
        }
    }

    pub fn push(&self, lease: Option<&str>, refspecs: &[String]) -> Result<()> {
        let is_here = is_path(&self.url) || self.url.starts_with("file:");
        let mut command = vec!["push", "--quiet", "--no-follow-tags", "--no-recurse-submodules", "--no-signed"];
        command.extend(lease.into_iter().chain(is_here.then_some(RECEIVE_HERE)));
        let pushed = self.git(&command, &Vec::from_iter(refspecs.iter().map(String::as_str)));
        self.has_pushed.store(pushed.is_ok(), Ordering::Relaxed);
        pushed.map(drop)
    }

    /// Whether the last push went through.
    pub fn has_pushed(&self) -> bool {
        self.has_pushed.load(Ordering::Relaxed)
    }

    fn tip(&self, place: &str) -> Result<Option<Oid>> {
        Ok(self.list(place)?.into_iter().find(|(name, _)| name == place).map(|(_, commit)| commit))
    }

    /// No ref is made for what comes, so git has to be told of the `base` that is here already.
    fn fetch(&self, place: &str, base: Option<&Oid>) -> Result<()> {
        let known = base.map(|base| format!("--negotiation-tip={base}"));
        let mut command = vec!["fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head"];
        command.extend(["--no-recurse-submodules", "--no-auto-gc"].into_iter().chain(known.as_deref()));
        self.git(&command, &[place]).map(drop)
    }

    fn git(&self, command: &[&str], refs: &[&str]) -> Result<String> {
        let call = self.repo.git.call(command).args(["--", &self.url]).args(refs);
        let call = unattended(call, self.ssh.as_deref(), self.forge).env("GIT_ALLOW_PROTOCOL", PROTOCOLS);
        call.grace(GRACE).text().map_err(|error| {
            let cause = one_line(&without_logins(&error.to_string()));
            Error::NoWorkers(format!("cannot use the repository {}: {}", self.address(), tail(&cause, OUTPUT_BYTES)))
        })
    }
}

/// To git, a colon before the first slash makes an address.
fn is_path(url: &str) -> bool {
    !url.split('/').next().is_some_and(|start| start.contains(':'))
}
