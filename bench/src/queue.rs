//! How long a backlog takes, and what its agents spend, when the test suite takes time.

use anyhow::Result;

use crate::Bench;
use crate::graph::{Graph, Turns, Twist};
use crate::report::{Table, geometric_mean, or_absent, ratio, seconds};
use crate::tools::{COUNTS, Shipped, by_peer, by_shipwheel};

const TURNS: Turns = Turns { dev: 2.0, predict: 0.2, review: 1.0, qa: 1.0 };
const ISSUES: usize = 16;
const SHORT_SUITE: f64 = 0.5;
const LONG_SUITE: f64 = 1.0;
/// The most agent seconds, as a multiple of what the work needs without speculation.
const MOST_COST: f64 = 1.1;
const MOST_APPEND_TURNS: usize = 23;

/// The target is for the geometric mean of the speed-ups.
pub fn against_peer(bench: &Bench, graphs: impl IntoIterator<Item = Graph>, target: f64) -> Result<Table> {
    let mut table = table("A suite of 0.5 s, against ralph-tui", &["ralph-tui", "Speed-up"]);
    let mut speedups = Vec::new();
    for graph in graphs {
        let graph = graph.with_suite(SHORT_SUITE);
        let ours = by_shipwheel(bench, &graph, &["--lane", "quick"])?;
        let theirs = by_peer(bench, &graph, &mut table).map(|theirs| theirs.timed.seconds);
        let speedup = theirs.map(|theirs| theirs / ours.timed.seconds);
        let comparison = [or_absent(theirs.map(seconds)), or_absent(speedup.map(ratio))];
        table.row([cells(&graph, &ours).as_slice(), &comparison].concat());
        limit_cost(&mut table, &graph, &ours);
        speedups.push(speedup);
    }
    let count = speedups.len();
    let mean = speedups.into_iter().collect::<Option<Vec<_>>>().map(|speedups| geometric_mean(&speedups));
    if count > 1 {
        table.summary("Geometric mean", or_absent(mean.map(ratio)));
    }
    table.target(&format!("{target}× faster"), mean.map(|mean| mean >= target));
    Ok(table)
}

pub fn quick_lane(bench: &Bench, red: usize, target: f64) -> Result<Table> {
    let graph = independent(ISSUES).with_red_turns(red, bench.seed);
    within(bench, table("The quick lane, with a suite of 1 s", &[]), &graph, "quick", target)
}

pub fn full_lane(bench: &Bench, jobs: usize, target: f64) -> Result<Table> {
    let mut graph = independent(ISSUES).with_twist(Twist::QaAddsTest);
    graph.jobs = jobs;
    graph.name += &format!(", {jobs} jobs");
    within(bench, table("The full lane, with a suite of 1 s", &[]), &graph, "full", target)
}

pub fn appends(bench: &Bench) -> Result<Table> {
    let mut table = table("Every issue appends to the same two files", &[]);
    let graph = independent(10).with_twist(Twist::Appends);
    let shipped = by_shipwheel(bench, &graph, &["--lane", "quick"])?;
    table.row(cells(&graph, &shipped));
    table.target(&format!("{MOST_APPEND_TURNS} turns"), shipped.turns <= MOST_APPEND_TURNS);
    Ok(table)
}

/// An early review is wasted on either backlog, and an early start of a dependant on the second.
pub fn third_red(bench: &Bench) -> Result<Table> {
    let mut table = table("A third of dev's first turns are red", &[]);
    for graph in [independent(18), Graph::random(18, bench.seed).with_suite(LONG_SUITE)] {
        let red = graph.issues.len() / 3;
        let graph = graph.with_red_turns(red, bench.seed);
        let shipped = by_shipwheel(bench, &graph, &["--lane", "quick"])?;
        table.row(cells(&graph, &shipped));
        limit_cost(&mut table, &graph, &shipped);
    }
    Ok(table)
}

fn within(bench: &Bench, mut table: Table, graph: &Graph, lane: &str, target: f64) -> Result<Table> {
    let shipped = by_shipwheel(bench, graph, &["--lane", lane])?;
    table.row(cells(graph, &shipped));
    limit_cost(&mut table, graph, &shipped);
    table.target(&format!("{target} s"), shipped.timed.seconds <= target);
    Ok(table)
}

fn independent(count: usize) -> Graph {
    Graph::independent(count, TURNS.dev + TURNS.review).with_turns(TURNS).with_suite(LONG_SUITE)
}

fn table(title: &'static str, more: &[&str]) -> Table {
    Table::new(title, &[&["Backlog", "Shipwheel"], COUNTS.as_slice(), &["Against the minimum"], more].concat())
}

fn cells(graph: &Graph, shipped: &Shipped) -> Vec<String> {
    let cost = ratio(shipped.agent_seconds / graph.agent_seconds());
    [[graph.name.clone(), seconds(shipped.timed.seconds)].as_slice(), &shipped.counts(), &[cost]].concat()
}

fn limit_cost(table: &mut Table, graph: &Graph, shipped: &Shipped) {
    let most = MOST_COST * graph.agent_seconds();
    table.target(&format!("{most:.1} agent seconds"), shipped.agent_seconds <= most);
}
