//! The retro's brief, and what other roles are told of earlier items. Each part has a limit, so briefs do not grow with
//! the project's history.

use shipwheel_core::brief::Brief;
use shipwheel_core::events::retro::Facts;
use shipwheel_core::item::Item;
use shipwheel_core::memory::calibration::{BlindSpot, Records};
use shipwheel_core::memory::folder::Memory;
use shipwheel_core::memory::lesson::Lesson;
use shipwheel_core::role::Role;
use shipwheel_core::state::State;
use shipwheel_core::text::{head, one_line};

use super::item::{changed_files, describe, notes};
use super::prompts::Prompts;

const AMENDMENTS_SHOWN: usize = 8;
const AMENDMENT_BYTES: usize = 300;
const PATHS_BYTES: usize = 400;
const LESSONS_HEADING: &str =
    "The project's lessons, each learned from a mistake here; those about this work come first";

impl Prompts {
    pub fn retro(&self, item: &Item, state: &State, memory: &Memory) -> Brief {
        let (mut brief, facts) = (self.about(Role::Retro, item), Facts::of(item, state.evolution.setbacks(item)));
        let hits = facts.predictions.iter().filter(|fact| !fact.hit_by.is_empty()).count();
        let figures = format!(
            "Outcome: {}. Rounds: {}. Dev turns: {}. Predictions: {hits} hit, {} missed. Cost: ${:.2}.",
            facts.outcome,
            facts.rounds,
            facts.dev_turns,
            facts.predictions.len() - hits,
            facts.cost_usd
        );
        brief.instruct("Figures", &figures);
        let predictions = facts.predictions.iter().map(|fact| {
            let result =
                if fact.hit_by.is_empty() { "missed".into() } else { format!("hit {}", fact.hit_by.join(", ")) };
            let lesson = fact.prediction.lesson.as_ref().map(|name| format!(", from {name}")).unwrap_or_default();
            format!("{} ({result}{lesson}): {}\n", fact.id, fact.prediction.text)
        });
        brief.material("Predictions", &predictions.collect::<String>());
        let causes = facts.findings.iter().map(|fact| {
            format!("{}: {} ({}, round {}, now {})\n", fact.id, fact.cause, fact.category, fact.round, fact.status)
        });
        brief.material("How each finding came about", &causes.collect::<String>());
        brief.material("The findings", &describe(item.gate.ledger.all(), |found| !found.report.severity.blocks()));
        let setbacks = facts.setbacks.iter().map(|setback| {
            let class = setback.class.map(|class| format!(", {class}")).unwrap_or_default();
            format!("{} ({}{class}, round {}): {}\n", setback.id, setback.kind, setback.round, setback.detail)
        });
        brief.material("Other setbacks", &setbacks.collect::<String>());
        brief.material("The developer's turns, oldest first", &item.dev.summaries.join("\n\n"));
        brief.material("The developer's notes", &notes(&item.dev.notes));
        brief.material("Files changed", &changed_files(item));

        let records = Records::new(state);
        let lessons = recall(item, memory).into_iter().map(|(lesson, _)| {
            told(lesson, &format!(" (predictions drawn from it that hit: {})", records.of(lesson).hits))
        });
        brief.material("The lessons that the project has now", &lessons.collect::<Vec<_>>().join("\n"));
        let amendments = state.evolution.amendments.iter().rev().take(AMENDMENTS_SHOWN).map(|amendment| {
            let text = one_line(head(&amendment.text, AMENDMENT_BYTES));
            format!("{} ({}): {text}\n", amendment.role, amendment.standing.name())
        });
        brief.material("Amendments that have been proposed already", &amendments.collect::<String>());
        brief
    }
}

/// Before any file has changed, the task and the design are all that says where the work will be.
fn recall<'a>(item: &Item, memory: &'a Memory) -> Vec<(&'a Lesson, bool)> {
    let (task, files) = (&item.task, item.patch.head.as_ref().map_or(&[][..], |head| &head.measure.files));
    let described = format!("{}\n{}\n{}", task.title, task.body, task.design.as_deref().unwrap_or_default());
    let mut lessons = memory.recall(files, &described);
    lessons.sort_by_key(|(lesson, _)| !lesson.concerns(files, ""));
    lessons
}

fn told(lesson: &Lesson, remark: &str) -> String {
    let text = lesson.excerpt();
    let unsaid: Vec<_> = lesson.paths.iter().map(String::as_str).filter(|path| !text.contains(path)).collect();
    let paths = if unsaid.is_empty() { String::new() } else { format!("Paths: {}\n", unsaid.join(", ")) };
    format!("Lesson `{}`{remark}\n{}{text}\n", lesson.name, head(&paths, PATHS_BYTES))
}

/// Adds what earlier items have taught to a brief.
pub trait Recall {
    /// Each lesson comes with whether it concerns the work.
    fn lessons(&mut self, lessons: &[(&Lesson, bool)]) -> &mut Self;
    fn lessons_for(&mut self, item: &Item, memory: &Memory) -> &mut Self;
    fn blind_spots(&mut self, spots: &[BlindSpot]) -> &mut Self;
}

impl Recall for Brief {
    fn lessons(&mut self, lessons: &[(&Lesson, bool)]) -> &mut Self {
        let each = lessons.iter().map(|(lesson, concerns)| {
            told(lesson, if *concerns { " (about a path that this work touches)" } else { "" })
        });
        self.material(LESSONS_HEADING, &each.collect::<Vec<_>>().join("\n"))
    }

    fn lessons_for(&mut self, item: &Item, memory: &Memory) -> &mut Self {
        self.lessons(&recall(item, memory))
    }

    fn blind_spots(&mut self, spots: &[BlindSpot]) -> &mut Self {
        let each =
            spots.iter().map(|spot| format!("{}: {} missed, such as: {}\n", spot.category, spot.count, spot.example));
        let heading = "Blind spots: what recent predictions here failed to foresee. Try each against this task";
        self.material(heading, &each.collect::<String>())
    }
}
