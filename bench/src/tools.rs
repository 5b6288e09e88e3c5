//! Has Shipwheel or its peer ship a graph, and makes sure that it did.

use std::collections::HashSet;
use std::fs;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::Bench;
use crate::graph::{Graph, Issue, JOBS};
use crate::report::Table;
use crate::site::{Site, Timed, median, own_file, write};

pub const CHECK: &str = "test = 'test -f README.md'";
/// Without these it calls the network, asks a question, and stops after ten issues.
const PEER_CONFIG: &str = "configVersion = \"2.1\"\nautoCommit = true\nmaxIterations = 0\n";

pub struct Shipped {
    pub timed: Timed,
    /// What the agents slept, all told.
    pub agent_seconds: f64,
}

pub fn by_shipwheel(bench: &Bench, graph: &Graph, flags: &[&str]) -> Result<Shipped> {
    let run = || {
        let site = Site::new(bench)?;
        prepare(&site, graph, CHECK)?;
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
pub fn prepare(site: &Site, graph: &Graph, checks: &str) -> Result<()> {
    let agent = own_file("agents/shipwheel.sh");
    let config = format!(
        "[checks]\n{checks}\n[roles]\ndefault = 'scripted'\n\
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
    let timed = site.shipwheel(&[&["loop", "--jobs", &JOBS.to_string()], flags].concat())?;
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
    let args = format!("run --prd prd.json --headless --parallel {JOBS} --direct-merge --delay 0");
    let timed = site.time(site.command("ralph-tui").args(args.split(' ')))?;
    let shipped = verified(&site, graph, timed)?;
    let (slept, due) = (shipped.agent_seconds, graph.agent_seconds());
    ensure!(slept == due, "its agents took {slept} s instead of {due} s");
    Ok(shipped)
}

/// Tells the agents what to do with each issue, and commits the repository.
fn script(site: &Site, graph: &Graph) -> Result<()> {
    for Issue { id, seconds, blocks, is_critical, shared, .. } in &graph.issues {
        let severity = if *is_critical { "critical" } else { "important" };
        let line = format!("{seconds} {} {} {blocks} {severity} {}\n", seconds / 2.0, seconds / 8.0, shared.join(" "));
        write(&site.root.path().join(format!("script/{id}")), &line)?;
    }
    write(&site.root.path().join("slept"), "")?;
    site.write("work/README.md", "One note for each issue.\n")?;
    site.commit()
}

/// Every issue's last round must be on the base branch.
fn verified(site: &Site, graph: &Graph, timed: Timed) -> Result<Shipped> {
    let landed = site.git(&["grep", "round", "main", "--", "work"])?;
    let landed: HashSet<_> = landed.lines().collect();
    for Issue { id, blocks, .. } in &graph.issues {
        ensure!(landed.contains(&*format!("main:work/{id}.txt:round {}", blocks + 1)), "issue {id} did not land");
    }
    let slept = fs::read_to_string(site.root.path().join("slept"))?;
    Ok(Shipped { timed, agent_seconds: slept.lines().map(str::parse::<f64>).sum::<Result<_, _>>()? })
}
