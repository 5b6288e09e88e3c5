//! What may keep a commit from being pushed: the pre-push hook, the forge's rules, and SSH.

use shipwheel_testkit::forge::GitHub;
use shipwheel_testkit::on_both_forges;

use super::*;
use crate::commits::DESCRIBED;
use crate::world::executable;

on_both_forges!(
    the_pre_push_hook_judges_what_is_pushed_and_gets_no_login,
    devs_message_and_a_persons_commit_reach_the_merged_commit
);

fn the_pre_push_hook_judges_what_is_pushed_and_gets_no_login(forge: &dyn Forge) {
    let world = project(forge, "dev() { [ $CALL = 1 ] && echo TODO >item-1.txt || echo done >item-1.txt; finished; }");
    let hook = r#"read -r from commit to old; env >"$LOG/env"
        echo "$1 $2 $from $commit $to $old $(git branch --show-current)" >"$LOG/told"
        ! git grep TODO "$commit""#;
    executable(&world.repo.join(".git/hooks/pre-push"), &world.with_log(hook));
    issue(forge, "Do it.");
    world.run(LOOP).exits(0);
    assert_shipped_once(forge, &world);
    assert!(world.prompt("dev", "1", 2).contains("item-1.txt:TODO"));
    let (branch, url) = ("feat/issue-1-add-a-thing", forge.site().remote_url());
    let update = format!("refs/heads/{branch} {} refs/heads/{branch} {}", forge.pulls()[0].head, "0".repeat(40));
    assert_eq!(world.logged("told"), format!("origin {url} {update} {branch}\n"));
    assert!(!world.logged("env").contains(forge.site().token(Person::Owner)));
}

fn devs_message_and_a_persons_commit_reach_the_merged_commit(forge: &dyn Forge) {
    let roles = format!("{DESCRIBED}\ndev() {{ work; described 'feat: add a thing (#1)' 'Unlike #9.'; }}");
    let (world, running, pull) = waiting_for_ci(forge, &roles);
    let pushed = forge.site().inspect(&["log", "-1", "--format=%B", &pull.head]);
    assert!(pushed.starts_with("feat: add a thing (#1)\n") && !pushed.contains("#9"), "{pushed}");
    assert!(forge.site().read(&format!("/pulls/{}", pull.number))["title"].as_str().unwrap().starts_with("feat: add"));
    forge.site().push("feat/issue-1-add-a-thing", "theirs.txt", "A colleague's idea");
    let _ci = forge.script_ci(CI, Box::new(|_| "success"));
    running.finish().exits(0);
    let landed = &forge.site().landed()[0];
    for part in ["feat: add a thing", "\nA colleague's idea\n", "\nCo-authored-by: Test <test@example.invalid>\n"] {
        assert!(landed.contains(part), "{landed}");
    }
    assert_eq!(world.calls_to("dev"), 1);
}

fn with_many_issues(forge: &GitHub) -> World {
    let world = project(forge, "");
    for _ in 0..8 {
        issue(forge, "Do it.");
    }
    world
}

const ONE_AT_A_TIME: &[&str] = &["loop", "--yes", "--json", "--jobs", "1"];

#[test]
fn a_push_that_will_always_be_refused_pauses_the_run() {
    let forge = GitHub::start();
    let world = with_many_issues(&forge);
    forge.refuse_pushes("error: GH007: Your push would publish a private email address.");
    world.run(ONE_AT_A_TIME).exits(3).says("paused: origin refused the push").says("GH007");
    assert!(world.calls_to("dev") <= 3, "{:?}", world.calls());
    forge.accept_pushes();
    world.run(&["loop", "--yes", "1"]).exits(0);
    assert_eq!(world.calls().iter().filter(|call| call.starts_with("dev 1 ")).count(), 1);
}

#[test]
fn a_push_that_is_refused_for_its_files_stops_only_its_item() {
    let forge = GitHub::start();
    let world = project(&forge, "");
    issue(&forge, "Do it.");
    forge.refuse_pushes("error: GH001: Large files detected.");
    let ran = world.run(LOOP).exits(3);
    assert!(reason(&ran.item("1")).contains("GH001") && !ran.stderr.contains("paused"), "{}", ran.stderr);
}

