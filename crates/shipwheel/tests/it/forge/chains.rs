//! Several pull requests that pass CI at about the same time.

use shipwheel_testkit::on_both_forges;

use super::*;

on_both_forges!(
    those_that_fall_behind_go_through_ci_together_each_on_the_tree_that_lands,
    one_that_fails_in_a_chain_takes_no_other_with_it,
);

/// Issue 1 has merged, and the three others wait for CI again. Gives their pull requests from the first in the chain.
fn chained(forge: &dyn Forge) -> (World, Running, Vec<Pull>) {
    let world = project(forge, "");
    require_ci(forge);
    let issues = [(); 4].map(|()| issue(forge, "Do it."));
    let running = world.start(LOOP);
    let first = issues.map(|number| await_pull(forge, number, ""));
    forge.post_status(&first[0].head, CI, "success");
    wait_until(|| merged(forge) == ["1"]);
    let catch_up = |number: u64| {
        let old = &first[number as usize - 1].head;
        forge.post_status(old, CI, "success");
        await_pull(forge, number, old)
    };
    (world, running, [2, 3, 4].map(catch_up).into())
}

fn those_that_fall_behind_go_through_ci_together_each_on_the_tree_that_lands(forge: &dyn Forge) {
    let (world, running, chain) = chained(forge);
    chain.iter().rev().for_each(|pull| forge.post_status(&pull.head, CI, "success"));
    running.finish().exits(0);
    assert_eq!(merged(forge), ["1", "2", "3", "4"]);
    let passed: Vec<_> =
        chain.iter().map(|pull| world.git(&["rev-parse", &format!("{}^{{tree}}", pull.head)])).collect();
    assert_eq!(forge.site().inspect(&["log", "-3", "--reverse", "--format=%T", "main"]), passed.join("\n"));
}

fn one_that_fails_in_a_chain_takes_no_other_with_it(forge: &dyn Forge) {
    let (world, running, chain) = chained(forge);
    forge.post_status(&chain[2].head, CI, "failure");
    forge.post_status(&chain[1].head, CI, "success");
    let _ci =
        forge.script_ci(CI, Box::new(|pull| if pull.body.starts_with("Closes #2\n") { "failure" } else { "success" }));
    running.finish().exits(1);
    assert_eq!(
        forge.site().inspect(&["ls-tree", "--name-only", "main", "item-2.txt", "item-3.txt", "item-4.txt"]),
        "item-3.txt\nitem-4.txt"
    );
    assert!(world.calls().iter().filter(|call| call.starts_with("dev 3") || call.starts_with("dev 4")).count() == 2);
}
