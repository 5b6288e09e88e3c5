//! beads' `issues.jsonl`.

use std::collections::HashSet;

use serde_json::Value;
use shipwheel_core::ids::ItemId;
use shipwheel_core::outline::label;
use shipwheel_core::task::{Standing, Task};
use shipwheel_core::text::one_line;

use super::{BacklogError, Place, json};
use crate::issue::Record;
use crate::{fields, parallel};

/// Types of record that group or track work, and are not work themselves.
const NOT_WORK: [&str; 6] = ["epic", "merge-request", "molecule", "message", "gate", "convoy"];

pub fn read(place: &Place) -> Result<Vec<Task>, BacklogError> {
    let text = place.text()?;
    let lines = || text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    place.within_limit(lines().count())?;
    let beads = parallel::map(lines().collect(), |(line, number)| bead(line, place.origin, number));
    if !beads.is_empty() && beads.iter().all(|(record, _)| record.body.is_empty()) {
        return Err(place.malformed("no line of it is a JSON object with an `id` and a `title`"));
    }
    // What is not work stays only to say whether the work that waits for it may start.
    let awaited: HashSet<_> =
        beads.iter().filter(|(_, is_work)| *is_work).flat_map(|(record, _)| record.depends_on.clone()).collect();
    let kept = beads.into_iter().filter(|(record, is_work)| *is_work || awaited.contains(&record.id));
    Ok(place.tasks(kept.map(|(record, _)| record).collect()))
}

/// The record on one line, and whether it is work.
fn bead(line: &str, origin: &str, number: usize) -> (Record, bool) {
    let name = format!("line {number}");
    let parsed = serde_json::from_str::<Value>(line);
    let bead = parsed.as_ref().unwrap_or(&Value::Null);
    let mut record = json::record(bead, origin, &name);
    if let Err(error) = &parsed {
        json::block(&mut record, &name, format!("it is not valid JSON at column {}; correct that", error.column()));
    }
    for link in json::list(bead, "dependencies") {
        let blocks = json::text_at(link, "type").is_none_or(|kind| label(&kind) == "blocks");
        let is_ours = json::text_at(link, "issue id").is_none_or(|id| ItemId::new(&id) == record.id);
        match json::text_at(link, "depends on id").or(json::text(link)).filter(|_| blocks && is_ours) {
            Some(id) if id.starts_with("external:") => record.external.push(one_line(&id)),
            Some(id) => record.depends_on.push(ItemId::new(&one_line(&id))),
            None => {}
        }
    }
    let word = |key| one_line(&json::text_at(bead, key).unwrap_or_default()).to_lowercase();
    let (status, kind) = (word("status"), word("issue type"));
    let is_work = !NOT_WORK.contains(&kind.as_str()) && status != "tombstone";
    record.standing = match fields::standing_of(&status) {
        Standing::Open if status == "tombstone" => Standing::Withdrawn("it was deleted".into()),
        Standing::Open if !is_work => Standing::Withdrawn(format!("its type is {kind}, which is not work to ship")),
        Standing::Open => record.standing,
        marked => marked,
    };
    (record, is_work)
}
