//! A check starts from what `setup` makes for its tree, as `setup` left it.

use super::{GIVES_UP, REJECTS_ITEM_1};
use crate::world::World;

/// `setup` generates a client with the schema's fields. The app uses one field.
fn with_a_client(roles: &str) -> World {
    let world = World::new(&format!("{GIVES_UP}\n{roles}"));
    world.write("api/schema.yaml", "name\n").write("app.md", "name\n").write(".gitignore", "generated\n");
    world.test("grep -qx $(cat app.md) generated/client");
    world.configure(
        "[checks]\ntest = 'sh check.sh'\nsetup = 'mkdir -p generated && cat api/* >generated/client'\n\
         [gate]\nmax_rounds = 1",
    );
    world.issue(1, "Do it.");
    world
}

#[test]
fn invariant_1_a_schema_that_breaks_its_client_is_red() {
    for change in ["echo title >api/schema.yaml", "rm api/schema.yaml; echo title >api/other.yaml"] {
        with_a_client(&format!("change() {{ {change}; }}")).assert_red("1", change);
    }
}

#[test]
fn a_change_to_a_schema_and_its_user_is_judged_with_the_new_client() {
    for schema in ["api/schema.yaml", "api/more.yaml"] {
        with_a_client(&format!("change() {{ echo title >{schema}; echo title >app.md; }}")).assert_green("1", schema);
    }
}

#[test]
fn qa_works_with_the_client_of_the_commit() {
    let world = with_a_client(
        r#"change() { echo title >>api/schema.yaml; }
        qa() { cat generated/client >"$LOG/client"; judged; }"#,
    );
    world.run(&["loop", "--jobs", "1", "--lane", "full"]).exits(0);
    assert_eq!(world.logged("client"), "name\ntitle\n");
}

#[test]
fn a_change_that_makes_setup_fail_is_red() {
    let world = with_a_client("change() { rm api/schema.yaml; }");
    world.assert_red("1", "there is no schema");
    assert!(world.prompt("dev", "1", 2).contains("api/*"));
}

#[test]
fn what_a_check_does_to_the_output_of_setup_does_not_carry_over() {
    let edits = [
        "echo title >>generated/client",
        // Neither the size nor the age shows this one.
        "cp -p generated/client generated/old; echo titl >generated/client; touch -r generated/old generated/client",
    ];
    for edit in edits {
        let change = "change() { work; if [ $ITEM = 1 ]; then touch patches; else echo 'title*' >app.md; fi; }";
        let world = with_a_client(&format!("{change}\n{REJECTS_ITEM_1}"));
        world.test(&format!("grep -qx \"$(cat app.md)\" generated/client\n[ ! -e patches ] || {{ {edit}; }}"));
        world.issue(2, "Use it.").assert_red("2", edit);
    }
}

#[test]
fn a_check_that_uses_up_the_output_of_setup_does_not_fail_the_next() {
    let world = with_a_client("change() { work; }");
    world.test("cat generated/client; rm -r generated");
    world.assert_green("1", "each check needs a new client");
}

#[test]
fn a_package_that_is_no_longer_required_is_no_longer_installed() {
    let world = World::new(&format!("{GIVES_UP}\nchange() {{ echo left >requirements.txt; }}"));
    world.write("requirements.txt", "left\npad\n").write(".gitignore", "node_modules\n");
    world.test("test -d node_modules/pad");
    world.configure(
        "[checks]\ntest = 'sh check.sh'\nsetup = 'sed s,^,node_modules/, requirements.txt | xargs mkdir -p'",
    );
    world.issue(1, "Drop it.").assert_red("1", "the tests still need it");
}

#[test]
fn what_setup_writes_into_a_tracked_file_is_there_for_the_checks() {
    let world = World::new(&format!("{GIVES_UP}\nchange() {{ echo title >>schema.yaml; }}"));
    world.write("schema.yaml", "name\n").write("client.md", "name\n").test("cmp schema.yaml client.md");
    world.configure("[checks]\ntest = 'sh check.sh'\nsetup = 'cat *.yaml >client.md'");
    let base = world.tip();
    world.issue(1, "Add a field.").assert_green("1", "setup brings the client up to date");
    world.assert_always_green(&base, "cat *.yaml >client.md; sh check.sh");
}

