//! A disk that really fills up: a small tmpfs, in a mount namespace of the test's own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use shipwheel_testkit::tools::report_skipped;

use crate::world::{Ran, Running, World, wait_until};

/// The process that keeps the namespace alive, and where the disk is mounted in it.
struct SmallDisk<'a> {
    world: &'a World,
    keeper: Running,
    mount: PathBuf,
}

impl<'a> SmallDisk<'a> {
    /// Moves what is in `mount` onto the disk.
    fn at(world: &'a World, mount: PathBuf) -> Option<Self> {
        fs::create_dir_all(&mount).unwrap();
        let script =
            r#"cd "$1" && mount -t tmpfs -o size=8m small "$1" && cp -a . "$1" && touch "$2" && exec sleep 600"#;
        let (mut unshare, mounted) = (world.command("unshare"), world.log.join("mounted"));
        let mut keeper = Running::start(unshare.args(["-Urm", "sh", "-c", script, "sh"]).args([&mount, &mounted]));
        wait_until(|| mounted.exists() || keeper.child.try_wait().unwrap().is_some());
        if !mounted.exists() {
            report_skipped(&format!("no mount namespace can be made for a full disk: {}", keeper.finish().stderr));
            return None;
        }
        Some(Self { world, keeper, mount })
    }

    fn command(&self, argv: &[&str]) -> Command {
        let mut command = self.world.command("nsenter");
        command.args(["-U", "-m", "--preserve-credentials", "-t", &self.keeper.child.id().to_string()]);
        command.args(["env", "-C"]).arg(&self.world.repo).args(argv);
        command
    }

    fn start_loop(&self) -> Running {
        Running::start(&mut self.command(&[env!("CARGO_BIN_EXE_shipwheel"), "loop"]))
    }

    fn sh(&self, script: &str) -> Ran {
        Running::start(self.command(&["sh", "-c", script, "sh"]).arg(&self.mount)).finish()
    }

    fn fill(&self) {
        self.sh(r#"cat /dev/zero >"$1/filler""#).says("No space left");
    }

    fn rerun_with_room(&self) {
        self.sh(r#"rm "$1/filler""#).exits(0);
        self.start_loop().finish().exits(0);
    }
}

fn pausing_dev() -> World {
    let world = World::new(r#"dev() { work; touch "$LOG/edited"; await go; echo end >end.txt; finished; }"#);
    world.issue(1, "Do it.");
    world
}

/// The disk fills while dev is at work.
fn fills_in_mid_turn(mount: impl Fn(&World) -> PathBuf, code: i32) {
    let world = pausing_dev();
    let Some(disk) = SmallDisk::at(&world, mount(&world)) else { return };
    let running = disk.start_loop();
    world.wait_for("edited");
    disk.fill();
    world.release("go");
    running.finish().exits(code).says("is full");
    assert_eq!(world.calls(), ["dev 1 1"]);
    disk.rerun_with_room();
    assert_eq!(world.landed(), ["1"]);
    assert!(world.read("item-1.txt").starts_with("work on item 1, turn 1\n"));
    assert_eq!(world.read("end.txt"), "end\n");
}

fn journal_folder(world: &World) -> PathBuf {
    world.journal_file().parent().map(Path::to_owned).unwrap()
}

fn state_folder(world: &World) -> PathBuf {
    world.home.join(".local/state")
}

#[test]
fn a_full_disk_under_the_journal_stops_the_run_and_loses_no_edit() {
    fills_in_mid_turn(journal_folder, 2);
}

#[test]
fn a_full_disk_under_the_worktrees_pauses_the_run_and_loses_no_edit() {
    fills_in_mid_turn(state_folder, 3);
}

#[test]
fn a_disk_that_is_full_from_the_start_costs_nothing() {
    for mount in [journal_folder, state_folder] {
        let world = World::new("");
        let Some(disk) = SmallDisk::at(world.issue(1, "Do it."), mount(&world)) else { return };
        disk.fill();
        disk.start_loop().finish().exits(2).says("free some space");
        assert!(world.calls().is_empty());
        disk.rerun_with_room();
        assert_eq!(world.landed(), ["1"]);
    }
}

#[test]
fn a_check_that_runs_out_of_space_is_not_sent_to_dev() {
    let world = World::new("");
    let build = "[ -e item-1.txt ] || exit 0\nhead -c 3000000 /dev/zero >out; built=$?; rm out; exit $built\n";
    world.write("tests/build_test.sh", build).commit().issue(1, "Do it.");
    let Some(disk) = SmallDisk::at(&world, state_folder(&world)) else { return };
    disk.sh(r#"head -c 6000000 /dev/zero >"$1/filler""#).exits(0);
    disk.start_loop().finish().exits(3).says("is full");
    disk.rerun_with_room();
    assert_eq!(world.calls(), ["dev 1 1", "review 1 1"]);
}

#[test]
fn a_landing_that_does_not_fit_leaves_the_checkout_as_it_was() {
    let world = World::new("dev() { head -c 3000000 /dev/zero | tr '\\0' x >README.md; finished; }");
    let Some(disk) = SmallDisk::at(world.issue(1, "Do it."), world.repo.clone()) else { return };
    disk.sh(r#"head -c 5200000 /dev/zero >"$1/filler""#).exits(0);
    disk.start_loop().finish().exits(3).says("is full");
    assert_eq!(disk.sh("cat README.md").stdout, "# Sample\n");
    disk.rerun_with_room();
    disk.sh("wc -c README.md").says("3000000");
}
