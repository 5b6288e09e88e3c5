//! Creating a plan's issues on the forge.

use std::collections::HashMap;

use shipwheel_core::ids::ItemId;
use shipwheel_core::task::Task;
use shipwheel_trackers::forge;
use shipwheel_trackers::local::NewIssue;

use crate::Result;
use crate::project::forge::origin::Forge;

/// The client writes the dependencies itself, once it knows their numbers.
const NO_DEPENDENCIES: &str = "## Dependencies\n\nNone\n";

impl Forge {
    /// Adds the links that an attempt which was cut short did not get to. The issue's text has them already.
    pub(crate) fn finish_filing(&self, task: &Task) -> Result<()> {
        let prerequisites: Vec<_> = task.depends_on.iter().filter_map(|id| id.as_str().parse().ok()).collect();
        Ok(self.issue_of(task).map_or(Ok(()), |issue| self.client.ensure_links(issue, &prerequisites))?)
    }

    /// Creates the issues, prerequisites first, and renumbers them as the forge did. Returns their addresses.
    pub(crate) fn file(&self, issues: &mut [NewIssue]) -> Result<Vec<String>> {
        let id = |number: u64| ItemId::new(&number.to_string());
        // A rerun numbers what is left afresh, so an issue is known by its text.
        let key = |issue: &NewIssue| format!("{}\n{}", issue.title, issue.description);
        let keys: HashMap<_, _> = issues.iter().map(|issue| (id(issue.id), key(issue))).collect();
        let request = |issue: &NewIssue| {
            let body = NewIssue { depends_on: Vec::new(), ..issue.clone() }.body();
            let (before, after) = body.rsplit_once(NO_DEPENDENCIES).unwrap_or((&body, ""));
            let existing = issue.depends_on.iter().filter(|id| !keys.contains_key(id));
            forge::NewIssue {
                key: key(issue),
                title: issue.title.clone(),
                body: format!("{before}{}", after.trim_start()),
                depends_on: issue.depends_on.iter().filter_map(|id| keys.get(id).cloned()).collect(),
                is_draft: issue.draft,
                follows: existing.filter_map(|id| id.as_str().parse().ok()).collect(),
            }
        };
        let created = self.client.create_issues(&issues.iter().map(request).collect::<Vec<_>>())?;
        let numbers: HashMap<_, _> =
            issues.iter().zip(&created).map(|(issue, made)| (id(issue.id), made.number)).collect();
        for (issue, made) in issues.iter_mut().zip(&created) {
            issue.id = made.number;
            for prerequisite in &mut issue.depends_on {
                *prerequisite = numbers.get(prerequisite).map_or_else(|| prerequisite.clone(), |number| id(*number));
            }
        }
        Ok(created.into_iter().map(|made| made.url).collect())
    }
}
