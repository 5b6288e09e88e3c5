//! What dev leaves is committed, and what is not committed is named.

use crate::world::{Ran, World};

const API: &str = "web/src/lib/api.js";
const WRITES_API: &str = "mkdir -p web/src/lib; echo 'export const api = 1;' >web/src/lib/api.js";
/// It sends the work back once, so that dev has a later turn in which it can be told.
const BLOCKS_ONCE: &str = r#"review() {
    if [ $ROUND = 1 ]; then judged "$(finding important 'Off by one')"; else judged "" "$(ruling F1 fixed)"; fi
}"#;

fn is_on_the_base(world: &World, path: &str) -> bool {
    !world.git(&["ls-tree", "main", "--", path]).is_empty()
}

#[track_caller]
fn assert_named(world: &World, ran: &Ran, name: &str) {
    let told_dev = (2..=world.calls_to("dev") as u32).any(|call| world.prompt("dev", "1", call).contains(name));
    assert!(told_dev, "dev was not told of {name}");
    assert!(world.prompt("review", "1", 1).contains(name), "review was not told of {name}");
    assert!(ran.stdout.contains(name), "the summary does not name {name}:\n{}", ran.stdout);
}

/// Runs `edit` as dev's first turn. The file at `path` must land, or everyone must hear that it did not.
#[track_caller]
fn assert_kept_or_named(world: &World, edit: &str, path: &str) {
    world.agent(&format!("dev() {{ work; [ $CALL = 1 ] && {{ {edit}; }}; finished; }}\n{BLOCKS_ONCE}"));
    let ran = world.run(&["loop"]).exits(0);
    if !is_on_the_base(world, path) {
        assert_named(world, &ran, path);
    }
}

#[test]
fn invariant_9_a_file_that_git_ignores_is_named_to_dev_to_review_and_in_the_summary() {
    let ignoring = [
        "echo lib/ >.gitignore; git add .gitignore; git commit -qm Ignore",
        "echo '*.js' >>.git/info/exclude",
        "mkdir -p ~/.config/git; echo lib >~/.config/git/ignore",
    ];
    for ignore in ignoring {
        let world =
            World::new(&format!("dev() {{ work; [ $CALL = 1 ] && {{ {WRITES_API}; }}; finished; }}\n{BLOCKS_ONCE}"));
        world.issue(1, "Add a client.").sh(ignore);
        let ran = world.run(&["loop"]).exits(0);
        assert!(!is_on_the_base(&world, API));
        // A folder may stand for the files in it.
        assert_named(&world, &ran, "web/src/lib");
    }
}

#[test]
fn invariant_9_an_ignored_file_that_dev_forces_in_lands() {
    for force in ["git add -f web", "git add -f web; git commit -qm Mine", "git add -f -N web"] {
        let world = World::new(&format!(
            r#"dev() {{ work; if [ $CALL = 1 ]; then {WRITES_API}; {force}; else echo '// More.' >>{API}; fi; finished; }}
            {BLOCKS_ONCE}"#
        ));
        world.write(".gitignore", "lib/\n").commit().issue(1, "Add a client.").run(&["loop"]).exits(0);
        assert!(is_on_the_base(&world, API), "{force}");
        assert_eq!(world.read(API), "export const api = 1;\n// More.\n", "{force}");
        assert!(world.prompt("review", "1", 1).contains("+export const api"), "{force}");
    }
}

#[test]
fn a_forced_file_outlives_a_turn_that_ends_badly() {
    let world = World::new(&format!(
        "dev() {{ work; if [ $CALL = 1 ]; then {WRITES_API}; git add -f web; failure timeout; else finished; fi; }}"
    ));
    world.write(".gitignore", "lib/\n").commit().issue(1, "Add a client.").run(&["loop"]).exits(0);
    assert!(is_on_the_base(&world, API));
}

#[test]
fn work_that_is_all_ignored_is_not_mistaken_for_no_work() {
    let world = World::new(&format!(
        r#"dev() {{ {WRITES_API}; case $INPUT in *web/src/lib*) git add -f web;; esac; finished; }}"#
    ));
    world.write(".gitignore", "lib/\n").commit().issue(1, "Add a client.").run(&["loop"]).exits(0);
    assert!(is_on_the_base(&world, API));
}

