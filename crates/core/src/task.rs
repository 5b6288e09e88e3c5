//! What an item is asked to do. A feature, an issue and a goal differ only in where this text comes from.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::ids::{ItemId, ItemKey};
use crate::outline::{self, Kind};
use crate::text::slug;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskKind {
    #[default]
    Issue,
    Goal,
    Feature,
    /// A feature or a PRD that is still being planned. Nothing builds it.
    Idea,
    /// The user's own changes.
    Branch,
    /// The reverse of a shipped item. No agent works on it.
    Revert,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lane {
    Quick,
    Full,
}

impl std::fmt::Display for Lane {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// What the task's own source says about it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    #[default]
    Open,
    Done,
    /// Not to be worked on (closed as not planned, a draft), with the reason.
    Withdrawn(String),
    /// Cannot be worked on (an unreadable file, an ambiguous or foreign prerequisite), with the reason.
    Blocked(String),
}

impl Standing {
    /// Its source still wants it done, whether or not it can be.
    pub fn is_unfinished(&self) -> bool {
        matches!(self, Self::Open | Self::Blocked(_))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    pub kind: TaskKind,
    /// Where it came from, as one short word that is the same in every clone: `local`, `goal`, `github`.
    pub source: String,
    pub id: ItemId,
    /// Stands for `id` in the key where `id` depends on the rest of the backlog, as a place in a list does.
    pub key_id: Option<ItemId>,
    pub title: String,
    pub body: String,
    /// The file, relative to the checkout, or the URL that it was read from.
    pub origin: String,
    /// Numbered C1, C2, … in this order.
    pub criteria: Vec<String>,
    /// Every declared prerequisite, shipped or not.
    pub depends_on: Vec<ItemId>,
    /// Dependency lines that name no issue we can find. They are shown in the plan, not guessed at.
    pub unresolved: Vec<String>,
    /// Lower goes first; 0 is critical and 2 is the default.
    pub priority: Option<u32>,
    pub labels: Vec<String>,
    pub standing: Standing,
    pub design: Option<String>,
    /// A PRD or spec that the task refers to.
    pub background: Option<String>,
    /// Parts of the design that dev builds one after another. Empty means all at once.
    pub phases: Vec<String>,
    #[serde(skip_serializing_if = "Earlier::is_empty")]
    pub earlier: Earlier,
    /// The item that a revert takes back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reverts: Option<ItemKey>,
}

const SKIP_LABELS: [&str; 5] = ["question", "discussion", "duplicate", "invalid", "wontfix"];

impl Task {
    pub fn key(&self) -> ItemKey {
        // The title of a feature comes from documents that change, and that of a person's work from its commits.
        let is_retitled = matches!(self.kind, TaskKind::Feature | TaskKind::Idea | TaskKind::Branch);
        let title = if is_retitled { "" } else { &self.title };
        ItemKey::new(&self.source, self.key_id.as_ref().unwrap_or(&self.id), title)
    }

    pub fn branch(&self) -> String {
        let name = match self.kind {
            TaskKind::Issue => format!("issue-{}-{}", slug(self.id.as_str()), slug(&self.title)),
            TaskKind::Goal | TaskKind::Revert => format!("{}-{}", self.id, slug(&self.title)),
            TaskKind::Feature | TaskKind::Idea => slug(self.id.as_str()),
            TaskKind::Branch => return self.id.as_str().trim_start_matches("branch:").into(),
        };
        format!("feat/{}", name.trim_end_matches('-'))
    }

    /// Why the loop leaves this task alone, if it does.
    pub fn skip_reason(&self) -> Option<String> {
        if let Standing::Withdrawn(reason) = &self.standing {
            return Some(reason.clone());
        }
        let label = self.labels.iter().find(|label| SKIP_LABELS.contains(&slug(label).replace('-', "").as_str()))?;
        Some(format!("labelled {label}"))
    }

    pub fn withdrawn(&self, reason: &str) -> Self {
        Self { standing: Standing::Withdrawn(reason.into()), ..self.clone() }
    }

    /// The lane that a `lane:quick` or `lane:full` label asks for.
    pub fn labelled_lane(&self) -> Option<Lane> {
        let asks = |name| self.labels.iter().any(|label| slug(label) == name);
        asks("lane-full").then_some(Lane::Full).or(asks("lane-quick").then_some(Lane::Quick))
    }
}

/// What a feature's folder held of the gate's documents before its first round here, by file name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Earlier(pub BTreeMap<String, String>);

impl Earlier {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The highest N in a heading such as `Loop N — 2027-01-02`.
    pub fn rounds(&self) -> u32 {
        let number = |heading: &str| {
            let (_, rest) = heading.split_once("loop")?;
            rest.trim_start_matches([' ', '#']).split(|c: char| !c.is_ascii_digit()).next()?.parse::<u16>().ok()
        };
        let headings = self.0.values().flat_map(|text| outline::blocks(text));
        let headings = headings.filter(|block| matches!(block.kind, Kind::Heading(_)));
        headings.filter_map(|heading| number(&heading.text.to_lowercase())).max().map_or(0, u32::from)
    }
}
