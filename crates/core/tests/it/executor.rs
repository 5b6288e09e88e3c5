//! The simulator's executor: what each order comes to, given how its step was scripted to end.

use std::time::Duration;

use serde_json::json;
use shipwheel_core::events::{
    CheckFailure, CheckOrder, CheckReport, ForgeStep, Head, Layer, LeftOut, Pull, Step, TestReport, TestStatus,
};
use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::ids::{ItemKey, Oid};
use shipwheel_core::item::Item;
use shipwheel_core::job::{ByHand, ForgeOutcome, JobOutcome, Landed, NotMerged, Rebased, Staging, TurnOutcome};
use shipwheel_core::measure::Measure;
use shipwheel_core::order::Order;
use shipwheel_core::queue::ci::{CiSighting, CiState};
use shipwheel_core::queue::pass::GatePass;
use shipwheel_core::rules::Destination;
use shipwheel_core::schedule::fallback;
use shipwheel_core::usage::Usage;

use crate::replies::Reply;
use crate::sim::Sim;
use crate::world::Tree;

impl Sim {
    pub fn check(&mut self, order: &CheckOrder) -> JobOutcome {
        let tree = self.world.compose(&order.commit, order.patches.clone());
        for (key, version) in &tree {
            if !self.world.quality.contains_key(version) {
                let item = self.state.item(&ItemKey::stored(key)).unwrap().clone();
                let class = if let Reply::Fail(class) = self.reply(&item, &Step::Checks) { Some(class) } else { None };
                self.world.quality.insert(*version, class);
            }
        }
        let tests = self.run_tests(order, &tree);
        let has_failed = tests.iter().flat_map(|tests| &tests.results).any(|(_, it)| *it == Some(TestStatus::Failed));
        let (worker, is_broken) = (self.placement)(order);
        let is_down = has_failed || is_broken || self.world.outage.contains(&self.now) || (self.flakes)();
        let failure =
            self.world.failure(&tree).or(is_down.then_some(FailureClass::TestFailure)).map(|class| CheckFailure {
                command: "make test".into(),
                failure: Failure::new(class, "it broke"),
                timed_out: false,
                status: Some(1),
                lacks: Vec::new(),
                refused: Vec::new(),
            });
        let commit = if order.patches.is_empty() { self.world.at(&order.commit) } else { self.world.commit(tree) };
        let took_ms = (self.duration)(&Item::default(), &Step::Checks) as u64;
        JobOutcome::Checked(
            CheckReport {
                commit,
                failure,
                had_caches: self.has_caches,
                took_ms,
                tests,
                worker,
                ..CheckReport::default()
            }
            .into(),
        )
    }

    fn run_tests(&self, order: &CheckOrder, tree: &Tree) -> Option<TestReport> {
        let tests_from = order.trial.as_ref().and_then(|trial| trial.tests_from.as_ref());
        let mut results = self.suite.as_ref()?(tree, tests_from.map_or(tree, |commit| self.world.tree(commit)));
        if let Some(trial) = order.trial.as_ref().filter(|trial| !trial.only.is_empty()) {
            results.retain(|id, _| trial.only.iter().any(|chosen| chosen.file == id.file));
        }
        Some(TestReport {
            results: results.into_iter().map(|(id, status)| (id, Some(status))).collect(),
            failed: Vec::new(),
        })
    }

    pub fn execute(&mut self, order: &Order, item: &Item, reply: Reply, took_ms: u64) -> JobOutcome {
        let head = item.patch.head.clone().unwrap_or_default();
        match (order, reply) {
            (Order::Step(_, step), reply) if step.role().is_some() => self.turn(item, step, reply, took_ms),
            (Order::Step(_, Step::Rebase { .. }), Reply::CannotStack) => JobOutcome::CannotStack,
            (Order::Step(_, Step::Rebase { onto }), reply) => self.rebase(item, onto, matches!(reply, Reply::Conflict)),
            (Order::Step(_, Step::LintFix), _) => JobOutcome::LintFixed(self.world.edit(&item.key, &head, None)),
            (Order::Step(_, Step::Forge(step)), reply) => JobOutcome::Forge(self.forge(item, *step, reply).into()),
            (Order::Stage { .. }, Reply::PersonCommitted) => {
                let head = self.world.edit(&item.key, &head, Some(Measure::clone(&head.measure)));
                JobOutcome::CommittedByHand(ByHand { commits: vec![head.commit.clone()], head, ..ByHand::default() })
            }
            (Order::Stage { parent, .. }, reply) => self.stage(item, parent.as_ref(), reply),
            (Order::Land(pass), reply) => JobOutcome::Landed(self.land(pass, reply)),
            (order, reply) => panic!("{reply:?} is no way for {order:?} to end"),
        }
    }

    fn turn(&mut self, item: &Item, step: &Step, reply: Reply, took_ms: u64) -> JobOutcome {
        let old = item.patch.head.clone().unwrap_or_default();
        let mut edited =
            |patch: Option<Measure>| patch.map_or(old.clone(), |patch| self.world.edit(&item.key, &old, Some(patch)));
        let (reply, head, unverified) = match (reply, step) {
            (Reply::Dev(verdict, patch), _) => (Some(Ok(json!(verdict))), Some(edited(patch)), Vec::new()),
            (Reply::Stumble(failure, patch), _) => (Some(Err(failure)), Some(edited(patch)), Vec::new()),
            (Reply::Cancelled(patch), _) => (None, Some(edited(patch)), Vec::new()),
            (Reply::Verdict(verdict, unverified), _) => (Some(Ok(json!(verdict))), None, unverified),
            (Reply::AddTests(verdict), _) => {
                (Some(Ok(json!(verdict))), Some(self.world.edit(&item.key, &old, None)), Vec::new())
            }
            (_, Step::Predict) => (Some(Ok(json!({"predictions": []}))), None, Vec::new()),
            (_, Step::Diagnose) => (Some(Ok(json!({"cause": "design_flaw", "explanation": "Why."}))), None, Vec::new()),
            _ => (Some(Ok(json!({"report": ""}))), None, Vec::new()),
        };
        let outcome = TurnOutcome {
            refused: Vec::new(),
            obstacles: Vec::new(),
            moved: None,
            role: step.role().unwrap(),
            agent: fallback::player(item, step, &self.rules).unwrap().clone(),
            prompt_version: String::new(),
            usage: Usage { cost_usd: if reply.is_some() { self.turn_usd } else { 0.0 }, unpriced_tokens: 0 },
            took_ms,
            answered_at: self.now,
            receipt: None,
            objection: None,
            left_out: LeftOut::default(),
            reply,
            head,
            unverified,
            repros: Default::default(),
        };
        JobOutcome::Turn(outcome.into())
    }

