//! The executor of this machine: what its jobs share, and which step does each.

use std::path::PathBuf;
use std::sync::Arc;

use shipwheel_agents::{Cancel, Host, Redactor};
use shipwheel_core::conclude::Fault;
use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::ids::ItemId;
use shipwheel_core::job::{ForgeAction, ForgeOutcome, Job, JobOutcome};
use shipwheel_core::task::Task;
use shipwheel_trackers::forge::ForgeError;

use crate::exec::ask::Asker;
use crate::exec::check::Checker;
use crate::exec::committer::Committer;
use crate::exec::execute::{Control, Execute, Workers};
use crate::exec::fast_forward::FastForward;
use crate::exec::forge::publish::PullText;
use crate::exec::forge::remote::Remote;
use crate::exec::hook_folder::HookFolder;
use crate::exec::hooks::{Hooks, Rehearsal};
use crate::exec::patches::Patches;
use crate::exec::relock::Relocker;
use crate::exec::stage::{self, Stager};
use crate::exec::turn::Turns;
use crate::exec::{credit, land, rebase};
use crate::git::Repo;
use crate::project::Project;
use crate::project::branch_name::branch_name;
use crate::project::forge::origin::tracking_ref;
use crate::system::{clock, disk};
use crate::workspace::copies::Copies;
use crate::workspace::ignore;
use crate::workspace::pool::{self, Pool};
use crate::workspace::prepare::Preparer;
use crate::workspace::python::Environments;
use crate::workspace::shell::Shell;
use crate::workspace::source::Source;
use crate::{Error, Result};

/// For someone whose checks pass on their own machine.
const WHAT_WORKERS_LACK: &str = "A worker goes by its own config for the sandbox, `checks.env` and \
    `worktree.copy`. It has ignored files and submodules only if it is started in a checkout that has them";

pub struct Executor<'a> {
    pub project: &'a Project,
    base: String,
    pub patches: Patches,
    pub committer: Committer,
    /// What git is told to ignore in a worktree, beyond the patterns in the tree.
    pub ignored: String,
    hook_folder: HookFolder,
    checker: Checker,
    pub(super) turns: Turns<'a>,
}

/// Where an executor works.
pub struct Site<'a> {
    /// The project's repository, under the lock that its owner holds.
    pub repo: Repo,
    /// Goes before the names of its worktrees, which no other process may be using.
    pub pools: &'a str,
    /// The branch that work lands on; empty where nothing lands.
    pub base: String,
    /// Says whether the turn that last used a worktree may yet be resumed.
    pub is_unfinished: &'a dyn Fn(&str) -> bool,
}

/// How the workers are reached.
pub struct Link<'a> {
    /// Does the jobs that stay on this machine.
    pub executor: &'a Executor<'a>,
    /// Tells this use of the workers from others that may go on beside it.
    pub user: &'a str,
    pub remark: &'a (dyn Fn(&str) + Sync),
}

pub type Connect = for<'a> fn(Link<'a>) -> Result<Box<dyn Workers + 'a>>;

impl<'a> Executor<'a> {
    pub fn open(project: &'a Project, site: Site) -> Result<Self> {
        let base = &site.base;
        let base_ref =
            if project.fetched_base()?.is_some() { tracking_ref(base) } else { format!("refs/heads/{base}") };
        Self::open_on(project, site, base_ref)
    }

    /// `base_ref` names the base in git. A worker has no branch for it, and gives the commit that its run started on.
    pub fn open_on(
        project: &'a Project,
        Site { repo, pools, base, is_unfinished }: Site,
        base_ref: String,
    ) -> Result<Self> {
        let config = &project.config;
        pool::follow_repository(&repo.common_dir, |common_dir| project.state_dir_for(common_dir))?;
        let host = Arc::new(project.host()?);
        host.sweep();
        if let Some(forge) = project.forge() {
            host.redactor().add(forge.client.token());
        }
        let source = Arc::new(Source::read(&repo, &ignore::patterns(&repo, config, &project.env)?)?);
        let open = |name: &str, capacity| {
            Pool::open(&source, &project.state_dir(), &format!("{pools}{name}"), capacity, is_unfinished)
        };
        let preparer = Arc::new(Preparer {
            repo: repo.clone(),
            shell: Shell { host: host.clone(), timeout: config.limits.check_timeout },
            copies: Copies::find(&repo, config)?,
            setup: config.checks.setup.clone(),
            python: Environments::new(&repo, &base_ref, &config.checks, &project.env, &project.state_dir())?,
            caches: config.checks.keep.iter().map(PathBuf::from).collect(),
            epoch: format!("{} {}", clock::wall(), std::process::id()),
        });
        let (agents, readers) = (open("agent", usize::MAX)?, open("reader", usize::MAX)?);
        let hook_folder = HookFolder::find(&repo)?;
        Ok(Self {
            committer: Committer::new(&repo, config.commit.signoff)?,
            ignored: source.ignored.clone(),
            checker: Checker {
                preparer: preparer.clone(),
                pool: open("check", config.checks.jobs)?,
                commands: config.checks.clone(),
            },
            turns: Turns {
                asker: Asker { project, host },
                preparer,
                build: config.checks.build.clone(),
                agents,
                readers,
            },
            patches: Patches::new(repo, base_ref, config, &source, hook_folder.held()?),
            hook_folder,
            project,
            base,
        })
    }

