//! The message of the commit that lands: what a reader of the history needs, and nothing of how the work went.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use shipwheel_core::defuse::{split_trailers, with_trailer, without_closing_keywords, without_trailer};
use shipwheel_core::item::Item;
use shipwheel_core::shipped::history::REVERTS_ITEM;
use shipwheel_core::text::{one_line, shortened};
use textwrap::core::display_width;
use textwrap::{Options, WordSeparator, WordSplitter};

use crate::documents::markdown::{printable, tidy};

const COLUMNS: usize = 72;
/// Some conventions allow a subject of this length, so dev's is left alone up to it.
const LONGEST_SUBJECT: usize = 100;
const NOTES_LISTED: usize = 4;
const NOTE_BYTES: usize = 240;

/// Ids of findings and criteria, one or several, perhaps in brackets or as a label.
static IDS: LazyLock<Regex> = LazyLock::new(|| {
    let ids = r"(?i:(?:review )?findings? |criterion |criteria )?(?<ids>[FC]\d+(?:(?:,? and |, ?| ?[/&–-] ?)[FC]\d+)*)";
    Regex::new(&format!(r"(?m)(?<open> ?[(\[])?(?<start>^(?:[-*] )?)?\b{ids}\b(?<close>[)\]]|: )?"))
        .expect("it is valid")
});
static LIST_MARKER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^ *([-*+]|\d+[.)]) +").expect("it is valid"));

/// `clean` is applied to the text before it is wrapped.
pub fn commit_message(item: &Item, clean: &dyn Fn(&str) -> String) -> String {
    let plain = |text: &str| clean(&without_trailer(&without_closing_keywords(&printable(text))));
    let polished = |text: &str| without_ids(&plain(text), item);
    let (subject, overflow) = split_subject(item, &one_line(&polished(title(item))));
    let mut trailers = Vec::new();
    let mut parts = vec![subject, wrapped(&overflow)];
    match &item.own.submission {
        Some(submission) => {
            parts.extend(item.own.note.iter().map(|(_, summary)| wrapped(&polished(summary))));
            // A person has laid out their own text.
            parts.push(plain(&submission.account).lines().map(|line| guarded(line) + "\n").collect());
            trailers.clone_from(&submission.trailers);
        }
        None => {
            let body = polished(description(item));
            let (text, footers) = split_footers(&body, item.dev.message.is_some());
            parts.push(wrapped(text));
            trailers.extend(footers.lines().flat_map(|line| wrap(line, "", " ")));
        }
    }
    let notes = item.dev.notes.sections().map(|(heading, entries)| (heading, briefly(item, entries, &polished)));
    let let_through = let_through(item).iter().map(|entry| polished(entry)).collect();
    for (heading, entries) in notes.into_iter().chain([("Not fixed", let_through)]) {
        let entries = entries.iter().map(|entry| one_line(entry)).filter(|entry| !entry.is_empty());
        let list: String = entries.map(|entry| format!("- {entry}\n")).collect();
        parts.extend((!list.is_empty()).then(|| format!("{heading}:\n{}", wrapped(&list))));
    }
    trailers.extend(item.task.reverts.iter().map(|key| format!("{REVERTS_ITEM}: {key}")));
    trailers.push(item.key.trailer());
    format!("{}\n{}\n", tidy(&parts.join("\n\n")), trailers.join("\n"))
}

/// Our `message`, which also tells of a person's commit that is squashed into it.
pub fn with_credit(message: &str, name: &str, email: &str, theirs: &str) -> String {
    let (text, trailers) = split_trailers(message);
    let told = wrapped(&format!("Includes a commit by {name}:\n\n{}", without_trailer(&printable(theirs))));
    with_trailer(&format!("{text}\n\n{}\n{trailers}\n", tidy(&told)), &format!("Co-authored-by: {name} <{email}>"))
}

