//! The proof that landing takes as its argument.

use serde::{Deserialize, Serialize};

use crate::checks::log::CheckLog;
use crate::events::Commit;
use crate::ids::{ItemKey, Oid};
use crate::item::Item;

/// These items have passed the gate, their commits lead from `from` to `to`, and this run has found `to` green.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GatePass {
    items: Vec<ItemKey>,
    from: Oid,
    to: Commit,
}

impl GatePass {
    /// `items` are in the order in which they land.
    pub fn new(items: &[&Item], log: &CheckLog) -> Option<Self> {
        let heads: Vec<_> = items.iter().map(|item| Some(&item.landing.staged()?.head)).collect::<Option<_>>()?;
        let (first, last) = (heads.first()?, heads.last()?);
        let is_chain = heads.windows(2).all(|pair| pair[0].commit == pair[1].fork);
        let has_passed =
            |item: &&Item| item.gate.review.closed > 0 && !item.gate.review.due && !item.is_blocked_by_gate();
        (is_chain && items.iter().all(has_passed) && log.is_green(&last.tree)).then(|| Self {
            items: items.iter().map(|item| item.key.clone()).collect(),
            from: first.fork.clone(),
            to: Commit { id: last.commit.clone(), tree: last.tree.clone() },
        })
    }

    pub fn items(&self) -> &[ItemKey] {
        &self.items
    }

    pub fn from(&self) -> &Oid {
        &self.from
    }

    pub fn to(&self) -> &Commit {
        &self.to
    }
}
