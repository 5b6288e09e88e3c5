//! What goes on the item's branch on the forge, and opening its pull request.

use std::time::Duration;

use shipwheel_core::event::{Candidate, Event, Head};
use shipwheel_core::ids::Oid;
use shipwheel_core::proposal::{ForgeEvent, Pull};
use shipwheel_trackers::forge::{NewPullRequest, PullState};

use crate::clock::sleep;
use crate::config::LandMode;
use crate::documents;
use crate::error::Result;
use crate::forge::Forge;
use crate::steps::Work;

pub(in crate::steps) enum ForgeBranch {
    Absent,
    /// It holds this item's work, from a run that this journal knows nothing of.
    Ours(Box<Head>),
    Foreign,
}

impl<'b> Work<'_, 'b> {
    /// The commit to propose for a staged one. A push reruns CI and can dismiss approvals, so what is on the forge
    /// stays there while it has the same tree on the same base.
    pub(in crate::steps) fn commit_to_propose(&self, staged: Candidate) -> Result<Candidate> {
        let (shop, proposal) = (self.shop, &self.item.proposal);
        if shop.project.landing_forge().is_none() {
            return Ok(staged);
        }
        let tree = shop.repo.tree_of(&staged.commit)?;
        if let Some(pushed) = proposal.pushed.as_ref().filter(|pushed| !proposal.red.contains(&pushed.commit))
            && pushed.base == staged.base
            && shop.repo.tree_of(&pushed.commit)? == tree
        {
            return Ok(pushed.clone());
        }
        let parents: Vec<_> = proposal.theirs.iter().chain([&staged.base]).collect();
        let message = self.message_of(&staged)?;
        let mut commit = staged.commit;
        if proposal.theirs.is_some() {
            commit = shop.committer.commit(&shop.repo, &tree, &parents, &message)?;
        }
        if proposal.red.contains(&commit) {
            // CI runs again only for a new commit, and this one can differ only in its time, which counts in seconds.
            sleep(Duration::from_secs(1), &self.job.cancel)?;
            commit = shop.committer.commit(&shop.repo, &tree, &parents, &message)?;
        }
        Ok(Candidate { commit, base: staged.base })
    }

    pub(super) fn publish(&mut self, forge: &Forge, staged: &Candidate) -> Result<()> {
        let (shop, item, branch) = (self.shop, self.item, self.item.branch());
        if !self.is_still_wanted(forge, self.find_pull(forge)?.as_ref())? {
            return Ok(());
        }
        match forge.tip(&shop.repo, &branch)? {
            Some(tip) if tip == staged.commit => {}
            Some(tip) if !item.proposal.knows(&tip) => return self.adopt_pushed_commits(forge, staged),
            // CI on a head that is already behind would have to be run again.
            _ if shop.base_tip()? != staged.base => return self.stage_again(),
            tip => {
                if let Err(error) = forge.push(&shop.repo, &branch, tip.as_ref(), &staged.commit) {
                    let has_moved = forge.tip(&shop.repo, &branch).is_ok_and(|now| now != tip);
                    return if has_moved { self.note(ForgeEvent::Changed) } else { Err(error) };
                }
            }
        }
        let redactor = shop.host.redactor();
        let pull = forge.client.ensure_pull_request(&NewPullRequest {
            key: &item.key,
            branch: &branch,
            base: &forge.base,
            title: &redactor.redact(&item.task.title),
            body: &redactor.redact(&documents::pull_request_body(item)),
            issue: forge.issue_shipped_by(item),
        })?;
        let published = Pull { number: pull.number, url: pull.url.clone() };
        self.note(ForgeEvent::Published { pull: published, head: staged.clone() })?;
        match pull.state {
            PullState::Open if shop.project.config.land.mode == LandMode::Pr => {
                self.park(format!("{} is open and ready for you to merge", pull.url))
            }
            PullState::Open => Ok(()),
            _ => self.note(ForgeEvent::Changed),
        }
    }

    /// What someone pushed to the branch becomes part of the item's work, and goes through the gate like any edit.
    fn adopt_pushed_commits(&mut self, forge: &Forge, staged: &Candidate) -> Result<()> {
        let (repo, item, branch) = (&self.shop.repo, self.item, self.item.branch());
        let (theirs, base) = (forge.fetch(repo, &branch)?, forge.fetch_base(repo)?);
        let foreign =
            format!("origin's {branch} has commits that are no part of this work; pull them, or rename that branch");
        let Some(their_base) = repo.merge_base(&theirs, &base)? else { return self.park(foreign) };
        let is_handed_in =
            item.own.submission.as_ref().map_or(Ok(false), |given| repo.is_ancestor(&theirs, &given.tip))?;
        match self.built_on(&theirs)? {
            _ if is_handed_in => {}
            None if repo.shipped(&theirs)?.contains_key(&item.key) => {}
            None => return self.park(foreign),
            Some(built_on) => {
                let fork = if repo.is_ancestor(&staged.base, &their_base)? { &their_base } else { &staged.base };
                let with_theirs = repo.transplant(built_on, &theirs, &staged.commit)?.tree;
                // Bringing in the base, as a forge's "update branch" button does, is no edit.
                let is_edit = with_theirs != repo.transplant(&staged.base, &staged.commit, fork)?.tree;
                if is_edit && item.own.submission.is_some() {
                    return self.park(foreign);
                } else if is_edit {
                    let head = self.save(fork, fork, &with_theirs, "pushed by hand")?;
                    self.record(Event::Drafted { head });
                }
            }
        }
        self.note(ForgeEvent::Adopted { head: Candidate { commit: theirs, base: their_base } })
    }

    /// What the branch held before someone moved it to `theirs`. A killed run may have pushed and not said so.
    fn built_on(&self, theirs: &Oid) -> Result<Option<&'b Oid>> {
        let (repo, proposal) = (&self.shop.repo, &self.item.proposal);
        let pushed = proposal.pushed.as_ref().map(|pushed| &pushed.commit);
        for ours in proposal.ours.iter().rev().take_while(|ours| Some(*ours) != pushed) {
            let is_older = |pushed| repo.is_ancestor(ours, pushed);
            if repo.resolve(ours.as_str())?.is_some()
                && repo.is_ancestor(ours, theirs)?
                && !pushed.map_or(Ok(false), is_older)?
            {
                return Ok(Some(ours));
            }
        }
        Ok(pushed)
    }

    /// Whose the forge's branch of this name is.
    pub(in crate::steps) fn forge_branch(&self, name: &str) -> Result<ForgeBranch> {
        let (shop, Some(forge)) = (self.shop, self.shop.project.landing_forge()) else {
            return Ok(ForgeBranch::Absent);
        };
        if forge.tip(&shop.repo, name)?.is_none() {
            return Ok(ForgeBranch::Absent);
        }
        let tip = forge.fetch(&shop.repo, name)?;
        Ok(match shop.repo.merge_base(&tip, &shop.base_tip()?)? {
            Some(fork) if shop.repo.shipped(&tip)?.contains_key(&self.item.key) => {
                ForgeBranch::Ours(shop.head(&fork, tip, None)?.into())
            }
            _ => ForgeBranch::Foreign,
        })
    }

    /// Carries on from what another clone pushed.
    pub(in crate::steps) fn resume_from(&mut self, head: Head) {
        let pushed = Candidate { commit: head.commit.clone(), base: head.fork.clone() };
        self.record(Event::Drafted { head });
        self.record(Event::Forge(ForgeEvent::Adopted { head: pushed }));
    }
}
