//! Ralph's `prd.json`.

use serde_json::Value;
use shipwheel_core::task::{Standing, Task};

use super::order::{self, Chain};
use super::place::{BacklogError, Place};
use super::{background, json};
use crate::fields;
use crate::front_matter::Field;
use crate::issue::Record;
use crate::status::Status;

const PREREQUISITES: [&str; 3] = ["depends on", "dependencies", "blocked by"];
const STATUS: [&str; 6] = ["status", "state", "done", "completed", "blocked", "skipped"];

/// The stories, if `prd` is Ralph's. Some versions call them tasks, as Task Master does, whose tasks have no `passes`.
pub fn stories(prd: &Value) -> Option<&[Value]> {
    let has_passes = |_: &&Value| json::list(prd, "tasks").iter().any(|task| json::get(task, "passes").is_some());
    let named = ["user stories", "stories"].into_iter().find_map(|key| json::get(prd, key));
    named.or(json::get(prd, "tasks").filter(has_passes)).unwrap_or(prd).as_array().map(Vec::as_slice)
}

pub fn read(
    place: &Place,
    prd: &Value,
    stories: &[Value],
    warnings: &mut Vec<String>,
) -> Result<Vec<Task>, BacklogError> {
    place.within_limit(stories.len())?;

    let mut stories: Vec<_> = stories.iter().enumerate().collect();
    stories.sort_by_cached_key(|(_, story)| rank(story));
    let records = stories.iter().map(|(index, story)| record(story, place.origin, *index)).collect();
    let mut tasks = place.read(records, warnings).tasks;
    if !stories.iter().any(|(_, story)| PREREQUISITES.iter().any(|key| json::get(story, key).is_some())) {
        order::chain(&mut tasks, Chain::Every);
    }
    background::attach_text(&json::text_at(prd, "description").unwrap_or_default(), &mut tasks);
    Ok(tasks)
}

/// In thousandths, since a story is sometimes slipped in as 2.5. One without a priority goes last.
fn rank(story: &Value) -> i64 {
    let priority = json::text_at(story, "priority").unwrap_or_default();
    let rank = priority.trim().parse::<f64>().ok().or(fields::rank(&priority).map(f64::from));
    rank.map_or(i64::MAX, |rank| (rank * 1000.0) as i64)
}

fn record(story: &Value, origin: &str, index: usize) -> Record {
    let name = format!("story {}", index + 1);
    let mut record = json::record(story, origin, &name);
    for key in PREREQUISITES {
        json::add_prerequisites(story, key, &mut record, &name);
    }
    record.blocks.extend(json::ids(story, "blocks"));
    record.parents.extend(["parent", "parent id"].into_iter().flat_map(|key| json::ids(story, key)));
    record.status = fields::status(&STATUS.map(|key| Field::new(key, Vec::from_iter(json::text_at(story, key)))));
    match json::text_at(story, "passes").map(|passes| passes.trim().to_lowercase()).as_deref() {
        Some("true") => record.standing = Standing::Done,
        Some("false") if record.status == Some(Status::Done) => {
            json::block(&mut record, &name, "its status says that it is done, but `passes` is false; correct one");
        }
        Some("false") | None => {}
        Some(_) => json::block(&mut record, &name, "`passes` must be true or false"),
    }
    record
}
