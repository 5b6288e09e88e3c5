//! Turns a set of issues, from files or from a forge, into tasks.

use std::collections::HashMap;

use shipwheel_core::ids::ItemId;
use shipwheel_core::task::{Standing, Task};
use shipwheel_core::text::one_line;
use shipwheel_core::{criteria, outline};

use crate::dependencies::{self, Context, Declared, Names, Repository};
use crate::front_matter::{self, Field};
use crate::{fields, parallel};

/// An issue as its source holds it. Fill in what the source knows; the rest is read from the body.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub id: ItemId,
    pub title: String,
    pub body: String,
    /// The file, relative to the checkout, or the URL.
    pub origin: String,
    pub labels: Vec<String>,
    pub standing: Standing,
    /// Prerequisites that the source records apart from the text.
    pub depends_on: Vec<ItemId>,
    /// Prerequisites in other repositories that the source records apart from the text.
    pub external: Vec<String>,
    /// Prerequisites in other repositories that are known to be done.
    pub external_met: Vec<String>,
    /// Other names that the issue goes by, such as its file's stem.
    pub aliases: Vec<String>,
    /// Front matter that has already been taken off the body.
    pub fields: Vec<Field>,
    /// The source has its own places for dependencies and status, so the body's words about them do not count.
    pub is_structured: bool,
}

/// One task for each record, in the same order. `repository` is the forge repository that the issues belong to, whose
/// state then outranks any status in their text.
pub fn tasks(source: &str, repository: Option<&Repository>, records: Vec<Record>) -> Vec<Task> {
    let names = Names::new(&records);
    let (mut tasks, blocks): (Vec<_>, Vec<_>) =
        parallel::map(records, |record| task(source, repository, &names, record)).into_iter().unzip();
    let position: HashMap<_, _> = tasks.iter().enumerate().map(|(index, task)| (task.id.clone(), index)).collect();
    for (index, blocked) in blocks.iter().enumerate() {
        let id = tasks[index].id.clone();
        for dependant in blocked.iter().filter_map(|id| position.get(id)) {
            tasks[*dependant].depends_on.push(id.clone());
        }
    }
    for task in &mut tasks {
        task.depends_on.sort();
        task.depends_on.dedup();
    }
    tasks
}

/// The task, and the issues that it says it blocks.
fn task(source: &str, repository: Option<&Repository>, names: &Names, record: Record) -> (Task, Vec<ItemId>) {
    let Record {
        id,
        title,
        body,
        origin,
        mut labels,
        mut standing,
        mut depends_on,
        mut external,
        mut fields,
        is_structured,
        ..
    } = record;
    let (front, text) = front_matter::split(&body).unwrap_or((Vec::new(), &body));
    fields.extend(front);
    let blocks = outline::blocks(text);
    let context = Context { id, repository: repository.cloned() };
    let declared =
        if is_structured { Declared::default() } else { dependencies::read_parsed(&fields, &blocks, &context, names) };
    let listed = fields.iter().filter(|field| criteria::names_criteria(&field.key)).flat_map(|field| &field.values);
    let mut criteria: Vec<_> = listed.map(|criterion| one_line(criterion)).collect();
    if criteria.is_empty() {
        criteria = criteria::from_outline(text, &blocks);
    }
    fields.extend(fields::in_text(&blocks));
    fields::add_labels(&fields, &mut labels);
    for id in &mut depends_on {
        if let [known] = names.find(id.as_str()) {
            id.clone_from(known);
        }
    }
    depends_on.extend(declared.depends_on);
    external.extend(declared.external);
    external.retain(|reference| !record.external_met.contains(reference));
    if standing == Standing::Open && repository.is_none() && !is_structured {
        standing = fields::standing(&fields);
    }
    if standing == Standing::Open {
        standing = obstacle(&external, &declared.refused).map_or(Standing::Open, Standing::Blocked);
    }
    let task = Task {
        source: source.into(),
        id: context.id,
        title: one_line(&title),
        priority: fields::priority(&fields, &labels),
        unresolved: declared.unresolved,
        body,
        origin,
        criteria,
        depends_on,
        labels,
        standing,
        ..Task::default()
    };
    (task, declared.blocks)
}

fn obstacle(external: &[String], refused: &[String]) -> Option<String> {
    if !external.is_empty() {
        let outside = external.join(", ");
        return Some(format!("it depends on {outside}, outside this backlog; remove that dependency once it is met"));
    }
    refused.first().cloned()
}
