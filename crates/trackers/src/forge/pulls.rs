//! A branch's pull request, from opening it to deleting the branch.

use serde_json::json;
use shipwheel_core::ids::{ItemKey, Oid};
use ureq::http::Method;

use super::ci::Ci;
use super::client::Client;
use super::dialect::read_pull;
use super::error::Result;
use super::http::{escape, lock};
use super::marker::{Marker, inert_body, inert_title};
use super::merge::{MergeCommit, MergeOutcome};
use super::records::{Branch, IssueState, Pull, PullRequest, PullState};
use super::write::Write;

/// `title` and `body` may be a model's words: they are defused and cut to size.
#[derive(Clone, Copy, Debug)]
pub struct NewPullRequest<'a> {
    pub key: &'a ItemKey,
    pub branch: &'a str,
    pub base: &'a str,
    pub title: &'a str,
    pub body: &'a str,
    /// The issue that it closes.
    pub issue: Option<u64>,
}

/// `title` and `body` make the commit message. They are defused, and the trailer for `key` is added.
#[derive(Clone, Copy, Debug)]
pub struct Merge<'a> {
    pub key: &'a ItemKey,
    pub pull: u64,
    /// The commit that was checked. Nothing else is merged.
    pub head: &'a Oid,
    pub title: &'a str,
    pub body: &'a str,
    /// Lines that are not a model's, such as a co-author's. They go before ours as they are.
    pub trailers: &'a str,
    /// The issue that must still be open.
    pub issue: Option<u64>,
    /// The commit with our trailer on the fetched base, if there is one. Then only the pull request is put right.
    pub landed: Option<&'a Oid>,
    /// The fetched base has commits that `head` lacks. The forge is asked too, since it may know of later ones.
    pub is_behind: bool,
    /// Commits of the base that `head` may lack, since it has their changes.
    pub included: &'a [Oid],
}

impl Client {
    /// The pull request of a pushed branch: opened if there is none, and brought up to date if it is ours.
    ///
    /// One of ours that is closed or merged is returned as it is. An open one that a person wrote keeps their text.
    pub fn ensure_pull_request(&self, new: &NewPullRequest) -> Result<PullRequest> {
        let _writer = lock(&self.writer);
        let marker = Marker::new(new.key.as_str());
        let closes = new.issue.map(|issue| format!("Closes #{issue}\n\n")).unwrap_or_default();
        let title = inert_title(new.title);
        let body = closes + &marker.sign(new.body);
        let Some(pull) = self.find_pull(&marker, new.branch, new.base)? else {
            let request = json!({"head": new.branch, "base": new.base, "title": title, "body": body});
            let reply = self.api.write(Write::OpenPullRequest, Method::POST, "/pulls", Some(&request))?;
            if matches!(reply.status, 409 | 422) {
                // An earlier request whose reply was lost may have finished only now.
                return self.find_pull(&marker, new.branch, new.base)?.map(Into::into).ok_or_else(|| reply.error());
            }
            return reply.json::<Pull>().map(Into::into);
        };
        if pull.state() == PullState::Open && marker.is_in(&pull.body) && pull.body != body {
            let path = format!("/pulls/{}", pull.number);
            let reply = self.api.write(Write::UpdatePullRequest, Method::PATCH, &path, Some(&json!({"body": body})))?;
            // The commit message has the same record, so a description that cannot be edited holds nothing up.
            if !matches!(reply.status, 404 | 405) {
                reply.check()?;
            }
        }
        Ok(pull.into())
    }

    /// What [`Self::ensure_pull_request`] would find, without changing anything.
    pub fn find_pull_request(&self, key: &ItemKey, branch: &str, base: &str) -> Result<Option<PullRequest>> {
        Ok(self.find_pull(&Marker::new(key.as_str()), branch, base)?.map(Into::into))
    }

    pub fn pull_request(&self, number: u64) -> Result<PullRequest> {
        read_pull(&self.api, number).map(Into::into)
    }

    /// A closed pull request without our marker belongs to an earlier use of the branch's name.
    fn find_pull(&self, marker: &Marker, branch: &str, base: &str) -> Result<Option<Pull>> {
        let pulls = self.forge.pulls(&self.api, branch, base)?.into_iter();
        let is_open = |pull: &Pull| pull.state() == PullState::Open;
        Ok(pulls
            .filter(|pull| is_open(pull) || marker.is_in(&pull.body))
            .max_by_key(|pull| (is_open(pull), pull.number)))
    }

