//! Settings that make a linter, a type checker, a coverage tool or a build check less.
//!
//! Tools name their settings alike, so a setting is judged by the words in its key, whatever the tool.

mod settings;

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use shipwheel_core::text::among;

use self::settings::Setting;
use crate::change::FileChange;
use crate::report::{Report, Weakening};
use crate::syntax::tokens::words;
use crate::{kinds, paths};

/// A file with one of these words in its name is all about checks.
const TOOLS: &str = "bandit biome c8rc checkstyle clang-tidy clippy codecov coveragerc coveralls credo detekt eslint \
    eslintignore eslintrc flake8 golangci jsconfig mypy nycrc oxlintrc phpcs phpstan psalm pylintrc pyrightconfig revive \
    rubocop rubocop_todo ruff shellcheckrc simplecov staticcheck stylelint stylelintrc swiftlint tarpaulin tsconfig tslint";
/// In these, lists and rules count only under a tool's own key.
const PROJECT_FILES: &str = ".editorconfig Cargo.toml Directory.Build.props Package.swift build.gradle build.gradle.kts \
    deno.json deno.jsonc gradle.properties maven.config mix.exs package.json pom.xml pyproject.toml setup.cfg tox.ini";
/// In these, only what is said of coverage counts.
const RUNNER_FILES: &str = "jest.config pytest spec_helper test_helper vite.config vitest.config";
const TOOL_KEYS: &str =
    "bandit basedpyright c8 cov coverage eslint flake8 lint lints mypy nyc pycodestyle pylint pyright ruff ty xo";

/// How a key is spelled without its separators, in lower case.
const STRICT_STARTS: &str = "strict alwaysstrict disallow noimplicit nounused nounchecked nofallthrough noproperty warn \
    exactoptional useunknown checkjs checkuntyped checkcoverage failon haltonfailure abortonerror treatwarnings \
    allwarningsas recommended nullable enablenetanalyzers enforcecodestyle";
const LENIENT_STARTS: &str = "ignoreerrors ignorefailures ignoremissing ignorebuilderrors ignoreduringbuilds testfailureignore \
    allowuntyped allowany allowincomplete allowunreachable allowunused nocheck suppressimplicit suppressexcess disableall \
    disabledbydefault skiptests skipits skipexec";
const THRESHOLDS: &str = "covfailunder failunder minimum minimumcoverage minbound minvalue threshold target lines branches functions \
    statements level";
const EXEMPTIONS: &str = "disable disabled disabledrules disableerrorcode exclude excluded excludes excludealso excludelines \
    excludepaths excludedirs excludefiles extendexclude extendignore extendperfileignores ignore ignores ignoreerrors \
    ignorepatterns ignorepaths nowarn omit perfileignores skips skipdirs eslintignore";
const SELECTIONS: &str = "enable enableerrorcode extends extendselect optinrules select";

/// What a setting does to the checks.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Effect {
    /// The higher the stricter. With none given, a tool is taken to be at `default`.
    Level { value: f64, default: f64 },
    /// One of a list of what is not checked.
    Exempts,
    /// One of a list of what is checked.
    Selects,
}

