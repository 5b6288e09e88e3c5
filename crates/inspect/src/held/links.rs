//! The files that a held file brings in: the target of a symbolic link, and what instructions import with `@path`.

use std::collections::{BTreeSet, HashSet};

use pulldown_cmark::{Event, Parser, Tag};

use crate::change::Base;
use crate::{kinds, paths};

/// As many links as Linux follows in one path.
const MAX_LINKS: usize = 40;

/// What the held files of the base lead to, in lower case. A path may not exist yet.
#[derive(Clone, Debug, Default)]
pub struct Linked {
    /// Links and their targets. One that is a folder stands for all that is in it.
    targets: BTreeSet<String>,
    imports: BTreeSet<String>,
}

impl Linked {
    pub fn contains(&self, path: &str) -> bool {
        let path = path.to_lowercase();
        let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        self.imports.contains(&path)
            || self.targets.contains(&path)
            || folders.any(|folder| self.targets.contains(folder))
    }
}

/// A file to follow.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Visit {
    path: String,
    /// An agent reads it as instructions, so its imports count.
    instructs: bool,
    is_import: bool,
}

/// Starts from each file for which `is_held` is true, and also follows the imports of those for which `instructs` is.
pub fn follow(base: &Base, is_held: impl Fn(&str) -> bool, instructs: impl Fn(&str) -> bool) -> Linked {
    let links: HashSet<_> = base.files.iter().filter(|file| file.is_link).map(|file| file.path.as_str()).collect();
    let roots = base.files.iter().filter(|file| instructs(&file.path) || (file.is_link && is_held(&file.path)));
    let mut pending: Vec<_> = roots
        .map(|file| Visit { path: file.path.clone(), instructs: instructs(&file.path), is_import: false })
        .collect();
    let mut linked = Linked::default();
    let mut seen = HashSet::new();
    while let Some(visit) = pending.pop() {
        if !seen.insert(visit.clone()) {
            continue;
        }
        let Some(real) = resolve(&visit.path, &links, base, &mut linked.imports) else { continue };
        if visit.is_import {
            linked.imports.insert(real.to_lowercase());
        } else if real != visit.path {
            linked.targets.insert(real.to_lowercase());
            let inside = base.files.iter().filter(|file| file.path.starts_with(&format!("{real}/")));
            pending.extend(inside.map(|file| Visit { path: file.path.clone(), ..visit.clone() }));
        }
        let is_prose = visit.is_import || [&visit.path, &real].iter().any(|path| kinds::is_documentation(path));
        let Some(text) = (visit.instructs && is_prose).then(|| (base.read)(&real)).flatten() else { continue };
        for import in imports(&text) {
            // Agents differ in where they start from when the file is a link, a command or a role.
            let starts = [paths::folder(&visit.path), paths::folder(&real), ""];
            let found = starts.into_iter().filter_map(|folder| paths::join(folder, &import));
            pending.extend(found.map(|path| Visit { path, instructs: true, is_import: true }));
        }
    }
    linked
}

/// Where `path` leads, unless that is outside the repository. Each link on the way goes into `passed`.
fn resolve(path: &str, links: &HashSet<&str>, base: &Base, passed: &mut BTreeSet<String>) -> Option<String> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let mut ends = path.match_indices('/').map(|(end, _)| end).chain([path.len()]);
        let Some(end) = ends.find(|&end| links.contains(&path[..end])) else { return Some(path) };
        let (link, rest) = path.split_at(end);
        passed.insert(link.to_lowercase());
        path = paths::join(paths::folder(link), &format!("{}{rest}", (base.read)(link)?))?;
    }
    None
}

/// Each word outside code that starts with `@`, with and without the punctuation after it.
fn imports(markdown: &str) -> Vec<String> {
    let mut prose = markdown.trim_start_matches('\u{feff}').to_owned();
    let code = Parser::new(&prose).into_offset_iter();
    let code = code.filter(|(event, _)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))));
    for span in code.map(|(_, span)| span).collect::<Vec<_>>() {
        prose.replace_range(span.clone(), &" ".repeat(span.len()));
    }
    let prose = prose.replace("\\ ", "\0");
    let words = prose
        .split_whitespace()
        .filter_map(|word| word.trim_start_matches(['*', '_', '(', '[', '>']).strip_prefix('@'));
    let words = words.map(|word| word.split(['#', ']']).next().unwrap_or_default());
    let spellings = words.flat_map(|word| [word, word.trim_end_matches(|c: char| !c.is_alphanumeric())]);
    spellings.filter(|word| !word.is_empty()).map(|word| word.replace('\0', " ")).collect()
}
