//! Targets of make and just, and the scripts that CI runs. One that only wraps a detected runner is passed over.

use std::collections::{BTreeMap, BTreeSet};

use shipwheel_core::text::{among, shell_argument};

use crate::detect::commands::{Commands, Found, all_of};
use crate::workspace::ci_commands::Ci;
use crate::workspace::tree::{Folder, words};

const RUNNERS: [(&str, &[&str]); 2] =
    [("make", &["GNUmakefile", "makefile", "Makefile"]), ("just", &["justfile", "Justfile", ".justfile"])];
/// Suites that need more than a clone and its packages.
const SPECIAL: &str = "bench browser cov coverage docker e2e fuzz install memcheck release sudo valgrind watch";
/// Commands that test nothing, whatever they name.
const CHORES: &str = "black cd codecov cp echo export find flake8 if isort mkdir mypy pip printf pylint rm ruff set";

/// Each target, with its prerequisites and the lines of its recipe.
struct Targets(BTreeMap<String, (Vec<String>, Vec<String>)>);

pub fn detect<'a>(top: &Folder<'a>, ci: &Ci, found: &[Found]) -> Vec<Found<'a>> {
    let runners: Vec<_> =
        found.iter().filter(|it| it.commands.test.is_some()).flat_map(|it| it.runners).copied().collect();
    let mut all = Vec::new();
    for (program, names) in RUNNERS {
        let Some(text) = top.first_of(names).map(|name| top.read(name)) else { continue };
        all.push(of_runner(program, &text, ci, &runners));
    }
    all.push(Commands { test: scripts_in_ci(top, ci, &runners), ..Commands::default() });
    all.into_iter().map(|commands| Found { folder: top.clone(), commands, runners: &[], extensions: "" }).collect()
}

