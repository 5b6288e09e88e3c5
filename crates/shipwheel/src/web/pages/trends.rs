//! Whether the loop is getting better: hit rate, rounds and cost over time.

use maud::{Markup, html};
use shipwheel_core::memory::stats::{Figures, Period, Stats};
use shipwheel_engine::documents::{counted, words};

use super::parts::{self, dollars, duration, percent};
use super::{View, frame};

/// The plotting area, in pixels from the top.
const TOP: f64 = 26.0;
const BOTTOM: f64 = 156.0;

struct Measure {
    name: &'static str,
    meaning: &'static str,
    value: fn(&Figures) -> Option<f64>,
    format: fn(f64) -> String,
    /// The axis reaches at least this far.
    least_top: f64,
}

const MEASURES: [Measure; 4] = [
    Measure {
        name: "Hit rate",
        meaning: "Predictions that a finding bore out",
        value: |figures| figures.predictions.all.rate(),
        format: rate,
        least_top: 1.0,
    },
    Measure {
        name: "Foreseen",
        meaning: "Blocking findings that had been predicted",
        value: |figures| figures.foreseen.all.rate(),
        format: rate,
        least_top: 1.0,
    },
    Measure {
        name: "Rounds",
        meaning: "Per item",
        value: |figures| figures.rounds_per_item,
        format: |rounds| format!("{rounds:.1}"),
        least_top: 2.0,
    },
    Measure {
        name: "Cost",
        meaning: "Per item",
        value: |figures| (figures.items > 0).then(|| figures.cost_usd / figures.items as f64),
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
                (blind_spots(&stats.overall))
                (roles(&stats))
            }
        }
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
                p.figures { span { strong { (shown(&stats.overall)) } " overall" } }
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
                    }
                }
                @if points.is_empty() { text x="50%" y="62" text-anchor="middle" { "Nothing to count yet" } }
                @if let [first, .., last] = &periods[..] {
                    text y="184" { (date(first)) }
                    text x="100%" y="184" text-anchor="end" { (date(last)) }
                }
            }
        }
    }
}

fn blind_spots(figures: &Figures) -> Markup {
    html! {
        section.card {
            header { h2 { "Blind spots" } span.muted { "what no prediction foresaw" } }
            ul.rows {
                @for spot in &figures.blind_spots {
                    li { .grow { (words(spot.category)) .reason { (spot.example) } } strong { (spot.count) } }
                }
                @if figures.blind_spots.is_empty() { li.muted { "None so far." } }
            }
        }
    }
}

fn roles(stats: &Stats) -> Markup {
    html! {
        section.card {
            header { h2 { "Where the money goes" } }
            table.list {
                thead { tr { th { "Role" } th.number { "Turns" } th.number { "Time" } th.number { "Cost" } } }
                tbody { @for (role, effort) in &stats.roles { tr {
                    td { (words(role)) }
                    td.number { (effort.turns) }
                    td.number { (duration((effort.seconds * 1000.0) as i64)) }
                    td.number {
                        (dollars(effort.cost_usd))
                        @if effort.unpriced_tokens > 0 { .reason { "+ " (effort.unpriced_tokens) " tokens" } }
                    }
                } } }
            }
        }
    }
}

fn rate(share: f64) -> String {
    format!("{:.0}%", (share * 100.0).round())
}
