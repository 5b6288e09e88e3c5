//! Generates the reference parts of the manual, and tests that they are current.

use clap::{Arg, Command};
use serde_json::Value;
use shipwheel_core::role::Role;

use super::{GROUPS, aligned, command, examples};

const REGENERATE: &str = "UPDATE_DOCS=1 cargo test -p shipwheel --bins reference";

/// Everything after the marker in a page is generated.
fn keep_current(page: &str, reference: &str) {
    let path = format!("{}/../../docs/{page}", env!("CARGO_MANIFEST_DIR"));
    let marker = format!("<!-- The rest is generated: {REGENERATE} -->\n");
    let text = std::fs::read_to_string(&path).unwrap();
    let (written, generated) = text.split_once(&marker).unwrap_or_else(|| panic!("docs/{page} lacks {marker}"));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, format!("{written}{marker}{reference}")).unwrap();
    } else {
        assert!(generated == reference, "docs/{page} is out of date; run: {REGENERATE}");
    }
}

#[test]
fn the_command_reference_is_current() {
    let mut root = command();
    root.build();
    let mut text = String::new();
    for (title, names) in GROUPS {
        text += &format!("\n## {title}\n");
        text.extend(names.iter().map(|name| describe(root.find_subcommand(name).unwrap(), "shipwheel")));
    }
    keep_current("commands.md", &text);
}

#[test]
fn the_config_reference_is_current() {
    keep_current("configuration.md", &tables(&shipwheel_engine::config::schema(), ""));
}

fn describe(command: &Command, parent: &str) -> String {
    let path = format!("{parent} {}", command.get_name());
    let is_own = |argument: &&Arg| !argument.is_hide_set() && !argument.is_global_set() && argument.get_id() != "help";
    let mut arguments: Vec<_> = command.get_arguments().filter(is_own).collect();
    arguments.sort_by_key(|argument| !argument.is_positional());
    let positional: String = arguments.iter().filter(|one| one.is_positional()).map(|one| format!(" {one}")).collect();
    let level = "#".repeat(path.split(' ').count() + 1);
    let mut text = format!("\n{level} `{path}{positional}`\n\n{}.", command.get_about().unwrap());
    text.extend(command.get_visible_aliases().map(|alias| format!(" Also called `{alias}`.")));
    text.push('\n');
    if !arguments.is_empty() {
        text += "\n| Argument | Meaning |\n|---|---|\n";
        text.extend(arguments.into_iter().map(argument_row));
    }
    if command.has_subcommands() {
        let inner = command.get_subcommands().filter(|inner| inner.get_name() != "help");
        text.extend(inner.map(|inner| describe(inner, &path)));
    } else {
        text += &format!("\n```sh\n{}\n```\n", aligned(&examples(&path)).join("\n"));
    }
    text
}

fn argument_row(argument: &Arg) -> String {
    let short = argument.get_short().map(|letter| format!("-{letter}, ")).unwrap_or_default();
    let choices: Vec<_> = argument.get_possible_values().iter().map(|one| format!("`{}`", one.get_name())).collect();
    let choices = if choices.is_empty() { String::new() } else { format!(". One of {}", choices.join(", ")) };
    format!("| `{short}{argument}` | {}{choices} |\n", cell(&argument.get_help().unwrap().to_string()))
}

/// The table called `name`, then those inside it.
fn tables(schema: &Value, name: &str) -> String {
    let mut text = match name {
        "" => "\n### At the top of the file\n".to_owned(),
        _ => format!("\n### `[{name}]`\n\n{}\n", cell(schema["description"].as_str().unwrap())),
    };
    if name == "roles" {
        text += &format!("\nThe roles are `{}`.\n", Role::ALL.map(Role::name).join("`, `"));
    }
    let entry = Some(&schema["additionalProperties"]).filter(|entry| entry["properties"].is_object());
    let keys = entry.unwrap_or(schema)["properties"].as_object().into_iter().flatten();
    let (inner, plain): (Vec<_>, Vec<_>) = keys.partition(|(_, key)| key["type"] == "object");
    if !plain.is_empty() {
        text += "\n| Key | Default | Meaning |\n|---|---|---|\n";
    }
    for (key, details) in plain {
        let default = if details["default"].is_null() { String::new() } else { format!("`{}`", details["default"]) };
        text += &format!("| `{key}` | {default} | {} |\n", cell(details["description"].as_str().unwrap()));
    }
    for (key, table) in inner {
        let has_named_entries = table["additionalProperties"]["properties"].is_object();
        text += &tables(table, &if has_named_entries { format!("{key}.NAME") } else { key.clone() });
    }
    text
}

fn cell(text: &str) -> String {
    text.replace('\n', " ").replace('|', "\\|").replace('*', "\\*")
}
