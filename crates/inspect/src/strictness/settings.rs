//! A settings file of any format as a flat list of keys and values.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use shipwheel_core::text::among;

use crate::language::Language;
use crate::paths;

/// A value with the keys that lead to it. Each item of a list is a setting of its own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Setting {
    pub keys: Vec<String>,
    pub value: String,
}

pub fn read(path: &str, text: &str) -> Vec<Setting> {
    let mut settings = Vec::new();
    let extension = paths::extension(path);
    let data = match extension {
        "toml" => text.parse::<toml::Table>().ok().and_then(|table| serde_json::to_value(table).ok()),
        "yml" | "yaml" | "neon" => serde_saphyr::from_str(&text.replace('\t', "  ")).ok(),
        _ => None,
    };
    match data {
        Some(data) => flatten(&data, &mut Vec::new(), &mut settings),
        None if extension == "rs" => read_lint_levels(text, &mut settings),
        None if among(extension, "js mjs cjs ts mts cts") => read_script(text, &mut settings),
        // JSON with comments is a JavaScript expression.
        None if text.trim_start().starts_with('{') || among(extension, "json jsonc") => {
            read_script(&format!("({text}\n)"), &mut settings)
        }
        None if text.trim_start().starts_with('<') => read_markup(text, &mut settings),
        None => read_lines(text, paths::stem(paths::name(path).trim_start_matches('.')), &mut settings),
    }
    settings.extend(coverage_options(&settings));
    settings
}

/// The threshold among pytest's options, which are one string.
fn coverage_options(settings: &[Setting]) -> Vec<Setting> {
    let options = settings.iter().filter_map(|setting| {
        let (_, rest) = setting.value.split_once("--cov-fail-under")?;
        let value = rest.split(['=', ' ', '\n']).find(|word| !word.is_empty())?;
        Some(Setting { keys: vec!["cov-fail-under".into()], value: value.into() })
    });
    options.collect()
}

/// Rust's `#![deny(…)]` and its like, as Cargo's `[lints]` would have them.
fn read_lint_levels(text: &str, settings: &mut Vec<Setting>) {
    static LEVEL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^#!\[(forbid|deny|warn)\(([^)]*)\)").expect("the pattern is sound"));
    for (_, [level, lints]) in LEVEL.captures_iter(text).map(|found| found.extract()) {
        let uncommented = lints.lines().filter_map(|line| line.split("//").next());
        let names = uncommented.flat_map(|line| line.split(',')).filter_map(|lint| lint.trim().rsplit("::").next());
        for name in names.filter(|name| !name.is_empty()) {
            add(&["lints".to_owned(), name.to_owned()], level, settings);
        }
    }
}

fn add(keys: &[String], value: &str, settings: &mut Vec<Setting>) {
    let value = value.trim().trim_matches(['"', '\'', '`']);
    settings.extend((!value.is_empty()).then(|| Setting { keys: keys.to_vec(), value: value.to_owned() }));
}

fn flatten(data: &Value, keys: &mut Vec<String>, settings: &mut Vec<Setting>) {
    match data {
        Value::Object(fields) => {
            for (key, value) in fields {
                keys.push(key.clone());
                flatten(value, keys, settings);
                keys.pop();
            }
        }
        Value::Array(items) => items.iter().for_each(|item| flatten(item, keys, settings)),
        Value::String(text) => add(keys, text, settings),
        other => add(keys, &other.to_string(), settings),
    }
}

/// The values in object literals.
fn read_script(text: &str, settings: &mut Vec<Setting>) {
    let Some(tree) = Language::TypeScript.parse(text) else { return };
    let mut pending = vec![(tree.root_node(), Vec::new())];
    while let Some((node, mut keys)) = pending.pop() {
        let written = |node: tree_sitter::Node| text.get(node.byte_range()).unwrap_or_default();
        if let Some((key, value)) = node.child_by_field_name("key").zip(node.child_by_field_name("value")) {
            keys.push(written(key).trim_matches(['"', '\'']).to_owned());
            pending.push((value, keys));
        } else if among(node.kind(), "string number true false unary_expression") {
            add(&keys, written(node), settings);
        } else if node.kind() == "member_expression" && written(node).contains(".configs.") {
            add(&["extends".to_owned()], written(node), settings);
        } else {
            let children: Vec<_> = node.named_children(&mut node.walk()).collect();
            pending.extend(children.into_iter().rev().map(|child| (child, keys.clone())));
        }
    }
}

/// The elements that hold only text, and the attributes.
fn read_markup(text: &str, settings: &mut Vec<Setting>) {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new("(?s)<!--.*?-->").expect("the pattern is sound"));
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"<([[:word:].-]+)(?:\s[^>]*)?>([^<]*)</|\s([[:word:]]+)="([^"]*)""#).expect("the pattern is sound")
    });
    for found in FIELD.captures_iter(&COMMENT.replace_all(text, "")) {
        let (_, [key, values]) = found.extract();
        values.split([';', ',']).for_each(|value| add(&[key.to_owned()], value, settings));
    }
}

/// Lines such as `key = a, b`, under `[sections]` or in a build script. A line without a key continues the last one.
fn read_lines(text: &str, file: &str, settings: &mut Vec<Setting>) {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        let assignment = r"^(?:-D|--)?([[:word:].-]+?)(?:\.set)?(?:\s*[=:(]\s*|\s+(true|false|[0-9.]+)\b)(.*)";
        Regex::new(assignment).expect("the pattern is sound")
    });
    let mut section = String::new();
    let mut key = file.to_owned();
    let mut blocks: Vec<String> = Vec::new();
    for line in text.lines().map(|line| line.split(" #").next().unwrap_or_default()) {
        let trimmed = line.trim();
        if trimmed.starts_with(['#', ';', '*']) || trimmed.starts_with("//") {
            continue;
        }
        if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.trim_end().strip_suffix(']')) {
            section = name.to_owned();
            continue;
        }
        // `test { enabled = false }` is read as if it were on three lines.
        for part in trimmed.split_inclusive(['{', '}']).map(str::trim) {
            let code = part.trim_end_matches(['{', '}']).trim();
            let values = match FIELD.captures(code) {
                Some(found) => {
                    key = found[1].to_owned();
                    found.get(2).or(found.get(3)).map_or("", |values| values.as_str())
                }
                None if code.starts_with("-D") => {
                    key = code[2..].to_owned();
                    "true"
                }
                None if blocks.is_empty() && !part.ends_with('{') => code,
                None => "",
            };
            let keys: Vec<_> =
                [&section].into_iter().chain(&blocks).chain([&key]).filter(|key| !key.is_empty()).cloned().collect();
            values.split(',').for_each(|value| add(&keys, value.trim_matches([')', '[', ']', ' ']), settings));
            if part.ends_with('{') {
                blocks.push(code.to_owned());
            } else if part.ends_with('}') {
                blocks.pop();
            }
        }
    }
}