#[test]
fn caches_and_build_output_are_left_out_without_a_word() {
    let world = World::new(&format!(
        "dev() {{ work; sh check.sh; mkdir -p __pycache__; touch __pycache__/cached.pyc; finished; }}\n{BLOCKS_ONCE}"
    ));
    world.write(".gitignore", "bundled\n__pycache__\n").test("mkdir -p bundled; cp *.txt bundled");
    let ran = world.issue(1, "Do it.").run(&["loop"]).exits(0);
    assert_eq!(world.last_files(), "item-1.txt");
    for text in [world.prompt("dev", "1", 2), world.prompt("review", "1", 1), ran.stdout] {
        assert!(!text.contains("bundled") && !text.contains("cached.pyc"), "{text}");
    }
}

#[test]
fn invariant_9_an_edit_to_a_file_that_the_checks_stamp_is_kept() {
    let stamp = r#"sed "s/^BUILT=.*/BUILT=$(date +%s)$$/" build.ini >new; mv new build.ini"#;
    let bump = "sed s/VERSION=1/VERSION=2/ build.ini >new; mv new build.ini";
    for edit in [format!("{bump}; sh check.sh"), format!("sh check.sh; {bump}"), bump.into()] {
        let world = World::new(&format!("dev() {{ work; {edit}; finished; }}"));
        world.write("build.ini", "NAME=cards\nBUILT=0\nVERSION=1\n").test(stamp);
        world.issue(1, "Raise the version.").run(&["loop"]).exits(0);
        assert!(world.read("build.ini").ends_with("\nVERSION=2\n"), "{edit}: {}", world.read("build.ini"));
    }
}

#[test]
fn an_edit_to_a_binary_file_or_a_log_that_the_checks_also_write_is_kept() {
    for (before, added) in [("\0rows\n", "a new row"), ("Runs:\n", "A note by dev")] {
        let world = World::new(&format!("dev() {{ work; echo '{added}' >>data.db; finished; }}"));
        world.write("data.db", before).test("echo $(date +%s)$$ >>data.db");
        world.issue(1, "Add to the data.").run(&["loop"]).exits(0);
        assert_eq!(world.read("data.db"), format!("{before}{added}\n"));
    }
}

/// `setup` writes a lockfile, which the project has not committed.
fn with_a_lockfile(issue: &str) -> World {
    let world = World::new("");
    world.configure("[checks]\ntest = 'sh check.sh'\nsetup = 'echo pinned >package-lock.json'").issue(1, issue);
    world
}

#[test]
fn invariant_9_a_lockfile_that_setup_also_makes_lands_when_that_is_the_task() {
    let install = "echo pinned >package-lock.json";
    let cases = [
        ("Commit the lockfile.", format!("{install}; git add package-lock.json")),
        ("Commit package-lock.json.", install.into()),
        ("Commit the lockfile.", install.into()),
    ];
    for (issue, edit) in cases {
        let world = with_a_lockfile(issue);
        world.agent(&format!("dev() {{ work; {edit}; finished; }}")).run(&["loop"]).exits(0);
        assert!(is_on_the_base(&world, "package-lock.json"), "{issue} {edit}");
    }
}

#[test]
fn a_file_that_the_checks_also_make_lands_when_dev_forces_it() {
    let world = World::new("dev() { work; sh check.sh; git add -f api.snapshot; finished; }");
    world.test("echo shape >api.snapshot").issue(1, "Keep the snapshot.").run(&["loop"]).exits(0);
    assert_eq!(world.last_files(), "api.snapshot item-1.txt");
}

#[test]
fn a_file_that_only_looks_like_what_the_checks_make_is_kept_or_named() {
    let cases = [
        ("mkdir -p reports; date >reports/report-$(date +%s).md", "reports/report-2024.md"),
        ("echo default >settings.ini", "settings.ini"),
        ("true", "samples/access.log"),
        ("true", "tests/fixtures/node_modules/pad/index.js"),
    ];
    for (check, path) in cases {
        let world = World::new("");
        world.write(".gitignore", "*.log\n").test(check).issue(1, "Do it.");
        assert_kept_or_named(&world, &format!("mkdir -p $(dirname {path}); echo 'by dev' >{path}"), path);
    }
}

#[test]
fn an_ignored_test_that_qa_writes_is_kept_or_named() {
    let world = World::new("qa() { echo true >tests/local_test.sh; judged; }");
    world.write(".gitignore", "local_*\n").commit();
    let ran = world.issue(1, "Do it.").run(&["loop", "--lane", "full"]).exits(0);
    if !is_on_the_base(&world, "tests/local_test.sh") {
        ran.says("tests/local_test.sh");
    }
}
