use std::collections::BTreeMap;

use serde_json::json;
use shipwheel_core::ids::ItemId;
use shipwheel_engine::backlog::Survey;
use shipwheel_engine::documents::{Document, History, Templates};
use shipwheel_engine::{Error, Result, plans};

use crate::session::{Exit, Session};
use crate::terminal::findings::{Stream, open_findings};
use crate::terminal::items::Items;
use crate::terminal::{plain, say};

/// Show an item with its documents, or one of them
#[derive(clap::Args)]
pub struct Args {
    /// The item, as `status` lists it
    #[arg(value_parser = super::item_id::parse)]
    id: ItemId,
    /// requirements, design, third_party_review, prd, spec, implementation, review, test_report, progress or retro
    document: Option<String>,
}

pub fn run(session: &Session, args: Args) -> Result<Exit> {
    let project = session.project_to_view()?;
    if let Some(document) = args.document.as_deref().and_then(plans::named) {
        let text = plans::read(&project, &args.id, document)?;
        session.print(&json!({"id": args.id, "document": document, "text": text}), || plain(&text));
        return Ok(Exit::Done);
    }
    let survey = Survey::of(&project)?;
    let item = survey.item(&args.id)?;
    let records = project.records_of(&item.key)?;
    let templates = Templates::load(&project.repo.checkout)?;
    if let Some(name) = args.document {
        let known = || {
            format!("the documents are {}, {}", plans::NAMES.join(", "), Document::ALL.map(Document::name).join(", "))
        };
        let document =
            Document::named(&name).ok_or_else(|| Error::refused(format!("there is no document `{name}`"), known()))?;
        let text = templates.render(document, &records)?;
        session.print(&json!({"id": args.id, "document": document.name(), "text": text}), || plain(&text));
        if text.trim().is_empty() {
            say(&format!("There is nothing in {}.md yet.", document.name()));
        }
        return Ok(Exit::Done);
    }
    let rendered = Document::ALL.map(|document| Ok((document.name(), templates.render(document, &records)?)));
    let mut documents: BTreeMap<_, _> = rendered.into_iter().collect::<Result<_>>()?;
    documents.extend(plans::all(&project, &item.task));
    let rows: Vec<_> = survey.rows().into_iter().filter(|row| row.key == item.key).collect();
    let mut whole = json!(rows.first());
    whole["findings"] = json!(item.gate.ledger);
    whole["history"] = json!(History::of(&records));
    whole["documents"] = json!(documents);
    session.print(&whole, || {
        let written = documents
            .iter()
            .filter(|(name, _)| item.progress.last_step.is_some() || plans::NAMES.contains(name))
            .filter(|(_, text)| !text.trim().is_empty());
        let findings = open_findings(item, Some(&project.repo), Stream::Stdout);
        format!("{}{}", Items::new(&rows).table(), if findings.is_empty() { "" } else { "\n" })
            + &findings
            + &written.map(|(name, text)| format!("\n==> {name}.md\n\n{}", plain(text))).collect::<String>()
    });
    Ok(Exit::Done)
}
