//! Whether the loop is getting better: hit rate, rounds and cost over time.

use maud::{Markup, html};
use shipwheel_core::memory::figures::Share;
use shipwheel_core::memory::stats::{Figures, Period, Stats};
use shipwheel_engine::documents::counted;

use super::frame;
use super::parts::{self, dollars, percent};
use super::view::View;
use crate::statistics::{Table, tables};

/// The plotting area, in pixels from the top.
const TOP: f64 = 26.0;
const BOTTOM: f64 = 156.0;

struct Measure {
    name: &'static str,
    meaning: &'static str,
    value: fn(&Figures) -> Option<f64>,
    format: fn(f64) -> String,
    /// What the value was worked out from.
    counts: fn(&Figures) -> String,
    /// The axis reaches at least this far.
    least_top: f64,
}

const MEASURES: [Measure; 4] = [
    Measure {
        name: "Hit rate",
        meaning: "Predictions that a finding bore out",
        value: |figures| figures.predictions.all.rate(),
        counts: |figures| fraction(figures.predictions.all),
        format: rate,
        least_top: 1.0,
    },
    Measure {
        name: "Foreseen",
        meaning: "Blocking findings that had been predicted",
        value: |figures| figures.foreseen.all.rate(),
        counts: |figures| fraction(figures.foreseen.all),
        format: rate,
        least_top: 1.0,
    },
    Measure {
        name: "Rounds",
        meaning: "Per item",
        value: |figures| figures.rounds_per_item,
        counts: |figures| format!("{}/{}", figures.rounds, figures.items),
        format: |rounds| format!("{rounds:.1}"),
        least_top: 2.0,
    },
    Measure {
        name: "Cost",
        meaning: "Per item",
        value: |figures| (figures.items > 0).then(|| figures.cost_usd / figures.items as f64),
        counts: |figures| counted(figures.items, "item"),
        format: dollars,
        least_top: 0.02,
    },
];

pub fn page(view: &View) -> Markup {
    let stats = Stats::of(&view.watch.survey.state);
    let content = html! {
        h1 { "Trends" }
        @if stats.over_time.is_empty() {
            (parts::empty("Nothing to plot yet", html! { "Hit rate, rounds and cost appear after the first review." }))
        } @else {
            p.lede { (counted(stats.overall.items, "item")) ", in the order of their first review." }
            .pairs {
                @for measure in &MEASURES { (plot(view, measure, &stats)) }
            }
        }
        @for each in tables(&stats) { (table(&each)) }
    };
    frame::page(view, "Trends", content)
}

fn plot(view: &View, measure: &Measure, stats: &Stats) -> Markup {
    let periods = &stats.over_time;
    let valued = periods.iter().enumerate().filter_map(|(at, period)| Some((at, (measure.value)(&period.figures)?)));
    let points: Vec<_> = valued.collect();
    let top = points.iter().fold(measure.least_top, |top, (_, value)| top.max(*value));
    let x = |at: usize| percent(at as f64 + 0.5, periods.len() as f64);
    let y = |value: f64| (BOTTOM - (BOTTOM - TOP) * value / top).round();
    let shown = |figures| (measure.value)(figures).map_or("none".into(), measure.format);
    let date = |period: &Period| view.clock(period.since, "%-d %b, %H:%M");
    html! {
        section.card.padded {
            .heading {
                div { h2 { (measure.name) } span.muted { (measure.meaning) } }
                p.figures { span { strong { (shown(&stats.overall)) } " overall (" ((measure.counts)(&stats.overall)) ")" } }
            }
            svg.plot width="100%" height="196" role="group" aria-label={ (measure.name) " over time" } {
                @for level in [0.0, top / 2.0, top] { line.grid x1="0" x2="100%" y1=(y(level)) y2=(y(level)) {} }
                @for pair in points.windows(2) {
                    line x1=(x(pair[0].0)) y1=(y(pair[0].1)) x2=(x(pair[1].0)) y2=(y(pair[1].1)) {}
                }
                @for &(at, value) in &points {
                    @let period = &periods[at];
                    g {
                        title { (counted(period.figures.items, "item")) " from " (period.first) ", " (date(period)) }
                        circle cx=(x(at)) cy=(y(value)) r="4" {}
                        text.value x=(x(at)) y=(y(value) - 11.0) text-anchor="middle" { ((measure.format)(value)) }
                        text.value.counts x=(x(at)) y=(y(value) + 17.0) text-anchor="middle" { ((measure.counts)(&period.figures)) }
                    }
                }
                @if points.is_empty() { text x="50%" y="62" text-anchor="middle" { "Nothing to count yet" } }
                @if let [first, .., last] = &periods[..] {
                    text y="192" { (date(first)) }
                    text x="100%" y="192" text-anchor="end" { (date(last)) }
                }
            }
        }
    }
}

fn rate(share: f64) -> String {
    format!("{:.0}%", (share * 100.0).round())
}

fn table(Table { title, columns, rows }: &Table) -> Markup {
    html! {
        section.card { .scrolls tabindex="0" { table.list.figured {
            thead { tr { th { h2 { (title) } } @for column in *columns { th { (column) } } } }
            tbody { @for row in rows { tr { @for cell in row { td { (cell) } } } } }
        } } }
    }
}

fn fraction(share: Share) -> String {
    format!("{}/{}", share.count, share.of)
}
