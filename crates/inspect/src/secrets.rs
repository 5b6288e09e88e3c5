//! Private keys, tokens and `.env` files that a change adds.

use std::collections::HashSet;

use shipwheel_core::text::head;
use shipwheel_core::tokens;

use super::{FileChange, among, paths};

/// What the engine puts in a file in place of one of the user's own secrets. It is no more allowed to land.
pub const SECRET_MARK: &str = concat!("[a secret was ", "removed here]");
/// How far after its header a key's body is looked for, past any `Proc-Type` lines.
const KEY_PREAMBLE_BYTES: usize = 300;

struct Secret<'a> {
    line: usize,
    kind: &'static str,
    value: &'a str,
}

/// Where each added secret is and of what kind. One that the change only moves is not added.
pub fn added(changes: &[FileChange]) -> Vec<String> {
    let mut old = None;
    let mut report = Vec::new();
    for change in changes {
        let path = &change.path;
        if change.after.is_some() && is_env_file(path) && !(change.before.is_some() && is_env_file(change.old_path())) {
            report.push(format!("{path}: an environment file"));
        }
        let shows_placeholders = paths::is_documentation(path) || is_sample(path);
        for Secret { line, kind, value } in find(change.new_text()) {
            let old: &HashSet<_> = old.get_or_insert_with(|| {
                changes.iter().flat_map(|change| find(change.old_text())).map(|secret| secret.value).collect()
            });
            let lower = value.to_ascii_lowercase();
            let placeholder = shows_placeholders && (lower.contains("xxxxxxxx") || lower.contains("your"));
            if !old.contains(value) && !placeholder && !value.ends_with("EXAMPLE") {
                report.push(format!("{path}:{line}: {kind}"));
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

/// `text` without the tokens and private keys in it.
pub fn mask_secrets(text: &str) -> String {
    let mut masked = text.to_owned();
    for Secret { value, .. } in find(text) {
        masked = masked.replace(value, "[redacted]");
    }
    // What identifies a key is only the first line of its body.
    let body = "(?s)(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----).{0,300}?\\[redacted\\].*?(-----END |$)";
    match (masked != text).then(|| regex::Regex::new(body).ok()).flatten() {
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
            found.push(Secret { line: index + 1, kind: "a private key", value });
        }
        found.extend(tokens::find(line).map(|token| Secret { line: index + 1, kind: token.kind, value: token.value }));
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