    pub fn host(&self) -> &Host {
        &self.turns.asker.host
    }

    pub fn redactor(&self) -> &Redactor {
        self.turns.asker.host.redactor()
    }

    pub fn what_worktrees_lack(&self) -> String {
        if self.project.has_workers() {
            return WHAT_WORKERS_LACK.into();
        }
        self.checker.preparer.copies.what_worktrees_lack()
    }

    /// Takes a commit on the base through the user's identity, signing and hooks, confined as a run would.
    pub fn rehearse_commit(&self, cancel: &Cancel) -> Result<Rehearsal> {
        let task = Task { id: ItemId::new("1"), title: "Rehearsal".into(), ..Task::default() };
        let branch = branch_name(&task, self.project.config.land.branch.as_deref());
        self.hooks(cancel).rehearse(&self.patches.base()?.id, &branch)
    }

    fn hooks<'s>(&'s self, cancel: &'s Cancel) -> Hooks<'s> {
        let Checker { preparer, pool, .. } = &self.checker;
        Hooks { committer: &self.committer, folder: &self.hook_folder, preparer, pool, cancel }
    }

    fn carry_out(&self, job: &Job, control: Control) -> Result<JobOutcome> {
        let (patches, cancel) = (&self.patches, control.cancel);
        let remote =
            self.project.landing_forge().map(|forge| Remote { forge, patches, redactor: self.redactor(), control });
        let checkout =
            |documents| FastForward { project: self.project, repo: &patches.repo, base: &self.base, documents, cancel };
        match job {
            Job::Turn(turn) => self.turns.take(turn, patches, control),
            Job::Check(order) => Ok(JobOutcome::Checked(self.checker.check(order, cancel)?.into())),
            Job::LintFix(item) => self.checker.lint_fix(item, patches, cancel).map(JobOutcome::LintFixed),
            Job::Rebase { item, onto, settled } => rebase::rebase(item, onto, settled, patches, remote.as_ref()),
            Job::Stage(job) => {
                let hooks = self.hooks(cancel);
                let relocker = Relocker { preparer: &self.turns.preparer, pool: &self.turns.readers, cancel };
                let checks_every_commit = self.project.config.checks.batch == 1;
                Stager { patches, hooks, relocker, remote: remote.as_ref(), checks_every_commit }.stage(job)
            }
            Job::Land(job) => land::land(job, patches, &checkout(&job.documents)).map(JobOutcome::Landed),
            Job::Forge { item, action } => {
                let remote = remote.ok_or_else(|| Error::Bug("a job for a forge, in a run that has none".into()))?;
                if matches!(action, ForgeAction::Publish { .. } | ForgeAction::Merge { .. })
                    && patches.repo.unknown_tip(item)?.is_some()
                    && let Some(news) = stage::news(item, patches, Some(&remote))?
                {
                    return Ok(news);
                }
                let outcome = match action {
                    ForgeAction::Publish { staged, title, body, answers } => {
                        remote.publish(item, staged, PullText { title, body, answers }, self.hooks(cancel))
                    }
                    ForgeAction::TellIssue { evidence } => remote.tell_issue(item, evidence),
                    ForgeAction::AwaitCi { commit, wait } => remote.await_ci(item, commit, wait),
                    ForgeAction::Merge { pass, message } => {
                        let message = self
                            .committer
                            .signed_off(&patches.repo, &credit::with_all(&patches.repo, item, message)?)?;
                        remote.merge(item, pass, &message, self.project.config.limits.max_wait)
                    }
                    ForgeAction::Settle { merged, summary, keeps_branch, documents } => {
                        remote.settle(item, merged, summary, *keeps_branch, &checkout(documents))
                    }
                };
                Ok(JobOutcome::Forge(outcome?.into()))
            }
        }
    }

    /// An outage or a refused login is the run's to deal with. Any other error is given back.
    fn forge_outage(&self, error: ForgeError) -> Result<JobOutcome> {
        let failure = Failure::from(error.clone());
        if failure.class == FailureClass::Unknown {
            return Err(error.into());
        }
        let message = self.redactor().redact(&failure.message);
        Ok(JobOutcome::Forge(ForgeOutcome::Unavailable(Failure { message, ..failure }).into()))
    }
}

impl Execute for Executor<'_> {
    /// Every job may be done again after a crash. So one that git fails gets a second try, in case a `git gc` or a lock
    /// of the user's got in its way.
    fn execute(&self, job: &Job, control: Control) -> Result<JobOutcome> {
        let attempt = || match self.carry_out(job, control) {
            Err(Error::Interrupted) => Ok(JobOutcome::Cancelled),
            Err(Error::Forge(error)) => self.forge_outage(error),
            other => other,
        };
        attempt().or_else(|error| match error {
            Error::Git { .. } => {
                tracing::warn!("trying again after: {error}");
                attempt()
            }
            _ => Err(error),
        })
    }

    fn fault(&self, error: Error) -> Fault {
        let error = disk::root_cause(&self.project.folders(), error);
        let is_exhaustion =
            matches!(error, Error::DiskFull { .. } | Error::Exhausted(_) | Error::NoThread(_) | Error::NoWorkers(_));
        Fault { problem: self.redactor().redact(&error.to_string()), hint: error.hint(), is_exhaustion }
    }

    fn acknowledge(&self, job: &Job) {
        if let Job::Turn(turn) = job {
            self.turns.release(turn);
        }
    }
}
