//! Work that meets what has landed since it began.

use shipwheel_testkit::tools::require;

use crate::world::{World, wait_until};

fn ship(world: &World) {
    let running = world.start(&["loop", "--lane", "quick"]);
    wait_until(|| !world.landed().is_empty());
    world.release("landed");
    running.finish().exits(0);
}

/// Two items from one base. Item 2 has been reviewed when item 1 lands.
fn two(edit: &str) -> World {
    let world = World::new(&format!(
        r#"dev() {{ work; {edit}; finished; }}
        review() {{ if [ $ITEM = 1 ]; then await seen; else touch "$LOG/seen"; await landed; fi; judged; }}"#
    ));
    world.issue(1, "Do it.").issue(2, "Do it.");
    world
}

#[test]
fn lines_that_both_sides_add_at_one_place_are_both_kept() {
    let edit = r#"printf '\n\ndef test_%s():\n    assert f(%s)\n' $ITEM $ITEM >>test_f.py; printf -- '- %s\r\n' $ITEM >>'NEWS é*.md'"#;
    let world = two(edit);
    world.write("test_f.py", "def test_0():\n    assert f(0)\n").write("NEWS é*.md", "News\r\n=======\r\n");
    world.sh("chmod +x test_f.py");
    ship(world.commit());
    assert_eq!(world.calls().len(), 4);
    assert_eq!(world.read("NEWS é*.md"), "News\r\n=======\r\n- 1\r\n- 2\r\n");
    let tests = [0, 1, 2].map(|n| format!("def test_{n}():\n    assert f({n})\n"));
    assert_eq!(world.read("test_f.py"), tests.join("\n\n"));
    assert_eq!(world.git(&["ls-files", "--stage", "test_f.py"])[..6], *"100755");
}

#[test]
fn additions_to_source_that_the_grammar_never_could_parse_are_both_kept() {
    let source = "#ifdef __cplusplus\nextern \"C\" {\n#endif\nPUBLIC(char *) name(void) BEGIN\n";
    let world = two(r#"echo "int part_$ITEM(void);" >>a.c"#);
    ship(world.write("a.c", source).commit());
    assert_eq!(world.calls().len(), 4);
    assert_eq!(world.read("a.c"), format!("{source}int part_1(void);\nint part_2(void);\n"));
}

#[test]
fn additions_that_do_not_parse_together_or_that_git_may_not_merge_go_to_dev() {
    for (file, attributes) in [("settings.toml", ""), ("settings.txt", "*.txt -merge\n")] {
        let world =
            two(&format!("if [ $CALL = 1 ]; then echo \"port = $ITEM\" >>{file}; else echo 'port = 3' >{file}; fi"));
        world.write(file, "name = 'a'\n").write(".gitattributes", attributes).commit();
        ship(&world);
        assert_eq!(world.read(file), "port = 3\n");
    }
}

#[test]
fn a_conflicts_brief_says_what_landed_and_its_review_gets_only_the_resolution() {
    let test = |calls: &str| format!("def test_f():\n    assert f(0) == 0\n    {calls}\n    assert f(9) == 9\n");
    let world =
        two(r#"if [ $CALL = 1 ]; then sed -i "s/warm(0)/warm($ITEM)/" test_f.py; echo "bulk $ITEM" >bulk-$ITEM.txt
        else sed -i '/^[<=>]\{7\}/d' test_f.py; fi"#);
    ship(world.write("test_f.py", &test("warm(0)")).commit());
    assert_eq!(world.read("test_f.py"), test("warm(1)\n    warm(2)"));
    assert!(world.prompt("dev", "2", 2).contains("Issue 1"));
    let review = world.prompt("review", "2", 2);
    assert!(review.contains("How a conflict was resolved") && !review.contains("+bulk 2"), "{review}");
    assert!(!world.run(&["show", "2"]).stdout.contains("F1"));
}

#[test]
fn work_is_moved_onto_the_base_before_its_review() {
    let world = World::new(
        r#"dev() { if [ $ITEM = 1 ]; then await begun; else touch "$LOG/begun"; await landed; fi; work; finished; }
        review() { echo item-* >"$LOG/seen-$ITEM"; judged; }"#,
    );
    ship(world.issue(1, "Do it.").issue(2, "Do it."));
    assert_eq!(world.logged("seen-2"), "item-1.txt item-2.txt\n");
    assert!(!world.prompt("review", "2", 1).contains("+work on item 1"));
}

#[test]
fn a_lockfile_that_conflicts_is_made_again_by_its_tool() {
    if require("npm").is_none() {
        return;
    }
    let world = two("npm install --package-lock-only --no-audit ./lib/p$ITEM >&2");
    for name in ["p1", "p2", "z"] {
        world.write(&format!("lib/{name}/package.json"), &format!(r#"{{"name": "{name}", "version": "1.0.0"}}"#));
    }
    world.write(".gitignore", "node_modules\n").write("package.json", "{\n  \"name\": \"app\"\n}\n");
    world.sh("npm install --package-lock-only --no-audit ./lib/z");
    ship(world.test("npm ci --no-audit"));
    assert_eq!(world.calls().len(), 4);
    assert!(["lib/p1", "lib/p2"].iter().all(|path| world.read("package-lock.json").contains(path)));
}

#[test]
fn additions_that_would_change_each_others_meaning_go_to_dev() {
    let cases = [
        (
            "a.py",
            "def save(x):\n    write(x)\n",
            r"[ $ITEM = 1 ] && printf '\n\ndef load():\n    return 1\n' >>a.py || echo '    audit(x)' >>a.py",
        ),
        ("a.json", "{\n\"name\": 1\n}\n", r#"sed -i "1a \"port\": $ITEM," a.json"#),
    ];
    for (file, text, edit) in cases {
        let world = two(&format!("if [ $CALL = 1 ]; then {edit}; else echo '{{}}' >{file}; fi"));
        ship(world.write(file, text).commit());
        assert_eq!(world.read(file), "{}\n");
    }
}

#[test]
fn additions_to_a_file_without_its_last_newline_are_both_kept() {
    let world = two(r"printf '\n- %s' $ITEM >>NEWS");
    ship(world.write("NEWS", "- 0").commit());
    assert_eq!(world.read("NEWS"), "- 0\n- 1\n- 2\n");
}