    fn rebase(&mut self, item: &Item, onto: &[Layer], conflicts: bool) -> JobOutcome {
        let base = self.world.base();
        let fork = match onto {
            [] => base.id.clone(),
            [only] if only.fork == base.id => only.commit.clone(),
            _ => self.world.commit(self.world.compose(&base.id, onto.to_vec())).id,
        };
        let (head, conflicts) = self.moved(item, &fork, conflicts && item.patch.head.is_some());
        JobOutcome::Rebased(Rebased { base, branch: item.branch(), head, conflicts, pushed: None }.into())
    }

    fn moved(&mut self, item: &Item, fork: &Oid, conflicts: bool) -> (Head, Vec<String>) {
        let measure = Measure::clone(&item.patch.head.clone().unwrap_or_default().measure);
        let head = self.world.head(self.world.compose(fork, item.layer()), fork, measure.clone());
        match conflicts {
            true => (self.world.edit(&item.key, &head, Some(measure)), vec!["src/0.rs".into()]),
            false => (head, Vec::new()),
        }
    }

    fn stage(&mut self, item: &Item, parent: Option<&Oid>, reply: Reply) -> JobOutcome {
        let version = item.layer().and_then(|layer| self.world.version_of(&item.key, &layer.commit));
        // Someone has just committed what the item does not work with.
        let clashes = matches!(reply, Reply::Fail(class) if class != FailureClass::LintFailure) && parent.is_none();
        if clashes {
            let theirs = self.world.commit_by_hand();
            self.world.clashes.extend(version.map(|version| (version, theirs)));
        }
        let base = self.world.base();
        let (head, files) = self.moved(item, parent.unwrap_or(&base.id), matches!(reply, Reply::Conflict));
        let staging = match reply {
            Reply::Conflict => Staging::Conflicts { head, files },
            Reply::Fail(class) if !clashes => {
                Staging::CodeRefused { head, failure: Failure::new(class, "a hook says no"), on_base: None }
            }
            Reply::BadMessage => Staging::MessageRefused(Failure::new(FailureClass::LintFailure, "name a ticket")),
            _ => Staging::Committed { head, has_documents: false, merges_as_pushed: false },
        };
        JobOutcome::Staged { base: parent.is_none().then_some(base), staging: staging.into() }
    }

    fn land(&mut self, pass: &GatePass, reply: Reply) -> Landed {
        if matches!(reply, Reply::BaseMoved) {
            self.world.commit_by_hand();
        }
        match reply {
            _ if self.world.base().id != *pass.from() => Landed::Overtaken(self.world.base()),
            Reply::Park => Landed::Obstructed { reason: "an edit of yours is in the way".into(), paths: Vec::new() },
            _ if self.rules.destination == Destination::Branch => Landed::OnBranch,
            _ => {
                self.world.history.push((pass.to().id.clone(), true));
                Landed::Done
            }
        }
    }

    fn forge(&mut self, item: &Item, step: ForgeStep, reply: Reply) -> ForgeOutcome {
        let staged = || item.landing.candidate.clone().unwrap();
        let seen = |state| {
            ForgeOutcome::Ci(CiSighting {
                state,
                waited: Duration::from_secs(60),
                unchanged_for: Duration::from_secs(60),
                has_ci_files: false,
                is_still_silent: true,
            })
        };
        match (step, reply) {
            (_, Reply::Stumble(failure, _)) => ForgeOutcome::Unavailable(failure),
            (_, Reply::Forge(outcome)) => *outcome,
            (ForgeStep::Publish, _) => {
                let pull = Pull { number: 1, url: "https://forge.example/1".into() };
                ForgeOutcome::Published { pull, head: staged(), is_open: true, comments: Vec::new() }
            }
            (ForgeStep::Ci, Reply::Fail(_)) => seen(CiState::Failed("CI failed: build".into())),
            (ForgeStep::Ci, Reply::Silent) => seen(CiState::Silent),
            (ForgeStep::Ci, _) => seen(CiState::Green),
            (ForgeStep::Merge, reply) => {
                let pass = GatePass::new(&[item], &self.state.run.checks).expect("a merge has passed the gate");
                match self.land(&pass, reply) {
                    Landed::Done => ForgeOutcome::Merged(staged().commit),
                    Landed::Overtaken(_) => ForgeOutcome::Overtaken,
                    _ => ForgeOutcome::NotMerged(NotMerged::NeedsApproval("one review".into())),
                }
            }
            (ForgeStep::Settle, _) if item.landing.proposal.merged.is_none() => ForgeOutcome::IssueTold,
            (ForgeStep::Settle, _) => {
                let merged = self.world.at(item.landing.proposal.merged.as_ref().unwrap());
                ForgeOutcome::Settled { merged, base: self.world.base(), issue_left_open: None }
            }
        }
    }
}
