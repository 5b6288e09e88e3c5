//! The issues that a PRD is split into, and what their graph must be like.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::ids::ItemId;
use crate::text::one_line;
use crate::verdict::or_default;

const MAX_ISSUES: usize = 200;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct IssuesVerdict {
    pub issues: Vec<Part>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Part {
    pub key: Word,
    pub title: String,
    pub description: String,
    pub criteria: Vec<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub depends_on: Vec<Word>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub priority: Option<Word>,
}

// Text for which an agent may give a number.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Word(pub String);

impl<'de> Deserialize<'de> for Word {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        match Value::deserialize(from)? {
            Value::Number(number) => Ok(Self(number.to_string())),
            other => String::deserialize(other).map(|text| Self(one_line(&text))).map_err(serde::de::Error::custom),
        }
    }
}

impl Word {
    /// The issue that `#12` stands for, where that is no key.
    pub fn existing_issue(&self) -> Option<ItemId> {
        self.0.strip_prefix('#').map(ItemId::new)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProposedSplit {
    /// The fingerprint of the documents that were split.
    pub basis: String,
    /// Prerequisites first.
    pub parts: Vec<Part>,
}

pub fn same_title(one: &str, other: &str) -> bool {
    one_line(one).to_lowercase() == one_line(other).to_lowercase()
}

/// The parts with prerequisites first and otherwise in their own order, or all that is wrong with them.
pub fn check(parts: Vec<Part>, existing: &[ItemId]) -> Result<Vec<Part>, String> {
    if parts.len() > MAX_ISSUES {
        return Err(format!("there are more than {MAX_ISSUES} issues"));
    }
    let keys: HashSet<_> = parts.iter().map(|part| part.key.clone()).collect();
    let is_known = |word: &Word| keys.contains(word) || word.existing_issue().is_some_and(|id| existing.contains(&id));
    let mut faults = Vec::new();
    for (position, part) in parts.iter().enumerate() {
        let (key, earlier) = (&part.key.0, &parts[..position]);
        let rules = [
            (key.is_empty() || earlier.iter().any(|other| other.key == part.key), "needs a key of its own"),
            (
                part.title.trim().is_empty() || earlier.iter().any(|other| same_title(&other.title, &part.title)),
                "needs a title of its own",
            ),
            (part.criteria.iter().all(|criterion| criterion.trim().is_empty()), "has no criteria"),
        ];
        faults.extend(rules.iter().filter(|(is_broken, _)| *is_broken).map(|(_, fault)| format!("`{key}` {fault}")));
        let unknown = part.depends_on.iter().filter(|word| !is_known(word));
        faults.extend(unknown.map(|word| format!("`{key}` depends on `{}`, which is unknown", word.0)));
    }
    if faults.is_empty() { ordered(parts) } else { Err(faults.join("; ")) }
}

fn ordered(mut waiting: Vec<Part>) -> Result<Vec<Part>, String> {
    let mut ordered = Vec::new();
    let is_free = |part: &Part, waiting: &[Part]| waiting.iter().all(|other| !part.depends_on.contains(&other.key));
    while let Some(position) = waiting.iter().position(|part| is_free(part, &waiting)) {
        ordered.push(waiting.remove(position));
    }
    let stuck: Vec<_> = waiting.iter().map(|part| format!("`{}`", part.key.0)).collect();
    if stuck.is_empty() { Ok(ordered) } else { Err(format!("there is a dependency cycle among {}", stuck.join(", "))) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn checked(graph: &[(&str, &[&str])]) -> Result<String, String> {
        let part = |(key, on): &(&str, &[&str])| {
            let part = json!({"key": key, "title": key, "description": "", "criteria": ["Works"], "depends_on": on, "priority": 1});
            serde_json::from_value(part).unwrap()
        };
        Ok(check(graph.iter().map(part).collect(), &[ItemId::new("7")])?.into_iter().map(|part| part.key.0).collect())
    }

    #[test]
    fn prerequisites_come_first_and_may_exist_already() {
        assert_eq!(checked(&[("a", &["c"]), ("b", &["#007"]), ("c", &[]), ("d", &[])]).unwrap(), "bcad");
    }

    #[test]
    fn a_graph_that_could_not_be_shipped_is_refused() {
        assert!(checked(&[("a", &["b"]), ("b", &["a"]), ("c", &[])]).unwrap_err().ends_with("cycle among `a`, `b`"));
        assert!(checked(&[("a", &["a"])]).unwrap_err().contains("cycle"));
        assert!(checked(&[("a", &["#8"])]).unwrap_err().contains("`#8`, which is unknown"));
        assert!(checked(&[("a", &[]), ("a", &[])]).unwrap_err().contains("key of its own"));
        assert!(check(vec![Part::default()], &[]).unwrap_err().contains("no criteria"));
    }
}
