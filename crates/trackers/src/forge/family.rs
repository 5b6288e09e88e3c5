//! The parents and sub-issues of a forge's open issues. They may be closed, or a stranger's.

use std::collections::{BTreeSet, HashSet};

use shipwheel_core::ids::ItemId;

use super::error::Result;
use super::http::or_none;
use super::reading::{Reading, id_of, record};
use super::records::{Issue, IssueState};
use crate::issue::Record;

/// How many closed issues are searched for one that names an open parent.
const CLOSED_ISSUES: usize = 1000;

impl Reading<'_> {
    /// Completes `records` with every relative that bears on the `selected` ones.
    pub fn add_relatives(&mut self, records: &mut Vec<Record>, selected: &BTreeSet<ItemId>) -> Result<()> {
        let mut known: HashSet<_> = records.iter().map(|record| record.id.clone()).collect();
        self.add_closed_children(records, &mut known)?;
        let mut next = 0;
        while let Some(record) = records.get_mut(next) {
            next += 1;
            let Some(issue) = self.find(&record.id)?.cloned() else { continue };
            self.add_sub_issues(&issue, record)?;
            record
                .parents
                .extend(issue.parent_in(&self.repository.path).map(|number| ItemId::new(&number.to_string())));
            let parents = [record.parents.clone(), self.declared(record).parents].concat();
            for id in parents.into_iter().filter(|id| known.insert(id.clone())) {
                let parent = self.find(&id)?.filter(|issue| issue.pull_request.is_none());
                records.extend(parent.map(|parent| Record { body: String::new(), ..self::record(parent) }));
            }
        }
        // A child takes on its parent's links, so those are needed even where the parent is not selected.
        let mut parents = HashSet::new();
        for record in records.iter() {
            let declared = self.declared(record);
            if record.is_epic || !declared.children.is_empty() || !declared.tracked.is_empty() {
                parents.insert(record.id.clone());
            }
            parents.extend(record.parents.iter().cloned().chain(declared.parents));
        }
        for record in records.iter_mut().filter(|record| selected.contains(&record.id) || parents.contains(&record.id))
        {
            if let Some(issue) = self.find(&record.id)?.filter(|issue| issue.state() == IssueState::Open).cloned() {
                self.add_links(&issue, record)?;
            }
        }
        Ok(())
    }

    fn add_sub_issues(&mut self, issue: &Issue, record: &mut Record) -> Result<()> {
        if !issue.has_sub_issues() {
            return Ok(());
        }
        record.is_epic = true;
        let children: Vec<Issue> = or_none(self.client.api.list(&format!("/issues/{}/sub_issues", issue.number)))?;
        for child in children.into_iter().filter(|child| child.state() != IssueState::NotPlanned) {
            match self.elsewhere(&child) {
                Some(_) if child.state() == IssueState::Done => {}
                Some(reference) => record.children.push(ItemId::new(&reference)),
                None => {
                    record.children.push(id_of(&child));
                    self.issues.entry(child.number).or_insert(child);
                }
            }
        }
        Ok(())
    }

    /// A parent that only its children name would look like work once they had all shipped.
    fn add_closed_children(&mut self, records: &mut Vec<Record>, known: &mut HashSet<ItemId>) -> Result<()> {
        let Some(oldest) = self.issues.keys().next().copied() else { return Ok(()) };
        let wants_more =
            |issues: &[Issue]| issues.len() < CLOSED_ISSUES && issues.last().is_some_and(|last| last.number > oldest);
        let closed = self.client.api.list_while(&self.client.forge.issues_path("closed"), "", wants_more)?;
        let open = known.clone();
        for issue in closed.into_iter().filter(|issue| issue.pull_request.is_none()) {
            let child = record(&issue);
            let mut parents = self.declared(&child).parents;
            parents.retain(|parent| open.contains(parent));
            if !parents.is_empty() && self.is_trusted(&issue.post)? && known.insert(child.id.clone()) {
                records.push(Record { parents, body: String::new(), ..child });
                self.issues.insert(issue.number, issue);
            }
        }
        Ok(())
    }
}
