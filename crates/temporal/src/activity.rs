//! All that passes through Temporal.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use shipwheel_core::ids::Oid;
use shipwheel_core::usage::Usage;

use crate::parcel::Key;

/// What the attempts at one turn have cost, by worker.
pub type Spent = BTreeMap<String, Usage>;

/// The input of an activity. It says where the order lies.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ticket {
    /// The address of the depot, without a login.
    pub git: String,
    /// The ref that holds the order, and then the answer.
    pub place: String,
    pub order: Oid,
    pub key: Key,
    /// The project's first commit, by which a worker knows its clone.
    pub root: Oid,
    /// The most attempts that Temporal makes.
    pub attempts: u32,
    /// What earlier activities for the same turn have cost.
    pub spent: Spent,
}

/// A heartbeat.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Pulse {
    pub worker: String,
    /// What the agent is doing.
    pub activity: String,
    /// Why the worker cannot deliver its answer yet.
    pub outage: Option<String>,
    /// The last lines of the turn's transcript.
    pub transcript: String,
    pub spent: Spent,
}

/// The result of an activity.
#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// The ticket's ref holds the answer, in this commit.
    Delivered(Oid),
    Failed {
        problem: String,
        hint: String,
        is_exhaustion: bool,
    },
}

pub fn total<'a>(spent: impl IntoIterator<Item = &'a Usage>) -> Usage {
    let mut total = Usage::default();
    spent.into_iter().for_each(|usage| total += *usage);
    total
}
