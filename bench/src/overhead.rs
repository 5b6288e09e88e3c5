//! What the engine itself costs, when agents and checks take no time.

use anyhow::Result;

use crate::Bench;
use crate::graph::Graph;
use crate::report::{Table, millis, or_absent, ratio};
use crate::site::Timed;
use crate::tools::{by_peer, by_shipwheel};

const SIZES: [usize; 2] = [20, 200];
const MOST_MB: f64 = 30.0;
/// Growth up to this much counts as flat, since the tree itself grows by a file for each issue.
const FLAT: f64 = 1.25;

pub fn measure(bench: &Bench) -> Result<Table> {
    let mut table = Table::new("Engine overhead", &["Figure", "Shipwheel", "ralph-tui"]);
    let mut times = Vec::new();
    for size in SIZES {
        let graph = Graph::independent(size, 0.0);
        let ours = by_shipwheel(bench, &graph, &[])?.timed;
        let theirs = by_peer(bench, &graph, &mut table).map(|theirs| theirs.timed);
        let row = |figure: &str, show: &dyn Fn(&Timed) -> String| {
            [format!("{figure}, {size} issues"), show(&ours), or_absent(theirs.as_ref().map(show))]
        };
        let is_faster = theirs.as_ref().map(|theirs| ours.seconds <= theirs.seconds);
        table.row(row("Time per issue", &|run| millis(run.seconds / size as f64))).target("ralph-tui's", is_faster);
        table.row(row("CPU time per issue", &|run| millis(run.cpu_seconds / size as f64)));
        table.row(row("Peak memory", &|run| format!("{:.0} MB", run.peak_mb)));
        table.target(&format!("{MOST_MB} MB"), ours.peak_mb <= MOST_MB);
        times.push((ours.seconds / size as f64, theirs.map(|theirs| theirs.seconds / size as f64)));
    }
    let (ours, theirs) = (times[1].0 / times[0].0, times[1].1.zip(times[0].1).map(|(large, small)| large / small));
    let row = ["Growth of the time per issue".into(), ratio(ours), or_absent(theirs.map(ratio))];
    table.row(row).target(&format!("flat ({FLAT}×)"), ours <= FLAT);
    Ok(table)
}
