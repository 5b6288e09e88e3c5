//! The reverse of a shipped item needs only the checks. There is no dev to send it back to, so what would go back fails.

use super::stages;
use crate::failure::FailureClass;
use crate::gate::next::{Context, Next};
use crate::item::Item;
use crate::queue::landing;

pub(super) fn next(item: &Item, context: &Context) -> Next {
    let Some(head) = &item.patch.head else { return Next::Wait };
    if item.has_conflicts() {
        let files = item.conflicted_files().join(", ");
        stages::fail(Some(FailureClass::MergeConflict), format!("it conflicts with later changes to {files}"))
    } else if item.gate.review.due {
        stages::fail(None, "its branch has been edited, and no review has seen that".into())
    } else if let Some(failure) = item.check_failure() {
        stages::fail(Some(failure.class), format!("the checks fail without the change: {}", failure.ending()))
    } else if item.checks.result.is_none() {
        stages::await_checks(item, head, context, Vec::new())
    } else {
        landing::next(item, context)
    }
}
