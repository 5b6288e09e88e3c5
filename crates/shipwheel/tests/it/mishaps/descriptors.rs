//! The process runs out of file descriptors.

use rustix::process::{Pid, Resource, Rlimit, prlimit};

use crate::world::{Ran, Running, World, wait_until};

const ITEMS: u32 = 4;

fn backlog(before_dev_ends: &str) -> World {
    let world = World::new(&format!(
        r#"dev() {{ work; echo "work on item $ITEM, turn $CALL" >>"$LOG/edits"; {before_dev_ends}; finished; }}"#
    ));
    for id in 1..=ITEMS {
        world.issue(id, "Do it.");
    }
    world
}

/// The run blames no item and names the cause, and the next one ships every edit.
fn assert_nothing_is_lost(world: &World, ran: Ran) {
    world.assert_no_item_failed(&ran);
    if ran.code != Some(0) {
        ran.says("open files").says("`ulimit -n`");
    }
    world.run(&["loop"]).exits(0);
    assert_eq!(world.landed().len(), ITEMS as usize);
    let landed = world.sh("cat item-*.txt");
    assert!(world.logged("edits").lines().all(|edit| landed.contains(edit)), "{landed}");
    assert_eq!(world.sh("grep -l 'open files' ../log/*.json || true"), "", "an agent was asked to repair it");
}

#[test]
fn a_low_limit_on_open_files_fails_no_item() {
    for limit in [14, 18, 22, 26, 30, 36, 44] {
        let world = backlog("sleep 0.3");
        let script = format!("ulimit -n {limit}; exec \"$0\" loop --jobs {ITEMS}");
        let mut shell = world.command("sh");
        println!("with a limit of {limit}");
        let ran = Running::start(shell.args(["-c", &script, env!("CARGO_BIN_EXE_shipwheel")])).finish();
        assert_nothing_is_lost(&world, ran);
    }
}

#[test]
fn whatever_runs_out_of_descriptors_first_the_hint_names_the_limit() {
    let world = World::new("");
    world.issue(1, "Do it.");
    for limit in 6..=32 {
        let script = format!("ulimit -n {limit}; exec \"$0\" loop");
        let ran = Running::start(world.command("sh").args(["-c", &script, env!("CARGO_BIN_EXE_shipwheel")])).finish();
        if ran.code == Some(0) {
            break;
        }
        let said = format!("{}{}", ran.stderr, ran.stdout);
        let hints: Vec<_> = said.lines().filter(|line| line.starts_with("hint:")).collect();
        assert!(!hints.is_empty() && hints.iter().all(|hint| hint.contains("`ulimit -n`")), "{limit}: {said}");
    }
}

#[test]
fn descriptors_that_run_out_in_mid_run_fail_no_item() {
    for limit in [4, 12, 16] {
        let world = backlog("await go");
        let running = world.start(&["loop"]);
        wait_until(|| world.logged("edits").lines().count() == ITEMS as usize);
        let lowered = Rlimit { current: Some(limit), maximum: Some(limit) };
        prlimit(Some(Pid::from_child(&running.child)), Resource::Nofile, lowered).unwrap();
        world.release("go");
        println!("with a limit of {limit}");
        assert_nothing_is_lost(&world, running.finish());
    }
}
