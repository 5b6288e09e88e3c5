//! Another vendor's Anthropic-compatible endpoint, described by a `.env` file of the user's.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use shipwheel_core::text;

use crate::Environment;
use crate::dotenv::{self, Fault};
use crate::environment::is_secret;

const URL: &str = "ANTHROPIC_BASE_URL";
const TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";
const MAX_FILE_BYTES: u64 = 64 * 1024;

#[derive(Clone, Debug)]
pub struct Provider {
    pub name: String,
    /// The file's `TPR_MODEL`.
    pub model: Option<String>,
    pub path: PathBuf,
    /// Shows only names when debugged.
    variables: Environment,
}

#[derive(Debug, thiserror::Error)]
pub enum ProviderError {
    #[error("cannot read the provider file {path}: {why}")]
    Unreadable { path: PathBuf, why: String },
    // The line itself is left out, because it may hold the token.
    #[error("line {line} of {path} is not NAME=value; check its quotes")]
    Syntax { path: PathBuf, line: usize },
    #[error("line {line} of {path} runs a command, which a provider file cannot do; use a value or a $VARIABLE")]
    Command { path: PathBuf, line: usize },
    #[error("{name} is missing or empty in {path}; set it there")]
    Missing { path: PathBuf, name: &'static str },
    #[error("{URL} in {path} must start with https:// or http://")]
    NotUrl { path: PathBuf },
}

impl Provider {
    /// The provider called `name`, or `None` if the user has no such file.
    pub fn find(name: &str, env: &Environment) -> Result<Option<Provider>, ProviderError> {
        let Some((name, path)) = files(env).into_iter().find(|(stem, _)| stem == name) else { return Ok(None) };
        let variables = read(&path, env)?;
        for name in [URL, TOKEN] {
            if variables.get(name).is_none() {
                return Err(ProviderError::Missing { path, name });
            }
        }
        if !variables.get(URL).is_some_and(|url| url.starts_with("https://") || url.starts_with("http://")) {
            return Err(ProviderError::NotUrl { path });
        }
        let model = variables.get("TPR_MODEL").or(variables.get("ANTHROPIC_MODEL")).map(str::to_owned);
        Ok(Some(Provider { name, model, path, variables }))
    }

    pub fn names(env: &Environment) -> Vec<String> {
        files(env).into_iter().map(|(name, _)| name).collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// What Claude Code needs from the file. The token is its only credential.
    pub(crate) fn claude_variables(&self) -> Environment {
        self.variables.keeping(|name, value| {
            let tuning = ["ANTHROPIC_", "CLAUDE_CODE_", "API_TIMEOUT_MS"].iter().any(|start| name.starts_with(start));
            name == TOKEN || (tuning && !is_secret(name, value))
        })
    }

    /// The variables of every provider file that can be read.
    pub(crate) fn variables_of_all(env: &Environment) -> Vec<Environment> {
        files(env).into_iter().filter_map(|(_, path)| read(&path, env).ok()).collect()
    }
}

/// Each provider's name and file, in order of precedence.
pub(crate) fn files(env: &Environment) -> Vec<(String, PathBuf)> {
    let directories = [env.config_dir().join("providers"), env.home().join(".claude/providers")];
    let entries = directories.into_iter().flat_map(fs::read_dir).flatten().flatten();
    let named = entries.filter_map(|entry| {
        let name = entry.file_name().to_str()?.strip_suffix(".env")?.to_owned();
        (!name.is_empty()).then(|| (name, entry.path()))
    });
    named.collect()
}

fn read(path: &Path, env: &Environment) -> Result<Environment, ProviderError> {
    let unreadable = |why: String| ProviderError::Unreadable { path: path.to_owned(), why };
    let metadata = fs::metadata(path).map_err(|error| unreadable(error.to_string()))?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return Err(unreadable("it is not a file of at most 64 kB".into()));
    }
    let bytes = fs::read(path).map_err(|error| unreadable(error.to_string()))?;
    let content = text::decode(&bytes).map_err(|error| unreadable(error.to_string()))?;
    let mut variables = Environment::default();
    for entry in dotenv::entries(&content) {
        match entry.fault {
            Some(Fault::Syntax) => return Err(ProviderError::Syntax { path: path.to_owned(), line: entry.line }),
            Some(Fault::Command) => return Err(ProviderError::Command { path: path.to_owned(), line: entry.line }),
            None => {}
        }
        let value = entry.expanded(|name| variables.get(name).or(env.get(name)));
        variables.set(entry.name.to_ascii_uppercase(), value);
    }
    Ok(variables)
}
