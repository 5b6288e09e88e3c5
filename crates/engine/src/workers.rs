//! What the engine knows of other machines: that they are a second executor, whose size may change.

use serde_json::Value;
use shipwheel_agents::{BUILT_IN, Cancel};
use shipwheel_core::role::Role;
use shipwheel_core::rules::{AgentName, Rules};

use crate::agents;
use crate::config::Roles;
use crate::error::{Error, Result};
use crate::exec::{Execute, Executor};
use crate::project::Project;

/// How many turns and how many runs of the checks can go on at once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Capacity {
    pub jobs: usize,
    pub check_jobs: usize,
}

pub trait Workers: Execute {
    fn capacity(&self) -> Capacity;

    /// Fails unless a worker can do the work. A stand-in that one of them lacks is taken out of `rules`.
    fn vet(&self, rules: &mut Rules, cancel: &Cancel) -> Result<()>;

    /// Each worker's name, with what `doctor` finds there.
    fn examine(&self, is_live: bool, cancel: &Cancel) -> Result<Vec<(String, Result<Value>)>>;

    /// Removes what has travelled. With `keeps_turns`, turns whose outcome the journal lacks stay for the next run.
    fn close(&self, keeps_turns: bool);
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

/// `None` if the config names none.
pub(crate) fn connect<'a>(link: Link<'a>) -> Result<Option<Box<dyn Workers + 'a>>> {
    let project = link.executor.project;
    if !project.has_workers() {
        return Ok(None);
    }
    let connect = project.connect_workers.ok_or_else(|| {
        Error::refused(
            "`workers.temporal` is set, and this build of Shipwheel cannot use workers",
            "install it again with `--features temporal`, or remove that setting",
        )
    })?;
    connect(link).map(Some)
}

/// Who plays each role on the workers. This machine need not have any of those agents.
pub fn roles(project: &Project) -> Roles {
    project.config.roles.or_default(agents::detect(&project.env).unwrap_or(BUILT_IN[0].name))
}

/// `rules` with the workers' agents in the roles of a run.
pub fn cast(project: &Project, rules: Rules) -> Rules {
    let names = |specs: &[String]| {
        let firsts = specs.iter().enumerate().filter(|(position, spec)| !specs[..*position].contains(spec));
        firsts.map(|(_, spec)| AgentName::of_spec(spec)).collect()
    };
    let roles = roles(project);
    let agents = Role::in_a_run().into_iter().map(|role| (role, names(roles.specs(role)))).collect();
    Rules { agents, fallback: names(roles.fallback()), ..rules }
}
