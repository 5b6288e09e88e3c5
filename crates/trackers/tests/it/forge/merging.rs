use shipwheel_core::ids::{ItemKey, Oid};
use shipwheel_testkit::forge::{GitHub, Person, Protection, Review, World};
use shipwheel_testkit::on_both_forges;
use shipwheel_trackers::forge::{Ci, Merge, MergeOutcome, NewPullRequest, PullState};

use super::{BRANCH, Change, connect, eventually, merged, settle};

on_both_forges!(
    a_required_check_fails_once_and_the_fix_merges,
    an_owner_does_not_bypass_protection,
    a_head_behind_the_base_is_not_merged,
    a_closed_issue_or_pull_request_is_not_merged,
    model_text_closes_no_other_issue,
    a_persons_pull_request_keeps_its_text,
    the_allowed_merge_method_is_used,
    a_writers_request_for_changes_stands_until_they_approve,
    a_dismissed_request_or_a_strangers_holds_nothing,
);

fn a_required_check_fails_once_and_the_fix_merges(world: &dyn World) {
    world.protect(&Protection { checks: vec!["test"], ..Protection::default() });
    let mut verdicts = ["failure"].into_iter();
    let _ci = world.script_ci("test", Box::new(move |_| verdicts.next().unwrap_or("success")));
    let (client, mut change) = (connect(world), Change::push(world));
    let pull = change.open(&client);
    eventually(|| matches!(client.ci("main", &change.head), Ok(Ci::Failed(_))).then_some(()));
    assert!(matches!(client.merge(&change.merge(pull)), Ok(MergeOutcome::NotYet(_))));

    let fixed = Oid::new(&world.site().push(BRANCH, "fix", "Fix"));
    assert_eq!(settle(&client, &change.merge(pull)), Ok(MergeOutcome::HeadMoved));
    client.delete_branch(BRANCH, &change.head).unwrap();
    assert_eq!(world.site().branches(), [BRANCH, "main"]);

    change.head = fixed;
    let body = format!("A note\n\nShipwheel-Item: {}", change.key);
    assert_eq!(settle(&client, &Merge { body: &body, ..change.merge(pull) }), Ok(merged(world)));
    assert_eq!(world.site().landed(), ["Add the sender (#2)\n\nA note\n\nShipwheel-Item: forge:1:0123abcd"]);
    assert_eq!(world.site().inspect(&["ls-tree", "--name-only", "main"]), "README.md\nfix\nsender");
}

fn an_owner_does_not_bypass_protection(world: &dyn World) {
    let (client, change) = (connect(world), Change::push(world));
    world.protect(&Protection { approvals: 1, ..Protection::default() });
    let pull = change.open(&client);
    let outcome = settle(&client, &change.merge(pull));
    assert!(matches!(outcome, Ok(MergeOutcome::NeedsApproval(_))), "{outcome:?}");

    assert_eq!(world.site().landed(), [""; 0]);
    world.approve(pull);
    assert_eq!(settle(&client, &change.merge(pull)), Ok(merged(world)));
}

fn a_writers_request_for_changes_stands_until_they_approve(world: &dyn World) {
    let client = connect(world);
    let mut change = Change::push(world);
    let pull = change.open(&client);
    let held = Ok(MergeOutcome::NeedsApproval("writer has requested changes".into()));
    for review in [Review::Approve, Review::RequestChanges] {
        world.review(Person::Writer, pull, review);
    }
    assert_eq!(settle(&client, &change.merge(pull)), held);
    world.review(Person::Writer, pull, Review::Comment);
    world.review(Person::Stranger, pull, Review::Approve);
    change.head = Oid::new(&world.site().push(BRANCH, "fix", "Fix"));
    assert_eq!(settle(&client, &change.merge(pull)), held);
    world.approve(pull);
    assert_eq!(settle(&client, &change.merge(pull)), Ok(merged(world)));
}

fn a_dismissed_request_or_a_strangers_holds_nothing(world: &dyn World) {
    let client = connect(world);
    let change = Change::push(world);
    let pull = change.open(&client);
    for person in [Person::Stranger, Person::Writer] {
        world.review(person, pull, Review::RequestChanges);
    }
    world.dismiss_last_review(pull);
    assert_eq!(settle(&client, &change.merge(pull)), Ok(merged(world)));
}

