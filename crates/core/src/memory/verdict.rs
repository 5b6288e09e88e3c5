//! The retro role's answer.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::verdict::or_default;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RetroVerdict {
    pub report: String,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub lessons: Vec<ProposedLesson>,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub amendments: Vec<ProposedAmendment>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProposedLesson {
    pub name: String,
    pub rule: String,
    pub why: String,
    pub how: String,
    #[serde(deserialize_with = "one_or_many")]
    pub paths: Vec<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub evidence: Vec<String>,
    pub searchable: bool,
    #[serde(default, deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    pub replaces: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProposedAmendment {
    // Free text, so that an unknown role costs one amendment and not the whole answer.
    pub role: String,
    pub text: String,
    #[serde(deserialize_with = "one_or_many")]
    pub evidence: Vec<String>,
}

impl RetroVerdict {
    /// All of its prose that may be kept.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let lessons = self.lessons.iter_mut().flat_map(|it| [&mut it.name, &mut it.rule, &mut it.why, &mut it.how]);
        lessons.chain(self.amendments.iter_mut().map(|amendment| &mut amendment.text)).chain([&mut self.report])
    }
}

fn one_or_many<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "a list of strings")]
    enum Given {
        One(Option<String>),
        Many(Vec<String>),
    }
    Ok(match Given::deserialize(from)? {
        Given::One(one) => one.into_iter().collect(),
        Given::Many(many) => many,
    })
}
