//! An item's story, round by round. It is what templates, `show --json` and the web page read.

mod judgement;
mod replay;

use serde::Serialize;
use shipwheel_core::events::retro::Retro;
use shipwheel_core::events::{CheckResult, Duty, Outcome};
use shipwheel_core::ids::{ItemId, Oid};
use shipwheel_core::ledger::Finding;
use shipwheel_core::task::Lane;
use shipwheel_core::verdict::{DevStatus, Diagnosis, Disposition, Notes};

pub use judgement::{AddedTests, Criterion, CriterionState, Foreseen, Gate, Judgement, Ruled, Summary};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct History {
    pub id: ItemId,
    pub title: String,
    pub branch: String,
    pub lane: Option<Lane>,
    pub stages: Vec<Stage>,
    /// Oldest first.
    pub rounds: Vec<Round>,
    /// The ledger as it stands now.
    pub findings: Vec<Finding>,
    pub notes: Notes,
    /// What the item waits on a person for.
    pub waiting: Option<String>,
    pub outcome: Option<Outcome>,
    pub cost_usd: f64,
    /// Oldest first.
    pub retros: Vec<Retro>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Stage {
    pub name: &'static str,
    pub state: StageState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StageState {
    Pending,
    InProgress,
    Blocked,
    Done,
    Skipped,
}

/// Each list is oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Round {
    pub number: u32,
    /// The day that it began, in UTC.
    pub date: String,
    pub turns: Vec<Turn>,
    pub checks: Vec<CheckResult>,
    pub reviews: Vec<Judgement>,
    pub qa: Vec<Judgement>,
    pub waivers: Vec<Waiver>,
    pub diagnosis: Option<Diagnosis>,
}

/// One finished turn of dev.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Turn {
    pub duty: Duty,
    pub status: DevStatus,
    pub summary: String,
    pub dispositions: Vec<Response>,
    pub commit: Oid,
    /// The files of the whole patch after this turn.
    pub files: Vec<String>,
    pub changed_lines: usize,
    /// It was a polish that the engine took back.
    pub dropped: bool,
}

/// What dev said about a finding or a criterion.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Response {
    #[serde(flatten)]
    pub disposition: Disposition,
    /// `None` when dev named something that does not exist.
    pub title: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Waiver {
    pub finding: String,
    pub why: String,
}
