//! Measures the release binary beside its targets and its fastest peer. docs/benchmarks.md has the method.

mod cargo_project;
mod commands;
mod graph;
mod model_input;
mod overhead;
mod pages;
mod queue;
mod report;
mod schedules;
mod site;
mod tools;
#[cfg(target_os = "linux")]
mod workers;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use crate::graph::Graph;
use crate::report::Table;

#[derive(Parser)]
#[command(override_usage = "bench/run [OPTIONS] [NAMES]...")]
pub struct Bench {
    /// Which benchmarks to run [default: all]
    names: Vec<Name>,
    /// Report the median of this many runs of each backlog
    #[arg(long, default_value = "1")]
    runs: NonZeroUsize,
    /// The seed of the first random graph, and of which turns are red
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many issues the large project of `commands` has shipped
    #[arg(long, default_value = "1000", value_name = "N")]
    large: NonZeroUsize,
    /// Leave the repositories, and the model's requests, in the temporary directory
    #[arg(long)]
    keep: bool,
    /// Measure this binary; without the option, bench/run builds the release binary
    #[arg(long, value_name = "PATH", value_parser = |path: &str| std::fs::canonicalize(path))]
    shipwheel: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Name {
    /// Dependency graphs with instant checks, against ralph-tui
    Graphs,
    /// The entangled issues with a suite of 0.5 s, against ralph-tui
    SuiteEntangled,
    /// The uneven chains, likewise
    SuiteChains,
    /// Three random graphs, likewise
    SuiteRandom,
    /// 16 independent issues in the quick lane, with a suite of 1 s
    QuickLane,
    /// The same in the full lane, where QA adds a test
    FullLane,
    /// The full lane with eight jobs
    EightJobs,
    /// The quick lane, with three of dev's first turns red
    SomeRed,
    /// The agent seconds when a third of dev's first turns are red
    ThirdRed,
    /// The agent turns when ten issues append to one test file and to the changelog
    Appends,
    /// The full lane with 40% of reviews blocking, against --no-stack
    Stacking,
    /// The same, where a fix can conflict with the work that is stacked on it
    Collisions,
    /// The engine's own time and memory, with instant agents
    Overhead,
    /// The commands and the pages, on small and large projects
    Commands,
    /// Builds in a Cargo project with dependencies
    Cargo,
    /// What one feature sends to the model, through the real `claude`
    ModelInput,
    /// A wide backlog on one worker and on four
    #[cfg(target_os = "linux")]
    Workers,
    /// What a step costs on a worker
    #[cfg(target_os = "linux")]
    WorkerStep,
}

impl Name {
    fn measure(self, bench: &Bench) -> Result<Table> {
        match self {
            Name::Graphs => schedules::against_peer(bench),
            Name::SuiteEntangled => queue::against_peer(bench, [Graph::entangled()], 1.3),
            Name::SuiteChains => queue::against_peer(bench, [Graph::uneven_chains()], 2.0),
            Name::SuiteRandom => queue::against_peer(bench, Graph::three_random(bench.seed), 1.5),
            Name::QuickLane => queue::quick_lane(bench, 0, 17.0),
            Name::FullLane => queue::full_lane(bench, 4, 23.0),
            Name::EightJobs => queue::full_lane(bench, 8, 15.0),
            Name::SomeRed => queue::quick_lane(bench, 3, 22.0),
            Name::ThirdRed => queue::third_red(bench),
            Name::Appends => queue::appends(bench),
            Name::Stacking => schedules::against_no_stack(bench, false),
            Name::Collisions => schedules::against_no_stack(bench, true),
            Name::Overhead => overhead::measure(bench),
            Name::Commands => commands::measure(bench),
            Name::Cargo => cargo_project::measure(bench),
            Name::ModelInput => model_input::measure(bench),
            #[cfg(target_os = "linux")]
            Name::Workers => workers::speed_up(bench),
            #[cfg(target_os = "linux")]
            Name::WorkerStep => workers::step(bench),
        }
    }
}

fn main() -> ExitCode {
    let bench = Bench::parse();
    let names = if bench.names.is_empty() { Name::value_variants() } else { &bench.names };
    let mut all_met = true;
    for name in names {
        let load = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
        match name.measure(&bench) {
            Ok(table) => {
                println!("{table}\nLoad average at its start: {}\n", load.split(' ').next().unwrap_or_default());
                all_met &= table.meets_targets();
            }
            Err(error) => {
                println!("A benchmark could not be run: {error:#}\n");
                all_met = false;
            }
        }
    }
    if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