    /// Merges if the forge's protection allows it, even where the token could override that.
    pub fn merge(&self, merge: &Merge) -> Result<MergeOutcome> {
        let _writer = lock(&self.writer);
        let pull = read_pull(&self.api, merge.pull)?;
        if let PullState::Merged(commit) = pull.state() {
            return Ok(MergeOutcome::Merged(commit));
        }
        let trailer = merge.key.trailer();
        let missing = self.forge.missing_commits(&self.api, &pull)?;
        let found = missing.iter().find(|commit| commit.has_line(&trailer)).map(|commit| &commit.sha);
        if let Some(commit) = merge.landed.or(found) {
            self.repair(&pull, commit)?;
            return Ok(MergeOutcome::Merged(commit.clone()));
        }
        if merge.issue.map(|issue| self.issue_state(issue)).transpose()?.is_some_and(|is| is != IssueState::Open) {
            return Ok(MergeOutcome::IssueClosed);
        }
        if pull.state() == PullState::Closed {
            return Ok(MergeOutcome::Refused(format!("{} was closed; reopen it to go on", pull.html_url)));
        }
        if pull.head.sha != *merge.head {
            let is_lagging = self.branch(&pull.head.branch)?.is_some_and(|branch| branch.commit.sha == *merge.head);
            let lagging = MergeOutcome::NotYet("the pull request has not caught up with the push".into());
            return Ok(if is_lagging { lagging } else { MergeOutcome::HeadMoved });
        }
        if pull.draft {
            return Ok(MergeOutcome::NeedsApproval(format!("{} is a draft; mark it as ready", pull.html_url)));
        }
        if let Some(reviewer) = self.objector(pull.number)? {
            return Ok(MergeOutcome::NeedsApproval(format!("{reviewer} has requested changes")));
        }
        match self.ci(&pull.base.branch, merge.head)? {
            Ci::Green | Ci::GreenSoFar(_) | Ci::NoneYet => {}
            Ci::Pending(_) | Ci::Failed(_) => return Ok(MergeOutcome::NotYet("its checks have not passed".into())),
        }
        let body: Vec<_> = merge.body.lines().filter(|line| *line != trailer).collect();
        let others: String =
            merge.trailers.lines().filter(|line| *line != trailer).flat_map(|line| [line, "\n"]).collect();
        let commit = MergeCommit {
            head: merge.head,
            title: format!("{} (#{})", inert_title(merge.title), pull.number),
            message: format!("{}\n\n{others}{trailer}", inert_body(&body.join("\n"))).trim_start().into(),
            methods: self.repository.merge_methods(),
            is_behind: merge.is_behind || missing.iter().any(|commit| !merge.included.contains(&commit.sha)),
        };
        self.forge.merge(&self.api, &pull, &commit)
    }

    /// The change is on the base but its pull request is open. Merging again would commit it twice.
    fn repair(&self, pull: &Pull, commit: &Oid) -> Result<()> {
        if pull.state() != PullState::Open || self.forge.record_merge(&self.api, pull, commit)? {
            return Ok(());
        }
        let text = format!("This landed as {commit}, but the merge was interrupted before it was recorded here.");
        self.post_once(pull.number, &Marker::new(commit.as_str()), &text)?;
        let path = format!("/pulls/{}", pull.number);
        self.api.write(Write::RepairMerge, Method::PATCH, &path, Some(&json!({"state": "closed"})))?.check()
    }

    /// Deletes a branch if it is still at `head`, so that commits which someone has added are not lost.
    ///
    /// False where the API did not find it there: it is gone or has moved, or only git can reach it. A protected
    /// branch is left alone and gives true, since there is nothing more to try.
    pub fn delete_branch(&self, branch: &str, head: &Oid) -> Result<bool> {
        let _writer = lock(&self.writer);
        match self.branch(branch)? {
            Some(found) if found.protected => return Ok(true),
            Some(found) if found.commit.sha == *head => {}
            _ => return Ok(false),
        }
        let reply = self.api.write(Write::DeleteBranch, Method::DELETE, &self.forge.branch_path(branch), None)?;
        // The forge may be set to delete merged branches itself, and may have been quicker.
        if matches!(reply.status, 404 | 422) { Ok(false) } else { reply.check().map(|()| true) }
    }

    fn branch(&self, name: &str) -> Result<Option<Branch>> {
        self.api.get(&format!("/branches/{}", escape(name)))?.optional()
    }
}
