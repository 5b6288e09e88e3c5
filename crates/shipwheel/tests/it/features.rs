//! `ship`, on documents that a person wrote.

use crate::world::{World, wait_until};

pub const FOLDER: &str = "docs/development/export";
pub const REQUIREMENTS: &str =
    "# Requirements: Export cards as CSV\n\n## Goal\n\nExport.\n\n## Success Criteria\n\n- Commas are quoted\n";
const BLOCKS_ONCE: &str = r#"review() { if [ $ROUND = 1 ]; then judged "$(finding important 'Off by one')"; else judged "" "$(ruling F1 fixed)"; fi; }"#;

pub fn path(name: &str) -> String {
    format!("{FOLDER}/{name}.md")
}

fn designed(roles: &str) -> World {
    let world = World::new(roles);
    world.write(&path("requirements"), REQUIREMENTS).write(&path("design"), "随便写写。\r\n");
    world
}

fn landed_files(world: &World) -> Vec<String> {
    let files = world.git(&["show", "--name-only", "--format="]);
    files.lines().map(|file| file.trim_start_matches(FOLDER).into()).collect()
}

/// A retro is written after the landing, so it alone may be untracked.
#[track_caller]
pub fn assert_clean(world: &World) {
    assert_eq!(world.git(&["status", "--porcelain", "--", ".", ":!.shipwheel", ":!*/retro.md"]), "");
}

#[test]
fn a_feature_lands_as_one_commit_with_its_untracked_documents() {
    let world = designed("");
    let ran = world.run(&["ship", "export", "--json"]).exits(0);
    assert_eq!(ran.item("export")["lane"], "full");
    assert_eq!(world.input("review", "export", 1)["criteria"][0]["text"], "Commas are quoted");
    assert!(world.prompt("dev", "export", 1).contains("随便写写"));
    assert_eq!(world.git(&["log", "-2", "--format=%s"]), "Export cards as CSV\nBy hand");
    let documents =
        ["/design.md", "/implementation.md", "/progress.md", "/requirements.md", "/review.md", "/test_report.md"];
    assert_eq!(landed_files(&world), [&documents[..], &["item-export.txt"]].concat());
    assert_eq!(world.read(&path("design")), "随便写写。\r\n");
    assert_clean(&world);

    // As in a fresh clone, and under a new title.
    std::fs::remove_dir_all(world.repo.join(".git/shipwheel")).unwrap();
    let calls = world.calls();
    world.write(&path("requirements"), "# Another title\n").run(&["ship", "export"]).exits(0).says("1 shipped");
    assert_eq!(world.calls(), calls);
}

#[test]
fn documents_that_are_modified_or_staged_land_too_and_other_edits_stay() {
    let world = designed("");
    world.commit().write(&path("design"), "A better design.\n").write("greeting.txt", "hello, you\n");
    world.write(&path("requirements"), "# Staged\n").git(&["add", &path("requirements")]);
    world.run(&["ship", "export"]).exits(0);
    assert_eq!(world.git(&["show", &format!("HEAD:{}", path("design"))]), "A better design.");
    assert_eq!(world.git(&["status", "--porcelain", "--untracked-files=no"]), " M greeting.txt");
}

#[test]
fn documents_that_alone_fail_the_last_check_are_left_out() {
    let world = designed("");
    world.configure("[checks]\ntest = '! grep -rs Loop docs'\n");
    world.run(&["ship", "export"]).exits(0).says("without its documents");
    assert_eq!(landed_files(&world), ["item-export.txt"]);
    assert_eq!(world.read(&path("requirements")), REQUIREMENTS);
    assert!(world.read(&path("progress")).contains("Shipped"));
}

#[test]
fn the_checkout_follows_a_feature_that_runs_and_fails_and_keeps_a_persons_edit() {
    let world = designed(
        r#"dev() { [ $ROUND = 1 ] || await go; work; finished; }; review() { judged "$(finding critical Leak)"; }"#,
    );
    let running = world.configure("[gate]\nmax_rounds = 2\n").start(&["ship", "export"]);
    wait_until(|| world.calls().contains(&"dev export 2".into()) && world.repo.join(path("review")).exists());
    assert!(world.read(&path("review")).contains("Leak"));
    world.write(&path("implementation"), "My own notes.\n").release("go");
    running.finish().exits(1);
    assert!(world.read(&path("review")).starts_with("# Loop 2"));
    assert!(world.read(&path("progress")).contains("Failed"));
    assert_eq!(world.read(&path("implementation")), "My own notes.\n");

    world.run(&["waive", "export", "F1", "--why", "It is fine"]).exits(0);
    world.run(&["ship", "export"]).exits(0);
    assert_eq!(world.read(&path("implementation")), "My own notes.\n");
    assert_clean(&world);
}

