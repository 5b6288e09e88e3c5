//! Comments and annotations that silence a linter, a type checker or a coverage tool.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use shipwheel_core::text::among;

use crate::change::FileChange;
use crate::held::Policy;
use crate::language::Language;
use crate::report::{Finding, Report, Weakening};
use crate::syntax::{Role, Source, Tree};
use crate::{kinds, paths};

/// What such a comment starts with, and then the rules that it names.
const COMMENTS: &str = r"(?x) (?:\#|//|/\*+|<!--|^\s*\*) \s* (
    (?: (?:eslint|oxlint|stylelint|tslint:|swiftlint:|ktlint|standard:|rubocop:\s*|phpcs:|pylint:\s*|credo:|revive:)-?(?:disable|todo|ignore)[\w:-]*
      | eslint\s+[\w@/-]+:\s*.?(?:off|0) | biome-ignore[\w-]* | deno-lint-ignore[\w-]* | @ts-(?:nocheck|ignore|expect-error)
      | \$FlowFixMe | @noflow | (?:type|pyright|ty|pyrefly):\s*ignore | pyre-(?:ignore|fixme) | pytype:\s*(?:disable|skip-file)
      | mypy:\s*(?:ignore-errors|disable|allow|no-)[\w-]* | pyright:\s*(?:basic|\w+=false) | (?:(?:ruff|flake8):\s*)?(?i:noqa) | \#?nosec | nosemgrep
      | nolint | lint:(?:file-)?ignore | NOLINT\w* | NOSONAR | cppcheck-suppress | shellcheck\s+disable | CHECKSTYLE:OFF | NOPMD
      | @phpstan-ignore[\w-]* | @psalm-suppress | @codeCoverageIgnore\w* | typed:\s*(?:false|ignore)
      | pragma:\s*no\s*(?:cover|branch) | (?:istanbul|c8|v8|node:coverage)\s+(?:ignore|disable)(?:\s\w+)? | :nocov: | LCOV_EXCL_\w+ | coveralls-ignore[\w-]*
    ) (?: [\ :=\[]{1,2} [\w@/.:-]+ (?:,\ ?[\w@/.:-]+)* )? )";
/// Suppressions that are written as code: attributes, annotations and pragmas.
const ANNOTATIONS: &str = r#"(?x) ( \#!?\[ \s* (?:cfg_attr\([^\]]*?)? (?:allow|expect)\( [^)]* | \#\[coverage\(off
    | @(?:file:)? Suppress(?:Warnings|FBWarnings|Lint)? \( [^)]* | \[(?:assembly:\s*)? (?:SuppressMessage\([^)]* | ExcludeFromCodeCoverage)
    | \#pragma\ (?: warning\s*\(?\s*disable | (?:GCC|clang)\ diagnostic\ ignored ) [^\n/]* | \#nullable\ disable
    | @(?:typing\.)?no_type_check | @dialyzer\ .* )"#;

const DEPRECATIONS: &str =
    r#"#[allow(deprecated #[expect(deprecated @SuppressWarnings("deprecation" @Suppress("DEPRECATION""#;

/// One comment or annotation.
struct Suppression<'a> {
    /// The tool and the rules, without layout or the reason given.
    rule: String,
    line: &'a str,
    start: usize,
}

impl Suppression<'_> {
    /// A test may use what is deprecated, or make a wrong call to see it refused. `misuses` are where it does that.
    fn is_what_a_test_is_about(&self, misuses: &[Range<usize>]) -> bool {
        let is_for_its_line = !self.line.starts_with('#')
            && ["type:ignore", "pyright:ignore", "noqa"].iter().any(|rule| self.rule.starts_with(rule));
        self.rule.starts_with("@ts-expect-error")
            || among(&self.rule, DEPRECATIONS)
            || (is_for_its_line && misuses.iter().any(|misuse| misuse.contains(&self.start)))
    }
}

/// The lines of blocks such as `with pytest.raises(…)`.
fn misuses(change: &FileChange) -> Vec<Range<usize>> {
    let text = change.new_text();
    let Some(source) = Language::of(&change.path, text).and_then(|language| Source::parse(language, text)) else {
        return Vec::new();
    };
    let expects_failure = |&at: &usize| source.has(at, Role::Assertion) && source.has(at, Role::SkipItem);
    let blocks = (0..source.statements.len()).filter(expects_failure).map(|at| source.span(at));
    blocks.map(|span| span.start..text[span.end..].find('\n').map_or(text.len(), |rest| span.end + rest)).collect()
}

