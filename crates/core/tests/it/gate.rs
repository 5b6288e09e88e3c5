//! Lanes, the ledger, and what dev, reviewers and QA can and cannot get past them.

use serde_json::json;
use shipwheel_core::events::{QuestionKind, Step};
use shipwheel_core::failure::FailureClass::*;
use shipwheel_core::intervention::{Intervention, Refusal};
use shipwheel_core::ledger::FindingStatus;
use shipwheel_core::measure::Measure;
use shipwheel_core::role::Role;
use shipwheel_core::status::Status::*;
use shipwheel_core::task::{Lane, Task};
use shipwheel_core::verdict::RulingKind;

use crate::replies::*;
use crate::sim::{Sim, agents, task};

const QUICK: &str = "implement checks review";
const FULL: &str = "implement checks predict review";

/// An item whose first review raises F1.
fn objected(severity: &str) -> Sim {
    let mut sim = Sim::single();
    sim.script("1", "review", [finds([finding(severity, "Off by one")])]);
    sim
}

/// An item that has only two rounds, to see what the second review's rulings were worth.
fn after_two_rounds(severity: &str, dev: Reply, review: Reply) -> Sim {
    let mut sim = objected(severity);
    sim.rules.max_rounds = 2;
    sim.script("1", "dev", [edits(small()), dev]).script("1", "review", [review]).run();
    sim
}

fn starting_with(patch: Measure) -> Sim {
    let mut sim = Sim::single();
    sim.script("1", "dev", [edits(patch)]);
    sim
}

fn never_satisfied() -> Sim {
    let mut sim = objected("important");
    sim.script("1", "review", vec![rules("F1", "still_open"); 4]);
    sim
}

fn with_two_reviewers(mut sim: Sim) -> Sim {
    sim.rules.agents.insert(Role::Review, agents(&["a", "b"]));
    sim
}

fn with_criterion(text: &str) -> Task {
    Task { criteria: vec![text.into()], ..task("1", &[]) }
}

fn with_failing_qa_test() -> Sim {
    let mut sim = starting_with(large());
    sim.script("1", "qa", [adds_tests()]).script("1", "checks", [Reply::Pass, Reply::Fail(TestFailure)]);
    sim
}

fn answer(text: &str) -> Intervention {
    Intervention::Answer(text.into())
}

fn waive(id: &str) -> Intervention {
    Intervention::Waive { finding: id.into(), why: "We can live with it.".into() }
}

#[test]
fn a_typo_costs_two_agent_calls() {
    Sim::single().ships_after(QUICK);
}

#[test]
fn the_full_lane_predicts_before_review_and_ends_with_qa() {
    starting_with(large()).ships_after(&format!("{FULL} qa"));
}

#[test]
fn the_lane_is_measured_from_the_patch() {
    let docs = Measure { docs_only: true, ..large() };
    let quick = [patch(2, 30), docs.clone()].map(|patch| (patch, Lane::Quick));
    let held_docs = Measure { held: vec!["CLAUDE.md".into()], ..docs };
    let full = [patch(2, 31), patch(3, 3), held(), held_docs, weakening()].map(|patch| (patch, Lane::Full));
    for (patch, lane) in quick.into_iter().chain(full) {
        assert_eq!(starting_with(patch.clone()).run().row("1").lane, Some(lane), "{patch:?}");
    }
    let designed = Task { design: Some("A design".into()), ..task("1", &[]) };
    assert_eq!(Sim::new([designed]).run().row("1").lane, Some(Lane::Full));
}

#[test]
fn the_lane_only_goes_up() {
    let mut sim = objected("important");
    sim.script("1", "dev", [edits(large()), edits(small())]).ships_after(&format!("{FULL} fix checks review qa"));
    let mut sim = objected("important");
    sim.script("1", "dev", [edits(small()), edits(large())]);
    sim.ships_after(&format!("{QUICK} fix checks predict review qa"));
}

#[test]
fn a_flag_beats_a_label_which_beats_the_config() {
    let lane = |flag, labels: &[&str], config| {
        let mut sim =
            Sim::new([Task { labels: labels.iter().map(|label| (*label).into()).collect(), ..task("1", &[]) }]);
        (sim.rules.forced_lane, sim.rules.default_lane) = (flag, config);
        sim.run().row("1").lane.unwrap()
    };
    assert_eq!(lane(None, &[], Some(Lane::Full)), Lane::Full);
    assert_eq!(lane(None, &["lane:quick"], Some(Lane::Full)), Lane::Quick);
    assert_eq!(lane(Some(Lane::Full), &["lane:quick"], None), Lane::Full);
}

