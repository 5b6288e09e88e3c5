//! The merge, and what follows it.

use std::sync::PoisonError;
use std::time::{Duration, Instant};

use shipwheel_core::defuse::{TRAILER, split_trailers};
use shipwheel_core::events::Commit;
use shipwheel_core::ids::Oid;
use shipwheel_core::job::{ForgeOutcome, ItemRef, Landed, NotMerged};
use shipwheel_core::queue::ci::CiState;
use shipwheel_core::queue::pass::GatePass;
use shipwheel_trackers::forge::{ForgeError, Merge, MergeOutcome, PullState};

use crate::Result;
use crate::exec::fast_forward::FastForward;
use crate::exec::forge::remote::Remote;
use crate::project::forge::origin::backoff;
use crate::system::clock::sleep;

/// Forges take seconds to work out whether a pull request can merge, and Gitea says "later" for ever of some.
const TIMEOUT: Duration = Duration::from_secs(90);

impl Remote<'_> {
    pub fn merge(&self, item: &ItemRef, pass: &GatePass, message: &str, max_wait: Duration) -> Result<ForgeOutcome> {
        let Some(pull) = &item.proposal.pull else { return Ok(ForgeOutcome::Changed) };
        let (head, started) = (item.proposal.head_to_merge(&pass.to().id), Instant::now());
        let not_merged = |why| Ok(ForgeOutcome::NotMerged(why));
        loop {
            let comments = self.new_comments(item, pull.number)?;
            if !comments.is_empty() {
                return Ok(ForgeOutcome::Commented(comments));
            }
            let why = match self.try_merge(item, pull.number, pass, message)? {
                MergeOutcome::Merged(commit) => return Ok(ForgeOutcome::Merged(commit)),
                MergeOutcome::IssueClosed => return Ok(ForgeOutcome::IssueClosed),
                MergeOutcome::Enqueued => return not_merged(NotMerged::Enqueued),
                MergeOutcome::NeedsApproval(why) => return not_merged(NotMerged::NeedsApproval(why)),
                MergeOutcome::Refused(why) => return not_merged(NotMerged::Refused(why)),
                MergeOutcome::Behind if self.forge.fetch_base(self.repo())? != *pass.from() => {
                    return Ok(ForgeOutcome::Overtaken);
                }
                MergeOutcome::Behind if item.proposal.merges_as_pushed => {
                    return not_merged(NotMerged::Refused("it is out of date".into()));
                }
                MergeOutcome::Behind => "the forge finds it out of date, though it holds the whole base".into(),
                MergeOutcome::HeadMoved if self.forge.tip(self.repo(), &item.branch)?.as_ref() != Some(head) => {
                    return Ok(ForgeOutcome::Changed);
                }
                MergeOutcome::HeadMoved => "the forge has not caught up with the push".into(),
                MergeOutcome::NotYet(why) => why,
            };
            // A check may have begun, or been run again, since CI was last seen green.
            if matches!(self.ci(head)?, CiState::Pending(_) | CiState::Failed(_)) {
                return Ok(ForgeOutcome::Changed);
            }
            if started.elapsed() > TIMEOUT.min(max_wait) {
                return not_merged(NotMerged::PutOff(why));
            }
            sleep(backoff(started.elapsed()), self.control.cancel)?;
        }
    }

    /// A merge that has been asked for is never cut short: Gitea would leave it half done.
    fn try_merge(&self, item: &ItemRef, pull: u64, pass: &GatePass, fallback: &str) -> Result<MergeOutcome> {
        let (repo, head) = (self.repo(), item.proposal.head_to_merge(&pass.to().id));
        let _alone = self.forge.landing.lock().unwrap_or_else(PoisonError::into_inner);
        let tip = self.forge.fetch_base(repo)?;
        let landed = if tip == *pass.from() { None } else { repo.shipped(&tip)?.remove(&item.key) };
        let own = repo.message_of(head)?;
        let (text, trailers) = split_trailers(if own.contains(TRAILER) { &own } else { fallback });
        let (title, body) = text.split_once('\n').unwrap_or((text, ""));
        let is_behind = tip != *pass.from() && !repo.is_ancestor(&tip, head)?;
        // A head that was chained lacks the squashed commits of those ahead of it.
        let included = match item.proposal.merges_as_pushed {
            true => repo.commits_between(head, pass.from())?,
            false => Vec::new(),
        };
        Ok(self.forge.client.merge(&Merge {
            key: &item.key,
            pull,
            head,
            title,
            body,
            trailers,
            issue: item.issue,
            landed: landed.as_ref(),
            is_behind,
            included: &included,
        })?)
    }

    pub fn settle(
        &self,
        item: &ItemRef,
        merged: &Oid,
        summary: &str,
        keeps_branch: bool,
        checkout: &FastForward,
    ) -> Result<ForgeOutcome> {
        let (repo, client) = (self.repo(), &self.forge.client);
        let (tip, pull) = (self.forge.fetch_base(repo)?, self.find_pull(item)?);
        if let Some(pull) = pull.as_ref().filter(|pull| pull.state == PullState::Open) {
            // The commit is on the base, so this only puts the pull request right.
            client.merge(&Merge {
                key: &item.key,
                pull: pull.number,
                head: &pull.head,
                title: "",
                body: "",
                trailers: "",
                issue: None,
                landed: Some(merged),
                is_behind: false,
                included: &[],
            })?;
        }
        let mut issue_left_open = None;
        if let Some(issue) = item.closes {
            let by = pull.as_ref().map(|pull| format!(", by pull request {}", pull.number)).unwrap_or_default();
            let comment = format!("Shipped as {merged}{by}.\n\n{summary}");
            client.comment_once(issue, item.key.as_str(), &comment)?;
            match client.close_issue(issue) {
                // The work has shipped, so this must not hold up its dependants.
                Err(ForgeError::Rejected { message, .. }) => issue_left_open = Some(message),
                other => other?,
            }
        }
        if let Some(pull) = pull.as_ref().filter(|pull| item.proposal.knows(&pull.head)) {
            self.forge.delete_branch(repo, &item.branch, &pull.head)?;
        }
        let merged = repo.commit_at(repo.resolve(merged.as_str())?.unwrap_or(tip).as_str())?;
        let base = self.follow_base(checkout)?;
        if !keeps_branch {
            repo.retire_branches(std::slice::from_ref(item))?;
        }
        Ok(ForgeOutcome::Settled { merged, base, issue_left_open })
    }

    /// The issue stays open, since only a person can say that it needs nothing more.
    pub fn tell_issue(&self, item: &ItemRef, evidence: &str) -> Result<ForgeOutcome> {
        if let Some(issue) = item.closes {
            let base = &self.forge.base;
            let tip = self.patches.base()?.id;
            let comment = format!("Nothing was changed, since {base} already does this as of {tip}.\n\n{evidence}");
            self.forge.client.comment_once(issue, &format!("{} done", item.key), &comment)?;
        }
        Ok(ForgeOutcome::IssueTold)
    }

    /// Brings the user's own base branch along, unless it has commits of theirs or their edits are in the way.
    fn follow_base(&self, checkout: &FastForward) -> Result<Commit> {
        let _alone = self.forge.landing.lock().unwrap_or_else(PoisonError::into_inner);
        let (repo, name, fetched) = (self.repo(), &self.forge.base, self.patches.base()?);
        let Some(local) = repo.tip(name)?.filter(|local| *local != fetched.id) else { return Ok(fetched) };
        let has_followed =
            repo.is_ancestor(&local, &fetched.id)? && matches!(checkout.run(&local, &fetched.id), Ok(Landed::Done));
        // The work has shipped either way, and `git pull` is theirs to run.
        if !has_followed {
            (self.control.on_activity)(&format!("your own {name} was left as it is; `git pull` brings it up to date"));
        }
        Ok(fetched)
    }
}
