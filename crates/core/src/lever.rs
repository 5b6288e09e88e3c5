//! What a person may do to an item, and when.

use crate::event::{Event, NO, Outcome, YES};
use crate::item::Item;
use crate::verdict::names;

#[derive(Clone, Debug)]
pub enum Lever {
    Answer(String),
    Steer(String),
    Waive { finding: String, why: String },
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
    #[error("the text is empty")]
    Empty,
    #[error("it has no open finding or unmet criterion {0}; open: {1}")]
    NothingToWaive(String, String),
    #[error("it has not failed and was not skipped, so there is nothing to retry")]
    NothingToRetry,
    #[error("it is {0}; change that in the issue itself")]
    SkippedAtSource(String),
}

pub fn pull(item: &Item, lever: Lever) -> Result<Event, Refusal> {
    if item.has_shipped() {
        return Err(Refusal::Shipped);
    }
    match lever {
        Lever::Answer(text) | Lever::Steer(text) | Lever::Waive { why: text, .. } if text.trim().is_empty() => {
            Err(Refusal::Empty)
        }
        Lever::Answer(text) => {
            let choices = &item.question.as_ref().ok_or(Refusal::NoQuestion)?.choices;
            let spelled_out = [YES, NO].into_iter().find(|word| names(&text, &word[..1])).unwrap_or(&text);
            match choices.iter().find(|choice| names(spelled_out, choice)) {
                Some(choice) => Ok(Event::Answered { text: choice.clone() }),
                None if choices.is_empty() => Ok(Event::Answered { text }),
                None => Err(Refusal::NotAChoice(choices.join(" or "))),
            }
        }
        Lever::Steer(text) => Ok(Event::Steered { text }),
        Lever::Waive { finding, why } => {
            let findings = item.ledger.open().map(|open| open.id.as_str());
            let open: Vec<_> = findings.chain(item.unmet.iter().map(|unmet| unmet.id.as_str())).collect();
            match open.iter().find(|id| names(&finding, id)) {
                Some(id) => Ok(Event::Waived { finding: (*id).into(), why }),
                None => {
                    Err(Refusal::NothingToWaive(finding, if open.is_empty() { "none".into() } else { open.join(", ") }))
                }
            }
        }
        Lever::Retry => match item.task.skip_reason() {
            Some(reason) => Err(Refusal::SkippedAtSource(reason)),
            None if item.outcome.is_none() && item.parked.is_none() => Err(Refusal::NothingToRetry),
            None => Ok(Event::Retried),
        },
        Lever::Skip => Ok(Event::Ended { outcome: Outcome::Skipped { reason: "you skipped it".into() } }),
    }
}
