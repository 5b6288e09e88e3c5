//! How the answers of review and QA, and the proof, enter an item's ledger.

use std::sync::Arc;

use super::{Item, QaTests, ReviewAnswer, Unmet};
use crate::events::{Head, Proof, Repros, Step};
use crate::ledger::Source;
use crate::proof::NEW_TESTS_PASS;
use crate::text::tail;
use crate::verdict::{Category, Report, ReviewVerdict, Ruling, RulingKind, Severity, names};

/// As much of a failing test's output as a finding carries.
const OUTPUT_BYTES: usize = 3000;

impl Item {
    pub(super) fn take_review(
        &mut self,
        reviewer: &str,
        verdict: &Arc<ReviewVerdict>,
        unverified: &[usize],
        repros: &Repros,
    ) {
        let mut answer = ReviewAnswer::new(verdict.clone(), unverified, repros);
        if let Some(first) = self.gate.review.answers.remove(reviewer) {
            answer.correct(first);
        }
        self.gate.review.answers.insert(reviewer.into(), answer);
        if self.gate.review.outdated.contains(&Step::Review { reviewer: reviewer.into() }) {
            self.discard_approvals();
        }
    }

    /// A reviewer has the first say on a new finding, since the task may justify it.
    pub(super) fn take_proof(&mut self, proof: &Proof, on_landing: bool) {
        let mut proof = proof.clone();
        // QA tests what must hold, whether or not it did before.
        let was_raised = self.checks.proof.as_ref().is_some_and(|last| last.findings.contains_key(NEW_TESTS_PASS));
        if self.gate.qa.done && !self.gate.review.due && !was_raised {
            proof.findings.remove(NEW_TESTS_PASS);
        }
        if !self.is_revert() && self.gate.ledger.prove(&proof.findings, self.gate.round) {
            self.gate.review.due = true;
            self.gate.review.outdated.clone_from(&self.progress.running);
            self.discard_approvals();
            self.landing.candidate = None;
            // Dev can reproduce it only on the base where it showed.
            self.patch.wants_fresh_base |= on_landing;
        }
        self.checks.proof = Some(proof.into());
    }

    /// An unfinished review starts over, but what it found stays: a second look might miss it.
    pub(super) fn discard_approvals(&mut self) {
        for (reviewer, mut answer) in std::mem::take(&mut self.gate.review.answers) {
            if !answer.is_final() {
                let unverified = std::mem::take(&mut answer.unverified);
                let findings = &mut Arc::make_mut(&mut answer.verdict).findings;
                let reports = std::mem::take(findings).into_iter().enumerate();
                *findings = reports.filter(|(at, _)| !unverified.contains(at)).map(|(_, report)| report).collect();
            }
            self.gate.ledger.raise(
                &answer.verdict.findings,
                &answer.unverified,
                &Source::Reviewer(reviewer),
                self.gate.round,
            );
        }
    }

    pub(super) fn close_review(&mut self) {
        let answers = std::mem::take(&mut self.gate.review.answers);
        let rulings: Vec<_> = answers.values().map(|answer| answer.verdict.rulings.as_slice()).collect();
        self.gate.ledger.rule(&rulings);
        for (reviewer, answer) in &answers {
            let source = Source::Reviewer(reviewer.clone());
            self.gate.ledger.raise(&answer.verdict.findings, &answer.unverified, &source, self.gate.round);
        }
        let unmet = self.criteria().filter_map(|(id, _)| {
            answers.values().find_map(|answer| {
                let is_ruled = answer.verdict.criteria.iter().any(|ruling| names(&ruling.criterion, &id));
                let unruled = || Unmet { id: id.clone(), why: "the reviewer did not rule on it".into(), dispute: None };
                unmet_in(&answer.verdict, &id).or_else(|| (!is_ruled).then(unruled))
            })
        });
        self.gate.unmet = unmet.collect();
        self.gate.manual_criteria.clear();
        answers.values().for_each(|answer| self.note_manual_criteria(&answer.verdict));
        self.gate.review.due = false;
        self.gate.review.closed += 1;
        self.dev.summaries_reviewed = self.dev.summaries.len();
        self.dev.new_notes = Default::default();
        self.gate.review.seen = self.patch.head.as_ref().map(|head| head.commit.clone());
        self.gate.judged_round = self.gate.round;
        self.gate.polish.approved = None;
        self.settle_qa_tests();
    }

    pub(super) fn take_qa(&mut self, verdict: &ReviewVerdict, with_tests: Option<&Head>, repros: &Repros) {
        let ReviewAnswer { verdict, unverified, .. } = &ReviewAnswer::new(verdict.clone().into(), &[], repros);
        self.gate.ledger.regress(&verdict.rulings);
        self.gate.ledger.raise(&verdict.findings, unverified, &Source::Qa, self.gate.round);
        self.gate.unmet = self.criteria().filter_map(|(id, _)| unmet_in(verdict, &id)).collect();
        self.note_manual_criteria(verdict);
        if let (Some(before), Some(after)) = (self.patch.head.clone(), with_tests)
            && self.move_head(after)
        {
            self.checks.tidied = false;
            self.gate.review.seen = Some(after.commit.clone());
            self.gate.qa.tests = Some(QaTests { before, after: after.clone(), failed: None });
        }
        self.gate.qa.done = true;
        self.gate.qa.attachments.clone_from(&verdict.attachments);
        self.gate.qa.lost_attachments.clone_from(&verdict.lost_attachments);
        self.gate.qa.blocked = self.is_blocked_by_gate();
        self.gate.judged_round = self.gate.round;
    }

