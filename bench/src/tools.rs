//! Has Shipwheel or its peer ship a graph, and makes sure that it did.

use std::collections::HashSet;
use std::fs;

use anyhow::{Result, bail, ensure};
use serde_json::json;

use crate::Bench;
use crate::graph::{Graph, Issue, Turns, Twist};
use crate::report::Table;
use crate::site::{Site, Timed, median, own_file, write};

/// The headings of `Shipped::counts`.
pub const COUNTS: [&str; 3] = ["Suite runs", "Turns", "Agent seconds"];
const INSTANT_CHECK: &str = "echo run >>\"$BENCH/suite-runs\"; test -f README.md";
/// It names each note that a red turn has broken.
const FIRST_TEST: &str = "test_notes() {\n    ! grep -r broken work\n}\ntest_notes\n";
/// Without these it calls the network, asks a question, and stops after ten issues.
const PEER_CONFIG: &str = "configVersion = \"2.1\"\nautoCommit = true\nmaxIterations = 0\n";

pub struct Shipped {
    pub timed: Timed,
    /// What the agents slept, all told. Like the two counts, it includes what was cancelled.
    pub agent_seconds: f64,
    pub turns: usize,
    pub suite_runs: usize,
}

impl Shipped {
    pub fn counts(&self) -> [String; 3] {
        [self.suite_runs.to_string(), self.turns.to_string(), format!("{:.1}", self.agent_seconds)]
    }
}

pub fn by_shipwheel(bench: &Bench, graph: &Graph, flags: &[&str]) -> Result<Shipped> {
    let run = || {
        let site = Site::new(bench)?;
        prepare(&site, graph)?;
        ship(&site, graph, flags)
    };
    median(bench.runs.get(), run, |shipped| shipped.timed.seconds)
}

/// If the peer cannot do it, `table` says why.
pub fn by_peer(bench: &Bench, graph: &Graph, table: &mut Table) -> Option<Shipped> {
    median(bench.runs.get(), || run_peer(bench, graph), |shipped| shipped.timed.seconds)
        .inspect_err(|error| table.note(format!("ralph-tui could not be run on {}: {error:#}", graph.name)))
        .ok()
}

/// Commits the graph as Shipwheel's issues, with default settings but for the checks and the agent.
pub fn prepare(site: &Site, graph: &Graph) -> Result<()> {
    let mut check = INSTANT_CHECK.to_owned();
    if let Some(seconds) = graph.suite_seconds {
        check = format!("sh check.sh {seconds}");
        site.write("check.sh", include_str!("../suite.sh"))?;
        site.write("tests/notes_test.sh", FIRST_TEST)?;
        site.write("CHANGELOG.md", "# Changelog\n\n- Start the notes.\n")?;
    }
    let agent = own_file("agents/shipwheel.sh");
    let config = format!(
        "[checks]\ntest = '{check}'\n[roles]\ndefault = 'scripted'\n\
         [agents.scripted]\nkind = 'command'\ncommand = ['sh', {agent:?}]\n"
    );
    site.write(".shipwheel/config.toml", &config)?;
    graph.issues.iter().try_for_each(|issue| write_issue(site, issue))?;
    script(site, graph)
}

pub fn write_issue(site: &Site, Issue { id, depends_on, .. }: &Issue) -> Result<()> {
    let needs: Vec<_> = depends_on.iter().map(|id| format!("#{id}")).collect();
    let needs = if needs.is_empty() { "None".into() } else { needs.join(", ") };
    let text = format!(
        "# Write note {id}\n\n## Description\n\nAdd a line to work/{id}.txt, so that whoever reads the folder finds a \
         note for each piece of work. Keep to the style of the other notes, and leave them as they are.\n\n\
         ## Acceptance Criteria\n\n- [ ] The note is there\n\n## Dependencies\n\n{needs}\n"
    );
    site.write(&format!(".shipwheel/issues/{id}.md"), &text)
}

pub fn ship(site: &Site, graph: &Graph, flags: &[&str]) -> Result<Shipped> {
    let timed = site.shipwheel(&[&["loop", "--jobs", &graph.jobs.to_string()], flags].concat())?;
    verified(site, graph, timed)
}

