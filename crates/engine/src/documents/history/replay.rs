//! Builds a history by watching what each event does to the item. The rules stay in the core.

use shipwheel_core::events::retro::Retro;
use shipwheel_core::events::{Duty, Event, Evolved, Head, Millis, Record, Step};
use shipwheel_core::item::Item;
use shipwheel_core::ledger::Ledger;
use shipwheel_core::task::Lane;
use shipwheel_core::usage::rounded;
use shipwheel_core::verdict::{DevVerdict, Disposition, ReviewVerdict, names};

use crate::documents::history::judgement::{AddedTests, Gate, Judgement, PendingJudgement};
use crate::documents::history::{History, Response, Round, Stage, StageState, Turn, Waiver};
use crate::system::clock::date;

impl History {
    /// Takes one item's records, oldest first.
    pub fn of(records: &[Record]) -> Self {
        let mut records = records.iter();
        let planned = records.find_map(|record| match (&record.item, &record.event) {
            (Some(key), Event::Planned { task }) => Some(Item::new(key.clone(), task.clone())),
            _ => None,
        });
        let Some(item) = planned else { return History::default() };
        let mut replay = Replay { item, ..Replay::default() };
        records.for_each(|record| replay.take(record));
        replay.finish()
    }
}

#[derive(Default)]
struct Replay {
    item: Item,
    rounds: Vec<Round>,
    retros: Vec<Retro>,
    /// The ledger as the last review or QA report left it.
    reported: Ledger,
    /// QA's answer, until the engine has run the tests that came with it. A report never changes once it is out.
    unsettled_qa: Option<PendingJudgement>,
}

impl Replay {
    fn take(&mut self, &Record { at, ref event, .. }: &Record) {
        let pending = self.pending(event, at);
        self.item.apply(event);
        match event {
            Event::Started { .. } | Event::RoundStarted { .. } => {
                // The start of a run is what unparks an item, and that is not among its own records.
                self.item.progress.parked = None;
                self.round(at);
            }
            Event::Developed { verdict, head, .. } => {
                let turn = turn(&self.item, verdict, head);
                self.round(at).turns.push(turn);
            }
            Event::PolishDropped => {
                if let Some(turn) = self.round(at).turns.last_mut() {
                    turn.dropped = turn.duty == Duty::Polish;
                }
            }
            Event::Checked { result } => self.round(at).checks.push(result.clone()),
            Event::Waived { finding, why } => {
                self.round(at).waivers.push(Waiver { finding: finding.clone(), why: why.clone() });
            }
            Event::Evolved(Evolved::Reflected { retro }) => self.retros.push((**retro).clone()),
            Event::Diagnosed { diagnosis } => self.round(at).diagnosis = Some(diagnosis.clone()),
            _ => {}
        }
        match (event, pending) {
            (Event::ReviewClosed, Some(pending)) => {
                let mut review = pending.review(&self.item, &self.reported);
                review.has_new_predictions = !review.predictions.is_empty()
                    && last_review(&self.rounds).is_none_or(|last| last.predictions.is_empty());
                self.round(at).reviews.push(review);
                self.reported = self.item.gate.ledger.clone();
            }
            (_, Some(pending)) => self.unsettled_qa = Some(pending),
            (_, None) => {}
        }
        self.settle_qa(event, at);
    }

    /// The answers that this event puts to the ledger. Closing a review uses them up, so they are taken first.
    fn pending(&self, event: &Event, at: Millis) -> Option<PendingJudgement> {
        let qa = |verdict: &ReviewVerdict| vec![("qa".to_owned(), verdict.clone())];
        let answers = match event {
            Event::ReviewClosed => self
                .item
                .gate
                .review
                .answers
                .iter()
                .map(|(name, answer)| (name.clone(), answer.verdict.as_ref().clone()))
                .collect(),
            Event::Tested { verdict, .. } => qa(verdict),
            Event::QaTestsFailed if self.unsettled_qa.is_none() => qa(&ReviewVerdict::default()),
            _ => return None,
        };
        let commit = self.item.patch.head.as_ref().map(|head| head.commit.clone());
        Some(PendingJudgement { date: date(at), commit, answers, before: self.item.gate.ledger.clone() })
    }

