//! The forge clients. A scenario that takes a `World` runs on the GitHub stand-in and on a real Gitea.

mod access;
mod backlog;
mod ci;
mod exactly_once;
mod merging;

use std::time::{Duration, Instant};

use shipwheel_core::ids::{ItemKey, Oid};
use shipwheel_testkit::forge::{Person, World};
use shipwheel_trackers::forge::{Client, Kind, Merge, MergeOutcome, NewPullRequest, Result, Settings};

const BRANCH: &str = "feat/issue-1-add-发送器";

fn settings(world: &dyn World, person: Person) -> Settings {
    let site = world.site();
    let kind = if site.kind == "github" { Kind::GitHub } else { Kind::Gitea };
    Settings { kind, origin: site.remote_url(), url: None, env: site.env(person), on_write: None }
}

fn connect(world: &dyn World) -> Client {
    Client::connect(&settings(world, Person::Owner)).unwrap()
}

/// Gitea takes in a push, and checks for conflicts, in the background.
fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(200));
    }
}

/// An issue and a pushed branch that resolves it.
struct Change {
    key: ItemKey,
    issue: u64,
    head: Oid,
}

impl Change {
    fn push(world: &dyn World) -> Self {
        let issue = world.create_issue(Person::Writer, "Add the sender", "");
        let head = Oid::new(&world.site().push(BRANCH, "sender", "Add the sender"));
        Self { key: ItemKey::stored("forge:1:0123abcd"), issue, head }
    }

    fn pull<'a>(&'a self, body: &'a str) -> NewPullRequest<'a> {
        let issue = Some(self.issue);
        NewPullRequest { key: &self.key, branch: BRANCH, base: "main", title: "Add the sender", body, issue }
    }

    fn open(&self, client: &Client) -> u64 {
        client.ensure_pull_request(&self.pull("A note")).unwrap().number
    }

    fn merge(&self, pull: u64) -> Merge<'_> {
        let (key, head, issue) = (&self.key, &self.head, Some(self.issue));
        Merge {
            key,
            pull,
            head,
            title: "Add the sender",
            body: "A note",
            trailers: "",
            issue,
            landed: None,
            is_behind: false,
            included: &[],
        }
    }
}

/// The first answer that is not "try again".
fn settle(client: &Client, merge: &Merge) -> Result<MergeOutcome> {
    eventually(|| Some(client.merge(merge)).filter(|outcome| !matches!(outcome, Ok(MergeOutcome::NotYet(_)))))
}

fn merged(world: &dyn World) -> MergeOutcome {
    MergeOutcome::Merged(Oid::new(&world.site().inspect(&["rev-parse", "main"])))
}