pub fn report(changes: &[FileChange], report: &mut Report) {
    // Deleting a whole package relaxes nothing.
    let is_removed = |change: &FileChange| {
        let folder = format!("{}/", paths::folder(&change.path));
        let mut inside = changes.iter().filter(|other| other.path.starts_with(&folder));
        inside.clone().any(|other| !holds_settings(&other.path)) && inside.all(|other| other.after.is_none())
    };
    let changes: Vec<_> =
        changes.iter().filter(|change| change.paths().any(holds_settings) && !is_removed(change)).collect();
    let read = |path: &str, text: &str| {
        let settings = if holds_settings(path) { settings::read(path, text) } else { Vec::new() };
        settings.into_iter().filter_map(|setting| Some((effect(path, &setting)?, setting))).collect::<Vec<_>>()
    };
    let sides: Vec<_> = changes
        .iter()
        .map(|change| [read(change.old_path(), change.old_text()), read(&change.path, change.new_text())])
        .collect();
    // A setting may move to another file or table.
    let [removed, added] = [0, 1].map(|side| {
        let only_here = sides.iter().flat_map(|file| {
            file[side].iter().filter(|(_, setting)| !file[1 - side].iter().any(|(_, other)| other == setting))
        });
        only_here.map(|(_, setting)| gist(setting)).collect::<HashSet<_>>()
    });
    for (change, [old, new]) in changes.iter().zip(&sides) {
        let mut relax = |was: Option<&Setting>, is: Option<&Setting>| {
            let finding = report.on(&change.path, Weakening::Relaxed);
            let [was, is] = [was, is]
                .map(|setting| setting.map_or(String::new(), |it| format!("{} = {}", it.keys.join("."), it.value)));
            finding.was(&was).now(&is).because(format!("{was}\0{is}"));
        };
        let old_levels = lowest_levels(old);
        let new_levels = lowest_levels(new);
        for (effect, setting) in new.iter().filter(|(_, setting)| !old.iter().any(|(_, other)| other == setting)) {
            let was = old_levels.get(&setting.keys);
            let is_laxer = match *effect {
                Effect::Level { value, default } => value < was.map_or(default, |(level, _)| *level),
                // A new file lists its build folders, and takes nothing away by that.
                Effect::Exempts => change.before.is_some() && !was_not_selected(setting, old, new),
                Effect::Selects => false,
            };
            if is_laxer && (was.is_some() || !removed.contains(&gist(setting))) {
                relax(was.map(|(_, setting)| *setting), Some(setting));
            }
        }
        for (effect, setting) in old.iter().filter(|(_, setting)| !new.iter().any(|(_, other)| other == setting)) {
            let was_strict = match *effect {
                Effect::Level { value, default } => {
                    value >= default && value > 0.0 && !new_levels.contains_key(&setting.keys)
                }
                Effect::Selects => true,
                Effect::Exempts => false,
            };
            if was_strict && !added.contains(&gist(setting)) {
                relax(Some(setting), None);
            }
        }
    }
}

/// Whether an exemption is for one rule of a family that the same change switches on, as `B008` is of Ruff's `B`.
fn was_not_selected(exemption: &Setting, old: &[(Effect, Setting)], new: &[(Effect, Setting)]) -> bool {
    let is_selected = |settings: &[(Effect, Setting)]| {
        let mut selections = settings.iter().filter(|(effect, _)| *effect == Effect::Selects).map(|(_, it)| &it.value);
        selections.any(|family| {
            let number = exemption.value.strip_prefix(family.as_str());
            (family == "ALL" && exemption.value.starts_with(char::is_uppercase))
                || number.is_some_and(|number| number.chars().all(|c| c.is_ascii_digit()))
        })
    };
    // Ruff checks these two families unasked.
    let is_a_default = among(exemption.value.trim_end_matches(|c: char| c.is_ascii_digit()), "E F");
    exemption.keys.iter().any(|key| key == "ruff") && !is_a_default && is_selected(new) && !is_selected(old)
}

fn is_a_tools_file(path: &str) -> bool {
    let is_code = among(paths::extension(path), "rs go py java kt rb php swift cs c cc cpp h md rst sh txt");
    !is_code && paths::name(path).split('.').any(|word| among(word, TOOLS))
}

fn is_a_runners_file(path: &str) -> bool {
    among(paths::stem(path), RUNNER_FILES)
}

/// Whether two texts of a file differ in coverage thresholds and nothing else. A lower one is a finding.
pub fn differ_in_thresholds_alone(path: &str, before: &str, after: &str) -> bool {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r#"(?-u:\b)(cov-fail-under|lines|branches|functions|statements)(["']?\s*[:= ]\s*)[0-9]+(\.[0-9]+)?"#;
        Regex::new(pattern).expect("the pattern is sound")
    });
    let [old, new] = [before, after].map(|text| NUMBER.replace_all(text, "$1$2"));
    holds_settings(path) && before != after && old == new
}

fn holds_settings(path: &str) -> bool {
    let is_known = is_a_tools_file(path)
        || is_a_runners_file(path)
        || among(paths::name(path), PROJECT_FILES)
        || among(paths::name(path), "lib.rs main.rs")
        || paths::extension(path) == "csproj";
    is_known && !kinds::is_fixture(path) && !paths::is_under(path, "fixtures node_modules")
}

/// A setting without the tables that it is in.
fn gist(setting: &Setting) -> (String, String) {
    (setting.keys.last().map(|key| words(key).concat()).unwrap_or_default(), setting.value.to_lowercase())
}

