//! How long a backlog takes when agents take time.

use anyhow::{Result, ensure};

use crate::Bench;
use crate::graph::Graph;
use crate::report::{Table, geometric_mean, or_absent, ratio, seconds};
use crate::tools::{COUNTS, by_peer, by_shipwheel};

pub fn against_peer(bench: &Bench) -> Result<Table> {
    let columns = [&["Backlog", "Lower bound", "Shipwheel"], COUNTS.as_slice(), &["ralph-tui", "Speed-up"]];
    let mut table = Table::new("Graphs", &columns.concat());
    let fixed = [(Graph::entangled(), Some(7.5)), (Graph::uneven_chains(), Some(6.3))];
    let mut speedups = Vec::new();
    for (graph, target) in fixed.into_iter().chain(Graph::three_random(bench.seed).map(|graph| (graph, None))) {
        let (ours, speedup) = race(bench, &graph, &mut table)?;
        if let Some(target) = target {
            table.target(&format!("{target} s"), ours <= target);
        }
        speedups.push(speedup);
    }
    let mean = speedups.into_iter().collect::<Option<Vec<_>>>().map(|speedups| geometric_mean(&speedups));
    table.summary("Geometric mean of the above", or_absent(mean.map(ratio))).target("2×", mean.map(|mean| mean >= 2.0));
    // Waves lose nothing here, so it shows what our own steps cost.
    race(bench, &Graph::independent(8, 2.0), &mut table)?;
    Ok(table)
}

/// Adds a row, and returns our seconds and how many times longer the peer took.
fn race(bench: &Bench, graph: &Graph, table: &mut Table) -> Result<(f64, Option<f64>)> {
    let ours = by_shipwheel(bench, graph, &[])?;
    let (slept, due) = (ours.agent_seconds, graph.agent_seconds());
    ensure!(slept == due, "on {}, Shipwheel's agents took {slept} s instead of {due} s", graph.name);
    let counts = ours.counts();
    let (ours, theirs) = (ours.timed.seconds, by_peer(bench, graph, table).map(|theirs| theirs.timed.seconds));
    let speedup = theirs.map(|theirs| theirs / ours);
    let (theirs, shown) = (or_absent(theirs.map(seconds)), or_absent(speedup.map(ratio)));
    let times = [graph.name.clone(), seconds(graph.lower_bound()), seconds(ours)];
    table.row([times.as_slice(), &counts, &[theirs, shown]].concat());
    Ok((ours, speedup))
}

/// With `collides`, fixes can conflict with the work that is stacked on them.
pub fn against_no_stack(bench: &Bench, collides: bool) -> Result<Table> {
    let title = if collides { "Stacking when fixes collide" } else { "Stacking in the full lane" };
    let columns = ["Backlog", "Reviews that block", "Stacking", "--no-stack", "Speed-up", "Agent seconds"];
    let mut table = Table::new(title, &columns);
    let (mut speedups, mut costs) = (Vec::new(), Vec::new());
    let graphs = [Graph::entangled(), Graph::uneven_chains()].into_iter().chain(Graph::three_random(bench.seed));
    for (graph, seed) in graphs.zip(bench.seed..) {
        let graph = graph.with_blocking_reviews(seed);
        let graph = if collides { graph.with_collisions(seed) } else { graph };
        let stacked = by_shipwheel(bench, &graph, &["--lane", "full"])?;
        let unstacked = by_shipwheel(bench, &graph, &["--lane", "full", "--no-stack"])?;
        let speedup = unstacked.timed.seconds / stacked.timed.seconds;
        let blocks: usize = graph.issues.iter().map(|issue| issue.blocks as usize).sum();
        table.row([
            graph.name,
            format!("{blocks} of {}", blocks + graph.issues.len()),
            seconds(stacked.timed.seconds),
            seconds(unstacked.timed.seconds),
            ratio(speedup),
            format!("{:.1} against {:.1}", stacked.agent_seconds, unstacked.agent_seconds),
        ]);
        speedups.push(speedup);
        costs.push(stacked.agent_seconds / unstacked.agent_seconds);
    }
    let (speedup, cost) = (geometric_mean(&speedups), geometric_mean(&costs));
    let row = ["Geometric mean".into(), "".into(), "".into(), "".into(), ratio(speedup), ratio(cost)];
    table.row(row).target("faster, for at most 1.10× the agent seconds", speedup > 1.0 && cost <= 1.1);
    Ok(table)
}
