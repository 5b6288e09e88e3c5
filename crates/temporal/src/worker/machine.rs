//! What a worker is, apart from any job: its name, its settings and its clones.

use std::collections::HashMap;
use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use shipwheel_agents::random_key;
use shipwheel_core::ids::Oid;
use shipwheel_core::text::{counted, head, slug};
use shipwheel_engine::config::{self, Config, PROJECT_FILE};
use shipwheel_engine::exec::Capacity;
use shipwheel_engine::git::Repo;
use shipwheel_engine::system::{files, lock};
use shipwheel_engine::{At, Result};

use super::clone::LocalClone;
use super::rest::Rest;
use super::settings::Settings;
use crate::server::{Identity, VERSION};

const HOST_BYTES: usize = 20;

pub struct Machine {
    pub settings: Settings,
    pub identity: Identity,
    /// Tells this worker's worktrees from those of others in the same clone.
    pub tag: String,
    /// Each job that is under way holds a copy.
    pub at_work: Arc<()>,
    pub rest: Rest,
    /// The user's own config.
    config: Config,
    /// The clone that it was started in.
    checkout: Option<Arc<LocalClone>>,
    /// Holds the clones that it makes.
    folder: PathBuf,
    /// By their first commit.
    clones: Mutex<HashMap<Oid, Arc<LocalClone>>>,
    /// By the ref of their job.
    locks: Mutex<HashMap<String, Weak<Mutex<()>>>>,
    /// Keeps other workers with the same home out of `folder`.
    _lock: File,
}

impl Machine {
    pub fn open(settings: Settings) -> Result<Self> {
        let Settings { env, folder: here, .. } = &settings;
        let workers = env.state_dir().join("workers");
        let (slot, lock) = lock::free_pools(&workers, "", "worker")?;
        let folder = workers.join(slot.trim_end_matches('-'));
        let tag = tag(&folder.join("tag"))?;
        let config = config::load_users(here, &env.config_dir(), &env.home())?;
        let checkout = Repo::discover(here, env).ok().map(|repo| checkout(repo, &settings)).transpose()?;
        let own = checkout.as_ref().map_or(&config, |clone| &clone.config);
        let host = slug(gethostname::gethostname().to_string_lossy().split('.').next().unwrap_or_default());
        let identity = Identity {
            name: format!("{}-{tag}", head(&host, HOST_BYTES)),
            version: VERSION.into(),
            capacity: Capacity { jobs: settings.jobs.unwrap_or(own.jobs), check_jobs: own.checks.jobs },
        };
        Ok(Self {
            settings,
            identity,
            tag,
            at_work: Arc::default(),
            rest: Rest::default(),
            config,
            checkout: checkout.map(Arc::new),
            folder,
            clones: Mutex::default(),
            locks: Mutex::default(),
            _lock: lock,
        })
    }

    pub fn greeting(&self) -> String {
        format!("worker {} {}; end it with Ctrl-C", self.identity.name, self.offer())
    }

    pub fn offer(&self) -> String {
        let Capacity { jobs, check_jobs } = self.identity.capacity;
        format!("takes {} and {} of the checks at a time", counted(jobs, "turn"), counted(check_jobs, "run"))
    }

    /// The clone of the project whose first commit is `root`.
    pub fn clone_of(&self, root: &Oid) -> Result<Arc<LocalClone>> {
        if let Some(checkout) = &self.checkout
            && checkout.repo.has(root)?
        {
            return Ok(checkout.clone());
        }
        let mut clones = self.clones.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = clones.get(root) {
            return Ok(known.clone());
        }
        let clone =
            Arc::new(LocalClone::make(&self.folder.join(root.short()), root, self.config.clone(), &self.settings)?);
        clones.insert(root.clone(), clone.clone());
        Ok(clone)
    }

    /// Temporal may hand a job back while an attempt that it has given up is still ending here.
    pub fn lock_of(&self, place: &str) -> Arc<Mutex<()>> {
        let mut locks = self.locks.lock().unwrap_or_else(PoisonError::into_inner);
        locks.retain(|_, lock| lock.strong_count() > 0);
        let lock = locks.get(place).and_then(Weak::upgrade).unwrap_or_default();
        locks.insert(place.into(), Arc::downgrade(&lock));
        lock
    }
}

/// The project's own file counts there, unless it asks for what the worker's user has not accepted.
fn checkout(repo: Repo, Settings { env, say, stop, .. }: &Settings) -> Result<LocalClone> {
    let mut config = config::load(&repo.checkout, &env.config_dir(), &env.home())?;
    if !config.widening.is_trusted(&repo.checkout, env) {
        say(&format!("warning: {PROJECT_FILE} is left unread until you accept it here with `shipwheel trust`"));
        config = config::load_users(&repo.checkout, &env.config_dir(), &env.home())?;
    }
    Ok(LocalClone::new(repo, config, false, stop))
}

/// It is kept, so that a worker that is started again has the same name and the same warm worktrees.
fn tag(path: &std::path::Path) -> Result<String> {
    if let Some(kept) = files::read(path)? {
        return Ok(slug(&String::from_utf8_lossy(&kept)));
    }
    let tag = head(&random_key().at(path)?, 6).to_owned();
    files::replace(path, &tag).map(|()| tag)
}
