//! Reads the config files, with errors that say where the fault is and how to mend it.

use std::io::{ErrorKind, Read};
use std::path::Path;

use serde_json::Value;
use shipwheel_agents::AgentGrants;
use shipwheel_core::text;
use toml::de::DeTable;

use crate::config::error::{ConfigError, PROJECT_FILE, Place};
use crate::config::settings::{Config, schema};
use crate::config::trust::{self, Widening};

const MAX_BYTES: u64 = 1 << 20;
const SYNTAX_HINT: &str = "write each setting once, as key = value, with text in straight double quotes";
const CREDENTIAL_HINT: &str = "endpoints and tokens do not belong in this file: put a model provider's in \
    ~/.config/shipwheel/providers/NAME.env, and a forge's token in GH_TOKEN or GITEA_TOKEN";

/// Reads the settings that apply in `checkout`. Neither file has to exist.
pub fn load(checkout: &Path, user_config_dir: &Path, home: &Path) -> Result<Config, ConfigError> {
    load_with(&ConfigFile::read(&checkout.join(PROJECT_FILE), PROJECT_FILE)?, checkout, user_config_dir, home)
}

/// The user's settings alone, whatever the project's file says.
pub fn load_users(checkout: &Path, user_config_dir: &Path, home: &Path) -> Result<Config, ConfigError> {
    load_with(&ConfigFile::default(), checkout, user_config_dir, home)
}

fn load_with(
    project: &ConfigFile,
    checkout: &Path,
    user_config_dir: &Path,
    home: &Path,
) -> Result<Config, ConfigError> {
    let user_path = user_config_dir.join("config.toml");
    let user = ConfigFile::read(&user_path, &user_path.display().to_string())?;

    // Each file is validated alone, while its lines are still known.
    let users = user.settings()?;
    project.settings()?;
    let mut config = project.over(&user)?;

    config.roles.locate(|key| project.place_of(&["roles", key]).or_else(|| user.place_of(&["roles", key])));
    config.tracker.url_from_user = users.tracker.url.is_some() && users.tracker.url == config.tracker.url;
    let as_json = |config: &Config| serde_json::to_value(config).unwrap_or_default();
    let is_private = |path: &Path| trust::is_private(path, checkout, home);
    config.widening =
        Widening::between(&as_json(&users), &as_json(&config), is_private).with_servers(&config.tools.mcp, checkout);

    let agents_paths = config.agents.values_mut().flat_map(|agent| &mut agent.readable);
    for path in agents_paths.chain(&mut config.sandbox.writable).chain(&mut config.sandbox.readable) {
        *path = path.strip_prefix("~").map_or_else(|_| checkout.join(&path), |rest| home.join(rest));
    }
    for (name, agent) in &config.agents {
        let grants =
            AgentGrants { env: agent.env.clone(), hosts: agent.hosts.clone(), readable: agent.readable.clone() };
        let has_grants = grants != AgentGrants::default();
        if agent.command.is_empty() && !has_grants {
            return Err(if project.place_of(&["agents", name]).is_some() { project } else { &user }
                .lacks(&["agents", name], "command"));
        }
        config.agent_grants.insert(name.clone(), grants);
    }
    config.agents.retain(|_, agent| !agent.command.is_empty());

    Ok(config)
}

#[derive(Default)]
struct ConfigFile {
    name: String,
    text: String,
}

