//! The MCP servers and skills that dev and QA may be given. They are read from the user's checkout and home, and never
//! from a worktree, where an agent could have written them.

mod servers;
mod skills;

use std::path::Path;

pub(crate) use self::servers::Transport;
use self::servers::shown;
pub use self::servers::{
    Definition, McpServer, PROJECT_SERVERS, ToolError, definitions, projects_definition, unreadable_files,
};
pub use self::skills::{Skill, skills};
use crate::Environment;
use crate::user_files::read_json;

#[derive(Default)]
pub struct Tools {
    pub(crate) servers: Vec<McpServer>,
    pub(crate) skills: Vec<Skill>,
}

impl Tools {
    pub fn choose(mcp: &[String], with_skills: bool, checkout: &Path, env: &Environment) -> Result<Tools, ToolError> {
        let mut tools =
            Tools { skills: if with_skills { skills(checkout, env) } else { Vec::new() }, servers: Vec::new() };
        if mcp.is_empty() {
            return Ok(tools);
        }
        let found = definitions(checkout, env);
        let missing = mcp.iter().find(|name| found.iter().all(|definition| definition.name != **name));
        // The project's file comes first, so a server of the same name elsewhere is not the one that is meant.
        let matters = |error: &ToolError| {
            missing.is_some() || matches!(error, ToolError::Unreadable { origin, .. } if origin == PROJECT_SERVERS)
        };
        if let Some(error) = unreadable_files(checkout, env).into_iter().find(matters) {
            return Err(error);
        }
        if let Some(name) = missing {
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
