//! What each worker finds of its own machine.

use serde::Deserialize;
use shipwheel_agents::Cancel;
use shipwheel_engine::Error;
use shipwheel_engine::exec::Workers;

use super::checkup::{Checkup, Health};

pub const NAME: &str = "worker";

/// A [`Checkup`] as it arrives.
#[derive(Deserialize)]
struct Reported {
    name: String,
    status: Health,
    detail: String,
    remedy: Option<String>,
}

pub fn examine(workers: &dyn Workers, is_live: bool, cancel: &Cancel) -> Vec<Checkup> {
    let examined = match workers.examine(is_live, cancel) {
        Ok(examined) => examined,
        Err(error) => return vec![Checkup::refused(NAME, &error)],
    };
    let mut checkups = Vec::new();
    for (worker, found) in examined {
        let unreadable = |why| Error::Bug(format!("the report of worker {worker} cannot be read: {why}"));
        match found.and_then(|found| serde_json::from_value::<Vec<Reported>>(found).map_err(unreadable)) {
            Ok(reported) => checkups.extend(reported.into_iter().map(|Reported { name, status, detail, remedy }| {
                Checkup { name: NAME, status, detail: format!("{worker}, {name}: {detail}"), remedy }
            })),
            Err(error) => checkups.push(Checkup::refused(NAME, &error)),
        }
    }
    checkups
}
