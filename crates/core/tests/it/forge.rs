//! The way through a forge: CI on the very head, and a base that others move.

use shipwheel_core::events::Millis;
use std::time::Duration;

use shipwheel_core::events::{CommentId, ForgeStep, ReviewComment, Step};
use shipwheel_core::failure::Failure;
use shipwheel_core::failure::FailureClass::{CiFailure, LintFailure, NetworkError};
use shipwheel_core::job::ForgeOutcome;
use shipwheel_core::rules::Destination;
use shipwheel_core::status::Status::{Failed, Shipped, Skipped, Waiting};

use crate::replies::{Reply, dev, disputes, finding, finds, honest, idles, rules, stumbles};
use crate::sim::{Sim, task};

fn on_forge() -> Sim {
    let mut sim = Sim::single();
    sim.rules.destination = Destination::ForgeBase;
    sim
}

/// Others move the base before each of the first `times` merges.
fn overtaken(times: usize) -> Sim {
    let (mut sim, mut left) = (on_forge(), times);
    sim.actor = Box::new(move |item, step, _| match step {
        Step::Forge(ForgeStep::Merge) if left > 0 => {
            left -= 1;
            Reply::BaseMoved
        }
        _ => honest(item, step),
    });
    sim
}

#[test]
fn ci_that_fails_goes_back_to_dev_twice_at_most() {
    let mut sim = on_forge();
    sim.script("1", "ci", [Reply::Fail(CiFailure)]).run().expect("1", Shipped, "");
    assert_eq!(sim.times("1", "review").len(), 2);
    on_forge().script("1", "ci", vec![Reply::Fail(CiFailure); 3]).run().expect("1", Failed, "ci_failure after 2");
}

#[test]
fn silence_passes_only_where_ci_has_never_reported() {
    on_forge().script("1", "ci", [Reply::Silent]).run().expect("1", Shipped, "");
    let mut sim = on_forge();
    sim.rules.max_wait = Duration::from_secs(1);
    sim.rules.ci_grace = Duration::from_secs(1);
    sim.script("1", "ci", [Reply::Fail(CiFailure), Reply::Silent]).run().expect("1", Waiting, "a first check");
}

#[test]
fn an_overtaken_pull_request_is_checked_and_run_through_ci_again_but_not_for_ever() {
    assert_eq!(overtaken(9).run().expect("1", Shipped, "").times("1", "ci").len(), 10);
    overtaken(10).run().expect("1", Waiting, "the base moved 10 times");
}

#[test]
fn a_pull_request_that_waited_is_merged_only_once_this_run_has_checked_it() {
    let mut sim = on_forge();
    sim.script("1", "land", [Reply::Pass, Reply::Pass, Reply::Park]).run().expect("1", Waiting, "waits for approval");
    sim.world.outage = 0..Millis::MAX;
    assert_eq!(sim.restart().run().world.history.len(), 1);
    sim.world.outage = 0..0;
    sim.restart().run().expect("1", Shipped, "");
}

#[test]
fn a_failure_after_hours_of_quiet_polling_is_a_new_outage() {
    let mut sim = on_forge();
    sim.rules.max_wait = Duration::from_secs(40);
    sim.duration = Box::new(|_, step| if *step == Step::Forge(ForgeStep::Ci) { 7 * 3_600_000 } else { 0 });
    sim.script("1", "ci", vec![stumbles(NetworkError); 3]).run().expect("1", Shipped, "");
}

fn answers(outcome: ForgeOutcome) -> Reply {
    Reply::Forge(outcome.into())
}

fn comment(number: u64) -> Reply {
    answers(ForgeOutcome::Commented(vec![ReviewComment {
        id: CommentId::Line(number),
        author: "writer".into(),
        text: "Name this.".into(),
        file: Some("src/0.rs".into()),
        line: Some(3),
        quote: None,
    }]))
}

#[test]
fn a_persons_comment_is_fixed_checked_and_reviewed_before_it_is_answered() {
    let mut sim = on_forge();
    sim.script("1", "ci", [comment(7)]).run_into("1", "ci").run_into("1", "dev");
    let report = &sim.item("1").gate.ledger.all()[0].report;
    assert_eq!((report.file.as_deref(), report.line), (Some("src/0.rs"), Some(3)));
    assert_eq!(sim.run_into("1", "review").item("1").answers_to_comments("abc"), []);
    sim.run().expect("1", Shipped, "");
    assert!(sim.trace("1").contains("ci fix checks review stage"), "{}", sim.trace("1"));
    assert_eq!(sim.item("1").answers_to_comments("abc"), [(CommentId::Line(7), "Fixed in abc.".into())]);
}

#[test]
fn a_comment_that_dev_disputes_is_answered_with_the_grounds() {
    let mut sim = on_forge();
    sim.script("1", "ci", [comment(7)]).run_into("1", "ci");
    sim.script("1", "dev", [disputes("F1")]).script("1", "review", [rules("F1", "withdrawn")]);
    assert_eq!(sim.run().item("1").answers_to_comments("abc")[0].1, "Not changed. The task says so.");
}

#[test]
fn rounds_that_a_person_asks_for_do_not_use_up_the_items() {
    let mut sim = on_forge();
    sim.rules.max_rounds = 2;
    sim.script("1", "review", [finds([finding("important", "Wrong")])]);
    sim.script("1", "ci", (1..=3).map(comment)).run().expect("1", Shipped, "");
    assert_eq!(sim.times("1", "dev").len(), 5);
}

#[test]
fn a_push_that_is_refused_pauses_the_run_unless_it_is_for_what_the_commit_holds() {
    let refusal = Failure::new(LintFailure, "no");
    for (outcome, pauses) in [
        (ForgeOutcome::PushRefused { reason: "no".into(), is_for_content: false }, true),
        (ForgeOutcome::PushRefused { reason: "no".into(), is_for_content: true }, false),
        (ForgeOutcome::HookRefused { failure: refusal.clone(), refuses_base: true }, true),
        (ForgeOutcome::HookRefused { failure: refusal, refuses_base: false }, false),
    ] {
        let mut sim = Sim::new((1..=20).map(|id| task(&id.to_string(), &[])));
        sim.rules.destination = Destination::ForgeBase;
        sim.rules.jobs = 1;
        sim.script("1", "land", [Reply::Pass, answers(outcome)]).run();
        assert_eq!((sim.state.run.pause.is_some(), sim.times("20", "dev").is_empty()), (pauses, pauses));
    }
}

#[test]
fn an_issue_is_told_that_it_is_done_before_its_item_ends() {
    let mut sim = on_forge();
    sim.script("1", "dev", [dev("already_done", serde_json::json!([]), None)]).run_into("1", "land");
    assert_eq!(sim.item("1").outcome, None);
    sim.restart().run().expect("1", Skipped, "already done: So it is.");
    assert_eq!((sim.times("1", "land").len(), sim.times("1", "dev").len()), (2, 1));
}

#[test]
fn a_refused_message_goes_back_to_dev_twice_at_most_and_needs_no_review() {
    let reworded = |refusals| {
        let mut sim = Sim::single();
        sim.run_into("1", "review").script("1", "dev", [idles(), idles()]).script(
            "1",
            "land",
            vec![Reply::BadMessage; refusals],
        );
        sim
    };
    reworded(2).ships_after("implement checks review stage reword stage reword");
    reworded(3).run().expect("1", Waiting, "refused its commit message");
}