#[test]
fn a_pre_push_hook_that_refuses_everything_costs_no_repair() {
    let forge = GitHub::start();
    let world = with_many_issues(&forge);
    executable(&world.repo.join(".git/hooks/pre-push"), "echo not from here; exit 1");
    world.run(ONE_AT_A_TIME).exits(3).says("refuses even the base: not from here");
    assert!(world.calls_to("dev") <= 3 && !world.calls().iter().any(|call| call == "dev 1 2"), "{:?}", world.calls());
    assert_eq!(forge.site().branches(), ["main"]);
}

#[test]
fn ssh_gets_limits_after_the_users_own_options_and_a_stall_is_an_outage() {
    let forge = GitHub::start();
    let world = project(&forge, "");
    issue(&forge, "Do it.");
    let ssh = world.home.join("bin/ssh");
    executable(
        &ssh,
        &world.with_log(r#"echo "$*" >"$LOG/ssh"; echo 'Timeout, server 127.0.0.1 not responding.' >&2; exit 255"#),
    );
    world.git(&["config", "core.sshCommand", &format!("{} -i key", ssh.display())]);
    world.git(&["remote", "set-url", "origin", "git@127.0.0.1:acme/widgets.git"]);
    world.configure(&format!("{}url = '{}'", forge.site().config(), forge.site().url()));
    world.run(LOOP).exits(2).says("check the network");
    assert!(world.logged("ssh").starts_with("-i key -o ConnectTimeout=30 -o ServerAliveInterval=15"));
    assert_eq!(world.calls(), [""; 0]);
}

#[test]
fn a_message_that_the_pre_push_hook_refuses_is_reworded() {
    let forge = GitHub::start();
    let dev = "dev() { if [ $CALL = 1 ]; then work; described 'WIP thing' Why.; else described 'Add it' Why.; fi; }";
    let world = project(&forge, &format!("{DESCRIBED}\n{dev}"));
    let hook = r#"read -r _ commit _; ! git log -1 --format=%s "$commit" | grep WIP"#;
    executable(&world.repo.join(".git/hooks/pre-push"), hook);
    issue(&forge, "Do it.");
    world.run(LOOP).exits(0);
    assert!(forge.site().landed()[0].starts_with("Add it"));
    assert_eq!((world.calls_to("dev"), world.calls_to("review")), (2, 1));
}

const COMMIT_LOCALLY: &str = "git worktree add -q ../mine feat/issue-1-add-a-thing
    (cd ../mine; echo mine >mine.txt; git add mine.txt; git commit -qm 'Add mine'); git worktree remove ../mine";

#[test]
fn a_local_commit_reaches_a_pull_request_that_is_parked() {
    let forge = GitHub::start();
    let world = project(&forge, "");
    configure(&world, &forge, "mode = 'pr'");
    issue(&forge, "Do it.");
    world.run(LOOP).exits(3);
    world.sh(COMMIT_LOCALLY);
    world.run(LOOP).exits(3);
    assert_eq!(forge.site().inspect(&["show", "feat/issue-1-add-a-thing:mine.txt"]).trim(), "mine");
    assert_eq!((world.calls_to("dev"), world.calls_to("review")), (1, 2));
}

#[test]
fn a_local_commit_made_while_ci_runs_is_merged_too() {
    let forge = GitHub::start();
    let (world, running, _) = waiting_for_ci(&forge, "");
    world.sh(COMMIT_LOCALLY);
    let _ci = forge.script_ci(CI, Box::new(|_| "success"));
    running.finish().exits(0);
    assert_eq!(forge.site().inspect(&["show", "main:mine.txt"]).trim(), "mine");
}

#[test]
fn a_pushed_change_to_a_binary_file_that_dev_has_changed_too_goes_to_dev() {
    let forge = GitHub::start();
    let world = project(&forge, r#"dev() { work; printf "$CALL\\0" >logo.bin; finished; }"#);
    configure(&world, &forge, "mode = 'pr'");
    issue(&forge, "Do it.");
    world.run(LOOP).exits(3);
    let theirs = forge.site().push("feat/issue-1-add-a-thing", "logo.bin", "Their logo");
    world.run(&["steer", "1", "Change the logo."]).exits(0);
    world.run(LOOP).exits(3);
    let prompt = world.prompt("dev", "1", 3);
    assert!(prompt.contains("Files in conflict") && prompt.contains(theirs.trim()), "{prompt}");
}
