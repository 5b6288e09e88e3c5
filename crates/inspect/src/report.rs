//! Gathers what weakens the checks into one finding for each file and kind.

use std::collections::BTreeMap;

use shipwheel_core::measure::Violation;
use shipwheel_core::text::{fingerprint, shortened};

use crate::secrets::mask_secrets;

const MAX_QUOTE_BYTES: usize = 1500;
/// So that the old side leaves room for the new.
const MAX_PIECE_BYTES: usize = 400;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Weakening {
    Deleted,
    Altered,
    Disabled,
    Unparsed,
    Vacuous,
    Silenced,
    Relaxed,
    Stubbed,
}

impl Weakening {
    /// Stored findings are recognised by this wording.
    fn title(self) -> &'static str {
        match self {
            Weakening::Deleted => "A test was deleted or taken out of the run",
            Weakening::Altered => "An existing assertion was removed or altered",
            Weakening::Disabled => "An existing test was skipped or cut short",
            Weakening::Unparsed => "The tests no longer parse",
            Weakening::Vacuous => "A new test asserts nothing",
            Weakening::Silenced => "A lint, type or coverage check was silenced",
            Weakening::Relaxed => "A rule or threshold of the checks was relaxed",
            Weakening::Stubbed => "A part of the assertion library is replaced",
        }
    }

    /// `None` where the remedy is to restore the test.
    fn problem(self) -> Option<&'static str> {
        match self {
            Weakening::Deleted | Weakening::Altered | Weakening::Disabled => None,
            Weakening::Unparsed => Some(
                "The file has a syntax error that the base's version does not, so its tests cannot be compared. \
                 Correct the syntax, or write it in a plainer way.",
            ),
            Weakening::Vacuous => {
                Some("The new test passes whatever the code does. Make it assert on a result, or remove it.")
            }
            Weakening::Silenced => Some(
                "The change hides code from a check. Remove the suppression and fix what the check reports, \
                 unless the task requires this.",
            ),
            Weakening::Relaxed => Some(
                "The change makes a check less strict. Put the setting back and make the code meet it, \
                 unless the task requires this.",
            ),
            Weakening::Stubbed => {
                Some("A test that loads this file may no longer be able to fail. Leave the assertions as they are.")
            }
        }
    }

    /// Whether it takes something away, and is not only a fault in what is added.
    fn undoes_a_check(self) -> bool {
        !matches!(self, Weakening::Vacuous | Weakening::Silenced)
    }
}

#[derive(Default)]
pub struct Finding {
    quote: Vec<String>,
    grounds: Vec<String>,
}

impl Finding {
    /// Adds what identifies the weakening. It must not depend on where in the file that is.
    pub fn because(&mut self, ground: impl Into<String>) -> &mut Finding {
        self.grounds.push(ground.into());
        self
    }

    pub fn was(&mut self, text: &str) -> &mut Finding {
        self.show("- ", text)
    }

    pub fn now(&mut self, text: &str) -> &mut Finding {
        self.show("+ ", text)
    }

    /// Shows the lines in which two texts differ, with a line around them.
    pub fn changed(&mut self, old: &str, new: &str) -> &mut Finding {
        let [old, new] = [old, new].map(|text| text.lines().map(str::trim).collect::<Vec<_>>());
        let start = old.iter().zip(&new).take_while(|(was, is)| was == is).count();
        let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(was, is)| was == is).count();
        self.context(old[..start].last().unwrap_or(&""));
        self.was(&old[start..old.len() - end].join("\n"));
        self.now(&new[start..new.len() - end].join("\n"));
        self.context(old[old.len() - end..].first().unwrap_or(&""))
    }

    /// Adds unchanged code or a remark.
    pub fn context(&mut self, text: &str) -> &mut Finding {
        self.show("  ", text)
    }

    fn show(&mut self, sign: &str, text: &str) -> &mut Finding {
        if self.quote.len() < MAX_QUOTE_BYTES {
            // Masked first, since half a token would not be recognised.
            let text = shortened(&mask_secrets(text.trim()), MAX_PIECE_BYTES);
            let piece = text.lines().map(|line| format!("{sign}{}", line.trim())).collect::<Vec<_>>().join("\n");
            if !piece.is_empty() && self.quote.last() != Some(&piece) {
                self.quote.push(piece);
            }
        }
        self
    }
}

#[derive(Default)]
pub struct Report(BTreeMap<(String, Weakening), Finding>);

impl Report {
    pub fn on(&mut self, file: &str, weakening: Weakening) -> &mut Finding {
        self.0.entry((file.to_owned(), weakening)).or_default()
    }

    /// The files in which a check that was there has become weaker.
    pub fn files_with_undone_checks(&self) -> impl Iterator<Item = String> {
        self.0.keys().filter(|(_, weakening)| weakening.undoes_a_check()).map(|(file, _)| file.clone())
    }

    pub fn into_violations(self) -> Vec<Violation> {
        let violations = self.0.into_iter().map(|((file, weakening), mut finding)| {
            finding.grounds.sort_unstable();
            let title = format!("{} in {file}", weakening.title());
            Violation {
                fingerprint: fingerprint(format!("{title}\n{}", finding.grounds.join("\n"))),
                quote: shortened(&finding.quote.join("\n"), MAX_QUOTE_BYTES),
                problem: weakening.problem().map(String::from),
                file,
                title,
            }
        });
        violations.collect()
    }
}
