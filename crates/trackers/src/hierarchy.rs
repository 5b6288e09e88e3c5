//! Parents and their sub-issues. A parent is not work: waiting for it means waiting for its children, and they take on
//! what holds it back.

use std::collections::{HashMap, HashSet};

use shipwheel_core::ids::ItemId;
use shipwheel_core::task::{Standing, Task};
use shipwheel_core::text::shortened;

/// The most links that are followed in one backlog. Every child of one epic may wait for every child of another.
const LINKS: usize = 5_000_000;
/// How much of a parent's text each child is given.
const PARENT_BYTES: usize = 32 << 10;
const CHILDREN_NAMED: usize = 8;

/// A task and how it is related to the others.
pub struct Member {
    pub task: Task,
    pub parents: Vec<ItemId>,
    /// These may be outside the backlog.
    pub children: Vec<ItemId>,
    /// It is no work even if it has no children.
    pub is_epic: bool,
    /// Its parent is complete without it.
    pub is_dispensable: bool,
}

impl Member {
    fn is_parent(&self) -> bool {
        self.is_epic || !self.children.is_empty()
    }
}

struct Tree<'a> {
    members: &'a [Member],
    position: &'a HashMap<ItemId, usize>,
    links_left: usize,
}

struct TooManyLinks;

/// Rewrites prerequisites and standings so that no task waits for a parent, where its children can stand for it.
pub fn flatten(members: &mut [Member]) {
    let position: HashMap<_, _> = members.iter().enumerate().map(|(at, it)| (it.task.id.clone(), at)).collect();
    link_both_ways(members, &position);
    if !members.iter().any(Member::is_parent) {
        return;
    }
    let mut tree = Tree { members, position: &position, links_left: LINKS };
    let flattened: Vec<_> = members.iter().map(|member| tree.flattened(member)).collect();
    for (member, task) in members.iter_mut().zip(flattened) {
        member.task = task;
    }
}

fn link_both_ways(members: &mut [Member], position: &HashMap<ItemId, usize>) {
    for index in 0..members.len() {
        let id = members[index].task.id.clone();
        for parent in members[index].parents.clone().iter().filter_map(|id| position.get(id)) {
            members[*parent].children.push(id.clone());
        }
        for child in members[index].children.clone().iter().filter_map(|id| position.get(id)) {
            members[*child].parents.push(id.clone());
        }
    }
    for Member { task, parents, children, .. } in members {
        for ids in [parents, children] {
            ids.retain(|id| *id != task.id);
            ids.sort();
            ids.dedup();
        }
    }
}

impl<'a> Tree<'a> {
    fn flattened(&mut self, member: &'a Member) -> Task {
        let mut task = member.task.clone();
        if !task.standing.is_unfinished() {
            return task;
        }
        if member.is_parent() {
            if task.standing == Standing::Open {
                task.standing = Standing::Withdrawn(why_not_work(member));
            }
            // Its children have these now.
            task.depends_on.clear();
        } else if self.inherit(member, &mut task).is_err() {
            task.standing =
                Standing::Blocked(format!("the backlog's parents make more than {LINKS} links; split the backlog"));
        }
        task
    }

    fn inherit(&mut self, member: &'a Member, task: &mut Task) -> Result<(), TooManyLinks> {
        let ancestors = self.ancestors(member)?;
        let is_ancestor = |id: &ItemId| ancestors.iter().any(|ancestor| ancestor.task.id == *id);
        // Some people link a child to its parent, or a parent to its children, as a prerequisite too.
        let mut awaited: Vec<_> = member.task.depends_on.iter().filter(|id| !is_ancestor(id)).collect();
        for ancestor in ancestors.iter().filter(|ancestor| ancestor.task.standing != Standing::Done) {
            for id in ancestor.task.depends_on.iter().filter(|id| !is_ancestor(id)) {
                if !self.is_under(id, ancestor)? {
                    awaited.push(id);
                }
            }
            let parent = &ancestor.task.id;
            let inherited = |reason| format!("its parent {parent} is held back: {reason}");
            match (&task.standing, &ancestor.task.standing) {
                (Standing::Open, Standing::Withdrawn(why)) => task.standing = Standing::Withdrawn(inherited(why)),
                (Standing::Open, Standing::Blocked(why)) => task.standing = Standing::Blocked(inherited(why)),
                _ => {}
            }
        }
        task.depends_on.clear();
        for id in awaited {
            task.depends_on.extend(self.work_of(id)?);
        }
        task.depends_on.sort();
        task.depends_on.dedup();
        if let Some(parent) = ancestors.first().filter(|parent| !parent.task.body.is_empty()) {
            let Task { id, title, body, .. } = &parent.task;
            let body = shortened(body, PARENT_BYTES);
            task.background = Some(format!("The task is one part of {id}, \"{title}\", which says:\n\n{body}"));
        }
        Ok(())
    }

