//! An item's change: the commit that landed, or else its work so far.

use maud::{Markup, html};
use shipwheel_core::events::Outcome;
use shipwheel_core::ids::Oid;
use shipwheel_core::item::Item;
use shipwheel_core::text::fingerprint;
use shipwheel_engine::documents::counted;
use shipwheel_engine::error::Result;
use shipwheel_engine::git::Repo;

use super::View;
use super::parts::{self, LINE_BYTES, Tone};
use crate::web::patch::{self, FilePatch, Kind, Line};

const LINES_PER_PAGE: usize = 2000;

pub fn tab(view: &View, item: &Item) -> Result<Markup> {
    let repo = &view.watch.project.repo;
    let range = range(repo, item)?;
    let text = range.as_ref().map(|(from, to)| repo.diff(from, to)).transpose()?.unwrap_or_default();
    let mut files = patch::parse(&text);
    let Some((from, to)) = range.filter(|_| !files.is_empty()) else {
        return Ok(parts::empty("No change to show", html! { "The diff appears when dev has finished a turn." }));
    };
    let held = item.patch.head.iter().flat_map(|head| &head.measure.held).collect::<Vec<_>>();
    let is_held = |file: &FilePatch| held.iter().any(|path| *path == file.path);
    files.sort_by_key(|file| !is_held(file));
    let lines: Vec<_> = files.iter().flat_map(|file| file.lines.iter().map(move |line| (file, line))).collect();
    let (shown, pager) = parts::paged(view, &lines, LINES_PER_PAGE);
    let total = |kind| files.iter().map(|file| file.count(kind)).sum();
    Ok(html! {
        p.facts #range {
            span { (counted(files.len(), "file")) } (tally(total(Kind::Added), total(Kind::Removed)))
            span { code { "git diff " (from.short()) " " (to.short()) } }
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
                table.diff { tbody { @for (_, each) in lines { (line(each)) } } }
            }
        }
        (pager)
    })
}

fn range(repo: &Repo, item: &Item) -> Result<Option<(Oid, Oid)>> {
    // A commit that a forge made may not have been fetched.
    if let Some(Outcome::Shipped { commit }) = &item.outcome
        && let Some(parent) = repo.resolve(&format!("{commit}^"))?
    {
        return Ok(Some((parent, commit.clone())));
    }
    Ok(item.patch.head.as_ref().map(|head| (head.fork.clone(), head.commit.clone())))
}

fn tally(added: usize, removed: usize) -> Markup {
    html! { span.tally { span.good { "+" (added) } " " span.bad { "−" (removed) } } }
}

fn line(line: &Line) -> Markup {
    let (class, sign) = match line.kind {
        Kind::Kept => ("kept", ""),
        Kind::Added => ("good", "+"),
        Kind::Removed => ("bad", "−"),
        Kind::Note => ("note", ""),
    };
    html! {
        tr.(class) {
            @for number in [line.old, line.new] { td { @if let Some(number) = number { (number) } } }
            td { (sign) }
            td { (parts::cut(line.text, LINE_BYTES)) }
        }
    }
}
