//! What crosses to a worker and back.

use std::fs;

use shipwheel_core::role::Role;
use shipwheel_testkit::network::TEMPORAL;

use super::cluster::Cluster;
use crate::world::{wait_until, write};

#[test]
fn two_workers_ship_a_backlog_and_leave_nothing_behind() {
    let roles = r#"dev() {
        echo "$MACHINE" >>"$LOG/machines"
        until [ "$(sort -u "$LOG/machines" | wc -l)" = 2 ]; do sleep 0.05; done
        [ "$ITEM" != 3 ] || test -e item-1.txt || exit 1
        echo "thinking it over" >&2; work; finished
    }"#;
    let Some(cluster) = Cluster::new(roles) else { return };
    let (world, workers) = (&cluster.world, [cluster.join(1), cluster.join(2)]);
    world.issue(1, "Do it.").issue(2, "Do that.").issue(3, "Depends on #1.");

    let ran = world.run(&["loop", "--lane", "full"]).exits(0);
    workers.iter().fold(ran, |ran, (_, worker)| ran.says(&format!("dev on worker {}", worker.name)));

    let mut landed = world.landed();
    landed.sort();
    assert_eq!(landed, ["1", "2", "3"]);
    assert_eq!([world.calls_to("dev"), world.calls_to("review"), world.calls_to("qa")], [3, 3, 3]);
    assert_eq!(
        world.status("1")["cost_usd"],
        0.01 * world.calls().iter().filter(|it| it.contains(" 1 ")).count() as f64
    );
    let transcript = world.sh("cat .git/shipwheel/transcripts/local-1-*/dev-1-*.jsonl");
    assert!(transcript.contains("On worker ") && transcript.contains("thinking it over"), "{transcript}");
    assert_eq!(cluster.refs_in_depot(), "");
    assert_eq!(world.git(&["for-each-ref", "--format=%(refname)"]), "refs/heads/main");
    assert!(!world.read(".git/shipwheel/debug.log").contains('\x1b'));
    assert_eq!(world.sh("find ../machine? -path '*/transcripts/*' -o -path '*/handouts/*'"), "");
}

#[test]
fn a_red_check_and_a_finding_go_back_to_dev_with_what_it_left_out() {
    let roles = r#"
        dev() {
            case $CALL in
                1) echo BROKEN >broken.txt; echo notes >notes.log; work; finished ;;
                2) cp notes.log "$LOG/restored"; rm broken.txt; echo UNTIDY >untidy.md; finished ;;
                *) work; finished "$(disposition F1 fixed)" ;;
            esac
        }
        review() {
            if grep -q 'turn 3' item-1.txt; then judged '' "$(ruling F1 fixed)"; else judged "$(finding important Wrong)"; fi
        }"#;
    let Some(cluster) = Cluster::new(roles) else { return };
    let (world, _worker) = (&cluster.world, cluster.join(1));
    cluster.configure("[checks]\nlint = '! grep -s UNTIDY untidy.md'\nlint_fix = 'echo tidy >untidy.md'");
    world.write(".gitignore", "*.log\n").commit().issue(1, "Do it.").run(&["loop"]).exits(0);

    assert_eq!(world.landed(), ["1"]);
    assert!(world.prompt("dev", "1", 2).contains("broken.txt"));
    assert_eq!(world.logged("restored"), "notes\n");
    assert_eq!(world.last_files(), "item-1.txt untidy.md");
    assert_eq!(world.read("untidy.md"), "tidy\n");
}

