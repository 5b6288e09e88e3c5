//! One turn of one agent: its worktree, its reply, and what is taken from the worktree afterwards.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use shipwheel_agents::{Cancel, Redactor};
use shipwheel_core::events::{Artifact, ArtifactKind, CheckFailure, Head, Start};
use shipwheel_core::ids::Oid;
use shipwheel_core::job::{Development, FailingTests, ItemRef, JobOutcome, TurnJob, TurnOutcome, Workspace};
use shipwheel_core::text::fingerprint;
use shipwheel_core::verdict::{DevStatus, DevVerdict};

use crate::exec::ask::{Asker, Attempt};
use crate::exec::evidence::{self, Reproducer, with_relative_paths};
use crate::exec::execute::Control;
use crate::exec::patches::{BY_DEV, BY_QA, Patches, head_of};
use crate::exec::rebase::follow_base;
use crate::exec::{attachments, collect};
use crate::system::files;
use crate::workspace::edits::Change;
use crate::workspace::pool::{Lease, Pool};
use crate::workspace::prepare::{Preparer, Use};
use crate::workspace::shape::{pattern, shape};
use crate::workspace::sweep::Keep;
use crate::workspace::worktree::Worktree;
use crate::{At, Result};

/// What the turns of a run share.
pub struct Turns<'a> {
    pub asker: Asker<'a>,
    pub preparer: Arc<Preparer>,
    /// The check that builds the project.
    pub build: Option<String>,
    /// For the roles that have a shell.
    pub agents: Pool,
    /// For those that read. These hold the commit and nothing else.
    pub readers: Pool,
}

/// A turn under way.
struct Turn<'a> {
    turns: &'a Turns<'a>,
    job: &'a TurnJob,
    patches: &'a Patches,
    control: Control<'a>,
}

impl Turns<'_> {
    /// A worktree to run commands in: the one that an earlier attempt at `turn` left, or else a new one after `finish`.
    /// If `setup` fails, that is given too.
    pub fn set_up(
        &self,
        turn: &str,
        commit: &Oid,
        cancel: &Cancel,
        finish: impl FnOnce(&Worktree) -> Result<()>,
    ) -> Result<(Lease<'_>, Option<CheckFailure>)> {
        let mut lease = self.agents.lease(Some(turn))?;
        if lease.resumed {
            lease.resume(commit)?;
            return Ok((lease, None));
        }
        let prepared = self.preparer.prepare(&lease, commit, Use::Agent, Start::Warm, cancel)?;
        finish(&lease)?;
        lease.begin(turn)?;
        Ok((lease, prepared.failure))
    }

    pub fn take(&self, job: &TurnJob, patches: &Patches, control: Control) -> Result<JobOutcome> {
        for (path, text) in &job.handouts {
            files::replace(path, self.asker.host.redactor().redact(text))?;
        }
        let turn = Turn { turns: self, job, patches, control };
        let outcome = match &job.workspace {
            Workspace::Empty => turn.with_nothing()?,
            Workspace::Read { commit, artifacts } => turn.read(commit, artifacts)?,
            Workspace::Review { commit, quoted_from, repros } => turn.review(commit, quoted_from, repros)?,
            Workspace::Test { item, artifacts } => turn.test(item, artifacts)?,
            Workspace::Develop(work) => match by_hand(work, patches)? {
                Some(outcome) => return Ok(outcome),
                None => turn.develop(work)?,
            },
        };
        job.handouts.iter().try_for_each(|(path, _)| files::remove(path))?;
        Ok(JobOutcome::Turn(outcome.into()))
    }

    /// The journal has what came of the turn. Until then its worktree stays as it is, for another attempt.
    pub fn release(&self, job: &TurnJob) {
        self.agents.release(&job.name());
        self.readers.release(&job.name());
    }
}