    fn note_manual_criteria(&mut self, verdict: &ReviewVerdict) {
        let rulings = || verdict.criteria.iter().filter(|ruling| ruling.manual == Some(true));
        let manual = self.criteria().map(|(id, _)| id).filter(|id| rulings().any(|it| names(&it.criterion, id)));
        let new: Vec<_> = manual.filter(|id| !self.gate.manual_criteria.contains(id)).collect();
        self.gate.manual_criteria.extend(new);
    }

    pub(super) fn fail_qa_tests(&mut self) {
        let (Some(tests), Some(check)) = (&mut self.gate.qa.tests, &self.checks.result) else { return };
        let output = check.failure.as_ref().map_or("", |failure| tail(&failure.message, OUTPUT_BYTES));
        let problem = format!("The checks passed before QA added its tests, and fail with them:\n\n{output}");
        let report = Report::new(Severity::Important, Category::Tests, "A test that QA added fails", problem);
        tests.failed = Some((self.gate.ledger.add(report, Source::Qa, self.gate.round).id.clone(), check.clone()));
        self.gate.qa.blocked = true;
    }

    /// A disputed test cannot get past the checks to the reviewer who must rule on it, so it waits outside.
    pub(super) fn set_disputed_qa_tests_aside(&mut self) {
        if let Some(before) =
            self.gate.qa.tests.as_ref().filter(|tests| tests.failed.is_some()).map(|tests| tests.before.clone())
        {
            self.return_to(&before);
            self.gate.review.seen = Some(before.commit);
        }
    }

    /// QA's failing tests stay for as long as their finding is open.
    pub(super) fn settle_qa_tests(&mut self) {
        let Some(QaTests { before, after, failed: Some((id, check)) }) = self.gate.qa.tests.clone() else { return };
        if self.gate.ledger.get(&id).is_some_and(|finding| finding.is_open()) {
            self.move_head(&after);
            self.checks.result = Some(check);
        } else {
            self.gate.qa.tests = None;
            self.return_to(&before);
        }
        self.gate.review.seen = self.patch.head.as_ref().map(|head| head.commit.clone());
    }
}

fn unmet_in(verdict: &ReviewVerdict, id: &str) -> Option<Unmet> {
    let mut unmet = verdict.criteria.iter().filter(|ruling| !ruling.met && ruling.manual != Some(true));
    let ruling = unmet.find(|ruling| names(&ruling.criterion, id))?;
    Some(Unmet {
        id: id.into(),
        why: ruling.why.clone().unwrap_or_else(|| "no reason was given".into()),
        dispute: None,
    })
}

impl ReviewAnswer {
    /// The verdict as far as running its `repro` commands bears it out.
    fn new(verdict: Arc<ReviewVerdict>, unquoted: &[usize], repros: &Repros) -> Self {
        let mut answer = Self { verdict, unverified: unquoted.to_vec(), not_shown: Vec::new(), corrected: false };
        for (position, instead) in &repros.not_shown {
            let Some(report) = Arc::make_mut(&mut answer.verdict).findings.get_mut(*position) else { continue };
            let command = report.repro.take().unwrap_or_default();
            if report.severity.blocks() {
                answer.not_shown.push(format!("{}\n$ {command}\n{instead}", report.title));
                answer.unverified.push(*position);
            }
        }
        answer.unverified.sort_unstable();
        answer.unverified.dedup();
        for (id, output) in &repros.still_failing {
            let is_wrong = |ruling: &&mut Ruling| ruling.ruling == RulingKind::Fixed && names(&ruling.finding, id);
            for ruling in Arc::make_mut(&mut answer.verdict).rulings.iter_mut().filter(is_wrong) {
                ruling.ruling = RulingKind::StillOpen;
                ruling.why = Some(format!("its repro still fails: {output}"));
            }
        }
        answer
    }

    /// A correction may change or drop the findings that lacked evidence. The rest of the first answer stands.
    fn correct(&mut self, first: ReviewAnswer) {
        let ReviewVerdict { findings, rulings, criteria, summary, .. } = Arc::unwrap_or_clone(first.verdict);
        let verdict = Arc::make_mut(&mut self.verdict);
        for (position, report) in findings.into_iter().enumerate() {
            let mut again = verdict.findings.iter_mut();
            match again.find(|again| again.title == report.title && again.file == report.file) {
                _ if first.unverified.contains(&position) => {}
                Some(again) => again.severity = again.severity.max(report.severity),
                None => verdict.findings.push(report),
            }
        }
        verdict.rulings.extend(rulings);
        verdict.criteria.extend(criteria);
        verdict.summary = verdict.summary.take().or(summary);
        self.corrected = true;
    }
}
