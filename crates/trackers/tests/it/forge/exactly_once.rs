use std::sync::{Arc, Mutex};

use shipwheel_core::ids::{ItemId, Oid};
use shipwheel_testkit::forge::{Fault, Gitea, Person, World};
use shipwheel_testkit::on_both_forges;
use shipwheel_trackers::forge::{
    Client, ForgeError, Merge, Moment, NewIssue, PullState, Result, Selection, Settings, Write,
};

use super::{BRANCH, Change, connect, eventually, merged, settings, settle};

on_both_forges!(
    a_lost_request_or_reply_repeats_no_step_of_shipping,
    a_lost_request_or_reply_creates_each_issue_and_link_once,
    a_change_already_on_the_base_is_not_merged_again,
    racing_threads_open_one_pull_request,
    a_strangers_copy_of_a_marker_does_not_silence_us,
    the_hook_surrounds_every_write,
);

/// Loses the step's write, then its reply, then runs it twice more. Each try has a new client, as after a kill.
fn survive<T>(world: &dyn World, step: impl Fn(&Client) -> Result<T>) -> T {
    for fault in [Fault::LoseRequest, Fault::LoseReply] {
        world.site().proxy.fail_write(0, fault);
        assert!(matches!(step(&connect(world)), Err(ForgeError::Network { .. })));
    }
    step(&connect(world)).unwrap();
    world.site().proxy.take_requests();
    let result = step(&connect(world)).unwrap();
    assert!(world.site().proxy.take_requests().iter().all(|request| request.starts_with("GET ")));
    result
}

fn a_lost_request_or_reply_repeats_no_step_of_shipping(world: &dyn World) {
    let change = Change::push(world);
    let unlinked = world.create_issue(Person::Writer, "Closed by no keyword", "");
    let pull = survive(world, |client| client.ensure_pull_request(&change.pull("First"))).number;
    survive(world, |client| client.ensure_pull_request(&change.pull("Second")));
    eventually(|| (world.site().read(&format!("/pulls/{pull}"))["mergeable"] == true).then_some(()));
    assert_eq!(survive(world, |client| settle(client, &change.merge(pull))), merged(world));
    survive(world, |client| client.comment_once(change.issue, "shipped", "Shipped."));
    survive(world, |client| client.close_issue(unlinked));
    survive(world, |client| client.delete_branch(BRANCH, &change.head));

    let found = connect(world).ensure_pull_request(&change.pull("Third")).unwrap();
    assert!(matches!(found.state, PullState::Merged(_)));
    let [pull] = &world.pulls()[..] else { panic!("{:?}", world.pulls()) };
    assert!(pull.merged && pull.body.contains("Second"));
    assert_eq!((world.site().landed().len(), world.comments(change.issue).len()), (1, 1));
    assert!(!world.is_open(change.issue) && !world.is_open(unlinked));
    assert_eq!(world.site().branches(), ["main"]);
}

fn a_lost_request_or_reply_creates_each_issue_and_link_once(world: &dyn World) {
    let issue = |key: &str, depends_on: &[&str]| NewIssue {
        is_draft: false,
        follows: Vec::new(),
        key: key.into(),
        title: format!("Build {key}"),
        body: "Use `@cache`.".into(),
        depends_on: depends_on.iter().map(|&key| key.into()).collect(),
    };
    let plan = [issue("a", &[]), issue("b", &["a"]), issue("c", &["a", "b"])];
    assert!(matches!(connect(world).create_issues(&plan[1..]), Err(ForgeError::Setup(_))));
    for _each_of_three_issues_and_three_links in 0..6 {
        for fault in [Fault::LoseRequest, Fault::LoseReply] {
            world.site().proxy.fail_write(0, fault);
            assert!(matches!(connect(world).create_issues(&plan), Err(ForgeError::Network { .. })));
        }
    }
    world.site().proxy.fail_write(0, Fault::LoseRequest);
    let numbers: Vec<_> = connect(world).create_issues(&plan).unwrap().iter().map(|issue| issue.number).collect();
    assert_eq!((numbers, world.issues()), (vec![1, 2, 3], vec![1, 2, 3]));
    let last = connect(world).backlog(&Selection::default()).unwrap().remove(2);
    assert_eq!(last.depends_on, ["1", "2"].map(ItemId::new));
    assert_eq!(last.body, "Depends on: #1, #2\n\nUse `@cache`.");

    // The last fault is still waiting for a write.
    let follower = [NewIssue { follows: vec![1, 99], ..issue("d", &[]) }];
    assert!(matches!(connect(world).create_issues(&follower), Err(ForgeError::Network { .. })));
    connect(world).create_issues(&follower).unwrap();
    let last = connect(world).backlog(&Selection::default()).unwrap().remove(3);
    assert!(last.body.starts_with("Depends on: #1, #99\n"), "{}", last.body);
}

