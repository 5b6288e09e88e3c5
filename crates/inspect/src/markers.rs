//! Conflict markers left in a file.

use std::collections::HashMap;
use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use crate::change::FileChange;
use crate::{kinds, paths};

/// The label of a marker line. `=======` is no marker by itself, since it also underlines headings.
fn label(line: &str) -> Option<&str> {
    let rest = ["<<<<<<<", ">>>>>>>", "|||||||"].iter().find_map(|marker| line.strip_prefix(marker))?;
    (rest.starts_with(' ') || (rest.is_empty() && !line.starts_with('|'))).then(|| rest.trim())
}

pub fn adds_conflict_marker(change: &FileChange) -> bool {
    let mut old: HashMap<&str, usize> = HashMap::new();
    for label in change.old_text().lines().filter_map(label) {
        *old.entry(label).or_default() += 1;
    }
    // Tests and documents hold markers on purpose; one that names a commit came from a real merge.
    let is_test = kinds::is_test(&change.path);
    let shown = shown_as_code(change);
    let names_a_commit = |label: &str| label.bytes().take_while(u8::is_ascii_hexdigit).count() >= 40;
    let mut offset = 0;
    let mut markers = change.new_text().split_inclusive('\n').filter_map(|line| {
        offset += line.len();
        Some((offset - line.len(), label(line.trim_end_matches(['\r', '\n']))?))
    });
    markers.any(|(at, label)| match old.get_mut(label) {
        Some(count @ 1..) => {
            *count -= 1;
            false
        }
        _ => names_a_commit(label) || !(is_test || shown.iter().any(|block| block.contains(&at))),
    })
}

/// The parts of a document in which it may show what a conflict looks like.
fn shown_as_code(change: &FileChange) -> Vec<Range<usize>> {
    let text = change.new_text();
    match paths::extension(&change.path) {
        _ if !text.contains("<<<<<<<") && !text.contains(">>>>>>>") => Vec::new(),
        "md" | "markdown" | "mdx" => {
            let events = Parser::new(text).into_offset_iter();
            let blocks = events.filter(|(event, _)| matches!(event, Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock)));
            blocks.map(|(_, span)| span).collect()
        }
        // Other formats have too many ways to set off an example.
        _ => kinds::is_documentation(&change.path).then_some(0..text.len()).into_iter().collect(),
    }
}
