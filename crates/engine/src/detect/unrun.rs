//! Tests that no check runs. A change that breaks them would land.

use shipwheel_core::text::among;

use crate::config::{Checks, PROJECT_FILE};
use crate::detect::commands::{Found, all_of};
use crate::detect::usual;
use crate::workspace::tree::{Folder, is_of_the_product};
use crate::{Error, Result};

pub const TEST_FOLDERS: &str = "__tests__ spec t test testing tests";
const MOST_NAMED: usize = 3;

/// `extensions` are those of every ecosystem.
pub fn find(top: &Folder, run: &[Found], extensions: &str) -> Vec<String> {
    let is_run = |file: &str, extension: &str| {
        let mut suites = run.iter().filter(|it| it.commands.test.is_some() && file.starts_with(&it.folder.prefix));
        suites.any(|suite| {
            let is_its_kind = suite.extensions.is_empty() || among(extension, suite.extensions);
            // Any runner may call a script, or use a file of another kind in its own folder of tests as data.
            let inner = &file[suite.folder.prefix.len()..];
            let first = inner.split('/').next().unwrap_or_default();
            let may_use = among(first, TEST_FOLDERS) && (extension == "sh" || inner.matches('/').count() > 1);
            (is_its_kind || may_use) && !suite.commands.left_out.iter().any(|prefix| file.starts_with(prefix))
        })
    };
    let is_unrun = |file: &&str| {
        let extension = file.rsplit_once('.').map_or("", |(_, extension)| extension);
        let is_code = among(extension, extensions) || usual::is_known(extension);
        is_code && looks_like_a_test(file) && !is_run(file, extension)
    };
    // A folder such as `tools` is no part of the product, but a command that leaves it out must say so.
    let left_out = || run.iter().flat_map(|it| &it.commands.left_out);
    let counts = |file: &&str| {
        is_of_the_product(file) || left_out().filter_map(|it| file.strip_prefix(it.as_str())).any(is_of_the_product)
    };
    top.files().filter(counts).filter(is_unrun).map(String::from).collect()
}

/// Android Studio puts these into every new app.
pub fn is_template(file: &str) -> bool {
    file.contains("/ExampleUnitTest.") || file.contains("/ExampleInstrumentedTest.")
}

/// Whether its language's convention makes it a test. `ab-test.ts` and `openapi_spec.py` only look like one.
fn is_surely_a_test(file: &str) -> bool {
    let (folders, name) = file.rsplit_once('/').unwrap_or(("", file));
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let is_script = among(extension, "cjs js jsx mjs mts ts tsx");
    let is_by_convention = folders.split('/').any(|folder| among(folder, "__tests__ test tests Tests"))
        || among(extension, "bats t")
        || among(stem, "test tests")
        || stem.ends_with(".test")
        || stem.ends_with(".spec")
        || stem.ends_with("_spec") && among(extension, "lua rb sh")
        || (stem.starts_with("test_") || stem.ends_with("_test")) && !is_script;
    is_by_convention && !is_template(file)
}

fn looks_like_a_test(file: &str) -> bool {
    let mut parts = file.rsplit('/');
    let stem = parts.next().and_then(|name| name.rsplit_once('.')).map_or("", |(stem, _)| stem);
    stem.split(['.', '_', '-']).any(|word| among(word, "test tests spec"))
        || stem.ends_with("Test")
        || stem.ends_with("Tests")
        || parts.next().is_some_and(|folder| among(folder, TEST_FOLDERS))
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
    let is_untested = checks.detected && checks.test.is_none() && tests.iter().any(|file| is_surely_a_test(file));
    if is_untested { Err(Error::refused(problem, hint)) } else { Ok(Some(problem)) }
}

/// A line for `[checks]` that adds the tests which no check runs.
pub fn suggested_setting(checks: &Checks) -> String {
    // Setting one command turns detection off for all of them.
    let detected = |command: &Option<String>| command.clone().filter(|_| checks.detected);
    let mut setup = detected(&checks.setup);
    if checks.detected || checks.setup.is_none() {
        setup = all_of([setup, checks.suggested_setup.clone()]);
    }
    let kept = [
        ("setup", setup),
        ("build", detected(&checks.build)),
        ("lint", detected(&checks.lint)),
        ("lint_fix", detected(&checks.lint_fix)),
    ];
    let kept = kept.into_iter().filter_map(|(key, command)| Some((key, command?)));
    let test = checks.suggested_test.clone().unwrap_or_else(|| "YOUR COMMAND".into());
    let test = checks.test.as_ref().map_or(test.clone(), |others| format!("{others} && {test}"));
    let lines = kept.chain([("test", test)]).map(|(key, command)| format!("{key} = {}", serde_json::json!(command)));
    lines.collect::<Vec<_>>().join("\n")
}
