//! Makes the commit that lands as the user's own would be made: with their name and their signing.

use shipwheel_core::defuse::with_trailer;
use shipwheel_core::ids::Oid;

use crate::git::{Call, PersonsCommit, Repo};
use crate::{Error, Result};

pub struct Committer {
    signs: bool,
    /// `commit.signoff`.
    signs_off: bool,
}

impl Committer {
    pub fn new(repo: &Repo, signs_off: bool) -> Result<Self> {
        let setting = repo.git.call(["config", "--bool", "commit.gpgSign"]).answer()?;
        Ok(Self { signs: setting.is_some_and(|value| value == "true"), signs_off })
    }

    /// Makes a commit that nothing points to, to learn now whether the real ones can be made.
    pub fn probe(&self, repo: &Repo, tip: &Oid) -> Result<()> {
        self.commit(repo, &repo.tree_of(tip)?, &[tip], "Probe").map(drop).map_err(|cause| match cause {
            Error::Git { output, .. } => Error::refused(
                format!("git cannot make a commit: {output}"),
                "set user.name and user.email with `git config`",
            ),
            other => other,
        })
    }

    pub fn signed_off(&self, repo: &Repo, message: &str) -> Result<String> {
        if !self.signs_off {
            return Ok(message.into());
        }
        let identity = repo.git.call(["var", "GIT_COMMITTER_IDENT"]).text()?;
        let without_time = identity.split_inclusive('>').next().unwrap_or_default();
        Ok(with_trailer(message, &format!("Signed-off-by: {without_time}")))
    }

    pub fn commit(&self, repo: &Repo, tree: &Oid, parents: &[&Oid], message: &str) -> Result<Oid> {
        self.finish(self.call(repo, tree, parents), message)
    }

    /// A commit with the message, the author and the date of `original`.
    pub fn recommit(&self, repo: &Repo, tree: &Oid, parent: &Oid, original: &PersonsCommit) -> Result<Oid> {
        let call = self
            .call(repo, tree, &[parent])
            .env("GIT_AUTHOR_NAME", &original.name)
            .env("GIT_AUTHOR_EMAIL", &original.email)
            .env("GIT_AUTHOR_DATE", &original.date);
        self.finish(call, &original.message)
    }

    fn call(&self, repo: &Repo, tree: &Oid, parents: &[&Oid]) -> Call {
        let parents = parents.iter().flat_map(|parent| ["-p", parent.as_str()]);
        let args = ["commit-tree", tree.as_str()].into_iter().chain(parents);
        match self.signs {
            true => repo.git.call_as_configured(["-c", "i18n.commitEncoding=UTF-8"]).args(args).arg("-S"),
            false => repo.git.call(args),
        }
    }

    fn finish(&self, call: Call, message: &str) -> Result<Oid> {
        call.input(message.as_bytes())?.oid().map_err(|cause| match cause {
            Error::Git { output, .. } if self.signs => Error::refused(
                format!("git cannot sign a commit: {output}"),
                "unlock or correct your signing key, or unset commit.gpgSign",
            ),
            other => other,
        })
    }
}
