//! What workers gain, and what it costs to send a step to one.

use std::fs;

use anyhow::{Context, Result};
use shipwheel_testkit::network::{DEPOT, Daemon, Hub, TEMPORAL};

use crate::Bench;
use crate::graph::{Graph, Turns};
use crate::report::{Table, millis, ratio, seconds};
use crate::site::{Site, write};
use crate::tools::{COUNTS, Shipped, by_shipwheel, prepare, ship};

const TURNS: Turns = Turns { dev: 4.0, predict: 0.0, review: 2.0, qa: 0.0 };
const SUITE: f64 = 2.0;
const ISSUES: usize = 64;
const JOBS: u8 = 2;
const WORKERS: u8 = 4;
const LEAST_SPEEDUP: f64 = 3.2;
const MOST_STEP_SECONDS: f64 = 0.5;
const QUICK: [&str; 2] = ["--lane", "quick"];

pub fn speed_up(bench: &Bench) -> Result<Table> {
    let mut table =
        Table::new("One worker against four", &[&["Workers", "Time"], COUNTS.as_slice(), &["Speed-up"]].concat());
    let mut alone = None;
    for workers in [1, WORKERS] {
        let mut graph = Graph::independent(ISSUES, TURNS.dev + TURNS.review).with_turns(TURNS).with_suite(SUITE);
        graph.jobs = (workers * JOBS).into();
        let shipped = on_workers(bench, &graph, workers)?;
        let speedup = *alone.get_or_insert(shipped.timed.seconds) / shipped.timed.seconds;
        table.row(
            [&[workers.to_string(), seconds(shipped.timed.seconds)], &shipped.counts()[..], &[ratio(speedup)]].concat(),
        );
        if workers == WORKERS {
            table.target(&format!("{LEAST_SPEEDUP}×"), speedup >= LEAST_SPEEDUP);
        }
    }
    Ok(table)
}

/// Each issue needs the one before it and takes no time, so the run is as long as its steps together.
pub fn step(bench: &Bench) -> Result<Table> {
    let mut table =
        Table::new("A step on a worker", &["Steps", "On this machine", "On a worker", "More for each step"]);
    let mut graph = Graph::independent(20, 0.0);
    graph.issues.iter_mut().skip(1).for_each(|issue| issue.depends_on = vec![issue.id - 1]);
    graph.jobs = 1;
    let (here, there) = (by_shipwheel(bench, &graph, &QUICK)?, on_workers(bench, &graph, 1)?);
    let steps = there.turns + there.suite_runs;
    let more = (there.timed.seconds - here.timed.seconds) / steps as f64;
    table.row([steps.to_string(), seconds(here.timed.seconds), seconds(there.timed.seconds), millis(more)]);
    table.target(&millis(MOST_STEP_SECONDS), more <= MOST_STEP_SECONDS);
    Ok(table)
}

/// Each worker has a home, a network namespace and a lock for the suite of its own.
fn on_workers(bench: &Bench, graph: &Graph, workers: u8) -> Result<Shipped> {
    let site = Site::new(bench)?;
    prepare(&site, graph)?;
    let hub = Hub::enter(site.root.path()).context("workers need `temporal` and network namespaces")?;
    let config = |home: &str| site.root.path().join(home).join(".config/shipwheel/config.toml");
    let own = fs::read_to_string(config("home"))?;
    write(&config("home"), &format!("{own}[workers]\ntemporal = '{TEMPORAL}'\ngit = '{DEPOT}'\n"))?;
    let mut running = Vec::new();
    for host in (1..=workers).map(|number| hub.host(number)) {
        write(&config(&host.name), &own)?;
        let (home, mut worker) = (site.root.path().join(&host.name), site.command("nsenter"));
        worker.arg(host.nsenter_option()).arg(&bench.shipwheel).args(["worker", "--temporal", TEMPORAL]);
        worker.args(["--jobs", &JOBS.to_string()]).current_dir(&home).env("HOME", &home).env("MACHINE", &host.name);
        running.push((Daemon::start(&mut worker), host));
    }
    hub.await_workers(|listing| listing.matches(" shipwheel-").count() >= workers.into());
    ship(&site, graph, &QUICK)
}
