use console::{Alignment, measure_text_width, pad_str};
use shipwheel_core::memory::stats::Stats;
use shipwheel_engine::Result;

use crate::session::{Exit, Session};
use crate::statistics::{Table, rounds, tables};

/// Show how well predictions and reviews do, overall and over time, and what each role costs
#[derive(clap::Args)]
pub struct Args {}

pub fn run(session: &Session, _: Args) -> Result<Exit> {
    let stats = Stats::of(session.project_to_view()?.journal_to_read()?.state());
    session.print(&stats, || {
        let overall = &stats.overall;
        let headline = match overall.items {
            0 => "No item has been reviewed yet.\n".into(),
            items => format!(
                "Items reviewed: {items}. Rounds per item: {}. Cost: ${:.2}.\n",
                rounds(overall),
                overall.cost_usd
            ),
        };
        headline + &tables(&stats).into_iter().map(aligned).collect::<String>()
    });
    Ok(Exit::Done)
}

fn aligned(Table { title, columns, rows }: Table) -> String {
    let header = [title].iter().chain(columns).map(|name| (*name).to_owned()).collect();
    let lines: Vec<Vec<String>> = [header].into_iter().chain(rows).collect();
    let width = |column: usize| lines.iter().map(|line| measure_text_width(&line[column])).max().unwrap_or(0);
    let padded = lines.iter().map(|line| {
        let cells = line.iter().enumerate().map(|(column, cell)| pad_str(cell, width(column), Alignment::Left, None));
        format!("{}\n", cells.collect::<Vec<_>>().join("  ").trim_end())
    });
    format!("\n{}", padded.collect::<String>())
}
