//! Turns a set of issues, from files or from a forge, into tasks.

use std::collections::{HashMap, HashSet};

use shipwheel_core::ids::ItemId;
use shipwheel_core::task::{Standing, Task};
use shipwheel_core::text::one_line;
use shipwheel_core::{criteria, outline};

use crate::dependencies::{self, Context, Declared, Names, Repository};
use crate::front_matter::{self, Field};
use crate::hierarchy::{self, Member};
pub use crate::record::Record;
use crate::status::{self, Status};
use crate::{fields, parallel};

/// The label of a task that nothing waits for unless it says so.
pub(crate) const OPTIONAL: &str = "optional";

/// The tasks of a set of records, in the same order.
pub(crate) struct Reading {
    pub tasks: Vec<Task>,
    pub warnings: Vec<String>,
}

impl Reading {
    /// Leaves out the tasks that only give the backlog its shape, but for those that still say whether work may start.
    pub fn leave_out(&mut self, ids: &HashSet<ItemId>) {
        let work = self.tasks.iter().filter(|task| !ids.contains(&task.id));
        let awaited: HashSet<_> = work.flat_map(|task| task.depends_on.clone()).collect();
        self.tasks.retain(|task| !ids.contains(&task.id) || awaited.contains(&task.id));
    }
}

/// One issue, before it is joined with the others.
struct Parsed {
    member: Member,
    /// The issues that it says it blocks.
    blocks: Vec<ItemId>,
    /// Its parents, provided that they are epics.
    epics: Vec<ItemId>,
    warning: Option<String>,
}

/// One task for each record, in the same order. `repository` is the forge repository that the issues belong to.
pub fn tasks(source: &str, repository: Option<&Repository>, records: Vec<Record>) -> Vec<Task> {
    read(source, repository, records).tasks
}

pub(crate) fn read(source: &str, repository: Option<&Repository>, records: Vec<Record>) -> Reading {
    let names = Names::new(&records);
    let mut issues = parallel::map(records, |record| parse(source, repository, &names, record));
    let position: HashMap<_, _> = issues.iter().enumerate().map(|(at, it)| (it.member.task.id.clone(), at)).collect();
    let mut warnings = Vec::new();
    for index in 0..issues.len() {
        let id = issues[index].member.task.id.clone();
        for dependant in std::mem::take(&mut issues[index].blocks).iter().filter_map(|id| position.get(id)) {
            issues[*dependant].member.task.depends_on.push(id.clone());
        }
        let mut epics = std::mem::take(&mut issues[index].epics);
        epics.retain(|id| position.get(id).is_some_and(|at| issues[*at].member.is_epic));
        let Parsed { member, warning, .. } = &mut issues[index];
        member.parents.extend(epics);
        if member.task.standing.is_unfinished() {
            let missing = member.parents.iter().filter(|parent| !position.contains_key(parent));
            warnings.extend(missing.map(|parent| format!("{id} has the parent {parent}, which is not in the backlog")));
            warnings.extend(warning.take());
        }
    }
    let mut members: Vec<_> = issues.into_iter().map(|issue| issue.member).collect();
    for Member { task, .. } in &mut members {
        task.depends_on.sort();
        task.depends_on.dedup();
    }
    hierarchy::flatten(&mut members);
    Reading { tasks: members.into_iter().map(|member| member.task).collect(), warnings }
}

fn parse(source: &str, repository: Option<&Repository>, names: &Names, mut record: Record) -> Parsed {
    let (front, text) = front_matter::split(&record.body).unwrap_or((Vec::new(), &record.body));
    let mut fields = std::mem::take(&mut record.fields);
    fields.extend(front);
    let blocks = outline::blocks(text);
    let context = Context { id: record.id.clone(), repository: repository.cloned() };
    let mut declared = Declared::default();
    let in_text = fields::in_text(&blocks);
    let mut warning = None;
    let mut status = record.status.take();
    if !record.is_structured {
        declared = dependencies::read_parsed(&fields, &blocks, &context, names);
        status = status.or_else(|| written_status(&record.id, &fields, &in_text, &mut warning));
    }
    let listed = fields.iter().filter(|field| criteria::names_criteria(&field.key)).flat_map(|field| &field.values);
    let mut criteria: Vec<_> = listed.map(|criterion| one_line(criterion)).collect();
    if criteria.is_empty() {
        criteria = criteria::from_outline(text, &blocks);
    }
    fields.extend(in_text);
    fields::add_labels(&fields, &mut record.labels);
    let is_epic = record.is_epic || fields::is_epic(&fields, &record.labels);
    if is_epic {
        declared.children.extend(declared.tracked);
    }
    record.external.extend(declared.external);
    record.external.retain(|reference| !record.external_met.contains(reference));
    let standing = standing(&record, status.as_ref(), &declared.refused);
    let joined = |recorded: Vec<ItemId>, written: Vec<ItemId>| {
        recorded.into_iter().map(|id| names.known(id)).chain(written).collect::<Vec<_>>()
    };
    let task = Task {
        source: source.into(),
        id: context.id,
        title: one_line(&record.title),
        priority: fields::priority(&fields, &record.labels),
        unresolved: declared.unresolved,
        body: record.body,
        origin: record.origin,
        criteria,
        depends_on: joined(record.depends_on, declared.depends_on),
        labels: record.labels,
        standing,
        ..Task::default()
    };
    let is_skipped_by_label = task.standing == Standing::Open && task.skip_reason().is_some();
    let is_optional = task.labels.iter().any(|label| label == OPTIONAL);
    let member = Member {
        task,
        parents: joined(record.parents, declared.parents),
        children: joined(record.children, declared.children),
        is_epic,
        is_dispensable: is_skipped_by_label || is_optional || matches!(status, Some(Status::Dropped(_))),
    };
    Parsed { member, blocks: joined(record.blocks, declared.blocks), epics: declared.epics, warning }
}

fn written_status(id: &ItemId, front: &[Field], in_text: &[Field], warning: &mut Option<String>) -> Option<Status> {
    fields::status(front).or_else(|| match fields::status(in_text)? {
        Status::Unknown(words) if fields::is_remark(in_text, &words) => {
            *warning = Some(format!("{id} is taken for open, because `{words}` does not read as its status"));
            None
        }
        status => Some(status),
    })
}

fn standing(record: &Record, status: Option<&Status>, refused: &[String]) -> Standing {
    let holding = record.labels.iter().find(|label| status::is_holding_label(label));
    let causes = [
        Some(record.standing.clone()),
        status.map(Status::standing),
        holding.map(|label| Standing::Withdrawn(format!("labelled {}", one_line(label)))),
        obstacle(&record.external, refused).map(Standing::Blocked),
    ];
    causes.into_iter().flatten().find(|standing| *standing != Standing::Open).unwrap_or_default()
}

fn obstacle(external: &[String], refused: &[String]) -> Option<String> {
    if !external.is_empty() {
        let outside = external.join(", ");
        return Some(format!("it depends on {outside}, outside this backlog; remove that dependency once it is met"));
    }
    refused.first().cloned()
}
