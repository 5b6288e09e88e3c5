//! Files one issue with the project's tracker.

use shipwheel_core::events::Event;
use shipwheel_core::ids::ItemId;
use shipwheel_core::text::one_line;
use shipwheel_trackers::forge::IssueState;
use shipwheel_trackers::local::{self, NewIssue};

use crate::backlog::filing::Filing;
use crate::project::Project;
use crate::project::forge::Waiter;
use crate::{Error, Result};

pub struct Added {
    pub id: ItemId,
    /// Its file, or its address.
    pub place: String,
}

/// `body` is read as any issue's text is, so it may have criteria of its own.
pub fn add(project: &Project, title: &str, body: &str, after: &[ItemId], waiter: Waiter) -> Result<Added> {
    let title = one_line(title);
    if title.is_empty() {
        return Err(Error::refused("the title is empty", "give one, as in: shipwheel add \"Export cards as CSV\""));
    }
    let mut journal = project.journal()?;
    let forge = project.connect(waiter)?;
    let filing = match forge {
        Some(forge) => Filing::on_forge(project, forge)?,
        None => Filing::open(project, journal.state())?,
    };
    let is_issue = |id: &ItemId| match (forge, id.as_str().parse()) {
        (Some(forge), Ok(number)) => Ok(forge.client.issue_state(number)? != IssueState::Missing),
        _ => Ok::<_, Error>(filing.issues.iter().chain(&filing.gone).any(|task| task.id == *id)),
    };
    for id in after {
        if !is_issue(id)? {
            return Err(Error::refused(format!("there is no issue {id}"), "`shipwheel status` lists the issues"));
        }
    }
    let mut issues = [NewIssue {
        id: filing.next_id,
        title,
        description: body.into(),
        depends_on: after.to_vec(),
        is_by_user: true,
        ..NewIssue::default()
    }];
    let place = filing.write(&mut issues)?.concat();
    let id = ItemId::new(&issues[0].id.to_string());
    if forge.is_none() {
        // It is new work, however much it reads like an issue that has shipped and been deleted.
        let task = local::load(&project.repo.checkout, None)?.tasks.into_iter().find(|task| task.origin == place);
        journal.append(task.map(|task| (Some(task.key()), Event::Planned { task: task.into() })))?;
    }
    Ok(Added { id, place })
}
