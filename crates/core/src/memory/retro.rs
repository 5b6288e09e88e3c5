//! A retrospective: the facts that the engine supplies, the model's answer, and what became of its proposals.

use super::admission::Grounds;
use super::calibration::{self, Records};
use crate::events::Outcome;
use crate::events::retro::{
    Amendment, Cause, Facts, Fate, FindingFact, PredictionFact, Retro, Setback, WeighedAmendment, WeighedLesson,
};
use crate::item::Item;
use crate::memory::folder::Memory;
use crate::memory::verdict::RetroVerdict;
use crate::state::State;
use crate::text::{head, one_line};
use crate::usage::rounded;

/// As much of a proposal as the record of it keeps.
const QUOTED_BYTES: usize = 400;

impl Retro {
    /// Admits what passes into `memory`. `seen` is the memory that the model was shown.
    pub fn weigh(verdict: &RetroVerdict, grounds: &Grounds, seen: &Memory, memory: &mut Memory, state: &State) -> Self {
        let (records, quoted) = (Records::new(state), |text: &str| head(&one_line(text), QUOTED_BYTES).to_owned());
        let lessons = verdict.lessons.iter().map(|proposed| {
            let replaces: Vec<_> = proposed.replaces.iter().filter_map(|name| seen.find(name)).collect();
            let fate = match grounds.vet(proposed) {
                Ok(lesson) => memory.admit(lesson, &proposed.rule, &replaces, &records),
                Err(refusal) => Fate::Refused { refusal },
            };
            WeighedLesson { name: quoted(&proposed.name), rule: quoted(&proposed.rule), result: fate.to_string(), fate }
        });
        let mut known = state.evolution.amendments.clone();
        let amendments = verdict.amendments.iter().map(|proposed| {
            let vetted = Amendment::vet(proposed, grounds, &known);
            let result = match &vetted {
                Ok(amendment) => format!("proposed as {}", amendment.id),
                Err(refusal) => format!("refused: {refusal}"),
            };
            known.extend(vetted.clone());
            WeighedAmendment {
                role: quoted(&proposed.role),
                text: quoted(&proposed.text),
                amendment: vetted.ok(),
                result,
            }
        });
        Self {
            facts: Facts::of(grounds.item, grounds.setbacks),
            report: verdict.report.clone(),
            lessons: lessons.collect(),
            amendments: amendments.collect(),
        }
    }

    /// What came of it, in a few words.
    pub fn upshot(&self) -> String {
        let lessons = self.lessons.iter().filter(|lesson| matches!(lesson.fate, Fate::Admitted { .. }));
        let amendments = self.amendments.iter().filter_map(|weighed| weighed.amendment.as_ref());
        let kept = lessons.map(|lesson| format!("lesson {}", lesson.result));
        let proposed = amendments.map(|it| format!("amendment {} to {} awaits `shipwheel evolve`", it.id, it.role));
        let all = kept.chain(proposed).collect::<Vec<_>>().join("; ");
        if all.is_empty() { "nothing new to keep".into() } else { all }
    }
}

impl Facts {
    pub fn of(item: &Item, setbacks: &[Setback]) -> Self {
        let outcome = match &item.outcome {
            Some(Outcome::Shipped { .. }) => "shipped",
            Some(Outcome::Failed { .. }) => "failed",
            Some(Outcome::Skipped { .. } | Outcome::AlreadyDone { .. }) => "skipped",
            None => "not landed",
        };
        let predictions = item.numbered_predictions().map(|(id, prediction)| PredictionFact {
            hit_by: calibration::hits(&id, item).map(|finding| finding.id.clone()).collect(),
            prediction: prediction.clone(),
            id,
        });
        let findings = item.gate.ledger.all().iter().map(|finding| FindingFact {
            id: finding.id.clone(),
            round: finding.round,
            severity: finding.report.severity,
            category: finding.report.category,
            title: finding.report.title.clone(),
            status: finding.status.to_string(),
            cause: Cause::of(finding, item),
        });
        Self {
            outcome: outcome.into(),
            rounds: item.gate.round,
            dev_turns: item.dev.summaries.len(),
            cost_usd: rounded(item.spending.usage.cost_usd),
            predictions: predictions.collect(),
            findings: findings.collect(),
            setbacks: setbacks.to_vec(),
        }
    }
}
