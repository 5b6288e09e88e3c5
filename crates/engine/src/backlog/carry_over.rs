//! Carries on a loop that goal-workflow left half finished, from its `.loop-state.json`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use shipwheel_core::events::{Candidate, Entry, Event, ForgeEvent, Head, Outcome};
use shipwheel_core::ids::{ItemId, ItemKey, Oid};
use shipwheel_core::state::State;
use shipwheel_core::task::{Task, TaskKind};
use shipwheel_core::text::{decode, slug};

use crate::project::Project;
use crate::project::forge::origin::tracking_ref;
use crate::system::files::{self, LOOP_STATE_FILE};
use crate::{Error, Result};

/// A copy of the file that was read. It marks that file as read, and preserves it when our own view replaces it.
const COPY: &str = "goal-workflow-loop-state.json";
/// Only a branch that goal-workflow made is taken over, since it is moved and in the end deleted.
const BRANCHES: &str = "feat/";

#[derive(Deserialize)]
struct Checkpoint {
    version: u32,
    /// Set in the views that we write.
    generator: Option<String>,
    repo: Option<String>,
}

/// The rest of a checkpoint, which is long in our own views and of no use there.
#[derive(Deserialize)]
struct Issues {
    issues: BTreeMap<String, Progress>,
}

#[derive(Deserialize)]
struct Progress {
    status: String,
    title: Option<String>,
    branch: Option<String>,
    reason: Option<String>,
}

/// A checkpoint that has not been read before, and that is about some of these tasks.
pub(crate) struct CarryOver<'a> {
    bytes: Vec<u8>,
    issues: Vec<(&'a ItemKey, Progress)>,
}

impl<'a> CarryOver<'a> {
    pub fn find(project: &Project, keys: &'a [ItemKey], tasks: &[Arc<Task>]) -> Option<Self> {
        // Whatever cannot be read as a checkpoint is some other tool's file, and none of our business.
        let bytes = std::fs::read(project.repo.checkout.join(LOOP_STATE_FILE)).ok()?;
        let text = decode(&bytes).ok()?;
        let checkpoint: Checkpoint = serde_json::from_str(&text).ok()?;
        let here = project.forge().map(|forge| forge.client.remote().full_name());
        let is_elsewhere = here
            .zip(checkpoint.repo)
            .is_some_and(|(here, there)| there.contains('/') && !here.eq_ignore_ascii_case(&there));
        if checkpoint.version != 1 || checkpoint.generator.is_some() || is_elsewhere || was_read(project, &bytes) {
            return None;
        }
        let Issues { issues } = serde_json::from_str(&text).ok()?;
        let by_id = |(id, progress): (String, _)| (ItemId::new(id.trim_start_matches('#')), progress);
        let mut entries: BTreeMap<_, Progress> = issues.into_iter().map(by_id).collect();
        let issues =
            keys.iter().zip(tasks).filter(|(_, task)| task.kind == TaskKind::Issue).filter_map(|(key, task)| {
                // Numbering restarts with each plan, so a title, where there is one, has to agree too.
                let agrees = |title: &String| slug(title) == slug(&task.title);
                Some((key, entries.remove(&task.id).filter(|progress| progress.title.as_ref().is_none_or(agrees))?))
            });
        let issues: Vec<_> = issues.collect();
        (!issues.is_empty()).then_some(Self { bytes, issues })
    }

    /// What it adds to items that we have not touched. One that failed or was blocked there gets a fresh try here.
    pub fn entries(&self, project: &Project, state: &State, tip: &Oid) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for (key, progress) in &self.issues {
            if state.item(key).is_some_and(|item| item.outcome.is_some() || item.patch.head.is_some()) {
                continue;
            }
            let events = match (progress.status.as_str(), &progress.branch) {
                ("shipped", _) => vec![Event::Ended { outcome: Outcome::Shipped { commit: tip.clone() } }],
                ("skipped", _) => {
                    let why = progress.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
                    vec![Event::Ended {
                        outcome: Outcome::Skipped { reason: format!("goal-workflow skipped it{why}") },
                    }]
                }
                (_, Some(branch)) => resume(project, branch, tip)?,
                (_, None) => Vec::new(),
            };
            entries.extend(events.into_iter().map(|event| (Some((*key).clone()), event)));
        }
        Ok(entries)
    }

    /// goal-workflow works in the checkout, so one that stopped half way leaves an issue's branch checked out.
    pub fn require_other_base(&self, base: &str) -> Result<()> {
        let is_on_it = |progress: &Progress| progress.status != "shipped" && progress.branch.as_deref() == Some(base);
        if base.starts_with(BRANCHES) && self.issues.iter().any(|(_, progress)| is_on_it(progress)) {
            let problem = format!("the branch checked out, {base}, holds unfinished work from {LOOP_STATE_FILE}");
            return Err(Error::refused(
                problem,
                "commit what is there, and switch to the branch that work should land on",
            ));
        }
        Ok(())
    }

    /// To be called once the entries are in the journal.
    pub fn mark_as_read(&self, project: &Project) -> Result<()> {
        files::replace(&copy(project), &self.bytes)
    }
}

/// Starts an item where its branch left the base. Dev's first turn then takes in the branch's commits as a draft.
fn resume(project: &Project, branch: &str, base: &Oid) -> Result<Vec<Event>> {
    let repo = &project.repo;
    let Some(tip) = repo.tip(branch)?.filter(|_| branch.starts_with(BRANCHES)) else { return Ok(Vec::new()) };
    let Some(fork) = repo.merge_base(&tip, base)?.filter(|fork| *fork != tip) else { return Ok(Vec::new()) };
    let head = Head { tree: repo.tree_of(&fork)?, commit: fork.clone(), fork: fork.clone(), ..Head::default() };
    let mut events =
        vec![Event::Rebased { branch: branch.into(), head, stacked_on: Vec::new(), conflicts: Vec::new() }];
    if let Some(commit) = repo.resolve(&tracking_ref(branch))?
        && repo.is_ancestor(&commit, &tip)?
    {
        events.push(Event::Forge(ForgeEvent::Adopted { head: Candidate { commit, base: fork } }));
    }
    Ok(events)
}

pub(crate) fn was_read(project: &Project, bytes: &[u8]) -> bool {
    std::fs::read(copy(project)).is_ok_and(|kept| kept == bytes)
}

fn copy(project: &Project) -> PathBuf {
    project.journal_dir().join(COPY)
}
