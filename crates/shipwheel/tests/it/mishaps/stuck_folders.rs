//! A check or an agent leaves a folder that Shipwheel may not remove.

use std::os::unix::fs::chown;
use std::path::Path;

use rustix::process::geteuid;
use shipwheel_testkit::tools::report_skipped;

use super::ASK;
use crate::world::{Running, World};

const READ_ONLY: &str = "mkdir -p $OUT/$$/data; touch $OUT/$$/data/file; chmod 555 $OUT/$$/data; chmod 000 $OUT/$$";
const NO_USER: &str = "no user namespace can be made here, and permissions do not bind root";
const STRANGER: u32 = 12345;

/// Starts Shipwheel as a user whom permissions bind. Root becomes one in a user namespace.
fn start_as_a_user(world: &World, args: &[&str]) -> Running {
    if !geteuid().is_root() {
        return world.start(args);
    }
    let mut unshare = world.command("unshare");
    Running::start(unshare.args(["--map-user=1000", "--map-group=1000", env!("CARGO_BIN_EXE_shipwheel")]).args(args))
}

/// Two runs ship an item each, and then `clean` works.
fn work_goes_on(world: &World, serve: impl Fn(&str), case: &str) {
    if start_as_a_user(world, &["--version"]).finish().code != Some(0) {
        return report_skipped(NO_USER);
    }
    for id in [1, 2] {
        let ran = world.serve(start_as_a_user(world.issue(id, "Do it."), &["loop"]), &serve);
        assert_eq!(ran.code, Some(0), "{case}\n{}{}", ran.stderr, ran.stdout);
        assert_eq!(world.last_files(), format!("item-{id}.txt"), "{case}");
    }
    assert_eq!(world.calls_to("dev"), 2, "{case}");
    start_as_a_user(world, &["clean"]).finish().exits(0);
}

#[test]
fn a_read_only_folder_that_every_check_leaves_stops_nothing() {
    for folder in ["untracked", "ignored"] {
        let world = World::new("");
        world.write(".gitignore", "ignored\n").test(&format!("test ! -e {folder}; OUT={folder}; {READ_ONLY}"));
        work_goes_on(&world, |_| (), folder);
    }
}

#[test]
fn a_read_only_folder_that_an_agent_leaves_stops_nothing() {
    let world = World::new(&format!("dev() {{ work; OUT=ignored; {READ_ONLY}; finished; }}"));
    work_goes_on(world.write(".gitignore", "ignored\n").commit(), |_| (), "dev");
}

#[test]
fn a_tracked_folder_that_a_check_makes_read_only_stops_nothing() {
    let world = World::new("dev() { work; finished; }");
    work_goes_on(world.test("chmod 555 tests ."), |_| (), "the worktree itself");
}

#[test]
fn what_dev_leaves_unreadable_lands_all_the_same() {
    for closed in ["src", "src/new", "src/new/file", "src/old"] {
        let edits = "mkdir src/new; echo new >src/new/file; echo more >>src/old";
        let world = World::new(&format!("dev() {{ {edits}; chmod 000 {closed}; finished; }}"));
        if start_as_a_user(&world, &["--version"]).finish().code != Some(0) {
            return report_skipped(NO_USER);
        }
        world.write("src/old", "old\n").commit();
        start_as_a_user(world.issue(1, "Do it."), &["loop"]).finish().exits(0);
        assert_eq!(world.sh("cat src/old src/new/file | xargs"), "old more new", "{closed}");
    }
}

#[test]
fn what_setup_leaves_unreadable_is_there_for_every_check() {
    for folder in ["untracked", "ignored"] {
        let world = World::new("");
        world.write(".gitignore", "ignored\n").test(&format!("test -d {folder}/shut && test ! -r {folder}/shut"));
        let setup = format!("mkdir -p {folder}/shut; touch {folder}/file; chmod 000 {folder}/*");
        world.configure(&format!("checks.setup = '{setup}'"));
        work_goes_on(&world, |_| (), folder);
    }
}

/// As a container does that writes to a mounted folder.
#[test]
fn a_folder_that_every_check_leaves_to_another_user_is_set_aside() {
    if !geteuid().is_root() {
        return report_skipped("only root can give a folder to another user");
    }
    let give_away = |folder: &str| chown(Path::new(folder), Some(STRANGER), Some(STRANGER)).unwrap();
    for folder in ["untracked", "ignored"] {
        let world = World::new("");
        let check = format!("{ASK}\nmkdir {folder}; touch {folder}/file; ask \"$PWD/{folder}\"");
        world.write(".gitignore", "ignored\n").test(&world.with_log(&check));
        work_goes_on(&world, give_away, folder);
    }
}
