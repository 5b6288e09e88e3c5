//! `doctor`, `--detach` and notifications where the tracker is a forge.

use shipwheel_testkit::on_both_forges;

use super::*;

on_both_forges!(a_detached_run_needs_its_plan_confirmed, a_refused_token_fails_the_doctor_and_is_notified);

fn a_detached_run_needs_its_plan_confirmed(forge: &dyn Forge) {
    let world = project(forge, "");
    issue(forge, "Do it.");
    world.run(&["doctor"]).exits(0).says("logged in, and allowed to push");
    world.run(&["loop", "--detach"]).exits(2).says("--yes");
    world.run(&["loop", "--detach", "--yes"]).exits(0).says("Running in the background");
    world.run(&["status", "--follow"]).exits(0);
    assert_shipped_once(forge, &world);
}

fn a_refused_token_fails_the_doctor_and_is_notified(forge: &dyn Forge) {
    let mut world = project(forge, "");
    world.env.extend(forge.site().env(Person::Owner).into_keys().map(|name| (name, "made-up-and-expired".into())));
    configure(&world, forge, "[notify]\ncommand = 'cat >>../events'");
    world.trust();
    assert!(!world.run(&["doctor"]).exits(1).says("fail  forge").stdout.contains("made-up"));
    world.run(&["loop", "--dry-run"]).exits(2);
    world.run(LOOP).exits(2);
    assert_eq!(serde_json::from_str::<Value>(&world.read("../events")).unwrap()["outcome"], "error");
}
