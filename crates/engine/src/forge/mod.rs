//! The connection to a project's forge: its API, and git over `origin`.

mod backlog;
mod filing;
mod origin;
mod silence;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use shipwheel_agents::Cancel;
use shipwheel_core::defuse::TRAILER;
use shipwheel_core::ids::Oid;
use shipwheel_core::item::Item;
use shipwheel_core::task::{Task, TaskKind};
use shipwheel_trackers::forge::{Client, ForgeError, Kind, Moment, Settings, TrackerUrl, Write};

pub use backlog::read_backlog;
pub(crate) use origin::tracking_ref;
pub(crate) use silence::Silence;

use crate::clock::sleep;
use crate::config::{LandMode, TrackerKind};
use crate::error::{Error, Result};
use crate::failpoint;
use crate::project::Project;

const OUTAGE_PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];

pub struct Forge {
    pub client: Client,
    /// The branch that pull requests are merged into.
    pub base: String,
    /// Two fetches of one ref at once would fail on its lock.
    fetching: Mutex<()>,
    /// Held while the forge's base, or the user's copy of it, is being moved.
    pub(crate) landing: Mutex<()>,
    pub(crate) silence: Mutex<Silence>,
}

/// What a wait for the forge needs from whoever is waiting.
#[derive(Clone, Copy)]
pub struct Patience<'a> {
    pub cancel: &'a Cancel,
    pub remark: &'a dyn Fn(&str),
}

impl Forge {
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

impl Project {
    /// The forge, once [`Self::connect`] has found one.
    pub fn forge(&self) -> Option<&Forge> {
        self.connection.get()
    }

    /// The forge, if finished work goes there.
    pub fn landing_forge(&self) -> Option<&Forge> {
        self.forge().filter(|_| self.config.land.mode != LandMode::Branch)
    }

    /// Checks the remote, the login and the right to push, once, and changes nothing. `None` for a local tracker.
    pub fn connect(&self, patience: Patience) -> Result<Option<&Forge>> {
        let kind = match self.config.tracker.kind {
            TrackerKind::Local => return Ok(None),
            _ if self.forge().is_some() => return Ok(self.forge()),
            TrackerKind::Github => Kind::GitHub,
            TrackerKind::Gitea => Kind::Gitea,
        };
        let tracker = &self.config.tracker;
        let text = self.env.iter().filter_map(|(name, value)| Some((name.to_str()?.into(), value.to_str()?.into())));
        let settings = Settings {
            kind,
            origin: origin::url(&self.repo)?,
            url: tracker.url.clone().map(if tracker.url_from_user {
                TrackerUrl::FromUser
            } else {
                TrackerUrl::FromProject
            }),
            env: text.collect(),
            on_write: Some(Arc::new(crash_point)),
        };
        let client = self.patiently(patience, || Ok(Client::connect(&settings)?))?;
        let base = self.config.base.clone().unwrap_or_else(|| client.default_branch().into());
        let forge =
            Forge { client, base, fetching: Mutex::default(), landing: Mutex::default(), silence: Mutex::default() };
        Ok(Some(self.connection.get_or_init(|| forge)))
    }

    /// Makes `branch` the one that work lands on.
    pub(crate) fn land_on(&mut self, branch: &str) {
        self.config.base = Some(branch.into());
        if let Some(forge) = self.connection.get_mut() {
            forge.base = branch.into();
        }
    }

    /// Connects, fetches the base, and makes sure that git may push: its login need not be the API's.
    pub(crate) fn prepare_forge(&self, patience: Patience) -> Result<()> {
        let Some(forge) = self.connect(patience)? else { return Ok(()) };
        self.patiently(patience, || {
            let tip = forge.fetch_base(&self.repo)?;
            self.landing_forge().map_or(Ok(()), |forge| forge.rehearse_push(&self.repo, &tip))
        })
    }

    /// For where there is no run yet to do the waiting. Rate limits are waited out for as long as `limits.max_wait`
    /// allows. An outage gets only a few tries, since someone has just typed the command.
    pub fn patiently<T>(&self, patience: Patience, mut call: impl FnMut() -> Result<T>) -> Result<T> {
        let (started, mut pauses) = (Instant::now(), OUTAGE_PAUSES.into_iter());
        loop {
            match call() {
                Err(outage @ Error::Forge(ForgeError::Network { .. })) => {
                    sleep(pauses.next().ok_or(outage)?, patience.cancel)?
                }
                Err(Error::Forge(ForgeError::RateLimited(wait)))
                    if started.elapsed() + wait <= self.config.limits.max_wait =>
                {
                    (patience.remark)(&format!("the forge's rate limit is reached; waiting {wait:.0?}"));
                    sleep(wait, patience.cancel)?;
                }
                other => return other,
            }
        }
    }

    /// With a forge as the tracker, its base branch as it was last fetched. This needs no network.
    pub(crate) fn fetched_base(&self) -> Result<Option<(String, Oid)>> {
        let branch = match (self.forge(), &self.config.base) {
            _ if self.config.tracker.kind == TrackerKind::Local => None,
            (Some(forge), _) => Some(forge.base.clone()),
            (None, Some(branch)) => Some(branch.clone()),
            (None, None) => origin::default_branch(&self.repo)?,
        };
        let Some(branch) = branch else { return Ok(None) };
        Ok(self.repo.resolve(&tracking_ref(&branch))?.map(|tip| (branch, tip)))
    }
}

fn crash_point(write: Write, moment: Moment) {
    failpoint::pass(if moment == Moment::Before { "before" } else { "after" }, &format!("forge {write:?}"));
}

/// The pause before the next look at something that has been awaited for this long: prompt at first, then patient.
pub(crate) fn backoff(waited: Duration) -> Duration {
    (waited / 8).clamp(Duration::from_millis(200), Duration::from_secs(30))
}