#[test]
fn success_claimed_with_no_change_fails_without_a_review() {
    let mut sim = Sim::single();
    sim.script("1", "dev", [idles(), idles()]).run().expect("1", Failed, "changed nothing");
    assert_eq!(sim.trace("1"), "implement implement");
}

#[test]
fn a_fix_claimed_with_no_change_is_not_reviewed() {
    let claims = dev("done", json!([{"finding": "F1", "action": "fixed"}]), None);
    let mut sim = objected("important");
    sim.script("1", "dev", [edits(small()), claims.clone(), claims]).run().expect("1", Failed, "F1 Off by one");
    assert_eq!(sim.trace("1"), format!("{QUICK} fix fix"));
}

#[test]
fn blocked_is_a_respected_answer() {
    let mut sim = Sim::single();
    sim.script("1", "dev", [dev("blocked", json!([]), None)]).run().expect("1", Failed, "dev is blocked: So it is.");
    assert_eq!(sim.trace("1"), "implement");
}

#[test]
fn already_done_counts_once_review_confirms_it() {
    let claims = || dev("already_done", json!([]), None);
    let mut sim = Sim::new([task("1", &[]), task("2", &["1"])]);
    sim.script("1", "dev", [claims()]).run().expect("1", Skipped, "already done").expect("2", Shipped, "");
    sim.pull("1", Intervention::Retry).unwrap().run().expect("1", Shipped, "");
    objected("important").script("1", "dev", [claims()]).ships_after("implement review fix checks review");
}

#[test]
fn an_empty_or_garbled_review_is_never_approval() {
    let mut sim = Sim::single();
    sim.script("1", "review", [json!({}), json!("LGTM"), json!({"summary": "pass"})].map(verdict));
    sim.run().expect("1", Failed, "review failed with bad_verdict");
    assert_eq!(sim.trace("1"), format!("{QUICK} review review"));
}

#[test]
fn a_summary_that_says_pass_does_not_outweigh_a_finding_and_qa_waits() {
    let review = verdict(json!({"summary": "pass", "findings": [finding("important", "Off by one")]}));
    let mut sim = starting_with(large());
    sim.script("1", "review", [review]).ships_after(&format!("{FULL} fix checks review qa"));
    assert_eq!(sim.row("1").round, 2);
}

#[test]
fn no_ruling_means_still_open() {
    after_two_rounds("important", edits(small()), finds([])).expect("1", Failed, "F1 Off by one");
}

#[test]
fn only_an_important_finding_can_be_deferred_and_only_for_four_reasons() {
    let accepts = || rules("F1", "accepted_defer");
    for reason in ["out_of_scope", "needs_user", "major_refactor", "conflicts_with_design"] {
        let mut sim = after_two_rounds("important", defers("F1", reason), accepts());
        assert_eq!(sim.expect("1", Shipped, "").row("1").notices, [format!("F1 deferred: Off by one ({reason})")]);
        after_two_rounds("important", defers("F1", reason), rules("F1", "rejected_defer")).expect("1", Failed, "F1");
    }
    let refused = [
        ("critical", defers("F1", "out_of_scope")),
        ("important", defers("F1", "for later")),
        ("important", defers("F1", "not_low_risk")),
        ("important", edits(small())),
    ];
    for (severity, dev) in refused {
        let mut sim = after_two_rounds(severity, dev, accepts());
        assert_eq!(
            sim.expect("1", Failed, "F1").item("1").gate.ledger.all()[0].ruling,
            Some(RulingKind::RejectedDefer)
        );
    }
}

#[test]
fn a_disputed_finding_closes_when_withdrawn_and_not_when_justified() {
    after_two_rounds("critical", disputes("F1"), rules("F1", "withdrawn")).expect("1", Shipped, "");
    after_two_rounds("critical", disputes("F1"), rules("F1", "justified")).expect("1", Failed, "F1");
}