impl ConfigFile {
    /// A file that does not exist reads as empty. Errors call it `name`.
    pub fn read(path: &Path, name: &str) -> Result<ConfigFile, ConfigError> {
        let unreadable = |why: String| {
            let hint = "make it a readable TOML text file, or remove it to use the defaults";
            ConfigError::new(Place::whole(name), format!("cannot be read: {why}"), hint)
        };
        let mut bytes = Vec::new();
        match std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)) {
            Ok(size) if size as u64 > MAX_BYTES => return Err(unreadable("it is larger than 1 MiB".to_owned())),
            Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Err(unreadable(error.to_string()));
            }
            _ => {}
        }
        let text = text::decode(&bytes).map_err(|error| unreadable(error.to_string()))?;
        Ok(ConfigFile { name: name.to_owned(), text })
    }

    /// The settings of this file alone.
    pub fn settings(&self) -> Result<Config, ConfigError> {
        toml::from_str(&self.text).map_err(|error| self.explain(&error))
    }

    /// The settings of `lower`, with each key of this file taking its place.
    pub fn over(&self, lower: &ConfigFile) -> Result<Config, ConfigError> {
        let mut table = lower.text.parse().map_err(|error| lower.explain(&error))?;
        overlay(&mut table, self.text.parse().map_err(|error| self.explain(&error))?);
        table.try_into().map_err(|error| self.explain(&error))
    }

    pub fn place_of(&self, keys: &[&str]) -> Option<Place> {
        let (first, rest) = keys.split_first()?;
        let table = DeTable::parse(&self.text).ok()?;
        let value = rest.iter().try_fold(table.get_ref().get(*first)?, |value, key| value.get_ref().get(*key))?;
        Some(self.place_at(value.span().start))
    }

    /// The error for a table of this file that needs `key`.
    pub fn lacks(&self, table: &[&str], key: &str) -> ConfigError {
        let place = self.place_of(table).unwrap_or_else(|| Place::whole(&self.name));
        let hint = format!("add `{key}`. {}", description(&schema(), &[table, &[key]].concat()));
        ConfigError::new(place, format!("`{}` has no `{key}`", table.join(".")), hint)
    }

    fn place_at(&self, offset: usize) -> Place {
        Place { file: self.name.clone(), line: Some(text::head(&self.text, offset).matches('\n').count() + 1) }
    }

    fn explain(&self, error: &toml::de::Error) -> ConfigError {
        let offset = error.span().map_or(0, |span| span.start);
        let (place, message) = (self.place_at(offset), error.message());
        let Ok(table) = DeTable::parse(&self.text) else {
            return ConfigError::new(place, format!("this is not valid TOML: {message}"), SYNTAX_HINT);
        };
        let keys = keys_at(table.get_ref(), offset).unwrap_or_default();
        let (key, schema) = (keys.join("."), schema());
        // Serde puts the name that it found, then those that it knows, in backticks.
        let mut quoted = message.split('`').skip(1).step_by(2);
        let (found, known): (_, Vec<_>) = (quoted.next().unwrap_or_default(), quoted.collect());
        if message.starts_with("unknown field") {
            let noun = if keys.first() == Some(&"roles") { "role" } else { "key" };
            return ConfigError::new(
                place,
                format!("unknown {noun} `{key}`"),
                unknown_key_hint(found, &known, &schema),
            );
        }
        if message.starts_with("unknown variant") {
            let guess = nearest(found, &known).map(|name| format!("did you mean \"{name}\"? ")).unwrap_or_default();
            let hint = format!("{guess}the choices are: {}", known.join(", "));
            return ConfigError::new(place, format!("`{key}` cannot be {found:?}"), hint);
        }
        ConfigError::new(place, format!("`{key}`: {}", in_toml_terms(message)), description(&schema, &keys))
    }
}

fn overlay(lower: &mut toml::Table, upper: toml::Table) {
    for (key, value) in upper {
        match (lower.get_mut(&key), value) {
            (Some(toml::Value::Table(lower)), toml::Value::Table(upper)) => overlay(lower, upper),
            (_, value) => drop(lower.insert(key, value)),
        }
    }
}

/// The keys that lead to whatever is written at `offset`.
fn keys_at<'a>(table: &'a DeTable<'_>, offset: usize) -> Option<Vec<&'a str>> {
    table.iter().find_map(|(key, value)| {
        let inner = value.get_ref().as_table().and_then(|table| keys_at(table, offset));
        let here = key.span().contains(&offset) || value.span().contains(&offset);
        let mut keys = inner.or_else(|| here.then(Vec::new))?;
        keys.insert(0, key.get_ref().as_ref());
        Some(keys)
    })
}

fn in_toml_terms(message: &str) -> String {
    let Some((found, expected)) = message.strip_prefix("invalid type: ").and_then(|m| m.rsplit_once(", expected "))
    else {
        return message.to_owned();
    };
    let expected = match expected {
        "i64" => "a whole number",
        "f64" => "a number",
        "a sequence" => "a list",
        "a string" => "text in quotes",
        other if other.starts_with("struct") || other == "a map" => "a table",
        other => other,
    };
    format!("expected {expected}, found {found}")
}

fn nearest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let name = name.to_lowercase();
    let likeness = |other: &str| strsim::jaro_winkler(&name, other);
    known.iter().copied().filter(|other| likeness(other) > 0.8).max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

fn unknown_key_hint(name: &str, known: &[&str], schema: &Value) -> String {
    let lower = name.to_lowercase();
    if ["token", "api_key", "apikey", "secret", "password", "endpoint", "_url", "provider"]
        .iter()
        .any(|w| lower.contains(w))
    {
        return CREDENTIAL_HINT.to_owned();
    }
    let mut tables = schema["properties"].as_object().into_iter().flatten();
    if let Some((table, _)) = tables.find(|(_, table)| table["properties"].get(name).is_some()) {
        return format!("`{name}` belongs under [{table}]");
    }
    if schema["properties"].get(name).is_some_and(|key| key["type"] != "object") {
        return format!("`{name}` belongs at the top of the file, before any [table]");
    }
    match nearest(name, known) {
        Some(guess) => format!("did you mean `{guess}`?"),
        None => format!("the keys here are: {}", known.join(", ")),
    }
}

/// The description of the innermost of `keys` that has one.
fn description(schema: &Value, keys: &[&str]) -> String {
    let nodes = keys.iter().scan(schema, |node, key| {
        *node = node["properties"].get(key).unwrap_or(&node["additionalProperties"]);
        Some(*node)
    });
    nodes.filter_map(|node| node["description"].as_str()).last().unwrap_or(SYNTAX_HINT).to_owned()
}
