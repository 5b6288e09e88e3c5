//! Ralph's `prd.json`.

use serde_json::Value;
use shipwheel_core::ids::ItemId;
use shipwheel_core::task::{Standing, Task};
use shipwheel_core::text::one_line;

use super::order::{self, Chain};
use super::{BacklogError, Place, json};
use crate::fields;
use crate::issue::Record;

pub fn read(place: &Place) -> Result<Vec<Task>, BacklogError> {
    let prd: Value = serde_json::from_str(&place.text()?)
        .map_err(|error| place.malformed(format!("it is not valid JSON: {error}; correct that")))?;
    let stories = ["user stories", "stories"].into_iter().find_map(|key| json::get(&prd, key)).unwrap_or(&prd);
    let stories =
        stories.as_array().ok_or_else(|| place.malformed("it has no `userStories` list, as a prd.json has"))?;
    place.within_limit(stories.len())?;

    let mut stories: Vec<_> = stories.iter().enumerate().collect();
    stories.sort_by_cached_key(|(_, story)| rank(story));
    let mut tasks = place.tasks(stories.iter().map(|(index, story)| record(story, place.origin, *index)).collect());
    if !stories.iter().any(|(_, story)| prerequisites_key(story).is_some()) {
        order::chain(&mut tasks, Chain::Every);
    }
    let about = json::text_at(&prd, "description");
    tasks.iter_mut().for_each(|task| task.background.clone_from(&about));
    Ok(tasks)
}

/// In thousandths, since a story is sometimes slipped in as 2.5. One without a priority goes last.
fn rank(story: &Value) -> i64 {
    let priority = json::text_at(story, "priority").unwrap_or_default();
    let rank = priority.trim().parse::<f64>().ok().or(fields::rank(&priority).map(f64::from));
    rank.map_or(i64::MAX, |rank| (rank * 1000.0) as i64)
}

fn prerequisites_key(story: &Value) -> Option<&'static str> {
    ["depends on", "dependencies", "blocked by"].into_iter().find(|key| json::get(story, key).is_some())
}

fn record(story: &Value, origin: &str, index: usize) -> Record {
    let name = format!("story {}", index + 1);
    let mut record = json::record(story, origin, &name);
    for prerequisite in prerequisites_key(story).map_or(&[][..], |key| json::list(story, key)) {
        match json::text(prerequisite).or_else(|| json::text_at(prerequisite, "id")) {
            Some(ids) => record.depends_on.extend(ids.split(',').map(|id| ItemId::new(&one_line(id)))),
            None if prerequisite.is_string() => {}
            None => json::block(&mut record, &name, "`dependsOn` must list ids"),
        }
    }
    match json::text_at(story, "passes").map(|passes| passes.trim().to_lowercase()).as_deref() {
        Some("true") => record.standing = Standing::Done,
        Some("false") | None => {}
        Some(_) => json::block(&mut record, &name, "`passes` must be true or false"),
    }
    record
}