#[test]
fn a_closed_finding_that_comes_back_is_regressed() {
    for relapse in [rules("F1", "regressed"), finds([finding("important", "off by ONE")])] {
        let mut sim = objected("important");
        sim.rules.max_rounds = 2;
        sim.script("1", "dev", [edits(large())]).script("1", "qa", [relapse]).run().expect("1", Failed, "F1");
        let rulings: Vec<_> = sim.item("1").gate.ledger.all().iter().map(|known| known.ruling).collect();
        assert_eq!(rulings, [Some(RulingKind::Regressed)]);
    }
}

#[test]
fn reviewers_findings_are_merged_and_the_strictest_ruling_wins() {
    let mut sim = with_two_reviewers(objected("minor"));
    sim.script("1", "review", [finds([finding("critical", "Off by one")]), rules("F1", "fixed"), finds([])]);
    sim.ships_after(&format!("{QUICK} review fix checks review review fix checks review review"));
    assert_eq!(sim.item("1").gate.ledger.all().len(), 1);
}

#[test]
fn one_reviewers_answer_buys_another_no_more_tries() {
    let mut sim = with_two_reviewers(Sim::single());
    sim.duration = Box::new(|_, step| if *step == (Step::Review { reviewer: "b".into() }) { 10_000 } else { 1 });
    let garbles = || stumbles(BadVerdict);
    sim.script("1", "review", [garbles(), finds([]), garbles(), garbles()]).run().expect("1", Failed, "bad_verdict");
}

#[test]
fn a_finding_outlives_a_review_that_has_to_start_over() {
    let mut sim = with_two_reviewers(objected("critical"));
    sim.rules.max_rounds = 1;
    sim.script("1", "review", [stumbles(AuthFailure), finds([]), finds([])]).run();
    sim.pull("1", Intervention::Steer("Rename it.".into())).unwrap().restart().run().expect(
        "1",
        Failed,
        "F1 Off by one",
    );
}

#[test]
fn a_misquoted_finding_is_sent_back_once_before_it_costs_a_round() {
    let misquotes = || finds_unquoted([finding("important", "Imagined")], 0);
    let mut sim = Sim::single();
    sim.script("1", "review", [misquotes(), finds([])]).ships_after(&format!("{QUICK} review"));
    let mut sim = Sim::single();
    sim.script("1", "review", [misquotes(), misquotes()]).ships_after(&format!("{QUICK} review fix checks review"));
    assert!(sim.item("1").gate.ledger.all()[0].unverified);
}

#[test]
fn a_correction_cannot_drop_a_finding_that_had_evidence() {
    let first = finds_unquoted([finding("important", "Imagined"), finding("important", "Real")], 0);
    let mut sim = Sim::single();
    sim.rules.max_rounds = 1;
    sim.script("1", "review", [first, finds([])]).run().expect("1", Failed, ": F1 Real.");
}

#[test]
fn an_unmet_or_unruled_criterion_blocks() {
    for review in [finds([]), verdict(json!({"findings": [], "criteria": [{"criterion": "C1", "met": false}]}))] {
        let mut sim = Sim::new([with_criterion("It sends")]);
        sim.rules.max_rounds = 1;
        sim.script("1", "review", [review]).run().expect("1", Failed, "C1 is not met");
        sim.pull("1", waive("c1")).unwrap().run().expect("1", Shipped, "");
    }
}

#[test]
fn a_review_of_the_old_text_does_not_approve_an_edited_task() {
    let mut sim = Sim::new([with_criterion("It sends")]);
    sim.run_into("1", "review").read([with_criterion("It receives")]);
    sim.ships_after(&format!("{QUICK} review"));
}

#[test]
fn a_reviewer_who_finds_a_new_nit_every_time_converges() {
    let mut sim = Sim::single();
    sim.actor = Box::new(|item, step, now| match step {
        Step::Review { .. } => rules_all(item, "fixed", json!([nit(&format!("Nit at {now}"))])),
        _ => honest(item, step),
    });
    assert_eq!(sim.ships_after(&format!("{QUICK} polish checks review")).row("1").round, 1);
}

fn with_a_nit() -> Sim {
    let mut sim = starting_with(small());
    sim.script("1", "review", [finds([nit("Typo")])]);
    sim
}

