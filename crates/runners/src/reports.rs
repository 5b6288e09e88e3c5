//! Finds and reads the reports that a run left in the tree.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use globset::{GlobBuilder, GlobMatcher};

use crate::case::Case;
use crate::error::ReportError;
use crate::junit::{self, TestCase};
use crate::tap;
use crate::tree::{Stamp, Tree};

/// Where Maven, sbt and Gradle write reports unasked.
static USUAL_PLACES: LazyLock<GlobMatcher> = LazyLock::new(|| {
    matcher("**/{target/surefire-reports,target/failsafe-reports,target/test-reports,build/test-results/*}/TEST-*.xml")
        .unwrap()
});

fn matcher(glob: &str) -> Result<GlobMatcher, ReportError> {
    let refused = |why: String| ReportError::Glob { glob: glob.into(), why };
    if glob.starts_with('/') || glob.split('/').any(|name| name == "..") {
        return Err(refused("it must start at the repository's root and stay below it".into()));
    }
    let built = GlobBuilder::new(glob.trim_start_matches("./")).literal_separator(true).build();
    Ok(built.map_err(|why| refused(why.kind().to_string()))?.compile_matcher())
}

/// `recorded` is what the hooks saw. A runner with a hook may write a report of the same tests too.
pub fn read(tree: &Tree, glob: Option<&str>, started: Stamp, recorded: &[Case]) -> Result<Vec<Case>, ReportError> {
    let mut paths: BTreeSet<_> = tree.files().iter().filter(|path| USUAL_PLACES.is_match(path)).cloned().collect();
    if let Some(glob) = glob {
        paths.extend(matching(tree, glob)?);
    }
    paths.retain(|path| tree.has_changed_since(path, started));
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let known: BTreeSet<_> = recorded.iter().map(|case| backwards(&case.name)).collect();
    let is_known = |case: &Case| {
        let name = backwards(&case.name);
        known.range(name.clone()..).next().is_some_and(|other| other.starts_with(&name))
    };
    let mut cases = Vec::new();
    for path in paths {
        let report = parse(tree, &path)?;
        // Writers respell some names, so it is enough that most of them match.
        if report.iter().filter(|test| is_known(&test.case)).count() * 2 <= report.len() {
            cases.extend(located(tree, report));
        }
    }
    Ok(cases)
}

/// The files that match, and those in a folder that does.
fn matching(tree: &Tree, glob: &str) -> Result<Vec<String>, ReportError> {
    let glob = glob.trim_end_matches('/');
    let matcher = matcher(glob)?;
    let literal: Vec<_> = glob.split('/').take_while(|name| !name.contains(['*', '?', '[', '{', '\\'])).collect();
    let mut files = tree.files_under(&literal.join("/"));
    files.retain(|file| {
        let is_a_report = file.ends_with(".xml") || file.ends_with(".tap");
        matcher.is_match(file) || (is_a_report && Path::new(file).ancestors().any(|folder| matcher.is_match(folder)))
    });
    Ok(files)
}

fn parse(tree: &Tree, path: &str) -> Result<Vec<TestCase>, ReportError> {
    let text = tree.read(path)?;
    let tests = if text.trim_start().starts_with('<') {
        junit::parse(&text)
    } else {
        let stem = Path::new(path).file_stem().unwrap_or_default().to_string_lossy();
        // TAP has no groups. A file's name stands in, unless it has a number, which may be a time or a process's.
        let group = if stem.contains(|c: char| c.is_ascii_digit()) { "" } else { &stem };
        tap::parse(&text).map(|cases| cases.into_iter().map(|case| TestCase { group: group.into(), case }).collect())
    };
    tests.map_err(|why| ReportError::Malformed { path: path.into(), why })
}

/// The letters and digits of a name from its end, since writers differ in how they join it to its groups.
fn backwards(name: &str) -> String {
    name.chars().rev().filter(|c| c.is_alphanumeric()).collect()
}

fn located(tree: &Tree, report: Vec<TestCase>) -> Vec<Case> {
    let mut cases = Vec::new();
    for tests in report.chunk_by(|one, next| one.group == next.group) {
        let group = &tests[0].group;
        let file_of_group = file_of_class(tree, group);
        for TestCase { case, .. } in tests {
            let given = case.file.as_ref().and_then(|file| tree.relative(file)).filter(|file| tree.has_file(file));
            let file = given.or_else(|| file_of_group.clone());
            let says_nothing_more = group.is_empty() || case.name.starts_with(group) || file.as_ref() == Some(group);
            let name = if says_nothing_more { case.name.clone() } else { format!("{group} > {}", case.name) };
            cases.push(Case { file, name, ..case.clone() });
        }
    }
    cases
}

/// The one source file that a class such as `com.example.CartTest$Empty` can be in.
fn file_of_class(tree: &Tree, class: &str) -> Option<String> {
    if tree.has_file(class) {
        return tree.relative(class);
    }
    let stem = format!("/{}", class.split('$').next()?.replace('.', "/"));
    let mut files = tree.files().iter().filter(|file| {
        file.rsplit_once('.').is_some_and(|(rest, extension)| {
            ["java", "kt", "scala", "groovy"].contains(&extension) && rest.ends_with(&stem)
        })
    });
    files.next().filter(|_| files.next().is_none()).cloned()
}
