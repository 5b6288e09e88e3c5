//! What a person may do to an item, and when.

use crate::events::{Event, NO, Outcome, Question, QuestionKind, YES};
use crate::item::Item;
use crate::verdict::names;

#[derive(Clone, Debug)]
pub enum Intervention {
    Answer(String),
    Steer(String),
    Waive { finding: String, why: String },
    Comment { file: String, line: u32, text: String },
    Retry,
    Skip,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("it has already shipped")]
    Shipped,
    #[error("it has no open question")]
    NoQuestion,
    #[error("its question takes {0}")]
    NotAChoice(String),
    #[error("its patch does not change {0}")]
    NotInThePatch(String),
    #[error("the text is empty")]
    Empty,
    #[error("it has no open finding or unmet criterion {0}; open: {1}")]
    NothingToWaive(String, String),
    #[error("it has not failed and was not skipped, so there is nothing to retry")]
    NothingToRetry,
    #[error("it is {0}; change that in the issue itself")]
    SkippedAtSource(String),
}

pub fn apply(item: &Item, intervention: Intervention) -> Result<Event, Refusal> {
    if item.has_shipped() {
        return Err(Refusal::Shipped);
    }
    match intervention {
        Intervention::Answer(text)
        | Intervention::Steer(text)
        | Intervention::Waive { why: text, .. }
        | Intervention::Comment { text, .. }
            if text.trim().is_empty() =>
        {
            Err(Refusal::Empty)
        }
        Intervention::Answer(text) => {
            let Question { kind, choices, .. } = item.progress.question.as_ref().ok_or(Refusal::NoQuestion)?;
            let spelled_out = [YES, NO].into_iter().find(|word| names(&text, &word[..1])).unwrap_or(&text);
            // Any other answer to a hold is a correction, where there is a dev to take it.
            let takes_text = choices.is_empty() || *kind == QuestionKind::Hold && !item.is_own();
            match choices.iter().find(|choice| names(spelled_out, choice)) {
                Some(choice) => Ok(Event::Answered { text: choice.clone() }),
                None if takes_text => Ok(Event::Answered { text }),
                None => Err(Refusal::NotAChoice(choices.join(" or "))),
            }
        }
        Intervention::Comment { file, .. }
            if item.patch.head.as_ref().is_none_or(|head| !head.measure.files.contains(&file)) =>
        {
            Err(Refusal::NotInThePatch(file))
        }
        Intervention::Comment { file, line, text } => Ok(Event::Commented { file, line, text }),
        Intervention::Steer(text) => Ok(Event::Steered { text }),
        Intervention::Waive { finding, why } => {
            let findings = item.gate.ledger.open().map(|open| open.id.as_str());
            let open: Vec<_> = findings.chain(item.gate.unmet.iter().map(|unmet| unmet.id.as_str())).collect();
            match open.iter().find(|id| names(&finding, id)) {
                Some(id) => Ok(Event::Waived { finding: (*id).into(), why }),
                None => {
                    Err(Refusal::NothingToWaive(finding, if open.is_empty() { "none".into() } else { open.join(", ") }))
                }
            }
        }
        Intervention::Retry => match item.task.skip_reason() {
            Some(reason) => Err(Refusal::SkippedAtSource(reason)),
            None if item.outcome.is_none() && item.progress.parked.is_none() => Err(Refusal::NothingToRetry),
            None => Ok(Event::Retried),
        },
        Intervention::Skip => Ok(Event::Ended { outcome: Outcome::Skipped { reason: "you skipped it".into() } }),
    }
}
