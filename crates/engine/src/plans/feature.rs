//! Where a feature's documents are, and the task that they make.

use std::path::Path;

use shipwheel_agents::brief::CLAUDE_FILES;
use shipwheel_core::links;
use shipwheel_core::planning::feature::{self, Name};
use shipwheel_core::planning::root;
use shipwheel_core::task::{Earlier, Task, TaskKind};
use shipwheel_core::text::decode;

use crate::documents::Document;
use crate::project::{Project, authored};
use crate::system::files;
use crate::{Error, Result};

pub const REQUIREMENTS: &str = "requirements.md";
pub const DESIGN: &str = "design.md";
pub const THIRD_PARTY_REVIEW: &str = "third_party_review.md";
/// The documents that are written before the gate's.
pub const PLANS: [&str; 3] = [REQUIREMENTS, DESIGN, THIRD_PARTY_REVIEW];

/// The folder, relative to the checkout, that holds a folder of documents for each feature.
pub fn docs_root(project: &Project) -> Result<String> {
    if let Some(root) = &project.config.docs.root {
        return Ok(root.clone());
    }
    let checkout = &project.repo.checkout;
    let may_be_read = |name: &&str| links::check(checkout, &checkout.join(name), Path::canonicalize).is_ok();
    for name in CLAUDE_FILES.into_iter().filter(may_be_read) {
        let unclear = |cause: &dyn std::fmt::Display| {
            let hint = format!("set docs.root in .shipwheel/config.toml:\n[docs]\nroot = \"{}\"", root::DEFAULT);
            Error::refused(format!("{name} does not say where documents go, so docs.root is needed: {cause}"), hint)
        };
        let context = files::read(&checkout.join(name))?.unwrap_or_default();
        let context = decode(&context).map_err(|cause| unclear(&cause))?;
        if let Some(root) = root::named_in(&context).map_err(|cause| unclear(&cause))? {
            return Ok(root);
        }
    }
    Ok(root::DEFAULT.into())
}

pub struct Feature<'a> {
    project: &'a Project,
    pub name: &'a Name,
    folder: String,
}

impl<'a> Feature<'a> {
    pub fn new(project: &'a Project, name: &'a Name) -> Result<Self> {
        Ok(Self { project, name, folder: format!("{}/{name}", docs_root(project)?) })
    }

    pub fn path(&self, file_name: &str) -> String {
        format!("{}/{file_name}", self.folder)
    }

    pub fn read(&self, file_name: &str) -> Result<Option<String>> {
        authored::read(self.project, &self.path(file_name))
    }

    /// What stands for the feature in the journal until it is shipped. It has the same key.
    pub fn idea(&self) -> Task {
        let (source, title) = (feature::SOURCE.into(), self.name.to_string());
        Task { kind: TaskKind::Idea, source, id: self.name.id(), title, origin: self.folder.clone(), ..Task::default() }
    }

    pub fn task(&self) -> Result<Task> {
        let state = self.project.journal_to_read()?.into_state();
        let started = state.item(&self.idea().key()).filter(|item| item.progress.last_step.is_some());
        // A landing that was killed may have taken the documents away to make room for the same ones.
        if let Some(item) = started.filter(|item| item.landing.candidate.is_some())
            && (self.read(DESIGN)?.is_none() || self.read(REQUIREMENTS)?.is_none() && !item.task.body.is_empty())
        {
            return Ok(Task::clone(&item.task));
        }
        let requirements = self.read(REQUIREMENTS)?;
        let design = self.read(DESIGN)?.ok_or_else(|| self.no_design(requirements.is_some()))?;
        let earlier = started.map_or_else(|| self.earlier(), |item| Ok(item.task.earlier.clone()))?;
        Ok(feature::task(self.name, &self.folder, requirements.as_deref(), &design, earlier))
    }

    /// The feature's task as its documents have it now.
    pub(crate) fn read_again(project: &Project, task: &Task) -> Result<Task> {
        task.id.as_str().parse().map_or_else(|_| Ok(task.clone()), |name| Feature::new(project, &name)?.task())
    }

    pub(crate) fn no_design(&self, has_requirements: bool) -> Error {
        let name = self.name;
        let first =
            if has_requirements { String::new() } else { format!("`shipwheel clarify {name} \"IDEA\"`, then ") };
        let hint = format!("run {first}`shipwheel architect {name}`, or write that file yourself");
        Error::refused(format!("{name} has no design: {} is missing or empty", self.path(DESIGN)), hint)
    }

    fn earlier(&self) -> Result<Earlier> {
        let mut earlier = Earlier::default();
        for name in Document::ALL.map(Document::file_name) {
            earlier.0.extend(self.read(name)?.map(|text| (name.to_owned(), text)));
        }
        Ok(earlier)
    }
}
