use serde_json::{Value, json};
use shipwheel_core::planning::feature::{BadName, Name};
use shipwheel_core::text::one_line;
use shipwheel_engine::Result;
use shipwheel_engine::commands::planning::split::Split;
use shipwheel_engine::run::consult::Consultant;
use shipwheel_trackers::local::NewIssue;

use crate::session::{Exit, Session};
use crate::terminal::{plain, prompt, say};

/// Split a PRD or its spec into issues, show their graph, and write them once you confirm
#[derive(clap::Args)]
pub struct Args {
    /// The PRD's name or path
    #[arg(value_parser = prd_name)]
    name: Name,
    /// How to split it differently
    feedback: Option<String>,
    /// Write the issues without being asked
    #[arg(long, short)]
    yes: bool,
}

pub fn run(session: &Session, consultant: &Consultant, Args { name, feedback, yes }: Args) -> Result<Exit> {
    let project = consultant.project;
    let waiter = super::confirm::waiter(session);
    let forge = project.connect(waiter)?;
    let split = Split::propose(consultant, &name, &feedback.unwrap_or_default())?;
    let proposed = split.preview()?;
    let document = |status: &str, issues: Vec<Value>| json!({"id": name.id(), "status": status, "issues": issues});
    if let Some(remote) = forge.map(|forge| forge.client.remote()).filter(|_| !proposed.is_empty()) {
        say(&format!("These go to {} on {}, which gives them their final numbers.", remote.full_name(), remote.host()));
    }
    if !proposed.is_empty() && !yes {
        if !session.is_interactive() {
            let issues = proposed.iter().map(|issue| describe(issue, None)).collect();
            session.print(&document("waiting", issues), || graph(&proposed));
            say(&format!("Nothing is written yet. To write these issues: shipwheel issues {name} --yes"));
            return Ok(Exit::Waiting);
        }
        say(&graph(&proposed));
        if !prompt::confirm("Write these issues?")? {
            say(&format!("Nothing was written. To split it differently: shipwheel issues {name} \"FEEDBACK\""));
            return Ok(Exit::Waiting);
        }
    } else if !proposed.is_empty() {
        say(&graph(&proposed));
    }
    let written = project.patiently(waiter, || split.write())?;
    let issues = written.iter().map(|(issue, place)| describe(issue, Some(place))).collect();
    session.print(&document(if written.is_empty() { "unchanged" } else { "written" }, issues), || {
        let places: String = written.iter().map(|(_, place)| format!("Wrote {place}\n")).collect();
        let what = if places.is_empty() { format!("{name} has all its issues already.\n") } else { places };
        plain(&format!("{what}Next: shipwheel loop"))
    });
    Ok(Exit::Done)
}

fn describe(issue: &NewIssue, path: Option<&String>) -> Value {
    let NewIssue { id, title, criteria, depends_on, kind, priority, .. } = issue;
    json!({"id": id.to_string(), "title": title, "criteria": criteria, "depends_on": depends_on, "type": kind,
           "priority": priority, "path": path})
}

/// The issues in dependency order, each with its prerequisites and its criteria.
fn graph(issues: &[NewIssue]) -> String {
    let entries = issues.iter().map(|issue| {
        let prerequisites: Vec<_> = issue.depends_on.iter().map(|id| format!("#{id}")).collect();
        let after = (!prerequisites.is_empty()).then(|| format!("after {}", prerequisites.join(", ")));
        let facts: Vec<_> =
            [&issue.kind, &issue.priority, &after].into_iter().flatten().map(|fact| one_line(fact)).collect();
        let facts = if facts.is_empty() { String::new() } else { format!("  ({})", facts.join("; ")) };
        let criteria: String =
            issue.criteria.iter().map(|criterion| format!("    - {}\n", one_line(criterion))).collect();
        format!("#{} {}{facts}\n{criteria}", issue.id, issue.title)
    });
    plain(&entries.collect::<String>())
}

/// A PRD's name, or the path of the PRD or its spec as a shell completes it.
pub fn prd_name(text: &str) -> Result<Name, BadName> {
    let stem = text.trim_start_matches("./").trim_start_matches("tasks/").strip_suffix(".md");
    stem.and_then(|stem| stem.strip_prefix("prd-").or(stem.strip_prefix("spec-"))).unwrap_or(text).parse()
}
