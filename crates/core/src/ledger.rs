//! The numbered findings of one item, and the only rules by which one opens or closes.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::measure::Measure;
use crate::verdict::{Action, Category, Disposition, Report, Ruling, RulingKind, Severity, names};

/// The only grounds on which an Important finding may wait.
const DEFERRAL_REASONS: [&str; 4] = ["out_of_scope", "needs_user", "major_refactor", "conflicts_with_design"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Reviewer(String),
    Qa,
    /// Someone with write access, in a review of the pull request.
    Person(String),
    /// The engine saw a test weakened.
    Integrity,
    /// The engine saw a credential added.
    Secret,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingStatus {
    Open,
    Fixed,
    Deferred,
    Withdrawn,
    Justified,
    Waived,
}

impl std::fmt::Display for FindingStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub id: String,
    #[serde(flatten)]
    pub report: Report,
    pub source: Source,
    /// The round that raised it.
    pub round: u32,
    pub status: FindingStatus,
    /// Its quote was not found in the code, or its `repro` did not show the defect.
    pub unverified: bool,
    /// What dev last said about it. A review that leaves it open uses this up.
    pub disposition: Option<Disposition>,
    /// What the rules made of the last review's ruling, which may be stricter than what the reviewer said.
    pub ruling: Option<RulingKind>,
    /// The grounds of that ruling, or of a waiver.
    pub why: Option<String>,
    /// Ties one of the engine's own findings to what it measured.
    #[serde(skip)]
    fingerprint: Option<(Method, String)>,
}

/// How the engine came to one of its own findings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Method {
    Reading,
    Running,
}

impl Finding {
    pub fn is_open(&self) -> bool {
        self.status == FindingStatus::Open
    }

    pub fn blocks(&self) -> bool {
        self.is_open() && self.report.severity.blocks()
    }

    pub fn wants_polish(&self) -> bool {
        self.is_open() && !self.blocks() && self.report.low_risk == Some(true)
    }

    /// Whether its reviewer said that the prediction with this id foresaw it.
    pub fn cites(&self, prediction: &str) -> bool {
        self.report.prediction.as_ref().is_some_and(|named| names(named, prediction))
    }

    /// For a blocking finding that was let through without a fix: which, how and why.
    pub fn excuse(&self) -> Option<String> {
        let grounds = match self.status {
            FindingStatus::Justified | FindingStatus::Waived => self.why.as_ref(),
            FindingStatus::Deferred => self.disposition.as_ref()?.reason.as_ref(),
            _ => return None,
        };
        let (id, status, title) = (&self.id, self.status, &self.report.title);
        self.report
            .severity
            .blocks()
            .then(|| format!("{id} {status}: {title} ({})", grounds.map_or("", String::as_str)))
    }

    fn is_measured(&self) -> bool {
        self.fingerprint.is_some()
    }

    fn may_be_deferred(&self) -> bool {
        let Some(Disposition { action: Action::Deferred, reason, .. }) = &self.disposition else { return false };
        let gives = |ground: &str| reason.as_ref().is_some_and(|reason| names(reason, ground));
        let has_grounds = DEFERRAL_REASONS.into_iter().any(gives);
        match self.report.severity {
            Severity::Critical => false,
            Severity::Important => has_grounds,
            Severity::Minor | Severity::Suggestion => has_grounds || gives("not_low_risk") || !self.wants_polish(),
        }
    }

    /// What one reviewer's ruling on this open finding is worth.
    fn weigh(&self, ruling: &Ruling) -> RulingKind {
        let has_grounds = ruling.why.as_ref().is_some_and(|why| !why.trim().is_empty());
        match ruling.ruling {
            RulingKind::Justified if self.source == Source::Integrity && has_grounds => RulingKind::Justified,
            RulingKind::AcceptedDefer if self.is_measured() || !self.may_be_deferred() => RulingKind::RejectedDefer,
            RulingKind::Justified => RulingKind::StillOpen,
            RulingKind::Fixed | RulingKind::Withdrawn if self.is_measured() => RulingKind::StillOpen,
            kind => kind,
        }
    }

