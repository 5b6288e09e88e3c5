//! How to rule on findings. A reviewer is told only of the rulings that an open finding can get.

use shipwheel_core::ledger::{Finding, Ledger, Source};
use shipwheel_core::verdict::Action;

const ANY: &str = "Rule on each by its id, from the code alone: `fixed` if the cause is gone, `withdrawn` if it was \
    mistaken, or `still_open`, with what remains in `why`. One left out stays open. Do not report it again.";
const DISPUTED: &str = "When the developer disputes one, or its `repro`, and is right, say so.";
const DEFERRED: &str = "Rule a deferred one `accepted_defer` or `rejected_defer`. Accept only when the stated reason \
    (`out_of_scope`, `needs_user`, `major_refactor`, `conflicts_with_design`) is true of this finding. Effort and \
    \"later\" are not reasons, and a critical finding is never deferred.";
const FROM_THE_ENGINE: &str = "`justified` is only for the engine's own findings about tests and checks, and only when \
    the task requires that very change. Name the requirement in `why`. A test that merely failed is not justified: rule \
    `still_open`.";

/// `None` if no finding is open.
pub(super) fn for_open(ledger: &Ledger) -> Option<String> {
    let is_answered =
        |action| ledger.open().any(|found| found.disposition.as_ref().is_some_and(|it| it.action == action));
    let is_the_engines = |found: &Finding| matches!(found.source, Source::Integrity | Source::Secret);
    let rules = [
        (ledger.open().next().is_some(), ANY),
        (is_answered(Action::Disputed), DISPUTED),
        (is_answered(Action::Deferred), DEFERRED),
        (ledger.open().any(is_the_engines), FROM_THE_ENGINE),
    ];
    let rules: Vec<_> = rules.into_iter().filter_map(|(applies, rule)| applies.then_some(rule)).collect();
    (!rules.is_empty()).then(|| rules.join("\n\n"))
}
