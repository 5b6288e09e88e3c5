//! Renders documents from the built-in templates or a project's own.

use std::path::{Path, PathBuf};
use std::{fs, io};

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Serde, Value};
use minijinja::{AutoEscape, Environment, ErrorKind, UndefinedBehavior};
use shipwheel_core::events::{Event, Record};
use shipwheel_core::ids::ItemKey;
use shipwheel_core::{links, text};

use crate::documents::document::Document;
use crate::documents::history::History;
use crate::documents::markdown;
use crate::documents::phrases::{counted, words};

/// Where a project keeps its own templates, relative to the checkout.
const FOLDER: &str = ".shipwheel/templates";
/// Macros that the built-in templates share, and that a project's may import.
const PARTS: &str = "parts.md";

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{}: {problem}", file.display(), line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct TemplateError {
    pub file: PathBuf,
    pub line: Option<usize>,
    pub problem: String,
    pub hint: String,
}

impl TemplateError {
    fn in_file(name: &str, problem: impl ToString) -> Self {
        let hint = "correct the file, or remove it to use the built-in template".into();
        Self { file: Path::new(FOLDER).join(name), line: None, problem: problem.to_string(), hint }
    }
}

impl From<TemplateError> for crate::Error {
    fn from(error: TemplateError) -> Self {
        Self::refused(&error, &error.hint)
    }
}

impl From<minijinja::Error> for TemplateError {
    fn from(error: minijinja::Error) -> Self {
        let detail = error.detail().map(|detail| format!(": {detail}")).unwrap_or_default();
        let plain = Self::in_file(error.name().unwrap_or_default(), format!("{}{detail}", error.kind()));
        let hint = match error.kind() {
            ErrorKind::UndefinedError => {
                "docs/pipelines.md says which fields there are; test an optional one with `if`".into()
            }
            _ => plain.hint.clone(),
        };
        Self { line: error.line(), hint, ..plain }
    }
}

#[derive(Debug)]
pub struct Templates {
    environment: Environment<'static>,
}

impl Templates {
    /// The built-in templates, less those that the checkout overrides. Overrides are tried on a sample item here,
    /// so that a mistake in one stops a run before it has spent anything.
    pub fn load(checkout: &Path) -> Result<Self, TemplateError> {
        let mut templates = Self { environment: environment()? };
        let overrides = overrides(checkout)?;
        for (document, source) in &overrides {
            templates.environment.add_template_owned(document.file_name(), source.clone())?;
        }
        for (document, _) in overrides {
            let records = sample();
            (1..=records.len()).try_for_each(|end| templates.render(document, &records[..end]).map(drop))?;
        }
        Ok(templates)
    }

    /// Takes one item's records, oldest first. A review or test report is empty until there has been one.
    /// What the document held before the item's first round stays, on the side where its oldest rounds are.
    pub fn render(&self, document: Document, records: &[Record]) -> Result<String, TemplateError> {
        let template = self.environment.get_template(document.file_name())?;
        let text = markdown::tidy(&template.render(Serde(History::of(records)))?);
        let task = records.iter().rev().find_map(|record| match &record.event {
            Event::Planned { task } => Some(task),
            _ => None,
        });
        Ok(match task.and_then(|task| task.earlier.0.get(document.file_name())) {
            None => text,
            Some(earlier) if text.trim().is_empty() => earlier.clone(),
            Some(earlier) if document == Document::Implementation => format!("{earlier}\n---\n\n{text}"),
            Some(earlier) => format!("{text}\n---\n\n{earlier}"),
        })
    }
}

fn environment() -> Result<Environment<'static>, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.set_loader(|name| {
        let parts = (name == PARTS).then_some(include_str!("../../templates/parts.md"));
        Ok(parts.or_else(|| Document::named(name).map(Document::built_in_template)))
    });

    // Every value is escaped unless a filter or a macro made it, so a project's templates are as safe as ours.
    environment.set_auto_escape_callback(|_| AutoEscape::Custom("markdown".into()));
    environment.set_formatter(|out, _, value| {
        let written = match value.to_string() {
            _ if value.is_none() => String::new(),
            text if value.is_safe() => text,
            text => markdown::inline(&text),
        };
        Ok(out.write_str(&written)?)
    });
    let markup = |write: fn(&str) -> String| {
        move |text: Option<String>| Value::from_safe_string(text.as_deref().map(write).unwrap_or_default())
    };
    environment.add_filter("prose", markup(markdown::prose));
    environment.add_filter("code", markup(markdown::code));
    environment.add_filter("fence", markup(markdown::fence));
    environment.add_filter("words", |name: String| words(name));
    environment.add_filter("counted", |count: usize, noun: String| counted(count, &noun));
    Ok(environment)
}

fn overrides(checkout: &Path) -> Result<Vec<(Document, String)>, TemplateError> {
    let entries = match fs::read_dir(checkout.join(FOLDER)).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(|error| TemplateError::in_file("", error))?,
    };
    let mut found = Vec::new();
    for entry in entries {
        let name = entry.file_name().to_string_lossy().into_owned();
        let Some(document) = meant_by(&name) else { continue };
        if name != document.file_name() {
            let hint = format!("rename it to {}, or move it out of this folder", document.file_name());
            return Err(TemplateError { hint, ..TemplateError::in_file(&name, "no document has this name") });
        }
        links::check(checkout, &entry.path(), Path::canonicalize)
            .map_err(|error| TemplateError::in_file(&name, error))?;
        let bytes = fs::read(entry.path()).map_err(|error| TemplateError::in_file(&name, error))?;
        found.push((document, text::decode(&bytes).map_err(|error| TemplateError::in_file(&name, error))?));
    }
    Ok(found)
}

/// The document that a file is named for, or nearly so. An editor's backups and other files are left alone.
fn meant_by(file_name: &str) -> Option<Document> {
    let name = file_name.to_lowercase();
    let stem = name.strip_suffix(".md").filter(|stem| stem.starts_with(char::is_alphabetic));
    let is_near = |document: &Document| stem.is_some_and(|stem| strsim::osa_distance(stem, document.name()) <= 1);
    Document::named(&name).or_else(|| Document::ALL.into_iter().find(is_near))
}

/// The journal of an item that takes three rounds, with a record every two hours.
pub(super) fn sample() -> Vec<Record> {
    const START: i64 = 1_798_761_600_000;
    let events: Vec<Event> = serde_json::from_str(include_str!("../../templates/sample.json")).unwrap_or_default();
    let item = Some(ItemKey::stored("local:7:5f2a9c1e"));
    let record = |(event, seq)| Record { seq, at: START + seq * 7_200_000, item: item.clone(), run: None, event };
    events.into_iter().zip(1..).map(record).collect()
}
