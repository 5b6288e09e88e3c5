//! Runs in which nothing goes wrong but CI.

use std::sync::{Arc, Mutex};

use shipwheel_testkit::on_both_forges;

use super::*;

on_both_forges!(
    the_eight_issue_graph_ships_under_protection_with_ci_failing_once,
    nothing_is_changed_or_spent_before_the_plan_is_confirmed,
    waiting_for_ci_holds_no_slot_and_green_on_an_older_commit_is_not_green,
    ci_goes_back_to_dev_twice_at_most,
    a_goal_lands_by_pull_request_without_the_users_unpushed_commits,
    strangers_give_no_orders_and_a_models_text_closes_nothing,
    watching_takes_a_new_issue_and_finishes_it_once_approved,
    labels_narrow_the_run_and_a_rejected_or_foreign_prerequisite_blocks,
);

fn the_eight_issue_graph_ships_under_protection_with_ci_failing_once(forge: &dyn Forge) {
    let graph: [&[u64]; 8] = [&[], &[1], &[1, 2], &[1, 2, 3], &[1, 2, 3], &[3], &[3], &[1, 2, 3, 4, 5, 6, 7]];
    let world = project(forge, "");
    forge.protect(&Protection { checks: vec![CI], up_to_date: true, approvals: 0 });
    for prerequisites in graph {
        issue(forge, &prerequisites.iter().map(|number| format!("Depends on #{number}\n")).collect::<String>());
    }
    let (green, mut has_failed) = (Arc::new(Mutex::new(Vec::new())), false);
    let passed = green.clone();
    let verdict = move |pull: &Pull| {
        if pull.body.starts_with("Closes #3\n") && !std::mem::replace(&mut has_failed, true) {
            return "failure";
        }
        passed.lock().unwrap().push(pull.head.clone());
        "success"
    };
    let _ci = forge.script_ci(CI, Box::new(verdict));
    world.run(LOOP).exits(0);

    let order: Vec<u64> = merged(forge).iter().map(|id| id.parse().unwrap()).collect();
    assert_eq!(order.len(), 8);
    for (at, number) in order.iter().enumerate() {
        assert!(graph[*number as usize - 1].iter().all(|first| order[..at].contains(first)), "{order:?}");
        assert_eq!((forge.comments(*number).len(), forge.is_open(*number)), (1, false));
    }
    let (pulls, site) = (forge.pulls(), forge.site());
    assert_eq!(pulls.iter().filter(|pull| pull.merged && pull.body.contains("Review: passed")).count(), 8);
    assert_eq!((pulls.len(), site.branches()), (8, vec!["main".to_owned()]));
    let trees: Vec<_> =
        pulls.iter().map(|pull| world.git(&["rev-parse", &format!("{}^{{tree}}", pull.head)])).collect();
    assert!(site.inspect(&["log", "-8", "--format=%T", "main"]).lines().all(|tree| trees.iter().any(|it| it == tree)));
    assert!(pulls.iter().all(|pull| green.lock().unwrap().contains(&pull.head)));
    assert!(world.prompt("dev", "3", 2).contains("build says failure"));
    assert_eq!(world.calls().iter().filter(|call| call.starts_with("review 3 ")).count(), 2);
    assert_eq!(world.git(&["rev-parse", "main"]), site.inspect(&["rev-parse", "main"]));
    assert_eq!(world.git(&["branch", "--all", "--format=%(refname:short)"]), "main\norigin/main");

    site.proxy.take_requests();
    world.run(&["loop"]).exits(0);
    assert_eq!(site.proxy.take_requests().iter().find(|request| request.contains("/pulls")), None);
}

fn nothing_is_changed_or_spent_before_the_plan_is_confirmed(forge: &dyn Forge) {
    let mut world = project(forge, "");
    world.configure("");
    issue(forge, "Do it.");
    let (kind, proxy) = (forge.site().kind, &forge.site().proxy);
    proxy.take_requests();
    world.run(&["loop"]).exits(0).says("no issues");
    assert_eq!(proxy.take_requests(), [""; 0]);
    let plan = world.run(&["loop", "--tracker", kind, "--dry-run", "--json"]).exits(0);
    assert_eq!(plan.item("1")["branch"], "feat/issue-1-add-a-thing");
    world.run(&["loop", "--tracker", kind]).exits(2).says("Add a thing").says("--yes");
    world.run(&["loop", "--tracker", kind, "--yes", "99"]).exits(2).says("99 does not exist");
    world.env.extend(forge.site().env(Person::Stranger));
    world.run(&["loop", "--tracker", kind, "--yes"]).exits(2).says("cannot push");
    world.env.clear();
    world.run(&["loop", "--tracker", kind, "--yes"]).exits(2).says("no token");
    assert!(proxy.take_requests().iter().all(|request| request.starts_with("GET ")));
    assert_eq!(world.calls(), [""; 0]);
}

fn waiting_for_ci_holds_no_slot_and_green_on_an_older_commit_is_not_green(forge: &dyn Forge) {
    let world = project(forge, "");
    require_ci(forge);
    for body in ["First.", "Depends on #1", "Apart."] {
        issue(forge, body);
    }
    let running = world.start(&["loop", "--yes", "--jobs", "1"]);
    let (first, apart) = (await_pull(forge, 1, ""), await_pull(forge, 3, ""));
    wait_until(|| world.calls().contains(&"review 2 1".into()));
    forge.post_status(&apart.head, CI, "success");
    wait_until(|| merged(forge) == ["3"]);

    forge.post_status(&first.head, CI, "success");
    let updated = await_pull(forge, 1, &first.head);
    wait_until(|| world.status("1")["phase"] == "ci");
    assert_eq!((updated.number, merged(forge)), (first.number, vec!["3".to_owned()]));
    let _ci = forge.script_ci(CI, Box::new(|_| "success"));
    running.finish().exits(0);
    assert_eq!(merged(forge), ["3", "1", "2"]);
    assert_eq!(world.calls().len(), 6);
}