#[test]
fn an_existing_folder_is_continued_whether_or_not_it_is_committed() {
    let (review, changes) =
        ("# Loop 2 — 2026-03-02\n\n🟡 旧的问题\n\n---\n\n# Loop 1 — 2026-03-01\n", "## Loop 1 Changes\n\nOld.\n");
    for is_committed in [false, true] {
        let world = designed(BLOCKS_ONCE);
        world.write(&path("review"), review).write(&path("implementation"), changes);
        if is_committed {
            world.commit();
        }
        world.run(&["ship", "export"]).exits(0);
        let (reviews, implementation) = (world.read(&path("review")), world.read(&path("implementation")));
        assert!(
            reviews.starts_with("# Loop 4") && reviews.contains("# Loop 3") && reviews.ends_with(review),
            "{reviews}"
        );
        assert!(implementation.starts_with(changes) && implementation.contains("## Loop 3 Changes"));
        // The retro follows the landing, so it cannot be part of it.
        std::fs::remove_file(world.repo.join(path("retro"))).unwrap();
        assert_clean(&world);
    }
}

#[test]
fn a_long_file_map_is_built_in_phases_and_each_is_checked() {
    let world = designed("");
    let map: String = (1..=12).map(|n| format!("- `src/part{n}.rs`: one part\n")).collect();
    world.write(&path("design"), &format!("## File & Responsibility Map\n\n{map}"));
    let ran = world.run(&["ship", "export"]).exits(0);
    assert_eq!(world.calls()[..3], ["dev export 1", "dev export 1", "predict export 1"]);
    assert!(world.prompt("dev", "export", 2).contains("passing: src/part7.rs, src/part8.rs"));
    assert_eq!(ran.stderr.matches("checks passed").count(), 2);
}

#[test]
fn the_root_moves_with_the_setting_or_with_claude_md() {
    let world = World::new("");
    world
        .write("notes/export/design.md", "Do it.\n")
        .write("CLAUDE.md", "## Documentation Paths\n\n`a/b` or `notes/`\n");
    world.run(&["ship", "export"]).exits(2).says("docs.root is needed");
    world
        .configure("[docs]\nroot = 'elsewhere'\n")
        .run(&["ship", "export"])
        .exits(2)
        .says("elsewhere/export/design.md");
    world.configure("").write("CLAUDE.md", "## Documentation Paths\n\nUse `notes/<feature>/`.\n");
    world.run(&["ship", "export"]).exits(0);
    assert!(landed_files(&world).contains(&"notes/export/review.md".into()));
}

#[test]
fn the_documents_of_issues_land_only_when_asked_for() {
    let world = World::new("");
    world.issue(1, "Do it.").run(&["loop"]).exits(0);
    assert_eq!(landed_files(&world), ["item-1.txt"]);
    world.configure("[docs]\nissues = true\n").issue(2, "Do it.").run(&["loop"]).exits(0);
    assert!(world.read("docs/development/issue-2-issue-2/review.md").starts_with("# Loop 1"));
    assert_clean(&world);
}

#[test]
fn a_name_or_a_link_cannot_lead_out_of_the_repository() {
    let world = designed("");
    world.run(&["ship", "../export"]).exits(2).says("not a path");
    std::fs::remove_file(world.repo.join(path("design"))).unwrap();
    std::os::unix::fs::symlink(world.home.join(".gitconfig"), world.repo.join(path("design"))).unwrap();
    world.run(&["ship", "export"]).exits(2).says("not a link");
    assert_eq!(world.calls(), [""; 0]);
}

#[test]
fn a_feature_that_had_to_wait_lands_documents_that_no_longer_say_so() {
    let world = designed("");
    world.write("item-export.txt", "Mine.\n").run(&["ship", "export"]).exits(3).says("item-export.txt are in the way");
    assert!(world.read(&path("progress")).contains("Waiting"));
    assert_eq!(world.read(&path("requirements")), REQUIREMENTS);
    std::fs::remove_file(world.repo.join("item-export.txt")).unwrap();
    world.run(&["ship", "export"]).exits(0);
    assert!(!world.read(&path("progress")).contains("Waiting"));
    assert_clean(&world);
}

#[test]
fn documents_that_git_ignores_or_cannot_add_stay_out() {
    let world = designed("");
    world.write(".gitignore", "docs/\n").commit().run(&["ship", "export"]).exits(0).says("git ignores them");
    assert_eq!(landed_files(&world), ["item-export.txt"]);

    let world = designed("");
    std::fs::rename(world.repo.join("docs"), world.repo.join("notes")).unwrap();
    std::os::unix::fs::symlink("notes", world.repo.join("docs")).unwrap();
    world.run(&["ship", "export"]).exits(0).says("git cannot add them");
    assert_eq!(landed_files(&world), ["item-export.txt"]);
}

#[test]
fn a_feature_is_steered_by_its_name() {
    let world = designed("dev() { work; [ $CALL = 1 ] && await never; finished; }");
    let running = world.start(&["ship", "export"]);
    wait_until(|| !world.calls().is_empty());
    world.run(&["steer", "export", "Use tabs"]).exits(0);
    running.finish().exits(0);
    assert!(world.prompt("dev", "export", 2).contains("Use tabs"));
}

#[test]
fn a_landing_that_was_killed_after_making_room_for_the_documents_loses_none() {
    let world = designed("");
    let killed = world.shipwheel(&["ship", "export"]).env("SHIPWHEEL_FAILPOINT", "before land").output().unwrap();
    assert_eq!(killed.status.code(), None);
    std::fs::remove_dir_all(world.repo.join(FOLDER)).unwrap();
    world.run(&["ship", "export"]).exits(0);
    assert_eq!(world.read(&path("requirements")), REQUIREMENTS);
    assert_clean(&world);
}
