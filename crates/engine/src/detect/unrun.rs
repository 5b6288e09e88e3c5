//! Tests that no check runs. A change that breaks them would land.

use shipwheel_core::text::shell_quoted;

use super::commands::Found;
use crate::config::{Checks, PROJECT_FILE};
use crate::error::{Error, Result};
use crate::tree::{Folder, is_among};

pub const TEST_FOLDERS: &str = "__tests__ spec t test testing tests";
/// For kinds that are not detected, by the extension of their files: the command that is usual for the folder `{}`.
const USUAL: [(&str, &str); 9] = [
    ("bats", "bats -r {}"),
    ("dart", "dart test"),
    ("hs", "cabal test"),
    ("lua", "busted {}"),
    ("py", "python3 -m pytest {}"),
    ("sh", "for test in {}/*.sh; do bash \"$test\" || exit 1; done"),
    ("swift", "swift test"),
    ("t", "prove -lr {}"),
    ("zig", "zig build test"),
];
const MOST_NAMED: usize = 3;

/// `extensions` are those of every ecosystem.
pub fn find(top: &Folder, run: &[Found], extensions: &str) -> Vec<String> {
    let is_run = |file: &str, extension: &str| {
        let mut suites = run.iter().filter(|it| it.commands.test.is_some() && file.starts_with(&it.folder.prefix));
        suites.any(|suite| {
            let is_its_kind = suite.extensions.is_empty() || is_among(suite.extensions, extension);
            // Any runner may call a script, or use a file of another kind in its own folder of tests as data.
            let first = file[suite.folder.prefix.len()..].split('/').next().unwrap_or_default();
            let may_use = is_among(TEST_FOLDERS, first) && (extension == "sh" || file.matches('/').count() > 1);
            (is_its_kind || may_use) && !suite.commands.left_out.iter().any(|prefix| file.starts_with(prefix))
        })
    };
    let is_unrun = |file: &&str| {
        let extension = file.rsplit_once('.').map_or("", |(_, extension)| extension);
        let is_code = is_among(extensions, extension) || USUAL.iter().any(|(known, _)| *known == extension);
        is_code && looks_like_a_test(file) && !is_run(file, extension)
    };
    top.product_files().filter(is_unrun).map(String::from).collect()
}

fn looks_like_a_test(file: &str) -> bool {
    let mut parts = file.rsplit('/');
    let stem = parts.next().and_then(|name| name.rsplit_once('.')).map_or("", |(stem, _)| stem);
    stem.split(['.', '_', '-']).any(|word| is_among("test tests spec", word))
        || stem.ends_with("Test")
        || stem.ends_with("Tests")
        || parts.next().is_some_and(|folder| is_among(TEST_FOLDERS, folder))
}

/// Refuses checks that could verify nothing, and otherwise gives what the user is to be told.
pub fn vet(checks: &Checks) -> Result<Option<String>> {
    let hint =
        format!("name the command that tests this project in {PROJECT_FILE}:\n[checks]\n{}", suggested_setting(checks));
    if checks.is_empty() {
        return Err(Error::refused(
            "no checks are configured and none were detected, so nothing could be verified",
            hint,
        ));
    }
    let tests = &checks.unrun_tests;
    if tests.is_empty() {
        return Ok(None);
    }
    let more = if tests.len() > MOST_NAMED { format!(" and {} more", tests.len() - MOST_NAMED) } else { String::new() };
    let named = tests[..tests.len().min(MOST_NAMED)].join(", ");
    let problem = format!("no check is known to run {named}{more}, so a change that breaks those tests could land");
    if checks.detected && checks.test.is_none() { Err(Error::refused(problem, hint)) } else { Ok(Some(problem)) }
}

/// A line for `[checks]` that adds the tests which no check runs.
pub fn suggested_setting(checks: &Checks) -> String {
    let usual = checks.unrun_tests.iter().find_map(|file| {
        let (_, command) = USUAL.iter().find(|(extension, _)| file.ends_with(&format!(".{extension}")))?;
        let folder = file.rsplit_once('/').map_or(".", |(folder, _)| folder);
        let is_plain = folder.chars().all(|c| c.is_alphanumeric() || "_./".contains(c));
        Some(command.replace("{}", &if is_plain { folder.into() } else { shell_quoted(folder) }))
    });
    // Setting one command turns detection off for all of them.
    let detected = [("setup", &checks.setup), ("build", &checks.build), ("lint", &checks.lint)];
    let kept =
        detected.into_iter().filter(|_| checks.detected).filter_map(|(key, command)| Some((key, command.clone()?)));
    let test = usual.unwrap_or_else(|| "YOUR COMMAND".into());
    let test = checks.test.as_ref().map_or(test.clone(), |others| format!("{others} && {test}"));
    let lines = kept.chain([("test", test)]).map(|(key, command)| format!("{key} = {}", serde_json::json!(command)));
    lines.collect::<Vec<_>>().join("\n")
}
