//! A forge's issues as tasks.

use std::collections::{BTreeMap, BTreeSet};

use shipwheel_core::ids::ItemId;
use shipwheel_core::task::Task;

use super::client::Client;
use super::error::Result;
use super::reading::{Reading, record};
use crate::issue;

/// Narrows the backlog. The default is every open issue by someone with write access.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Only these, whoever wrote them and even if they are closed.
    pub ids: Vec<ItemId>,
    /// Only issues that have all of these.
    pub labels: Vec<String>,
}

impl Client {
    /// The selected issues, and their closed prerequisites, by number.
    ///
    /// An issue whose prerequisite is open but not selected, an open pull request, or open elsewhere, is `Blocked`.
    pub fn backlog(&self, selection: &Selection) -> Result<Vec<Task>> {
        let mut reading = Reading::new(self, self.issues("open")?);
        let named = selection.ids.iter().map(|id| reading.named(id)).collect::<Result<BTreeSet<_>>>()?;
        let mut records = Vec::new();
        let mut selected = BTreeSet::new();
        for issue in reading.issues.clone().values() {
            let is_named = named.contains(&issue.number);
            if !is_named && !reading.is_trusted(&issue.post)? {
                continue;
            }
            // An issue that is not selected is read too, because it may say that it blocks one that is.
            let record = record(issue);
            let has =
                |wanted: &String| issue.labels().any(|label| label.to_lowercase() == wanted.trim().to_lowercase());
            if (is_named || named.is_empty()) && selection.labels.iter().all(has) {
                selected.insert(record.id.clone());
            }
            records.push(record);
        }
        reading.add_relatives(&mut records, &selected)?;
        let mut tasks = issue::tasks(self.remote.kind.name(), Some(&reading.repository), records);
        tasks.retain(|task| selected.contains(&task.id));

        let mut closed = BTreeMap::new();
        for task in &mut tasks {
            if task.standing.is_unfinished() {
                reading.add_comments(task)?;
                reading.check_prerequisites(task, &selected, &mut closed)?;
            } else {
                // What a closed issue once waited for no longer matters.
                task.depends_on.retain(|id| selected.contains(id));
            }
        }
        tasks.extend(closed.into_values());
        tasks.sort_by(|left, right| left.id.cmp(&right.id));
        Ok(tasks)
    }

    /// Every issue by someone with write access, open or closed, from its own text alone.
    pub fn filed_issues(&self) -> Result<Vec<Task>> {
        let mut reading = Reading::new(self, Vec::new());
        let mut records = Vec::new();
        for issue in self.issues("all")? {
            records.extend(reading.is_trusted(&issue.post)?.then(|| record(&issue)));
        }
        Ok(issue::tasks(self.remote.kind.name(), Some(&reading.repository), records))
    }
}