#[test]
fn only_a_low_risk_finding_starts_a_polish() {
    objected("minor").ships_after(QUICK);
    let mut sim = starting_with(large());
    sim.script("1", "qa", [finds([nit("Typo")])]).ships_after(&format!("{FULL} qa polish checks review"));
}

#[test]
fn an_ignored_or_put_off_polish_is_sent_back_once() {
    with_a_nit().script("1", "dev", [idles(), idles()]).ships_after(&format!("{QUICK} polish polish"));
    for (reason, then) in [("not_low_risk", ""), ("later", " polish checks review")] {
        let mut sim = with_a_nit();
        sim.script("1", "dev", [defers("F1", reason)]).script("1", "review", [rules("F1", "accepted_defer")]);
        sim.ships_after(&format!("{QUICK} polish review{then}"));
    }
}

#[test]
fn a_polish_that_goes_wrong_is_dropped_and_the_approved_commit_lands() {
    let gives_up = dev("blocked", json!([]), Some(small()));
    for (polish, then) in
        [(edits(small()), " checks"), (gives_up, ""), (stumbles(Unknown), ""), (edits(Measure::default()), "")]
    {
        let mut sim = with_a_nit();
        sim.script("1", "dev", [polish]).script("1", "checks", [Reply::Pass, Reply::Fail(TestFailure)]);
        let approved = sim.run_into("1", "review").item("1").patch.head.clone();
        assert_eq!(sim.ships_after(&format!("{QUICK} polish{then}")).item("1").patch.head, approved);
    }
}

#[test]
fn a_blocking_finding_on_a_polish_ends_the_round() {
    let mut sim = with_a_nit();
    sim.script("1", "review", [finds([finding("important", "Broken")])]);
    assert_eq!(sim.ships_after(&format!("{QUICK} polish checks review fix checks review")).row("1").round, 2);
}

#[test]
fn a_persons_correction_is_not_dropped_with_a_polish() {
    let mut sim = with_a_nit();
    sim.script("1", "checks", [Reply::Pass, Reply::Fail(TestFailure)]).run_into("1", "review").run_into("1", "dev");
    sim.pull("1", Intervention::Steer("Rename it.".into())).unwrap();
    sim.ships_after(&format!("{QUICK} polish polish checks repair checks review"));
}

#[test]
fn a_weakened_test_closes_only_when_restored_or_justified() {
    let ruled = |review: Reply| {
        let mut sim = starting_with(weakening());
        sim.rules.max_rounds = 2;
        sim.script("1", "dev", [defers("F1", "out_of_scope")]).script("1", "review", [review.clone(), review]).run();
        sim.row("1")
    };
    let groundless = verdict(json!({"findings": [], "rulings": [{"finding": "F1", "ruling": "justified"}]}));
    for review in [rules("F1", "fixed"), rules("F1", "withdrawn"), rules("F1", "accepted_defer"), groundless] {
        assert_eq!(ruled(review).status, Failed);
    }
    let justified = ruled(rules("F1", "justified"));
    assert_eq!(
        (justified.status, justified.notices),
        (Shipped, vec!["F1 justified: A test is deleted (The task says so.)".into()])
    );
    starting_with(weakening())
        .script("1", "dev", [edits(small())])
        .ships_after(&format!("{FULL} fix checks review qa"));
}

#[test]
fn no_reviewer_can_let_a_secret_through() {
    let mut sim = starting_with(Measure { secrets: vec!["a key in src/0.rs".into()], ..small() });
    sim.script("1", "review", [rules("F1", "justified")]).run().expect("1", Failed, "adds a secret");
}

#[test]
fn tests_that_qa_adds_need_only_the_checks() {
    starting_with(large()).script("1", "qa", [adds_tests()]).ships_after(&format!("{FULL} qa checks"));
}

#[test]
fn a_failing_qa_test_is_a_finding_that_dev_may_fix() {
    let mut sim = with_failing_qa_test();
    assert_eq!(sim.ships_after(&format!("{FULL} qa checks fix checks review qa")).row("1").round, 2);
}

#[test]
fn a_disputed_qa_test_stays_until_its_finding_is_withdrawn() {
    let mut sim = with_failing_qa_test();
    sim.script("1", "dev", [disputes("F1"), disputes("F1")]);
    sim.script("1", "review", [finds([]), rules("F1", "still_open"), rules("F1", "withdrawn")]);
    let without_the_test = sim.run_into("1", "qa").item("1").patch.head.clone();
    sim.ships_after(&format!("{FULL} qa checks fix review fix review"));
    assert_eq!(sim.item("1").patch.head, without_the_test);
}

