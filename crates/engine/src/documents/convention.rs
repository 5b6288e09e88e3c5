//! How a project writes its commit messages, in as few words as show it.

use shipwheel_core::ids::Oid;
use shipwheel_core::text::{decode, first_line, one_line, shortened};

use crate::Result;
use crate::git::Repo;

const SUBJECTS: usize = 4;
const SUBJECT_BYTES: usize = 72;
const SETTINGS_BYTES: usize = 700;
/// How the names of commitlint's files start. gitlint's is the last.
const SETTINGS: [&str; 3] = [".commitlintrc", "commitlint.config.", ".gitlint"];

/// The latest subjects that people wrote on `base`, and the settings of its message linter.
pub fn commit_convention(repo: &Repo, base: &Oid) -> Result<String> {
    let commits = repo.latest_by_people(base, SUBJECTS)?;
    let subjects = commits.iter().filter_map(|commit| first_line(&commit.message));
    let mut lines: Vec<_> = subjects.map(|subject| shortened(&subject, SUBJECT_BYTES)).collect();
    lines.dedup();
    for name in repo.git.call(["ls-tree", "-z", "--name-only", "--full-tree", base.as_str()]).fields()? {
        let text = || repo.read(&format!("{base}:{name}")).map(|bytes| decode(&bytes.unwrap_or_default()));
        let settings = match name.as_str() {
            "package.json" => text()?.ok().and_then(|text| in_manifest(&text)),
            _ if SETTINGS.iter().any(|start| name.starts_with(start)) => text()?.ok(),
            _ => None,
        };
        lines.extend(settings.map(|text| format!("\n{name}:\n{}", shortened(&compact(&text), SETTINGS_BYTES))));
    }
    Ok(lines.join("\n"))
}

fn in_manifest(text: &str) -> Option<String> {
    let manifest: serde_json::Value = serde_json::from_str(text).ok()?;
    Some(format!("commitlint: {}", manifest.get("commitlint")?))
}

/// Without comments and layout.
fn compact(text: &str) -> String {
    let is_comment = |line: &&str| ["//", "#", "/*", "*"].iter().any(|start| line.trim_start().starts_with(start));
    one_line(&text.lines().filter(|line| !is_comment(line)).collect::<Vec<_>>().join(" "))
}
