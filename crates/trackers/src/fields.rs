//! An issue's labels, priority, status and lane, from its front matter or from lines and sections of its text.

use std::borrow::Cow;
use std::collections::HashSet;

use shipwheel_core::outline::{Block, Kind, Style, label};
use shipwheel_core::text::one_line;

use crate::front_matter::{Field, first};
use crate::status::Status;

const LABELS: &[&str] = &["labels", "label", "tags", "标签", "標籤"];
const PRIORITY: &[&str] = &["priority", "优先级", "優先級"];
const STATUS: &[&str] = &["status", "state", "状态", "狀態"];
const LANE: &[&str] = &["lane"];
const TYPE: &[&str] = &["type", "kind", "类型"];

/// The longest text that is taken for the name of a field.
const NAME_BYTES: usize = 24;
/// More words than this are a sentence.
const STATUS_WORDS: usize = 4;

fn field_name(text: &str) -> Option<String> {
    let name = label(Some(text).filter(|text| text.len() <= NAME_BYTES)?);
    [LABELS, PRIORITY, STATUS, LANE, TYPE].iter().any(|names| names.contains(&name.as_str())).then_some(name)
}

/// The fields that the text gives as `Priority: high`, as a table row, or as a section.
pub fn in_text(blocks: &[Block]) -> Vec<Field> {
    let mut fields = Vec::new();
    let mut section: Option<Field> = None;
    // Under a heading such as "Expected output", `Status: done` is a sample and not this state.
    let mut among_details = true;
    for (index, block) in blocks.iter().enumerate() {
        let is_heading = matches!(block.kind, Kind::Heading(_));
        let name = field_name(&block.text).filter(|_| block.depth == 0);
        if is_heading || block.kind == Kind::Rule || name.is_some() {
            fields.extend(std::mem::replace(&mut section, name.map(|key| Field::new(key, Vec::new()))));
            among_details = !is_heading || index == 0 || section.is_some() || heads_details(&block.text);
            if section.is_some() {
                continue;
            }
        }
        let found = match block.kind {
            Kind::Row { .. } => in_row(block, &blocks[index + 1..]),
            _ => in_lines(block, section.as_mut()),
        };
        let is_ours = among_details || block.depth == 0 && block.spans.iter().any(|(_, style)| *style == Style::Strong);
        fields.extend(found.into_iter().filter(|field| is_ours || !STATUS.contains(&field.key.as_str())));
    }
    fields.extend(section);
    fields
}

fn field(name: &str, value: &str) -> Option<Field> {
    Some(Field::new(field_name(name)?, vec![value.trim_matches([' ', '*']).into()]))
}

/// A row of a name and a value, or a header over one row of values. More rows describe other things than this issue.
fn in_row(row: &Block, after: &[Block]) -> Vec<Field> {
    let cells: Vec<_> = row.text.split_terminator('\t').collect();
    let mut rows = after.iter().take_while(|block| block.kind == Kind::Row { header: false });
    match (&cells[..], rows.next(), rows.next()) {
        ([name, value], ..) if field_name(name).is_some() && field_name(value).is_none() => {
            Vec::from_iter(field(name, value))
        }
        (names, Some(values), None) if row.kind == Kind::Row { header: true } => {
            names.iter().zip(values.text.split('\t')).filter_map(|(name, value)| field(name, value)).collect()
        }
        _ => Vec::new(),
    }
}

/// The `name: value` parts of a block. The other parts are values of the `section` that it stands in.
fn in_lines(block: &Block, mut section: Option<&mut Field>) -> Vec<Field> {
    // `priority: high` is one label in a list of labels, and a checkbox about priority is a criterion.
    let may_name = !matches!(block.kind, Kind::Item(Some(_)))
        && section.as_ref().is_none_or(|open| !LABELS.contains(&open.key.as_str()));
    let mut fields = Vec::new();
    for part in with_tags_apart(block).split(['\n', '·', '|']) {
        let named = part.split_once([':', '：']).filter(|_| may_name).and_then(|(name, value)| field(name, value));
        match (named, &mut section) {
            (Some(field), _) => fields.push(field),
            (None, Some(open)) if block.kind != Kind::Item(Some(false)) => open.values.push(part.trim().into()),
            (None, _) => {}
        }
    }
    fields
}

/// The block's text, with a comma between code spans that only a space parts: `` `bug` `ui` ``.
fn with_tags_apart(block: &Block) -> Cow<'_, str> {
    let mut text = Cow::from(&block.text);
    for pair in block.spans.windows(2) {
        if let [(left, Style::Code), (right, Style::Code)] = pair
            && block.text.get(left.end..right.start) == Some(" ")
        {
            text.to_mut().replace_range(left.end..right.start, ",");
        }
    }
    text
}

