//! A person's own changes as an item. They are its dev: each command hands their work in, and the pipeline goes as far
//! as that command asks. Whatever would go back to a dev agent goes back to them.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::event::{Event, Head, Step};
use crate::ids::{ItemId, Oid};
use crate::item::Item;
use crate::pipeline::{self, Footing, Next};
use crate::rules::Rules;
use crate::task::Task;
use crate::verdict::{Notes, or_default};

/// The stage that a person asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Errand {
    Review,
    Qa,
    Note,
    Land,
}

/// A person's work as it was when they ran a command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Submission {
    pub errand: Errand,
    pub head: Head,
    /// Their last commit. The head is that, or a snapshot on top of it.
    pub tip: Oid,
    /// The branch that it is meant for.
    pub base: String,
    /// They named that branch, so later commands keep to it.
    pub is_base_chosen: bool,
    /// The issue that it is judged by.
    pub issue: Option<ItemId>,
    /// What its commit messages say.
    pub account: String,
    /// Lines for the end of the commit that lands.
    pub trailers: Vec<String>,
    /// The last reviewed patch, moved onto this head's fork point, if it moves cleanly.
    pub seen: Option<Oid>,
    /// It is the last reviewed patch, with at most QA's tests added.
    pub is_reviewed: bool,
}

#[derive(Deserialize, JsonSchema)]
pub struct NoteVerdict {
    pub summary: String,
    #[serde(default, deserialize_with = "or_default")]
    pub notes: Notes,
}

#[derive(Clone, Debug, Default)]
pub struct OwnWork {
    pub submission: Option<Submission>,
    /// What the last review saw, and the task that it judged that by.
    pub reviewed: Option<(Head, Arc<Task>)>,
    /// The last tests that QA added: the head that it was given, and that head with them.
    pub offer: Option<(Head, Head)>,
    /// The tree that the last note describes, and its summary.
    pub note: Option<(Oid, String)>,
}

/// Between commands, a person's work waits for them.
pub(crate) fn waits_for(item: &Item) -> String {
    item.obstacle()
        .unwrap_or_else(|| "the review has passed it; commit it if you have not, and `shipwheel land`".into())
}

/// The stages of the one pipeline that the person asked for.
pub(crate) fn stages(item: &Item, rules: &Rules, footing: &Footing) -> Next {
    let (Some(submission), Some(head)) = (&item.own.submission, &item.head) else { return Next::Wait };
    let checks = || item.check.is_none().then(|| Next::Run(vec![Step::Checks]));
    let asked = || match submission.errand {
        _ if item.has_conflicts() => None,
        // A failing check blocks too, but they asked for a review and can fix both at once.
        Errand::Review => checks().or_else(|| pipeline::review(item, rules)),
        Errand::Qa if !item.qa.done && item.is_blocked_by_gate() => None,
        Errand::Qa => checks().or_else(|| qa(item)),
        Errand::Note => None,
        // The queue checks the very tree that lands.
        Errand::Land => item
            .obstacle()
            .is_none()
            .then(|| pipeline::hold(item, head).unwrap_or_else(|| pipeline::land(item, rules, footing))),
    };
    pipeline::giving_up(item).or_else(|| pipeline::set_lane(item, rules)).or_else(asked).unwrap_or(Next::Wait)
}

fn qa(item: &Item) -> Option<Next> {
    match &item.qa.tests {
        Some(tests) if tests.failed.is_none() => Some(Next::Record(Box::new(Event::QaTestsFailed))),
        _ => (item.is_green() && !item.qa.done).then(|| Next::Run(vec![Step::Qa])),
    }
}
