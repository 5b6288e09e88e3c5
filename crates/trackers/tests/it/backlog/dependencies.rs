use serde_json::Value;
use shipwheel_core::ids::ItemId;
use shipwheel_trackers::dependencies::{Context, Declared, Repository, read};

pub fn declared(id: &str, body: &str) -> Declared {
    let repository = Repository { host: "github.com".into(), path: "acme/widgets".into() };
    read(body, &Context { id: ItemId::new(id), repository: Some(repository) })
}

fn summary(declared: &Declared) -> String {
    let mut parts: Vec<_> = declared.depends_on.iter().map(ItemId::to_string).collect();
    parts.extend(declared.blocks.iter().map(|id| format!(">{id}")));
    parts.extend(declared.external.clone());
    parts.extend(declared.unresolved.first().map(|_| "?".into()));
    parts.extend(declared.refused.first().map(|_| "!".into()));
    parts.join(" ")
}

fn forms() -> impl Iterator<Item = (&'static str, String)> {
    let lines = include_str!("../../data/dependency-forms.txt").lines().skip(3);
    lines.map(|line| line.split_once("<= ").unwrap()).map(|(answer, body)| (answer.trim(), body.replace("\\n", "\n")))
}

fn assert_forms(change: fn(&str) -> String) {
    let wrong: Vec<_> = forms()
        .map(|(answer, body)| (answer, summary(&declared("50", &change(&body))), body))
        .filter(|(answer, found, _)| answer != found)
        .map(|(answer, found, body)| format!("{body:?}: expected [{answer}], read [{found}]"))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn forms_modelled_on_public_issues_are_read_right() {
    let cases: Value = serde_json::from_str(include_str!("../../data/dependencies.json")).unwrap();
    for case in cases["cases"].as_array().unwrap() {
        let found = declared(&case["number"].to_string(), case["body"].as_str().unwrap());
        let numbers = |ids: &[ItemId]| ids.iter().map(|id| id.as_str().parse::<u64>().unwrap()).collect::<Value>();
        assert_eq!(numbers(&found.depends_on), case["depends_on"], "{case}");
        assert_eq!(numbers(&found.blocks), case["blocks"], "{case}");
        assert_eq!(Value::from(found.external), case["external"], "{case}");
    }
}

#[test]
fn each_kind_of_form_is_read_right() {
    assert_forms(str::to_owned);
}

#[test]
fn windows_line_ends_and_stray_blanks_change_nothing() {
    assert_forms(|body| format!("\n\n{body} \n\n").replace('\n', "\r\n"));
}

#[test]
fn an_unresolved_line_is_quoted() {
    assert_eq!(declared("5", "Intro.\nDepends on: the auth work\nMore.").unresolved, ["Depends on: the auth work"]);
}

#[test]
fn many_wide_ranges_are_refused() {
    let ranges: Vec<_> = (1..2000).map(|n| format!("#{n}000-#{n}999")).collect();
    let found = declared("5", &format!("Depends on: {}", ranges.join(", ")));
    assert!(found.refused[0].contains("more than 10000"), "{:?}", found.refused);
}
