use serde_json::json;
use shipwheel_trackers::dependencies::Repository;
use shipwheel_trackers::local;

use super::{Checkout, assert_blocked, plan};

#[test]
fn a_status_means_the_same_in_every_format() {
    let kinds = [
        ("", &["open", "To Do", "in_progress", "ready-for-agent", "Approved", "进行中"][..]),
        (" done", &["done", "Completed", "merged in #7"]),
        (" withdrawn", &["blocked", "needs-info", "ready-for-human", "In Review", "Ready for Review", "cancelled"]),
        (" blocked", &["frobbed", "closed beta", "open question"]),
    ];
    for (standing, status) in kinds.iter().flat_map(|(standing, all)| all.iter().map(move |it| (standing, it))) {
        let issue = json!({"id": 1, "title": "A", "status": status});
        let files = [
            ("front/1.md", format!("---\nstatus: '{status}'\n---\n# A")),
            ("line/1.md", format!("# A\n\n**Status:** {status}")),
            ("prd/prd.json", json!({"userStories": [issue]}).to_string()),
            ("beads/issues.jsonl", issue.to_string()),
            ("master/tasks.json", json!({"tasks": [issue]}).to_string()),
        ];
        for (path, text) in files {
            let backlog = Checkout::with(&[(path, &text)]).load_from(path.split('/').next().unwrap()).unwrap();
            assert_eq!(plan(&backlog), [format!("1{standing}")], "{status} in {path}");
            let reason = format!("{:?}", backlog.tasks[0].standing);
            assert!(["", " done"].contains(standing) || reason.contains(&status.to_lowercase()), "{reason}");
        }
    }
}

#[test]
fn a_status_in_a_file_counts_in_a_clone_of_a_forges_repository() {
    let checkout = Checkout::with_issues(&[("1.md", "---\nstatus: done\n---\n# A")]);
    let origin = Repository::at("git@github.com:acme/widgets.git");
    assert_eq!(plan(&local::load_of(checkout.0.path(), None, origin.as_ref()).unwrap()), ["1 done"]);
}

#[test]
fn a_remark_that_looks_like_a_status_runs_with_a_warning() {
    let backlog = Checkout::with_issues(&[("1.md", "# A\n\nStatus: 500"), ("2.md", "# B\n\nState: signed out")]).load();
    assert_eq!(plan(&backlog), ["1", "2"]);
    assert!(backlog.warnings[0].contains("`500`") && backlog.warnings[1].contains("`signed out`"));
}

#[test]
fn a_story_whose_status_and_passes_disagree_is_not_guessed_at() {
    let prd = json!({"userStories": [
        {"id": 1, "title": "A", "status": "pending", "passes": true},
        {"id": 2, "title": "B", "completed": true},
        {"id": 3, "title": "C", "status": "done", "passes": false},
    ]});
    let backlog = Checkout::with(&[("prd.json", &prd.to_string())]).load_from("prd.json").unwrap();
    assert_eq!(plan(&backlog)[..2], ["1 done", "2 done"]);
    assert_blocked(&backlog.tasks[2], "`passes` is false");
}

#[test]
fn a_boards_first_column_is_open_and_its_last_is_done() {
    for (config, status, expected) in [
        ("statuses: [\"À faire\", \"En cours\", \"Livré\"]", "livré", "1 done"),
        ("statuses:\n  - À faire\n  - En cours\n  - Livré", "À faire", "1"),
        ("statuses: [À faire, En cours, Livré]", "En cours", "1 blocked"),
        ("statuses: [To Do, Review, Accepted]", "Accepted", "1 done"),
        ("statuses: [To Do, Done, Wontfix]", "Wontfix", "1 withdrawn"),
        ("statuses: [To Do, Done, Blocked]", "Blocked", "1 withdrawn"),
    ] {
        let task = format!("---\nstatus: {status}\n---\n# A");
        let checkout = Checkout::with(&[("backlog/config.yml", config), ("backlog/tasks/task-1 - A.md", &task)]);
        assert_eq!(plan(&checkout.load_from("backlog").unwrap()), [expected], "{status} of {config}");
    }
}

#[test]
fn no_mark_is_dropped_or_taken_for_open() {
    let list = "- [✔️] A\n- [blocked] B\n- [~] C\n- [?] D\n- [-] E\n- [1] A footnote\n- [a link](a.md)\n";
    let backlog = Checkout::with(&[("TODO.md", list)]).load_from("TODO.md").unwrap();
    assert_eq!(plan(&backlog), ["1 done", "2 withdrawn", "3 <- 1", "4 blocked <- 3", "5 blocked <- 4"]);
    assert_blocked(&backlog.tasks[3], "`[?]`");
}

#[test]
fn an_open_box_under_a_ticked_one_is_work_and_criteria_are_not() {
    let list = "- [x] A\n  - [x] Half\n  - [ ] Test\n- [ ] Test\n  - [ ] Fast\n\n## Success criteria\n- [ ] It works\n\
                ### Speed\n- [ ] It is quick\n\n## Later\n- [ ] C\n\n**Definition of done:**\n- [ ] Shipped\n";
    let backlog = Checkout::with(&[("TODO.md", list)]).load_from("TODO.md").unwrap();
    assert_eq!(plan(&backlog), ["1 done", "1.1 <- 1", "2 <- 1.1", "5 <- 2"]);
    assert_eq!(backlog.tasks[2].key().as_str(), "todo-md-5c6a13:item-1:532eaabd", "what 0.1 called it");
    assert_ne!(backlog.tasks[1].key(), backlog.tasks[2].key());
    assert!(backlog.tasks[3].background.as_ref().unwrap().ends_with("- It works\n- It is quick\n- Shipped"));
    assert_eq!(backlog.warnings, ["TODO.md: 3 of its checkboxes are criteria, and not tasks"]);
}

#[test]
fn beads_that_are_not_ready_say_why() {
    let link = |kind| json!([{"depends_on_id": "a", "type": kind}]);
    let lines = [
        json!({"id": "a", "title": "A", "defer_until": "2001-01-01T00:00:00Z"}),
        json!({"id": "b", "title": "B", "defer_until": "2999-01-01T00:00:00-08:00"}),
        json!({"id": "c", "title": "C", "dependencies": link("conditional-blocks")}),
        json!({"id": "d", "title": "D", "dependencies": link("waits-for")}),
        json!({"id": "e", "title": "E", "dependencies": link("inspired-by")}),
        json!({"id": "f", "title": "F", "is_template": true}),
        json!({"_type": "memory", "key": "k", "value": "v"}),
    ];
    let text = lines.map(|line| line.to_string()).join("\n");
    let backlog = Checkout::with(&[("issues.jsonl", &text)]).load_from("issues.jsonl").unwrap();
    assert_eq!(plan(&backlog), ["a", "b withdrawn", "c withdrawn", "d <- a", "e"]);
    assert!(backlog.warnings[0].contains("`inspired-by`, as in e"));
}
