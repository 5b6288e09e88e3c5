//! The documents of a feature or a PRD in the checkout.

pub mod feature;
pub(crate) mod folder;
pub(crate) mod prd;

use shipwheel_core::ids::ItemId;
use shipwheel_core::planning::feature::Name;
use shipwheel_core::task::{Task, TaskKind};

use crate::plans::feature::Feature;
use crate::plans::prd::Prd;
use crate::project::{Project, authored};
use crate::{Error, Result};

pub const NAMES: [&str; 5] = ["requirements", "design", "third_party_review", "prd", "spec"];

/// The one that a person means: in any case, with or without `.md`, with `-` or `_`.
pub fn named(name: &str) -> Option<&'static str> {
    let name = name.trim().to_lowercase().replace('-', "_");
    NAMES.into_iter().find(|known| *known == name.trim_end_matches(".md"))
}

/// The text of `document`, which is one of [`NAMES`]. The file is enough: the journal need not know `id`.
pub fn read(project: &Project, id: &ItemId, document: &str) -> Result<String> {
    let missing = |hint| Error::refused(format!("{id} has no {document} document"), hint);
    let name: Name = id.as_str().parse().map_err(|_| missing("only a feature or a PRD has one".into()))?;
    let path = match document {
        "prd" => Prd(&name).path(),
        "spec" => Prd(&name).spec_path(),
        _ => Feature::new(project, &name)?.path(&format!("{document}.md")),
    };
    authored::read(project, &path)?.ok_or_else(|| missing(format!("it would be {path}")))
}

/// Those of a feature's or a PRD's documents that can be read, each with its name.
pub fn all(project: &Project, task: &Task) -> Vec<(&'static str, String)> {
    let names = NAMES.into_iter().filter(|_| matches!(task.kind, TaskKind::Feature | TaskKind::Idea));
    names.filter_map(|name| Some((name, read(project, &task.id, name).ok()?))).collect()
}
