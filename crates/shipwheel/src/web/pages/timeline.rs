//! Who ran when, in one run.

use maud::{Markup, html};
use shipwheel_core::events::Millis;
use shipwheel_engine::documents::{counted, words};
use shipwheel_engine::system::clock::now;

use super::frame;
use super::parts::{self, dollars, duration, percent};
use super::view::View;
use crate::web::spans::{Run, Span, Track};

const TRACKS_PER_PAGE: usize = 30;
const LANE_HEIGHT: usize = 20;
const TICKS: Millis = 5;
/// About how many letters of a label fit along the whole axis.
const AXIS_LETTERS: Millis = 110;
const KINDS: [&str; 9] = ["rebase", "dev", "checks", "predict", "review", "qa", "ci", "land", "retro"];

struct Axis {
    start: Millis,
    length: Millis,
    /// Where a step without an end is drawn to.
    horizon: Millis,
    is_live: bool,
}

pub fn page(view: &View) -> Markup {
    let runs = &view.watch.runs.all;
    let number = view.asked("run").parse().unwrap_or(runs.len()).clamp(1, runs.len().max(1));
    let is_live = view.is_running && view.watch.runs.last_is_current && number == runs.len();
    let to = |number: usize| view.address.to("/timeline", &[("run", &number.to_string())]);
    let content = html! {
        .heading {
            h1 { "Timeline" }
            @if runs.len() > 1 {
                nav.pager aria-label="Runs" {
                    span.muted { "Run " (number) " of " (runs.len()) }
                    @if number > 1 { a.button href=(to(number - 1)) { "Earlier" } }
                    @if number < runs.len() { a.button href=(to(number + 1)) { "Later" } }
                }
            }
        }
        @match runs.get(number - 1) {
            Some(run) => (chart(view, run, is_live)),
            None => (parts::empty("Nothing has run yet", html! { "Each step of a run appears here as it starts." })),
        }
    };
    frame::page(view, "Timeline", content)
}

fn chart(view: &View, run: &Run, is_live: bool) -> Markup {
    let horizon = if is_live { now() } else { run.last_heard };
    let (tracks, pager) = parts::paged_from(view, &run.tracks, TRACKS_PER_PAGE, if is_live { usize::MAX } else { 1 });
    let start = spans(tracks).map(|span| span.start).min().unwrap_or(horizon);
    let end = spans(tracks).map(|span| span.end.unwrap_or(horizon)).max().unwrap_or(horizon);
    // Nothing tells when a run was killed, so what it had under way is drawn a little past the last that is known.
    let was_killed = !is_live && spans(tracks).any(|span| span.end.is_none());
    let overhang = if was_killed { ((end - start) / 5).max(1000) } else { 0 };
    let axis = Axis { start, length: (end - start + overhang).max(1), horizon: horizon + overhang, is_live };
    let time_in = |name| -> Millis {
        spans(&run.tracks)
            .filter(|span| kind(span) == name && (is_live || span.end.is_some()))
            .map(|span| axis.length_of(span))
            .sum()
    };
    html! {
        p.lede {
            (view.clock(run.began, "%a %-d %b %Y, %H:%M")) " · "
            @if is_live || run.has_ended { (duration(horizon - run.began)) } @else { "killed some time after " (view.clock(horizon, "%H:%M:%S")) }
            " · "
            (counted(run.tracks.len(), "item")) " · " (dollars(spans(&run.tracks).map(|span| span.cost_usd).sum()))
        }
        p.legend {
            @for (name, time) in KINDS.map(|name| (name, time_in(name))) {
                @if time > 0 { span.{ "step-" (name) } { (name) " " strong { (duration(time)) } } }
            }
        }
        section.card #timeline {
            .canvas tabindex="0" { .tracks {
                span {}
                svg.ticks width="100%" height="22" {
                    @for tick in 0..=TICKS {
                        @let anchor = match tick { 0 => "start", TICKS => "end", _ => "middle" };
                        @let format = if axis.length < TICKS * 1000 { "%H:%M:%S%.1f" } else { "%H:%M:%S" };
                        text x=(percent(tick as f64, TICKS as f64)) y="12" text-anchor=(anchor) {
                            (view.clock(start + axis.length * tick / TICKS, format))
                        }
                    }
                }
                @for track in tracks { (row(view, track, &axis)) }
            } }
            (pager)
        }
    }
}

fn row(view: &View, track: &Track, axis: &Axis) -> Markup {
    let lanes = track.spans.iter().map(|span| span.lane + 1).max().unwrap_or(1);
    let share = |millis: Millis| percent(millis as f64, axis.length as f64);
    html! {
        .name {
            @if let Some(position) = view.watch.position(&track.item) {
                (parts::item_link(view, &view.watch.rows[position]))
            } @else if let Some(item) = view.watch.item(&track.item) {
                span.id { (item.task.id) } " " (item.task.title)
            }
        }
        svg.track width="100%" height=(lanes * LANE_HEIGHT + 12) {
            @for span in &track.spans {
                @let length = axis.length_of(span);
                @let (x, y) = (share(span.start - axis.start), span.lane * LANE_HEIGHT + 7);
                @let what = words(span.name());
                @let who = span.agent.as_ref().map_or_else(|| what.clone(), |agent| format!("{what} · {agent}"));
                g.{ "step-" (kind(span)) }.open[span.end.is_none() || span.was_stopped] {
                    title {
                        (who) ", from " (view.clock(span.start, "%H:%M:%S"))
                        @if span.end.is_some() || axis.is_live { ", " (duration(length)) }
                        @if span.cost_usd > 0.0 { ", " (dollars(span.cost_usd)) }
                        @if span.end.is_none() { @if axis.is_live { ", still running" } @else { ", until the run was killed" } }
                        @if span.was_stopped { ", ended without a result" }
                    }
                    rect x=(x) y=(y) width=(share(length.max(axis.length / 500 + 1))) height=(LANE_HEIGHT - 2) rx="3" {}
                    @let room = length * AXIS_LETTERS / axis.length;
                    @if let Some(label) = [&who, &what].into_iter().find(|label| room > label.len() as i64) {
                        svg x=(x) y=(y) width=(share(length)) height=(LANE_HEIGHT) { text x="6" y="13" { (label) } }
                    }
                }
            }
        }
    }
}

impl Axis {
    fn length_of(&self, span: &Span) -> Millis {
        (span.end.unwrap_or(self.horizon) - span.start).max(0)
    }
}

fn spans(tracks: &[Track]) -> impl Iterator<Item = &Span> {
    tracks.iter().flat_map(|track| &track.spans)
}

/// The entry of the legend that a step counts under.
fn kind(span: &Span) -> &'static str {
    match span.name() {
        "lint_fix" => "checks",
        "diagnose" => "retro",
        name if KINDS.contains(&name) => name,
        _ => "land",
    }
}
