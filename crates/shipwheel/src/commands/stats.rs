use console::{Alignment, measure_text_width, pad_str};
use jiff::tz::TimeZone;
use shipwheel_core::memory::stats::{Figures, Stats};
use shipwheel_core::text::one_line;
use shipwheel_engine::clock::in_zone;
use shipwheel_engine::error::Result;

use crate::session::{Exit, Session};

const COLUMNS: [&str; 9] =
    ["items", "hit", "with lesson", "without", "foreseen", "escaped", "withdrawn", "rounds/item", "cost"];

/// Show how well predictions and reviews do, overall and over time, and what each role costs
#[derive(clap::Args)]
pub struct Args {}

pub fn run(session: &Session, _: Args) -> Result<Exit> {
    let stats = Stats::of(session.project()?.journal_to_read()?.state());
    session.print(&stats, || match stats.overall.items {
        0 => format!("No item has been reviewed yet.\n{}", roles(&stats)),
        _ => [overall(&stats.overall), roles(&stats), trends(&stats)].concat(),
    });
    Ok(Exit::Done)
}

fn overall(figures: &Figures) -> String {
    let Figures { predictions, foreseen, escaped, .. } = figures;
    let split =
        [("Predictions that hit", predictions), ("Blocking findings foreseen", foreseen)].map(|(name, split)| {
            vec![name.into(), split.all.to_string(), split.with_lesson.to_string(), split.without_lesson.to_string()]
        });
    let spots = figures
        .blind_spots
        .iter()
        .map(|spot| vec![spot.category.to_string(), spot.count.to_string(), spot.example.clone()]);
    let caught = [("QA", escaped.qa), ("the landing checks", escaped.landing), ("CI", escaped.ci)];
    let withdrawn = figures.withdrawn.iter().map(|(reviewer, share)| vec![reviewer.clone(), share.to_string()]);
    [
        format!(
            "Items reviewed: {}. Rounds per item: {}. Cost: ${:.2}.\n",
            figures.items,
            rounds(figures),
            figures.cost_usd
        ),
        table("Calibration", &["all", "with a lesson", "without"], split),
        table("Blind spots", &["count", "latest"], spots),
        table("Passed review, caught by", &["defects"], caught.map(|(by, count)| vec![by.into(), count.to_string()])),
        table("Reviewer", &["findings withdrawn"], withdrawn),
    ]
    .concat()
}

fn roles(stats: &Stats) -> String {
    let rows = stats.roles.iter().map(|(role, effort)| {
        let cost = match effort.unpriced_tokens {
            0 => format!("${:.2}", effort.cost_usd),
            tokens => format!("${:.2} + {tokens} tokens", effort.cost_usd),
        };
        let time = match effort.seconds as u64 {
            0..60 => format!("{:.1}s", effort.seconds),
            seconds => format!("{}m {:02}s", seconds / 60, seconds % 60),
        };
        vec![role.to_string(), effort.turns.to_string(), cost, time]
    });
    table("Role", &["turns", "cost", "time"], rows)
}

fn trends(stats: &Stats) -> String {
    let periods = stats.over_time.iter().map(|period| {
        let since = in_zone(period.since, &TimeZone::system());
        row(format!("{}, from {}", since.strftime("%F"), period.first), &period.figures)
    });
    let has_changed = |role| stats.prompt_versions.iter().filter(|used| used.role == role).count() > 1;
    let versions = stats.prompt_versions.iter().filter(|used| has_changed(used.role));
    let versions = versions.map(|used| row(format!("{} {}", used.role, used.version), &used.figures));
    let amendments = stats.amendments.iter().flat_map(|compared| {
        let name = |side| format!("{} ({}, {}) {side}", compared.id, compared.role, compared.status);
        [row(name("before"), &compared.before), row(name("after"), &compared.after)]
    });
    table("Over time", &COLUMNS, periods)
        + &table("Prompt version", &COLUMNS, versions)
        + &table("Amendment", &COLUMNS, amendments)
}

fn row(name: String, figures: &Figures) -> Vec<String> {
    let Figures { predictions, escaped, withdrawn, .. } = figures;
    let shares = [predictions.all, predictions.with_lesson, predictions.without_lesson, figures.foreseen.all];
    let (taken_back, raised) =
        withdrawn.values().fold((0, 0), |(count, of), share| (count + share.count, of + share.of));
    let escaped = escaped.qa + escaped.landing + escaped.ci;
    let rest =
        [escaped.to_string(), format!("{taken_back}/{raised}"), rounds(figures), format!("${:.2}", figures.cost_usd)];
    [name, figures.items.to_string()].into_iter().chain(shares.map(|share| share.to_string())).chain(rest).collect()
}

fn rounds(figures: &Figures) -> String {
    figures.rounds_per_item.map_or("-".into(), |mean| format!("{mean:.1} ({}/{})", figures.rounds, figures.items))
}

/// Nothing, if there are no rows.
fn table(title: &str, columns: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let header = [title].iter().chain(columns).map(|name| (*name).to_owned()).collect();
    let rows = rows.into_iter().map(|row| row.iter().map(|cell| one_line(cell)).collect());
    let lines: Vec<Vec<String>> = [header].into_iter().chain(rows).collect();
    let width = |column: usize| lines.iter().map(|line| measure_text_width(&line[column])).max().unwrap_or(0);
    let padded = lines.iter().map(|line| {
        let cells = line.iter().enumerate().map(|(column, cell)| pad_str(cell, width(column), Alignment::Left, None));
        format!("{}\n", cells.collect::<Vec<_>>().join("  ").trim_end())
    });
    if lines.len() > 1 { format!("\n{}", padded.collect::<String>()) } else { String::new() }
}