    fn settle_qa(&mut self, event: &Event, at: Millis) {
        let tests = match event {
            Event::Tested { head: None, .. } => AddedTests::None,
            Event::QaTestsFailed => AddedTests::Failed,
            Event::Checked { result } if result.failure.is_none() => AddedTests::Passed,
            _ if self.item.gate.qa.tests.is_none() || self.item.outcome.is_some() => AddedTests::NotRun,
            _ => return,
        };
        if let Some(pending) = self.unsettled_qa.take() {
            let report = pending.qa(&self.item, &self.reported, tests);
            self.round(at).qa.push(report);
            self.reported = self.item.gate.ledger.clone();
        }
    }

    /// The round under way, begun at `at` if nothing has happened in it yet.
    fn round(&mut self, at: Millis) -> &mut Round {
        if self.rounds.last().is_none_or(|round| round.number != self.item.gate.round) {
            self.rounds.push(Round { number: self.item.gate.round, date: date(at), ..Round::default() });
        }
        let last = self.rounds.len() - 1;
        &mut self.rounds[last]
    }

    fn finish(self) -> History {
        let Replay { item, mut rounds, retros, .. } = self;
        let earlier = item.task.earlier.rounds();
        rounds.iter_mut().for_each(|round| round.number += earlier);
        History {
            id: item.task.id.clone(),
            title: item.task.title.clone(),
            branch: item.branch(),
            lane: item.gate.lane,
            stages: stages(&item, &rounds),
            rounds,
            findings: item.gate.ledger.all().to_vec(),
            retros,
            notes: item.dev.notes,
            waiting: item.progress.question.map(|question| question.text).or(item.progress.parked),
            outcome: item.outcome,
            cost_usd: rounded(item.spending.usage.cost_usd),
        }
    }
}

fn turn(item: &Item, verdict: &DevVerdict, head: &Head) -> Turn {
    let respond = |disposition: &Disposition| {
        let id = &disposition.finding;
        let criterion = || item.criteria().find(|(other, _)| names(id, other)).map(|(_, text)| text.to_owned());
        let title = item.gate.ledger.get(id).map(|finding| finding.report.title.clone()).or_else(criterion);
        Response { disposition: disposition.clone(), title }
    };
    Turn {
        duty: if let Some(Step::Dev { duty, .. }) = item.progress.last_step { duty } else { Duty::Implement },
        status: verdict.status,
        summary: verdict.summary.clone(),
        dispositions: verdict.dispositions.iter().map(respond).collect(),
        commit: head.commit.clone(),
        files: head.measure.files.clone(),
        changed_lines: head.measure.changed_lines,
        dropped: false,
    }
}

fn last_review(rounds: &[Round]) -> Option<&Judgement> {
    rounds.iter().flat_map(|round| &round.reviews).next_back()
}

fn stages(item: &Item, rounds: &[Round]) -> Vec<Stage> {
    use StageState::{Blocked, Done, InProgress, Pending, Skipped};
    let last_review = last_review(rounds);
    let blockers = Gate::of(item).blocked_by;
    let review_blocks = last_review.is_some_and(|last| last.gate.blocked_by.iter().any(|id| blockers.contains(id)));
    let qa_blocks = item.is_blocked_by_gate() && item.gate.qa.blocked && !review_blocks;
    let has_no_qa = (item.gate.lane == Some(Lane::Quick) || item.dev.claims_done) && !item.gate.qa.done;
    let is_running = |name: &str| {
        item.outcome.is_none()
            && item
                .progress
                .last_step
                .as_ref()
                .is_some_and(|last| last.name() == name && item.progress.running.contains(last))
    };
    let stage = |name, is_blocked, is_done| {
        let state = if is_running(name) {
            InProgress
        } else if is_blocked {
            Blocked
        } else if is_done {
            Done
        } else {
            Pending
        };
        Stage { name, state }
    };
    vec![
        stage("dev", item.dev.gave_up.is_some(), item.is_built()),
        stage("checks", item.check_failure().is_some(), item.is_green()),
        stage("review", review_blocks, last_review.is_some() && !item.gate.review.due),
        if has_no_qa { Stage { name: "qa", state: Skipped } } else { stage("qa", qa_blocks, item.gate.qa.done) },
    ]
}
