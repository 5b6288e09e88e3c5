//! One file of memory, and the paths that it is about.

use globset::{GlobBuilder, GlobMatcher};
use serde::Serialize;

use crate::outline::label;
use crate::text::{head, slug};

pub const MEMORY_FOLDER: &str = ".shipwheel/memory";
pub const MAX_LESSONS: usize = 8;
pub const LESSON_BYTES: usize = 2000;
const NAME_BYTES: usize = 48;
/// Words that a rule means the same without.
const PADDING: [&str; 9] = ["the", "an", "always", "must", "should", "you", "please", "remember", "to"];
/// What people call the list of a lesson's paths.
pub const PATH_LABELS: [&str; 4] = ["paths", "path", "files", "applies to"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Lesson {
    /// Its file's name, less `.md`.
    pub name: String,
    /// Relative to the checkout.
    pub file: String,
    /// The whole file.
    pub text: String,
    /// The file less its front matter.
    #[serde(skip)]
    pub body: String,
    /// Empty for a lesson that holds everywhere.
    pub paths: Vec<String>,
    /// All of its paths are gone.
    pub stale: bool,
}

impl Lesson {
    /// `declared` are the values that its front matter gives as paths.
    pub fn new(file_name: &str, text: &str, body: &str, declared: &[String]) -> Self {
        let mut paths = Vec::new();
        for path in declared.iter().map(String::as_str).chain(path_lines(body)).flat_map(split_paths) {
            if !paths.contains(&path) {
                paths.push(path);
            }
        }
        let name = file_name.rsplit_once('.').map_or(file_name, |(stem, _)| stem).into();
        let file = format!("{MEMORY_FOLDER}/{file_name}");
        Self { name, file, text: text.into(), body: body.trim().into(), paths, stale: false }
    }

    /// Whether `given`, as a model or a person wrote it, names this lesson.
    pub fn goes_by(&self, given: &str) -> bool {
        let given = given.trim().rsplit_once("memory/").map_or(given.trim(), |(_, file)| file);
        given == self.name || safe_name(given).is_some_and(|name| slug(&name) == slug(&self.name))
    }

    /// Only a person can have made it so, and it is then theirs to shorten or remove.
    pub fn is_too_long(&self) -> bool {
        self.text.len() > LESSON_BYTES
    }

    /// As much of it as a brief carries.
    pub fn excerpt(&self) -> &str {
        head(&self.body, LESSON_BYTES)
    }

    /// Its first line of prose.
    pub fn rule(&self) -> &str {
        let mut lines = self.body.lines().map(str::trim).filter(|line| line.contains(char::is_alphanumeric));
        let prose = lines.clone().find(|line| !line.starts_with('#') && labelled_paths(line).is_none());
        prose.or(lines.next()).unwrap_or_default().trim_start_matches(['#', ' '])
    }

    /// Whether one of its paragraphs is `rule`, whatever the case, the punctuation and the padding.
    pub fn states(&self, rule: &str) -> bool {
        let gist = |text| words(text).into_iter().filter(|word| !PADDING.contains(&word.as_str())).collect::<Vec<_>>();
        let rule = gist(rule);
        !rule.is_empty() && self.body.lines().chain(self.body.split("\n\n")).any(|part| gist(part) == rule)
    }

    /// Whether it is about one of `files`, or about a path that `text` names.
    pub fn concerns(&self, files: &[String], text: &str) -> bool {
        if self.paths.is_empty() {
            return path_words(&self.body).any(|word| files.iter().any(|file| file == word));
        }
        self.paths.iter().map(|path| Scope::new(path)).any(|scope| {
            let is_named = |word: &str| scope.covers(word) || scope.path.rsplit('/').next() == Some(word);
            let mut named = path_words(text).filter(|word| word.contains(['/', '.']) || scope.is_distinctive());
            files.iter().any(|file| scope.covers(file)) || named.any(is_named)
        })
    }
}

/// A file, a folder or a glob.
pub struct Scope<'a> {
    path: &'a str,
    glob: Option<GlobMatcher>,
}

impl<'a> Scope<'a> {
    pub fn new(path: &'a str) -> Self {
        let glob = path.contains(['*', '?', '{', '[']).then(|| GlobBuilder::new(path).build().ok()).flatten();
        Self { path, glob: glob.map(|glob| glob.compile_matcher()) }
    }

