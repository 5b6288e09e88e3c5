//! The tests that a proposed lesson must pass. The model says whether it is searchable; the rest is checked here.

use serde::{Deserialize, Serialize};

use super::lesson::{LESSON_BYTES, Lesson, MAX_LESSONS, real_paths, safe_name, words};
use super::retro::ProposedLesson;
use super::setback::Setback;
use crate::item::Item;
use crate::text::one_line;

/// The rule that a lesson or an amendment broke.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    #[error("it is searchable, and a lesson must be non-googleable")]
    Searchable,
    #[error("it names no path that exists, and a lesson must be codebase-specific")]
    NoPath,
    #[error("its evidence cites nothing in the journal, and what is kept must be hard-won")]
    NoEvidence,
    #[error("it says nothing")]
    Empty,
    #[error("it is longer than the limit of {LESSON_BYTES} bytes")]
    TooLong,
    #[error("another file has that name, and this cannot be merged into it")]
    NameTaken,
    #[error("memory is full, and none of its {MAX_LESSONS} lessons may be evicted")]
    Full,
    #[error("memory has more than {MAX_LESSONS} files, and only a person may remove those")]
    Overfull,
    #[error("there is no such role")]
    NoRole,
    #[error("the same amendment has been proposed before")]
    Repeated,
}

/// What a retro's proposals are checked against.
pub struct Grounds<'a> {
    pub item: &'a Item,
    pub setbacks: &'a [Setback],
    /// Every file of the project, and of the item's own work.
    pub files: &'a [String],
}

/// A lesson in its parts.
#[derive(Clone, Debug, Default)]
pub struct Draft {
    /// If nothing can be made of it, the lesson is named after its rule.
    pub name: String,
    pub rule: String,
    pub why: String,
    pub how: String,
    pub paths: Vec<String>,
    pub evidence: String,
}

impl Draft {
    pub fn lesson(&self) -> Result<Lesson, Refusal> {
        let opening = || words(&self.rule).into_iter().take(6).collect::<Vec<_>>().join("-");
        let name = safe_name(&self.name).or_else(|| safe_name(&opening()));
        let name = name.filter(|_| !words(&self.rule).is_empty()).ok_or(Refusal::Empty)?;
        let paths: Vec<_> = self.paths.iter().map(|path| format!("`{path}`")).collect();
        let parts = [
            ("Why", &self.why),
            ("How to apply", &self.how),
            ("Paths", &paths.join(", ")),
            ("Evidence", &self.evidence),
        ];
        let parts = parts.iter().filter(|(_, text)| !text.trim().is_empty());
        let parts: String = parts.map(|(label, text)| format!("\n**{label}:** {}\n", one_line(text))).collect();
        let text = format!("{}\n{parts}", one_line(&self.rule));
        let lesson = Lesson::new(&format!("{name}.md"), &text, &text, &[]);
        if lesson.is_too_long() { Err(Refusal::TooLong) } else { Ok(lesson) }
    }
}

impl Grounds<'_> {
    /// The lesson, with only those of its paths and citations that are real.
    pub fn vet(&self, proposed: &ProposedLesson) -> Result<Lesson, Refusal> {
        if proposed.searchable {
            return Err(Refusal::Searchable);
        }
        let paths: Vec<_> = proposed.paths.iter().flat_map(|written| real_paths(written, self.files)).collect();
        if paths.is_empty() {
            return Err(Refusal::NoPath);
        }
        let cited: Vec<_> = self.cited(&proposed.evidence)?.into_iter().map(|cited| cited.id).collect();
        let evidence = format!("{} of item {}", cited.join(", "), self.item.task.id);
        let ProposedLesson { name, rule, why, how, .. } = proposed.clone();
        Draft { name, rule, why, how, paths, evidence }.lesson()
    }

    /// The findings and setbacks that `evidence` names.
    pub fn cited(&self, evidence: &[String]) -> Result<Vec<Citation>, Refusal> {
        let mut cited: Vec<Citation> = Vec::new();
        for word in evidence.iter().flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')) {
            let finding = self.item.ledger.get(word).map(|finding| (&finding.id, finding.report.title.as_str()));
            let setbacks = self.setbacks.iter().filter(|setback| setback.goes_by(word));
            let setbacks = setbacks.map(|setback| (&setback.id, setback.detail.lines().next().unwrap_or_default()));
            for (id, title) in finding.into_iter().chain(setbacks) {
                if cited.iter().all(|known| known.id != *id) {
                    cited.push(Citation { id: id.clone(), title: one_line(title) });
                }
            }
        }
        if cited.is_empty() { Err(Refusal::NoEvidence) } else { Ok(cited) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Citation {
    pub id: String,
    pub title: String,
}
