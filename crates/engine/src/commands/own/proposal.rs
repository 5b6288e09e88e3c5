//! A person's own work where the tracker is a forge.

use std::sync::Arc;

use shipwheel_core::events::Event;
use shipwheel_core::ids::ItemId;
use shipwheel_core::item::Item;
use shipwheel_trackers::forge::PullState;

use crate::backlog::Backlog;
use crate::backlog::forge::read_backlog;
use crate::commands::own::{checkout, intent};
use crate::project::Project;
use crate::project::forge::Forge;
use crate::{Error, Result};

/// Journals the issue that a person names, so that later commands know it without the network.
pub fn learn_issue(project: &Project, forge: &Forge, id: &ItemId) -> Result<()> {
    let mut journal = project.journal()?;
    if journal.state().find(id).is_some_and(|item| forge.issue_of(&item.task).is_some()) {
        return Ok(());
    }
    let (tasks, _) = read_backlog(project, forge, &mut journal, std::slice::from_ref(id), &[])?;
    let news = Backlog::new(tasks).foresee(project, &mut journal.state().clone(), None)?.entries;
    journal.append(news.into_iter().filter(|(_, event)| matches!(event, Event::Planned { task } if task.id == *id)))
}

/// The branch's earlier work, if its pull request has merged and what follows a merge is still to do.
pub fn unsettled(project: &Project, forge: &Forge) -> Result<Option<Arc<Item>>> {
    let (journal, id) = (project.journal_to_read()?, intent::id(&checkout::branch(&project.repo)?));
    let earlier = journal.state().find(&id).filter(|item| item.outcome.is_none() && item.landing.proposal.has_begun());
    let Some((item, given)) = earlier.and_then(|item| Some((item, item.own.submission.as_ref()?))) else {
        return Ok(None);
    };
    let pull = forge.client.find_pull_request(&item.key, &item.branch(), &given.base)?;
    let pull = match (pull, &item.landing.proposal.pull) {
        // One that the person opened has no marker to be found by once it is closed.
        (None, Some(known)) => Some(forge.client.pull_request(known.number)?),
        (found, _) => found,
    };
    let has_merged = pull.is_some_and(|pull| matches!(pull.state, PullState::Merged(_)))
        || project.repo.shipped(&forge.fetch(&project.repo, &given.base)?)?.contains_key(&item.key);
    Ok(has_merged.then(|| item.clone()))
}

/// The branch is pushed under its own name, and deleted from the forge after the merge.
pub fn require_topic_branch(project: &Project, forge: &Forge) -> Result<()> {
    match project.repo.current_branch()? {
        Some(branch) if branch != forge.client.default_branch() => Ok(()),
        _ => {
            Err(Error::refused("a pull request needs a branch of its own", "make one with `git switch --create NAME`"))
        }
    }
}
