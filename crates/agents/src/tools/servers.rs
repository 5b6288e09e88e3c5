//! Finds MCP servers in the settings of all four agents, whose dialects differ little.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::claude_settings::{self, UserSettings};
use crate::user_files::{codex_config, fault_in, gemini_dir, opencode_config, opencode_dir, opencode_files, read_json};
use crate::{Environment, Redactor, is_secret};

pub const PROJECT_SERVERS: &str = ".mcp.json";
/// A script in a folder with one of these needs the rest of that folder.
const MANIFESTS: [&str; 2] = ["package.json", "pyproject.toml"];

#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    #[error("`tools.mcp` names `{name}`, and there is no such MCP server")]
    Unknown { name: String, known: Vec<String> },
    #[error("the MCP server `{name}` in {origin} needs the variable {variable}, which is not set")]
    Unset { name: String, origin: String, variable: String },
    #[error("the MCP server `{name}` in {origin} has neither a command nor an address")]
    Incomplete { name: String, origin: String },
    #[error("cannot read the MCP servers in {origin}: {why}")]
    Unreadable { origin: String, why: String },
}

impl ToolError {
    pub fn hint(&self) -> String {
        match self {
            ToolError::Unknown { known, .. } if known.is_empty() => {
                format!("define it in {PROJECT_SERVERS} or with `claude mcp add`, or take it out of [tools]")
            }
            ToolError::Unknown { known, .. } => format!("use one of {}", known.join(", ")),
            ToolError::Unset { variable, .. } => format!("export {variable}, or take the server out of [tools]"),
            ToolError::Incomplete { .. } => "correct it there, or take it out of [tools]".into(),
            ToolError::Unreadable { .. } => "correct that file".into(),
        }
    }
}

/// A server as its file has it.
pub struct Definition {
    pub name: String,
    /// That file, as the user would write it.
    pub origin: String,
    fields: Value,
}

/// A server with its variables filled in.
pub struct McpServer {
    /// Only letters, digits and dashes, which every agent takes in a tool's name.
    pub(crate) id: String,
    pub(crate) transport: Transport,
}

pub(crate) enum Transport {
    Stdio { argv: Vec<String>, env: BTreeMap<String, String>, readable: Vec<PathBuf>, has_secrets: bool },
    Http { url: String, headers: BTreeMap<String, String>, is_sse: bool },
}

/// Of two with one name, the one that Claude Code would take.
pub fn definitions(checkout: &Path, env: &Environment) -> Vec<Definition> {
    let claude = claude_settings::state(env);
    let claudes_file = claude_settings::state_file(env);
    let geminis_file = gemini_dir(env).join("settings.json");
    let sources = [
        (claude["projects"][&*checkout.to_string_lossy()]["mcpServers"].clone(), claudes_file.clone()),
        (read_json(&checkout.join(PROJECT_SERVERS))["mcpServers"].clone(), checkout.join(PROJECT_SERVERS)),
        (claude["mcpServers"].clone(), claudes_file),
        (codex_config(env)["mcp_servers"].clone(), env.codex_dir().join("config.toml")),
        (opencode_config(env)["mcp"].clone(), opencode_dir(env)),
        (read_json(&geminis_file)["mcpServers"].clone(), geminis_file),
    ];
    let mut seen = HashSet::new();
    let mut found = Vec::new();
    for (servers, file) in sources {
        for (name, fields) in servers.as_object().into_iter().flatten().filter(|(name, _)| seen.insert((*name).clone()))
        {
            found.push(Definition { name: name.clone(), origin: shown(&file, checkout, env), fields: fields.clone() });
        }
    }
    found
}

/// An error for each file that may define servers and cannot be read.
pub fn unreadable_files(checkout: &Path, env: &Environment) -> Vec<ToolError> {
    let mut files = vec![
        checkout.join(PROJECT_SERVERS),
        claude_settings::state_file(env),
        env.codex_dir().join("config.toml"),
        gemini_dir(env).join("settings.json"),
    ];
    files.extend(opencode_files(env));
    let error =
        |file: &PathBuf| Some(ToolError::Unreadable { why: fault_in(file)?, origin: shown(file, checkout, env) });
    files.iter().filter_map(error).collect()
}

/// What the project's own file says of a server. It may ask for any secret, so trust has to cover it.
pub fn projects_definition(checkout: &Path, name: &str) -> Option<Value> {
    read_json(&checkout.join(PROJECT_SERVERS))["mcpServers"].get(name).cloned()
}

