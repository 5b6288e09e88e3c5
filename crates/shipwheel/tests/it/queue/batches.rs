//! Runs of the checks that items share.

use crate::world::{Running, World, wait_until};

const IDS: [&str; 4] = ["1", "2", "3", "4"];

/// Item 1's first run of the checks is held until `go`, so the other three gather behind it.
fn gathered(check: &str, others: &str) -> (World, Running) {
    let world = World::new(&format!("dev() {{ [ $ITEM = 1 ] || await checking; work; finished; }}\n{others}"));
    let hold = r#"ls item-* 2>/dev/null | xargs >>"$LOG/runs"
        if [ -e item-1.txt ]; then touch "$LOG/checking"; until [ -e "$LOG/go" ]; do sleep 0.02; done; fi
        if [ -e item-3.txt ]; then touch "$LOG/batch"; while [ -e "$LOG/stall" ]; do sleep 0.02; done; fi"#;
    world.test(&world.with_log(&format!("{hold}\n{check}")));
    for id in 1..=4 {
        world.issue(id, "Do it.");
    }
    let running = world.start(&["loop", "--lane", "quick"]);
    wait_until(|| world.calls_to("dev") == 4);
    wait_until(|| IDS[1..].iter().all(|id| world.status(id)["reason"] == "waits for the checks"));
    (world, running)
}

fn dev_turns(world: &World) -> [usize; 4] {
    IDS.map(|id| world.calls().iter().filter(|call| call.starts_with(&format!("dev {id} "))).count())
}

fn assert_the_base_was_never_red(world: &World) {
    world.sh(r#"git clone -q . ../clone; for commit in $(git reflog --grep=Shipwheel-Item --format=%H main; git rev-parse main); do
        git -C ../clone checkout -q $commit; (cd ../clone; sh check.sh) || exit 1; done"#);
}

#[test]
fn status_says_who_waits_for_the_checks_and_who_shares_a_run() {
    let (world, running) = gathered("", "");
    assert_eq!(world.status("2")["phase"], "checks");
    world.release("stall");
    world.release("go");
    wait_until(|| world.log.join("batch").exists());
    let said = world.status("3")["reason"].as_str().unwrap().to_owned();
    assert!(said.starts_with("shares a run of the checks with") && said.contains('2') && said.contains('4'), "{said}");
    world.run(&["status"]).says(&said);
    std::fs::remove_file(world.log.join("stall")).unwrap();
    running.finish().exits(0);
    assert_eq!((world.landed().len(), dev_turns(&world)), (4, [1; 4]));
}

#[test]
fn one_red_item_in_a_batch_goes_back_alone() {
    let (world, running) = gathered("[ ! -e item-3.txt ] || grep -q 'turn 2' item-3.txt", "");
    world.release("go");
    running.finish().exits(0);
    assert_eq!(dev_turns(&world), [1, 1, 2, 1]);
    assert_the_base_was_never_red(&world);
}

#[test]
fn of_two_items_that_break_only_together_one_goes_back() {
    let check = "[ ! -e item-2.txt ] || [ ! -e item-4.txt ] || grep -q 'turn 2' item-2.txt item-4.txt";
    let (world, running) = gathered(check, "");
    world.release("go");
    running.finish().exits(0);
    assert_eq!(dev_turns(&world).iter().sum::<usize>(), 5);
    assert_the_base_was_never_red(&world);
}

#[test]
fn an_item_that_is_green_only_thanks_to_another_never_lands_without_it() {
    let rejects = r#"review() { if [ $ITEM = 3 ]; then judged "$(finding critical No)"; else judged; fi; }"#;
    let (world, running) = gathered("[ ! -e item-2.txt ] || [ -e item-3.txt ]", rejects);
    world.release("go");
    running.finish().exits(1);
    let mut landed = world.landed();
    landed.sort();
    assert_eq!(landed, ["1", "4"]);
    assert_the_base_was_never_red(&world);
}

#[test]
fn a_kill_in_mid_batch_loses_and_repeats_nothing() {
    let (world, running) = gathered("", "");
    world.release("stall");
    world.release("go");
    wait_until(|| world.log.join("batch").exists());
    drop(running);
    std::fs::remove_file(world.log.join("stall")).unwrap();
    world.run(&["loop", "--lane", "quick"]).exits(0);
    assert_eq!((world.landed().len(), dev_turns(&world)), (4, [1; 4]));
}

#[test]
fn a_red_batch_is_narrowed_down_though_its_patches_have_come_to_conflict() {
    let dev = r#"dev() { [ $ITEM = 1 ] || await checking; work; [ $ITEM = 4 ] || echo "$ITEM" >clash.txt
        [ $CALL = 1 ] || echo settled >clash.txt; finished; }
        review() { [ $ITEM != 1 ] || await batch; judged; }"#;
    let (world, running) = gathered("[ ! -e item-4.txt ] || grep -q 'turn 2' item-4.txt", dev);
    world.release("go");
    running.finish().exits(0);
    assert!(world.logged("runs").lines().count() < 30);
}
