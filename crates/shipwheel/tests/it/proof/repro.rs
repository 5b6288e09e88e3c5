//! A finding's `repro`.

use super::findings;
use crate::world::World;

/// The defect is there for as long as no file is called `mended`.
const ROLES: &str = r#"
with_repro() { finding important Wrong | sed "s|}\$|, \"repro\": \"$1\"}|"; }
fixed() { judged "" "$(ruling F1 fixed)"; }
"#;

fn world(roles: &str) -> World {
    let world = World::new(&format!("{ROLES}\n{roles}"));
    world.issue(1, "Do it.");
    world
}

#[test]
fn a_finding_cannot_be_ruled_fixed_while_its_repro_fails() {
    let world = world(
        r#"dev() { work; [ $CALL = 3 ] && touch mended; finished "$(disposition F1 fixed)"; }
        review() { touch mended; if [ $CALL = 1 ]; then judged "$(with_repro 'ls mended')"; else fixed; fi; }"#,
    );
    assert_eq!(world.run(&["loop", "--lane", "full", "--json"]).exits(0).item("1")["round"], 3);
    assert!(world.prompt("dev", "1", 2).contains("repro: ls mended"));
    assert_eq!(world.input("dev", "1", 2)["findings"][0]["repro"], "ls mended");
    assert!(world.prompt("dev", "1", 3).contains("its repro still fails"));
    assert!(world.prompt("qa", "1", 1).contains("repro: ls mended"));
}

#[test]
fn a_repro_that_shows_nothing_goes_back_to_the_reviewer_once() {
    for repro in ["true", "./made-by-the-reviewer"] {
        let drops =
            format!(r#"review() {{ if [ $CALL = 1 ]; then judged "$(with_repro {repro})"; else judged; fi; }}"#);
        let world = world(&drops);
        world.run(&["loop"]).exits(0);
        assert_eq!(world.calls(), ["dev 1 1", "review 1 1", "review 1 1"]);
        assert!(world.prompt("review", "1", 2).contains(&format!("$ {repro}")));
    }
}

#[test]
fn a_finding_that_keeps_such_a_repro_blocks_as_unverified_and_can_be_fixed() {
    let world = world(r#"review() { if [ $ROUND = 1 ]; then judged "$(with_repro ./missing)"; else fixed; fi; }"#);
    world.run(&["loop"]).exits(0);
    assert_eq!(world.calls()[..5], ["dev 1 1", "review 1 1", "review 1 1", "dev 1 2", "review 1 2"]);
    assert_eq!(findings(&world, "1")[0]["unverified"], true);
}

#[test]
fn a_repro_of_qa_binds_too_and_runs_after_setup_and_build() {
    let world = world(
        r#"dev() { work; [ $CALL = 3 ] && touch mended; finished; }
        review() { [ -e set-up ] && fixed; }
        qa() { if [ $CALL = 1 ]; then judged "$(with_repro 'ls set-up built mended')"; else judged; fi; }"#,
    );
    world.write(".gitignore", "set-up\nbuilt\n").commit();
    world.configure("[checks]\nsetup = 'touch set-up'\nbuild = 'touch built'\n");
    assert_eq!(world.run(&["loop", "--lane", "full", "--json"]).exits(0).item("1")["round"], 3);
}
