//! The pictures that an issue links to, and `chat`, through the real agents.

use serde_json::json;
use shipwheel_core::role::Role;
use shipwheel_testkit::model::{ScriptedModel, Step, path_with_agents};

use crate::real::{openings, role_of};
use crate::world::World;

/// One red pixel.
pub const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x02\0\0\0\x90wS\xde\
    \0\0\0\x0cIDATx\x9cc\xf8\xcf\xc0\0\0\x03\x01\x01\0\xc9\xfe\x92\xef\0\0\0\0IEND\xaeB`\x82";

/// Dev and review each copy their first attachment to the log.
pub const COPY_PICTURE: &str = r#"
copy() { cp "$(printf %s "$INPUT" | sed 's/.*"attachments":\["\([^"]*\)".*/\1/')" "$LOG/$SHIPWHEEL_ROLE.png"; }
dev() { copy; work; finished; }
review() { copy; judged; }"#;

fn with_picture(world: &World) {
    let links =
        "![Now](the%20look-%C3%A9.png) <img src='gone.png'> ![](https://example.com/a.png) ![](../../../home/mine.png)";
    world.issue(1, links);
    std::fs::write(world.repo.join(".shipwheel/issues/the look-é.png"), PNG).unwrap();
    std::fs::write(world.home.join("mine.png"), PNG).unwrap();
}

#[test]
fn a_picture_that_is_not_committed_can_be_read_and_one_that_cannot_be_had_is_named() {
    let world = World::new(COPY_PICTURE);
    with_picture(&world);
    let ran = world.run(&["loop"]).exits(0);
    for role in ["dev", "review"] {
        assert_eq!(std::fs::read(world.log.join(format!("{role}.png"))).unwrap(), PNG);
        assert_eq!(world.input(role, "1", 1)["attachments"].as_array().unwrap().len(), 1);
        for missing in ["gone.png: there is no such file", "a.png: it is not a file in", "mine.png: it is outside"] {
            assert!(world.prompt(role, "1", 1).contains(missing) && ran.stderr.matches(missing).count() == 1);
        }
    }
    world.run(&["report"]).says("goes without its picture gone.png: there is no such file");
}

#[test]
fn a_picture_reaches_the_model_through_claude_and_codex() {
    for agent in ["claude", "codex"] {
        let mut world = World::new("");
        let model = world.real_agents(|turn| turn.as_usual());
        with_picture(world.configure(&format!("roles.default = '{agent}'")));
        world.run(&["loop"]).exits(0);
        let shown = openings(&model).into_iter().filter(|request| request.body.to_string().contains("image/png"));
        assert_eq!(shown.map(|request| role_of(&request)).collect::<Vec<_>>(), [Role::Dev, Role::Review], "{agent}");
    }
}

#[test]
fn chat_opens_the_agent_on_the_item_and_keeps_the_edits() {
    let edit = "echo together >chat.txt";
    let claude = (Step::bash(edit), vec!["--allowedTools=Bash", "--print", "Hello"]);
    let codex = (Step::codex_shell(edit), vec!["--config=approval_policy=never", "exec", "-sdanger-full-access", "Hi"]);
    for (agent, (step, arguments)) in [("claude", claude), ("codex", codex)] {
        let mut world = World::new("");
        world.issue(1, "Paint it blue.").run(&["loop", "--hold"]).exits(3);
        world.run(&["chat", "1"]).exits(2).says("only claude and codex");

        let model = ScriptedModel::playing([step, Step::text("Done.")]);
        let variables = model.claude_env().into_iter().chain(model.configure_codex(&world.home));
        world.env.extend(variables.chain([("PATH", path_with_agents())]).map(|(name, value)| (name.into(), value)));
        world.configure(&format!("roles.dev = '{agent}'"));
        world.run(&[vec!["chat", "1", "--"], arguments].concat()).exits(0).says("Your edits to chat.txt");
        let told = openings(&model)[0].body.to_string();
        assert!(told.contains("Paint it blue.") && told.contains("Did item 1."), "{agent}: {told}");
        assert_eq!(world.status("1")["question"], json!(null));
    }
}

#[test]
fn qa_is_asked_to_look_at_a_visible_change_and_what_it_saw_is_kept_and_does_not_land() {
    let world = World::new(
        r#"dev() { echo '<p>Hi</p>' >page.html; finished; }
        qa() { mkdir shots; cp "$LOG/seen.png" shots/wide.png; ln -s "$LOG/calls" link.txt
            verdict '{"findings": [], "attachments": ["./shots/wide.png", "link.txt", "../../mine.png"]}'; }"#,
    );
    std::fs::write(world.log.join("seen.png"), PNG).unwrap();
    world.write("package.json", r#"{"scripts": {"dev": "vite"}}"#).commit();
    let ran =
        world.issue(1, "Do it.").run(&["loop", "--lane", "full"]).exits(0).says("from QA:").says("not kept, link.txt");
    let brief = world.prompt("qa", "1", 1);
    assert!(brief.contains("Look at it") && brief.contains("npm run dev"), "{ran:?}");
    assert_eq!(world.last_files(), "page.html");
    let kept = &world.run(&["report", "--json"]).json()["attachments"]["1"];
    assert_eq!((std::fs::read(kept[0].as_str().unwrap()).unwrap(), kept.get(1)), (PNG.into(), None));
}

#[test]
fn held_work_is_reported_with_what_qa_saw_and_qa_looks_again_after_a_correction() {
    let world = World::new(
        r#"dev() { echo "<p>$CALL</p>" >page.html; finished; }
        review() { verdict '{"findings": [], "criteria": [{"criterion": "C1", "met": true, "manual": true}]}'; }
        qa() { mkdir shots; cp "$LOG/seen.png" shots/look-$CALL.png; printf 'a\0b' >shots/trace.zip
            verdict '{"findings": [], "attachments": ["shots/"]}'; }"#,
    );
    std::fs::write(world.log.join("seen.png"), PNG).unwrap();
    let run = || world.run(&["loop", "--hold", "--lane", "full"]);
    world.issue(1, "- [ ] It looks calm");
    run().exits(3).says("for you to confirm: C1: It looks calm").says("/look-1-").says("trace.zip: it is neither");
    world.run(&["answer", "1", "Make it blue"]).exits(0);
    run().exits(3).says("/look-2-");
    assert!(!world.prompt("dev", "1", 2).contains("trace.zip"));
    world.run(&["answer", "1", "yes"]).exits(0);
    run().exits(0);
    assert_eq!((world.last_files().as_str(), world.calls_to("qa")), ("page.html", 2));
}
