use std::collections::BTreeSet;

use super::{Ui, held, hostile};
use crate::world::{World, wait_until};

#[test]
fn an_empty_project_says_what_to_do_and_the_page_then_follows_its_first_run() {
    let world = World::new("dev() { work; await go; finished; }");
    let ui = Ui::start(&world, &[]);
    ui.page("/").shows(&["No items yet", "shipwheel loop", "Not running"]);
    ui.page("/timeline").shows(&["Nothing has run yet"]);
    ui.page("/memory").shows(&["No lessons yet"]);
    ui.page("/trends").shows(&["Nothing to plot yet"]);
    assert!(!world.repo.join(".git/shipwheel").exists());

    let running = world.issue(1, "Do it.").start(&["loop"]);
    wait_until(|| ui.page("/").body.contains("dev, round 1"));
    ui.page("/timeline").shows(&["Running", "still running"]);
    world.release("go");
    running.finish().exits(0);
    let page = ui.page("/").shows(&["1 of 1 shipped"]);
    let version = page.head.lines().find_map(|line| line.strip_prefix("ETag: ")).unwrap();
    ui.send(&format!("GET {}", ui.home()), &[&format!("If-None-Match: {version}")], "").is(304);
}

#[test]
fn an_item_of_two_rounds_is_told_in_full() {
    let world = World::new(
        r#"predict() { verdict '{"predictions": [{"category": "logic", "text": "Bounds slip.", "lesson": "bounds"}]}'; }
           found() { finding important 'Off by one' | sed 's/}$/, "prediction": "P1"}/'; }
           review() { if [ $ROUND = 1 ]; then judged "$(found)"; else judged "" "$(ruling F1 fixed)"; fi; }"#,
    );
    world.write(".shipwheel/memory/bounds.md", "Ranges here include their end.\n");
    world.issue(1, "Count **well**.").run(&["loop", "--lane", "full"]).exits(0);
    let ui = Ui::start(&world, &[]);
    let rounds = ui.item(1, "").shows(&["Round 2", "blocked by F1", "Off by one", "Bounds slip.", "came true: F1"]);
    let code = rounds.shows(&["item-1.txt:1", "work on item 1, turn 1"]).body;
    assert!(!code.contains("turn 2"), "the code is shown as it was when the finding was raised");
    let told = ui.item(1, "").shows(&["by scripted in round 2", "The code shows it."]);
    let second = ui.get(&told.link("round=2")).shows(&["1 file", "+1 −0", "+work on item 1, turn 2"]);
    assert!(!second.body.contains("good\"><td></td><td>1<"), "the first round's line is no part of the second");
    let linked = ui.get(ui.item(1, "documents").link("document=review").split('#').next().unwrap());
    assert!(linked.body.contains("id=\"document-review\" open"));
    ui.item(1, "task").shows(&["Count well."]);
    ui.item(1, "diff").shows(&["item-1.txt", "+work on item 1, turn 2"]);
    ui.item(1, "documents").shows(&["implementation", "test report", "Off by one"]);
    ui.get(&ui.item(1, "transcripts").link("review-2")).shows(&["The code shows it."]);
    ui.item(1, "log").shows(&["review blocked: F1", "shipped as"]);
    ui.page("/timeline").shows(&["dev · scripted", "qa · scripted"]);
    ui.page("/memory").shows(&["Ranges here include their end.", "1/1 (100%) of its predictions hit"]);
    ui.page("/trends").shows(&["Hit rate", "100% overall (1/1)", "2.0 overall (2/1)", "with a lesson"]);
}

#[test]
fn the_transcripts_of_the_real_agents_read_as_conversations() {
    for agent in ["claude", "codex"] {
        let mut world = World::new("");
        let _model = world.real_agents(|turn| turn.as_usual());
        world.configure(&format!("roles.default = '{agent}'")).issue(1, "Do it.").run(&["loop"]).exits(0);
        let page = Ui::start(&world, &[]).item(1, "transcripts");
        let page = page.shows(&["Bash", "echo work &gt;&gt;work.txt", "of output", "Answer", "summary"]);
        assert!(!page.body.contains("&quot;type&quot;"), "an event of {agent} is shown raw: {}", page.body);
    }
}

