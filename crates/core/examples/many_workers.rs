//! Simulates a run on 10, 100 and 1,000 workers, to find where the coordinator becomes the limit. Only the decisions
//! are real, and only the time that they take is measured. docs/benchmarks.md has the method.
#![allow(dead_code, reason = "the simulator is the tests', which use more of it")]

#[path = "../tests/it/executor.rs"]
mod executor;
#[path = "../tests/it/replies.rs"]
mod replies;
#[path = "../tests/it/sim.rs"]
mod sim;
#[path = "../tests/it/world.rs"]
mod world;

use shipwheel_core::events::{Duty, Millis, Step};
use shipwheel_core::item::Item;
use shipwheel_core::status::Status;

use crate::sim::{Sim, task};

const ISSUES_PER_WORKER: usize = 3;
const MINUTE: Millis = 60_000;

/// Dev takes 3 to 7 minutes.
fn duration(item: &Item, step: &Step) -> Millis {
    match step {
        Step::Dev { .. } => 3 * MINUTE + item.task.id.as_str().parse::<Millis>().unwrap_or(0) * 104_729 % (4 * MINUTE),
        Step::Review { .. } => 2 * MINUTE,
        Step::Checks => MINUTE,
        // Git on the coordinator.
        _ => 30,
    }
}

fn main() {
    println!("| Workers | `checks.batch` | Issues | Minutes | Issues a minute | Agents busy | One decision |");
    println!("|---|---|---|---|---|---|---|");
    for (workers, batch) in [(10, 8), (100, 8), (100, 1000), (1000, 1000)] {
        let issues = workers * ISSUES_PER_WORKER;
        let mut sim = Sim::new((1..=issues).map(|id| task(&id.to_string(), &[])));
        (sim.rules.jobs, sim.rules.check_jobs, sim.rules.batch) = (workers, workers, batch);
        sim.duration = Box::new(duration);
        sim.run();
        assert!(sim.rows().iter().all(|row| row.status == Status::Shipped));

        let turns = [Step::Review { reviewer: String::new() }, Step::Dev { duty: Duty::Implement, corrections: 0 }];
        let work: Millis = sim.state.items().flat_map(|item| turns.iter().map(|step| duration(item, step))).sum();
        let minutes = sim.now as f64 / MINUTE as f64;
        let busy = 100.0 * work as f64 / (sim.now * workers as Millis) as f64;
        let (count, took) = sim.decisions;
        println!(
            "| {workers} | {batch} | {issues} | {minutes:.0} | {:.1} | {busy:.0}% | {:.1?} |",
            issues as f64 / minutes,
            took / count
        );
    }
}
