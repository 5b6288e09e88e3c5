use url::form_urlencoded::Serializer;

use super::{Response, Ui, answers, held, interview};
use crate::world::World;

/// The request line and the body that answer the first question on `page`.
fn filled(page: &Response, text: &str) -> (String, String) {
    let mut form = Serializer::new(String::new());
    for name in ["key", "question"] {
        form.append_pair(name, &page.values(&format!("name=\"{name}\" value=\""))[0]);
    }
    (
        format!("POST {}", page.values("action=\"").iter().find(|it| it.starts_with("/answer")).unwrap()),
        form.append_pair("text", text).finish(),
    )
}

fn act(ui: &Ui, fields: &[(&str, &str)]) -> Response {
    let body = Serializer::new(String::new()).extend_pairs(fields).finish();
    ui.send(&format!("POST /do?{}", ui.url.query().unwrap()), &[], &body)
}

#[test]
fn a_hold_takes_one_answer_and_only_from_its_own_page() {
    let world = held();
    let ui = Ui::start(&world, &[]);
    let page = ui.page("/").shows(&["Held for you", "CLAUDE.md"]);
    let ((post, yes), (_, blank)) = (filled(&page, "yes"), filled(&page, " "));
    ui.send(&post, &["Origin: https://example.com"], &yes).is(403);
    ui.send("POST /answer", &[], &yes).is(403);
    ui.get(&format!("{}&{yes}", &post[5..])).is(405);
    ui.send(&post, &[], &blank).is(409).shows(&["the text is empty"]);
    assert_eq!(world.status("1")["status"], "waiting");

    ui.send(&post, &[], &yes).is(303);
    ui.send(&post, &[], &yes).is(409);
    assert_eq!(answers(&world, "1"), ["yes"]);
}

#[test]
fn an_answer_to_an_earlier_question_is_given_back() {
    let world = World::new("");
    interview(&world, "Which format?");
    let ui = Ui::start(&world, &[]);
    let (post, body) = filled(&ui.page("/"), "A long and careful answer");
    world.run(&["answer", "export", "CSV"]).exits(0);
    interview(&world, "Which columns?");
    ui.send(&post, &[], &body).is(409).shows(&["no longer open", "A long and careful answer"]);

    ui.send(&post, &[], &filled(&ui.page("/"), "名前 & date\r\n+ total").1).is(303);
    assert_eq!(answers(&world, "export"), ["CSV", "名前 & date\n+ total"]);
}

#[test]
fn an_answer_that_is_blank_too_long_or_cut_short_is_not_recorded() {
    let world = World::new("");
    interview(&world, "Which format?");
    let ui = Ui::start(&world, &[]);
    let (post, body) = filled(&ui.page("/"), " ");
    ui.send(&post, &[], &body).is(409);
    ui.send(&post, &[], &format!("{body}{}", "x".repeat(300_000))).is(413);
    ui.send(&post, &["Content-Length: 5000"], &format!("{body}half of it")).is(400);
    assert_eq!(world.status("export")["status"], "waiting");
}

#[test]
fn an_action_that_the_command_refuses_says_why_and_gives_the_text_back() {
    let world = held();
    let ui = Ui::start(&world, &[]);
    let key = &ui.page("/").values("name=\"key\" value=\"")[0];
    let post = |fields: &[(&str, &str)]| act(&ui, fields);
    post(&[("action", "waive"), ("key", key), ("subject", "F9"), ("text", "A careful reason")])
        .is(409)
        .shows(&["no open finding", "A careful reason"]);
    for fields in [[("action", "clean"), ("key", key)], [("action", "skip"), ("key", "local:1:other")]] {
        post(&fields).is(409).shows(&["no such action"]);
    }
    let sent = post(&[("action", "steer"), ("key", key), ("text", "--help"), ("from", "https://example.com/")]).is(303);
    assert!(sent.head.contains("Location: /?"), "{}", sent.head);
    world.run(&["log", "1"]).says("--help");
}

#[test]
fn a_revert_that_fails_shows_why_and_what_to_do_without_the_runs_progress() {
    let world = World::new("");
    world.issue(1, "").run(&["loop"]).exits(0);
    world.test("test -e item-1.txt");
    let ui = Ui::start(&world, &[]);
    let key = &ui.item(1, "").values("name=\"key\" value=\"")[0];
    let refused = act(&ui, &[("action", "revert"), ("key", key)]).is(409);
    let page = refused.shows(&["the checks fail without the change", "What to do: revert-1: take out what"]).body;
    assert!(!page.contains("running the checks"), "{page}");
}

#[test]
fn a_run_that_has_nothing_to_do_says_so() {
    let world = World::new("");
    let ui = Ui::start(&world, &[]);
    act(&ui, &[("action", "start")]).is(303);
    ui.get(&format!("{}&done=0", ui.home())).shows(&["The run found nothing to do."]);
}