    fn find(&mut self, id: &ItemId) -> Result<Option<&'a Member>, TooManyLinks> {
        self.links_left = self.links_left.checked_sub(1).ok_or(TooManyLinks)?;
        Ok(self.position.get(id).map(|at| &self.members[*at]))
    }

    /// Depth first, so the first one is a direct parent.
    fn ancestors(&mut self, member: &'a Member) -> Result<Vec<&'a Member>, TooManyLinks> {
        let mut ancestors = Vec::new();
        let mut seen = HashSet::new();
        let mut stack: Vec<_> = member.parents.iter().rev().collect();
        while let Some(id) = stack.pop() {
            if let Some(parent) = self.find(id)?.filter(|_| seen.insert(id)) {
                ancestors.push(parent);
                stack.extend(&parent.parents);
            }
        }
        Ok(ancestors)
    }

    fn is_under(&mut self, id: &ItemId, ancestor: &Member) -> Result<bool, TooManyLinks> {
        let Some(member) = self.find(id)? else { return Ok(ancestor.children.contains(id)) };
        Ok(self.ancestors(member)?.iter().any(|found| found.task.id == ancestor.task.id))
    }

    /// Some people give an epic its tasks as prerequisites. A single one is more likely a real prerequisite.
    fn listed_parts(&mut self, epic: &'a Member) -> Result<Vec<&'a ItemId>, TooManyLinks> {
        let mut tasks = 0;
        for id in &epic.task.depends_on {
            if self.find(id)?.is_some_and(|member| !member.is_parent()) {
                tasks += 1;
            }
        }
        Ok(if tasks > 1 { epic.task.depends_on.iter().collect() } else { Vec::new() })
    }

    /// The tasks that must ship before `id` is complete.
    fn work_of(&mut self, id: &'a ItemId) -> Result<Vec<ItemId>, TooManyLinks> {
        let mut work = Vec::new();
        let mut seen = HashSet::from([id]);
        let mut stack = vec![id];
        while let Some(id) = stack.pop() {
            let Some(member) = self.find(id)? else {
                work.push(id.clone());
                continue;
            };
            let is_done = member.task.standing == Standing::Done;
            let mut needed = Vec::new();
            for child in &member.children {
                // Once the parent is closed, nothing waits for the children that were put off.
                let is_let_go = |it: &Member| it.is_dispensable || is_done && !it.task.standing.is_unfinished();
                if !self.find(child)?.is_some_and(is_let_go) {
                    needed.push(child);
                }
            }
            if member.is_epic && member.children.is_empty() && !is_done {
                needed = self.listed_parts(member)?;
            }
            // An epic with nothing under it is not complete until a person says so.
            if needed.is_empty() || member.task.standing != Standing::Open {
                work.push(id.clone());
            }
            stack.extend(needed.into_iter().filter(|child| seen.insert(child)));
        }
        // Parents that are each other's children have no work under them.
        if work.is_empty() {
            work.push(id.clone());
        }
        Ok(work)
    }
}

fn why_not_work(parent: &Member) -> String {
    if parent.children.is_empty() {
        return "it is an epic with no sub-issues; add some, or mark it as done".into();
    }
    let named: Vec<_> = parent.children.iter().take(CHILDREN_NAMED).map(ItemId::as_str).collect();
    let more = if parent.children.len() > named.len() { ", …" } else { "" };
    format!("it is a parent, and its sub-issues are the work: {}{more}", named.join(", "))
}
