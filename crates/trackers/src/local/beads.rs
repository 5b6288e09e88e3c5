//! beads' `issues.jsonl`.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;
use shipwheel_core::ids::ItemId;
use shipwheel_core::outline::label;
use shipwheel_core::task::{Standing, Task};
use shipwheel_core::text::one_line;

use super::json;
use super::place::{BacklogError, Place};
use crate::issue::Record;
use crate::parallel;
use crate::status::Status;

/// Types of record that group work.
const GROUPS: [&str; 4] = ["epic", "milestone", "molecule", "convoy"];
/// Types of record with which agents coordinate.
const NOT_WORK: [&str; 7] = ["merge-request", "message", "gate", "agent", "role", "rig", "event"];
/// Types of link that say nothing about order.
const REMARKS: &str = "related, relates to, discovered from, replies to, duplicates, supersedes, authored by, \
    assigned to, approved by, attests, tracks, until, caused by, validates, delegated from";

struct Bead {
    record: Record,
    is_work: bool,
    unknown_links: Vec<String>,
}

pub fn read(place: &Place, warnings: &mut Vec<String>) -> Result<Vec<Task>, BacklogError> {
    let text = place.text()?;
    let lines = || text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    place.within_limit(lines().count())?;
    let beads = parallel::map(lines().collect(), |(line, number)| bead(line, place.origin, number));
    let mut beads: Vec<_> = beads.into_iter().flatten().collect();
    if !beads.is_empty() && beads.iter().all(|bead| bead.record.body.is_empty()) {
        return Err(place.malformed("no line of it is a JSON object with an `id` and a `title`"));
    }
    adopt_by_id(&mut beads);
    warnings.extend(about_unknown_links(&beads));
    let not_work = beads.iter().filter(|bead| !bead.is_work).map(|bead| bead.record.id.clone()).collect();
    let mut reading = place.read(beads.into_iter().map(|bead| bead.record).collect(), warnings);
    reading.leave_out(&not_work);
    Ok(reading.tasks)
}

/// The record on one line, unless the line holds something else, such as a memory.
fn bead(line: &str, origin: &str, number: usize) -> Option<Bead> {
    let name = format!("line {number}");
    let parsed = serde_json::from_str::<Value>(line);
    let object = parsed.as_ref().unwrap_or(&Value::Null);
    if object["_type"].as_str().is_some_and(|kind| kind != "issue") {
        return None;
    }
    let mut record = json::record(object, origin, &name);
    if let Err(error) = &parsed {
        json::block(&mut record, &name, format!("it is not valid JSON at column {}; correct that", error.column()));
    }
    let unknown_links = add_links(object, &mut record);
    let word = |key| one_line(&json::text_at(object, key).unwrap_or_default()).to_lowercase();
    let kind = word("issue type");
    let status = Status::of(&word("status"));
    let flag = ["is template", "pinned", "ephemeral"].into_iter().find(|flag| word(flag) == "true");
    let deferral = json::text_at(object, "defer until").filter(|time| is_ahead(time));
    let not_work = match flag {
        _ if NOT_WORK.contains(&kind.as_str()) => Some(format!("its type is {kind}, which is not work to ship")),
        Some(flag) => Some(format!("it is marked `{}`, so it is not work to ship", flag.replace(' ', "_"))),
        None => None,
    };
    record.is_epic = GROUPS.contains(&kind.as_str());
    let is_work = !record.is_epic && not_work.is_none() && word("status") != "tombstone";
    let put_off = not_work.or(deferral.map(|time| format!("it is deferred until {}", one_line(&time))));
    match (&status, put_off) {
        (Status::Done | Status::Dropped(_), _) => record.standing = status.standing(),
        (_, Some(reason)) => record.standing = Standing::Withdrawn(reason),
        _ => {}
    }
    record.status = Some(status);
    Some(Bead { record, is_work, unknown_links })
}

/// A time that cannot be read has not been shown to have passed.
fn is_ahead(time: &str) -> bool {
    time.parse::<jiff::Timestamp>().ok().is_none_or(|time| time > jiff::Timestamp::now())
}

/// Returns the types of link that mean nothing to us.
fn add_links(object: &Value, record: &mut Record) -> Vec<String> {
    let mut unknown = Vec::new();
    record.parents.extend(json::ids(object, "parent"));
    for link in json::list(object, "dependencies") {
        let is_ours = json::text_at(link, "issue id").is_none_or(|id| ItemId::new(&id) == record.id);
        let target = json::text_at(link, "depends on id").or(json::text_at(link, "id")).or(json::text(link));
        let Some(target) = target.filter(|_| is_ours).map(|id| one_line(&id)) else { continue };
        let kind = json::text_at(link, "type").or(json::text_at(link, "dependency type"));
        match kind.as_deref().map_or("blocks".into(), label).as_str() {
            "blocks" | "waits for" | "blocked by" | "depends on" if target.starts_with("external:") => {
                record.external.push(target);
            }
            "blocks" | "waits for" | "blocked by" | "depends on" => record.depends_on.push(ItemId::new(&target)),
            "parent child" | "parent" => record.parents.push(ItemId::new(&target)),
            "conditional blocks" => {
                record.standing = Standing::Withdrawn(format!("it is to be done only if {target} fails"));
            }
            known if REMARKS.split(", ").any(|remark| remark == known) => {}
            _ => unknown.extend(kind.as_deref().map(one_line)),
        }
    }
    unknown
}

/// beads numbers the children of `pm-a3` as `pm-a3.1`, `pm-a3.2`, and takes them for its children even with no link.
fn adopt_by_id(beads: &mut [Bead]) {
    let ids: HashSet<_> = beads.iter().map(|bead| bead.record.id.clone()).collect();
    for Bead { record, .. } in beads.iter_mut().filter(|bead| bead.record.parents.is_empty()) {
        let parent = record.id.as_str().rsplit_once('.').map(|(parent, _)| ItemId::new(parent));
        record.parents.extend(parent.filter(|parent| ids.contains(parent)));
    }
}

fn about_unknown_links(beads: &[Bead]) -> Vec<String> {
    let mut first_use = BTreeMap::new();
    for Bead { record, unknown_links, .. } in beads.iter().filter(|bead| bead.record.standing.is_unfinished()) {
        for kind in unknown_links {
            first_use.entry(kind).or_insert(&record.id);
        }
    }
    let warning =
        |(kind, id)| format!("links of the unknown type `{kind}`, as in {id}, make nothing wait; use `blocks`");
    first_use.into_iter().map(warning).collect()
}
