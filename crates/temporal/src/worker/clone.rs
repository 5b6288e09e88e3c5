//! A worker's clone of one project: the checkout that it was started in, or one that it has made.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use shipwheel_agents::Cancel;
use shipwheel_core::ids::Oid;
use shipwheel_engine::config::{Checks, Config};
use shipwheel_engine::git::{Git, Repo};
use shipwheel_engine::project::Project;
use shipwheel_engine::system::{files, lock};
use shipwheel_engine::{Result, detect};

use super::session::Session;
use super::settings::Settings;
use crate::depot::Depot;
use crate::parcel::{Order, Parcel};

pub struct LocalClone {
    pub repo: Repo,
    /// The worker's own.
    pub config: Config,
    /// Whether the worker made this clone. If not, its files and its refs are the user's, and are left alone.
    is_ours: bool,
    /// The newest base that the clone is known to have. No ref need lead to it.
    base: Mutex<Option<Oid>>,
    depots: Mutex<HashMap<String, Arc<Depot<'static>>>>,
    /// By coordinator.
    sessions: Mutex<HashMap<String, Vec<Arc<Session>>>>,
}

impl LocalClone {
    pub fn new(mut repo: Repo, config: Config, is_ours: bool, stop: &Cancel) -> Self {
        repo.git.limit(config.limits.check_timeout, stop);
        Self { repo, config, is_ours, base: Mutex::default(), depots: Mutex::default(), sessions: Mutex::default() }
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

    /// The session of the order's run. `user` stands for this worker and the order's coordinator together.
    pub fn session(&self, order: &Order, depot: &Depot, user: &str, settings: &Settings) -> Result<Arc<Session>> {
        *self.base.lock().unwrap_or_else(PoisonError::into_inner) = Some(order.base.clone());
        let mut sessions = self.sessions.lock().unwrap_or_else(PoisonError::into_inner);
        let sessions = sessions.entry(user.into()).or_default();
        if let Some(open) = sessions.iter().find(|session| session.run == order.run) {
            return Ok(open.clone());
        }
        // Those that are idle give up their warm worktrees to the new one.
        sessions.retain(|session| Arc::strong_count(session) > 1);
        if self.is_ours {
            self.take_tags(order, depot)?;
            let branch = format!("--force-create={}", order.branch);
            self.repo.git.call(["switch", "--quiet", "--discard-changes", &branch, order.base.as_str()]).run()?;
        }
        let project = self.project(order, settings)?;
        let (pools, agents) = lock::free_pools(&project.journal_dir(), &format!("{user}-"), "agent")?;
        // `clean` leaves the worktrees of a pool whose lock is held.
        let mut locks = vec![agents];
        for pool in ["reader", "check"] {
            locks.extend(lock::try_named(&project.journal_dir(), &format!("{pools}{pool}"))?);
        }
        let session = Arc::new(Session::open(project, order, &pools, locks)?);
        sessions.push(session.clone());
        Ok(session)
    }

    /// Replaces the clone's tags with the coordinator's.
    fn take_tags(&self, order: &Order, depot: &Depot) -> Result<()> {
        let sent = order.tags.as_ref().map(|(place, key)| depot.take(place, None, key, Some(&order.base)));
        let tags = match sent.transpose()? {
            Some(Some((_, Parcel::Tags(tags)))) => tags,
            // The run that sent them has ended, and only this turn of it is left.
            Some(_) => return Ok(()),
            None => BTreeMap::new(),
        };
        let had = self.repo.git.call(["for-each-ref", "--format=%(refname:lstrip=2)", "refs/tags"]).text()?;
        let gone = had.lines().filter(|tag| !tags.contains_key(*tag)).map(|tag| format!("delete refs/tags/{tag}\0\0"));
        let commands: String =
            gone.chain(tags.iter().map(|(tag, id)| format!("update refs/tags/{tag}\0{id}\0\0"))).collect();
        self.repo.git.call(["update-ref", "-z", "--stdin"]).input(commands.as_bytes())?.run()
    }

    fn project(&self, order: &Order, Settings { env, exe, stop, .. }: &Settings) -> Result<Project> {
        let mut repo = self.repo.clone();
        let mut config = Config { workers: Default::default(), ..self.config.clone() };
        order.settings.apply(&mut config, &repo.checkout, &env.home())?;
        repo.git.limit(config.limits.check_timeout, stop);
        // An environment that is found is opened to the sandbox, so no command of the coordinator's may point to one.
        let mut found = Checks { test: Some("pytest".into()), ..Checks::default() };
        detect::fill(&mut found, &repo, env)?;
        config.checks.python = order.settings.python(&found.python);
        Ok(Project::new(repo, config, env.clone(), exe.clone()))
    }
}
