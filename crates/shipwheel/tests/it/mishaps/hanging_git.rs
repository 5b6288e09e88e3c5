//! Git calls a program of the user's, and that never returns.

use std::fs;
use std::path::Path;

use crate::world::{World, executable, wait_until};

const FILTER: &str = "echo 'item-*.txt filter=slow' >.gitattributes; git add .gitattributes; git commit -qm Filter";

/// Where git hangs, how the repository is set up for that, and the agents. Each hangs while `$LOG/hang` exists.
fn cases() -> [(&'static str, String, &'static str); 4] {
    let at_review = r#"review() { [ -e "$LOG/hung" ] || touch "$LOG/hang"; judged; }"#;
    [
        (
            "checking out the base",
            format!(
                "touch item-0.txt; git add item-0.txt; {FILTER}; git config filter.slow.smudge '~/hang cat'; touch ../log/hang"
            ),
            "",
        ),
        (
            "collecting dev's edits",
            format!("{FILTER}; git config filter.slow.clean '~/hang cat'"),
            r#"dev() { work; [ -e "$LOG/hung" ] || touch "$LOG/hang"; finished; }"#,
        ),
        ("landing", format!("{FILTER}; git config filter.slow.smudge '~/hang cat'"), at_review),
        (
            "signing",
            r#"ssh-keygen -qt ed25519 -N '' -f ~/key; printf '#!/bin/sh\nexec ~/hang ssh-keygen "$@"\n' >~/sign
            chmod +x ~/sign; git config gpg.ssh.program ~/sign; git config gpg.format ssh
            git config user.signingKey ~/key; git config commit.gpgSign true"#
                .into(),
            at_review,
        ),
    ]
}

fn hanging(set_up: &str, roles: &str) -> World {
    let world = World::new(roles);
    let hang = r#"if [ -e "$LOG/hang" ]; then echo $$ >>"$LOG/hung"; fi
        while [ -e "$LOG/hang" ]; do sleep 0.1; done
        exec "$@""#;
    executable(&world.home.join("hang"), &world.with_log(hang));
    world.issue(1, "Do it.").sh(set_up);
    world
}

/// No process or lock is left, and once git works again so does the run, with what dev wrote.
fn assert_recovers(world: &World, case: &str) {
    let hung = world.logged("hung");
    assert!(!hung.is_empty(), "{case}: nothing hung");
    wait_until(|| hung.lines().all(|process| Path::new("/proc").join(process).join("cwd").read_link().is_err()));
    assert!(!world.repo.join(".git/index.lock").exists(), "{case}");
    fs::remove_file(world.log.join("hang")).unwrap();
    world.configure("").run(&["loop"]).exits(0);
    assert_eq!(world.landed(), ["1"], "{case}");
    assert!(world.read("item-1.txt").starts_with("work on item 1, turn 1\n"), "{case}");
}

/// The cases run side by side, since each has to wait out the deadline.
fn for_each_case(scenario: impl Fn(&World, &str) + Sync) {
    std::thread::scope(|scope| {
        for (case, set_up, roles) in cases() {
            let thread = std::thread::Builder::new().name(case.into());
            let scenario = &scenario;
            thread.spawn_scoped(scope, move || scenario(&hanging(&set_up, roles), case)).unwrap();
        }
    });
}

#[test]
fn invariant_7_a_call_to_git_that_hangs_is_ended_at_the_deadline() {
    for_each_case(|world, case| {
        let ran = world.configure("limits.check_timeout = '5s'").run(&["loop"]);
        world.assert_no_item_failed(&ran);
        assert_ne!(ran.says("git").says("limits.check_timeout").code, Some(0), "{case}");
        assert!(world.calls_to("dev") <= 1, "{case}: {:?}", world.calls());
        assert_recovers(world, case);
    });
}

#[test]
fn invariant_7_stop_ends_a_call_to_git_that_hangs() {
    for_each_case(|world, case| {
        let running = world.start(&["loop"]);
        wait_until(|| !world.logged("hung").is_empty());
        world.run(&["stop"]).exits(0);
        running.finish().exits(130);
        assert_recovers(world, case);
    });
}

#[test]
fn a_landing_that_a_filter_cuts_short_is_finished_by_the_next_run() {
    for trouble in ["exec sleep 60", "exit 1"] {
        let world = World::new(
            r#"dev() { for file in a.dat new.dat z.dat; do echo Dev >$file; done; rm gone.dat
                ln -s a.dat link; rm README.md; mkdir README.md; touch README.md/file; finished; }
            review() { touch "$LOG/trouble"; judged; }"#,
        );
        let smudge = format!(r#"[ "$1" != z.dat ] || [ ! -e "$LOG/trouble" ] || {trouble}; exec tr a-z A-Z"#);
        executable(&world.home.join("smudge"), &world.with_log(&smudge));
        world.sh("echo '*.dat filter=shout' >.gitattributes; for file in a gone z; do echo OLD >$file.dat; done
            git config filter.shout.smudge '~/smudge %f'; git config filter.shout.clean 'tr A-Z a-z'
            git config filter.shout.required true; git add .; git commit -qm Filter");
        let ran = world.configure("limits.check_timeout = '5s'").issue(1, "Do it.").run(&["loop"]);
        assert_eq!(world.read("a.dat"), "DEV\n", "{trouble}: it was not cut short\n{}", ran.stderr);
        assert!(!ran.exits(3).says("could not be fast-forwarded").stdout.contains("your uncommitted"), "{trouble}");
        fs::remove_file(world.log.join("trouble")).unwrap();
        world.run(&["loop"]).exits(0);
        assert_eq!(
            world.sh("cat *.dat | xargs; git status --porcelain -- . ':!.shipwheel'"),
            "DEV DEV DEV",
            "{trouble}"
        );
    }
}
