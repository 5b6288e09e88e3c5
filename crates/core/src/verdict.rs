//! What agents answer. Doc comments on fields would be sent to the model as schema descriptions on every
//! request, so the role prompts explain the fields instead.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::failure::Failure;

/// The JSON Schema of a verdict, self-contained and without the `$schema` key that Claude Code refuses.
pub fn schema<V: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<V>();
    schema.remove("title");
    schema.to_value()
}

pub fn parse<V: DeserializeOwned>(answer: Value) -> Result<V, Failure> {
    let bad = |why: String| Failure::bad_verdict(format!("the answer does not fit the schema: {why}"));
    // Serde would read a struct from a list, and `[[]]` must not pass for a review with no findings.
    if !answer.is_object() {
        return Err(bad("it is not an object".into()));
    }
    serde_json::from_value(answer).map_err(|error| bad(error.to_string()))
}

/// Reads `null` as a field that was left out: strict structured output has no other way to leave one out.
pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

macro_rules! word_enum {
    ($name:ident { $($(#[$attr:meta])* $variant:ident),+ $(,)? }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "snake_case")]
        pub enum $name { $($(#[$attr])* $variant),+ }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.serialize(f)
            }
        }
    };
}

word_enum!(DevStatus { Done, Blocked, AlreadyDone, Question });
word_enum!(Action { Fixed, Deferred, Disputed });
// Mildest first.
word_enum!(Severity { Suggestion, Minor, Important, Critical });
// Most lenient first, so that the strictest of several is their maximum.
word_enum!(RulingKind { Withdrawn, Fixed, Justified, AcceptedDefer, RejectedDefer, StillOpen, Regressed });
word_enum!(Cause { DesignFlaw, Implementation, ContradictoryRequirements });
word_enum!(Category {
    Logic,
    ErrorHandling,
    Concurrency,
    Security,
    Data,
    Performance,
    Compatibility,
    Tests,
    Design,
    Style,
    #[serde(other)]
    Other,
});

impl Severity {
    pub fn blocks(self) -> bool {
        self >= Severity::Important
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DevVerdict {
    pub status: DevStatus,
    pub summary: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub dispositions: Vec<Disposition>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notes: Option<Notes>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<Message>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Message {
    pub subject: String,
    #[serde(default, deserialize_with = "or_default")]
    pub body: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Disposition {
    pub finding: String,
    pub action: Action,
    // Free text, so that a reason outside the list is a rejected deferral and not a garbled verdict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Notes {
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub decisions: Vec<String>,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub deviations: Vec<String>,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub tradeoffs: Vec<String>,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub open_questions: Vec<String>,
}

impl Notes {
    /// Each list under its heading.
    pub fn sections(&self) -> [(&'static str, &[String]); 4] {
        [
            ("Decisions", &self.decisions),
            ("Deviations", &self.deviations),
            ("Trade-offs", &self.tradeoffs),
            ("Open questions", &self.open_questions),
        ]
    }

    /// Adds what a later turn noted, once.
    pub fn absorb(&mut self, later: &Notes) {
        let lists = [&mut self.decisions, &mut self.deviations, &mut self.tradeoffs, &mut self.open_questions];
        for (list, (_, entries)) in lists.into_iter().zip(later.sections()) {
            for entry in entries {
                if !list.contains(entry) {
                    list.push(entry.clone());
                }
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PredictVerdict {
    pub predictions: Vec<Prediction>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Prediction {
    pub category: Category,
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lesson: Option<String>,
}

// Review, QA and the third party answer alike. `findings` has no default: `{}` is not a clean review.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReviewVerdict {
    pub findings: Vec<Report>,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub rulings: Vec<Ruling>,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub criteria: Vec<CriterionRuling>,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<String>,
    // Those that could not be kept. The engine fills this in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(skip)]
    pub lost_attachments: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
}

// A finding as it was reported, before the ledger numbers it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub severity: Severity,
    pub category: Category,
    pub title: String,
    pub problem: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quote: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repro: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub low_risk: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prediction: Option<String>,
}

impl Report {
    pub fn new(severity: Severity, category: Category, title: impl Into<String>, problem: impl Into<String>) -> Self {
        Self {
            severity,
            category,
            title: title.into(),
            problem: problem.into(),
            file: None,
            line: None,
            quote: None,
            fix: None,
            repro: None,
            low_risk: None,
            prediction: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ruling {
    pub finding: String,
    pub ruling: RulingKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CriterionRuling {
    pub criterion: String,
    pub met: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub manual: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Diagnosis {
    pub cause: Cause,
    pub explanation: String,
}

/// Whether `given`, as a model or a person wrote it, names `id`.
pub fn names(given: &str, id: &str) -> bool {
    given.trim().eq_ignore_ascii_case(id)
}

#[derive(Deserialize, JsonSchema)]
pub struct NoteVerdict {
    pub summary: String,
    #[serde(default, deserialize_with = "or_default")]
    pub notes: Notes,
}

impl DevVerdict {
    pub fn disputes(&self, finding: &str) -> bool {
        self.dispositions.iter().any(|said| said.action == Action::Disputed && names(&said.finding, finding))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::failure::FailureClass;

    #[test]
    fn an_empty_or_garbled_review_is_a_bad_verdict() {
        let unknown_severity =
            json!({"findings": [{"severity": "meh", "category": "logic", "title": "t", "problem": "p"}]});
        for answer in [json!({}), json!([[]]), json!("LGTM"), json!({"findings": null}), unknown_severity] {
            assert_eq!(parse::<ReviewVerdict>(answer).unwrap_err().class, FailureClass::BadVerdict);
        }
    }

    #[test]
    fn null_is_a_field_left_out() {
        let answer = json!({"findings": [], "rulings": null, "criteria": null, "summary": null});
        assert_eq!(parse::<ReviewVerdict>(answer).unwrap(), ReviewVerdict::default());
    }
}
