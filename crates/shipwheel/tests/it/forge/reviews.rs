//! What people say in a review of the pull request.

use shipwheel_testkit::forge::{GitHub, LineComment, Review};
use shipwheel_testkit::on_both_forges;

use super::*;

on_both_forges!(
    a_request_for_changes_is_fixed_answered_and_waited_on,
    each_answer_is_given_once_whenever_the_run_is_killed,
    in_pr_mode_a_watching_run_takes_up_a_review,
    a_strangers_review_reaches_no_brief_and_holds_nothing_up,
    two_requests_in_a_row_both_count_and_one_that_was_withdrawn_does_not,
);

/// Dev fixes whatever is open, and review finds it fixed.
const FIXES: &str = r#"open() { printf '%s' "$INPUT" | grep -o '"id":"F[0-9]*","severity' | cut -d'"' -f4; }
    dev() { work; finished $(for id in $(open); do echo "{\"finding\":\"$id\",\"action\":\"fixed\",\"detail\":\"Renamed.\"}"; done); }
    review() { judged '' "$(for id in $(open); do ruling $id fixed; echo; done | paste -sd, -)"; }"#;
const ON_LINE: LineComment = LineComment { file: "item-1.txt", line: 1, text: "Call it something else." };

fn request_changes(forge: &dyn Forge, pull: &Pull) {
    forge.review_with(Person::Writer, pull.number, Review::RequestChanges, "Not like this.", &[ON_LINE]);
}

fn proposed(forge: &dyn Forge) -> (World, Pull) {
    let world = project(forge, FIXES);
    configure(&world, forge, "mode = 'pr'");
    issue(forge, "Do it.");
    world.run(LOOP).exits(3);
    (world, await_pull(forge, 1, ""))
}

#[track_caller]
fn assert_answered_once(forge: &dyn Forge, pull: &Pull) {
    let fixed = format!("Fixed in {}", &forge.pulls()[0].head[..7]);
    let [_, (file, line, reply)] = &forge.line_comments(pull.number)[..] else {
        panic!("{:?}", forge.line_comments(pull.number))
    };
    assert!(
        (&**file, *line) == ("item-1.txt", 1) && reply.starts_with(&fixed) && reply.contains("Renamed."),
        "{reply}"
    );
    let [answer] = &forge.comments(pull.number)[..] else { panic!("{:?}", forge.comments(pull.number)) };
    assert!(answer.starts_with(&format!("> Not like this.\n\n{fixed}")), "{answer}");
}

fn a_request_for_changes_is_fixed_answered_and_waited_on(forge: &dyn Forge) {
    let (world, running, pull) = waiting_for_ci(forge, FIXES);
    request_changes(forge, &pull);
    let _ci = forge.script_ci(CI, Box::new(|_| "success"));
    assert!(reason(&running.finish().exits(3).item("1")).contains("writer has requested changes"));
    let prompt = world.prompt("dev", "1", 2);
    for said in ["Not like this.", "item-1.txt:1: Call it something else.", "quote: work on item 1, turn 1"] {
        assert!(prompt.contains(said), "{prompt}");
    }
    world.run(LOOP).exits(3);
    assert_answered_once(forge, &pull);
    assert_eq!((merged(forge).len(), world.calls_to("dev"), world.calls_to("review")), (0, 2, 2));

    forge.approve(pull.number);
    world.run(LOOP).exits(0);
    assert_shipped_once(forge, &world);
    assert_eq!((world.read("item-1.txt").lines().count(), world.calls_to("dev")), (2, 2));
}

fn each_answer_is_given_once_whenever_the_run_is_killed(forge: &dyn Forge) {
    let (world, pull) = proposed(forge);
    request_changes(forge, &pull);
    for write in ["Push", "Comment", "Reply"] {
        kill_around(&world, LOOP, write);
    }
    assert!(reason(&world.run(LOOP).exits(3).item("1")).contains("ready for you to merge"));
    assert_answered_once(forge, &pull);
    assert_eq!(world.calls_to("dev"), 2);

    // Another clone knows from the answers that the comments have been dealt with.
    std::fs::remove_dir_all(world.repo.join(".git/shipwheel")).unwrap();
    world.git(&["branch", "-D", "feat/issue-1-add-a-thing"]);
    world.run(LOOP).exits(3);
    assert_eq!((world.calls_to("dev"), forge.line_comments(pull.number).len()), (3, 2));
}

fn in_pr_mode_a_watching_run_takes_up_a_review(forge: &dyn Forge) {
    let (world, pull) = proposed(forge);
    let running = world.start(&["loop", "--yes", "--watch"]);
    wait_until(|| running.has_said("ready for you to merge"));
    request_changes(forge, &pull);
    await_pull(forge, 1, &pull.head);
    wait_until(|| forge.line_comments(pull.number).len() == 2 && world.status("1")["status"] == "waiting");
    assert_answered_once(forge, &pull);
    forge.merge(pull.number);
    wait_until(|| world.status("1")["status"] == "shipped");
    assert_eq!(world.calls_to("dev"), 2);
}

fn a_strangers_review_reaches_no_brief_and_holds_nothing_up(forge: &dyn Forge) {
    let (world, pull) = proposed(forge);
    let theirs = LineComment { text: "STRANGE on a line", ..ON_LINE };
    forge.review_with(Person::Stranger, pull.number, Review::RequestChanges, "STRANGE as a whole", &[theirs]);
    forge.review_with(Person::Writer, pull.number, Review::Approve, "Fine, with a nit.", &[ON_LINE]);
    configure(&world, forge, "");
    world.run(LOOP).exits(0);
    assert_shipped_once(forge, &world);
    assert!(world.prompt("dev", "1", 2).contains(ON_LINE.text));
    assert_eq!(world.sh("cat ../log/*.json | grep -c -e STRANGE -e 'with a nit' || true"), "0");
}

fn two_requests_in_a_row_both_count_and_one_that_was_withdrawn_does_not(forge: &dyn Forge) {
    let (world, pull) = proposed(forge);
    let request = |text| forge.review_with(Person::Writer, pull.number, Review::RequestChanges, text, &[]);
    request("Never mind this.");
    forge.approve(pull.number);
    request("The first thing.");
    request("The second thing.");
    world.run(LOOP).exits(3);
    let prompt = world.prompt("dev", "1", 2);
    assert!(
        prompt.contains("The first thing.") && prompt.contains("The second thing.") && !prompt.contains("Never mind")
    );
}

#[test]
fn a_reply_in_a_thread_comes_with_what_trusted_people_said_before() {
    let forge = GitHub::start();
    let (world, pull) = proposed(&forge);
    forge.review_with(Person::Owner, pull.number, Review::Comment, "", &[ON_LINE]);
    world.run(LOOP).exits(3);
    forge.reply(Person::Stranger, pull.number, 1, "STRANGE");
    forge.reply(Person::Writer, pull.number, 1, "Still wrong.");
    world.run(LOOP).exits(3);
    let prompt = world.prompt("dev", "1", 3);
    assert!(
        prompt.contains("Still wrong.") && prompt.contains(ON_LINE.text) && !prompt.contains("STRANGE"),
        "{prompt}"
    );
    assert_eq!((forge.line_comments(pull.number).len(), forge.comments(pull.number).len()), (5, 0));
}
