//! What was unusual about an item's turns: who stood in, on which worker they run, and what an agent's own program would not do.

use std::collections::{BTreeMap, BTreeSet};

use crate::events::{Event, Step};
use crate::role::{Access, Role};

#[derive(Clone, Debug, Default)]
pub struct Turns {
    /// Who has taken an unfinished step in place of its usual agent.
    stand_ins: Vec<(Step, String)>,
    /// Each role that a stand-in has played, with its name and the provider that it stood in for.
    stood_in: BTreeSet<(Role, String, String)>,
    /// What hindered the last turn of each role that edits.
    obstacles: BTreeMap<Role, Vec<String>>,
    /// The worker that each step was last assigned to.
    workers: Vec<(Step, String)>,
}

impl Turns {
    pub(super) fn apply(&mut self, event: &Event, running: &[Step]) {
        match event {
            Event::StoodIn { step, agent, absent } => {
                self.stand_ins.retain(|(other, _)| other != step);
                self.stand_ins.push((step.clone(), agent.clone()));
                self.stood_in.extend(step.role().map(|role| (role, agent.clone(), absent.clone())));
            }
            // A step that was cut short may have been taken up with other details, but under the same name.
            Event::Finished { step } => {
                self.stand_ins
                    .retain(|(other, _)| other != step && (other.name() != step.name() || running.contains(other)));
            }
            Event::Started { .. } => self.workers.retain(|(step, _)| running.contains(step)),
            Event::Assigned { step, worker } => {
                self.workers.retain(|(other, _)| other != step);
                self.workers.push((step.clone(), worker.clone()));
            }
            Event::Spent { role, .. } => drop(self.obstacles.remove(role)),
            Event::Hindered { role, obstacles } if role.access() == Access::Write => {
                self.obstacles.insert(*role, obstacles.clone());
            }
            _ => {}
        }
    }

    pub fn stand_in(&self, step: &Step) -> Option<&str> {
        self.stand_ins.iter().find(|(taken, _)| taken == step).map(|(_, agent)| agent.as_str())
    }

    /// The workers that have the `running` steps.
    pub fn workers(&self, running: &[Step]) -> BTreeSet<&str> {
        self.workers.iter().filter(|(step, _)| running.contains(step)).map(|(_, worker)| worker.as_str()).collect()
    }

    pub fn obstacles(&self, role: Role) -> &[String] {
        self.obstacles.get(&role).map_or(&[], Vec::as_slice)
    }

    pub fn notices(&self) -> impl Iterator<Item = String> {
        let stood_in = self
            .stood_in
            .iter()
            .map(|(role, agent, absent)| format!("{agent} played {role} while {absent} was at its usage limit"));
        stood_in.chain(self.obstacles.iter().map(|(role, what)| format!("{role} was hindered: {}", what.join("; "))))
    }
}