#[test]
fn an_argument_about_something_else_does_not_remove_a_failing_qa_test() {
    let mut sim = with_failing_qa_test();
    sim.script("1", "review", [finds([finding("minor", "A name")])]).script(
        "1",
        "dev",
        [disputes("F1"), disputes("F1")],
    );
    sim.run().expect("1", Failed, "F2 A test that QA added fails");
}

#[test]
fn qa_that_keeps_editing_source_fails_the_item() {
    starting_with(large()).script("1", "qa", vec![stumbles(BadVerdict); 3]).run().expect("1", Failed, "qa failed");
}

#[test]
fn after_round_five_the_item_fails_with_its_findings_and_a_root_cause() {
    never_satisfied().run().expect("1", Failed, "after 5 rounds: F1 Off by one. Root cause: design_flaw. Why.");
    never_satisfied().script("1", "diagnose", [stumbles(Timeout)]).run().expect("1", Failed, "No root cause was found");
}

#[test]
fn a_single_round_is_named_in_the_singular() {
    let mut sim = never_satisfied();
    sim.rules.max_rounds = 1;
    sim.run().expect("1", Failed, "after 1 round: F1");
}

#[test]
fn an_attended_run_asks_after_round_four() {
    for (text, reason) in [("Y", "after 5 rounds"), ("no", "you stopped it after round 4")] {
        let mut sim = never_satisfied();
        sim.rules.ask_after = Some(4);
        assert_eq!(sim.run().expect("1", Waiting, "4 rounds").row("1").question.unwrap().kind, QuestionKind::Rounds);
        assert_eq!(sim.pull("1", answer("maybe")).err(), Some(Refusal::NotAChoice("yes or no".into())));
        sim.pull("1", answer(text)).unwrap().run().expect("1", Failed, reason);
    }
}

#[test]
fn a_failed_item_stays_failed_until_retry_gives_it_five_more_rounds() {
    let mut sim = never_satisfied();
    sim.script("1", "review", vec![rules("F1", "still_open"); 4]).run().restart().run().expect("1", Failed, "F1");
    assert_eq!(sim.pull("1", Intervention::Retry).unwrap().run().expect("1", Shipped, "").row("1").round, 10);
}

#[test]
fn a_waiver_reopens_a_failed_item() {
    let mut sim = never_satisfied();
    assert!(matches!(sim.run().pull("1", waive("F2")), Err(Refusal::NothingToWaive(..))));
    sim.pull("1", waive("F1")).unwrap().run().expect("1", Shipped, "");
    assert_eq!(sim.item("1").gate.ledger.all()[0].status, FindingStatus::Waived);
    assert_eq!(sim.pull("1", Intervention::Skip).err(), Some(Refusal::Shipped));
}

#[test]
fn a_rewritten_check_script_waits_for_a_person() {
    for (text, status) in [("yes", Shipped), ("no", Failed)] {
        let mut sim = starting_with(held());
        sim.run().restart().run().expect("1", Waiting, "held paths: check.sh");
        sim.pull("1", answer(text)).unwrap().run().expect("1", status, "");
    }
}

#[test]
fn an_approved_hold_does_not_cover_a_later_edit() {
    let mut sim = starting_with(held());
    sim.script("1", "land", [Reply::Fail(TestFailure)]).run();
    sim.pull("1", answer("yes")).unwrap().run().expect("1", Waiting, "held paths");
}

#[test]
fn a_persons_commit_on_the_branch_is_reviewed() {
    let mut sim = starting_with(small());
    sim.script("1", "land", [Reply::PersonCommitted]);
    sim.ships_after(&format!("{QUICK} stage checks review"));
}

#[test]
fn phases_are_built_and_checked_in_turn_and_reviewed_together() {
    let mut sim = Sim::new([Task { phases: vec!["One".into(), "Two".into()], ..task("1", &[]) }]);
    sim.script("1", "checks", [Reply::Fail(BuildFailure)])
        .ships_after(&format!("implement checks repair checks {QUICK}"));
}