fn heads_details(heading: &str) -> bool {
    let name = label(heading);
    ["meta", "details", "info", "properties", "元数据", "元信息", "基本信息"].iter().any(|word| name.contains(word))
        || heading.contains([':', '：']) && heading.split([':', '：']).next().and_then(field_name).is_some()
}

/// Adds the labels that `fields` give to `labels`. A lane is kept as a `lane:` label.
pub fn add_labels(fields: &[Field], labels: &mut Vec<String>) {
    let listed = fields.iter().filter(|field| LABELS.contains(&field.key.as_str())).flat_map(|field| {
        field.values.iter().flat_map(move |value| value.split(move |c| !field.is_list && ",，、;".contains(c)))
    });
    let lane = first(fields, LANE).map(|lane| format!("lane:{}", label(lane)));
    let unworkable = first(fields, TYPE).map(label).filter(|kind| kind == "question" || kind == "discussion");
    labels.extend(listed.map(one_line).chain(lane).chain(unworkable));
    let mut seen = HashSet::new();
    labels.retain(|name| !name.is_empty() && !name.eq_ignore_ascii_case("none") && seen.insert(name.clone()));
}

/// From a priority field, else from the most urgent label such as `P1` or `priority: high`.
pub fn priority(fields: &[Field], labels: &[String]) -> Option<u32> {
    first(fields, PRIORITY).and_then(rank).or_else(|| labels.iter().filter_map(|name| labelled_rank(name)).min())
}

/// `high`, `P1`, `1` and `高` are all 1.
pub fn rank(text: &str) -> Option<u32> {
    let lower = text.to_lowercase();
    let word = lower.split(|c: char| !c.is_alphanumeric()).find(|word| !word.is_empty())?;
    match word {
        "critical" | "urgent" | "highest" | "blocker" | "紧急" | "最高" => Some(0),
        "high" | "important" | "高" => Some(1),
        "medium" | "med" | "normal" | "中" | "普通" => Some(2),
        "low" | "minor" | "低" => Some(3),
        "lowest" | "trivial" | "最低" => Some(4),
        _ => word.trim_start_matches('p').parse().ok(),
    }
}

fn labelled_rank(name: &str) -> Option<u32> {
    let lower = name.to_lowercase();
    let rest = ["priority", "prio", "优先级"].iter().find_map(|word| lower.split_once(word));
    match rest {
        Some((before, after)) => rank(after).or_else(|| rank(before)),
        None if matches!(lower.as_bytes(), [b'p', b'0'..=b'9'] | b"critical" | b"urgent") => rank(&lower),
        None => None,
    }
}

/// The status that `fields` give, if they give one.
pub fn status(fields: &[Field]) -> Option<Status> {
    let is_set = |keys| first(fields, keys).is_some_and(|value| matches!(label(value).as_str(), "true" | "yes"));
    let stated = first(fields, STATUS).map(Status::of);
    let reason = first(fields, &["state reason", "resolution"]).map(Status::of);
    match (stated, reason) {
        (Some(Status::Done), Some(dropped @ Status::Dropped(_))) => Some(dropped),
        (None | Some(Status::Open), _) if is_set(&["done", "completed", "closed"]) => Some(Status::Done),
        (None | Some(Status::Open), _) if is_set(&["draft"]) => Some(Status::of("draft")),
        (None | Some(Status::Open), _) if is_set(&["blocked"]) => Some(Status::of("blocked")),
        (None | Some(Status::Open), _) if is_set(&["skipped", "skip"]) => Some(Status::of("skipped")),
        (stated, _) => stated,
    }
}

/// Whether an unknown status in an issue's text describes the work instead: `Status: 500`, `State: signed out`, or a
/// whole sentence.
pub fn is_remark(in_text: &[Field], status: &str) -> bool {
    let is_named_status = in_text.iter().any(|field| field.key != "state" && STATUS.contains(&field.key.as_str()));
    !is_named_status || status.starts_with(char::is_numeric) || status.split(' ').count() > STATUS_WORDS
}

pub fn is_epic(fields: &[Field], labels: &[String]) -> bool {
    let mut names = first(fields, TYPE).into_iter().chain(labels.iter().map(String::as_str));
    names.any(|name| {
        ["epic", "type epic", "kind epic"].contains(&label(name).as_str()) && !name.contains(char::is_numeric)
    })
}
