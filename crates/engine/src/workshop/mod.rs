//! What the steps of a run share.

pub(crate) mod checks;
pub(crate) mod commit;
mod harvest;
mod litter;
pub(crate) mod supplies;

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use shipwheel_agents::Host;
use shipwheel_agents::brief::Prompts;
use shipwheel_core::event::Head;
use shipwheel_core::ids::Oid;
use shipwheel_core::role::Role;
use shipwheel_core::state::State;
use shipwheel_inspect::Policy;

use self::commit::Committer;
use self::litter::Litter;
use self::supplies::Supplies;
use crate::error::{Error, Result};
use crate::evolve::store::Store;
use crate::forge::tracking_ref;
use crate::git::Repo;
use crate::lock::EngineLock;
use crate::project::Project;
use crate::roles::cast::Cast;
use crate::worktree::ignored;
use crate::worktree::pool::{self, Pool};

pub struct Workshop<'a> {
    pub project: &'a Project,
    pub repo: Repo,
    pub base: String,
    /// The branch itself, or with a forge what was fetched of it.
    base_ref: String,
    /// The user chose to start on a base that may be red, so its failures are dev's to fix.
    pub accepts_red_base: bool,
    pub host: Host,
    pub cast: Cast,
    pub prompts: Prompts,
    pub store: Store<'a>,
    pub committer: Committer,
    pub agent_pool: Pool,
    /// No agent ever works in these.
    pub check_pool: Pool,
    pub supplies: Supplies,
    litter: Mutex<Litter>,
    base_being_checked: Mutex<Option<std::path::PathBuf>>,
    green: Mutex<HashSet<String>>,
    /// The policy of the fork point that was asked about last, which is nearly always the next one too.
    policy: Mutex<Option<(Oid, Policy)>>,
}

impl<'a> Workshop<'a> {
    /// Finds out, before any money is spent, whatever would stop the work.
    pub fn open(project: &'a Project, lock: &EngineLock, state: &State, accepts_red_base: bool) -> Result<Self> {
        let (base, tip) = project.base()?;
        let roles: Vec<_> = Role::ALL.into_iter().filter(|role| role.is_in_a_run()).collect();
        let cast = Cast::new(project, &roles)?;
        if project.config.checks.is_empty() {
            let hint =
                "name the command that tests this project in .shipwheel/config.toml:\n[checks]\ntest = \"make test\"";
            return Err(Error::refused(
                "no checks are configured and none were detected, so nothing could be verified",
                hint,
            ));
        }
        let base_ref =
            if project.fetched_base()?.is_some() { tracking_ref(&base) } else { format!("refs/heads/{base}") };
        let shop = Self { base, base_ref, cast, accepts_red_base, ..Self::furnish(project, lock, state, "")? };
        shop.committer.probe(&shop.repo, &tip)?;
        Ok(shop)
    }

    /// For judging a person's own changes, in worktrees that no engine uses. It has no cast yet and lands nothing.
    pub fn beside_the_engine(project: &'a Project, lock: &EngineLock, state: &State) -> Result<Self> {
        Self::furnish(project, lock, state, "own-")
    }

    /// `pools` goes before the names of its worktrees.
    fn furnish(project: &'a Project, lock: &EngineLock, state: &State, pools: &str) -> Result<Self> {
        let repo = project.repo.under(lock.effects.clone());
        let (root, ignored) = (project.state_dir(), ignored(project)?);
        let is_unfinished = pool::unfinished_in(state);
        let host = project.host()?;
        host.sweep();
        if let Some(forge) = project.forge() {
            host.redactor().add(forge.client.token());
        }
        Ok(Self {
            agent_pool: Pool::open(&repo, &root, &format!("{pools}agent"), usize::MAX, &ignored, is_unfinished)?,
            check_pool: Pool::open(
                &repo,
                &root,
                &format!("{pools}check"),
                project.config.checks.jobs,
                &ignored,
                |_| false,
            )?,
            committer: Committer::new(&repo)?,
            prompts: Prompts::load(&repo.checkout)?,
            store: Store::new(project),
            supplies: Supplies::find(project)?,
            litter: Mutex::new(Litter::load(project.journal_dir().join("litter.json"))?),
            green: Mutex::new(state.green.clone()),
            policy: Mutex::default(),
            base_being_checked: Mutex::default(),
            project,
            repo,
            base_ref: String::new(),
            base: String::new(),
            accepts_red_base: true,
            host,
            cast: Cast::default(),
        })
    }

    pub fn base_tip(&self) -> Result<Oid> {
        self.repo.require(&self.base_ref)
    }

    pub(crate) fn is_green(&self, stamp: &str) -> bool {
        self.green.lock().unwrap_or_else(PoisonError::into_inner).contains(stamp)
    }

    pub(crate) fn remember_green(&self, stamp: &str) {
        self.green.lock().unwrap_or_else(PoisonError::into_inner).insert(stamp.into());
    }

    pub(crate) fn litter(&self) -> MutexGuard<'_, Litter> {
        self.litter.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn policy(&self, fork: &Oid) -> Result<Policy> {
        let mut last = self.policy.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, policy)) = last.as_ref().filter(|(known, _)| known == fork) {
            return Ok(policy.clone());
        }
        let config = &self.project.config;
        // The notify command and git's filters run unconfined in the checkout, so what they run is held too.
        let unconfined = config.notify.command.iter().chain(&self.check_pool.source.filters).map(String::as_str);
        let commands: Vec<_> = config.checks.commands().into_iter().chain(unconfined).collect();
        let policy = self.repo.policy(fork, &commands, &config.land.hold)?;
        *last = Some((fork.clone(), policy.clone()));
        Ok(policy)
    }

    /// Measures the patch from `fork` to `commit`.
    pub fn head(&self, fork: &Oid, commit: Oid, earlier: Option<&Head>) -> Result<Head> {
        self.repo.measure(fork, commit, &self.policy(fork)?, earlier)
    }
}
