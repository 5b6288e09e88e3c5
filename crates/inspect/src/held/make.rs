//! The part of a Makefile that some goals depend on.

use std::collections::{BTreeSet, HashMap};

use shipwheel_core::text::among;

use crate::paths;

/// In the order in which make looks for them.
pub const DEFAULT_NAMES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
/// Targets and variables that act on every rule.
const GLOBAL: &str =
    ".IGNORE .ONESHELL .DEFAULT .DEFAULT_GOAL .SHELLFLAGS .RECIPEPREFIX SHELL MAKEFLAGS GNUMAKEFLAGS MAKE PATH";
const MAX_INCLUDES: usize = 32;
const MAX_EXPANDED_BYTES: usize = 1 << 14;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Rule,
    Variable,
    /// An include, an export or a bare function call: in effect whatever the goal.
    Directive,
}

struct Item {
    kind: Kind,
    /// Its targets, or its variable.
    names: Vec<String>,
    /// Its prerequisites, or its value.
    value: String,
    recipe: Vec<String>,
    /// The line itself, after the conditions around it.
    text: String,
}

fn parse(text: &str) -> Vec<Item> {
    let joined = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace("\\\n", " ");
    let tidy = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut items: Vec<Item> = Vec::new();
    // The conditions that are open, each as a digest of itself and those around it, with its variables.
    let mut conditions: Vec<String> = Vec::new();
    let mut lines = joined.lines();
    while let Some(raw) = lines.next() {
        let within = conditions.last().cloned().unwrap_or_default();
        if let Some(rule) = items.last_mut().filter(|item| raw.starts_with('\t') && item.kind == Kind::Rule) {
            if !raw.trim().is_empty() && !raw.trim_start().starts_with('#') {
                rule.recipe.push(tidy(raw));
                rule.text.push_str(&within);
            }
            continue;
        }
        let line = tidy(raw.split('#').next().unwrap_or_default());
        let (first, rest) = line.split_once(' ').unwrap_or((&line, ""));
        let nested = || format!("{} {line}", shipwheel_core::text::fingerprint(&within));
        let mut item = Item {
            kind: Kind::Directive,
            names: Vec::new(),
            value: String::new(),
            recipe: Vec::new(),
            text: format!("{within} {line}"),
        };
        match first {
            "" => continue,
            "ifeq" | "ifneq" | "ifdef" | "ifndef" | "else" | "endif" => {
                if among(first, "else endif") {
                    conditions.pop();
                }
                conditions.extend((first != "endif").then(nested));
                continue;
            }
            "define" => {
                item.recipe = lines.by_ref().take_while(|line| line.trim() != "endef").map(tidy).collect();
                item.value = item.recipe.join("\n");
                item.kind = Kind::Variable;
                item.names = rest.split(' ').take(1).map(str::to_owned).collect();
            }
            "include" | "-include" | "sinclude" => item.value = rest.to_owned(),
            _ => classify(&line, &mut item),
        }
        items.push(item);
    }
    items
}

fn classify(line: &str, item: &mut Item) {
    let Some(at) = line.find([':', '=']).filter(|_| !line.starts_with("$(eval")) else { return };
    let left = &line[..at];
    let right = line[at..].trim_start_matches(':');
    if let Some(value) = right.strip_prefix('=') {
        let name = left.trim_end_matches(['?', '+', '!', ' ']).rsplit(' ').next().unwrap_or_default();
        item.kind = if left.starts_with("export ") { Kind::Directive } else { Kind::Variable };
        item.names = vec![name.to_owned()];
        item.value = value.trim().to_owned();
    } else {
        let (prerequisites, recipe) = right.split_once(';').map_or((right, None), |(left, right)| (left, Some(right)));
        item.kind = Kind::Rule;
        item.names = left.split_whitespace().map(str::to_owned).collect();
        item.value = prerequisites.to_owned();
        item.recipe = recipe.into_iter().map(str::to_owned).collect();
    }
}

/// One run of make: the files that it reads, and the targets and variables in them that it reaches.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    files: BTreeSet<String>,
    names: BTreeSet<String>,
    uses_default_goal: bool,
}

