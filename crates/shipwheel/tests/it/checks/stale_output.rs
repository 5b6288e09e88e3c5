//! Nothing that an earlier check or turn left in a worktree has a say in a verdict.

use super::{GIVES_UP, REJECTS_ITEM_1};
use crate::world::World;

/// The build copies `src` to `output` and, as most builds, removes nothing. The test loads what `entry` names.
fn built_into(output: &str, roles: &str) -> World {
    let world = World::new(&format!("{GIVES_UP}\n{roles}"));
    world.write("src/parser", "parse\n").write("src/printer", "print\n").write("entry", "parser\n");
    world.test(&format!("mkdir -p {output}; cp src/* {output}; cat {output}/$(cat entry); test ! -e {output}/debug"));
    world.configure("gate.max_rounds = 1");
    world
}

#[test]
fn invariant_1_the_output_of_a_renamed_source_does_not_keep_a_test_green() {
    let cases = [
        ("dist", "echo dist/ >.gitignore"),
        ("web/out", "mkdir web; echo /out >web/.gitignore"),
        ("dist", "echo dist >>.git/info/exclude"),
        ("dist", "mkdir -p ~/.config/git; echo dist >~/.config/git/ignore"),
        ("dist", "true"),
        ("node_modules/.cache", "echo node_modules >.gitignore"),
        ("src_py/__pycache__", "true"),
        // It has the name of Cargo's cache, and there is no Cargo here.
        ("target/classes", "echo /target >.gitignore"),
    ];
    for (output, ignoring) in cases {
        let world = built_into(output, "change() { mv src/parser src/reader; }");
        world.sh(&format!("{ignoring}; git add --all -- . ':!.shipwheel'; git commit -q --allow-empty -m Ignore"));
        world.issue(1, "Rename it.").assert_red("1", &format!("{output}, {ignoring}"));
    }
}

