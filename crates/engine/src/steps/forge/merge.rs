//! The merge, and what follows it.

use std::sync::PoisonError;
use std::time::{Duration, Instant};

use shipwheel_core::defuse::{TRAILER, split_trailers};
use shipwheel_core::event::{Candidate, Event, Outcome};
use shipwheel_core::ids::Oid;
use shipwheel_core::proposal::ForgeEvent;
use shipwheel_trackers::forge::{Ci, ForgeError, Merge, MergeOutcome, PullRequest, PullState};

use crate::clock::sleep;
use crate::error::Result;
use crate::forge::{Forge, backoff};
use crate::steps::Work;

/// Forges take seconds to work out whether a pull request can merge, and Gitea says "later" for ever of some.
const PATIENCE: Duration = Duration::from_secs(90);

impl Work<'_, '_> {
    pub(super) fn merge(&mut self, forge: &Forge, staged: &Candidate) -> Result<()> {
        let Some(pull) = &self.item.proposal.pull else { return self.note(ForgeEvent::Changed) };
        let (url, started) = (&pull.url, Instant::now());
        loop {
            let why = match self.try_merge(forge, pull.number, staged)? {
                MergeOutcome::Merged(commit) => return self.note(ForgeEvent::Merged { commit }),
                MergeOutcome::IssueClosed => return self.drop_closed_issue(),
                MergeOutcome::Enqueued => return self.park(format!("{url} is in the merge queue")),
                MergeOutcome::NeedsApproval(why) => return self.park(format!("{url} waits for approval: {why}")),
                MergeOutcome::Refused(why) => return self.park(format!("{url} was not merged: {why}")),
                MergeOutcome::Behind if forge.fetch_base(&self.shop.repo)? != staged.base => {
                    return self.note(ForgeEvent::Overtaken);
                }
                MergeOutcome::Behind => "the forge finds it out of date, though it holds the whole base".into(),
                MergeOutcome::HeadMoved => {
                    if forge.tip(&self.shop.repo, &self.item.branch())?.as_ref() != Some(&staged.commit) {
                        return self.note(ForgeEvent::Changed);
                    }
                    "the forge has not caught up with the push".into()
                }
                MergeOutcome::NotYet(why) => why,
            };
            // A check may have begun, or been run again, since CI was last seen green.
            if matches!(forge.client.ci(&forge.base, &staged.commit)?, Ci::Pending(_) | Ci::Failed(_)) {
                return self.note(ForgeEvent::Changed);
            }
            if started.elapsed() > PATIENCE.min(self.shop.project.config.limits.max_wait) {
                return self.park(format!("the forge keeps putting off the merge of {url}: {why}"));
            }
            sleep(backoff(started.elapsed()), &self.job.cancel)?;
        }
    }

    /// A merge that has been asked for is never cut short: Gitea would leave it half done.
    fn try_merge(&self, forge: &Forge, pull: u64, staged: &Candidate) -> Result<MergeOutcome> {
        let (repo, item) = (&self.shop.repo, self.item);
        let _alone = forge.landing.lock().unwrap_or_else(PoisonError::into_inner);
        let tip = forge.fetch_base(repo)?;
        let landed = if tip == staged.base { None } else { repo.shipped(&tip)?.remove(&item.key) };
        let mut message = self.message_of(staged)?;
        if !message.contains(TRAILER) {
            // The head is a person's commit, which says nothing about the whole change.
            message = self.commit_message();
        }
        let (text, trailers) = split_trailers(&message);
        let (title, body) = text.split_once('\n').unwrap_or((text, ""));
        let (head, issue, landed) = (&staged.commit, forge.issue_of(&item.task), landed.as_ref());
        let is_behind = tip != staged.base && !repo.is_ancestor(&tip, head)?;
        Ok(forge.client.merge(&Merge {
            key: &item.key,
            pull,
            head,
            title,
            body,
            trailers,
            issue,
            landed,
            is_behind,
        })?)
    }

    pub(super) fn settle(&mut self, forge: &Forge) -> Result<()> {
        let (repo, item) = (&self.shop.repo, self.item);
        let Some(merged) = &item.proposal.merged else { return Ok(()) };
        let (tip, pull) = (forge.fetch_base(repo)?, self.find_pull(forge)?);
        if let Some(pull) = pull.as_ref().filter(|pull| pull.state == PullState::Open) {
            // The commit is on the base, so this only puts the pull request right.
            let (key, head, landed) = (&item.key, &pull.head, Some(merged));
            forge.client.merge(&Merge {
                key,
                pull: pull.number,
                head,
                title: "",
                body: "",
                trailers: "",
                issue: None,
                landed,
                is_behind: false,
            })?;
        }
        if let Some(issue) = forge.issue_shipped_by(item) {
            forge.client.comment_once(issue, item.key.as_str(), &self.farewell(merged, pull.as_ref()))?;
            match forge.client.close_issue(issue) {
                // The work has shipped, so this must not hold up its dependants.
                Err(ForgeError::Rejected { message, .. }) => {
                    self.note(ForgeEvent::IssueLeftOpen { reason: message })?
                }
                other => other?,
            }
        }
        if let Some(pull) = pull.as_ref().filter(|pull| item.proposal.knows(&pull.head)) {
            forge.delete_branch(repo, &item.branch(), &pull.head)?;
        }
        self.compare_merged_tree(if repo.resolve(merged.as_str())?.is_some() { merged } else { &tip })?;
        self.follow_base(forge)?;
        let outcome = Outcome::Shipped { commit: merged.clone() };
        if item.candidate.is_none() && !item.is_green() || item.review.due || item.dev.draft {
            // A person merged it while dev was at work on more, which stays on its branch.
            self.record(Event::Ended { outcome });
            return Ok(());
        }
        self.end(outcome)
    }

    fn farewell(&self, merged: &Oid, pull: Option<&PullRequest>) -> String {
        let by = pull.map(|pull| format!(", by pull request {}", pull.number)).unwrap_or_default();
        let summary = self.item.dev.summaries.first().map_or("", String::as_str);
        self.shop.host.redactor().redact(&format!("Shipped as {merged}{by}.\n\n{summary}"))
    }

    /// The forge made the last merge itself. A tree that has passed is not checked again, so this runs the checks only
    /// if the result differs from the head that we checked.
    fn compare_merged_tree(&mut self, merged: &Oid) -> Result<()> {
        if let Some(failure) = self.check_commit(merged)?.result.failure {
            let (base, id, output) = (&self.shop.base, &self.item.task.id, failure.ending());
            let reason = format!("the base branch {base} is red as the forge merged item {id} into it: {output}");
            self.entries.push((None, Event::RunPaused { reason }));
        }
        Ok(())
    }

    /// Brings the user's own base branch along, unless it has commits of theirs or their edits are in the way.
    fn follow_base(&self, forge: &Forge) -> Result<()> {
        let _alone = forge.landing.lock().unwrap_or_else(PoisonError::into_inner);
        let (repo, fetched) = (&self.shop.repo, self.shop.base_tip()?);
        let Some(local) = repo.tip(&forge.base)?.filter(|local| *local != fetched) else { return Ok(()) };
        // The work has shipped either way, and `git pull` is theirs to run.
        if !repo.is_ancestor(&local, &fetched)? || !matches!(self.fast_forward(&local, &fetched), Ok(None)) {
            (self.on_activity)(&format!("your own {} was left as it is; `git pull` brings it up to date", forge.base));
        }
        Ok(())
    }
}