    fn reopen(&mut self, why: Option<String>) {
        self.status = FindingStatus::Open;
        self.ruling = Some(RulingKind::Regressed);
        self.why = why;
        self.disposition = None;
    }

    /// Whether `report` raises this finding again. A waiver or deferral covers only the very code that it was given for.
    fn is_repeated_by(&self, report: &Report) -> bool {
        let same_subject = self.report.file == report.file && names(&report.title, self.report.title.trim());
        let excused = matches!(self.status, FindingStatus::Waived | FindingStatus::Deferred);
        let covered = self.report.quote == report.quote && report.severity <= self.report.severity;
        same_subject && !self.is_measured() && (!excused || covered)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Ledger {
    findings: Vec<Finding>,
}

impl Ledger {
    pub fn all(&self) -> &[Finding] {
        &self.findings
    }

    pub fn open(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.is_open())
    }

    pub fn blocking(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.blocks())
    }

    pub fn get(&self, id: &str) -> Option<&Finding> {
        self.findings.iter().find(|finding| names(id, &finding.id))
    }

    fn open_mut(&mut self, id: &str) -> Option<&mut Finding> {
        self.findings.iter_mut().find(|finding| finding.is_open() && names(id, &finding.id))
    }

    pub(crate) fn add(&mut self, report: Report, source: Source, round: u32) -> &mut Finding {
        let position = self.findings.len();
        self.findings.push(Finding {
            id: format!("F{}", position + 1),
            report,
            source,
            round,
            status: FindingStatus::Open,
            unverified: false,
            disposition: None,
            ruling: None,
            why: None,
            fingerprint: None,
        });
        &mut self.findings[position]
    }

    /// Takes one verdict's findings. One that repeats an earlier finding is that finding.
    pub(crate) fn raise(&mut self, reports: &[Report], unverified: &[usize], source: &Source, round: u32) {
        // Each earlier finding stands for one report at most, so two reports never collapse into one.
        let mut unmatched: Vec<usize> = (0..self.findings.len()).collect();
        for (position, report) in reports.iter().enumerate() {
            let Some(found) = unmatched.iter().position(|index| self.findings[*index].is_repeated_by(report)) else {
                self.add(report.clone(), source.clone(), round).unverified = unverified.contains(&position);
                continue;
            };
            let earlier = &mut self.findings[unmatched.remove(found)];
            let is_closed = matches!(earlier.status, FindingStatus::Fixed | FindingStatus::Withdrawn);
            if is_closed || report.severity > earlier.report.severity {
                let prediction = earlier.report.prediction.take().or_else(|| report.prediction.clone());
                earlier.report = Report { prediction, ..report.clone() };
                earlier.unverified = unverified.contains(&position);
            }
            if report.repro.is_some() {
                earlier.report.repro.clone_from(&report.repro);
            }
            if is_closed {
                earlier.reopen(None);
            }
        }
    }

    /// Takes the rulings of every reviewer together: no ruling means still open, and the strictest wins.
    pub(crate) fn rule(&mut self, reviewers: &[&[Ruling]]) {
        for finding in self.findings.iter_mut().filter(|finding| finding.is_open()) {
            let each = reviewers.iter().map(|rulings| {
                let given = rulings.iter().filter(|ruling| names(&ruling.finding, &finding.id));
                let weighed = given.map(|ruling| (finding.weigh(ruling), ruling.why.clone()));
                weighed.max().unwrap_or((RulingKind::StillOpen, None))
            });
            let (ruling, why) = each.max().unwrap_or((RulingKind::StillOpen, None));
            finding.status = match ruling {
                RulingKind::Fixed => FindingStatus::Fixed,
                RulingKind::Withdrawn => FindingStatus::Withdrawn,
                RulingKind::Justified => FindingStatus::Justified,
                RulingKind::AcceptedDefer => FindingStatus::Deferred,
                RulingKind::RejectedDefer | RulingKind::StillOpen | RulingKind::Regressed => FindingStatus::Open,
            };
            finding.ruling = Some(ruling);
            finding.why = why;
            if finding.is_open() {
                finding.disposition = None;
            }
        }
        reviewers.iter().for_each(|rulings| self.regress(rulings));
    }

