//! What went wrong with an item, besides its findings. A lesson may cite these too.

use crate::events::retro::{Kind, Setback};
use crate::events::{CheckResult, Event, Outcome, Step};
use crate::failure::FailureClass;
use crate::item::Item;
use crate::ledger::FindingStatus;
use crate::text::{head, tail};
use crate::verdict::names;

const DETAIL_BYTES: usize = 1200;

impl Setback {
    /// Whether `word` is its id or its class.
    pub fn goes_by(&self, word: &str) -> bool {
        names(word, &self.id) || self.class.is_some_and(|class| names(word, &class.to_string()))
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Setbacks(Vec<Setback>);

impl Setbacks {
    pub fn all(&self) -> &[Setback] {
        &self.0
    }

    /// `item` has taken `event`.
    pub fn take(&mut self, event: &Event, item: &Item) {
        match event {
            // A failure with QA's tests becomes a finding instead.
            Event::Checked { result: CheckResult { failure: Some(failure), on_landing, .. } }
                if item.gate.qa.tests.is_none() =>
            {
                let kind = match failure.class {
                    FailureClass::CiFailure => Kind::FailedCi,
                    _ if *on_landing || item.progress.running.contains(&Step::Stage) => Kind::FailedLanding,
                    _ => Kind::FailedCheck,
                };
                self.add(item, kind, Some(failure.class), &ends_of(&failure.message));
            }
            // What `lint_fix` repairs costs nothing. What it cannot repair fails again.
            Event::Tidied { .. } => drop(self.0.pop_if(|last| last.class == Some(FailureClass::LintFailure))),
            Event::Rebased { conflicts, .. } if !conflicts.is_empty() => {
                self.add(item, Kind::Conflict, Some(FailureClass::MergeConflict), &conflicts.join(", "));
            }
            Event::ReviewClosed | Event::Tested { .. } => {
                for unmet in &item.gate.unmet {
                    if self.0.iter().all(|known| known.id != unmet.id) {
                        let (id, detail) = (unmet.id.clone(), head(&unmet.why, DETAIL_BYTES).into());
                        self.0.push(Setback {
                            id,
                            round: item.gate.round,
                            kind: Kind::UnmetCriterion,
                            class: None,
                            detail,
                        });
                    }
                }
            }
            Event::Ended { outcome: Outcome::Failed { class, reason } } => {
                self.add(item, Kind::FailedItem, *class, reason);
            }
            _ => {}
        }
    }

    fn add(&mut self, item: &Item, kind: Kind, class: Option<FailureClass>, detail: &str) {
        let number = 1 + self.0.iter().filter(|known| known.kind != Kind::UnmetCriterion).count();
        let detail = head(detail, DETAIL_BYTES).into();
        self.0.push(Setback { id: format!("X{number}"), round: item.gate.round, kind, class, detail });
    }

    /// How many things the item has had to pay for. A conflict is bad luck, and a justified change to a test is no fault.
    pub fn costs(&self, item: &Item) -> usize {
        let findings = item.gate.ledger.all().iter().filter(|finding| finding.status != FindingStatus::Justified);
        findings.filter(|finding| finding.report.severity.blocks()).count()
            + self.0.iter().filter(|setback| setback.kind != Kind::Conflict).count()
    }
}

/// A check's failure begins with its command and ends with what went wrong.
fn ends_of(message: &str) -> String {
    let (command, output) = message.split_once('\n').unwrap_or((message, ""));
    let command = head(command, DETAIL_BYTES / 4);
    format!("{command}\n{}", tail(output, DETAIL_BYTES - command.len() - 1)).trim_end().into()
}
