//! An item's records in the order in which they happened, for the page that tells of its rounds.

use shipwheel_core::events::{CheckResult, Event, Millis, Question, Record};
use shipwheel_core::ids::Oid;
use shipwheel_core::item::Item;
use shipwheel_core::ledger::Finding;
use shipwheel_core::verdict::{Diagnosis, Report, ReviewVerdict, Ruling, names};
use shipwheel_engine::documents::History;
use shipwheel_engine::documents::history::{Judgement, Turn};

pub struct Moment<'a> {
    pub round: u32,
    pub at: Millis,
    pub what: What<'a>,
}

pub enum What<'a> {
    Turn(&'a Turn),
    Checks(&'a CheckResult),
    Review(&'a Judgement),
    Qa(&'a Judgement),
    Diagnosis(&'a Diagnosis),
    Question(&'a Question),
    /// What a person did, and what they wrote.
    Person(String, &'a str),
}

/// One judge's answer, as it was given.
pub struct Verdict<'a> {
    pub round: u32,
    pub by: &'a str,
    pub commit: Option<Oid>,
    /// The findings that there were to rule on.
    known: Vec<String>,
    verdict: &'a ReviewVerdict,
}

#[derive(Default)]
pub struct Story<'a> {
    pub moments: Vec<Moment<'a>>,
    verdicts: Vec<Verdict<'a>>,
}

impl<'a> Story<'a> {
    /// `history` is made from the same records.
    pub fn new(records: &'a [Record], history: &'a History) -> Self {
        let mut turns = history.rounds.iter().flat_map(|round| &round.turns);
        let mut reviews = history.rounds.iter().flat_map(|round| &round.reviews);
        let mut qa = history.rounds.iter().flat_map(|round| &round.qa);
        let (mut story, mut item) = (Self::default(), Item::default());
        for Record { at, event, item: key, .. } in records {
            let known = item.gate.ledger.all().iter().map(|found| found.id.clone()).collect();
            match (key, event) {
                (Some(key), Event::Planned { task }) if item.key != *key => item = Item::new(key.clone(), task.clone()),
                _ => item.apply(event),
            }
            let (round, commit) = (item.gate.round, item.patch.head.as_ref().map(|head| head.commit.clone()));
            let what = match event {
                Event::Developed { .. } => turns.next().map(What::Turn),
                Event::Checked { result } => Some(What::Checks(result)),
                Event::Reviewed { reviewer, verdict, .. } => {
                    story.verdicts.push(Verdict { round, by: reviewer, commit, known, verdict });
                    None
                }
                Event::ReviewClosed => reviews.next().map(What::Review),
                Event::Tested { verdict, .. } => {
                    story.verdicts.push(Verdict { round, by: "QA", commit, known, verdict });
                    qa.next().map(What::Qa)
                }
                Event::Diagnosed { diagnosis } => Some(What::Diagnosis(diagnosis)),
                Event::Asked { question } => Some(What::Question(question)),
                Event::Answered { text } => Some(What::Person("answered".into(), text)),
                Event::Steered { text } => Some(What::Person("steered dev".into(), text)),
                Event::Commented { file, line, text } => {
                    Some(What::Person(format!("commented on {file}:{line}"), text))
                }
                Event::Waived { finding, why } => Some(What::Person(format!("waived {finding}"), why)),
                Event::Retried => Some(What::Person("retried it".into(), "")),
                _ => None,
            };
            story.moments.extend(what.map(|what| Moment { round, at: *at, what }));
        }
        story
    }

    /// Each time that a judge raised this finding, oldest first.
    pub fn raisings(&self, found: &Finding) -> Vec<(&Verdict<'a>, &'a Report)> {
        let is_it =
            |report: &&Report| report.file == found.report.file && names(&report.title, found.report.title.trim());
        self.verdicts.iter().filter_map(|given| Some((given, given.verdict.findings.iter().find(is_it)?))).collect()
    }

    pub fn rulings(&self, found: &Finding) -> Vec<(&Verdict<'a>, &'a Ruling)> {
        let is_on_it = |ruling: &&Ruling| names(&ruling.finding, &found.id);
        self.verdicts
            .iter()
            .filter(|given| given.known.contains(&found.id))
            .filter_map(|given| Some((given, given.verdict.rulings.iter().find(is_on_it)?)))
            .collect()
    }
}
