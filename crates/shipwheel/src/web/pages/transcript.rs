//! What the agents said and did on an item, one turn at a time.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use maud::{Markup, html};
use shipwheel_agents::transcript::{self, Entry};
use shipwheel_core::item::Item;
use shipwheel_core::text::{head, one_line};
use shipwheel_engine::documents::counted;
use shipwheel_engine::system::files::if_present;
use shipwheel_engine::{At, Result};

use super::parts;
use super::view::View;
use crate::web::markdown::prose;

const FILE_BYTES: u64 = 16 << 20;
const ENTRIES_PER_PAGE: usize = 200;
const MESSAGE_BYTES: usize = 16 << 10;
const SUBJECT_BYTES: usize = 300;

struct Turn {
    name: String,
    path: PathBuf,
}

pub fn tab(view: &View, item: &Item) -> Result<Markup> {
    let folder = view.watch.project.transcripts_dir(&item.key);
    let turns = if_present(turns(&folder), &folder)?.unwrap_or_default();
    // The request only picks from the listing, and never becomes part of a path.
    let Some(chosen) = turns.iter().find(|turn| turn.name == view.asked("turn")).or(turns.first()) else {
        return Ok(parts::empty("No transcripts", html! { "Each agent's turn is recorded here as it happens." }));
    };
    let mut bytes = Vec::new();
    let length =
        File::open(&chosen.path).and_then(|file| file.take(FILE_BYTES).read_to_end(&mut bytes)).at(&chosen.path)?;
    let entries = transcript::read(&String::from_utf8_lossy(&bytes));
    let (shown, pager) = parts::paged(view, &entries, ENTRIES_PER_PAGE);
    Ok(html! {
        .split {
            nav.turns aria-label="Turns" {
                @for turn in &turns {
                    @let mut name = turn.name.splitn(3, '-');
                    a href=(view.address.with(&[("turn", &turn.name)]))
                        aria-current=[parts::current(turn.name == chosen.name)] {
                        @for part in name.by_ref().take(2) { (part) " " }
                        @for agent in name { span.muted { (agent) } }
                    }
                }
            }
            section.card.padded.conversation {
                @for each in shown { (entry(each)) }
                @if entries.is_empty() { p.muted { "The agent has printed nothing so far." } }
                @if length as u64 == FILE_BYTES { p.muted { "Only the first " (FILE_BYTES >> 20) " MB are shown." } }
                (pager)
            }
        }
    })
}

/// Oldest first.
fn turns(folder: &Path) -> io::Result<Vec<Turn>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(".jsonl")
            && let about = entry.metadata()?
            && about.is_file()
        {
            found.push((about.created().or(about.modified())?, name.to_owned(), entry.path()));
        }
    }
    found.sort();
    Ok(found.into_iter().map(|(_, name, path)| Turn { name, path }).collect())
}

fn entry(entry: &Entry) -> Markup {
    let message = |text: &str| if text.len() > MESSAGE_BYTES { parts::code(text) } else { prose(text) };
    html! {
        @match entry {
            Entry::Said(text) => (message(text)),
            Entry::Thought(text) => details { summary.muted { "Thinking" } (message(text)) },
            Entry::Call { tool, subject, input } => details.call {
                summary { strong { (head(tool, SUBJECT_BYTES)) } code { (one_line(head(subject, SUBJECT_BYTES))) } }
                (parts::code(input))
            },
            Entry::Output { text, failed } => details.output.bad[*failed] {
                summary { @if *failed { "Failed, " } (counted(text.lines().count(), "line")) " of output" }
                (parts::code(text))
            },
            Entry::Answer(text) => details open { summary { strong { "Answer" } } (parts::code(text)) },
            Entry::Problem(text) => p.banner.bad { (parts::cut(text, MESSAGE_BYTES)) },
            Entry::Printed(text) => (parts::code(text)),
        }
    }
}