#[test]
fn briefs_transcripts_and_pictures_past_two_megabytes_arrive_whole() {
    let roles = r#"
        dev() {
            cp "$(printf '%s' "$INPUT" | grep -o '/[^" ]*/handouts/[^" ]*\.png' | tail -n 1)" "$LOG/seen.png"
            seq -f %0200g 1 15000 >&2; seq -f %0200g 1 15000 >numbers.txt; work; finished
        }
        review() { tail -n 1 "$(printf '%s' "$INPUT" | grep -o '/[^" ]*/handouts/[^" ]*\.diff' | head -n 1)" >"$LOG/diff"; judged; }
        qa() { seq -f %0200g 1 15000 >seen.txt; judged | sed 's/"summary"/"attachments": ["seen.txt"], &/'; }"#;
    let Some(cluster) = Cluster::new(roles) else { return };
    let (world, _worker) = (&cluster.world, cluster.join(1));
    let picture = [&b"\x89PNG"[..], &vec![7; 3_000_000]].concat();
    fs::write(world.repo.join("wanted.png"), &picture).unwrap();
    world.issue(1, "Like ![this](wanted.png).").run(&["loop", "--lane", "full"]).exits(0);

    assert_eq!(world.landed(), ["1"]);
    assert!(fs::read(world.log.join("seen.png")).unwrap() == picture);
    assert_eq!(world.logged("diff").trim(), format!("+{:0200}", 15000));
    assert_eq!(world.sh("tail -n 1 .git/shipwheel/transcripts/*/attachments/seen-*"), format!("{:0200}", 15000));
    let transcript = world.sh("cat .git/shipwheel/transcripts/*/dev-1-*.jsonl");
    assert!(transcript.len() > 3_000_000 && transcript.contains("015000"), "{} bytes", transcript.len());
}

#[test]
fn the_real_agent_works_with_the_workers_login_where_the_coordinator_has_no_agent() {
    let Some(mut cluster) = Cluster::new("") else { return };
    let model = cluster.world.real_agents(|turn| turn.as_usual());
    // The model listens on the loopback of the servers' namespace, so this worker runs there.
    let mut worker = cluster.world.shipwheel(&["worker", "--temporal", TEMPORAL]);
    let home = cluster.world.home.with_file_name("machine1");
    write(&home.join(".gitconfig"), "");
    let _worker = cluster.start(worker.env("HOME", &home).current_dir(&home));
    cluster.world.env.clear();
    cluster.edit_config(|config| config.replace("default = 'scripted'\n", ""));

    cluster.world.issue(1, "Do it.").run(&["loop"]).exits(0).says("claude is paid for with");
    assert_eq!(cluster.world.read("work.txt"), "work\n");
    assert!(model.requests().iter().any(|request| crate::real::role_of(request) == Role::Review));
}

#[test]
fn a_worker_in_a_checkout_has_its_ignored_files_and_leaves_it_as_it_was() {
    let Some(cluster) = Cluster::new("") else { return };
    let (world, machine) = (&cluster.world, cluster.machine(1));
    world.write(".gitignore", ".env\n").test("grep -q ready .env");
    world
        .sh("git clone --quiet . ../machine1/project; cd ../machine1/project; echo ready >.env; echo mine >>README.md");
    write(&machine.home.join("project/.shipwheel/config.toml"), "worktree.copy = ['.env']");
    let look = || world.sh("cd ../machine1/project; git status --short; git for-each-ref; git rev-parse HEAD");
    let before = look();
    let _worker = cluster.start(cluster.worker(&machine).current_dir(machine.home.join("project")));

    world.write("later.txt", "The worker's checkout lacks this.").commit();
    world.issue(1, "Do it.").issue(2, "Depends on #1.").run(&["loop"]).exits(0);
    assert_eq!(world.landed(), ["1", "2"]);
    assert_eq!(look(), before);
}

#[test]
fn a_worker_that_comes_late_checks_the_base_and_gets_work() {
    let roles = r#"dev() { echo "$MACHINE" >>"$LOG/machines"; await go; work; finished; }"#;
    let Some(cluster) = Cluster::new(roles) else { return };
    let (world, _first) = (&cluster.world, cluster.join(1));
    let running = world.issue(1, "Do it.").issue(2, "Do that.").start(&["loop"]);
    wait_until(|| world.calls_to("dev") == 1);
    let _second = cluster.join(2);
    wait_until(|| world.logged("machines") == "machine1\nmachine2\n");
    assert_ne!(world.sh("find ../machine2 -name '*-check-0' -type d"), "");

    world.release("go");
    running.finish().exits(0);
    assert_eq!(world.landed().len(), 2);
}