#[test]
fn a_setup_that_found_its_cache_up_to_date_still_depends_on_its_sources() {
    let world = World::new("dev() { work; [ $ITEM = 1 ] || echo 'echo broken' >gen.sh; finished; }");
    world.write(".gitignore", "cache\nclient\n").write("gen.sh", "echo sound\n").test("grep sound client");
    let setup = "mkdir -p cache; [ cache/gen -nt gen.sh ] || cp gen.sh cache/gen; sh cache/gen >client";
    world.configure(&format!("[checks]\nsetup = '{setup}'\nkeep = ['cache']\n"));
    world.issue(1, "Do it.").run(&["loop"]).exits(0);
    world.issue(2, "Do it.").run(&["loop"]);
    assert_eq!(world.landed(), ["1"]);
}

/// `setup` runs `generate`, which is to print 0, and notes each time that the checks' worktree is set up.
fn with_a_generator(files: &[(&str, &str)], generate: &str, change: &str) -> World {
    let world = World::new(&format!("{GIVES_UP}\nchange() {{ {change}; }}"));
    world.write(".gitignore", "out\n").write("feat/a", "").write("lib/cards.c", "one\n");
    files.iter().for_each(|(path, text)| _ = world.write(path, text));
    let script = format!("pwd >>{}/set-up\nmkdir -p out\n({generate}) >out/strict\n", world.log.display());
    world.write("gen.sh", &script).test("grep -q 0 out/strict");
    world.configure("[checks]\nsetup = 'sh gen.sh'").issue(1, "Do it.");
    world
}

#[test]
fn invariant_1_setup_runs_again_for_a_file_that_it_asks_about_and_never_reads() {
    let cases = [
        ("[ -x feat/a ]; echo $((1 - $?))", "chmod +x feat/a"),
        ("[ -s feat/a ]; echo $((1 - $?))", "echo x >feat/a"),
        ("r=0; for m in core utils; do [ -f feat/$m.h ] && r=1; done; echo $r", "touch feat/utils.h"),
        ("n=2; [ -f lib/cards$n.c ]; echo $((1 - $?))", "touch lib/cards2.c"),
        ("find . -name '*.c' -size +4c | wc -l", "echo two >>lib/cards.c"),
        ("find . -size 8c | grep ds | wc -l", "echo two >>lib/cards.c"),
        ("[ -s $(cat optional.txt) ]; echo $((1 - $?))", "echo x >feat/a"),
    ];
    for (generate, change) in cases {
        with_a_generator(&[("optional.txt", "feat/a")], generate, change).assert_red("1", generate);
    }
}

#[test]
fn invariant_1_setup_runs_again_for_a_path_that_only_its_tool_knows_to_ask_for() {
    for (path, is_there, change) in [
        ("feat/rules.json", "1 - $?", "touch feat/rules.json"),
        ("lib/cards.c", "$?", "rm lib/cards.c"),
        ("lib/cards.c", "$?", "mv lib decks"),
    ] {
        let world = with_a_generator(&[], "", change);
        std::fs::write(world.log.join("tool"), format!("[ -e {path} ]; echo $(({is_there}))")).unwrap();
        world.write("gen.sh", &format!("mkdir -p out; sh {}/tool >out/strict", world.log.display())).commit();
        world.assert_red("1", change);
    }
}

#[test]
fn setup_does_not_run_again_for_an_edit_that_it_cannot_know_of() {
    let manifest = r#"{"main": "lib/cards.c", "scripts": {"prepare": "hooks", "lint": "tidy lib"}}"#;
    let changes = "echo two >>lib/cards.c";
    let times_set_up = |manifest: &str| {
        let world = with_a_generator(&[("package.json", manifest)], "cat package.json; echo 0", changes);
        world.assert_green("1", manifest);
        world.logged("set-up").lines().filter(|worktree| worktree.ends_with("check-0")).count()
    };
    assert_eq!(times_set_up(manifest), 1);
    assert_eq!(times_set_up(&manifest.replace("hooks", "npm run lint")), 2);
}
