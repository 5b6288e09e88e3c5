//! One Markdown file as one issue.

use shipwheel_core::ids::ItemId;
use shipwheel_core::outline::{self, Kind};
use shipwheel_core::task::Standing;
use shipwheel_core::text::{head, one_line};

use super::background;
use super::file::FileError;
use crate::dependencies::number_in;
use crate::front_matter::{self, first};
use crate::issue::Record;

/// The longest title that is made from an issue's first line.
const TITLE_BYTES: usize = 100;

/// Headings that open a part of an issue, and so are not its title.
const SECTIONS: &[&str] = &[
    "description",
    "summary",
    "overview",
    "background",
    "context",
    "goal",
    "problem",
    "what",
    "why",
    "dependencies",
    "depends on",
    "blocked by",
    "acceptance criteria",
    "success criteria",
    "status",
    "priority",
    "labels",
    "type",
    "parent",
    "描述",
    "背景",
    "目标",
    "概述",
    "依赖",
    "验收标准",
];

pub struct IssueFile {
    pub record: Record,
    /// Whether the id comes from the front matter, and not from the file's name.
    pub states_id: bool,
}

/// The issue in the file at `origin`. One that cannot be read is blocked, with the cause.
pub fn record(origin: &str, text: Result<String, FileError>) -> IssueFile {
    let stem = stem(origin);
    let mut record = Record {
        id: ItemId::new(&one_line(number_in(stem).unwrap_or(stem))),
        origin: origin.into(),
        aliases: vec![stem.into()],
        ..Record::default()
    };
    if let Err(cause) = text.map_err(|error| error.to_string()).and_then(|text| fill(&mut record, &text)) {
        record.standing = Standing::Blocked(format!("cannot read {}: {cause}", one_line(origin)));
    }
    if record.title.is_empty() {
        record.title = stem.into();
    }
    let stated = first(&record.fields, &["id"]).map(|id| ItemId::new(one_line(id).trim_start_matches('#')));
    let stated = stated.filter(|id| !id.as_str().is_empty());
    let states_id = stated.is_some();
    if let Some(id) = stated {
        record.aliases.extend(number_in(stem).map(String::from));
        record.id = id;
    }
    IssueFile { record, states_id }
}

fn fill(record: &mut Record, text: &str) -> Result<(), String> {
    let (fields, body) = front_matter::split(text).map_err(|error| error.to_string())?;
    let blank_lines = body.split_inclusive('\n').take_while(|line| line.trim().is_empty()).map(str::len).sum();
    record.body = body[blank_lines..].trim_end().into();
    let stated = first(&fields, &["title", "标题"]).map(one_line);
    record.fields = fields;
    if let Some(description) = first(&record.fields, &["description", "summary"]).filter(|text| !body.contains(text)) {
        record.body = format!("{description}\n\n{}", record.body).trim_end().into();
    }
    if stated.is_none() && record.body.is_empty() {
        return Err("it is empty; describe the work in it, or delete it".into());
    }
    record.title = stated.or_else(|| title_in(body.trim())).or_else(|| title_in(&record.body)).unwrap_or_default();
    // Agents are given the body, so it must name the documents that only the front matter does.
    for name in background::named_in(&text[..text.len() - body.len()]) {
        record.body += &format!("\n\nSee `tasks/{name}`.");
    }
    Ok(())
}

fn title_in(body: &str) -> Option<String> {
    let is_title = |text: &str| !SECTIONS.contains(&outline::label(text).as_str());
    let first_line = body.lines().next()?;
    if let Some(title) = first_line.strip_prefix("# ").filter(|title| !title.ends_with('#') && is_title(title)) {
        return Some(one_line(title));
    }
    let blocks = outline::blocks(body);
    let heading = blocks.iter().find(|block| block.kind == Kind::Heading(1) && is_title(&block.text));
    let block = heading.or(blocks.iter().find(|block| block.kind != Kind::Rule))?;
    let written = match block.kind {
        Kind::Heading(_) if !block.source.is_empty() => &body[block.source.clone()],
        _ => head(block.text.trim().lines().next()?, TITLE_BYTES),
    };
    is_title(written).then(|| one_line(written))
}

/// A file's name without its folder and extension.
pub fn stem(origin: &str) -> &str {
    let name = origin.rsplit('/').next().unwrap_or(origin);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}
