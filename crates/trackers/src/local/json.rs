//! What the JSON backlogs have in common: an issue is an object whose keys come in any spelling.

use serde_json::Value;
use shipwheel_core::criteria;
use shipwheel_core::ids::ItemId;
use shipwheel_core::task::Standing;
use shipwheel_core::text::one_line;

use super::file::{FileError, ISSUE_BYTES};
use crate::front_matter::Field;
use crate::issue::Record;

/// The value under `key`, whatever its case and separators.
pub fn get<'a>(object: &'a Value, key: &'static str) -> Option<&'a Value> {
    let letters = |key: &'a str| key.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase());
    let mut entries = object.as_object()?.iter().filter(|(_, value)| !value.is_null());
    entries.find(|(name, _)| letters(name).eq(letters(key))).map(|(_, value)| value)
}

/// Text, or a number or a boolean as text.
pub fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
    .filter(|text| !text.trim().is_empty())
}

pub fn text_at(object: &Value, key: &'static str) -> Option<String> {
    get(object, key).and_then(text)
}

/// A list, where one value stands for a list of one.
pub fn list<'a>(object: &'a Value, key: &'static str) -> &'a [Value] {
    get(object, key).map_or(&[], |value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
}

pub fn ids(object: &Value, key: &'static str) -> Vec<ItemId> {
    list(object, key).iter().filter_map(text).map(|id| ItemId::new(&one_line(&id))).collect()
}

/// The record of one issue, less its status and dependencies. `name` says where it is, such as `line 7`, and stands in
/// for a missing id.
pub fn record(object: &Value, origin: &str, name: &str) -> Record {
    let id = text_at(object, "id");
    let title = text_at(object, "title");
    let mut criteria = Vec::new();
    for written in list(object, "acceptance criteria").iter().filter_map(text) {
        let listed = criteria::extract(&format!("## Acceptance Criteria\n\n{written}"));
        let is_list = written.trim().contains('\n') || written.starts_with("- ");
        criteria.extend(if is_list && !listed.is_empty() { listed } else { vec![one_line(&written)] });
    }
    let checkboxes: Vec<_> = criteria.iter().map(|criterion| format!("- [ ] {criterion}")).collect();
    let mut body = text_at(object, "description").or(title.clone()).unwrap_or_default();
    let sections = [
        ("Details", text_at(object, "details")),
        ("Design", text_at(object, "design")),
        ("Test Strategy", text_at(object, "test strategy")),
        ("Acceptance Criteria", Some(checkboxes.join("\n")).filter(|text| !text.is_empty())),
        ("Notes", text_at(object, "notes")),
    ];
    for (heading, content) in sections {
        body.extend(content.map(|content| format!("\n\n## {heading}\n\n{content}")));
    }

    let mut record = Record {
        id: ItemId::new(&id.as_deref().map_or_else(|| name.replace(' ', "-"), one_line)),
        title: title.clone().or(id.clone()).unwrap_or_else(|| name.into()),
        origin: origin.into(),
        labels: list(object, "labels").iter().filter_map(text).collect(),
        fields: vec![
            Field::new("acceptance criteria", criteria),
            Field::new("priority", Vec::from_iter(text_at(object, "priority"))),
        ],
        is_structured: true,
        ..Record::default()
    };
    if !object.is_object() {
        block(&mut record, name, "it is not a JSON object");
    } else if id.is_none() {
        block(&mut record, name, "it has no `id`");
    } else if body.is_empty() {
        block(&mut record, name, "it has no `title` or `description`");
    } else if body.len() as u64 > ISSUE_BYTES {
        block(&mut record, name, FileError::TooLarge(ISSUE_BYTES));
    } else {
        record.body = body;
    }
    record
}

/// Adds the ids that are listed under `key`.
pub fn add_prerequisites(object: &Value, key: &'static str, record: &mut Record, name: &str) {
    for prerequisite in list(object, key) {
        match text(prerequisite).or_else(|| text_at(prerequisite, "id")) {
            Some(ids) => record
                .depends_on
                .extend(ids.split(',').filter(|id| !id.trim().is_empty()).map(|id| ItemId::new(&one_line(id)))),
            None if prerequisite.is_string() => {}
            None => block(record, name, "its dependencies must be a list of ids"),
        }
    }
}

pub fn block(record: &mut Record, name: &str, cause: impl std::fmt::Display) {
    record.standing = Standing::Blocked(one_line(&format!("cannot read {}: {name}: {cause}", record.origin)));
}
