//! Most tests start from the sample journal, an item that takes three rounds.

mod foreign_text;
mod messages;
mod overrides;
mod rounds;
mod run_views;

use std::path::Path;

use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;
use shipwheel_core::events::{Event, Record};
use shipwheel_core::item::Item;
use shipwheel_core::state::State;

use super::*;
use crate::documents::templates::sample;

fn render(document: Document, records: &[Record]) -> String {
    Templates::load(Path::new("/nonexistent")).unwrap().render(document, records).unwrap()
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

fn state(records: &[Record]) -> State {
    let mut state = State::default();
    records.iter().for_each(|record| state.apply(record));
    state
}

fn item(records: &[Record]) -> Item {
    Item::clone(state(records).items().next().unwrap())
}

/// The sample up to the first event that `is_cut` picks, and then `events`.
fn sample_until(is_cut: fn(&Event) -> bool, events: Value) -> Vec<Record> {
    let mut records: Vec<_> = sample().into_iter().take_while(|record| !is_cut(&record.event)).collect();
    let last = records.last().unwrap().clone();
    let events: Vec<Event> = serde_json::from_value(events).unwrap();
    records.extend(events.into_iter().map(|event| Record { event, ..last.clone() }));
    records
}

fn message_of(item: &Item) -> String {
    commit_message(item, &str::to_owned)
}

#[test]
fn a_three_round_item_reads_as_expected() {
    let records = sample();
    assert_eq!(render(Document::Implementation, &records), include_str!("expected/implementation.md"));
    assert_eq!(render(Document::Review, &records), include_str!("expected/review.md"));
    assert_eq!(render(Document::TestReport, &records), include_str!("expected/test_report.md"));
    assert_eq!(render(Document::Progress, &records), include_str!("expected/progress.md"));
    assert_eq!(message_of(&item(&records)), include_str!("expected/commit.txt"));
    assert_eq!(pull_request_body(&item(&records)), include_str!("expected/pull_request.md"));
}

#[test]
fn a_document_is_named_as_people_type_it() {
    for name in ["test_report", "test-report", "test_report.md", " Test-Report.MD"] {
        assert_eq!(Document::named(name), Some(Document::TestReport));
    }
    assert_eq!(Document::named("report"), None);
}
