//! Reads the settings of the agents' own programs. Like those programs, it does without a file that it cannot read.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::{Value, json};
use shipwheel_core::text;

use crate::{Environment, dotenv};

/// Comments and trailing commas are allowed.
pub(crate) fn read_json(path: &Path) -> Value {
    parse_json(&text::decode(&fs::read(path).unwrap_or_default()).unwrap_or_default())
}

/// Why a settings file that is there gives nothing.
pub(crate) fn fault_in(path: &Path) -> Option<String> {
    let text = match fs::read(path).map(|bytes| text::decode(&bytes)) {
        Ok(Ok(text)) => text,
        Ok(Err(error)) => return Some(error.to_string()),
        Err(error) => return (error.kind() != io::ErrorKind::NotFound).then(|| error.to_string()),
    };
    // The errors' own words may quote a line with a token in it.
    let line = if path.extension().is_some_and(|kind| kind == "toml") {
        let offset = text.parse::<toml::Table>().err()?.span().unwrap_or_default().start;
        text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
    } else {
        jsonc_parser::parse_to_serde_value::<Value>(&text, &Default::default()).err()?.line_display()
    };
    Some(format!("line {line} is not valid"))
}

fn parse_json(text: &str) -> Value {
    jsonc_parser::parse_to_serde_value(text, &Default::default()).unwrap_or_default()
}

pub(crate) fn codex_config(env: &Environment) -> Value {
    let text = fs::read_to_string(env.codex_dir().join("config.toml")).unwrap_or_default();
    json!(text.parse::<toml::Table>().unwrap_or_default())
}

pub(crate) fn gemini_dir(env: &Environment) -> PathBuf {
    env.path("GEMINI_CLI_HOME").unwrap_or_else(|| env.home()).join(".gemini")
}

/// The variables in the user's own `.env` for Gemini CLI, where its guide says to put the key.
pub(crate) fn gemini_variables(env: &Environment) -> Environment {
    let text =
        fs::read_to_string(gemini_dir(env).join(".env")).or_else(|_| fs::read_to_string(env.home().join(".env")));
    let entries =
        dotenv::entries(&text.unwrap_or_default()).into_iter().map(|entry| (entry.name.clone(), entry.literal()));
    entries
        .filter(|(name, _)| name.starts_with("GOOGLE_") || name.starts_with("GEMINI_API_") || name == "GEMINI_MODEL")
        .collect()
}

pub(crate) fn opencode_login(env: &Environment) -> PathBuf {
    env.dir("XDG_DATA_HOME", ".local/share").join("opencode/auth.json")
}

pub(crate) fn opencode_dir(env: &Environment) -> PathBuf {
    env.dir("XDG_CONFIG_HOME", ".config").join("opencode")
}

pub(crate) fn opencode_files(env: &Environment) -> Vec<PathBuf> {
    let usual = ["config.json", "opencode.json", "opencode.jsonc"].map(|name| opencode_dir(env).join(name));
    usual.into_iter().chain(env.path("OPENCODE_CONFIG")).collect()
}

/// The user's own layers of it, merged, with the files that they refer to read.
pub(crate) fn opencode_config(env: &Environment) -> Value {
    let mut config = json!({});
    for path in opencode_files(env) {
        let mut layer = read_json(&path);
        read_references(&mut layer, path.parent().unwrap_or(&path), &env.home());
        merge(&mut config, layer);
    }
    merge(&mut config, parse_json(env.get("OPENCODE_CONFIG_CONTENT").unwrap_or_default()));
    config
}

/// Replaces each `{file:PATH}`, which is how a key is kept out of the config.
fn read_references(value: &mut Value, folder: &Path, home: &Path) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|field| read_references(field, folder, home)),
        Value::String(text) => {
            let Some((before, rest)) = text.split_once("{file:") else { return };
            let Some((path, after)) = rest.split_once('}') else { return };
            let path = path.strip_prefix("~/").map_or_else(|| folder.join(path), |rest| home.join(rest));
            if let Ok(content) = fs::read_to_string(path) {
                *text = format!("{before}{}{after}", content.trim());
            }
        }
        _ => {}
    }
}

pub(crate) fn merge(under: &mut Value, over: Value) {
    match (under, over) {
        (_, Value::Null) => {}
        (Value::Object(under), Value::Object(over)) => {
            over.into_iter().for_each(|(name, value)| merge(under.entry(name).or_insert(Value::Null), value));
        }
        (under, over) => *under = over,
    }
}
