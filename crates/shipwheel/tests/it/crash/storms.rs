//! `kill -9` at seeded random moments, again and again, until four jobs have shipped the backlog.

use std::time::Duration;

use rustix::process::Signal;

use super::EVENTFUL;
use crate::world::{Running, World, wait_until};

const ITEMS: u32 = 6;
const KILLS: usize = 30;
/// Dev and the checks leave a child behind, and dev's edits are some time in the worktree before its turn ends.
const RESTLESS: &str = r#"
dev() { setsid sleep 600 & work; echo "work on item $ITEM, turn $CALL" >>"$LOG/edits"; sleep 0.05; finished; }
"#;

fn storm(mut seed: u64, kill: impl Fn(&Running, Signal)) {
    let world = World::new(&format!("{EVENTFUL}{RESTLESS}"));
    world.write("tests/stray_test.sh", "setsid sleep 600 &\n").commit();
    for id in 1..=ITEMS {
        world.issue(id, if id > 4 { "Depends on: #1, #2" } else { "Do it." });
    }
    let args = ["loop", "--jobs", "4", "--lane", "full"];
    for _ in 0..KILLS {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let (calls, mut running) = (world.calls().len(), world.start_as_job(&args));
        let mut has_ended = || running.child.try_wait().unwrap().is_some();
        // Half of the kills wait for an agent, so that they spread over the whole run however slow the machine is.
        wait_until(|| seed >> 63 == 0 || world.calls().len() > calls || has_ended());
        std::thread::sleep(Duration::from_millis((seed >> 32) % 100));
        if has_ended() {
            running.finish().exits(0);
            break;
        }
        kill(&running, Signal::KILL);
        drop(running);
        // The others start the next engine while the dead one's git and supervisors may still be at work.
        if seed >> 62 & 1 == 0 {
            world.wait_for_no_process();
        }
    }
    world.run(&args).exits(0);

    let mut landed = world.landed();
    assert!(landed[..2].iter().all(|id| id.as_str() < "5"), "{landed:?}");
    landed.sort();
    assert_eq!(landed, (1..=ITEMS).map(|id| id.to_string()).collect::<Vec<_>>());
    // Four turns for each item; for the first, a second round and a retro.
    assert_eq!(world.turns_charged(), 4 * ITEMS as usize + 3, "{:?}", world.calls());
    world.assert_no_edit_is_lost();
    world.assert_nothing_is_left();
}

#[test]
fn a_storm_of_kills_of_the_engine_alone_lands_everything_once() {
    [1, 2].into_iter().for_each(|seed| storm(seed, Running::signal));
}

#[test]
fn a_storm_of_kills_of_the_whole_process_group_lands_everything_once() {
    [3, 4].into_iter().for_each(|seed| storm(seed, Running::signal_group));
}
