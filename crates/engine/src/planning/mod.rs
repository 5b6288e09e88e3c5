//! From an idea to a task: the feature pipeline and the PRD pipeline.

pub mod context;
pub mod design;
pub mod feature;
pub mod filing;
pub(crate) mod folder;
pub(crate) mod follow_up;
pub mod interview;
pub mod plans;
mod prd;
pub mod split;
pub mod third_party;

use std::fs::File;
use std::sync::Arc;

use serde::Serialize;
use shipwheel_core::event::Event;
use shipwheel_core::ids::ItemKey;
use shipwheel_core::item::Item;
use shipwheel_core::task::Task;
use shipwheel_core::text::fingerprint;

use crate::error::{Error, Result};
use crate::project::Project;
use crate::{authored, files, lock};

/// What became of the document that a command is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Written,
    /// It is as we wrote it, and nothing that it was made from has changed.
    Unchanged,
    /// A person wrote or edited it.
    Kept,
}

/// One command's hold on the planning of one feature or PRD.
struct Desk<'a> {
    project: &'a Project,
    idea: Arc<Task>,
    key: ItemKey,
    _lock: File,
}

impl<'a> Desk<'a> {
    fn take(project: &'a Project, idea: Task) -> Result<Self> {
        let key = idea.key();
        let busy = || Error::refused(format!("another command is planning {}", idea.id), "let it finish, or end it");
        let name = format!("planning-{}", fingerprint(key.as_str()));
        let lock = lock::try_named(&project.journal_dir(), &name)?.ok_or_else(busy)?;
        Ok(Self { project, idea: idea.into(), key, _lock: lock })
    }

    fn item(&self) -> Result<Arc<Item>> {
        let journaled = self.project.journal_to_read()?.state().item(&self.key).cloned();
        Ok(journaled.unwrap_or_else(|| Item::new(self.key.clone(), self.idea.clone()).into()))
    }

    /// The item is journaled with its first event, so that a command which is refused leaves none behind.
    fn record(&self, events: impl IntoIterator<Item = Event>) -> Result<()> {
        self.project.journal()?.write(|writer| {
            let planned = writer.state().item(&self.key).is_none().then(|| Event::Planned { task: self.idea.clone() });
            writer.append(planned.into_iter().chain(events).map(|event| (Some(self.key.clone()), event)))
        })
    }

    /// The item's key, for the cost of a turn to be put down to.
    fn account(&self) -> Result<Option<&ItemKey>> {
        self.record([]).map(|()| Some(&self.key))
    }

    fn is_a_persons(&self, path: &str, text: Option<&String>) -> Result<bool> {
        text.map_or(Ok(false), |text| authored::is_ours(self.project, path, text).map(|is_ours| !is_ours))
    }

    /// Writes an agent's document in place of `before`, unless a person has changed the file while the agent worked.
    fn write(&self, path: &str, before: Option<&String>, document: &str) -> Result<()> {
        let text = format!("{}\n", document.replace(['\r', '\0'], "").trim());
        if authored::read(self.project, path)?.as_ref() == before {
            return authored::write(self.project, path, &text);
        }
        let problem = format!("{path} was edited while the agent worked, so it was left as it is");
        Err(Error::refused(problem, format!("the agent's version is in {}", self.set_aside(&text)?)))
    }

    /// Keeps a version of a document out of the checkout, and says where.
    fn set_aside(&self, text: &str) -> Result<String> {
        let path =
            self.project.journal_dir().join("set-aside").join(format!("{}-{}.md", self.idea.id, fingerprint(text)));
        files::replace(&path, text).map(|()| path.display().to_string())
    }
}
