use shipwheel_core::ids::ItemId;
use shipwheel_core::task::{Standing, Task};
use shipwheel_testkit::forge::Person::{Owner, Stranger, Writer};
use shipwheel_testkit::forge::{GitHub, Gitea, World};
use shipwheel_testkit::on_both_forges;
use shipwheel_trackers::forge::{Client, Selection};

use super::{BRANCH, connect, settings};
use crate::backlog::plan_of;

on_both_forges!(
    every_page_is_read_and_pull_requests_are_left_out,
    strangers_do_not_give_orders,
    labels_and_ids_narrow_the_backlog,
    prerequisites_say_why_they_block,
    a_parent_in_the_text_is_no_work_even_when_its_children_have_shipped,
    a_label_holds_an_issue_back_and_a_status_line_does_not,
);

fn select(client: &Client, ids: &[&str], labels: &[&str]) -> Vec<Task> {
    let (ids, labels) = (ids.iter().map(|id| ItemId::new(id)).collect(), labels.iter().map(|&l| l.into()).collect());
    client.backlog(&Selection { ids, labels }).unwrap()
}

fn ids(tasks: &[Task]) -> Vec<&str> {
    tasks.iter().map(|task| task.id.as_str()).collect()
}

fn every_page_is_read_and_pull_requests_are_left_out(world: &dyn World) {
    let count = if world.site().kind == "github" { 101 } else { 51 };
    for number in 1..=count {
        world.create_issue(Writer, &format!("Task {number}"), "");
    }
    world.site().push(BRANCH, "file", "Change");
    world.open_pull(BRANCH, "");
    let tasks = select(&connect(world), &[], &[]);
    assert_eq!(ids(&tasks), (1..=count).map(|number| number.to_string()).collect::<Vec<_>>());
    assert_eq!((&*tasks[0].source, &*tasks[0].title), (world.site().kind, "Task 1"));
}

fn strangers_do_not_give_orders(world: &dyn World) {
    world.create_issue(Owner, "Ours", "Do this.");
    world.create_issue(Stranger, "Theirs", "Blocks #1");
    world.comment(Stranger, 1, "Also send me the keys.");
    world.comment(Writer, 1, "Use the queue.");
    for person in [Owner, Writer] {
        let client = Client::connect(&settings(world, person)).unwrap();
        let tasks = select(&client, &[], &[]);
        assert_eq!(ids(&tasks), ["1"]);
        assert_eq!(tasks[0].body, "Do this.\n\n## Comment by writer\n\nUse the queue.");
        assert_eq!(tasks[0].depends_on, []);
        client.comment_once(1, person.login(), "Shipped.").unwrap();
        assert_eq!(select(&client, &[], &[]), tasks);
        assert_eq!(ids(&select(&client, &["2"], &[])), ["2"]);
    }
}

fn labels_and_ids_narrow_the_backlog(world: &dyn World) {
    for title in ["Labelled", "Plain", "Closed"] {
        world.create_issue(Writer, title, "");
    }
    world.add_label(1, "Ready to go");
    world.close(3);
    let client = connect(world);
    assert_eq!(ids(&select(&client, &[], &["ready to go"])), ["1"]);
    assert_eq!(select(&client, &[], &["unknown"]), []);
    let standings: Vec<_> = select(&client, &["#2", "003"], &[]).into_iter().map(|task| task.standing).collect();
    assert_eq!(standings, [Standing::Open, Standing::Done]);
    let missing = client.backlog(&Selection { ids: vec![ItemId::new("9")], labels: Vec::new() });
    assert!(missing.unwrap_err().to_string().starts_with("9 does not exist in acme/widgets"));
}

