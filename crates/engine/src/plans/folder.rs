//! An item's folder of documents: kept current in the checkout while a feature is built, and part of what lands.

use std::collections::BTreeSet;

use shipwheel_agents::Redactor;
use shipwheel_core::events::Record;
use shipwheel_core::item::Item;
use shipwheel_core::job::Documents;
use shipwheel_core::plan::Plan;
use shipwheel_core::task::TaskKind;

use crate::Result;
use crate::documents::{Document, Templates};
use crate::journal::{Journal, News};
use crate::plans::feature::{DESIGN, PLANS, REQUIREMENTS, docs_root};
use crate::project::{Project, authored};
use crate::system::files;

/// Finds out, before any money is spent, what would keep documents from being written.
pub fn preflight(project: &Project) -> Result<()> {
    if project.config.docs.issues {
        docs_root(project)?;
    }
    Ok(Templates::load(&project.repo.checkout).map(drop)?)
}

/// Brings the folder of each feature that has news up to date.
pub fn mirror_features(project: &Project, journal: &Journal, news: &[News]) -> Result<()> {
    let keys: BTreeSet<_> = news.iter().filter_map(|news| news.record.item.as_ref()).collect();
    for item in keys.into_iter().filter_map(|key| journal.state().item(key)).filter(|item| is_mirrored(item)) {
        if let Some(folder) = Folder::of(project, item)? {
            folder.mirror(&journal.records_of(&item.key)?)?;
        }
    }
    Ok(())
}

/// Writes the documents that a killed run had journaled the matter of, and may not have written.
pub fn mirror_afresh(project: &Project, journal: &Journal, plan: &Plan) -> Result<()> {
    let selected = plan.nodes.iter().filter(|node| node.selected).filter_map(|node| journal.state().item(&node.key));
    for item in selected.filter(|item| item.progress.last_step.is_some()) {
        let Some(folder) = Folder::of(project, item)? else { continue };
        let records = journal.records_of(&item.key)?;
        if is_mirrored(item) { folder.mirror(&records)? } else { folder.mirror_retro(&records)? }
    }
    Ok(())
}

/// Once an item is staged its documents are frozen, and it is the landing that brings them.
fn is_mirrored(item: &Item) -> bool {
    let has_landed = item.has_shipped() && item.landing.documents_left_out.is_none();
    item.task.kind == TaskKind::Feature
        && item.progress.last_step.is_some()
        && item.landing.candidate.is_none()
        && !has_landed
}

pub struct Folder<'a> {
    project: &'a Project,
    item: &'a Item,
    /// Relative to the checkout.
    path: String,
}

impl<'a> Folder<'a> {
    /// `None` for an item whose documents do not land.
    pub fn of(project: &'a Project, item: &'a Item) -> Result<Option<Self>> {
        let path = match item.task.kind {
            TaskKind::Feature => item.task.origin.clone(),
            TaskKind::Issue | TaskKind::Goal if project.config.docs.issues => {
                format!("{}/{}", docs_root(project)?, item.task.branch().trim_start_matches("feat/"))
            }
            _ => return Ok(None),
        };
        Ok(Some(Self { project, item, path }))
    }

    /// Brings the gate's documents in the checkout up to date with the item's `records`.
    fn mirror(&self, records: &[Record]) -> Result<()> {
        self.write(self.rendered(records)?)
    }

    /// The retro comes after the landing, so it is the one document that is still written then.
    pub fn mirror_retro(&self, records: &[Record]) -> Result<()> {
        let retro = self.path_of(Document::Retro.file_name());
        self.write(self.rendered(records)?.into_iter().filter(|(path, _)| *path == retro))
    }

    fn write(&self, documents: impl IntoIterator<Item = (String, String)>) -> Result<()> {
        for (path, text) in documents {
            if authored::read(self.project, &path)?.as_ref() != Some(&text) {
                authored::write(self.project, &path, &text)?;
            }
        }
        Ok(())
    }

    /// Each document that is to land, with its path. What a person wrote lands byte for byte.
    pub fn frozen(&self, records: &[Record], redactor: &Redactor) -> Result<Vec<(String, Vec<u8>)>> {
        let rendered = self.rendered(records)?.into_iter();
        let mut documents: Vec<_> = rendered.map(|(path, text)| (path, redactor.redact(&text).into_bytes())).collect();
        let task = &self.item.task;
        for name in self.names().filter(|_| task.kind == TaskKind::Feature) {
            let path = self.path_of(name);
            if documents.iter().any(|(rendered, _)| *rendered == path) {
                continue;
            }
            let bytes = match (authored::read(self.project, &path)?, name) {
                (Some(_), _) => files::read(&self.project.repo.checkout.join(&path))?,
                (None, REQUIREMENTS) if !task.body.is_empty() => Some(task.body.clone().into_bytes()),
                (None, DESIGN) => task.design.clone().map(String::into_bytes),
                (None, _) => None,
            };
            documents.extend(bytes.map(|bytes| (path, bytes)));
        }
        Ok(documents)
    }

    /// Adds the paths of its documents.
    pub fn list_in(&self, documents: &mut Documents) {
        documents.paths.extend(self.names().map(|name| self.path_of(name)));
        documents.rendered.extend(Document::ALL.map(|document| self.path_of(document.file_name())));
    }

    /// The gate's documents that have something to say, less those that a person has edited since the first round.
    fn rendered(&self, records: &[Record]) -> Result<Vec<(String, String)>> {
        let templates = Templates::load(&self.project.repo.checkout)?;
        let mut rendered = Vec::new();
        for document in Document::ALL {
            let (path, text) = (self.path_of(document.file_name()), templates.render(document, records)?);
            let earlier = self.item.task.earlier.0.get(document.file_name());
            let is_free = match authored::read(self.project, &path)? {
                Some(found) => Some(&found) == earlier || authored::is_ours(self.project, &path, &found)?,
                None => true,
            };
            let has_begun = document == Document::Progress || !self.item.dev.summaries.is_empty();
            if is_free && has_begun && !text.trim().is_empty() && Some(&text) != earlier {
                rendered.push((path, text));
            }
        }
        Ok(rendered)
    }

    fn names(&self) -> impl Iterator<Item = &'static str> {
        PLANS.into_iter().chain(Document::ALL.map(Document::file_name))
    }

    fn path_of(&self, file_name: &str) -> String {
        format!("{}/{file_name}", self.path)
    }
}