impl Invocation {
    /// Also gives the recipes that the run reaches, as shell commands.
    pub fn new(
        folder: &str,
        file: &str,
        goals: &[&str],
        read: &mut dyn FnMut(&str) -> Option<String>,
    ) -> (Invocation, Vec<String>) {
        let mut run = Invocation { uses_default_goal: goals.is_empty(), ..Invocation::default() };
        let mut items = Vec::new();
        let mut unread = vec![file.to_owned()];
        while let Some(path) = unread.pop().filter(|_| run.files.len() < MAX_INCLUDES) {
            if run.files.insert(path.clone()) {
                let start = items.len();
                items.extend(parse(&read(&path).unwrap_or_default()));
                let values = values(&items);
                let includes =
                    items[start..].iter().filter(|item| item.kind == Kind::Directive && item.names.is_empty());
                for list in includes.map(|item| expand(&item.value, &values)) {
                    unread.extend(list.split_whitespace().filter_map(|name| paths::join(folder, name)));
                }
            }
        }

        let values = values(&items);
        let mut by_name: HashMap<String, Vec<&Item>> = HashMap::new();
        for item in &items {
            let expanded = expand(&item.names.join(" "), &values);
            let names: BTreeSet<_> = item.names.iter().map(String::as_str).chain(expanded.split_whitespace()).collect();
            names.into_iter().for_each(|name| by_name.entry(name.to_owned()).or_default().push(item));
        }
        let patterns: Vec<_> = by_name.keys().filter(|name| name.contains('%')).collect();
        let mut wanted: Vec<String> = goals.iter().copied().chain(GLOBAL.split(' ')).map(str::to_owned).collect();
        wanted.extend(default_goal(&items).filter(|_| goals.is_empty()).map(str::to_owned));
        wanted.extend(items.iter().filter(|item| item.kind == Kind::Directive).flat_map(|item| references(&item.text)));
        let mut recipes = Vec::new();
        while let Some(name) = wanted.pop() {
            if !run.names.insert(name.clone()) {
                continue;
            }
            wanted.extend(patterns.iter().filter(|pattern| matches(pattern, &name)).map(|pattern| (*pattern).clone()));
            for item in by_name.get(&name).into_iter().flatten() {
                wanted.extend(item.recipe.iter().chain([&item.text]).flat_map(|text| references(text)));
                if item.kind == Kind::Rule || name == ".DEFAULT_GOAL" {
                    wanted.extend(item.names.iter().filter(|name| name.contains('$')).cloned());
                    wanted.extend(expand(&item.value, &values).split_whitespace().map(str::to_owned));
                    recipes.extend(
                        item.recipe
                            .iter()
                            .map(|line| expand(line, &values).trim_start_matches(['@', '-', '+', ' ']).to_owned()),
                    );
                }
            }
        }
        (run, recipes)
    }

    pub fn reads(&self, path: &str) -> bool {
        self.files.iter().any(|file| matches(&file.replace('*', "%"), path))
    }

    /// Reaching anything new takes a change to a line that was reached, so the old reach is enough to compare by.
    pub fn differs(&self, before: Option<&str>, after: Option<&str>) -> bool {
        let [before, after] = [before, after].map(|text| parse(text.unwrap_or_default()));
        let lost_phony = !self.phony(&before).is_subset(&self.phony(&after));
        let default_moved = self.uses_default_goal && default_goal(&before) != default_goal(&after);
        lost_phony || default_moved || self.view(&before) != self.view(&after)
    }

    fn view<'i>(&self, items: &'i [Item]) -> Vec<(&'i String, &'i Vec<String>)> {
        let reached = |name: &String| {
            self.names.contains(name)
                || (name.contains('%') && self.names.iter().any(|other| !among(other, GLOBAL) && matches(name, other)))
        };
        let items = items.iter().filter(|item| item.kind == Kind::Directive || item.names.iter().any(reached));
        items.map(|item| (&item.text, &item.recipe)).collect()
    }

    fn phony<'i>(&self, items: &'i [Item]) -> BTreeSet<&'i str> {
        let lists = items.iter().filter(|item| item.names == [".PHONY"]);
        lists.flat_map(|item| item.value.split_whitespace()).filter(|name| self.names.contains(*name)).collect()
    }
}

fn default_goal(items: &[Item]) -> Option<&str> {
    let targets = items.iter().filter(|item| item.kind == Kind::Rule).flat_map(|item| &item.names);
    targets.map(String::as_str).find(|name| !name.starts_with('.') && !name.contains('%'))
}

fn matches(pattern: &str, name: &str) -> bool {
    pattern.split_once('%').map_or(pattern == name, |(start, end)| name.starts_with(start) && name.ends_with(end))
}

fn values(items: &[Item]) -> HashMap<&str, String> {
    let mut values = HashMap::from([("MAKE", "make".to_owned())]);
    for item in items.iter().filter(|item| item.kind != Kind::Rule) {
        for name in &item.names {
            let value: &mut String = values.entry(name).or_default();
            value.push_str(if value.is_empty() { "" } else { " " });
            value.push_str(&item.value);
        }
    }
    values
}

/// The names that `text` may read as variables: in `$(NAME)`, `$(call NAME,…)` and `ifdef NAME`.
fn references(text: &str) -> Vec<String> {
    let uses = ["$(", "${", "$(call ", "def "].into_iter().flat_map(|opener| text.split(opener).skip(1));
    uses.filter_map(|rest| rest.split([')', '}', ':', ',', ' ', '$']).next()).map(str::to_owned).collect()
}

/// Replaces plain variables, a few levels deep. Functions stay as they are written.
fn expand(text: &str, values: &HashMap<&str, String>) -> String {
    let mut text = text.to_owned();
    for _ in 0..4 {
        let mut parts = text.split('$');
        let mut expanded = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let variable = part.strip_prefix(['(', '{']).and_then(|rest| rest.split_once([')', '}']));
            match variable.and_then(|(name, rest)| Some((values.get(name)?, rest))) {
                Some((value, rest)) if expanded.len() < MAX_EXPANDED_BYTES => expanded.extend([value, rest]),
                _ => expanded.extend(["$", part]),
            }
        }
        text = expanded;
    }
    text.replace("$$", "$")
}
