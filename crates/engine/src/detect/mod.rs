//! Check commands inferred from a project's tracked files, and from what its CI runs.
//!
//! A guess must not turn a healthy base red, so nothing stricter is asked for than the project asks of itself. Where
//! it has several suites, all of them run, but for nested ones that neither this machine nor its CI can run.

mod commands;
mod languages;
mod native;
mod node;
mod python;
mod tasks;
#[cfg(test)]
mod tests;
mod unrun;
mod usual;

use std::collections::BTreeSet;

use shipwheel_agents::Environment;
use shipwheel_core::text::among;

pub use self::unrun::{suggested_setting, vet};
use crate::Result;
use crate::config::Checks;
use crate::detect::commands::{Commands, Found, all_of};
use crate::git::Repo;
use crate::workspace::ci_commands::Ci;
use crate::workspace::python::{find_projects, redirect};
use crate::workspace::tree::{Folder, Tree, simple_commands};

/// How many folders down a project is looked for.
const DEPTH: usize = 3;

struct Ecosystem {
    /// The commands by which a recipe or a script shows that it runs these tests.
    runners: &'static [&'static str],
    /// Of its test files.
    extensions: &'static str,
    detect: fn(&Folder, &Ci) -> Option<Commands>,
    /// Whether the checks of the first folder take in the second, which lies below it.
    includes: fn(&Folder, &Folder) -> bool,
}

const fn ecosystem(
    runners: &'static [&'static str],
    extensions: &'static str,
    detect: fn(&Folder, &Ci) -> Option<Commands>,
) -> Ecosystem {
    Ecosystem { runners, extensions, detect, includes: |_, _| true }
}

const JAVASCRIPT: &str = "cjs js jsx mjs mts ts tsx";
const JVM: &str = "groovy java kt scala";
const NATIVE: &str = "c cc cpp cxx";

const ECOSYSTEMS: &[Ecosystem] = &[
    Ecosystem { includes: languages::is_in_cargo_workspace, ..ecosystem(&["cargo"], "rs", languages::cargo) },
    Ecosystem { includes: node::is_member, ..ecosystem(node::RUNNERS, JAVASCRIPT, node::detect) },
    ecosystem(&["deno test", "deno task"], JAVASCRIPT, languages::deno),
    Ecosystem { includes: python::is_member, ..ecosystem(python::RUNNERS, "py", python::detect) },
    Ecosystem { includes: |_, _| false, ..ecosystem(&["go test", "(go) test", "gotest"], "go", languages::go) },
    ecosystem(&["mvn"], JVM, languages::maven),
    ecosystem(&["gradle"], JVM, languages::gradle),
    Ecosystem { includes: |_, _| false, ..ecosystem(&["rake", "rspec"], "rb", languages::ruby) },
    ecosystem(&["composer", "phpunit", "pest"], "php", languages::composer),
    ecosystem(&["mix test"], "exs", languages::mix),
    ecosystem(&["dotnet test"], "cs fs", languages::dotnet),
    ecosystem(&["ctest"], NATIVE, native::cmake),
    ecosystem(&["meson test"], NATIVE, native::meson),
];

/// Sets the commands that the project calls for, unless some are configured, and notes what else a run must know.
pub fn fill(checks: &mut Checks, repo: &Repo, env: &Environment) -> Result<()> {
    let mut files = repo.git.call(["ls-files", "-z"]).fields()?;
    if files.is_empty() {
        // `init` may come before the first commit.
        files = repo.git.call(["ls-files", "-z", "--others", "--exclude-standard"]).fields()?;
    }
    fill_from(checks, &Tree::new(&repo.checkout, files), env);
    Ok(())
}

