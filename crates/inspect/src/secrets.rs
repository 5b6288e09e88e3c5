//! Private keys, tokens and `.env` files that a change adds.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use shipwheel_core::text::{among, fingerprint, head};
use shipwheel_core::tokens;

use crate::change::FileChange;
use crate::{kinds, paths};

/// What the engine puts in a file in place of one of the user's own secrets. Like the secret, it must not land.
pub const SECRET_MARK: &str = concat!("[a secret was ", "removed here]");
/// How far after its header a key's body is looked for, past any `Proc-Type` lines.
const KEY_PREAMBLE_BYTES: usize = 300;
const KEY_BYTES: usize = 8000;
/// Shorter runs of printable bytes are chance.
const SHORTEST_RUN: usize = 8;

struct Secret<'a> {
    line: usize,
    kind: &'static str,
    value: &'a str,
    /// All of it. Keys of one type may share the first line of their body, which is their `value`.
    whole: &'a str,
}

impl Secret<'_> {
    /// The same however the lines of a key are wrapped, indented or quoted.
    fn identity(&self) -> String {
        fingerprint(self.whole.replace("\\n", "").replace(|c: char| !c.is_ascii_alphanumeric(), ""))
    }
}

/// Where each added secret is and of what kind. One that the change only moves is not added.
///
/// Each line ends in a digest of the value, so that a waiver does not cover another value in the same place.
pub fn added(changes: &[FileChange]) -> Vec<String> {
    let mut old = None;
    let mut report = Vec::new();
    for change in changes {
        let path = &change.path;
        if adds_environment(change) {
            report.push(format!("{path}: an environment file, digest {}", fingerprint(searched(change)[1])));
        }
        let shows_placeholders = kinds::is_documentation(path) || is_sample(path);
        for secret in find(searched(change)[1]) {
            let Secret { line, kind, value, .. } = secret;
            let old: &HashSet<_> = old.get_or_insert_with(|| {
                changes.iter().flat_map(|change| find(searched(change)[0])).map(|secret| secret.identity()).collect()
            });
            let identity = secret.identity();
            let lower = value.to_ascii_lowercase();
            let placeholder = shows_placeholders && (lower.contains("xxxxxxxx") || lower.contains("your"));
            if !old.contains(&identity) && !placeholder && !value.ends_with("EXAMPLE") {
                report.push(format!("{path}:{line}: {kind}, digest {identity}"));
            }
        }
        let marks = |text: &str| text.matches(SECRET_MARK).count();
        if marks(change.new_text()) > marks(change.old_text()) {
            report.push(format!("{path}: one of the user's own, where it now says {SECRET_MARK}"));
        }
    }
    report.dedup();
    report
}

/// The text of each side, be it a binary file or not.
fn searched(change: &FileChange) -> [&str; 2] {
    let [before, after] = &change.printable;
    [
        if before.is_empty() { change.old_text() } else { before },
        if after.is_empty() { change.new_text() } else { after },
    ]
}

/// The runs of text in a binary file, a line each. Text in UTF-16 counts.
pub fn printable(bytes: &[u8]) -> String {
    let is_utf16 = bytes.starts_with(&[0xff, 0xfe]) || bytes.starts_with(&[0xfe, 0xff]);
    let narrowed: Vec<u8>;
    let bytes = if is_utf16 {
        narrowed = bytes.iter().copied().filter(|&byte| byte != 0).collect();
        &narrowed
    } else {
        bytes
    };
    let runs = bytes.split(|byte| !matches!(byte, b' '..=b'~')).filter(|run| run.len() >= SHORTEST_RUN);
    runs.filter_map(|run| str::from_utf8(run).ok()).collect::<Vec<_>>().join("\n")
}

/// A new `.env` file is somebody's own, unless it is made for tests. Then it counts only for a secret in it.
fn adds_environment(change: &FileChange) -> bool {
    if change.after.is_none() || !is_env_file(&change.path) {
        return false;
    }
    let words: Vec<_> = paths::name(&change.path).split('.').collect();
    let is_for_tests = words.iter().any(|word| among(word, "test testing ci e2e")) && !words.contains(&"local");
    let [before, after] = searched(change);
    let known: HashSet<_> = before.lines().collect();
    let is_new = change.before.is_none() || !is_env_file(change.old_path());
    (is_new && !is_for_tests) || after.lines().any(|line| !known.contains(line) && sets_a_credential(line))
}

/// Whether a line of a `.env` file has a password that does not look made up.
fn sets_a_credential(line: &str) -> bool {
    static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
        let named =
            r#"(?:key|secret|token|passw(?:or)?d|pass|pwd|credentials?|auth|dsn)(?:_base)?\s*=\s*["']?([^\s"']{8,})"#;
        Regex::new(&format!(r"(?i){named}|://[^\s:/@]*:([^\s@]{{4,}}@[^\s:/]+\.[^\s:/]+)")).unwrap()
    });
    let made_up =
        "test dummy fake example changeme change-me placeholder mock secret password local 127.0.0.1 xxx 123456 $";
    CREDENTIAL.captures_iter(line).filter_map(|found| found.get(1).or(found.get(2))).any(|value| {
        let value = value.as_str().to_lowercase();
        !made_up.split(' ').any(|word| value.contains(word))
    })
}

/// `text` without the tokens and private keys in it.
pub fn mask_secrets(text: &str) -> String {
    let mut masked = text.to_owned();
    for Secret { value, .. } in find(text) {
        masked = masked.replace(value, "[redacted]");
    }
    // What identifies a key is only the first line of its body.
    let body = "(?s)(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----).{0,300}?\\[redacted\\].*?(-----END |$)";
    match (masked != text).then(|| Regex::new(body).ok()).flatten() {
        Some(body) => body.replace_all(&masked, "$1 [redacted] $2").into(),
        None => masked,
    }
}

fn is_sample(path: &str) -> bool {
    paths::name(path).split(['.', '-', '_']).any(|word| among(word, "example sample template tpl dist defaults schema"))
}

pub fn is_env_file(path: &str) -> bool {
    let name = paths::name(path);
    (name == ".env" || name.starts_with(".env.")) && !is_sample(path)
}

fn find(text: &str) -> Vec<Secret<'_>> {
    let mut found = Vec::new();
    let mut offset = 0;
    for (index, line) in text.split_inclusive('\n').enumerate() {
        if let Some(value) = private_key(line, &text[offset..]) {
            let key = head(&text[offset + line.find("-----BEGIN ").unwrap_or(0)..], KEY_BYTES);
            let whole = key.split("-----END").next().unwrap_or(key);
            found.push(Secret { line: index + 1, kind: "a private key", value, whole });
        }
        found.extend(tokens::find(line).map(|token| Secret {
            line: index + 1,
            kind: token.kind,
            value: token.value,
            whole: token.value,
        }));
        offset += line.len();
    }
    found
}

/// What identifies the key that starts on `line`. Code that merely names the header has no body after it.
fn private_key<'a>(line: &'a str, from_line: &'a str) -> Option<&'a str> {
    let begin = line.find("-----BEGIN ")?;
    let header = begin + line[begin..].find("PRIVATE KEY")?;
    let mut runs =
        head(&from_line[header..], KEY_PREAMBLE_BYTES).split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c));
    let body = runs.find(|run| run.len() >= 40);
    let elided = from_line[line.len()..].trim_start().starts_with(['.', '…', '<', '[', '(', '$', '{']);
    let stands_alone = line[..begin].trim().is_empty() && line.trim_end().ends_with("-----") && !elided;
    body.or(stands_alone.then(|| line.trim()))
}