/// Dev's first answer is that nothing needs fixing, which earns the same work another run of CI.
fn ci_goes_back_to_dev_twice_at_most(forge: &dyn Forge) {
    let world = project(forge, "dev() { [ $CALL = 2 ] || work; finished; }");
    require_ci(forge);
    issue(forge, "Do it.");
    let runs = Arc::new(Mutex::new(0));
    let counted = runs.clone();
    let verdict = move |_: &Pull| {
        *counted.lock().unwrap() += 1;
        "failure"
    };
    let _ci = forge.script_ci(CI, Box::new(verdict));
    let item = world.run(LOOP).exits(1).item("1");
    assert!(reason(&item).starts_with("ci_failure after 2 repairs"), "{item}");
    assert_eq!(world.run(&["stats", "--json"]).exits(0).json()["escaped"]["ci"], 3);
    assert_eq!(world.calls()[..5], ["dev 1 1", "review 1 1", "dev 1 1", "dev 1 1", "review 1 1"]);
    assert_eq!((*runs.lock().unwrap(), merged(forge).len(), forge.is_open(1)), (3, 0, true));
}

fn a_goal_lands_by_pull_request_without_the_users_unpushed_commits(forge: &dyn Forge) {
    let world = project(forge, r#"dev() { env >"$LOG/env"; work; finished; }"#);
    forge.site().push("main", "theirs.txt", "By a colleague");
    forge.site().push("feat/goal-1-fix-it", "other.txt", "Something else of the same name");
    let mine = world.write("private.txt", "mine").commit().git(&["rev-parse", "main"]);
    world.run(&["goal", "Fix it"]).exits(2).says("--yes");
    world.run(&["goal", "Fix it", "--yes"]).exits(0);
    let files = forge.site().inspect(&["ls-tree", "--name-only", "main"]);
    assert_eq!(files, "README.md\ncheck.sh\ngreeting.txt\nitem-goal-1.txt\ntests\ntheirs.txt");
    assert_eq!(
        forge.site().inspect(&["log", "-1", "--format=%s", "feat/goal-1-fix-it"]),
        "Something else of the same name"
    );
    assert_eq!((world.git(&["rev-parse", "main"]), forge.pulls().len()), (mine, 1));
    assert!(!std::fs::read_to_string(world.log.join("env")).unwrap().contains(forge.site().token(Person::Owner)));
}

fn strangers_give_no_orders_and_a_models_text_closes_nothing(forge: &dyn Forge) {
    let token = forge.site().token(Person::Owner);
    let summary = format!("Fixes #2, thanks @writer [skip ci] {token}");
    let world =
        project(forge, &format!(r#"dev() {{ work; verdict '{{"status": "done", "summary": "{summary}"}}'; }}"#));
    forge.allow_only_merge_commits();
    issue(forge, "Do it.");
    forge.create_issue(Person::Stranger, "Mine too", "Please.");
    forge.comment(Person::Writer, 1, "Use tabs");
    forge.comment(Person::Stranger, 1, "Use emoji");
    world.run(LOOP).exits(0);
    let brief = world.prompt("dev", "1", 1);
    assert!(brief.contains("Use tabs") && !brief.contains("Use emoji"), "{brief}");
    let posted = [forge.pulls()[0].body.clone(), forge.comments(1).concat(), forge.site().inspect(&["log", "main"])];
    for live in ["#2", " @writer", "[skip ci]", token] {
        assert!(posted.iter().all(|text| !text.contains(live)), "{live} in {posted:?}");
    }
    assert_eq!((merged(forge), forge.is_open(2)), (vec!["1".to_owned()], true));
    world.run(&["loop", "--yes", "#2"]).exits(0);
    assert_eq!(merged(forge), ["1", "2"]);
}

fn watching_takes_a_new_issue_and_finishes_it_once_approved(forge: &dyn Forge) {
    let world = project(forge, "");
    forge.protect(&Protection { approvals: 1, ..Protection::default() });
    world.run(&["loop", "--watch"]).exits(2).says("--yes");
    forge.site().proxy.take_requests();
    let running = world.start(&["loop", "--watch", "--yes", "--json"]);
    wait_until(|| forge.site().proxy.take_requests().iter().any(|request| request.contains("git-receive-pack")));
    issue(forge, "Do it.");
    let pull = await_pull(forge, 1, "");
    wait_until(|| world.status("1")["status"] == "waiting");
    forge.approve(pull.number);
    wait_until(|| world.status("1")["status"] == "shipped");
    world.run(&["stop"]).exits(0);
    assert_eq!(running.finish().exits(130).item("1")["status"], "shipped");
    assert_shipped_once(forge, &world);
}

fn labels_narrow_the_run_and_a_rejected_or_foreign_prerequisite_blocks(forge: &dyn Forge) {
    let (world, elsewhere) = (project(forge, ""), forge.foreign_issue(true));
    forge.close_as_not_planned(issue(forge, "Rejected."));
    issue(forge, "Not labelled.");
    for body in ["Depends on #1".to_owned(), format!("Blocked by {elsewhere}")] {
        forge.add_label(issue(forge, &body), "tonight");
    }
    let ran = world.run(&["loop", "--json", "--label", "tonight"]).exits(1);
    assert_eq!(ran.json()["items"].as_array().unwrap().len(), 2);
    assert!(reason(&ran.item("3")).ends_with("closed as not planned"), "{}", ran.stdout);
    assert!(reason(&ran.item("4")).contains(&elsewhere), "{}", ran.stdout);
    assert_eq!(world.calls(), [""; 0]);
}