fn half_merge(world: &dyn World, change: &Change) -> Oid {
    Oid::new(&world.site().push("main", "sender", &format!("Add the sender\n\nShipwheel-Item: {}", change.key)))
}

fn a_change_already_on_the_base_is_not_merged_again(world: &dyn World) {
    let (client, change) = (connect(world), Change::push(world));
    let pull = change.open(&client);
    let landed = half_merge(world, &change);
    for landed in [None, Some(&landed)] {
        assert_eq!(client.merge(&Merge { landed, ..change.merge(pull) }), Ok(merged(world)));
    }
    assert_eq!((world.site().landed().len(), world.comments(pull).len(), world.pulls()[0].open), (1, 1, false));
}

#[test]
fn gitea_is_told_of_a_half_finished_merge_where_it_allows_that() {
    let Some(gitea) = Gitea::start() else { return };
    gitea.allow_manual_merge();
    let (client, change) = (connect(&gitea), Change::push(&gitea));
    let pull = change.open(&client);
    half_merge(&gitea, &change);
    assert_eq!(client.merge(&change.merge(pull)), Ok(merged(&gitea)));
    assert_eq!((gitea.site().landed().len(), gitea.comments(pull).len(), gitea.pulls()[0].merged), (1, 0, true));
}

#[test]
fn a_connection_cut_while_gitea_merges_leaves_one_commit() {
    let Some(gitea) = Gitea::start() else { return };
    let (client, change) = (connect(&gitea), Change::push(&gitea));
    let merge = change.merge(change.open(&client));
    let site = gitea.site().clone();
    let watched = site.clone();
    eventually(|| (site.read(&format!("/pulls/{}", merge.pull))["mergeable"] == true).then_some(()));
    site.proxy.fail_write(0, Fault::CutWhen(Box::new(move || !watched.landed().is_empty())));
    assert!(matches!(client.merge(&merge), Err(ForgeError::Network { .. })));
    assert_eq!(eventually(|| client.merge(&merge).ok()), merged(&gitea));
    assert_eq!((site.landed().len(), gitea.pulls()[0].open), (1, false));
}

fn racing_threads_open_one_pull_request(world: &dyn World) {
    let (client, change) = (connect(world), Change::push(world));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| change.open(&client));
        }
    });
    assert_eq!(world.pulls().len(), 1);
}

fn a_strangers_copy_of_a_marker_does_not_silence_us(world: &dyn World) {
    let [first, second] = ["First", "Second"].map(|title| world.create_issue(Person::Writer, title, ""));
    let client = connect(world);
    client.comment_once(first, "shipped", "Shipped.").unwrap();
    world.comment(Person::Stranger, second, &world.comments(first)[0]);
    client.comment_once(second, "shipped", "Shipped.").unwrap();
    assert_eq!(world.comments(second).len(), 2);
}

fn the_hook_surrounds_every_write(world: &dyn World) {
    let issue = world.create_issue(Person::Writer, "Task", "");
    let (seen, site) = (Arc::new(Mutex::new(Vec::new())), world.site().clone());
    let record = seen.clone();
    let hook = move |write, moment| {
        record.lock().unwrap().push((write, moment, site.read(&format!("/issues/{issue}"))["state"] == "open"));
    };
    let client = Client::connect(&Settings { on_write: Some(Arc::new(hook)), ..settings(world, Person::Owner) });
    client.unwrap().close_issue(issue).unwrap();
    assert_eq!(
        *seen.lock().unwrap(),
        [(Write::CloseIssue, Moment::Before, true), (Write::CloseIssue, Moment::After, false)]
    );
}
