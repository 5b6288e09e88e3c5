//! How long a person waits for each command and page, when agents and checks take no time.

use std::fmt::Write;
use std::fs::File;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::Bench;
use crate::graph::{Dice, Graph};
use crate::pages::Browser;
use crate::report::{Table, millis};
use crate::site::{Site, median, write};
use crate::tools::{prepare, ship, write_issue};

const RUNS: usize = 5;
const SMALL: usize = 10;
/// A dev verdict holds this once and a review four times, which makes that 10 kB.
const PROSE_BYTES: usize = 2500;
/// Each run takes one, and the large project has two sets of runs.
const UNSHIPPED: usize = 2 * RUNS;
const DONE: i32 = 0;
const WAITING: i32 = 3;
const NOT_TIMED: &str = "Not timed: `chat`, which is a conversation; `demo`, `init`, `install` and `trust`, which set a \
    project up; and `memory import` and the choices of `evolve`, which write as `memory add` does.";

/// Each command with its exit code, in an order in which each finds what it needs. `ID` stands for an issue that has not
/// been begun, and `NAME` for a name that has not been used.
const ON_THE_BASE: &[(&str, i32)] = &[
    ("status", DONE),
    ("status --json", DONE),
    ("report", DONE),
    ("show 1", DONE),
    ("show 1 review", DONE),
    ("diff 1", DONE),
    ("log 1", DONE),
    ("stats", DONE),
    ("loop --dry-run", DONE),
    ("clean --dry-run", DONE),
    ("doctor", DONE),
    ("completions bash", DONE),
    ("stop", DONE),
    ("evolve", DONE),
    ("memory add NAME --name NAME --path work", DONE),
    ("memory", DONE),
    ("memory show NAME", DONE),
    ("memory forget NAME", DONE),
    ("memory restore NAME", DONE),
    ("memory forget NAME", DONE),
    ("add NAME", DONE),
    ("skip ID", DONE),
    ("retry ID", DONE),
    ("steer ID Briefly", DONE),
    ("loop ID --hold", WAITING),
    ("try ID -- true", DONE),
    ("comment ID work/ID.txt:1 Why", DONE),
    ("waive ID F1 --why Because", DONE),
    ("answer ID yes", DONE),
    ("loop ID", DONE),
    ("retro ID", DONE),
    ("revert ID", DONE),
    ("goal NAME", DONE),
    ("clarify NAME Notes", DONE),
    ("architect NAME", DONE),
    ("third-party-review NAME", DONE),
    ("ship NAME", DONE),
    ("prd NAME-too Notes", DONE),
    ("spec NAME-too", DONE),
    ("issues NAME-too --yes", DONE),
];
const ON_A_BRANCH: [&str; 4] = ["review", "qa", "note", "land"];
const PAGES: [&str; 6] = ["/", "/graph", "/graph?shipped=show", "/timeline", "/memory", "/trends"];
const TABS: [&str; 6] = ["rounds", "task", "diff", "documents", "transcripts", "log"];

/// The seconds of each run of each command and page, in the order in which they were first run.
#[derive(Default)]
struct Times(Vec<(String, Vec<f64>)>);

pub fn measure(bench: &Bench) -> Result<Table> {
    let size = bench.large.get();
    let commits = 100 * size;
    let columns = [format!("{SMALL} shipped"), format!("{size} shipped"), format!("and {commits} commits")];
    let mut table = Table::new("Commands and pages", &["Command or page", &columns[0], &columns[1], &columns[2]]);
    let on_small = time_all(&shipped(bench, SMALL)?, SMALL..SMALL + RUNS)?;
    let large = shipped(bench, size)?;
    let on_large = time_all(&large, size..size + RUNS)?;
    add_history(&large, commits)?;
    let first = large.shipwheel(&["status"])?.seconds;
    let on_old = time_all(&large, size + RUNS..size + UNSHIPPED)?;
    for (position, (name, _)) in on_small.0.iter().enumerate() {
        let [small, large, old] = [&on_small, &on_large, &on_old].map(|times| times.median(position));
        table.row([format!("`{name}`"), millis(small), millis(large), millis(old)]);
        if name == "status" {
            table.target("50 ms", large.max(old) <= 0.05);
        }
    }
    table.summary("The first `status` after those commits", millis(first));
    table.summary("`clean`, once", millis(large.shipwheel(&["clean"])?.seconds));
    let new = 10 * size;
    let planned = dry_run(bench, new)?;
    table.summary(&format!("`loop --dry-run` on {new} new issues"), millis(planned)).target("1 s", planned <= 1.0);
    table.note(NOT_TIMED.into());
    Ok(table)
}

/// A project in which Shipwheel has shipped `count` issues, with a few more to go.
fn shipped(bench: &Bench, count: usize) -> Result<Site> {
    let graph = Graph::random(count, bench.seed).instant();
    let mut site = Site::new(bench)?;
    site.env.push(("PROSE".into(), Dice(0).prose(PROSE_BYTES).into()));
    prepare(&site, &graph)?;
    ship(&site, &graph, &[])?;
    let more = Graph::independent(count + UNSHIPPED, 0.0);
    more.issues[count..].iter().try_for_each(|issue| write_issue(&site, issue))?;
    site.commit()?;
    write(&site.root.path().join("script/default"), "0 0 0 0 0 0 important Plain\n")?;
    expect_items(&site, &["status", "--json"], count + UNSHIPPED)?;
    Ok(site)
}

/// One run for each of the issues at these positions.
fn time_all(site: &Site, positions: Range<usize>) -> Result<Times> {
    let mut times = Times::default();
    let log: Value = serde_json::from_str(&site.shipwheel(&["log", "1", "--json"])?.stdout)?;
    let key = log["events"][0]["item"].as_str().context("the log names no item")?;
    for position in positions {
        time_commands(site, position + 1, &mut times)?;
        time_pages(site, key, &mut times)?;
    }
    Ok(times)
}

fn time_commands(site: &Site, id: usize, times: &mut Times) -> Result<()> {
    let name = format!("notes{id}");
    for (command, code) in ON_THE_BASE {
        let line = command.replace("ID", &id.to_string()).replace("NAME", &name);
        times.add(command, site.shipwheel_exiting(&line.split(' ').collect::<Vec<_>>(), *code)?.seconds);
    }
    site.commit()?;
    site.git(&["switch", "--quiet", "--create", &name])?;
    site.write("README.md", &format!("# Sample\n\n{name}\n"))?;
    site.commit()?;
    for command in ON_A_BRANCH {
        times.add(command, site.shipwheel(&[command])?.seconds);
    }
    site.git(&["switch", "--quiet", "main"]).map(drop)
}

fn time_pages(site: &Site, key: &str, times: &mut Times) -> Result<()> {
    let (browser, seconds) = Browser::open(site)?;
    times.add("ui", seconds);
    for page in PAGES {
        times.add(page, browser.load(page)?);
    }
    for tab in TABS {
        times.add(&format!("/item?tab={tab}"), browser.load(&format!("/item?tab={tab}&key={key}"))?);
    }
    Ok(())
}

impl Times {
    fn add(&mut self, name: &str, seconds: f64) {
        match self.0.iter_mut().find(|(known, _)| known == name) {
            Some((_, runs)) => runs.push(seconds),
            None => self.0.push((name.into(), vec![seconds])),
        }
    }

    fn median(&self, position: usize) -> f64 {
        let mut runs = self.0[position].1.clone();
        runs.sort_by(f64::total_cmp);
        runs[runs.len() / 2]
    }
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
