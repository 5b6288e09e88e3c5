//! The command that takes an item further, for hints.

use shipwheel_core::item::Item;
use shipwheel_core::role::Role;
use shipwheel_core::task::TaskKind;
use shipwheel_core::text::one_line;
use shipwheel_trackers::local::{OWN_SOURCE, backlog_of};

use crate::plans::prd;

/// `None` for a person's own change, whose reason says what it needs.
pub fn command(item: &Item) -> Option<String> {
    let (task, id) = (&item.task, argument(item.task.id.as_str()));
    let words = match task.kind {
        TaskKind::Issue => match task.source.as_str() {
            OWN_SOURCE => "loop".into(),
            forge @ ("github" | "gitea") => format!("loop --tracker {forge}"),
            _ => format!("loop --from {}", directory(backlog_of(task))),
        },
        TaskKind::Goal if item.patch.head.is_some() => "loop".into(),
        TaskKind::Goal => format!("loop {id}"),
        TaskKind::Feature | TaskKind::Idea => format!("{} {id}", planning_step(item)),
        TaskKind::Revert => format!("revert {}", argument(task.id.as_str().strip_prefix("revert-")?)),
        TaskKind::Branch => return None,
    };
    Some(format!("shipwheel {words}"))
}

fn planning_step(item: &Item) -> &'static str {
    let (planning, is_prd) = (&item.planning, item.task.source == prd::SOURCE);
    let [interview, design, build] = if is_prd { ["prd", "spec", "issues"] } else { ["clarify", "architect", "ship"] };
    let is_designed = is_prd || item.task.kind == TaskKind::Feature || planning.bases.contains_key(&Role::Architect);
    if planning.interview.is_open {
        interview
    } else if planning.postponed.is_some() || !is_designed {
        design
    } else {
        build
    }
}

fn directory(path: &str) -> String {
    argument(if path.is_empty() { "." } else { path })
}

/// Ids come from file names, and hints get pasted into a shell.
pub fn argument(text: &str) -> String {
    shlex::try_quote(&one_line(text)).map(String::from).unwrap_or_default()
}
