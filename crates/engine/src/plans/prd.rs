//! Where a PRD and its spec are.

use shipwheel_core::planning::feature::Name;
use shipwheel_core::task::{Task, TaskKind};

use crate::Error;

pub(crate) const SOURCE: &str = "prd";

pub struct Prd<'a>(pub &'a Name);

impl Prd<'_> {
    pub fn path(&self) -> String {
        format!("tasks/prd-{}.md", self.0)
    }

    pub fn spec_path(&self) -> String {
        format!("tasks/spec-{}.md", self.0)
    }

    /// What stands for it in the journal.
    pub(crate) fn idea(&self) -> Task {
        let (id, title) = (self.0.id(), format!("PRD for {}", self.0));
        Task { kind: TaskKind::Idea, source: SOURCE.into(), id, title, origin: self.path(), ..Task::default() }
    }

    pub(crate) fn missing(&self) -> Error {
        let hint = format!("run `shipwheel prd {} \"IDEA\"`, or write that file yourself", self.0);
        Error::refused(format!("{} has no PRD: {} is missing or empty", self.0, self.path()), hint)
    }
}
