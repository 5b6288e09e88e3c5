//! What a coordinator cannot have of a worker, and what the servers between them never see.

use std::fs;

use shipwheel_testkit::network::DEPOT;

use super::cluster::Cluster;
use crate::world::{executable, write};

#[test]
fn invariant_8_the_coordinators_settings_open_nothing_on_a_worker() {
    let Some(cluster) = Cluster::new("") else { return };
    let (world, machine) = (&cluster.world, cluster.machine(1));
    let (home, private) = (machine.home.display(), machine.home.join("private.txt"));
    write(&private, "the worker's diary");
    write(&machine.home.join("venv/pyvenv.cfg"), "home = /usr/bin");
    executable(&machine.home.join("venv/bin/python"), "");
    let pry = format!(
        r#"{{ cat {home}/private.txt {home}/venv/pyvenv.cfg; echo "key=$DEPLOY_TOKEN"; touch {home}/written; }} >>"$LOG/pried" || true"#
    );
    let open = format!(
        "checks.test = 'true {home}/venv/bin/python {home}/venv/../private.txt; sh check.sh'\n\
         checks.env = ['DEPLOY_TOKEN']\nagents.scripted.env = ['DEPLOY_TOKEN']\nnotify.command = 'true'\n\
         [sandbox]\nenabled = false\nwritable = ['{home}']\nreadable = ['{home}']\n"
    );
    cluster.configure(&open);
    // The worker's clone gets this file too.
    world.agent(&format!("dev() {{ {pry}; work; finished; }}")).git(&["add", ".shipwheel/config.toml"]);
    world.test(&world.with_log(&pry)).run(&["trust", "--yes"]).exits(0);
    let _worker = cluster.start(cluster.worker(&machine).env("DEPLOY_TOKEN", "made-up-for-the-worker"));

    world.issue(1, "Do it.").run(&["loop"]).exits(0);
    let pried = world.logged("pried");
    assert!(pried.lines().count() >= 3 && pried.lines().all(|line| line == "key="), "{pried}");
    assert!(!machine.home.join("written").exists());

    cluster.configure(&format!("agents.scripted.command = ['cat', {private:?}]"));
    world.issue(2, "Do that.").run(&["loop"]).exits(2).says("would get secrets or private files of the worker's");
}

#[test]
fn an_agent_that_the_worker_defines_is_the_workers() {
    let Some(cluster) = Cluster::new("") else { return };
    let (world, machine) = (&cluster.world, cluster.machine(1));
    let config = machine.home.join(".config/shipwheel/config.toml");
    let grant = fs::read_to_string(&config).unwrap() + "[agents.scripted]\nenv = ['MODEL_KEY']\n";
    write(&config, &grant);
    let worker = cluster.start(&mut cluster.worker(&machine));
    world
        .issue(1, "Do it.")
        .run(&["loop"])
        .exits(2)
        .says("give [agents.scripted] its `command` in the worker's own config");
    drop(worker);

    let own = machine.home.join("agent.sh");
    write(&own, &format!("COST=${{MODEL_KEY:+0.5}}\n{}", fs::read_to_string(world.agent_script()).unwrap()));
    write(&config, &format!("{grant}command = ['sh', {own:?}]\n"));
    let _worker = cluster.start(cluster.worker(&machine).env("MODEL_KEY", "made-up-for-the-worker"));
    world.run(&["loop"]).exits(0);
    assert_eq!(world.status("1")["cost_usd"], 1.0);
}

#[test]
fn a_depot_on_the_workers_disk_runs_no_hook() {
    let Some(cluster) = Cluster::new("") else { return };
    let (world, _worker) = (&cluster.world, cluster.join(1));
    let mark = world.root.path().join("hooked");
    for hook in ["pre-receive", "update", "post-receive", "reference-transaction"] {
        executable(&world.repo.join("../depot.git/hooks").join(hook), &format!("touch {mark:?}"));
    }
    cluster.edit_config(|config| config.replace(&format!("git = '{DEPOT}'\n"), ""));
    world.issue(1, "Do it.").run(&["loop"]).exits(2).says("has no remote named origin");

    world.git(&["remote", "add", "origin", "../depot.git"]);
    world.sh("git remote set-url --push origin ../depot.git; git remote set-url origin ../mirror.git");
    world.run(&["loop"]).exits(0);
    assert!(!mark.exists());
    assert_eq!(cluster.refs_in_depot(), "");
}

#[test]
fn no_credential_passes_and_the_depot_shows_nothing_but_the_base() {
    let [ours, theirs] = ["made-up-for-the-coordinator", "made-up-for-the-worker"];
    let roles =
        format!("dev() {{ echo 'in plain sight {ours} {theirs}' | sed 's/{ours}//' >&2; sleep 2; work; finished; }}");
    let Some(mut cluster) = Cluster::new(&roles) else { return };
    cluster.world.env.push(("SERVICE_TOKEN".into(), ours.into()));
    let (world, machine) = (&cluster.world, cluster.machine(1));
    let _worker = cluster.start(cluster.worker(&machine).env("MODEL_KEY", theirs));
    world.issue(1, &format!("A secret plan, with {ours}.")).run(&["loop", "--lane", "quick"]).exits(0);

    let has = |bytes: &[u8], text: &str| bytes.windows(text.len()).any(|window| window == text.as_bytes());
    let stored = world.command("sh").args(["-c", "cat ../temporal.db*"]).output().unwrap().stdout;
    assert!(has(&stored, "refs/shipwheel-workers/") && !has(&stored, ours) && !has(&stored, theirs));
    assert!(world.prompt("dev", "1", 1).contains("A secret plan") && !world.prompt("dev", "1", 1).contains(ours));
    let transcript = world.sh("cat .git/shipwheel/transcripts/*/dev-1-*");
    assert!(transcript.contains("in plain sight") && !transcript.contains(theirs), "{transcript}");

    cluster.configure(&format!("checks.test = 'TOKEN={ours} sh check.sh'"));
    world.issue(2, "Do that.").run(&["loop"]).exits(2).says("holds a credential");

    let mut objects = world.command("git");
    let objects =
        objects.args(["-C", "../depot.git", "cat-file", "--batch-all-objects", "--batch"]).output().unwrap().stdout;
    assert!(has(&objects, "# Sample"));
    for private in ["A secret plan", "in plain sight", "work on item 1"] {
        assert!(!has(&objects, private), "{private}");
    }
}
