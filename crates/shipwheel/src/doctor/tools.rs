//! What dev and QA get of the user's set-up, and what they go without.

use shipwheel_agents::tools::{Definition, definitions, never_passed_on, skills, unreadable_files};
use shipwheel_engine::project::Project;

use super::checkup::Checkup;

const NAME: &str = "tools";

/// `None` where there is nothing of the kind.
pub fn examine(project: &Project) -> Option<Checkup> {
    if let Err(error) = project.tools() {
        return Some(Checkup::refused(NAME, &error));
    }
    let (checkout, env, chosen) = (&project.repo.checkout, &project.env, &project.config.tools);
    let (given, others): (Vec<_>, Vec<_>) =
        definitions(checkout, env).into_iter().partition(|it| chosen.mcp.contains(&it.name));
    let servers = |servers: &[Definition]| servers.iter().map(|it| format!("{} ({})", it.name, it.origin)).collect();
    let skills_label =
        if chosen.skills { "skills for dev and QA" } else { "skills not passed on, without `tools.skills = true`" };
    let lists: [(&str, Vec<String>); 4] = [
        ("MCP servers for dev and QA", servers(&given)),
        ("MCP servers not passed on, since `tools.mcp` does not name them", servers(&others)),
        (skills_label, skills(checkout, env).into_iter().map(|skill| skill.name).collect()),
        ("never passed on", never_passed_on(checkout, env)),
    ];
    let filled = lists.iter().filter(|(_, entries)| !entries.is_empty());
    let lines: Vec<_> = filled.map(|(label, entries)| format!("{label}: {}", entries.join("; "))).collect();
    let unreadable = unreadable_files(checkout, env);
    if let Some(first) = unreadable.first() {
        let lines: Vec<_> = unreadable.iter().map(ToString::to_string).chain(lines).collect();
        return Some(Checkup::warn(NAME, lines.join("\n"), first.hint()));
    }
    (!lines.is_empty()).then(|| Checkup::ok(NAME, lines.join("\n")))
}
