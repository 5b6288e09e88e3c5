//! An item's change: what landed or else its work so far, whole or by round.

use maud::{Markup, html};
use shipwheel_core::item::Item;
use shipwheel_core::text::fingerprint;
use shipwheel_engine::Result;
use shipwheel_engine::documents::counted;
use shipwheel_engine::project::diffs;

use super::forms::{Form, TEXT_CHARACTERS};
use super::parts::{self, LINE_BYTES, Tone};
use super::view::View;
use crate::web::patch::{self, FilePatch, Kind, Line};

const LINES_PER_PAGE: usize = 2000;

pub fn tab(view: &View, item: &Item) -> Result<Markup> {
    let round = view.asked("round").parse().ok();
    let bytes = match item.patch.head.is_some() || item.has_shipped() {
        true => diffs::of(&view.watch.project, item, round)?,
        false => Vec::new(),
    };
    let text = String::from_utf8_lossy(&bytes);
    let mut files = patch::parse(&text);
    if files.is_empty() {
        let advice = html! { "A diff appears when dev has changed something." };
        return Ok(html! { (choice_of_round(view, item)) (parts::empty("No change to show", advice)) });
    }
    // The lines of an earlier round may have moved since.
    let takes_comments = round.is_none_or(|round| round == item.gate.round) && !item.has_shipped() && !item.is_own();
    let held = item.patch.head.iter().flat_map(|head| &head.measure.held).collect::<Vec<_>>();
    let is_held = |file: &FilePatch| held.iter().any(|path| *path == file.path);
    files.sort_by_key(|file| !is_held(file));
    let lines: Vec<_> = files.iter().flat_map(|file| file.lines.iter().map(move |line| (file, line))).collect();
    let (shown, pager) = parts::paged(view, &lines, LINES_PER_PAGE);
    let total = |kind| files.iter().map(|file| file.count(kind)).sum();
    Ok(html! {
        (choice_of_round(view, item))
        p.facts #range {
            span { (counted(files.len(), "file")) } (tally(total(Kind::Added), total(Kind::Removed)))
            @if takes_comments { span { "Choose a line's number to comment on it." } }
        }
        @for lines in shown.chunk_by(|(one, _), (next, _)| std::ptr::eq(*one, *next)) {
            @let file = lines[0].0;
            details.card #{ "file-" (fingerprint(file.path)) } open {
                summary {
                    code.path { (parts::cut(file.path, LINE_BYTES)) }
                    @if is_held(file) { (parts::pill(Tone::Warn, "held path")) }
                    @if lines.len() < file.lines.len() { span.muted { "part of it is on another page" } }
                    (tally(file.count(Kind::Added), file.count(Kind::Removed)))
                }
                table.diff { tbody { @for (_, each) in lines {
                    @let place = each.new.filter(|_| takes_comments).map(|number| format!("{}:{number}", file.path));
                    (line(each, place.as_deref()))
                    @if let Some(place) = place.filter(|place| place == view.asked("line")) { (comment(view, item, &place)) }
                } } }
            }
        }
        (pager)
        form #lines action="/item#comment" {
            @for name in ["key", "tab", "round", "page", "token"] { input type="hidden" name=(name) value=(view.asked(name)); }
        }
    })
}

fn tally(added: usize, removed: usize) -> Markup {
    html! { span.tally { span.good { "+" (added) } " " span.bad { "−" (removed) } } }
}

/// With a `place`, its number opens the form for a comment there.
fn line(line: &Line, place: Option<&str>) -> Markup {
    let (class, sign) = match line.kind {
        Kind::Kept => ("kept", ""),
        Kind::Added => ("good", "+"),
        Kind::Removed => ("bad", "−"),
        Kind::Note => ("note", ""),
    };
    html! {
        tr.(class) {
            td { @if let Some(number) = line.old { (number) } }
            td { @match (line.new, place) {
                (Some(number), Some(place)) => button form="lines" name="line" value=(place) aria-label={ "Comment on line " (number) } { (number) },
                (Some(number), None) => (number),
                (None, _) => {},
            } }
            td { (sign) }
            td { (parts::cut(line.text, LINE_BYTES)) }
        }
    }
}

fn comment(view: &View, item: &Item, place: &str) -> Markup {
    let fields = html! {
        textarea name="text" rows="3" required autofocus maxlength=(TEXT_CHARACTERS) aria-label="Your comment"
            placeholder="It goes to dev as a finding, which blocks until it is fixed" {}
        button.primary { "Send to dev" }
    };
    html! { tr #comment { td colspan="4" { (Form::new(view, "comment").on(item).about(place).with(&fields)) } } }
}

fn choice_of_round(view: &View, item: &Item) -> Markup {
    let link = |round: &str, label: &str| {
        let target = view.address.with(&[("round", round), ("line", "")]);
        html! { a href=(target) aria-current=[parts::current(view.asked("round") == round)] { (label) } }
    };
    html! {
        @if item.gate.round > 1 {
            nav.turns.across #rounds aria-label="Rounds" {
                (link("", "The whole change"))
                @for round in 1..=item.gate.round { (link(&round.to_string(), &format!("Round {}", round + item.task.earlier.rounds()))) }
            }
        }
    }
}

/// How much one round changed, with a link to that. Nothing, if git no longer has it.
pub fn size_of_round(view: &View, item: &Item, round: u32) -> Markup {
    let bytes = diffs::of(&view.watch.project, item, Some(round)).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let files = patch::parse(&text);
    let total = |kind| files.iter().map(|file| file.count(kind)).sum();
    let target =
        view.address.to("/item", &[("key", item.key.as_str()), ("tab", "diff"), ("round", &round.to_string())]);
    html! {
        @if !files.is_empty() {
            a.link href=(target) { (counted(files.len(), "file")) ", " (tally(total(Kind::Added), total(Kind::Removed))) }
        }
    }
}