    pub fn covers(&self, file: &str) -> bool {
        file.strip_prefix(self.path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            || self.glob.as_ref().is_some_and(|glob| glob.is_match(file))
    }

    pub fn exists_among(&self, files: &[String]) -> bool {
        files.iter().any(|file| self.covers(file))
    }

    /// `.` and `**/*.rs` are true of any project.
    pub fn is_specific(&self) -> bool {
        let without_kind = self.path.rsplit_once("*.").map_or(self.path, |(start, _)| start);
        without_kind.contains(char::is_alphanumeric)
    }

    /// `Makefile` in a sentence is that file, where `tests` is only a word.
    fn is_distinctive(&self) -> bool {
        !self.path.contains('/') && self.path.contains(char::is_uppercase)
    }
}

/// A path as people and models write it, with its quotes, leading `./`, trailing `/` and place in the file left off.
pub fn tidy_path(path: &str) -> String {
    let path = path.trim().trim_matches(['`', '"', '\'']).trim_start_matches("./").trim_end_matches('/');
    let ends_a_file =
        |at: &usize| path[..*at].contains('.') || path[at + 1..].starts_with(|c: char| c.is_ascii_digit());
    let place = path
        .match_indices([':', '#'])
        .map(|(at, _)| at)
        .find(|at| ends_a_file(at) && !path[*at..].contains(['/', ' ']));
    place.map_or(path, |at| &path[..at]).into()
}

/// The paths among `files` that a model means by `written`, which may be a list or carry a remark.
pub fn real_paths(written: &str, files: &[String]) -> Vec<String> {
    let real = |text: &str| {
        let path = tidy_path(text);
        let scope = Scope::new(path.trim_start_matches('/'));
        (scope.is_specific() && scope.exists_among(files)).then(|| scope.path.to_owned())
    };
    let parts = || written.split([',', '，', ';']).filter_map(|part| real(part.split(" (").next()?)).collect();
    real(written).map_or_else(parts, |path| vec![path])
}

/// `given` as the stem of a file that stays in its folder; `None` if nothing is left of it.
pub fn safe_name(given: &str) -> Option<String> {
    let given = given.trim().to_lowercase();
    let stem = given.strip_suffix(".md").unwrap_or(&given);
    let is_plain = stem.len() <= NAME_BYTES
        && stem.starts_with(char::is_alphanumeric)
        && stem.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    Some(if is_plain { stem.into() } else { slug(stem) }).filter(|name| !name.is_empty())
}

/// What is left of a text when case, punctuation and spacing do not count.
pub(super) fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// The words of `text` that could be paths. Prose in some scripts puts no space around one.
fn path_words(text: &str) -> impl Iterator<Item = &str> {
    let spaced = text.split(|c: char| !c.is_alphanumeric() && !"/._-@".contains(c));
    let unspaced = spaced.clone().filter(|word| !word.is_ascii()).flat_map(|word| word.split(|c: char| !c.is_ascii()));
    spaced.chain(unspaced).map(|word| word.trim_start_matches("./").trim_end_matches('.'))
}

/// What follows `Paths:` or a `Paths` heading, if the line is one of those.
fn labelled_paths(line: &str) -> Option<&str> {
    let (name, rest) = line.split_once([':', '：']).unwrap_or((line, ""));
    PATH_LABELS.contains(&label(name).as_str()).then(|| rest.strip_prefix("**").unwrap_or(rest).trim())
}

/// The text of each `Paths:` line, or of the bullets under one.
fn path_lines(body: &str) -> Vec<&str> {
    let (mut found, mut in_list) = (Vec::new(), false);
    for line in body.lines().map(str::trim).filter(|line| !line.is_empty()) {
        match (labelled_paths(line), line.strip_prefix("- ").or(line.strip_prefix("* "))) {
            (Some(rest), _) => {
                in_list = rest.is_empty();
                found.push(rest);
            }
            (None, Some(entry)) if in_list => found.push(entry),
            (None, _) => in_list = false,
        }
    }
    found
}

fn split_paths(list: &str) -> Vec<String> {
    let paths: Vec<_> = match list.contains('`') {
        true => list.split('`').skip(1).step_by(2).collect(),
        false => list.split([',', '，', ';']).collect(),
    };
    paths.into_iter().map(tidy_path).filter(|path| !path.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_found_however_a_model_writes_it() {
        let files = ["src/a.rs", "src/b.rs", "app/[id].tsx", "money_in.py"].map(String::from);
        let cases = [
            ("./src/", "src"),
            ("/src/a.rs#L10", "src/a.rs"),
            ("`src/a.rs::drain`", "src/a.rs"),
            ("src/a.rs:3-9 (the queue), src/b.rs", "src/a.rs|src/b.rs"),
            ("src/{a,b}.rs", "src/{a,b}.rs"),
            ("app/[id].tsx", "app/[id].tsx"),
            ("money_*.py", "money_*.py"),
        ];
        cases.into_iter().for_each(|(written, real)| assert_eq!(real_paths(written, &files).join("|"), real));
        for nowhere in ["", ".", "/", "**", "**/*.rs", "*.{rs,py}", "../src", "/etc/src", "src/c.rs", "sr"] {
            assert_eq!(real_paths(nowhere, &files), [""; 0], "{nowhere}");
        }
    }

    #[test]
    fn padding_makes_no_new_rule_and_another_order_does() {
        let lesson = Lesson::new("q.md", "", "Drain the queue before close.", &[]);
        assert!(lesson.states("Remember to always drain queue before `close`!"));
        assert!(
            !lesson.states("Close the queue before drain.") && !lesson.states("Never drain the queue before close.")
        );
        assert!(lesson.goes_by(".shipwheel/memory/q.md"));
    }
}
