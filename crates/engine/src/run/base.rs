//! The check of the base, before any agent is paid.

use std::sync::mpsc;
use std::thread;

use shipwheel_agents::{Backend, Cancel};
use shipwheel_core::event::Event;
use shipwheel_core::role::Role;
use shipwheel_core::text::tail;

use super::{Engine, POLL};
use crate::error::{Error, Result};
use crate::threads;
use crate::workshop::Workshop;

const RED_BASE_BYTES: usize = 2000;

impl Engine<'_> {
    pub(super) fn check_base(&mut self, shop: &Workshop) -> Result<()> {
        let (tip, cancel) = (shop.base_tip()?, Cancel::default());
        for agent in Role::ALL
            .into_iter()
            .flat_map(|role| shop.cast.agents(role))
            .filter(|agent| matches!(agent.backend, Backend::Codex))
            .take(1)
        {
            shop.host.probe_agent(agent).map_err(|cause| Error::refused(&cause, cause.hint()))?;
        }
        shop.host.gaps().iter().for_each(|gap| self.observer.remark(gap));
        let known_hosts = shop.host.learned_hosts();
        self.observer.remark(&format!("checking that {} is green: {}", shop.base, shop.check_commands().join("; ")));
        let checked = thread::scope(|scope| {
            let (report, reports) = mpsc::channel();
            let (tip, cancel) = (&tip, &cancel);
            threads::spawn(scope, move || drop(report.send(threads::contain(|| shop.check_base(tip, cancel)))))?;
            loop {
                match reports.recv_timeout(POLL) {
                    Ok(checked) => break checked,
                    Err(_) if self.journal.catch_up().is_err() || self.is_stopping() => cancel.cancel(),
                    Err(_) => {}
                }
            }
        })?;
        for host in shop.host.learned_hosts().difference(&known_hosts) {
            self.observer.remark(&format!("the base's checks reached {host}, so agents and checks may reach it too"));
        }
        if let Some(failure) = checked.result.failure.filter(|_| !shop.accepts_red_base) {
            let problem = format!(
                "the base branch {} is red before any change:\n{}",
                shop.base,
                tail(&failure.message, RED_BASE_BYTES)
            );
            let hint = format!(
                "fix it and commit, or have it fixed: `shipwheel goal \"Make the checks pass\"`, or `shipwheel loop --red-base`. {}",
                shop.what_worktrees_lack()
            );
            return Err(Error::refused(problem, hint));
        }
        for command in checked.result.flaky {
            self.observer.remark(&format!("flaky check: `{command}` failed on the base, then passed on the same tree"));
        }
        self.journal.append(checked.new_stamp.map(|stamp| (None, Event::Green { stamp })))
    }
}