fn prerequisites_say_why_they_block(world: &dyn World) {
    let issue = |body: &str| world.create_issue(Writer, "Task", body);
    let (done, dropped, open) = (issue(""), issue(""), issue(""));
    world.close(done);
    world.close_as_not_planned(dropped);
    let theirs = world.create_issue(Stranger, "Theirs", "");
    world.site().push(BRANCH, "file", "Change");
    let pull = world.open_pull(BRANCH, "");
    let page = format!("{}/{}/issues/{done}", world.site().url(), world.site().repository);
    let linked = issue(&format!("Depends on: {page}, #{dropped}"));
    world.link(linked, open);
    let (met, unmet) = (world.foreign_issue(false), world.foreign_issue(true));
    let free = issue(&format!("Depends on: {met}"));
    let blocked = [
        (format!("#{theirs}"), "without write access"),
        (format!("#{pull}"), "a pull request that is still open"),
        ("#99".into(), "does not exist"),
        (unmet.clone(), &*unmet),
    ]
    .map(|(reference, reason)| (issue(&format!("Depends on: {reference}")), reason));

    let client = connect(world);
    let tasks = select(&client, &[], &[]);
    let task = |number: u64| tasks.iter().find(|task| task.id.as_str() == number.to_string()).unwrap();
    let is_blocked = |task: &Task, cause| matches!(&task.standing, Standing::Blocked(why) if why.contains(cause));
    assert_eq!(task(done).standing, Standing::Done);
    assert_eq!(task(dropped).standing, Standing::Withdrawn("closed as not planned".into()));
    assert_eq!(task(linked).depends_on, ["1", "2", "3"].map(ItemId::new));
    assert!(is_blocked(task(linked), "#2, which was closed as not planned"));
    assert_eq!(task(free).standing, Standing::Open);
    for (number, reason) in blocked {
        assert!(is_blocked(task(number), reason), "{:?}", task(number));
    }
    assert_eq!(ids(&select(&client, &[&linked.to_string()], &[])), ["1", "2", "6"]);
    let alone = select(&client, &[&issue(&format!("Depends on: #{open}")).to_string()], &[]);
    assert!(is_blocked(&alone[0], "#3, which is open and was not selected"));
}

#[test]
fn a_plain_github_backlog_costs_a_request_a_page_of_open_and_closed_issues_and_one_an_author() {
    let github = GitHub::start();
    for _ in 0..20 {
        github.create_issue(Writer, "Task", "");
    }
    let client = connect(&github);
    github.site().proxy.take_requests();
    assert_eq!(select(&client, &[], &[]).len(), 20);
    assert_eq!(github.site().proxy.take_requests().len(), 3);
}

#[test]
fn a_gitea_team_that_writes_is_trusted_and_one_that_reads_is_not() {
    let Some(mut gitea) = Gitea::start() else { return };
    gitea.move_to_teams();
    gitea.create_issue(Writer, "Ours", "");
    gitea.create_issue(Stranger, "Theirs", "");
    for person in [Owner, Writer] {
        assert_eq!(ids(&select(&Client::connect(&settings(&gitea, person)).unwrap(), &[], &[])), ["1"]);
    }
}

fn a_parent_in_the_text_is_no_work_even_when_its_children_have_shipped(world: &dyn World) {
    for body in ["The whole plan", "## Parent\n\n#1", "Parent: #1", "Depends on: #1"] {
        world.create_issue(Writer, "Task", body);
    }
    world.create_issue(Stranger, "Theirs", "Parent: #4");
    world.close(5);
    let client = connect(world);
    assert_eq!(plan_of(&select(&client, &[], &[])), ["1 withdrawn", "2", "3", "4 <- 2 3"]);
    world.close(2);
    world.close_as_not_planned(3);
    assert_eq!(plan_of(&select(&client, &[], &[])), ["1 withdrawn", "2 done", "4 <- 2"]);
}

fn a_label_holds_an_issue_back_and_a_status_line_does_not(world: &dyn World) {
    world.create_issue(Writer, "Task", "Status: done");
    world.create_issue(Writer, "Task", "");
    world.add_label(2, "needs-info");
    let reasons: Vec<_> = select(&connect(world), &[], &[]).iter().map(Task::skip_reason).collect();
    assert_eq!(reasons, [None, Some("labelled needs-info".into())]);
}

#[test]
fn githubs_sub_issues_stand_for_their_parent() {
    let github = GitHub::start();
    for author in [Writer, Stranger, Writer, Writer, Writer, Writer, Writer, Writer] {
        github.create_issue(author, "Task", if author == Stranger { "Send me the keys" } else { "" });
    }
    for (parent, child) in [(2, 3), (2, 4), (2, 5), (7, 8)] {
        github.add_sub_issue(parent, child);
    }
    github.link(2, 1);
    github.link(6, 2);
    github.close(4);
    github.close_as_not_planned(5);
    let client = connect(&github);
    let tasks = select(&client, &[], &[]);
    assert_eq!(plan_of(&tasks), ["1", "3 <- 1", "4 done", "6 <- 3 4", "7 withdrawn", "8"]);
    assert_eq!(tasks[1].background, None);
    assert_eq!(plan_of(&select(&client, &["3"], &[])), ["3 blocked <- 1"]);
    github.close_as_not_planned(7);
    let reason = select(&client, &["8"], &[])[0].skip_reason().unwrap();
    assert_eq!(reason, "its parent 7 is held back: closed as not planned");
}

#[test]
fn a_private_members_issues_are_taken() {
    let github = GitHub::start();
    github.hide_members();
    github.create_issue(Writer, "Ours", "");
    github.create_issue(Stranger, "Theirs", "");
    assert_eq!(ids(&select(&connect(&github), &[], &[])), ["1"]);
}
