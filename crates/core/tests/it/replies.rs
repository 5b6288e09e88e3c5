//! The ways in which a simulated step can end, with verdicts written as an agent would send them.

use serde_json::{Value, json};
use shipwheel_core::events::Step;
use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::item::Item;
use shipwheel_core::job::ForgeOutcome;
use shipwheel_core::measure::{Measure, Violation};
use shipwheel_core::verdict::{DevVerdict, ReviewVerdict, parse};

#[derive(Clone, Debug)]
pub enum Reply {
    Pass,
    /// With the whole patch, if the turn edited it.
    Dev(DevVerdict, Option<Measure>),
    /// With the positions of the findings whose quotes were not found.
    Verdict(ReviewVerdict, Vec<usize>),
    AddTests(ReviewVerdict),
    /// With the whole patch, if the turn left edits.
    Stumble(Failure, Option<Measure>),
    Fail(FailureClass),
    Conflict,
    CannotStack,
    PersonCommitted,
    BaseMoved,
    /// A hook refuses the commit message.
    BadMessage,

    /// Whatever else the forge may answer.
    Forge(Box<ForgeOutcome>),
    Park,
    /// CI says nothing.
    Silent,
    /// With the whole patch, if the turn left edits.
    Cancelled(Option<Measure>),
    /// The engine itself could not finish the step.
    Abort,
}

/// Dev makes a small edit, and the reviewer finds everything fixed and met.
pub fn honest(item: &Item, step: &Step) -> Reply {
    match step {
        Step::Dev { .. } => {
            let so_far = item
                .patch
                .head
                .clone()
                .map(|head| Measure::clone(&head.measure))
                .filter(|patch| !patch.files.is_empty());
            edits(so_far.unwrap_or_else(small))
        }
        Step::Review { .. } => rules_all(item, "fixed", json!([])),
        Step::Qa => finds([]),
        _ => Reply::Pass,
    }
}

pub fn rules_all(item: &Item, ruling: &str, findings: Value) -> Reply {
    let rulings: Vec<_> = item.gate.ledger.open().map(|open| json!({"finding": open.id, "ruling": ruling})).collect();
    let criteria: Vec<_> = item.criteria().map(|(id, _)| json!({"criterion": id, "met": true})).collect();
    verdict(json!({"findings": findings, "rulings": rulings, "criteria": criteria}))
}

pub fn patch(files: usize, changed_lines: usize) -> Measure {
    Measure { files: (0..files).map(|n| format!("src/{n}.rs")).collect(), changed_lines, ..Measure::default() }
}

pub fn small() -> Measure {
    patch(1, 2)
}

pub fn large() -> Measure {
    patch(3, 200)
}

pub fn held() -> Measure {
    Measure { held: vec!["check.sh".into()], ..small() }
}

pub fn weakening() -> Measure {
    let (fingerprint, file, title, quote) = ("t".into(), "tests/t.rs".into(), "A test is deleted".into(), "t()".into());
    Measure { violations: vec![Violation { fingerprint, file, title, quote, problem: None }], ..small() }
}

pub fn dev(status: &str, dispositions: Value, edit: Option<Measure>) -> Reply {
    Reply::Dev(parse(json!({"status": status, "summary": "So it is.", "dispositions": dispositions})).unwrap(), edit)
}

pub fn edits(patch: Measure) -> Reply {
    dev("done", json!([]), Some(patch))
}

pub fn idles() -> Reply {
    dev("done", json!([]), None)
}

pub fn disputes(id: &str) -> Reply {
    dev("done", json!([{"finding": id, "action": "disputed"}]), None)
}

pub fn defers(id: &str, reason: &str) -> Reply {
    dev("done", json!([{"finding": id, "action": "deferred", "reason": reason}]), None)
}

pub fn finding(severity: &str, title: &str) -> Value {
    json!({"severity": severity, "category": "logic", "title": title, "problem": "It is wrong."})
}

pub fn nit(title: &str) -> Value {
    json!({"severity": "minor", "category": "style", "title": title, "problem": "A typo.", "low_risk": true})
}

/// Like the engine, this takes an answer that does not parse for a failed turn.
pub fn verdict(answer: Value) -> Reply {
    parse(answer).map_or_else(|failure| Reply::Stumble(failure, None), |verdict| Reply::Verdict(verdict, Vec::new()))
}

pub fn finds<const N: usize>(findings: [Value; N]) -> Reply {
    verdict(json!({"findings": findings.as_slice()}))
}

pub fn finds_unquoted<const N: usize>(findings: [Value; N], unverified: usize) -> Reply {
    Reply::Verdict(parse(json!({"findings": findings.as_slice()})).unwrap(), vec![unverified])
}

pub fn rules(id: &str, ruling: &str) -> Reply {
    verdict(json!({"findings": [], "rulings": [{"finding": id, "ruling": ruling, "why": "The task says so."}]}))
}

pub fn adds_tests() -> Reply {
    Reply::AddTests(ReviewVerdict::default())
}

pub fn stumbles(class: FailureClass) -> Reply {
    Reply::Stumble(Failure::new(class, "no answer"), None)
}

pub fn told_to_wait(class: FailureClass, seconds: u64) -> Reply {
    Reply::Stumble(Failure { retry_after_ms: Some(seconds * 1000), ..Failure::new(class, "later") }, None)
}