fn of_runner(program: &str, text: &str, ci: &Ci, runners: &[&str]) -> Commands {
    let targets = Targets::parse(text);
    let first_of = |names: &[&'static str]| names.iter().copied().find(|name| targets.0.contains_key(*name));
    let is_suite = |name: &&str| {
        let parts = || name.split(['-', '_']);
        targets.0.contains_key(*name)
            && (name.contains("test") || *name == "check" && runners.is_empty())
            && !parts().any(|part| among(part, SPECIAL))
    };
    let mut suites: BTreeSet<_> = ci.arguments(program).flatten().map(String::as_str).filter(is_suite).collect();
    // Where CI runs CTest and never this, the target is a leftover or a demonstration.
    let is_abandoned = runners.contains(&"ctest") && ci.runs("ctest") && !ci.runs(program);
    suites.extend(first_of(&["test", "check", "tests"]).filter(|_| !is_abandoned));
    let implied: BTreeSet<_> = suites.iter().flat_map(|name| targets.needed_by(name).into_iter().skip(1)).collect();
    suites.retain(|name| !implied.contains(name) && !only_wraps(&targets.recipe(name), runners));
    let command = |name: &str| format!("{program} {}", shell_argument(name));
    let text = text.to_lowercase();
    let is_beside_others = runners.iter().any(|it| text.contains(it));
    let is_a_wrapper = is_abandoned || suites.is_empty() && is_beside_others;
    if is_a_wrapper {
        return Commands::default();
    }
    // A lint that CI never runs may not have passed for years.
    let is_linted = ci.commands().next().is_none()
        || ci.arguments(program).flatten().any(|name| targets.needed_by(name).contains(&"lint"));
    // Beside a language's own tools, `build` often makes a release and `lint` needs tools that nothing installs.
    Commands {
        build: first_of(&["build", "all"]).filter(|_| !is_beside_others).map(command),
        lint: first_of(&["lint"]).filter(|_| !is_beside_others && is_linted).map(command),
        test: all_of(suites.into_iter().map(|name| Some(command(name)))),
        ..Commands::default()
    }
}

/// Whether these lines run a detected runner, and no other tests.
fn only_wraps(lines: &[String], runners: &[&str]) -> bool {
    let commands =
        lines.iter().flat_map(|line| line.split("&&")).flat_map(|line| line.split(';')).map(str::to_lowercase);
    let (wrapping, others): (Vec<_>, Vec<_>) = commands.partition(|line| runners.iter().any(|it| line.contains(it)));
    let runs_tests = |line: &String| {
        let line = line.trim().trim_start_matches(['@', '-']);
        let is_chore = line.starts_with(['#', '[']) || words(line).take(4).any(|it| among(it, CHORES));
        line.contains("test") && !is_chore && !line.starts_with("test ") && !line.contains("cover")
    };
    !wrapping.is_empty() && !others.iter().any(runs_tests)
}

fn scripts_in_ci(top: &Folder, ci: &Ci, runners: &[&str]) -> Option<String> {
    let mut commands = BTreeSet::new();
    for command in ci.commands() {
        let script = if among(&command[0], "bash sh") { command.get(1) } else { command.first() };
        let Some(path) = script.map(|word| word.trim_start_matches("./")) else { continue };
        if !top.has(path) || !path.contains("test") || command.iter().any(|word| word.contains(['$', '>', '{'])) {
            continue;
        }
        let text = top.read(path);
        let is_special = words(&text).any(|word| among(word, "docker sudo"))
            || path.split(['/', '-', '_', '.']).any(|part| among(part, SPECIAL));
        if !is_special && !only_wraps(&text.lines().map(String::from).collect::<Vec<_>>(), runners) {
            commands.extend(shlex::try_join(command.iter().map(String::as_str)));
        }
    }
    all_of(commands.into_iter().map(Some))
}

impl Targets {
    fn parse(text: &str) -> Self {
        let mut targets = BTreeMap::<String, (Vec<String>, Vec<String>)>::new();
        let mut current = Vec::new();
        for line in text.replace("\\\n", " ").lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')) {
            if line.starts_with(['\t', ' ']) {
                current.iter().for_each(|name: &String| targets.entry(name.clone()).or_default().1.push(line.into()));
                continue;
            }
            let Some((names, rest)) = rule_in(line) else { continue };
            let (needs, recipe) = rest.split_once(';').unwrap_or((rest, ""));
            current = names.split_whitespace().map(|name| name.trim_start_matches('@').to_owned()).collect();
            for name in &current {
                let target = targets.entry(name.clone()).or_default();
                target.0.extend(needs.split_whitespace().map(String::from));
                target.1.push(recipe.into());
            }
        }
        Self(targets)
    }

    /// The target itself, then all that it needs.
    fn needed_by<'a>(&'a self, name: &'a str) -> Vec<&'a str> {
        let mut all = vec![name];
        let mut next = 0;
        while let Some(name) = all.get(next) {
            let needs = self.0.get(*name).into_iter().flat_map(|(needs, _)| needs);
            let new: Vec<_> = needs.map(String::as_str).filter(|need| !all.contains(need)).collect();
            all.extend(new);
            next += 1;
        }
        all
    }

    fn recipe(&self, name: &str) -> Vec<String> {
        self.needed_by(name)
            .into_iter()
            .filter_map(|name| self.0.get(name))
            .flat_map(|(_, lines)| lines.clone())
            .collect()
    }
}

/// What stands before and after the colon, unless the line sets a variable.
fn rule_in(line: &str) -> Option<(&str, &str)> {
    let (names, rest) = line.split('#').next()?.split_once(':')?;
    // A recipe of just may have parameters with defaults, as in `test filter="":`.
    let is_parameter = |word: &str| word.contains("=\"") || word.contains("='");
    let assigns =
        names.split_whitespace().enumerate().any(|(at, word)| word.contains('=') && (at == 0 || !is_parameter(word)));
    (!assigns && !rest.trim_start_matches(':').starts_with('=')).then_some((names, rest))
}
