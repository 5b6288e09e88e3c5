//! How long a person waits for the commands that only read, or write a line.

use std::fmt::Write;
use std::fs::File;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::Bench;
use crate::graph::{Dice, Graph};
use crate::report::{Table, millis};
use crate::site::{Site, median, write};
use crate::tools::{prepare, ship, write_issue};

const RUNS: usize = 9;
/// A dev verdict holds this once and a review four times, which makes that 10 kB.
const PROSE_BYTES: usize = 2500;
const UNSHIPPED: usize = 10;
const COMMANDS: [&str; 11] = [
    "status",
    "status --json",
    "loop --dry-run",
    "show 1",
    "show 1 review",
    "log 1",
    "stats",
    "memory",
    "evolve",
    "steer NEXT Keep-it-short",
    "review",
];

pub fn measure(bench: &Bench) -> Result<Table> {
    let mut table = Table::new("Commands", &["Command", "10 shipped", "1,000 shipped", "and 100,000 commits"]);
    let (small, large) = (shipped(bench, 10)?, shipped(bench, 1000)?);
    let (on_small, on_large) = (time_all(&small, 10)?, time_all(&large, 1000)?);
    add_history(&large, 100_000)?;
    let first = large.shipwheel(&["status"])?.seconds;
    let on_old = time_all(&large, 1000)?;
    for (position, command) in COMMANDS.iter().enumerate() {
        let times = [&on_small, &on_large, &on_old].map(|times| millis(times[position]));
        table.row([[format!("`{command}`")].as_slice(), &times].concat());
        if *command == "status" {
            table.target("50 ms", on_large[position].max(on_old[position]) <= 0.05);
        }
    }
    table.row(["The first `status` after those commits".into(), "".into(), "".into(), millis(first)]);
    let planned = dry_run(bench, 10_000)?;
    table.row([format!("`loop --dry-run` on 10,000 new issues: {}", millis(planned))]).target("1 s", planned <= 1.0);
    Ok(table)
}

/// A project in which Shipwheel has shipped `count` issues, with a few more to go.
fn shipped(bench: &Bench, count: usize) -> Result<Site> {
    let mut graph = Graph::random(count + UNSHIPPED, bench.seed).instant();
    let unshipped = graph.issues.split_off(count);
    let mut site = Site::new(bench)?;
    site.env.push(("PROSE".into(), Dice(0).prose(PROSE_BYTES).into()));
    prepare(&site, &graph)?;
    ship(&site, &graph, &[])?;
    unshipped.iter().try_for_each(|issue| write_issue(&site, issue))?;
    site.commit()?;
    write(&site.root.path().join("script/branch:main"), "0 0 0 0 0 0 important Plain\n")?;
    expect_items(&site, &["status", "--json"], count + UNSHIPPED)?;
    Ok(site)
}

fn time_all(site: &Site, shipped: usize) -> Result<Vec<f64>> {
    let time = |command: &&str| {
        let command = command.replace("NEXT", &(shipped + 1).to_string());
        let run = || {
            // `review` answers from the journal unless there is a new edit.
            site.write("README.md", &format!("# Sample\n\n{:?}\n", std::time::SystemTime::now()))?;
            site.shipwheel(&command.split(' ').collect::<Vec<_>>())
        };
        Ok(median(RUNS, run, |timed| timed.seconds)?.seconds)
    };
    COMMANDS.iter().map(time).collect()
}

fn add_history(site: &Site, commits: usize) -> Result<()> {
    let (mut stream, mut dice) = (String::from("reset refs/heads/main\nfrom refs/heads/main^0\n\n"), Dice(0));
    let now = std::time::UNIX_EPOCH.elapsed()?.as_secs();
    for _ in 0..commits {
        let who = format!("Bench <bench@example.com> {now} +0000");
        write!(stream, "commit refs/heads/main\ncommitter {who}\ndata 200\n{}\n\n", dice.prose(200))?;
    }
    let path = site.root.path().join("history");
    write(&path, &stream)?;
    site.time(site.command("git").args(["fast-import", "--quiet"]).stdin(File::open(path)?)).map(drop)
}

fn dry_run(bench: &Bench, count: usize) -> Result<f64> {
    let site = Site::new(bench)?;
    prepare(&site, &Graph::random(count, bench.seed))?;
    expect_items(&site, &["loop", "--dry-run", "--json"], count)?;
    Ok(median(RUNS, || site.shipwheel(&["loop", "--dry-run"]), |timed| timed.seconds)?.seconds)
}

fn expect_items(site: &Site, command: &[&str], count: usize) -> Result<()> {
    let listed: Value = serde_json::from_str(&site.shipwheel(command)?.stdout)?;
    let listed = listed["items"].as_array().map_or(0, Vec::len);
    ensure!(listed == count, "{command:?} lists {listed} items instead of {count}");
    Ok(())
}