fn fill_from(checks: &mut Checks, tree: &Tree, env: &Environment) {
    let top = tree.folder("");
    let ci = Ci::of(&top);
    let mut found = Vec::new();
    for ecosystem in ECOSYSTEMS.iter().filter(|it| checks.is_empty() || it.extensions == "py") {
        found.extend(projects(ecosystem, &top, &ci));
    }
    let (mut found, passed_over) = without_bystanders(found, &ci, env);
    let own_setup = checks.setup.clone().unwrap_or_default();
    if checks.is_empty() {
        found.extend(tasks::detect(&top, &ci, &found));
        let joined = |pick: fn(&Commands) -> &Option<String>| {
            all_of(found.iter().map(|it| Some(it.folder.run(pick(&it.commands).as_ref()?))))
        };
        checks.setup = checks.setup.take().or_else(|| joined(|commands| &commands.setup));
        checks.lint_fix = checks.lint_fix.take().or_else(|| joined(|commands| &commands.lint_fix));
        checks.build = joined(|commands| &commands.build);
        checks.lint = joined(|commands| &commands.lint);
        checks.test = joined(|commands| &commands.test);
        checks.detected = !checks.is_empty();
    }
    if checks.detected || checks.test.is_none() {
        let run = if checks.detected { &found[..] } else { &[] };
        let extensions: Vec<_> = ECOSYSTEMS.iter().map(|ecosystem| ecosystem.extensions).collect();
        checks.unrun_tests = unrun::find(&top, run, &extensions.join(" "));
        let offer = usual::offer(&top, &checks.unrun_tests, &passed_over);
        checks.suggested_setup = offer.setup;
        checks.suggested_test = offer.test;
        // Tests may lie among the code, in files that no name gives away.
        for prefix in passed_over.iter().map(|it| &it.folder.prefix) {
            if !checks.unrun_tests.iter().any(|file| file.starts_with(prefix)) {
                checks.unrun_tests.push(prefix.clone());
            }
        }
    }
    let python: Vec<_> = found.iter().filter(|it| it.extensions == "py").map(|it| it.folder.clone()).collect();
    checks.python = find_projects(&python, &top, &own_setup, checks, env);
    let Checks { setup, build, lint, lint_fix, test, python, .. } = checks;
    [setup, build, lint, lint_fix, test].into_iter().flatten().for_each(|command| redirect(command, python));
}

/// Beside a suite at the top, a nested project of another ecosystem is often a binding or an app's shell, whose tools
/// the user lacks. Gives the projects to check, and the suites that are passed over for that reason.
fn without_bystanders<'a>(found: Vec<Found<'a>>, ci: &Ci, env: &Environment) -> (Vec<Found<'a>>, Vec<Found<'a>>) {
    let at_top = || found.iter().filter(|it| it.folder.prefix.is_empty());
    let has_suite = at_top().any(|it| it.commands.test.is_some());
    let own: Vec<_> = at_top().map(|it| it.runners).collect();
    // Maven and Gradle have wrappers, `mvnw` and `gradlew`.
    let is_in_ci = |runner: &&str| ci.runs(runner.trim()) || ci.mentions(&format!("{runner}w"));
    let is_checked = |it: &Found| {
        !has_suite || own.contains(&it.runners) || it.runners.iter().any(is_in_ci) || can_run(&it.commands, env)
    };
    let (checked, mut passed_over): (Vec<_>, Vec<_>) = found.into_iter().partition(is_checked);
    passed_over.retain(|it| it.commands.test.is_some());
    (checked, passed_over)
}

/// Whether it has tests, and the program that starts them is installed.
fn can_run(commands: &Commands, env: &Environment) -> bool {
    let Some(test) = &commands.test else { return false };
    let first = simple_commands(commands.setup.as_ref().unwrap_or(test)).into_iter().next().unwrap_or_default();
    let program = match first.as_slice() {
        [_, wrapper, ..] if among(wrapper, "gradlew mvnw") => "java",
        [program, ..] if program == "python" => "python3",
        [program, ..] => program,
        [] => return false,
    };
    env.find_program(program).is_some()
}

/// Each folder that is a project of this kind, and no part of one above it.
fn projects<'a>(ecosystem: &Ecosystem, top: &Folder<'a>, ci: &Ci) -> Vec<Found<'a>> {
    let mut found: Vec<Found> = Vec::new();
    for folder in candidates(top) {
        let above: Vec<_> = found.iter().filter(|it| folder.prefix.starts_with(&it.folder.prefix)).collect();
        if above.iter().any(|it| (ecosystem.includes)(&it.folder, &folder)) {
            continue;
        }
        let Some(commands) = (ecosystem.detect)(&folder, ci) else { continue };
        // Further in, a manifest without tests is more often a tool than a part of the product.
        let is_near = above.is_empty() && folder.prefix.matches('/').count() <= 1;
        if commands.test.is_some() || is_near && (commands.build.is_some() || commands.lint.is_some()) {
            found.push(Found { folder, commands, runners: ecosystem.runners, extensions: ecosystem.extensions });
        }
    }
    found
}

/// Outer folders come before inner ones.
fn candidates<'a>(top: &Folder<'a>) -> Vec<Folder<'a>> {
    let folders = top.product_files().flat_map(|file| file.match_indices('/').take(DEPTH).map(|(end, _)| &file[..end]));
    let names: BTreeSet<_> = folders.collect();
    let names = names.into_iter().filter(|name| !name.split('/').any(|part| among(part, unrun::TEST_FOLDERS)));
    [top.clone()].into_iter().chain(names.map(|name| top.child(name))).collect()
}