    /// Reopens the closed findings that these rulings say have come back.
    pub(crate) fn regress(&mut self, rulings: &[Ruling]) {
        for ruling in rulings.iter().filter(|ruling| ruling.ruling == RulingKind::Regressed) {
            let found = self.findings.iter_mut().find(|finding| names(&ruling.finding, &finding.id));
            let is_closed = |finding: &Finding| !matches!(finding.status, FindingStatus::Open | FindingStatus::Waived);
            if let Some(finding) = found.filter(|finding| is_closed(finding) && !finding.is_measured()) {
                finding.reopen(ruling.why.clone());
            }
        }
    }

    pub(crate) fn dispose(&mut self, dispositions: &[Disposition]) {
        for disposition in dispositions {
            if let Some(finding) = self.open_mut(&disposition.finding) {
                finding.disposition = Some(disposition.clone());
            }
        }
    }

    pub(crate) fn forget_dispositions(&mut self) {
        self.findings.iter_mut().filter(|finding| finding.is_open()).for_each(|finding| finding.disposition = None);
    }

    pub(crate) fn waive(&mut self, id: &str, why: &str) {
        if let Some(finding) = self.open_mut(id) {
            finding.status = FindingStatus::Waived;
            finding.why = Some(why.into());
        }
    }

    /// Opens and closes the engine's own findings to match what the patch does now.
    pub(crate) fn measure(&mut self, measure: &Measure, round: u32) {
        self.match_with(Method::Reading, measured_reports(measure), round);
    }

    /// The same for what running the tests has shown. Says whether that opened a finding.
    pub(crate) fn prove(&mut self, findings: &BTreeMap<String, Report>, round: u32) -> bool {
        let seen =
            findings.iter().map(|(fingerprint, report)| (fingerprint.clone(), Source::Integrity, report.clone()));
        self.match_with(Method::Running, seen.collect(), round)
    }

    fn match_with(&mut self, method: Method, seen: Vec<(String, Source, Report)>, round: u32) -> bool {
        let mut has_opened = false;
        for finding in &mut self.findings {
            let Some((_, known)) = finding.fingerprint.as_ref().filter(|(by, _)| *by == method) else { continue };
            let stands = seen.iter().any(|(fingerprint, ..)| fingerprint == known);
            match finding.status {
                FindingStatus::Open | FindingStatus::Justified if !stands => finding.status = FindingStatus::Fixed,
                FindingStatus::Fixed if stands => {
                    finding.reopen(None);
                    has_opened = true;
                }
                _ => {}
            }
        }
        for (fingerprint, source, report) in seen {
            let fingerprint = Some((method, fingerprint));
            if !self.findings.iter().any(|finding| finding.fingerprint == fingerprint) {
                self.add(report, source, round).fingerprint = fingerprint;
                has_opened = true;
            }
        }
        has_opened
    }
}

fn measured_reports(measure: &Measure) -> Vec<(String, Source, Report)> {
    let weakened = measure.violations.iter().map(|violation| {
        let restore = "The change weakens a test that the base has. Restore the test, unless the task requires this.";
        let problem = violation.problem.as_deref().unwrap_or(restore);
        let report = Report {
            file: Some(violation.file.clone()),
            quote: Some(violation.quote.clone()),
            ..Report::new(Severity::Important, Category::Tests, &violation.title, problem)
        };
        (violation.fingerprint.clone(), Source::Integrity, report)
    });
    let leaked = measure.secrets.iter().map(|secret| {
        let problem = "A credential must not be committed. Remove it, and read the value from the environment.";
        let title = format!("The change adds a secret: {secret}");
        (secret.clone(), Source::Secret, Report::new(Severity::Critical, Category::Security, title, problem))
    });
    weakened.chain(leaked).collect()
}