/// What the change is called: dev's subject, or else the task's title.
pub fn title(item: &Item) -> &str {
    item.dev.message.as_ref().map_or(&item.task.title, |message| &message.subject)
}

/// Dev's account of the whole change.
pub fn description(item: &Item) -> &str {
    let summary = if item.is_revert() { &item.task.body } else { item.summary() };
    item.dev.message.as_ref().map_or(summary, |message| &message.body)
}

/// The first line, and what does not fit in it.
fn split_subject(item: &Item, title: &str) -> (String, String) {
    let title = break_scissors(title);
    let longest = if item.dev.message.is_some() { LONGEST_SUBJECT } else { COLUMNS };
    let mut subject = title.clone();
    let mut overflow = String::new();
    if title.chars().count() > longest && !item.is_own() {
        subject = format!("{}…", textwrap::wrap(&title, options(&title).width(COLUMNS - 3).break_words(true))[0]);
        overflow = title;
    }
    if subject.is_empty() {
        subject = format!("Ship {}", one_line(item.task.id.as_str()));
    } else if vouches(&subject) || git_would_cut(&subject) {
        subject = format!("\"{subject}\"");
    }
    (subject, overflow)
}

/// A body's last paragraph stays a block of trailers, such as `Refs: ABC-1`, which a convention may ask for.
fn split_footers(body: &str, may_have_some: bool) -> (&str, &str) {
    let (text, last) = body.trim_end().rsplit_once("\n\n").unwrap_or(("", body));
    let is_footer = |line: &str| {
        let is_trailer = trailer_name(line).is_some() && line.contains(": ") && !line.starts_with('-');
        (is_trailer || line.starts_with("BREAKING CHANGE: ")) && !vouches(line) && break_scissors(line) == line
    };
    let has_footers = may_have_some && last.lines().all(|line| is_footer(line) && !git_would_cut(line));
    if has_footers { (text, last) } else { (body, "") }
}

/// A person who asks for a note wants all of it in the commit.
fn briefly(item: &Item, entries: &[String], polished: &dyn Fn(&str) -> String) -> Vec<String> {
    let whole = entries.iter().map(|entry| polished(entry));
    if item.is_own() {
        return whole.collect();
    }
    let more = entries.len().checked_sub(NOTES_LISTED).filter(|more| *more > 0).map(|more| format!("and {more} more"));
    whole.take(NOTES_LISTED).map(|entry| shortened(&entry, NOTE_BYTES)).chain(more).collect()
}

/// The blocking findings and the criteria that passed the gate without a fix.
fn let_through(item: &Item) -> Vec<String> {
    let findings = item.gate.ledger.all().iter().filter_map(|finding| {
        let excuse = finding.excuse()?;
        Some(excuse.strip_prefix(&finding.id).unwrap_or(&excuse).to_owned())
    });
    let numbered = item.task.criteria.iter().zip(1..);
    let waived = numbered.filter(|(_, number)| item.gate.waived_criteria.contains(&format!("C{number}")));
    findings.chain(waived.map(|(text, _)| format!("waived: {text}"))).collect()
}

/// The ids mean nothing outside the journal. One that the task uses itself, as in "the F1 key", is no id.
fn without_ids(text: &str, item: &Item) -> String {
    let is_separator = |c: char| !c.is_alphanumeric();
    let is_ours = |id: &str| {
        let is_criterion = (1..=item.task.criteria.len()).any(|number| id == format!("C{number}"));
        let mut asked = item.task.title.split(is_separator).chain(item.task.body.split(is_separator));
        (is_criterion || item.gate.ledger.get(id).is_some()) && asked.all(|word| word != id)
    };
    let rewrite = |found: &Captures| {
        let part = |name| found.name(name).map_or("", |part| part.as_str());
        let ids: Vec<_> = part("ids").split(is_separator).filter(|word| word.starts_with(['F', 'C'])).collect();
        let words = match (ids[0].starts_with('F'), ids.len()) {
            (true, 1) => "a review finding",
            (true, _) => "review findings",
            (false, 1) => "a criterion",
            (false, _) => "the criteria",
        };
        match (part("open"), part("close")) {
            _ if !ids.iter().any(|id| is_ours(id)) => found[0].to_owned(),
            (open, ")" | "]") if !open.is_empty() => String::new(),
            ("", ": ") if found.name("start").is_some() => part("start").into(),
            (open, close) => format!("{open}{}{words}{close}", part("start")),
        }
    };
    IDS.replace_all(text, rewrite).into()
}

