//! The log that tells afterwards what a run did.

use crate::world::{World, wait_until};

const LOG: &str = ".git/shipwheel/debug.log";

fn turned_up(roles: &str) -> World {
    let mut world = World::new(roles);
    world.env.push(("SHIPWHEEL_LOG".into(), "debug".into()));
    world
}

#[test]
fn every_run_leaves_a_log_and_the_variable_turns_it_up_without_changing_what_is_printed() {
    let [usual, detailed] = [World::new(""), turned_up("")].map(|world| {
        let ran = world.issue(1, "Do it.").run(&["loop", "--json"]).exits(0);
        assert_eq!(ran.item("1")["status"], "shipped");
        assert!(!ran.stderr.contains("DEBUG"), "{}", ran.stderr);
        world.read(LOG)
    });
    assert!(usual.contains("dev") && usual.contains("review"), "{usual}");
    assert!(detailed.lines().count() > usual.lines().count(), "{detailed}");
    assert!(detailed.contains("sh check.sh") && detailed.contains("git"), "{detailed}");
    assert!(!detailed.contains('\x1b'), "a file has no use for colours");
}

#[test]
fn the_log_of_a_killed_run_is_on_disk_and_the_next_run_keeps_it() {
    let world = turned_up("dev() { [ $CALL = 2 ] || await never; work; finished; }");
    let running = world.issue(1, "Do it.").start(&["loop"]);
    wait_until(|| world.calls_to("dev") == 1);
    drop(running);
    let killed = world.read(LOG);
    assert!(killed.contains("sh check.sh"), "{killed}");
    world.run(&["loop"]).exits(0);
    assert!(world.read(LOG).starts_with(&killed));
}

#[test]
fn the_log_says_why_a_run_stopped() {
    let world = World::new("");
    world.write("old.txt", "BROKEN since May\n").commit().issue(1, "Do it.").run(&["loop"]).exits(2);
    assert!(world.read(LOG).contains("BROKEN since May"), "{}", world.read(LOG));
}

#[test]
fn no_secret_reaches_the_log() {
    let exported = "made-up-exported-4f9a1c77";
    let in_a_file = "made-up-in-a-file-b82e60d3";
    let both = format!("{exported} {in_a_file}");
    let mut world = turned_up(&format!(
        r#"dev() {{ echo {both} >&2; work; case $CALL in
            1) echo '{{"error": {{"kind": "timeout", "message": "{both}"}}}}';;
            *) verdict '{{"status": "done", "summary": "{both}"}}';; esac; }}"#
    ));
    world.env.push(("SERVICE_API_TOKEN".into(), exported.into()));
    world.write(".gitignore", ".env\n").commit().write(".env", &format!("DATABASE_PASSWORD={in_a_file}\n"));
    world.configure(&format!("checks.test = 'echo {both}; ! grep -s 2 item-goal-1.txt'"));
    world.run(&["goal", &format!("Log in with {both}")]).exits(1);
    let log = world.read(LOG);
    assert!(log.contains("item-goal-1.txt"), "the check's command is missing:\n{log}");
    assert!(!log.contains(exported) && !log.contains(in_a_file), "{log}");
}

/// A debug build works with what it has read back from the JSON, and logs that. The forge's tests send its jobs.
#[test]
#[cfg(debug_assertions)]
fn every_local_job_and_outcome_goes_through_json() {
    let mut world = World::new("");
    world.env.push(("SHIPWHEEL_LOG".into(), "trace".into()));
    world.configure("[checks]\nlint = '! grep -s turn item-1.txt'\nlint_fix = 'sed -i s/turn// item-1.txt'");
    world.issue(1, "Do it.").run(&["loop", "--lane", "full"]).exits(0);
    let log = world.read(LOG);
    let kinds = "Turn Check Checked LintFix LintFixed Rebase Rebased Stage Staged Land Landed";
    assert_eq!(kinds.split(' ').find(|kind| !log.contains(&format!("sent {{\"{kind}\":"))), None);
}
