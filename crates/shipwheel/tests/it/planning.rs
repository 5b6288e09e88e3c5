//! `clarify`, `architect` and `third-party-review`, with scripted agents.

use serde_json::{Value, json};

use crate::features::{REQUIREMENTS, assert_clean, path};
use crate::world::{World, wait_until, write};

pub const DESIGN: &str = "# Design: Export\n\n## Viable Options Considered\n\n### Stream\n\nLittle memory.\n\n### Buffer\n\nLess code.\n\n\
    ## Decision Log\n\n- D1: stream\n\n## Risk & Mitigation\n\n- R1: quoting\n\n## Test Strategy & Acceptance Criteria\n\n\
    | Case | Owner |\n|---|---|\n| Commas | dev |\n\n## File & Responsibility Map\n\n- `src/csv.rs`: writes rows\n";

/// Each planning role gives the answer that the test has laid out for this call, or else for any call.
const REPLIES: &str = r#"
reply() { file="$LOG/reply-$SHIPWHEEL_ROLE"; [ -e "$file-$CALL" ] && file="$file-$CALL"; verdict "$(cat "$file")"; }
clarify() { reply; }; architect() { reply; }; third_party() { reply; }; prd() { reply; }; spec() { reply; }; issues() { reply; }
"#;

impl World {
    pub fn planning(roles: &str) -> Self {
        Self::new(&format!("{REPLIES}{roles}"))
    }

    /// `turn` is a role, or a role and the number of a call, such as `clarify-2`.
    pub fn reply(&self, turn: &str, verdict: Value) -> &Self {
        write(&self.log.join(format!("reply-{turn}")), &verdict.to_string());
        self
    }
}

fn interviewed(roles: &str) -> World {
    let world = World::planning(roles);
    world.reply("clarify", json!({"question": "Which format?"}));
    world
}

fn specified(roles: &str) -> World {
    let world = World::planning(roles);
    world.write(&path("requirements"), REQUIREMENTS).reply("architect", json!({"document": DESIGN, "lessons": null}));
    world
}

#[test]
fn an_interview_without_a_terminal_waits_for_each_answer_and_pays_once_a_question() {
    let world = interviewed("");
    world.reply("clarify-2", json!({"document": REQUIREMENTS}));
    world.run(&["clarify", "export", "Export cards"]).exits(3).says("Which format?");
    let again = world.run(&["clarify", "export", "Export cards", "--json"]).exits(3).json();
    assert_eq!(again["question"], json!({"kind": "interview", "text": "Which format?", "choices": []}));
    let item = world.status("export");
    assert_eq!(
        (&item["status"], &item["question"], &item["cost_usd"]),
        (&json!("waiting"), &again["question"], &json!(0.01))
    );
    world.run(&["loop", "export"]).exits(2);

    world.run(&["answer", "export", "CSV，带表头"]).exits(0);
    world.run(&["clarify", "export"]).exits(0).says("requirements.md");
    let brief = world.prompt("clarify", "export", 2);
    assert!(["Export cards", "Which format?", "CSV，带表头"].iter().all(|text| brief.contains(text)));
    assert_eq!(world.read(&path("requirements")), REQUIREMENTS);
    world.run(&["clarify", "export", "Export cards"]).exits(0).says("up to date");
    world.run(&["show", "export", "requirements"]).exits(0).says("Commas are quoted");
    assert_eq!(world.calls().len(), 2);
}

#[test]
fn a_bundle_is_sent_back_before_the_user_sees_it() {
    let world = interviewed("");
    world.reply("clarify-1", json!({"question": "Which format? By the way, who reads it?"}));
    let ran = world.run(&["clarify", "export", "Export cards"]).exits(3);
    assert!(!format!("{}{}", ran.stdout, ran.stderr).contains("who reads it"), "{ran:?}");
    assert!(world.prompt("clarify", "export", 2).contains("more than one thing"));
    assert_eq!(world.status("export")["question"]["text"], "Which format?");
}

#[test]
fn a_stop_word_ends_the_questions_even_if_the_agent_has_more() {
    let world = interviewed("");
    world.reply("clarify-3", json!({"document": REQUIREMENTS})).run(&["clarify", "export", "Export cards"]).exits(3);
    world.run(&["answer", "export", "够了"]).exits(0);
    world.run(&["clarify", "export"]).exits(0);
    assert!(world.prompt("clarify", "export", 2).contains("has ended the interview"));
    assert_eq!(world.read(&path("requirements")), REQUIREMENTS);
}