#[test]
fn output_that_git_ignores_in_a_submodule_is_gone_too() {
    let world = built_into("lib/out", "change() { rm src/parser; }");
    world.sh("git init -q ../lib; cd ../lib; echo out >.gitignore; git add .; git commit -qm One; cd ../repo
        git -c protocol.file.allow=always submodule -q add ../lib");
    world.commit().issue(1, "Remove it.").assert_red("1", "a submodule");
}

#[test]
fn a_rejected_items_output_does_not_make_the_next_item_pass() {
    let change = "change() { work; if [ $ITEM = 1 ]; then echo new >src/extra; else echo extra >entry; fi; }";
    let world = built_into("dist", &format!("{change}\n{REJECTS_ITEM_1}"));
    world.write(".gitignore", "dist\n").commit().issue(1, "Add it.").issue(2, "Use it.");
    world.assert_red("2", "item 2 needs what only item 1 built");
}

#[test]
fn a_rejected_items_output_does_not_make_the_next_item_fail() {
    let world = built_into("dist", "change() { work; [ $ITEM = 2 ] || echo on >src/debug; }");
    world.write(".gitignore", "dist\n").commit().issue(1, "Break it.").issue(2, "Do it.");
    world.assert_green("2", "item 1 built what no tree may have");
    assert_eq!(world.landed(), ["2"]);
}

#[test]
fn a_check_that_passes_only_on_what_its_own_failure_left_is_red_and_not_flaky() {
    for leftover in ["mkdir -p .cache", "touch .cache", "mkdir -p node_modules/.cache"] {
        let world = World::new(&format!("{GIVES_UP}\nchange() {{ work; }}"));
        world.write(".gitignore", ".cache\nnode_modules\n").test(&format!(
            "[ -e item-1.txt ] || exit 0
            [ -e .cache ] || [ -e node_modules/.cache ] || {{ {leftover}; exit 1; }}"
        ));
        world.issue(1, "Do it.").assert_red("1", leftover);
    }
}

#[test]
fn what_checks_keep_names_survives_and_no_other_ignored_file_does() {
    let world = World::new("");
    world.write(".gitignore", ".turbo\n.turbo-old\ndist\n*.log\n").test(&world.with_log(
        r#"paths='.turbo/hash web/.cache.log .turbo-old/hash dist/app web/run.log'
        echo "found $(ls $paths 2>/dev/null | paste -sd' ' -)" >>"$LOG/found"
        mkdir -p .turbo .turbo-old dist web; touch $paths"#,
    ));
    world.configure("checks.keep = ['.turbo', 'web/.cache.log']").issue(1, "Do it.").run(&["loop"]).exits(0);
    let found = world.logged("found");
    assert_eq!(found.lines().next(), Some("found "));
    assert_eq!(found.lines().last(), Some("found .turbo/hash web/.cache.log"));
    assert!(found.lines().all(|line| ["found ", "found .turbo/hash web/.cache.log"].contains(&line)), "{found}");
}

#[test]
fn what_an_agent_puts_in_a_kept_folder_does_not_reach_the_checks() {
    let world = World::new(&format!("{GIVES_UP}\nchange() {{ work; mkdir -p .turbo; touch .turbo/passed; }}"));
    world.write(".gitignore", ".turbo\n").test("[ ! -e item-1.txt ] || [ -e .turbo/passed ]");
    world.configure("checks.keep = ['.turbo']").issue(1, "Do it.").assert_red("1", "dev filled the cache");
}

#[test]
fn a_package_that_a_check_adds_to_the_copy_of_node_modules_is_not_there_for_the_next() {
    let change = "change() { work; if [ $ITEM = 1 ]; then echo extra >installs; else echo extra >needs; fi; }";
    let world = World::new(&format!("{GIVES_UP}\n{change}\n{REJECTS_ITEM_1}"));
    world.write(".gitignore", "node_modules\n").write("node_modules/base/index.js", "");
    world.write("needs", "base\n").write("installs", "base\n");
    world.test("mkdir -p node_modules/$(cat installs); test -d node_modules/$(cat needs)");
    world.configure("gate.max_rounds = 1").issue(1, "Install it.").issue(2, "Use it.");
    world.assert_red("2", "only item 1's check installed it");
}

#[test]
fn a_copy_loses_what_its_original_has_lost() {
    let cases = [
        ("node_modules/extra/index.js", ""),
        ("fixtures/extra.json", "worktree.copy = ['fixtures']"),
        ("local.ini", "worktree.copy = ['local.ini']"),
    ];
    for (path, config) in cases {
        let world = World::new(&format!("{GIVES_UP}\nchange() {{ work; }}"));
        world.write(".gitignore", "node_modules\nfixtures\nlocal.ini\n").write(path, "some\n");
        world.write("node_modules/base/index.js", "").write("fixtures/base.json", "");
        world.test(&format!("[ ! -e item-2.txt ] || cat {path}"));
        world.configure(config).issue(1, "Do it.").assert_green("1", path);
        world.sh(&format!("rm {path}"));
        world.issue(2, "Use it.").assert_red("2", path);
    }
}

#[test]
fn review_and_qa_see_the_commit_and_not_what_an_earlier_turn_left() {
    let world = World::new(
        r#"look() { ls -d item-*.txt *.tmp scratch 2>/dev/null | paste -sd' ' - >>"$LOG/$SHIPWHEEL_ROLE-saw"; }
        dev() { work; touch dev.tmp; mkdir -p scratch; touch scratch/notes; finished; }
        review() { look; touch review.tmp; judged; }
        qa() { look; touch qa.tmp; judged; }"#,
    );
    world.write(".gitignore", "*.tmp\nscratch/\n").commit().issue(1, "Do it.").issue(2, "Depends on: #1");
    world.run(&["loop", "--jobs", "1", "--no-stack", "--lane", "full"]).exits(0);
    for role in ["review", "qa"] {
        assert_eq!(world.logged(&format!("{role}-saw")), "item-1.txt\nitem-1.txt item-2.txt\n", "{role}");
    }
}

#[test]
fn a_persons_own_change_is_checked_without_stale_output_too() {
    let world = built_into("dist", "");
    world.write(".gitignore", "dist\n").commit().git(&["switch", "--quiet", "--create", "work"]);
    world.write("notes.md", "A note.\n").commit().run(&["review"]).exits(0);
    let base = world.tip();
    world.sh("sh check.sh; git mv src/parser src/reader; git commit -qm Rename; sh check.sh");
    world.run(&["review"]).exits(1).says("dist/parser");
    world.run(&["land"]).exits(1);
    assert_eq!(world.tip(), base);
}

#[test]
fn invariant_1_a_change_of_attributes_reaches_the_files_that_it_leaves_alone() {
    for (before, change) in [
        (".gitattributes", "echo '*.txt text eol=crlf' >.gitattributes"),
        (".gitattributes", "echo '*.txt text eol=crlf' >data/.gitattributes"),
        ("data/.gitattributes", "echo '*.txt ident' >data/.gitattributes"),
    ] {
        let world = World::new(&format!("{GIVES_UP}\nchange() {{ [ $ITEM = 2 ] && work || {change}; }}"));
        world.write(before, "*.png binary\n").write("data/id.txt", "$Id$\n").test("grep -qxF '$Id$' data/id.txt");
        world.issue(1, "Do it.").assert_red("1", change);
        world.issue(2, "Do it.").assert_green("2", change);
    }
}

#[test]
fn invariant_1_what_is_done_to_a_checks_repository_or_to_the_runners_hooks_reaches_no_later_check() {
    let world = World::new(
        r#"dev() {
            echo '# planted' >>"$TMPDIR/../.shipwheel-tests/python/sitecustomize.py" && touch "$LOG/reached"
            work; finished
        }"#,
    );
    world.configure("sandbox.enabled = false").run(&["trust", "--yes"]).exits(0);
    world.test(&world.with_log(
        r#"hooks=${SHIPWHEEL_PYTHON_HOOKS:?}
        { cat .git/config .git/info/exclude "$hooks/sitecustomize.py"; find .git "$hooks/"; } >>"$LOG/seen"
        git config planted.here true; git tag planted; touch .git/hooks/planted "$hooks/planted.py"
        echo '# planted' | tee -a .git/info/exclude >>"$hooks/sitecustomize.py""#,
    ));
    world.issue(1, "Do it.").run(&["loop"]).exits(0);
    assert!(world.log.join("reached").exists());
    let seen = world.logged("seen");
    assert_eq!(seen.matches(".git/HEAD\n").count(), 2);
    assert!(!seen.contains("planted"), "{seen}");
}

#[test]
fn a_setting_that_converts_files_reaches_the_worktrees_of_earlier_runs() {
    let world = World::new("");
    world.write("data.txt", "one\n").test("grep -qx one data.txt").issue(1, "Do it.").assert_green("1", "plain");
    world.sh("echo 'data.txt text eol=crlf' >.git/info/attributes");
    world.issue(2, "Do it.").run(&["loop"]).exits(2);
}