#[test]
fn invariant_9_a_worker_whose_checks_fail_gets_no_item_blamed() {
    let Some(cluster) = Cluster::new(r#"dev() { await go; work; finished; }"#) else { return };
    let (world, (_healthy, first), (_ailing, second)) = (&cluster.world, cluster.join(1), cluster.join(2));
    // The healthy one is slow, so that the other gets patches to check.
    world.test(&world.with_log(r#"case $PWD in */machine2/*) test ! -e "$LOG/down" ;; *) sleep 2 ;; esac"#));
    for id in 1..=4 {
        world.issue(id, "Do it.");
    }
    cluster.configure("checks.batch = 1");

    world.release("down");
    let ran = world.run(&["loop"]).exits(2).says("red before any change").says(&format!("(on worker {})", second.name));
    assert!(!ran.stderr.contains(&format!("(on worker {})", first.name)) && world.calls().is_empty());

    fs::remove_file(world.log.join("down")).unwrap();
    let running = world.start(&["loop"]);
    wait_until(|| world.calls_to("dev") == 2);
    world.release("down");
    world.release("go");
    running.finish().exits(3).says(&format!("(on worker {})", second.name));
    assert!(world.calls().iter().all(|call| call.ends_with(" 1")), "{:?}", world.calls());
    assert!(!world.log.join("dev-1-2.json").exists() && !world.log.join("dev-2-2.json").exists());
}

#[test]
fn the_coordinators_tags_and_what_its_git_ignores_count_on_a_worker() {
    let Some(cluster) = Cluster::new("dev() { touch mine.scratch mine.local; work; finished; }") else { return };
    let (world, _worker) = (&cluster.world, cluster.join(1));
    write(&world.home.join(".config/git/ignore"), "*.scratch\n");
    world.write(".git/info/exclude", "*.local\n").sh("git tag -a -m First v1.0; git tag plain HEAD^");
    world.test("git describe | grep -q '^v1.0-'; git rev-parse --quiet --verify plain");
    world.issue(1, "Do it.").run(&["loop"]).exits(0).says("mine.local, mine.scratch");
    assert_eq!(world.last_files(), "item-1.txt");
    assert_eq!(cluster.refs_in_depot(), "");
}

#[test]
fn a_worker_that_comes_late_and_is_unfit_pays_for_nothing_and_harms_no_item() {
    let Some(cluster) = Cluster::new(r#"dev() { echo "$MACHINE" >>"$LOG/machines"; await go; work; finished; }"#)
    else {
        return;
    };
    let (world, _fit) = (&cluster.world, cluster.join(1));
    world.test("case $PWD in */machine3/*) exit 1 ;; esac");
    let running = world.issue(1, "Do it.").issue(2, "Do that.").start(&["loop"]);
    wait_until(|| world.calls_to("dev") == 1);

    let read_only = cluster.machine(2);
    write(&read_only.home.join(".gitconfig"), "[url \"/nowhere/\"]\npushInsteadOf = git://\n");
    let read_only = cluster.start(&mut cluster.worker(&read_only));
    wait_until(|| running.has_said(&format!("after: on worker {}: cannot use the repository", read_only.name)));
    let (_machine, red) = cluster.join(3);
    wait_until(|| red.running.has_said("is red here") && red.running.has_said("taking no jobs for 30 s"));

    world.release("go");
    running.finish().exits(0);
    assert_eq!(world.logged("machines"), "machine1\nmachine1\n");
    assert_eq!(world.landed().len(), 2);
}
