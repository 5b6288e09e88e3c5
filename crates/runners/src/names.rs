//! Makes a test's name the same in every worktree and run, and its message short.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use shipwheel_core::events::{TestId, TestResult, TestStatus};
use shipwheel_core::text::{head, is_control, one_line, short_fingerprint, shortened};

use crate::case::Case;

const MAX_NAME_BYTES: usize = 300;
const MAX_MESSAGE_BYTES: usize = 1200;

/// What differs from run to run in the names of parametrised tests. Tests that differ in nothing else become one.
static VARYING: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let patterns = [
        (r#"(/private)?/(tmp|var/tmp|var/folders)/[^\s'"\])]+"#, "<temp>"),
        (r"0x[0-9a-f]{9,12}(?-u:\b)", "<address>"),
        (r"[0-9a-f]{8}-[0-9a-f]{4}-[47][0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}", "<uuid>"),
        (r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T _][0-9]{2}:[0-9]{2}:[0-9]{2}\.[0-9]{3,}", "<time>"),
        (r"(?-u:\b)(1[7-9]|2[01])[0-9]{8}([0-9]{3}|\.[0-9]+)(?-u:\b)", "<time>"),
        (r"([a-z])@[0-9a-f]{6,8}(?-u:\b)", "$1@<hash>"),
        (r"(?-u:\b)(seed[ =:_]+)[0-9]{5,}", "$1<seed>"),
        (r"(localhost|127\.0\.0\.1):[3-6][0-9]{4}", "$1:<port>"),
    ];
    patterns.map(|(pattern, replacement)| (Regex::new(pattern).unwrap(), replacement)).into()
});
static COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b(\[[0-9;]*m|\(B)").unwrap());

pub fn without_colour(text: &str) -> String {
    COLOUR.replace_all(text, "").into_owned()
}

pub struct Names {
    /// Longest first, since one may end with another.
    roots: Vec<String>,
}

impl Names {
    pub fn new(roots: &[&Path]) -> Names {
        let absolute = roots.iter().filter(|root| root.is_absolute());
        let mut roots: Vec<_> =
            absolute.map(|root| root.display().to_string().trim_end_matches('/').to_owned()).collect();
        roots.sort_by_key(|root| Reverse(root.len()));
        Names { roots }
    }

    pub fn result_of(&self, case: Case) -> TestResult {
        let message = if case.status == TestStatus::Failed { self.message(&case.message) } else { String::new() };
        TestResult { id: TestId { file: case.file, name: self.name(&case.name) }, status: case.status, message }
    }

    fn name(&self, name: &str) -> String {
        let mut name = self.without_root(name);
        for (pattern, replacement) in VARYING.iter() {
            name = pattern.replace_all(&name, *replacement).into_owned();
        }
        if name.contains(is_control) {
            name = one_line(&name);
        }
        if name.len() > MAX_NAME_BYTES {
            name = format!("{}… {}", head(&name, MAX_NAME_BYTES), short_fingerprint(&name));
        }
        name
    }

    fn message(&self, message: &str) -> String {
        let message = self.without_root(message);
        let is_a_librarys_frame = |line: &&str| {
            line.trim_start().starts_with("at ")
                && ["node_modules/", "node:", "<anonymous>)"].iter().any(|place| line.contains(place))
        };
        let lines: Vec<_> = message.lines().filter(|line| !is_a_librarys_frame(line)).collect();
        let text = lines.join("\n").replace(|c| is_control(c) && c != '\n' && c != '\t', "");
        shortened(text.trim(), MAX_MESSAGE_BYTES)
    }

    fn without_root(&self, text: &str) -> String {
        let plain = without_colour(text);
        self.roots.iter().fold(plain, |text, root| {
            text.replace(&format!("file://{root}/"), "").replace(&format!("{root}/"), "").replace(root, ".")
        })
    }
}
