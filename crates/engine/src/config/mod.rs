//! Settings: the user's `config.toml`, overlaid key by key by the project's.

mod error;
mod file;
mod roles;
mod settings;
mod shared;
#[cfg(test)]
mod tests;
mod trust;
mod values;

use std::path::Path;

use shipwheel_agents::AgentGrants;

pub use error::{ConfigError, PROJECT_FILE};
use file::ConfigFile;
pub use roles::{FALLBACK, Roles, agent_spec};
pub use settings::*;
pub use shared::Shared;
pub use trust::Widening;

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
