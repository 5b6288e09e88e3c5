//! The turns of the roles that judge: predict, review, QA and diagnose. Each starts fresh.

use std::path::PathBuf;

use shipwheel_agents::brief::{DIFF_BYTES, Diff, overlong_findings};
use shipwheel_core::event::Event;
use shipwheel_core::failure::Failure;
use shipwheel_core::ids::Oid;
use shipwheel_core::role::Role;
use shipwheel_core::text::{fingerprint, head};
use shipwheel_core::verdict::{PredictVerdict, Report, ReviewVerdict};
use shipwheel_inspect::{self as inspect, FileChange};

use super::Work;
use crate::error::{At, Result};
use crate::files;
use crate::roles::turn::Call;
use crate::worktree::pool::Lease;

/// QA works by running the code, over many requests that each repeat the brief, so it looks up a longer diff itself.
const QA_DIFF_BYTES: usize = 8000;

impl Work<'_, '_> {
    pub(super) fn predict(&mut self) -> Result<()> {
        let call = self.call(Role::Predict, None)?;
        let empty = self.shop.project.state_dir().join("empty").join(fingerprint(self.item.key.as_str()));
        files::remove(&empty)?;
        std::fs::create_dir_all(&empty).at(&empty)?;
        if let Some(PredictVerdict { predictions }) =
            self.ask(&call, &self.shop.prompts.predict(self.item), &empty, true)?
        {
            self.record(Event::Predicted { predictions: self.credited(predictions) });
        }
        files::remove(&empty)
    }

    pub(super) fn review(&mut self, reviewer: &str) -> Result<()> {
        let mut call = self.call(Role::Review, Some(reviewer))?;
        let mut diff = self.diff(self.item.review.seen.as_ref(), &mut call)?;
        if let Some(tests) = self.item.qa.tests.as_ref().filter(|tests| tests.failed.is_some()) {
            diff.disputed_tests =
                head(&self.shop.repo.diff(&tests.before.commit, &tests.after.commit)?, DIFF_BYTES).into();
        }
        diff.findings = overlong_findings(self.item).map(|text| self.hand_out(&mut call, "txt", &text)).transpose()?;
        let brief = self.shop.prompts.review(self.item, reviewer, &self.shop.check_commands(), &diff);
        self.in_worktree(&call, |work, lease| {
            let Some(mut verdict) = work.ask::<ReviewVerdict>(&call, &brief, &lease.path, lease.resumed)? else {
                return Ok(());
            };
            let paths = work.shop.meddled_with(lease)?;
            if !paths.is_empty() {
                work.overreached(
                    &call,
                    &format!("a reviewer may only read, and this one changed {}", paths.join(", ")),
                );
                return Ok(());
            }
            make_paths_relative(&mut verdict, lease);
            let unverified = work.unverified(&verdict.findings)?;
            work.record(Event::Reviewed { reviewer: reviewer.into(), verdict, unverified });
            Ok(())
        })?;
        diff.whole.iter().chain(&diff.findings).try_for_each(|file| files::remove(file))
    }

    pub(super) fn qa(&mut self) -> Result<()> {
        let mut call = self.call(Role::Qa, None)?;
        let (diff, head) = (self.diff(None, &mut call)?, self.head()?);
        let brief = self.shop.prompts.qa(self.item, &self.shop.check_commands(), &diff);
        self.in_worktree(&call, |work, lease| {
            let Some(mut verdict) = work.ask::<ReviewVerdict>(&call, &brief, &lease.path, lease.resumed)? else {
                return Ok(());
            };
            let (tree, overreach) = work.shop.harvest_tests(lease, &head.fork, &head.commit)?;
            if !overreach.is_empty() {
                work.overreached(&call, &format!("QA may only add tests, and it changed {}", overreach.join(", ")));
                return Ok(());
            }
            make_paths_relative(&mut verdict, lease);
            let head = (tree != head.tree).then(|| work.advance(&tree, "QA's tests")).transpose()?;
            work.record(Event::Tested { verdict, head });
            Ok(())
        })?;
        diff.whole.as_deref().map_or(Ok(()), files::remove)
    }

    pub(super) fn diagnose(&mut self) -> Result<()> {
        let call = self.call(Role::Diagnose, None)?;
        let brief = self.shop.prompts.diagnose(self.item);
        self.in_worktree(&call, |work, lease| {
            if let Some(diagnosis) = work.ask(&call, &brief, &lease.path, lease.resumed)? {
                work.record(Event::Diagnosed { diagnosis });
            }
            Ok(())
        })
    }

    /// Nothing commits the worktree of such a turn, so its edits are thrown away along with its verdict.
    fn overreached(&mut self, call: &Call, what: &str) {
        self.stumble(call, Failure::bad_verdict(format!("{what}; that was thrown away")));
    }

    /// The item's patch, or what has changed since the commit that a review saw. Files that do not fit in a brief are
    /// named, and the whole is put where `call` can read it.
    fn diff(&self, seen: Option<&Oid>, call: &mut Call) -> Result<Diff> {
        let head = self.head()?;
        let whole = self.shop.repo.diff(seen.unwrap_or(&head.fork), &head.commit)?;
        let room = if call.role == Role::Qa && whole.len() > QA_DIFF_BYTES { 0 } else { DIFF_BYTES };
        let mut diff = Diff { since_last_review: seen.is_some(), ..Diff::abridged(&whole, room) };
        if !diff.left_out.is_empty() {
            diff.whole = Some(self.hand_out(call, "diff", &whole)?);
        }
        Ok(diff)
    }

    /// Puts what does not fit in a brief where `call` can read it.
    fn hand_out(&self, call: &mut Call, extension: &str, text: &str) -> Result<PathBuf> {
        let folder = self.shop.project.handouts_dir();
        let path = folder.join(format!("{}.{extension}", fingerprint(call.id())));
        files::replace(&path, self.shop.host.redactor().redact(text))?;
        if !call.readable.contains(&folder) {
            call.readable.push(folder);
        }
        Ok(path)
    }

    /// The positions of the blocking findings whose quotes are neither in their file nor among its removed lines.
    fn unverified(&self, findings: &[Report]) -> Result<Vec<usize>> {
        let (repo, head) = (&self.shop.repo, self.head()?);
        let mut unverified = Vec::new();
        for (position, report) in findings.iter().enumerate().filter(|(_, report)| report.severity.blocks()) {
            let (path, quote) =
                (report.file.as_deref().unwrap_or_default(), report.quote.as_deref().unwrap_or_default());
            let after = repo.file(&head.commit, path)?;
            let mut is_found = false;
            for from in [Some(&head.fork), self.item.review.seen.as_ref()].into_iter().flatten() {
                let file = FileChange {
                    path: path.into(),
                    before: repo.file(from, path)?,
                    after: after.clone(),
                    ..FileChange::default()
                };
                is_found |= inspect::quote_found(quote, &file);
            }
            if !is_found {
                unverified.push(position);
            }
        }
        Ok(unverified)
    }
}

/// Agents name files as their tools showed them.
fn make_paths_relative(verdict: &mut ReviewVerdict, lease: &Lease) {
    let root = format!("{}/", lease.path.display());
    for file in verdict.findings.iter_mut().filter_map(|report| report.file.as_mut()) {
        let path = file.trim();
        let path = path.strip_prefix(&root).unwrap_or(path).trim_start_matches("./");
        let in_diff = path.strip_prefix("b/").or(path.strip_prefix("a/")).filter(|_| !lease.path.join(path).exists());
        *file = in_diff.filter(|path| lease.path.join(path).exists()).unwrap_or(path).to_owned();
    }
}
