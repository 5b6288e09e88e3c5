//! Issues to merged pull requests: one suite, on a stand-in for GitHub and on a real Gitea.

mod chains;
mod commands;
mod exactly_once;
mod identity;
mod limits;
mod people;
mod pictures;
mod pushes;
mod reviews;
mod settling;
mod shipping;
mod telling;
mod unattended;

use serde_json::{Value, json};
use shipwheel_testkit::forge::{Person, Protection, Pull, World as Forge};

use crate::world::{Running, World, wait_until};

const LOOP: &[&str] = &["loop", "--yes", "--json"];
const CI: &str = "build";

/// A project whose `origin` and tracker are the forge.
fn project(forge: &dyn Forge, roles: &str) -> World {
    let (mut world, site) = (World::new(roles), forge.site());
    world.git(&["remote", "add", "origin", &site.remote_url()]);
    site.git(&world.repo, &["push", "--quiet", "--force", "origin", "main"]);
    world.env.extend(site.env(Person::Owner));
    configure(&world, forge, "");
    world
}

/// `land` is more for the table of that name.
fn configure(world: &World, forge: &dyn Forge, land: &str) {
    world.configure(&format!(
        "{}[limits]\nrate_limit_wait = '100ms'\n[land]\nci_grace = '0s'\n{land}",
        forge.site().config()
    ));
}

fn require_ci(forge: &dyn Forge) {
    forge.protect(&Protection { checks: vec![CI], ..Protection::default() });
}

/// Runs until it is killed before this write, and again until it is killed after it.
fn kill_around(world: &World, args: &[&str], write: &str) {
    for side in ["before", "after"] {
        let point = format!("{side} forge {write}");
        let ran = Running::start(world.shipwheel(args).env("SHIPWHEEL_FAILPOINT", &point)).finish();
        assert_eq!(ran.says(&format!("failpoint: {point}")).code, None);
    }
}

fn issue(forge: &dyn Forge, body: &str) -> u64 {
    forge.create_issue(Person::Writer, "Add a thing", body)
}

/// The ids in the trailers on the forge's base, oldest first.
fn merged(forge: &dyn Forge) -> Vec<String> {
    let id = |message: &String| Some(message.rsplit_once("Shipwheel-Item: ")?.1.split(':').nth(1)?.to_owned());
    forge.site().landed().iter().rev().filter_map(id).collect()
}

/// The open pull request that closes `issue`, once its head is another than `old`.
fn await_pull(forge: &dyn Forge, issue: u64, old: &str) -> Pull {
    let is_it = |pull: &Pull| pull.open && pull.body.starts_with(&format!("Closes #{issue}\n")) && pull.head != old;
    let mut found = None;
    wait_until(|| {
        std::thread::sleep(std::time::Duration::from_millis(100));
        found = forge.pulls().into_iter().find(is_it);
        found.is_some()
    });
    found.unwrap()
}

/// Starts a run on a protected base, and returns when issue 1 waits for CI.
fn waiting_for_ci(forge: &dyn Forge, roles: &str) -> (World, Running, Pull) {
    let world = project(forge, roles);
    require_ci(forge);
    issue(forge, "Do it.");
    let running = world.start(LOOP);
    let pull = await_pull(forge, 1, "");
    wait_until(|| world.status("1")["phase"] == "ci");
    (world, running, pull)
}

fn rewrite_body(forge: &dyn Forge, pull: u64, body: &str) {
    forge.site().call(Person::Writer, "PATCH", &format!("/pulls/{pull}"), json!({"body": body}));
}

fn reason(item: &Value) -> &str {
    item["reason"].as_str().unwrap_or_default()
}

/// One pull request, one commit, one comment and a closed issue, with no branch left.
#[track_caller]
fn assert_shipped_once(forge: &dyn Forge, world: &World) {
    assert_eq!(forge.pulls().iter().map(|pull| pull.open).collect::<Vec<_>>(), [false]);
    assert_eq!(merged(forge), ["1"]);
    assert_eq!((forge.comments(1).len(), forge.is_open(1)), (1, false));
    assert_eq!(forge.site().branches(), ["main"]);
    assert_eq!(world.status("1")["status"], "shipped");
}