#[test]
fn after_eight_questions_the_engine_asks_whether_to_go_on() {
    let world = interviewed("");
    for number in 1..=8 {
        world.run(&["clarify", "export"]).exits(3).says("Which format?");
        world.run(&["answer", "export", &format!("Answer number {number}")]).exits(0);
    }
    world.run(&["clarify", "export"]).exits(3).says("Go on?");
    assert_eq!(world.calls().len(), 8);
    world.reply("clarify-9", json!({"document": REQUIREMENTS})).run(&["answer", "export", "no"]).exits(0);
    world.run(&["clarify", "export"]).exits(0);
    assert_eq!(world.prompt("clarify", "export", 9).matches("Answer number").count(), 8);
}

#[test]
fn an_answer_outlives_a_failed_turn_and_a_killed_one() {
    let world = interviewed(r#"clarify() { case $CALL in 2|3|4) echo garbage;; 5) await never;; *) reply;; esac; }"#);
    world.run(&["clarify", "export", "Export cards"]).exits(3);
    world.run(&["answer", "export", "Semicolons"]).exits(0);
    world.run(&["clarify", "export"]).exits(1).says("bad_verdict");
    let running = world.start(&["clarify", "export"]);
    wait_until(|| world.calls().len() == 5);
    world.run(&["clarify", "export"]).exits(2).says("another command is planning export");
    drop(running);
    world.run(&["clarify", "export"]).exits(3);
    assert!(world.prompt("clarify", "export", 6).contains("Semicolons"));
}

#[test]
fn an_outage_is_waited_out_and_a_login_waits_for_a_person() {
    let world = interviewed(
        r#"clarify() { case $CALL in 1) failure auth_failure;; [2-5]) failure rate_limit 0;; *) reply;; esac; }"#,
    );
    world.run(&["clarify", "export", "Export cards"]).exits(3).says("needs a login");
    world.run(&["clarify", "export"]).exits(3).says("waiting until").says("Which format?");
}

#[test]
fn planning_beside_a_run_leaves_it_alone() {
    let world = interviewed(
        r#"dev() { await go; work; finished; }; clarify() { [ $CALL = 1 ] && failure auth_failure || COST=4 reply; }"#,
    );
    let running = world.configure("[limits]\nrun_usd = 3\n").issue(1, "Do it.").start(&["loop"]);
    wait_until(|| !world.calls().is_empty());
    world.run(&["clarify", "export", "Export cards"]).exits(3).says("needs a login");
    world.run(&["clarify", "export"]).exits(3).says("Which format?");
    world.release("go");
    running.finish().exits(0);
    assert_eq!(world.landed(), ["1"]);
}

#[test]
fn a_role_that_may_only_read_changes_nothing_and_is_asked_again() {
    let world = specified("");
    let edits = format!("echo x >greeting.txt; echo x >'{}/greeting.txt'", world.repo.display());
    world.agent(&format!("{REPLIES}architect() {{ [ $CALL = 1 ] && {{ {edits}; }}; grep -q hello greeting.txt || [ $CALL = 1 ] && reply; }}"));
    world.run(&["architect", "export"]).exits(0).says("may only read");
    assert_eq!((world.read("greeting.txt").as_str(), world.calls().len()), ("hello\n", 2));
}

#[test]
fn an_incomplete_design_is_asked_for_again_and_never_written() {
    let world = specified("");
    let riskless = json!({"document": DESIGN.replace("Risk & Mitigation", "Notes")});
    for call in 1..=4 {
        world.reply(&format!("architect-{call}"), riskless.clone());
    }
    world.run(&["architect", "export"]).exits(1).says("Risk & Mitigation");
    assert!(!world.repo.join(path("design")).exists());
    world.write("docs/development/import/design.md", "# Design: Import\n").run(&["architect", "export"]).exits(0);
    let brief = world.prompt("architect", "export", 5);
    assert!(
        ["lacks the risks", "Commas are quoted", "import/design.md: # Design: Import"]
            .iter()
            .all(|text| brief.contains(text))
    );
    assert_eq!(world.read(&path("design")), DESIGN);
}

#[test]
fn a_persons_documents_change_only_on_feedback_for_the_design() {
    let world = specified("");
    world.run(&["clarify", "export", "Something else"]).exits(2).says("not overwritten");
    world.run(&["architect", "export"]).exits(0);
    world.run(&["architect", "export"]).exits(0).says("up to date");
    world.write(&path("design"), "Mein Entwurf.\n").run(&["architect", "export"]).exits(0).says("taken as it is");
    world.run(&["architect", "export", "--yes"]).exits(2);
    assert_eq!((world.read(&path("design")).as_str(), world.calls().len()), ("Mein Entwurf.\n", 1));

    let ran = world.run(&["architect", "export", "- Use tabs"]).exits(0);
    let brief = world.prompt("architect", "export", 2);
    assert!(brief.contains("Mein Entwurf.") && brief.contains("Use tabs"));
    let kept = ran.stderr.lines().find_map(|line| line.split_once(" is kept in ")).unwrap().1;
    assert_eq!(std::fs::read_to_string(kept).unwrap(), "Mein Entwurf.\n");
    assert_eq!(
        (world.read(&path("design")).as_str(), world.read(&path("requirements")).as_str()),
        (DESIGN, REQUIREMENTS)
    );
}

#[test]
fn an_edit_made_while_the_architect_works_is_kept() {
    let world = specified("architect() { await go; reply; }");
    let running = world.start(&["architect", "export"]);
    wait_until(|| !world.calls().is_empty());
    world.write(&path("design"), "Mine.\n").release("go");
    running.finish().exits(2).says("edited while the agent worked");
    assert_eq!(world.read(&path("design")), "Mine.\n");
}

#[test]
fn a_third_party_review_goes_to_the_architect_and_blocks_nothing() {
    let world = specified("");
    let finding = |title, quote| json!({"severity": "critical", "category": "data", "title": title, "problem": "Bad.", "quote": quote});
    world.reply(
        "third_party",
        json!({"findings": [finding("Rows are lost", "D1: stream"), finding("Invented", "no such words")]}),
    );
    world.run(&["third-party-review", "export"]).exits(2).says("has no design");
    world.write(&path("third_party_review"), "An older review.\n").run(&["architect", "export"]).exits(0);
    world.run(&["third-party-review", "export", "--provider", "nobody"]).exits(2).says("no provider named");
    world.run(&["third-party-review", "export"]).exits(0).says("critical: Rows are lost");
    let review = world.run(&["show", "export", "third-party-review"]).exits(0).stdout;
    assert!(review.contains("- Provider: scripted") && review.ends_with("An older review.\n"), "{review}");
    assert_eq!(review.matches("not found in the design").count(), 1);

    world.run(&["architect", "export"]).exits(0).says("Wrote");
    assert!(world.prompt("architect", "export", 2).contains("Rows are lost"));
    world.run(&["ship", "export"]).exits(0);
    assert_clean(&world);
}

#[test]
fn a_fence_around_the_whole_document_is_taken_off() {
    let world = specified("");
    world.reply("architect", json!({"document": format!("```markdown\n{DESIGN}```\n")}));
    world.run(&["architect", "export"]).exits(0);
    assert_eq!(world.read(&path("design")), DESIGN);
    world.run(&["show", "export"]).exits(0).says("being planned").says("D1: stream");
}

#[test]
fn the_architect_can_ask_and_is_given_the_answer() {
    let world = specified("");
    world.reply("architect-1", json!({"question": "May it take a new dependency?"}));
    for _ in 0..2 {
        world.run(&["architect", "export"]).exits(3).says("May it take a new dependency?");
    }
    assert_eq!(world.status("export")["status"], "waiting");
    world.run(&["answer", "export", "Only the csv crate."]).exits(0);
    world.run(&["architect", "export"]).exits(0).says("Wrote");
    assert!(world.prompt("architect", "export", 2).contains("The owner: Only the csv crate."));
    assert_eq!(world.calls().len(), 2);
}

#[test]
fn feedback_outlasts_the_architects_question_and_the_hints_lead_on() {
    let world = specified("");
    world.run(&["architect", "export"]).exits(0);
    world.reply("architect-2", json!({"question": "Which two files?"}));
    world.run(&["architect", "export", "Split it in two"]).exits(3);
    let report = world.run(&["report"]).says("Then run `shipwheel architect export`");
    let answered = crate::hints::follow(&world, &report, "answer").exits(0);
    crate::hints::follow(&world, &answered, "architect").exits(0).says("Wrote");
    let brief = world.prompt("architect", "export", 3);
    assert!(brief.contains("Split it in two") && brief.contains("The owner: My words"), "{brief}");
    world.run(&["architect", "export"]).exits(0).says("up to date");
    world.run(&["status"]).says("Run `shipwheel ship export`");
}

#[test]
fn the_architects_question_goes_when_a_person_writes_the_design() {
    let world = specified("");
    world.reply("architect-1", json!({"question": "Which two files?"}));
    world.run(&["architect", "export"]).exits(3);
    world.write(&path("design"), DESIGN).run(&["architect", "export"]).exits(0).says("a person's work");
    assert_eq!(world.status("export")["question"], json!(null));
}