/// A paragraph or a list entry with a line that is too long is filled anew. Code is left as it is.
fn wrapped(text: &str) -> String {
    let mut blocks: Vec<(Vec<String>, bool)> = Vec::new();
    let mut is_fenced = false;
    for line in text.lines().map(break_scissors) {
        let is_fence = line.trim_start().starts_with("```");
        is_fenced ^= is_fence;
        let is_entry = LIST_MARKER.is_match(&line);
        let is_prose = !(is_fenced || is_fence || line.trim().is_empty() || line.starts_with("    ") && !is_entry);
        match blocks.last_mut() {
            Some((lines, true)) if is_prose && !is_entry => lines.push(line),
            _ => blocks.push((vec![line], is_prose)),
        }
    }
    let lines = blocks.into_iter().flat_map(|(lines, is_prose)| {
        if !is_prose || lines.iter().all(|line| display_width(&guarded(line)) <= COLUMNS) {
            return lines;
        }
        let marker = LIST_MARKER.find(&lines[0]).map_or("", |marker| marker.as_str());
        wrap(&one_line(&lines.join(" ")[marker.len()..]), marker, &" ".repeat(marker.len()))
    });
    lines.map(|line| guarded(&line) + "\n").collect()
}

fn wrap(text: &str, first_indent: &str, indent: &str) -> Vec<String> {
    let options = options(text).initial_indent(first_indent).subsequent_indent(indent);
    textwrap::wrap(text, options).into_iter().map(Into::into).collect()
}

/// Leaves a column for [`guarded`]. Paths and links stay whole, but Chinese and Japanese have no spaces to break at.
fn options(text: &str) -> Options<'static> {
    let is_wide = display_width(text) > text.chars().count();
    Options::new(COLUMNS - 1).break_words(false).word_splitter(WordSplitter::NoHyphenation).word_separator(if is_wide {
        WordSeparator::UnicodeBreakProperties
    } else {
        WordSeparator::AsciiSpace
    })
}

/// Git gives meaning only to what starts a line, so a space in front makes any line plain text.
fn guarded(line: &str) -> String {
    let is_link = line.starts_with("https://") || line.starts_with("http://");
    let indent = if git_would_cut(line) || trailer_name(line).is_some() && !is_link { " " } else { "" };
    format!("{indent}{}", break_scissors(line))
}

/// Whether it is a trailer such as `Signed-off-by`, which only the person named can give.
fn vouches(line: &str) -> bool {
    trailer_name(line).is_some_and(|name| name.to_lowercase().ends_with("-by"))
}

/// Whether git takes this line for a comment, or for the start of a patch.
fn git_would_cut(line: &str) -> bool {
    ["#", "---", "diff -", "Index: "].iter().any(|start| line.starts_with(start))
}

fn trailer_name(line: &str) -> Option<&str> {
    let name = line.split_once(':')?.0.trim_end();
    (!name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')).then_some(name)
}

/// `git am --scissors` drops everything above a perforated line, however it is indented.
fn break_scissors(line: &str) -> String {
    let marks = [(">8", "> 8"), ("8<", "8 <"), (">%", "> %"), ("%<", "% <")];
    let marks = marks.iter().filter(|_| line.contains("--"));
    marks.fold(line.to_owned(), |line, (mark, broken)| line.replace(mark, broken))
}