fn lowest_levels(settings: &[(Effect, Setting)]) -> HashMap<&Vec<String>, (f64, &Setting)> {
    let mut levels: HashMap<_, (f64, _)> = HashMap::new();
    for (effect, setting) in settings {
        if let Effect::Level { value, .. } = *effect {
            let lowest = levels.entry(&setting.keys).or_insert((value, setting));
            if value < lowest.0 {
                *lowest = (value, setting);
            }
        }
    }
    levels
}

fn effect(path: &str, setting: &Setting) -> Option<Effect> {
    let all_words: Vec<_> = setting.keys.iter().flat_map(|key| words(key)).collect();
    let has_word = |list| all_words.iter().any(|word| among(word, list));
    if is_a_runners_file(path) && !has_word("cov coverage") {
        return None;
    }
    let last = setting.keys.last()?;
    let key = words(last.rsplit('.').next().unwrap_or(last)).concat();
    let starts = |list: &str| list.split_whitespace().any(|start| key.starts_with(start));
    let value = setting.value.to_lowercase();
    let is_a_tools = is_a_tools_file(path) || has_word(TOOL_KEYS);
    let level = |value: f64, default: f64| Some(Effect::Level { value, default });
    let is_on = match value.as_str() {
        "true" | "yes" | "enable" => Some(true),
        "false" | "no" | "disable" => Some(false),
        _ => None,
    };
    // Publishing and documentation are skipped in the same way as checks.
    let skips = key == "skip" && !has_word("deploy install javadoc gpg source site publish publishing japicmp");
    let is_switch = key == "enabled" && (is_a_tools || has_word("test check"));
    match is_on {
        Some(is_on) if starts(STRICT_STARTS) || is_switch || (key == "branch" && is_a_tools) => {
            return level(f64::from(is_on), 1.0);
        }
        Some(is_on) if starts(LENIENT_STARTS) || skips => return level(-f64::from(is_on), 0.0),
        Some(is_on) if is_a_tools && (key.starts_with("report") || has_word("rules") || key == "active") => {
            return level(f64::from(is_on) * 2.0, 1.0);
        }
        _ => {}
    }
    let is_rule = (is_a_tools && (has_word("rules lints") || key.starts_with("report") || key == "typecheckingmode"))
        || key == "severity";
    let severity = match value.as_str() {
        "off" | "allow" | "none" | "ignore" | "silent" | "0" => Some(0.0),
        "warn" | "warning" | "info" | "basic" | "suggestion" | "1" => Some(1.0),
        "error" | "deny" | "standard" | "2" => Some(2.0),
        "forbid" | "strict" => Some(3.0),
        _ => None,
    };
    let number = if value == "max" {
        Ok(100.0)
    } else {
        value.trim_end_matches('%').split('.').take(2).collect::<Vec<_>>().join(".").parse::<f64>()
    };
    match (severity, number) {
        (Some(severity), _) if is_rule && key != "priority" => level(severity, 1.0),
        (_, Ok(number)) if among(&key, THRESHOLDS) && (is_a_tools || key.starts_with("min") || key == "threshold") => {
            // Codecov's threshold is how far coverage may fall.
            if key == "threshold" && path.contains("codecov") { level(-number, f64::MIN) } else { level(number, 0.0) }
        }
        // A limit, such as `max-warnings` or PHP's `errorLevel`, is stricter the lower it is.
        (_, Ok(number)) if is_a_tools && (key.starts_with("max") || key == "errorlevel") => level(-number, f64::MIN),
        _ if value.starts_with('$') => None,
        _ if (is_a_tools || key == "nowarn") && (among(&key, EXEMPTIONS) || exempts_by_file(setting)) => {
            Some(Effect::Exempts)
        }
        _ if key == "exclude" && paths::name(path) == "pom.xml" && value.contains("test") => Some(Effect::Exempts),
        _ if is_a_tools && among(&key, SELECTIONS) && !value.starts_with('.') => Some(Effect::Selects),
        _ => None,
    }
}

/// As in `per-file-ignores`, where each file is a key of its own.
fn exempts_by_file(setting: &Setting) -> bool {
    setting.keys.iter().rev().nth(1).is_some_and(|key| among(&words(key).concat(), EXEMPTIONS))
}
