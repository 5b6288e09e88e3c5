//! Tries the evidence that a judge gives for its findings: their quotes, and their `repro` commands.

use std::time::Duration;

use shipwheel_agents::Cancel;
use shipwheel_core::events::{CheckFailure, Repros, Start};
use shipwheel_core::failure::FailureClass;
use shipwheel_core::ids::Oid;
use shipwheel_core::job::TurnOutcome;
use shipwheel_core::verdict::{Report, ReviewVerdict, RulingKind, names};
use shipwheel_inspect::FileChange;

use crate::Result;
use crate::git::Repo;
use crate::workspace::prepare::{Preparer, Use};
use crate::workspace::shell::{Program, Shell};
use crate::workspace::worktree::Worktree;

/// A command for a defect that is a hang ends no other way.
const REPRO_TIMEOUT: Duration = Duration::from_secs(300);
/// The statuses with which a shell says that it could not start a program.
const NOT_STARTED: [i32; 2] = [126, 127];

pub struct Reproducer<'a> {
    pub preparer: &'a Preparer,
    pub build: Option<&'a str>,
    pub worktree: &'a Worktree,
    pub cancel: &'a Cancel,
}

impl Reproducer<'_> {
    /// Runs the commands of the verdict's findings, and those of the `open` ones that it rules fixed.
    pub fn run(&self, commit: &Oid, verdict: &ReviewVerdict, open: &[(String, String)]) -> Result<Repros> {
        let mut repros = Repros::default();
        for (position, report) in verdict.findings.iter().enumerate() {
            let Some(command) = &report.repro else { continue };
            match self.failure_of(commit, command)? {
                None => repros.not_shown.push((position, "It passed.".into())),
                Some(failed) if failed.status.is_some_and(|status| NOT_STARTED.contains(&status)) => {
                    repros.not_shown.push((position, failed.failure.ending().into()));
                }
                Some(_) => {}
            }
        }
        let is_ruled_fixed = |id: &str| {
            verdict.rulings.iter().any(|ruling| ruling.ruling == RulingKind::Fixed && names(&ruling.finding, id))
        };
        for (id, command) in open.iter().filter(|(id, _)| is_ruled_fixed(id)) {
            let failed = self.failure_of(commit, command)?;
            repros.still_failing.extend(failed.map(|failed| (id.clone(), failed.failure.ending().into())));
        }
        Ok(repros)
    }

    /// Each command gets the commit afresh, without what the judge or another command has left.
    fn failure_of(&self, commit: &Oid, command: &str) -> Result<Option<CheckFailure>> {
        let Self { preparer, worktree, cancel, .. } = self;
        preparer.prepare(worktree, commit, Use::Agent, Start::Warm, cancel)?;
        if let Some(build) = self.build {
            // Whether the patch builds is for the checks to say.
            preparer.shell.run(&worktree.path, Program::AgentSetup, FailureClass::BuildFailure, build, cancel)?;
        }
        let shell = Shell { timeout: preparer.shell.timeout.min(REPRO_TIMEOUT), ..preparer.shell.clone() };
        shell.run(&worktree.path, Program::AgentSetup, FailureClass::TestFailure, command, cancel)
    }
}

/// The positions of the blocking findings whose quotes are neither in their file nor among its removed lines.
pub fn unquoted(repo: &Repo, findings: &[Report], commit: &Oid, quoted_from: &[Oid]) -> Result<Vec<usize>> {
    let mut unquoted = Vec::new();
    for (position, report) in findings.iter().enumerate().filter(|(_, report)| report.severity.blocks()) {
        let path = report.file.as_deref().unwrap_or_default();
        let mut file = FileChange { path: path.into(), after: repo.file(commit, path)?, ..FileChange::default() };
        let mut is_found = false;
        for from in quoted_from {
            file.before = repo.file(from, path)?;
            is_found |= shipwheel_inspect::quote_found(report.quote.as_deref().unwrap_or_default(), &file);
        }
        if !is_found {
            unquoted.push(position);
        }
    }
    Ok(unquoted)
}

/// The verdict of a judge, if it gave one. Agents name files as their tools showed them, in a worktree that is lent out
/// again.
pub fn with_relative_paths(outcome: &mut TurnOutcome, worktree: &Worktree) -> Option<ReviewVerdict> {
    let mut verdict: ReviewVerdict = outcome.verdict()?.ok()?;
    let root = worktree.path.display().to_string();
    let exists = |path: &str| worktree.path.join(path).exists();
    for report in &mut verdict.findings {
        if let Some(file) = &mut report.file {
            let path = file.trim();
            let path = path.strip_prefix(&format!("{root}/")).unwrap_or(path).trim_start_matches("./");
            let in_diff = path.strip_prefix("b/").or(path.strip_prefix("a/")).filter(|_| !exists(path));
            *file = in_diff.filter(|path| exists(path)).unwrap_or(path).to_owned();
        }
        let repro = report.repro.take().filter(|command| !command.trim().is_empty());
        report.repro = repro.map(|command| command.replace(&root, "."));
    }
    outcome.reply = Some(Ok(serde_json::json!(verdict)));
    Some(verdict)
}
