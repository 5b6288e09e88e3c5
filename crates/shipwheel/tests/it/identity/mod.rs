//! An issue stays the same item through edits, and is shipped only while its change is on the base.

mod edits;
mod history;

use serde_json::{Value, json};

use crate::world::World;

const FILTER: (&str, &str, &str) = ("1", "Filter crads by colour", "Only cards of the chosen colour are listed.");
const EXPORT: (&str, &str, &str) = ("2", "Export invoices", "A button downloads every invoice as a spreadsheet.");

/// An id, a title and a text.
type Issue<'a> = (&'a str, &'a str, &'a str);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Format {
    Files,
    Checklist,
    Ralph,
    Beads,
    TaskMaster,
}

const FORMATS: [Format; 5] = [Format::Files, Format::Checklist, Format::Ralph, Format::Beads, Format::TaskMaster];

impl Format {
    fn path(self) -> &'static str {
        match self {
            Self::Files => "issues",
            Self::Checklist => "TODO.md",
            Self::Ralph => "prd.json",
            Self::Beads => ".beads/issues.jsonl",
            Self::TaskMaster => ".taskmaster/tasks/tasks.json",
        }
    }

    /// Replaces the backlog. A checklist numbers its lines itself.
    fn write(self, world: &World, issues: &[Issue]) {
        let object =
            |(id, title, text): &Issue| json!({"id": id, "title": title, "description": text, "status": "open"});
        let objects: Vec<Value> = issues.iter().map(object).collect();
        let text = match self {
            Self::Files => {
                world.sh("rm -rf issues; mkdir issues");
                for (id, title, text) in issues {
                    world.write(&format!("issues/{id}-{}.md", title.len()), &format!("# {title}\n\n{text}\n"));
                }
                return;
            }
            Self::Checklist => issues.iter().map(|(_, title, text)| format!("- [ ] {title}\n\n  {text}\n")).collect(),
            Self::Ralph => json!({"userStories": objects}).to_string(),
            Self::Beads => objects.iter().map(|object| format!("{object}\n")).collect(),
            Self::TaskMaster => json!({"master": {"tasks": objects}}).to_string(),
        };
        world.write(self.path(), &text);
    }

    fn command(self) -> [&'static str; 4] {
        ["loop", "--json", "--from", self.path()]
    }
}

#[track_caller]
fn assert_is(item: &Value, status: &str, reason: &str) {
    assert!(item["status"] == status && item["reason"].as_str().unwrap_or_default().contains(reason), "{item}");
}

fn forget_journal(world: &World) {
    world.sh("rm -rf .git/shipwheel");
}
