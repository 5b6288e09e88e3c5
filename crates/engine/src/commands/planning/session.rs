//! One command's hold on the planning of one feature or PRD.

use std::fs::File;
use std::sync::Arc;

use shipwheel_core::events::Event;
use shipwheel_core::ids::ItemKey;
use shipwheel_core::item::Item;
use shipwheel_core::task::Task;
use shipwheel_core::text::fingerprint;

use crate::project::{Project, authored};
use crate::system::{files, lock};
use crate::{Error, Result};

pub(super) struct Planner<'a> {
    pub(super) project: &'a Project,
    pub(super) idea: Arc<Task>,
    pub(super) key: ItemKey,
    _lock: File,
}

impl<'a> Planner<'a> {
    pub(super) fn take(project: &'a Project, idea: Task) -> Result<Self> {
        let key = idea.key();
        let busy = || Error::refused(format!("another command is planning {}", idea.id), "let it finish, or end it");
        let name = format!("planning-{}", fingerprint(key.as_str()));
        let lock = lock::try_named(&project.journal_dir(), &name)?.ok_or_else(busy)?;
        Ok(Self { project, idea: idea.into(), key, _lock: lock })
    }

    pub(super) fn item(&self) -> Result<Arc<Item>> {
        let journaled = self.project.journal_to_read()?.state().item(&self.key).cloned();
        Ok(journaled.unwrap_or_else(|| Item::new(self.key.clone(), self.idea.clone()).into()))
    }

    /// The item is journaled with its first event, so that a command which is refused leaves none behind.
    pub(super) fn record(&self, events: impl IntoIterator<Item = Event>) -> Result<()> {
        self.project.journal()?.write(|writer| {
            let planned = writer.state().item(&self.key).is_none().then(|| Event::Planned { task: self.idea.clone() });
            writer.append(planned.into_iter().chain(events).map(|event| (Some(self.key.clone()), event)))
        })
    }

    /// The item's key, for the cost of a turn to be put down to.
    pub(super) fn account(&self) -> Result<Option<&ItemKey>> {
        self.record([]).map(|()| Some(&self.key))
    }

    pub(super) fn is_a_persons(&self, path: &str, text: Option<&String>) -> Result<bool> {
        text.map_or(Ok(false), |text| authored::is_ours(self.project, path, text).map(|is_ours| !is_ours))
    }

    /// Writes an agent's document in place of `before`, unless a person has changed the file while the agent worked.
    pub(super) fn write(&self, path: &str, before: Option<&String>, document: &str) -> Result<()> {
        let text = format!("{}\n", document.replace(['\r', '\0'], "").trim());
        if authored::read(self.project, path)?.as_ref() == before {
            return authored::write(self.project, path, &text);
        }
        let problem = format!("{path} was edited while the agent worked, so it was left as it is");
        Err(Error::refused(problem, format!("the agent's version is in {}", self.set_aside(&text)?)))
    }

    /// Keeps a version of a document out of the checkout, and says where.
    pub(super) fn set_aside(&self, text: &str) -> Result<String> {
        let path =
            self.project.journal_dir().join("set-aside").join(format!("{}-{}.md", self.idea.id, fingerprint(text)));
        files::replace(&path, text).map(|()| path.display().to_string())
    }
}
