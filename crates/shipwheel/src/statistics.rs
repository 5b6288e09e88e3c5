//! The statistics as tables, which the terminal and the web page both show.

use jiff::tz::TimeZone;
use shipwheel_core::memory::stats::{Figures, Stats};
use shipwheel_core::text::one_line;
use shipwheel_engine::system::clock::in_zone;

pub struct Table {
    /// It heads the first column.
    pub title: &'static str,
    pub columns: &'static [&'static str],
    pub rows: Vec<Vec<String>>,
}

/// Those that have rows.
pub fn tables(stats: &Stats) -> Vec<Table> {
    let mut tables = vec![roles(stats)];
    if stats.overall.items > 0 {
        tables = overall(&stats.overall).into_iter().chain(tables).chain(trends(stats)).collect();
    }
    tables.retain(|table| !table.rows.is_empty());
    tables
}

const COLUMNS: [&str; 9] =
    ["items", "hit", "with lesson", "without", "foreseen", "escaped", "withdrawn", "rounds/item", "cost"];

fn overall(figures: &Figures) -> [Table; 4] {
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
        table("Calibration", &["all", "with a lesson", "without"], split),
        table("Blind spots", &["count", "latest"], spots),
        table("Passed review, caught by", &["defects"], caught.map(|(by, count)| vec![by.into(), count.to_string()])),
        table("Reviewer", &["findings withdrawn"], withdrawn),
    ]
}

fn roles(stats: &Stats) -> Table {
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

fn trends(stats: &Stats) -> [Table; 3] {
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
    [
        table("Over time", &COLUMNS, periods),
        table("Prompt version", &COLUMNS, versions),
        table("Amendment", &COLUMNS, amendments),
    ]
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

pub fn rounds(figures: &Figures) -> String {
    figures.rounds_per_item.map_or("-".into(), |mean| format!("{mean:.1} ({}/{})", figures.rounds, figures.items))
}

fn table(title: &'static str, columns: &'static [&'static str], rows: impl IntoIterator<Item = Vec<String>>) -> Table {
    let rows = rows.into_iter().map(|row| row.iter().map(|cell| one_line(cell)).collect());
    Table { title, columns, rows: rows.collect() }
}