impl Definition {
    pub(super) fn resolve(&self, checkout: &Path, env: &Environment) -> Result<McpServer, ToolError> {
        let (name, origin, fields) = (self.name.clone(), self.origin.clone(), &self.fields);
        let mut users = env.clone();
        users.extend(UserSettings::read(env).env.iter());
        let unset = |variable| ToolError::Unset { name: name.clone(), origin: origin.clone(), variable };
        let fill = |template: &str| expand(template, &users).map_err(unset);
        let fill_all = |templates: Vec<(String, String)>| -> Result<BTreeMap<_, _>, _> {
            templates.into_iter().map(|(key, template)| fill(&template).map(|value| (key, value))).collect()
        };
        let words = |key: &str| {
            let several = fields[key].as_array().into_iter().flatten().filter_map(Value::as_str);
            fields[key].as_str().into_iter().chain(several).collect::<Vec<_>>()
        };
        let pairs = |key: &str| {
            let entries = fields[key].as_object().into_iter().flatten();
            entries
                .map(|(key, value)| (key.clone(), value.as_str().map_or(value.to_string(), Into::into)))
                .collect::<Vec<_>>()
        };

        let argv = [words("command"), words("args")].concat().into_iter().map(fill).collect::<Result<Vec<_>, _>>()?;
        let transport = if let Some(url) = fields["httpUrl"].as_str().or(fields["url"].as_str()) {
            let mut headers = [pairs("headers"), pairs("http_headers")].concat();
            headers
                .extend(pairs("env_http_headers").into_iter().map(|(header, name)| (header, format!("${{{name}}}"))));
            let bearer = words("bearer_token_env_var").into_iter();
            headers.extend(bearer.map(|name| ("Authorization".into(), format!("Bearer ${{{name}}}"))));
            Transport::Http { url: fill(url)?, headers: fill_all(headers)?, is_sse: fields["type"] == "sse" }
        } else if argv.is_empty() {
            return Err(ToolError::Incomplete { name, origin });
        } else {
            let mut variables = [pairs("env"), pairs("environment")].concat();
            variables.extend(words("env_vars").into_iter().map(|name| (name.into(), format!("${{{name}:-}}"))));
            let variables = fill_all(variables)?;
            let has_secrets = variables.iter().any(|(name, value)| is_secret(name, value))
                || users
                    .secrets()
                    .any(|(_, secret)| secret.len() >= 8 && argv.iter().any(|word| word.contains(secret)));
            let argv: Vec<_> = argv.into_iter().map(|word| in_checkout(word, checkout)).collect();
            let readable = argv.iter().filter_map(|word| package_of(word.as_ref(), &[checkout, &env.home()])).collect();
            Transport::Stdio { argv, env: variables, readable, has_secrets }
        };
        Ok(McpServer { id: name.replace(|c: char| !c.is_ascii_alphanumeric(), "-"), transport })
    }
}

impl McpServer {
    pub(crate) fn teach(&self, redactor: &Redactor) {
        let (Transport::Stdio { env: values, .. } | Transport::Http { headers: values, .. }) = &self.transport;
        values.iter().for_each(|(name, value)| redactor.add_variable(name, value.trim_start_matches("Bearer ")));
    }
}

/// Fills in `${NAME}`, `${NAME:-default}`, `{env:NAME}` and a lone `$NAME`. The error is a name that is not set.
fn expand(template: &str, env: &Environment) -> Result<String, String> {
    let is_a_name = |name: &&str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
    };
    let template = match template.strip_prefix('$').filter(is_a_name) {
        Some(name) => format!("${{{name}}}"),
        None => template.replace("{env:", "${"),
    };
    let mut parts = template.split("${");
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (reference, rest) = part.split_once('}').ok_or(part)?;
        let (name, default) =
            reference.split_once(":-").map_or((reference, None), |(name, default)| (name, Some(default)));
        expanded.extend([env.get(name).or(default).ok_or(name)?, rest]);
    }
    Ok(expanded)
}

/// A script that is named from the project's root is the user's copy, not the one that an agent can edit.
fn in_checkout(word: String, checkout: &Path) -> String {
    let path = checkout.join(&word);
    if (word.contains('/') || path.extension().is_some()) && path.is_file() { path.display().to_string() } else { word }
}

/// What a server needs to read for a file that its command names.
fn package_of(file: &Path, too_wide: &[&Path]) -> Option<PathBuf> {
    if !file.is_absolute() || !file.is_file() {
        return None;
    }
    let mut folders = file.ancestors().take_while(|folder| too_wide.iter().all(|wide| !wide.starts_with(folder)));
    Some(folders.find(|folder| MANIFESTS.iter().any(|name| folder.join(name).exists())).unwrap_or(file).into())
}

/// A path as the user would write it.
pub(super) fn shown(path: &Path, checkout: &Path, env: &Environment) -> String {
    let in_home = || path.strip_prefix(env.home()).map(|rest| Path::new("~").join(rest)).unwrap_or(path.into());
    path.strip_prefix(checkout).map_or_else(|_| in_home(), Into::into).display().to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_agents_way_to_name_a_variable_is_filled_in() {
        let env: Environment = [("A", "1")].into_iter().collect();
        for (template, expected) in
            [("${A}-${B:-2}-{env:A}", Ok("1-2-1")), ("$A", Ok("1")), ("echo $A", Ok("echo $A")), ("x ${B}", Err("B"))]
        {
            assert_eq!(expand(template, &env).as_deref().map_err(String::as_str), expected, "{template}");
        }
    }
}
