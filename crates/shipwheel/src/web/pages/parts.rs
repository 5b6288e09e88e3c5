//! Small pieces that several pages use.

use std::fmt::Display;

use maud::{Markup, html};
use shipwheel_core::events::Millis;
use shipwheel_core::ids::ItemKey;
use shipwheel_core::status::{Row, Status};
use shipwheel_core::text::{head, is_control, short_fingerprint};
use shipwheel_engine::Error;
use shipwheel_engine::documents::words;

use super::view::View;

/// In the order in which work moves from done to not begun.
pub const STATUSES: [Status; 7] = {
    use Status::*;
    [Shipped, InProgress, Waiting, Failed, Blocked, Pending, Skipped]
};

const CODE_BYTES: usize = 16 << 10;
/// As much of one line of code as is shown.
pub const LINE_BYTES: usize = 2000;

/// The style sheet has a colour for each of these.
#[derive(Clone, Copy)]
pub enum Tone {
    Good,
    Busy,
    Warn,
    Bad,
    Held,
    Quiet,
}

impl Tone {
    pub fn of(status: Status) -> Self {
        match status {
            Status::Shipped => Self::Good,
            Status::InProgress => Self::Busy,
            Status::Waiting => Self::Warn,
            Status::Failed => Self::Bad,
            Status::Blocked => Self::Held,
            Status::Pending | Status::Skipped => Self::Quiet,
        }
    }

    pub fn class(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Busy => "busy",
            Self::Warn => "warn",
            Self::Bad => "bad",
            Self::Held => "held",
            Self::Quiet => "quiet",
        }
    }
}

pub fn pill(tone: Tone, text: impl Display) -> Markup {
    html! { span.pill.(tone.class()) { (words(text)) } }
}

/// The status, or for an item in progress its phase and round.
pub fn standing(row: &Row) -> String {
    row.phase.map_or_else(|| words(row.status), |phase| format!("{phase}, round {}", row.round))
}

pub fn item_link(view: &View, row: &Row) -> Markup {
    html! { a.item href=(view.address.to_item(&row.key, "")) { (name(row)) } }
}

/// The id and the title, unless that only repeats it, as a feature's does.
pub fn name(row: &Row) -> Markup {
    html! { @if row.id.as_str() != row.title { span.id { (row.id) } " " } (row.title) }
}

/// The value of `aria-current`.
pub fn current(is_current: bool) -> Option<&'static str> {
    is_current.then_some("page")
}

pub fn empty(headline: &str, advice: Markup) -> Markup {
    html! { .empty { strong { (headline) } p { (advice) } } }
}

pub fn problem(error: &Error) -> Markup {
    alert(&error.to_string(), &error.hint())
}

pub fn alert(problem: &str, hint: &str) -> Markup {
    let (headline, output) = problem.split_once('\n').unwrap_or((problem, ""));
    html! {
        .banner.bad.spaced role="alert" {
            p { strong { (sentence(headline)) } }
            @if !output.trim().is_empty() { (code(output)) }
            p { "What to do: " (sentence(hint)) }
        }
    }
}

/// One of the engine's own messages, which put commands in backticks and are not Markdown otherwise.
pub fn sentence(text: &str) -> Markup {
    let is_paired = text.matches('`').count().is_multiple_of(2);
    html! {
        span.sentence {
            @if is_paired {
                @for (place, part) in text.split('`').enumerate() {
                    @if place % 2 == 1 { code { (part) } } @else { (part) }
                }
            } @else { (text) }
        }
    }
}

pub fn code(text: &str) -> Markup {
    html! { pre { code { (cut(&console::strip_ansi_codes(text), CODE_BYTES)) } } }
}

/// Code as it is, within a limit. What could reorder or hide the text around it is spelled out.
pub fn cut(text: &str, bytes: usize) -> Markup {
    let is_unseen = |c: char| is_control(c) && !matches!(c, '\n' | '\t');
    let shown = head(text, bytes);
    html! {
        @for run in shown.split_inclusive(is_unseen) {
            @match run.chars().next_back().filter(|last| is_unseen(*last)) {
                Some(unseen) => { (run.trim_end_matches(unseen)) mark { (unseen.escape_default()) } }
                None => (run),
            }
        }
        @if shown.len() < text.len() { mark { "… " (text.len() - shown.len()) " more bytes" } }
    }
}

/// The part of a long list that the address asks for, and the links to the other parts.
pub fn paged<'a, T>(view: &View, all: &'a [T], size: usize) -> (&'a [T], Markup) {
    paged_from(view, all, size, 1)
}

/// `usual` is the part to show if the address names none. Any number past the end stands for the last.
pub fn paged_from<'a, T>(view: &View, all: &'a [T], size: usize, usual: usize) -> (&'a [T], Markup) {
    let pages = all.len().div_ceil(size).max(1);
    let page = view.asked("page").parse().unwrap_or(usual).clamp(1, pages);
    let (start, end) = ((page - 1) * size, all.len().min(page * size));
    let to = |page: usize| view.address.with(&[("page", &page.to_string())]);
    let links = html! {
        @if pages > 1 {
            nav.pager aria-label="Pages" {
                span.muted { (start + 1) "–" (end) " of " (all.len()) }
                @if page > 1 { a.button href=(to(1)) { "First" } a.button href=(to(page - 1)) { "Previous" } }
                @if page < pages { a.button href=(to(page + 1)) { "Next" } a.button href=(to(pages)) { "Last" } }
            }
        }
    };
    (&all[start..end], links)
}

pub fn dollars(amount: f64) -> String {
    // An empty sum is negative zero.
    format!("${:.2}", amount.abs())
}

pub fn duration(millis: Millis) -> String {
    match millis / 1000 {
        ..10 => format!("{:.1} s", millis as f64 / 1000.0),
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

/// A coordinate in an SVG that stretches with the window while its text keeps its size.
pub fn percent(part: f64, whole: f64) -> String {
    format!("{:.3}%", if whole > 0.0 { 100.0 * part / whole } else { 0.0 })
}

pub fn no_items() -> Markup {
    let advice = html! {
        "Add an issue here or in " code { ".shipwheel/issues/" } ", and run " code { "shipwheel loop" }
        ", or start from a sentence with " code { "shipwheel goal \"…\"" } ". This page follows along."
    };
    empty("No items yet", advice)
}

/// What a person wants to see first has the lowest number.
pub fn urgency(status: Status) -> u8 {
    match status {
        Status::Waiting => 0,
        Status::InProgress => 1,
        Status::Failed => 2,
        Status::Blocked => 3,
        Status::Pending => 4,
        Status::Shipped | Status::Skipped => 5,
    }
}

/// What ties an element to its item while the page follows the news.
pub fn identity(kind: &str, key: &ItemKey) -> String {
    format!("{kind}-{}", short_fingerprint(key.as_str()))
}

/// What QA kept of its last turn.
pub fn attachments(view: &View, key: &ItemKey, names: &[String]) -> Markup {
    html! {
        @if !names.is_empty() { .attachments { (pill(Tone::Quiet, "from QA")) @for name in names {
            @let address = view.address.to("/attachment", &[("key", key.as_str()), ("name", name)]);
            a href=(address) { @if name.ends_with(".txt") { (name) } @else { img src=(address) alt={ "QA's picture " (name) }; } }
        } } }
    }
}
