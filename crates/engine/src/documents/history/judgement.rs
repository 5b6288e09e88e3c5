//! One review or QA report, frozen as the ledger took it.

use serde::Serialize;
use shipwheel_core::ids::Oid;
use shipwheel_core::item::Item;
use shipwheel_core::ledger::{Finding, Ledger, Source};
use shipwheel_core::verdict::{Prediction, ReviewVerdict, RulingKind, Severity, names};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Judgement {
    /// In UTC.
    pub date: String,
    /// What was judged.
    pub commit: Option<Oid>,
    pub summaries: Vec<Summary>,
    /// Empty for QA, and in the quick lane.
    pub predictions: Vec<Foreseen>,
    /// This is the first review to be set against them.
    pub has_new_predictions: bool,
    /// The reviewers' new findings that name no prediction.
    pub unforeseen: Vec<String>,
    /// What became of earlier findings.
    pub rulings: Vec<Ruled>,
    /// Findings that no earlier report lists, the gravest first.
    pub findings: Vec<Finding>,
    pub criteria: Vec<Criterion>,
    /// `None` for a review.
    pub added_tests: Option<AddedTests>,
    pub gate: Gate,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    pub by: String,
    pub text: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Foreseen {
    pub id: String,
    #[serde(flatten)]
    pub prediction: Prediction,
    /// The new findings that name it.
    pub findings: Vec<String>,
}

/// An earlier finding as the ledger now has it. `ruling` is `None` if it was closed between reports.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Ruled {
    #[serde(flatten)]
    pub finding: Finding,
    /// What the reviewers ruled, before the rules weighed it.
    pub said: Vec<RulingKind>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Criterion {
    pub id: String,
    pub text: String,
    pub state: CriterionState,
    pub why: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CriterionState {
    Met,
    NotMet,
    Waived,
    ForYouToConfirm,
    /// QA, unlike review, need not rule on each.
    LeftToReview,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AddedTests {
    None,
    Passed,
    Failed,
    /// The work moved on, or ended, before the engine ran them.
    NotRun,
}

/// The gate's answer, and the open findings by severity.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Gate {
    pub passed: bool,
    /// Ids of findings and criteria.
    pub blocked_by: Vec<String>,
    pub critical: usize,
    pub important: usize,
    pub minor: usize,
    pub suggestion: usize,
}

impl Gate {
    pub(in crate::documents) fn of(item: &Item) -> Self {
        let open = |severity| item.gate.ledger.open().filter(|finding| finding.report.severity == severity).count();
        let findings = item.gate.ledger.blocking().map(|finding| finding.id.clone());
        Self {
            passed: !item.is_blocked_by_gate(),
            blocked_by: findings.chain(item.gate.unmet.iter().map(|unmet| unmet.id.clone())).collect(),
            critical: open(Severity::Critical),
            important: open(Severity::Important),
            minor: open(Severity::Minor),
            suggestion: open(Severity::Suggestion),
        }
    }
}

/// Answers on their way to the ledger.
pub(super) struct PendingJudgement {
    pub date: String,
    pub commit: Option<Oid>,
    pub answers: Vec<(String, ReviewVerdict)>,
    /// The ledger just before it took them.
    pub before: Ledger,
}

impl PendingJudgement {
    /// `item` has taken the answers; `reported` is the ledger as of the report before this one.
    pub fn review(self, item: &Item, reported: &Ledger) -> Judgement {
        let mut review = self.judge(item, reported, Finding::is_open);
        let raised = || review.findings.iter().filter(|finding| matches!(finding.source, Source::Reviewer(_)));

        let foreseen = |(id, prediction): (String, &Prediction)| Foreseen {
            findings: raised().filter(|finding| finding.cites(&id)).map(|finding| finding.id.clone()).collect(),
            prediction: prediction.clone(),
            id,
        };
        let predictions: Vec<_> = item.numbered_predictions().map(foreseen).collect();
        let missed = raised().filter(|finding| !predictions.iter().any(|foreseen| finding.cites(&foreseen.id)));
        review.unforeseen = missed.map(|finding| finding.id.clone()).collect();
        Judgement { predictions, ..review }
    }

    pub fn qa(self, item: &Item, reported: &Ledger, tests: AddedTests) -> Judgement {
        Judgement { added_tests: Some(tests), ..self.judge(item, reported, |_| false) }
    }

    fn judge(&self, item: &Item, reported: &Ledger, must_be_ruled: fn(&Finding) -> bool) -> Judgement {
        let mut findings = item.gate.ledger.all().iter().skip(reported.all().len()).cloned().collect::<Vec<_>>();
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.report.severity));
        let earlier = reported.all().iter().zip(self.before.all()).zip(item.gate.ledger.all());
        let rulings = earlier.filter_map(|((then, before), now)| {
            let has_changed = (then.status, then.report.severity) != (now.status, now.report.severity);
            (has_changed || must_be_ruled(before)).then(|| self.ruled(before, now))
        });
        let summary =
            |(by, verdict): &(String, ReviewVerdict)| Summary { by: by.clone(), text: verdict.summary.clone() };
        Judgement {
            date: self.date.clone(),
            commit: self.commit.clone(),
            summaries: self.answers.iter().map(summary).collect(),
            predictions: Vec::new(),
            has_new_predictions: false,
            unforeseen: Vec::new(),
            rulings: rulings.collect(),
            findings,
            criteria: item.task.criteria.iter().zip(1..).map(|(text, n)| self.criterion(item, n, text)).collect(),
            added_tests: None,
            gate: Gate::of(item),
        }
    }

    fn ruled(&self, before: &Finding, now: &Finding) -> Ruled {
        let given = self.answers.iter().flat_map(|(_, verdict)| &verdict.rulings);
        let said = given.filter(|ruling| names(&ruling.finding, &now.id)).map(|ruling| ruling.ruling).collect();
        let mut finding = now.clone();
        if !before.is_open() && !now.is_open() {
            // Waived, or restored and measured so: what an earlier review said no longer describes it.
            finding.ruling = None;
            finding.why.take_if(|_| now.excuse().is_none());
        }
        Ruled { finding, said }
    }

    fn criterion(&self, item: &Item, number: u32, text: &str) -> Criterion {
        let id = format!("C{number}");
        let mut given = self.answers.iter().flat_map(|(_, verdict)| &verdict.criteria);
        let ruling = given.find(|ruling| names(&ruling.criterion, &id));
        let (state, why) = match (item.gate.unmet.iter().find(|unmet| unmet.id == id), ruling) {
            _ if item.gate.waived_criteria.contains(&id) => (CriterionState::Waived, None),
            (Some(unmet), _) => (CriterionState::NotMet, Some(unmet.why.clone())),
            (None, Some(ruling)) if ruling.manual == Some(true) => {
                (CriterionState::ForYouToConfirm, ruling.why.clone())
            }
            (None, Some(ruling)) => (CriterionState::Met, ruling.why.clone()),
            (None, None) => (CriterionState::LeftToReview, None),
        };
        Criterion { id, text: text.into(), state, why }
    }
}
