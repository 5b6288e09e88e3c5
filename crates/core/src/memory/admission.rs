//! The tests that a proposed lesson must pass. The model says whether it is searchable; the rest is checked here.

use super::lesson::{Lesson, real_paths, safe_name, words};
use crate::events::retro::{Citation, Refusal, Setback};
use crate::item::Item;
use crate::memory::verdict::ProposedLesson;
use crate::text::one_line;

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
            let finding = self.item.gate.ledger.get(word).map(|finding| (&finding.id, finding.report.title.as_str()));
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