/// A suppression that the change only moves, within a file or to another, is not new.
pub fn report(changes: &[FileChange], policy: &Policy, report: &mut Report) {
    let is_code = |change: &&FileChange| !kinds::is_fixture(&change.path) && !is_generated(change);
    let changes: Vec<_> = changes.iter().filter(is_code).collect();
    let mut spare: HashMap<String, usize> = HashMap::new();
    let mut added = Vec::new();
    for change in changes {
        let [mut old, mut new] = sides(change);
        if !new.is_empty() && (policy.is_test(&change.path) || change.path.contains(".test-d.")) {
            let misuses = misuses(change);
            new.retain(|found| !found.is_what_a_test_is_about(&misuses));
        }
        // One on an unchanged line is surely the same one.
        new.retain(|found| take(&mut old, |known| known.line == found.line && known.rule == found.rule));
        new.retain(|found| take(&mut old, |known| known.rule == found.rule));
        new.retain(|found| take(&mut old, |known| found.rule.starts_with(&known.rule) && !found.rule.contains(',')));
        old.into_iter().for_each(|known| *spare.entry(known.rule).or_default() += 1);
        added.extend(new.into_iter().map(|found| (change, found)));
    }
    for (change, Suppression { rule, line, .. }) in added {
        match spare.get_mut(&rule) {
            Some(count @ 1..) => *count -= 1,
            _ => show(change, line, report.on(&change.path, Weakening::Silenced).because(rule)),
        }
    }
}

/// Shows a suppression beside the line that it replaces, or above the code that it is about.
fn show(change: &FileChange, line: &str, finding: &mut Finding) {
    let code = line.split(" #").next().and_then(|code| code.split(" //").next()).unwrap_or(line).trim();
    if code != line && change.old_text().lines().any(|old| old.trim() == code) {
        finding.was(code);
    }
    finding.now(line);
    if line.starts_with(['#', '/', '@', '[']) {
        let mut below = change.new_text().lines().skip_while(|other| other.trim() != line).skip(1);
        finding.context(below.find(|other| !other.trim().is_empty()).unwrap_or_default());
    }
}

/// Removes the first that `matches`, and says whether there was none.
fn take(known: &mut Vec<Suppression>, matches: impl Fn(&Suppression) -> bool) -> bool {
    known.iter().position(matches).map(|position| known.remove(position)).is_none()
}

/// The author of a change does not choose a generator's suppressions.
fn is_generated(change: &FileChange) -> bool {
    let says_so =
        |text: &str| text.lines().take(5).any(|line| line.contains("DO NOT EDIT") || line.contains("@generated"));
    says_so(change.old_text()) && says_so(change.new_text())
}

fn sides(change: &FileChange) -> [Vec<Suppression<'_>>; 2] {
    let texts = [(change.old_path(), change.old_text()), (change.path.as_str(), change.new_text())];
    let is_read =
        |path, text| Language::of(path, text).is_some() || ["vue", "svelte", "astro"].contains(&paths::extension(path));
    let found = texts.map(|(path, text)| if is_read(path, text) { candidates(text) } else { Vec::new() });
    let lines = |side: usize| found[side].iter().map(|found| found.line).collect::<Vec<_>>();
    // Most files have none or keep theirs, and need no parsing.
    if lines(0) == lines(1) {
        return [Vec::new(), Vec::new()];
    }
    let mut texts = texts.into_iter();
    found.map(|found| {
        let (path, text) = texts.next().unwrap_or_default();
        let tree =
            Language::of(path, text).filter(|_| !found.is_empty()).and_then(|language| Tree::new(language, text));
        let strings =
            tree.iter().flat_map(|tree| tree.with_role(Role::String).map(|node| tree.nodes[node].span.clone()));
        let strings: Vec<Range<usize>> = strings.collect();
        found.into_iter().filter(|found| !strings.iter().any(|string| string.contains(&found.start))).collect()
    })
}

/// What looks like a suppression. It may be in a string.
fn candidates(text: &str) -> Vec<Suppression<'_>> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!("(?m)(?:{COMMENTS})|(?:{ANNOTATIONS})").replace(r"\w", "[[:word:]]"))
            .expect("the pattern is sound")
    });
    let found = PATTERN.captures_iter(text).filter_map(|found| found.get(1).or(found.get(2)));
    let found = found.map(|found| {
        let start = text[..found.start()].rfind('\n').map_or(0, |end| end + 1);
        let line = text[start..].lines().next().unwrap_or_default().trim();
        let rule = found.as_str().split("reason").next().unwrap_or_default().trim_end_matches([' ', ',', '-', ':']);
        Suppression { rule: rule.split_whitespace().collect(), line, start: found.start() }
    });
    found.collect()
}
