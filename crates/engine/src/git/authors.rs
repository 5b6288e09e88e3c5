//! Tells the commits that people wrote from those that Shipwheel made.

use shipwheel_core::defuse::TRAILER;
use shipwheel_core::ids::Oid;

use crate::Result;
use crate::git::repo::{EMAIL, Repo};

const FORMAT: &str = "--format=%H%x00%an%x00%ae%x00%aI%x00%B%x00";

pub struct PersonsCommit {
    pub id: Oid,
    pub name: String,
    pub email: String,
    pub date: String,
    pub message: String,
}

impl PersonsCommit {
    /// A copy may have gained a sign-off.
    pub fn is_copy_of(&self, original: &Self) -> bool {
        self.email == original.email && self.date == original.date && self.message.starts_with(&original.message)
    }
}

impl Repo {
    /// What people have committed up to `tip` and after all of `known`, oldest first.
    pub fn commits_by_people(&self, tip: &Oid, known: &[&Oid]) -> Result<Vec<PersonsCommit>> {
        let known = known.iter().map(|commit| format!("^{commit}"));
        self.by_people(&["--reverse", "--topo-order", tip.as_str()], known)
    }

    /// The latest that people have committed, newest first.
    pub fn latest_by_people(&self, tip: &Oid, count: usize) -> Result<Vec<PersonsCommit>> {
        self.by_people(&[&format!("--max-count={count}"), tip.as_str()], [])
    }

    /// Those of `commits` that git still has, in the same order.
    pub fn describe(&self, commits: &[Oid]) -> Result<Vec<PersonsCommit>> {
        if commits.is_empty() {
            return Ok(Vec::new());
        }
        self.by_people(&["--no-walk=unsorted"], commits.iter().map(Oid::to_string))
    }

    /// Whether it is work in progress that no person has touched.
    pub fn is_work_in_progress(&self, commit: &Oid) -> Result<bool> {
        let committer = ["rev-list", "--no-walk", "--no-commit-header", "--format=%ce", commit.as_str(), "--"];
        Ok(self.git.call(committer).text()? == EMAIL)
    }

    fn by_people(&self, options: &[&str], more: impl IntoIterator<Item = String>) -> Result<Vec<PersonsCommit>> {
        let listing = self.git.call(["rev-list", "--ignore-missing", "--no-merges", "--no-commit-header", FORMAT]);
        let without_ours = ["--invert-grep", "--basic-regexp", &format!("--grep=^{TRAILER}: ")];
        let fields = listing.args(without_ours).args(options).args(more).arg("--").fields()?;
        let commits = fields.as_chunks().0.iter().cloned().map(|[id, name, email, date, message]| PersonsCommit {
            id: Oid::new(id.trim()),
            name,
            email,
            date,
            message,
        });
        Ok(commits.filter(|commit| commit.email != EMAIL).collect())
    }
}
