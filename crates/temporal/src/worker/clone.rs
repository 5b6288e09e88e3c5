//! A worker's clone of one project: the checkout that it was started in, or one that it has made.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use shipwheel_agents::Cancel;
use shipwheel_core::ids::Oid;
use shipwheel_engine::config::Config;
use shipwheel_engine::error::Result;
use shipwheel_engine::files;
use shipwheel_engine::git::{Git, Repo};
use shipwheel_engine::project::Project;
use shipwheel_engine::{detect, lock};

use super::machine::Settings;
use super::session::Session;
use crate::depot::Depot;
use crate::parcel::Order;

pub struct Clone {
    pub repo: Repo,
    /// The worker's own.
    pub config: Config,
    /// Otherwise its files and its refs are the user's, and are left alone.
    is_ours: bool,
    /// The newest that it is known to have. No ref need lead to it.
    base: Mutex<Option<Oid>>,
    depots: Mutex<HashMap<String, Arc<Depot<'static>>>>,
    sessions: Mutex<Vec<Arc<Session>>>,
}

impl Clone {
    pub fn new(mut repo: Repo, config: Config, is_ours: bool, stop: &Cancel) -> Self {
        repo.git.limit(config.limits.check_timeout, stop);
        let (base, depots, sessions) = Default::default();
        Self { repo, config, is_ours, base, depots, sessions }
    }

    pub fn make(folder: &Path, root: &Oid, config: Config, settings: &Settings) -> Result<Self> {
        files::create_folder(folder)?;
        let format = if root.as_str().len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
        Git::new(folder, &settings.env)?.call(["init", "--quiet", "--template=", format]).run()?;
        // This worker may have been killed while git was at work here.
        files::remove(&folder.join(".git/index.lock"))?;
        Ok(Self::new(Repo::discover(folder, &settings.env)?, config, true, &settings.stop))
    }

    /// The worker's own `workers.git` wins, since a repository need not have one address for all.
    pub fn depot(&self, address: &str, settings: &Settings) -> Result<Arc<Depot<'static>>> {
        let address = self.config.workers.git.as_deref().unwrap_or(address);
        let mut depots = self.depots.lock().unwrap_or_else(PoisonError::into_inner);
        if !depots.contains_key(address) {
            depots.insert(address.into(), Depot::new(&self.repo, address, &settings.env, None)?.into());
        }
        Ok(depots[address].clone())
    }

    pub fn known_base(&self) -> Result<Option<Oid>> {
        let base = self.base.lock().unwrap_or_else(PoisonError::into_inner).clone();
        base.map_or(Ok(None), |base| self.repo.resolve(base.as_str()))
    }

    /// The session of the order's run. `tag` is the worker's.
    pub fn session(&self, order: &Order, depot: &Depot, tag: &str, settings: &Settings) -> Result<Arc<Session>> {
        *self.base.lock().unwrap_or_else(PoisonError::into_inner) = Some(order.base.clone());
        let mut sessions = self.sessions.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(open) = sessions.iter().find(|session| session.run == order.run) {
            return Ok(open.clone());
        }
        // Those that are idle give up their warm worktrees to the new one.
        sessions.retain(|session| Arc::strong_count(session) > 1);
        if self.is_ours {
            depot.fetch_tags()?;
            let branch = format!("--force-create={}", order.branch);
            self.repo.git.call(["switch", "--quiet", "--discard-changes", &branch, order.base.as_str()]).run()?;
        }
        let project = self.project(order, settings)?;
        let (pools, agents) = lock::free_pools(&project.journal_dir(), &format!("{tag}-"), "agent")?;
        // `clean` leaves the worktrees of a pool whose lock is held.
        let mut locks = vec![agents];
        for pool in ["reader", "check"] {
            locks.extend(lock::try_named(&project.journal_dir(), &format!("{pools}{pool}"))?);
        }
        let session = Arc::new(Session::open(project, order, &pools, locks)?);
        sessions.push(session.clone());
        Ok(session)
    }

    fn project(&self, order: &Order, Settings { env, exe, stop, .. }: &Settings) -> Result<Project> {
        let (mut repo, mut config) = (self.repo.clone(), self.config.clone());
        config.workers = Default::default();
        order.settings.apply(&mut config, &repo.checkout, &env.home())?;
        repo.git.limit(config.limits.check_timeout, stop);
        // Only the environments are this machine's to find. The commands are those that the gate goes by.
        let mut found = config.checks.clone();
        detect::fill(&mut found, &repo, env)?;
        config.checks.python = order.settings.python(&found.python);
        Ok(Project::new(repo, config, env.clone(), exe.clone()))
    }
}