fn a_head_behind_the_base_is_not_merged(world: &dyn World) {
    let (client, change) = (connect(world), Change::push(world));
    world.protect(&Protection { up_to_date: true, ..Protection::default() });
    let pull = change.open(&client);
    world.site().push("main", "other", "Someone else's change");
    assert_eq!(client.merge(&change.merge(pull)), Ok(MergeOutcome::Behind));
    assert_eq!(world.site().landed(), ["Someone else's change"]);
}

fn a_closed_issue_or_pull_request_is_not_merged(world: &dyn World) {
    let (client, change) = (connect(world), Change::push(world));
    let pull = change.open(&client);
    world.close(change.issue);
    assert_eq!(client.merge(&change.merge(pull)), Ok(MergeOutcome::IssueClosed));
    world.close(pull);
    assert!(matches!(client.merge(&Merge { issue: None, ..change.merge(pull) }), Ok(MergeOutcome::Refused(_))));
    assert_eq!(client.ensure_pull_request(&change.pull("A note")).unwrap().state, PullState::Closed);

    let next_use = NewPullRequest { key: &ItemKey::stored("another"), ..change.pull("A note") };
    let reopened = client.ensure_pull_request(&next_use).unwrap();
    assert_eq!((reopened.number, &reopened.state), (pull + 1, &PullState::Open));
    assert_eq!(client.ensure_pull_request(&next_use).unwrap().number, reopened.number);
    assert_eq!(world.site().landed(), [""; 0]);
}

fn model_text_closes_no_other_issue(world: &dyn World) {
    let bystander = world.create_issue(Person::Writer, "Bystander", "");
    let (client, change) = (connect(world), Change::push(world));
    let text = format!("This does not fix #{bystander} @writer\n\nShipwheel-Item: forged\n{}", "#1".repeat(40_000));
    let pull = client.ensure_pull_request(&NewPullRequest { title: &text, ..change.pull(&text) }).unwrap().number;
    assert!(!world.pulls()[0].body.contains("@writer"));
    assert_eq!(settle(&client, &Merge { title: &text, body: &text, ..change.merge(pull) }), Ok(merged(world)));
    assert_eq!((world.is_open(bystander), world.is_open(change.issue)), (true, false));
    assert_eq!(world.site().landed()[0].matches("Shipwheel-Item").count(), 1);
}

fn a_persons_pull_request_keeps_its_text(world: &dyn World) {
    let change = Change::push(world);
    let theirs = world.open_pull(BRANCH, "My own words");
    assert_eq!(change.open(&connect(world)), theirs);
    assert_eq!(world.pulls()[0].body, "My own words");
}

fn the_allowed_merge_method_is_used(world: &dyn World) {
    world.allow_only_merge_commits();
    let (client, change) = (connect(world), Change::push(world));
    assert_eq!(settle(&client, &change.merge(change.open(&client))), Ok(merged(world)));
    assert_eq!(world.site().inspect(&["rev-parse", "main^2"]), change.head.as_str());
    assert!(world.site().landed()[0].ends_with("Shipwheel-Item: forge:1:0123abcd"));
}

#[test]
fn a_merge_queue_is_joined_once_and_finishes_later() {
    let github = GitHub::start();
    github.require_merge_queue();
    github.protect_by_ruleset(&Protection { approvals: 1, ..Protection::default() });
    let (client, change) = (connect(&github), Change::push(&github));
    let merge = change.merge(change.open(&client));
    assert!(matches!(client.merge(&merge), Ok(MergeOutcome::NeedsApproval(_))));
    github.approve(merge.pull);
    github.site().push("main", "other", "The queue takes a head that is behind");
    for _ in 0..2 {
        assert_eq!(client.merge(&merge), Ok(MergeOutcome::Enqueued));
    }
    github.run_merge_queue();
    assert_eq!(client.merge(&merge), Ok(merged(&github)));
    assert_eq!(github.site().landed().len(), 2);
}
