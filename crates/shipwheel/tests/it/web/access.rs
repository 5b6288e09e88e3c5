use std::net::TcpListener;

use super::Ui;
use crate::world::World;

#[test]
fn every_address_needs_the_token_of_this_very_start() {
    let world = World::bare();
    let (ui, other) = (Ui::start(&world, &[]), Ui::start(&world, &["--json", "--port", "0"]));
    assert_eq!((ui.url.host_str(), other.url.host_str()), (Some("127.0.0.1"), Some("127.0.0.1")));
    let token = ui.url.query().unwrap();
    for path in ["/", "/graph", "/item", "/style.css", "/live.js", "/answer", "/nothing"] {
        for query in ["", "token=", &token[..token.len() - 1], &format!("{token}0"), other.url.query().unwrap()] {
            assert!(!ui.get(&format!("{path}?{query}")).is(403).body.contains(&token[6..]));
        }
    }
    let head = ui.page("/").head;
    assert!(head.contains("Referrer-Policy: same-origin") && head.contains("default-src 'none'"), "{head}");
}

#[test]
fn the_printed_address_works_once_and_neither_a_link_nor_the_cookie_works_alone() {
    let world = World::bare();
    let mut ui = Ui::unopened(&world, &[]);
    let printed = ui.home();
    ui.get(&format!("/graph{}", &printed[1..])).is(403);
    ui.open();
    ui.get(&printed).is(403);
    ui.send(&format!("GET {}", ui.home()), &["Cookie: other=1"], "").is(403);
    ui.send(&format!("GET {}", ui.home()), &[&format!("Cookie: other=1; {}", ui.cookie)], "").is(200);
}

#[test]
#[cfg(target_os = "linux")]
fn a_step_that_shares_the_loopback_cannot_use_the_address_before_the_browser() {
    let world = World::new("");
    let mut ui = Ui::unopened(&world, &[]);
    let ask = format!("env -i curl -s -o /dev/null -w '%{{http_code}}' '{}' >item-1.txt", ui.url);
    world.agent(&format!("dev() {{ {ask}; finished; }}"));
    world.configure("sandbox.enabled = false").trust().issue(1, "");
    world.run(&["loop"]).exits(0);
    assert_eq!(world.read("item-1.txt"), "403");
    ui.open();
}

#[test]
fn a_request_under_another_name_or_from_another_site_is_refused() {
    let world = World::bare();
    let ui = Ui::start(&world, &[]);
    let (home, port) = (format!("GET {}", ui.home()), ui.url.port().unwrap());
    for (header, status) in [
        (format!("Host: localhost:{port}"), 200),
        (format!("Origin: http://127.0.0.1:{port}"), 200),
        (format!("Host: example.com:{port}"), 403),
        (format!("Host: 127.0.0.1:{port}.example.com"), 403),
        (format!("Host: 127.0.0.1:{port}\r\nHost: example.com"), 403),
        (format!("Origin: http://127.0.0.1:{port}0"), 403),
        ("Origin: https://example.com".into(), 403),
        ("Origin: null".into(), 403),
    ] {
        assert_eq!(ui.send(&home, &[&header], "").status, status, "{header}");
    }
}

#[test]
fn no_address_names_a_file() {
    let world = World::new("");
    world.issue(1, "Do it.").run(&["loop"]).exits(0);
    crate::world::write(&world.repo.join(".git/shipwheel/transcripts/outside.jsonl"), "private");
    let ui = Ui::start(&world, &[]);
    for path in ["/README.md", "/../README.md", "/%2e%2e/README.md", "/item"] {
        ui.get(&format!("{path}{}", &ui.home()[1..])).is(404);
    }
    let page = ui.get(&format!("{}&tab=transcripts&turn=../outside", ui.page("/").link("/item"))).is(200);
    assert!(!page.shows(&["Did item 1."]).body.contains("private"));
}

#[test]
fn a_port_that_is_taken_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    World::bare().run(&["ui", "--port", &port]).exits(2).says(&format!("cannot listen on port {port}"));
}
