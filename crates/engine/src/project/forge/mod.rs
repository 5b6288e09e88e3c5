//! The connection to a project's forge: its API, and git over `origin`.

mod filing;
pub(crate) mod origin;

use std::sync::Arc;
use std::time::{Duration, Instant};

use shipwheel_agents::Cancel;
use shipwheel_trackers::forge::{Client, ForgeError, Kind, Moment, Settings, TrackerUrl, Write};

pub use origin::{Forge, limited_ssh, unattended};

use crate::config::TrackerKind;
use crate::project::Project;
use crate::system::clock::sleep;
use crate::system::failpoint;
use crate::{Error, Result};

const OUTAGE_PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];

/// What a wait for the forge needs from whoever is waiting.
#[derive(Clone, Copy)]
pub struct Waiter<'a> {
    pub cancel: &'a Cancel,
    pub remark: &'a dyn Fn(&str),
}

impl Project {
    /// Checks the remote, the login and the right to push, once, and changes nothing. `None` for a local tracker.
    pub fn connect(&self, waiter: Waiter) -> Result<Option<&Forge>> {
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
        let client = self.patiently(waiter, || Ok(Client::connect(&settings)?))?;
        let base = self.config.base.clone().unwrap_or_else(|| client.default_branch().into());
        let ssh = origin::limited_ssh(&self.repo, &self.env)?;
        Ok(Some(self.connection.get_or_init(|| Forge::new(client, base, ssh))))
    }

    /// Makes `branch` the one that work lands on.
    pub(crate) fn land_on(&mut self, branch: &str) {
        self.config.base = Some(branch.into());
        if let Some(forge) = self.connection.get_mut() {
            forge.base = branch.into();
        }
    }

    /// Connects, fetches the base, and makes sure that git may push: its login need not be the API's.
    pub(crate) fn prepare_forge(&self, waiter: Waiter) -> Result<()> {
        let Some(forge) = self.connect(waiter)? else { return Ok(()) };
        self.patiently(waiter, || {
            let tip = forge.fetch_base(&self.repo)?;
            self.landing_forge().map_or(Ok(()), |forge| forge.rehearse_push(&self.repo, &tip))
        })
    }

    /// For where there is no run yet to do the waiting. Rate limits are waited out for as long as `limits.max_wait`
    /// allows. An outage gets only a few tries, since someone has just typed the command.
    pub fn patiently<T>(&self, waiter: Waiter, mut call: impl FnMut() -> Result<T>) -> Result<T> {
        let (started, mut pauses) = (Instant::now(), OUTAGE_PAUSES.into_iter());
        loop {
            match call() {
                Err(outage @ Error::Forge(ForgeError::Network { .. })) => {
                    sleep(pauses.next().ok_or(outage)?, waiter.cancel)?
                }
                Err(Error::Forge(ForgeError::RateLimited(wait)))
                    if started.elapsed() + wait <= self.config.limits.max_wait =>
                {
                    (waiter.remark)(&format!("the forge's rate limit is reached; waiting {wait:.0?}"));
                    sleep(wait, waiter.cancel)?;
                }
                other => return other,
            }
        }
    }
}

fn crash_point(write: Write, moment: Moment) {
    failpoint::pass(if moment == Moment::Before { "before" } else { "after" }, &format!("forge {write:?}"));
}
