//! Money, pauses and outages belong to one run.

use crate::world::{Running, World, executable, wait_until};

/// A loop whose one dev turn waits for `go`, beside an edit of the user's. `own` is what a role does for that edit.
fn loop_beside_own_change(own: &str) -> (World, Running) {
    let world = World::new(&format!(
        r#"dev() {{ await go; work; finished; }}
        own() {{ {own}; }}
        review() {{ if [ $ITEM = 1 ]; then judged; else own; fi; }}
        qa() {{ own; }}"#
    ));
    let running =
        world.configure("[limits]\nrun_usd = 3\nmax_wait = '1m'").issue(1, "Do it.").start(&["loop", "--json"]);
    wait_until(|| world.calls_to("dev") == 1);
    world.write("mine.txt", "My own change.\n");
    (world, running)
}

#[test]
fn what_a_review_costs_does_not_count_against_a_loop_beside_it() {
    for command in ["review", "qa"] {
        let (world, running) = loop_beside_own_change("COST=4 judged");
        world.run(&[command]).exits(0);
        world.release("go");
        assert_eq!(running.finish().exits(0).json()["run_cost_usd"], 0.02, "{command}");
        assert_eq!(world.landed(), ["1"]);
    }
}

#[test]
fn a_reviews_lost_login_or_usage_limit_does_not_pause_a_loop_beside_it() {
    for failure in ["auth_failure", "usage_limit 9000"] {
        let (world, running) = loop_beside_own_change(&format!("failure {failure}"));
        world.run(&["review"]).exits(3);
        world.release("go");
        running.finish().exits(0);
        assert_eq!(world.landed(), ["1"], "{failure}");
    }
}

#[test]
fn a_loop_that_has_spent_its_budget_does_not_stop_a_review() {
    let world = World::new("dev() { work; COST=4 finished; }");
    world.configure("limits.run_usd = 3").issue(1, "Do it.").run(&["loop"]).exits(3);
    world.write("mine.txt", "My own change.\n").run(&["review"]).exits(0);
    assert_eq!(world.calls(), ["dev 1 1", "review branch:main 1"]);
}

/// A stand-in for Claude Code, which is told its budget. It spends all that it is offered.
const SPENDTHRIFT: &str = r#"
for argument; do case $argument in --max-budget-usd=*) offer=${argument#*=};; esac; done
[ -n "$offer" ] || exec echo '2.1.358 (Claude Code)'
cat >/dev/null
echo "$offer" >>"$LOG/offers"
echo "{\"type\": \"result\", \"subtype\": \"error_max_budget_usd\", \"is_error\": true, \"total_cost_usd\": $offer}"
exit 1"#;

#[test]
fn invariant_7_turns_that_run_at_once_are_not_offered_the_same_money() {
    let mut world = World::new("");
    executable(&world.log.join("bin/claude"), &world.with_log(SPENDTHRIFT));
    world.env.push(("PATH".into(), format!("{}/bin:/usr/local/bin:/usr/bin:/bin", world.log.display())));
    for id in 1..=4 {
        world.issue(id, "Do it.");
    }
    world.configure("[roles]\ndev = 'claude'\n[limits]\nrun_usd = 25").run(&["loop", "--jobs", "4"]).exits(3);
    let offers: Vec<f64> = world.logged("offers").lines().map(|offer| offer.parse().unwrap()).collect();
    let total: f64 = offers.iter().sum();
    assert!((20.0..25.01).contains(&total), "{offers:?}");
}

#[test]
fn invariant_7_programs_of_the_users_own_are_told_their_share_of_the_money() {
    let world = World::new(
        r#"dev() { work; COST=$(printf %s "$INPUT" | sed 's/.*"budget_usd":\([0-9.]*\).*/\1/') finished; }"#,
    );
    for id in 1..=4 {
        world.issue(id, "Do it.");
    }
    let run = world.configure("limits.run_usd = 25").run(&["loop", "--jobs", "4", "--json"]);
    let spent = run.exits(3).json()["run_cost_usd"].as_f64().unwrap();
    assert!((20.0..25.1).contains(&spent), "{spent}");
}

#[test]
fn money_that_a_turn_did_not_spend_goes_back_to_the_run() {
    let world = World::new("COST=1");
    for id in 1..=6 {
        world.issue(id, "Do it.");
    }
    world.configure("limits.run_usd = 13").run(&["loop", "--jobs", "4"]).exits(0);
    assert_eq!(world.landed().len(), 6);
}

#[test]
fn the_default_budgets_let_four_turns_run_at_once_even_late_in_a_run() {
    let world = World::new("dev() { if [ $ITEM = 1 ]; then COST=15; else await go; fi; work; finished; }");
    world.issue(1, "Do it.");
    for id in 2..=5 {
        world.issue(id, "Depends on: #1");
    }
    let running = world.start(&["loop"]);
    wait_until(|| world.calls_to("dev") == 5);
    world.release("go");
    running.finish().exits(0);
}