impl Turn<'_> {
    fn with_nothing(&self) -> Result<TurnOutcome> {
        let empty = self.turns.asker.project.state_dir().join("empty").join(fingerprint(self.job.key.as_str()));
        files::remove(&empty)?;
        std::fs::create_dir_all(&empty).at(&empty)?;
        let outcome = self.turns.asker.ask(self.job, &empty, Attempt::Reading, self.control)?;
        files::remove(&empty).map(|()| outcome)
    }

    fn read(&self, commit: &Oid, artifacts: &BTreeSet<String>) -> Result<TurnOutcome> {
        let mut lease = self.turns.readers.lease(Some(&self.job.name()))?;
        if lease.resumed {
            lease.resume(commit)?;
        } else {
            lease.reset(commit, Keep::default())?;
            lease.begin(&self.job.name())?;
        }
        let mut outcome = self.turns.asker.ask(self.job, &lease.path, Attempt::Reading, self.control)?;
        let edits = lease.status()?.edits.into_iter().filter(|edit| !artifacts.contains(&shape(&edit.path)));
        let changed: Vec<_> = edits.map(|edit| edit.path.display().to_string()).collect();
        if !changed.is_empty() {
            outcome.objection = Some(thrown_away("this role may only read, and it changed", &changed));
        }
        Ok(outcome)
    }

    fn review(&self, commit: &Oid, quoted_from: &[Oid], repros: &[(String, String)]) -> Result<TurnOutcome> {
        let (lease, _) = self.turns.set_up(&self.job.name(), commit, self.control.cancel, |_| Ok(()))?;
        let mut outcome = self.turns.asker.ask(self.job, &lease.path, Attempt::Reading, self.control)?;
        if let Some(verdict) = with_relative_paths(&mut outcome, &lease) {
            outcome.unverified = evidence::unquoted(&self.patches.repo, &verdict.findings, commit, quoted_from)?;
            outcome.repros = self.reproducer(&lease).run(commit, &verdict, repros)?;
        }
        Ok(outcome)
    }

    fn develop(&self, work: &Development) -> Result<TurnOutcome> {
        let (head, repo) = (head_of(&work.item)?, &self.patches.repo);
        let untracked = work.base_artifacts.iter().filter(|artifact| artifact.kind == ArtifactKind::Untracked);
        let (lease, mut outcome) = self.edit(head, untracked.map(|it| &it.path), work.left_out.kept_in.as_ref())?;
        let in_submodules: Vec<_> = lease.submodule_edits()?.iter().map(|path| path.display().to_string()).collect();
        if !in_submodules.is_empty() {
            let paths = in_submodules.join(", ");
            outcome.objection =
                Some(format!("a submodule's files cannot be changed from here; edits to {paths} were thrown away"));
        }
        let is_artifact = |path: &str, kind| work.base_artifacts.contains(&Artifact { path: path.into(), kind });
        let sorted = collect::sort(&lease, &self.turns.preparer.caches, head, is_artifact, &work.asked)?;
        let mut tree = collect::stage(&lease, &sorted.work, self.redactor())?;
        if let (Some(tests), Some(Ok(verdict))) = (&work.failing_tests, outcome.verdict::<DevVerdict>())
            && verdict.disputes(&tests.finding)
        {
            tree = self.without_tests(tree, tests)?;
        }
        let advanced = self.patches.advance(&work.item, &tree, BY_DEV)?;
        let left_out = [sorted.ignored, sorted.generated].concat();
        outcome.left_out.paths = collect::names_of(&left_out);
        let kept = collect::worth_keeping(&lease, &left_out);
        if !kept.is_empty() {
            let tree = collect::stage(&lease, &kept, self.redactor())?;
            outcome.left_out.kept_in = Some(repo.commit(&tree, &advanced.commit, "Left out")?);
        }
        outcome.head = Some(advanced);
        if self.patches.moves_refs {
            settle(work, &mut outcome, self.patches)?;
        }
        Ok(outcome)
    }

    fn test(&self, item: &ItemRef, artifacts: &BTreeSet<String>) -> Result<TurnOutcome> {
        let head = head_of(item)?;
        let (lease, mut outcome) = self.edit(head, artifacts.iter(), None)?;
        let Some(mut verdict) = with_relative_paths(&mut outcome, &lease) else { return Ok(outcome) };
        let folder = self.turns.asker.project.attachments_dir(&item.key);
        let kept = attachments::keep(&verdict.attachments, &lease, &folder, self.redactor())?;
        verdict.attachments.clone_from(&kept.names);
        verdict.lost_attachments.clone_from(&kept.lost);
        outcome.reply = Some(Ok(serde_json::json!(verdict)));
        let is_by_checks = |path: &Path| artifacts.contains(&shape(path));
        let mut sorted =
            collect::sort(&lease, &self.turns.preparer.caches, head, |path, _| artifacts.contains(path), "")?;
        sorted.work.retain(|edit| edit.change != Change::Deleted || !is_by_checks(&edit.path));
        sorted.work.retain(|edit| edit.change != Change::Added || !kept.paths.contains(&edit.path));
        sorted.ignored.retain(|path| !kept.paths.iter().any(|named| named.starts_with(path)));
        let mut tree = collect::stage(&lease, &sorted.work, self.redactor())?;
        let changes = if tree == head.tree { Vec::new() } else { self.patches.repo.changes(&head.commit, &tree)? };
        let (by_checks, overreach): (Vec<_>, Vec<_>) =
            shipwheel_inspect::qa_overreach(&changes, &self.patches.policy(&head.fork)?)
                .into_iter()
                .partition(|path| is_by_checks(path.as_ref()));
        if !overreach.is_empty() {
            outcome.objection = Some(thrown_away("QA may only add tests, and it changed", &overreach));
            return Ok(outcome);
        }
        if !by_checks.is_empty() {
            tree = lease.unstage(&by_checks)?;
        }
        outcome.left_out.paths = collect::names_of(&sorted.ignored);
        let tested = self.patches.advance(item, &tree, BY_QA)?;
        // QA's worktree stays as it is until the journal has its tests.
        if verdict.findings.iter().any(|report| report.repro.is_some()) {
            outcome.repros = self.reproducer(&*self.turns.agents.lease(None)?).run(&tested.commit, &verdict, &[])?;
        }
        Ok(TurnOutcome { head: Some(tested), ..outcome })
    }

    /// Asks a role that edits. `git add` passes over the `artifacts` for it, unless it is forced.
    fn edit<'a>(
        &self,
        head: &Head,
        artifacts: impl Iterator<Item = &'a String>,
        left_out: Option<&Oid>,
    ) -> Result<(Lease<'_>, TurnOutcome)> {
        // If `setup` fails, the checks will say so, and this may be the turn that repairs it.
        let (lease, _) = self.turns.set_up(&self.job.name(), &head.commit, self.control.cancel, |lease| {
            lease.ignore_privately(&artifacts.map(|path| pattern(path)).collect::<String>())?;
            left_out.map_or(Ok(()), |commit| lease.restore_added(commit))
        })?;
        let attempt = if lease.resumed { Attempt::Resumed } else { Attempt::Fresh };
        let outcome = self.turns.asker.ask(self.job, &lease.path, attempt, self.control)?;
        Ok((lease, outcome))
    }

    fn reproducer<'a>(&'a self, worktree: &'a Worktree) -> Reproducer<'a> {
        let Turns { preparer, build, .. } = self.turns;
        Reproducer { preparer, build: build.as_deref(), worktree, cancel: self.control.cancel }
    }

    /// A failing test would keep dev's other edits, and the dispute with them, from ever reaching the reviewer.
    fn without_tests(&self, tree: Oid, FailingTests { before, after, .. }: &FailingTests) -> Result<Oid> {
        let repo = &self.patches.repo;
        if tree == repo.tree_of(after)? {
            return Ok(tree);
        }
        let removal = repo.commit(&repo.tree_of(before)?, after, "Take QA's tests out")?;
        let undone = repo.transplant(after, &removal, &tree)?;
        // A conflict means that dev has rewritten the test.
        Ok(if undone.conflicts.is_empty() { undone.tree } else { tree })
    }

    fn redactor(&self) -> &Redactor {
        self.turns.asker.host.redactor()
    }
}

/// What comes of a dev turn that is not taken, because a person's commits have to be taken in first.
pub fn by_hand(work: &Development, patches: &Patches) -> Result<Option<JobOutcome>> {
    if !work.takes_commits {
        return Ok(None);
    }
    Ok(patches.committed_by_hand(&work.item)?.map(JobOutcome::CommittedByHand))
}

/// Keeps what a dev turn left out, and moves finished work to the base as it is now.
pub fn settle(work: &Development, outcome: &mut TurnOutcome, patches: &Patches) -> Result<()> {
    if let Some(commit) = &outcome.left_out.kept_in {
        patches.repo.keep(&work.item.key, commit)?;
    }
    let is_done = matches!(outcome.verdict(), Some(Ok(DevVerdict { status: DevStatus::Done, .. })));
    if work.follows_base && is_done {
        outcome.moved = follow_base(&ItemRef { head: outcome.head.clone(), ..work.item.clone() }, patches)?;
    }
    Ok(())
}

/// Nothing commits the worktree of such a turn, so its edits go along with its verdict.
fn thrown_away(what: &str, paths: &[String]) -> String {
    format!("{what} {}; that was thrown away", paths.join(", "))
}
