//! The MCP servers and skills that dev and QA may be given. They are read from the user's checkout and home, and never
//! from a worktree, where an agent could have written them.

mod servers;
mod skills;

use std::path::Path;

pub(crate) use self::servers::Transport;
pub use self::servers::{Definition, McpServer, PROJECT_SERVERS, definitions, projects_definition};
pub use self::skills::{Skill, skills};
use crate::Environment;
use crate::user_files::read_json;

#[derive(Default)]
pub struct Tools {
    pub(crate) servers: Vec<McpServer>,
    pub(crate) skills: Vec<Skill>,
}

#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    #[error("`tools.mcp` names `{name}`, and there is no such MCP server")]
    Unknown { name: String, known: Vec<String> },
    #[error("the MCP server `{name}` in {origin} needs the variable {variable}, which is not set")]
    Unset { name: String, origin: String, variable: String },
    #[error("the MCP server `{name}` in {origin} has neither a command nor an address")]
    Incomplete { name: String, origin: String },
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
        }
    }
}

impl Tools {
    pub fn choose(mcp: &[String], with_skills: bool, checkout: &Path, env: &Environment) -> Result<Tools, ToolError> {
        let mut tools =
            Tools { skills: if with_skills { skills(checkout, env) } else { Vec::new() }, servers: Vec::new() };
        let found = if mcp.is_empty() { Vec::new() } else { definitions(checkout, env) };
        if let Some(name) = mcp.iter().find(|name| found.iter().all(|definition| definition.name != **name)) {
            return Err(ToolError::Unknown {
                name: name.clone(),
                known: found.into_iter().map(|it| it.name).collect(),
            });
        }
        for definition in found.iter().filter(|definition| mcp.contains(&definition.name)) {
            tools.servers.push(definition.resolve(checkout, env)?);
        }
        Ok(tools)
    }

    /// `system` with the list of skills. Any agent can read a file, so each is offered by its path.
    pub(crate) fn offer_skills(&self, system: &str) -> String {
        if self.skills.is_empty() {
            return system.into();
        }
        let line = |it: &Skill| format!("- {} ({}): {}\n", it.name, it.file().display(), it.description);
        let lines: String = self.skills.iter().map(line).collect();
        format!(
            "{}\n\n## Skills\n\nWhen one of these fits your work, read its file first and follow it. Paths in it start \
             at its folder.\n\n{lines}",
            system.trim_end()
        )
    }
}

/// The parts of the user's and the project's Claude Code set-up that no setting passes on, each with its file.
pub fn never_passed_on(checkout: &Path, env: &Environment) -> Vec<String> {
    let files = [env.claude_dir().join("settings.json"), checkout.join(".claude/settings.json")];
    let kinds = [("hooks", "hooks"), ("enabledPlugins", "plugins"), ("permissions", "permissions")];
    let in_file = |file: &Path| {
        let settings = read_json(file);
        let is_set = |key: &str| settings[key].as_object().is_some_and(|entries| !entries.is_empty());
        let found: Vec<_> = kinds.iter().filter(|(key, _)| is_set(key)).map(|(_, words)| *words).collect();
        (!found.is_empty()).then(|| format!("{} in {}", found.join(", "), shown(file, checkout, env)))
    };
    files.iter().filter_map(|file| in_file(file)).collect()
}

/// A path as the user would write it.
fn shown(path: &Path, checkout: &Path, env: &Environment) -> String {
    let in_home = || path.strip_prefix(env.home()).map(|rest| Path::new("~").join(rest)).unwrap_or(path.into());
    path.strip_prefix(checkout).map_or_else(|_| in_home(), Into::into).display().to_string()
}
