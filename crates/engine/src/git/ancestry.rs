//! Which commits lead to which.

use std::collections::HashSet;

use shipwheel_core::ids::Oid;

use crate::Result;
use crate::git::repo::Repo;

impl Repo {
    pub fn is_ancestor(&self, older: &Oid, newer: &Oid) -> Result<bool> {
        Ok(older == newer
            || self.git.call(["merge-base", "--is-ancestor", older.as_str(), newer.as_str()]).answer()?.is_some())
    }

    /// As [`Self::is_ancestor`], where git may no longer have `older`.
    pub fn contains(&self, newer: &Oid, older: &Oid) -> Result<bool> {
        Ok(self.has(older)? && self.is_ancestor(older, newer)?)
    }

    /// Those of `commits` that one walk finds in the history of `tip`. Dates that are out of order can hide one from it.
    pub fn found_below(&self, tip: &Oid, commits: &HashSet<&Oid>) -> Result<HashSet<Oid>> {
        let mut found = HashSet::new();
        for commit in commits {
            found.extend(self.resolve(&format!("{commit}^{{commit}}"))?);
        }
        if found.is_empty() {
            return Ok(found);
        }
        let input: String = found.iter().map(|commit| format!("{commit}\n")).collect();
        let elsewhere = self.git.call(["rev-list", &format!("^{tip}"), "--stdin"]).input(input.as_bytes())?.text()?;
        Ok(&found - &elsewhere.lines().map(Oid::new).collect())
    }

    /// The commits that `to` has and `from` lacks, newest first.
    pub fn commits_between(&self, from: &Oid, to: &Oid) -> Result<Vec<Oid>> {
        Ok(self.git.call(["rev-list", &format!("{from}..{to}"), "--"]).text()?.lines().map(Oid::new).collect())
    }

    pub fn merge_base(&self, one: &Oid, other: &Oid) -> Result<Option<Oid>> {
        Ok(self.git.call(["merge-base", one.as_str(), other.as_str()]).answer()?.map(|found| Oid::new(&found)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::tests::Sample;

    #[test]
    fn a_commit_of_another_branch_or_one_that_is_gone_is_not_found_below_the_tip() {
        let sample = Sample::new();
        let repo = &sample.repo;
        let first = repo.require("HEAD").unwrap();
        let tip = sample.commit("Second").repo.require("HEAD").unwrap();
        let elsewhere = repo.commit(&repo.tree_of(&first).unwrap(), &first, "Elsewhere").unwrap();
        let gone = Oid::new(&"1".repeat(40));
        let found = repo.found_below(&tip, &HashSet::from([&first, &tip, &elsewhere, &gone])).unwrap();
        assert_eq!(found, HashSet::from([first, tip]));
    }
}