fn run_peer(bench: &Bench, graph: &Graph) -> Result<Shipped> {
    let mut site = Site::new(bench)?;
    site.put_first_on_path(&own_file("peer/node_modules/.bin"));
    site.put_first_on_path(&own_file("agents"));
    let stories = graph.issues.iter().map(|Issue { id, depends_on, .. }| {
        json!({
            "id": format!("US-{id}"), "title": format!("Write note {id}"), "description": "Add a line to its note.",
            "acceptanceCriteria": ["The note is there"], "priority": 1, "passes": false,
            "dependsOn": depends_on.iter().map(|id| format!("US-{id}")).collect::<Vec<_>>(),
        })
    });
    site.write("prd.json", &json!({"name": "Notes", "userStories": stories.collect::<Vec<_>>()}).to_string())?;
    site.write(".ralph-tui/config.toml", PEER_CONFIG)?;
    script(&site, graph)?;
    let args = format!("run --prd prd.json --headless --parallel {} --direct-merge --delay 0", graph.jobs);
    let timed = site.time(site.command("ralph-tui").args(args.split(' ')))?;
    let shipped = verified(&site, graph, timed)?;
    let (slept, due) = (shipped.agent_seconds, graph.agent_seconds());
    ensure!(slept == due, "its agents took {slept} s instead of {due} s");
    Ok(shipped)
}

/// Tells the agents what to do with each issue, and commits the repository.
fn script(site: &Site, graph: &Graph) -> Result<()> {
    for issue @ Issue { id, turns, twist, blocks, is_critical, shared, .. } in &graph.issues {
        let Turns { dev, predict, review, qa } = turns;
        let severity = if *is_critical { "critical" } else { "important" };
        let times = format!("{} {dev} {predict} {review} {qa}", issue.seconds());
        let line = format!("{times} {blocks} {severity} {twist:?} {}\n", shared.join(" "));
        write(&site.root.path().join(format!("script/{id}")), &line)?;
    }
    for log in ["slept", "cancelled", "suite-runs"] {
        write(&site.root.path().join(log), "")?;
    }
    site.write("work/README.md", "One note for each issue.\n")?;
    site.commit()
}

/// All of every issue's work must be on the base branch, and nothing that is broken.
fn verified(site: &Site, graph: &Graph, timed: Timed) -> Result<Shipped> {
    let landed = site.git(&["grep", "", "main", "--", "work", "tests", "CHANGELOG.md"])?;
    ensure!(!landed.contains(".txt:broken"), "a red turn landed");
    let landed: HashSet<_> = landed.lines().collect();
    for line in graph.issues.iter().flat_map(due_lines) {
        ensure!(landed.contains(&*format!("main:{line}")), "{line} did not land");
    }
    let log = |name: &str| fs::read_to_string(site.root.path().join(name));
    let slept = log("slept")?;
    let planned: f64 = slept.lines().map(str::parse::<f64>).sum::<Result<_, _>>()?;
    let saved: f64 = log("cancelled")?.lines().map(seconds_saved).sum::<Result<_>>()?;
    let suite_runs = log("suite-runs")?.lines().count();
    Ok(Shipped { timed, agent_seconds: planned - saved, turns: slept.lines().count(), suite_runs })
}

/// As `FILE:LINE`.
fn due_lines(Issue { id, blocks, twist, .. }: &Issue) -> Vec<String> {
    let note = format!("work/{id}.txt:round {}", blocks + 1);
    match twist {
        Twist::Plain | Twist::Red => vec![note],
        Twist::Appends => {
            vec![note, format!("tests/notes_test.sh:test_note_{id}"), format!("CHANGELOG.md:- Add note {id}.")]
        }
        Twist::QaAddsTest => vec![note, format!("tests/{id}_test.sh:test_note_{id}")],
    }
}

/// What a cancelled turn left of its sleep.
fn seconds_saved(line: &str) -> Result<f64> {
    let numbers: Vec<f64> = line.split(' ').map(str::parse).collect::<Result<_, _>>()?;
    let [planned, started, ended] = numbers[..] else { bail!("a cancelled turn logged {line:?}") };
    Ok((planned - (ended - started)).max(0.0))
}
