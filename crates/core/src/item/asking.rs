//! What dev needs a person to decide.

use super::Item;
use crate::ledger::Finding;
use crate::verdict::{Action, Category, names};

impl Item {
    /// Dev's own question, or else a risk that it has left to the user and that they have not been asked about.
    pub fn question_from_dev(&self) -> Option<String> {
        let describe = |finding: &Finding| {
            let Finding { id, report, disposition, .. } = finding;
            let detail = disposition.as_ref().and_then(|said| said.detail.as_ref()).unwrap_or(&report.problem);
            format!("Dev leaves the {} finding {id} to you: {}. {detail}\n", report.category, report.title)
        };
        let risks: String = self.risks_left_to_user().map(describe).collect();
        self.dev.question.clone().or_else(|| (!risks.is_empty()).then(|| format!("{risks}What should be done?")))
    }

    /// Whatever a person tells dev while it waits is their answer.
    pub(super) fn correct(&mut self, text: &str) {
        let Some(question) = self.question_from_dev() else { return self.dev.corrections.push(text.into()) };
        self.dev.corrections.push(format!("The owner was asked: {question}\nThey answered: {text}"));
        if self.dev.question.take().is_none() {
            let asked: Vec<_> = self.risks_left_to_user().map(|finding| finding.id.clone()).collect();
            self.dev.asked_about.extend(asked);
        }
    }

    fn risks_left_to_user(&self) -> impl Iterator<Item = &Finding> {
        self.gate.ledger.open().filter(|finding| {
            let deferral = finding.disposition.as_ref().filter(|said| said.action == Action::Deferred);
            deferral.and_then(|said| said.reason.as_ref()).is_some_and(|reason| names(reason, "needs_user"))
                && matches!(finding.report.category, Category::Security | Category::Data)
                && !self.dev.asked_about.contains(&finding.id)
        })
    }
}