#[test]
fn a_feature_shows_its_plans_and_a_failed_item_what_to_do() {
    let world = World::new(r#"dev() { verdict '{"status": "blocked", "summary": "No format is named."}'; }"#);
    world.write("docs/development/export/requirements.md", "# Export\n\nRows leave as a file.\n");
    world.write("docs/development/export/design.md", "# Design\n\nStream them.\n").run(&["ship", "export"]).exits(1);
    let page = Ui::start(&world, &[]).item("export", "documents");
    let page = page.shows(&["Rows leave as a file.", "Stream them.", "No format is named.", "shipwheel retry export"]);
    assert!(!page.body.contains("markdownlint"));
}

#[test]
fn a_change_that_has_not_landed_shows_its_held_paths() {
    let world = held();
    Ui::start(&world, &[]).item(1, "diff").shows(&["CLAUDE.mdheld path", "+Be brief."]);
}

#[test]
fn hostile_text_is_text_on_every_page_that_a_link_leads_to() {
    let world = hostile();
    let ui = Ui::start(&world, &[]);
    let (mut seen, mut links, mut quoting) = (BTreeSet::new(), vec![ui.home()], 0);
    while let Some(link) = links.pop() {
        if !seen.insert(link.clone()) {
            continue;
        }
        assert!(link.starts_with('/') && !link.contains("planted"), "{link}");
        let page = ui.get(&link).is(200);
        for markup in ["<img src=/", "<img src=x", "<img src=\"/planted", "<script>", "<div onclick", "role=\"alert\""]
        {
            assert!(!page.body.contains(markup), "{markup} in {link}");
        }
        quoting += usize::from(page.body.contains("&lt;script&gt;"));
        links.extend(page.values("href=\"").iter().filter_map(|link| {
            Some(link.split_once('#').map_or(&**link, |(page, _)| page).to_owned()).filter(|link| !link.is_empty())
        }));
    }
    assert!(quoting > 12, "{quoting} of {seen:#?}");
}

#[test]
fn a_thousand_items_are_paged_found_and_all_in_the_graph() {
    let world = World::new("");
    for id in 1..=1000 {
        world.issue(id, &if id > 1 { format!("Depends on: #{}", id / 2) } else { String::new() });
    }
    let ui = Ui::start(&world, &[]);
    let first = ui.page("/").shows(&["0 of 1000 shipped", "1–100 of 1000", "20 of 1000 items"]);
    ui.get(&first.link("page=10")).shows(&["901–1000 of 1000"]);
    assert_eq!(ui.get(&format!("{}&q=ISSUE+777", ui.home())).body.matches("class=\"item\"").count(), 1);
    let graph = ui.page("/graph").body;
    assert_eq!((graph.matches("class=\"node").count(), graph.matches("class=\"edge").count()), (1000, 999));
}

#[test]
fn the_overview_opens_with_the_report_and_the_warnings() {
    let world = World::new(
        r#"dev() { work; verdict '{"status": "done", "summary": "Done.", "notes": {"deviations": ["Kept **both** names."]}}'; }"#,
    );
    world.issue(1, "Do it.").run(&["loop"]).exits(0);
    world.issue(2, "Do it.").issue(3, "Depends on: #4").issue(4, "Depends on: #3").run(&["loop"]).exits(1);
    world.write("CLAUDE.md", "The entry point is `src/gone.rs`.\n");
    let ui = Ui::start(&world, &[]);
    let page = ui.page("/").shows(&["Needs you", "Shipped in the last run", "Issue 1 · earlier", "src/gone.rs"]);
    assert_eq!(page.body.matches("Kept <strong>both</strong> names.").count(), 1);
    let graph = ui.page("/graph").shows(&["closes a cycle"]).body;
    assert_eq!([graph.matches("class=\"edge").count(), graph.matches("class=\"cycle").count()], [1, 1]);
}

#[test]
fn a_finding_that_is_raised_again_shows_its_new_place_and_author() {
    let world = World::new(
        r#"review() { if [ $ROUND = 1 ]; then judged "$(finding important Slips)"; else judged "" "$(ruling F1 fixed)"; fi; }
           qa() { judged "$(finding important Slips item-1.txt 'turn 2')"; }"#,
    );
    world.configure("gate.max_rounds = 2").issue(1, "Do it.").run(&["loop", "--lane", "full"]).exits(1);
    let page = Ui::start(&world, &[]).item(1, "").shows(&["raised again by QA in round 2", "item-1.txt:2"]).body;
    let places = ["Open findings", "id=\"round-1\"", "id=\"round-2\""].map(|part| page.find(part).unwrap());
    assert!(places.is_sorted(), "{places:?}");
}

#[test]
fn the_timeline_tells_a_stopped_turn_and_a_killed_run() {
    let world = World::new("dev() { await never; }");
    let running = world.issue(1, "Do it.").start(&["loop"]);
    wait_until(|| world.calls_to("dev") == 1);
    world.run(&["steer", "1", "Use tabs."]).exits(0);
    wait_until(|| world.calls_to("dev") == 2);
    drop(running);
    let ui = Ui::start(&world, &[]);
    wait_until(|| ui.page("/").body.contains("Not running"));
    let page =
        ui.page("/timeline").shows(&["ended without a result", "killed some time after", "until the run was killed"]);
    assert!(page.body.contains("step-rebase") && !page.body.contains("step-land"));
}

#[test]
fn what_qa_kept_is_served_and_no_other_file() {
    let world = World::new(
        r#"qa() { echo '<b>It ran</b>' >run.log; verdict '{"findings": [], "attachments": ["run.log"]}'; }"#,
    );
    world.issue(1, "Do it.").run(&["loop", "--lane", "full"]).exits(0);
    let ui = Ui::start(&world, &[]);
    let link = ui.page("/").link("/attachment");
    assert!(ui.get(&link).is(200).shows(&["It ran"]).head.contains("text/plain"));
    ui.get(&link.replace("name=", "name=../attachments/")).is(404);
}

#[test]
fn a_landing_that_met_a_conflict_is_drawn_as_a_rebase() {
    let world = crate::morning::conflicted();
    let page = Ui::start(&world, &[]).page("/timeline").body;
    let (rebase, dev) = (page.find("<title>rebase").unwrap(), page.find("<title>dev").unwrap());
    assert!(rebase < dev && !page[..dev].contains("<title>land") && !page[..dev].contains("<title>stage"), "{page}");
}
