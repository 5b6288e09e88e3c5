//! What a branch's history shows as shipped or reverted. A long history is read once, and after that only what is new.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use shipwheel_core::defuse::TRAILER;
use shipwheel_core::ids::{ItemKey, Oid};
use shipwheel_core::shipped::change::Change;
use shipwheel_core::shipped::history::{History, Mark, REVERTS_COMMIT};

use crate::Result;
use crate::git::call::Git;
use crate::git::repo::Repo;
use crate::system::files;

/// Beside the journal, where no agent can write. Deleting it costs only time.
const CACHE: &str = "shipwheel/trailers.json";
/// A revert that does not say so is looked for among this many of the newest commits, and as many shipped ones.
const COMPARED: usize = 500;
/// If more marks than this may have left the history, all of it is read again.
const MOST_IN_DOUBT: usize = 100;

#[derive(Serialize, Deserialize)]
struct Scan {
    tip: Oid,
    /// Where a shallow clone's history ended. Fetching more of it changes the history of the same tip.
    shallow: Vec<u8>,
    /// Oldest first.
    marks: Vec<Mark>,
}

impl Repo {
    /// The items whose trailers are in the history of `tip` and have not been reverted, each with its first commit.
    pub fn shipped(&self, tip: &Oid) -> Result<HashMap<ItemKey, Oid>> {
        let standing = self.history(tip)?.traces.into_iter().filter(|(_, trace)| trace.reverted_by.is_none());
        Ok(standing.map(|(key, trace)| (key, trace.commit)).collect())
    }

    pub fn history(&self, tip: &Oid) -> Result<History> {
        let (cache, shallow) = (self.common_dir.join(CACHE), files::read(&self.common_dir.join("shallow"))?);
        let mut scan = Scan { tip: tip.clone(), shallow: shallow.unwrap_or_default(), marks: Vec::new() };
        let earlier = files::read(&cache)?.and_then(|json| serde_json::from_slice::<Scan>(&json).ok());
        scan.marks = match earlier.filter(|earlier| earlier.shallow == scan.shallow) {
            Some(earlier) if earlier.tip == *tip => return Ok(History::new(&earlier.marks)),
            Some(mut earlier) if let Some(new) = self.only_shipped_between(&earlier.tip, tip)? => {
                earlier.marks.extend(new);
                earlier.marks
            }
            // This fails after a rebase, once git has collected the earlier tip.
            Some(earlier) if let Ok(Some(common)) = self.marks_in_common(&earlier, tip) => {
                // With a commit graph, git would sort a range only after reading every commit that the graph lacks.
                let git = self.git.within(&self.checkout, vec!["-c".into(), "core.commitGraph=false".into()]);
                self.add_marks(&git, common, &format!("{}..{tip}", earlier.tip))?
            }
            _ => self.add_marks(&self.git, Vec::new(), tip.as_str())?,
        };
        // A view leaves nothing in a repository that Shipwheel has never worked in.
        if cache.parent().is_some_and(|folder| folder.exists()) {
            // A view must work on a disk that is full or read-only.
            let _ = files::replace(&cache, serde_json::to_vec(&scan).unwrap_or_default());
        }
        Ok(History::new(&scan.marks))
    }

    /// The marks after `earlier`, if each commit on the way to `tip` ships an item and does nothing else. A run moves the
    /// base like that, and then there is nothing to search for.
    fn only_shipped_between(&self, earlier: &Oid, tip: &Oid) -> Result<Option<Vec<Mark>>> {
        let mut marks = Vec::new();
        let mut commit = tip.clone();
        while commit != *earlier {
            let mark = Mark::read(commit.clone(), &self.message_of(&commit)?);
            let is_merge = self.resolve(&format!("{commit}^2"))?.is_some();
            let only_ships = !mark.ships.is_empty() && mark.reverts.is_empty() && !is_merge;
            match self.resolve(&format!("{commit}^"))? {
                Some(parent) if only_ships && marks.len() < COMPARED => commit = parent,
                _ => return Ok(None),
            }
            marks.push(mark);
        }
        marks.reverse();
        Ok(Some(marks))
    }

    /// The marks of `earlier` that are in the history of `tip` too, which may be that of another branch.
    fn marks_in_common(&self, earlier: &Scan, tip: &Oid) -> Result<Option<Vec<Mark>>> {
        let left_behind: HashSet<_> = self.commits_between(tip, &earlier.tip)?.into_iter().collect();
        if earlier.marks.iter().filter(|mark| left_behind.contains(&mark.commit)).count() > MOST_IN_DOUBT {
            return Ok(None);
        }
        let mut common = Vec::new();
        for mark in &earlier.marks {
            // Where the dates of commits are out of order, a range may list too many.
            if !left_behind.contains(&mark.commit) || self.is_ancestor(&mark.commit, tip)? {
                common.push(mark.clone());
            }
        }
        Ok(Some(common))
    }

    fn add_marks(&self, git: &Git, mut marks: Vec<Mark>, commits: &str) -> Result<Vec<Mark>> {
        let log = git.call(["rev-list", "--topo-order", "--reverse", "--format=%B%x00", "--fixed-strings"]);
        let mut has_shipped = marks.iter().any(|mark| !mark.ships.is_empty());
        for entry in log.args(["--grep", TRAILER, "--grep", REVERTS_COMMIT, commits, "--"]).fields()? {
            let header = entry.trim_start().strip_prefix("commit ").and_then(|rest| rest.split_once('\n'));
            let Some((commit, message)) = header else { continue };
            let mut mark = Mark::read(Oid::new(commit), message);
            has_shipped |= !mark.ships.is_empty();
            if has_shipped {
                mark.reverts = self.with_merged(&mark.reverts)?;
            }
            marks.push(mark);
        }
        if has_shipped {
            self.add_silent_reverts(git, &mut marks, commits)?;
        }
        Ok(marks)
    }

    /// To revert a merge is to revert the commits that it brought in.
    fn with_merged(&self, commits: &[Oid]) -> Result<Vec<Oid>> {
        let mut all = commits.to_vec();
        for commit in commits {
            if let Some(merged) = self.resolve(&format!("{commit}^2"))? {
                all.extend(self.commits_between(&self.require(&format!("{commit}^"))?, &merged)?);
            }
        }
        Ok(all)
    }

    /// Marks those of `commits` that undo an item's change, whatever their messages say.
    fn add_silent_reverts(&self, git: &Git, marks: &mut Vec<Mark>, commits: &str) -> Result<()> {
        let newest = git.call(["rev-list", "--topo-order", &format!("--max-count={COMPARED}"), commits, "--"]);
        let newest: Vec<_> = newest.text()?.lines().map(Oid::new).collect();
        let ages: HashMap<_, _> = newest.iter().zip(0..).collect();
        let age = |commit: &Oid| ages.get(commit).copied().unwrap_or(COMPARED);
        let shipping = marks.iter().rev().filter(|mark| !mark.ships.is_empty()).take(COMPARED);
        let shipping: HashSet<_> = shipping.map(|mark| mark.commit.clone()).collect();
        let oldest = shipping.iter().map(age).max().unwrap_or(0);
        let others: Vec<_> = newest.iter().take(oldest).filter(|commit| !shipping.contains(commit)).collect();
        if others.is_empty() {
            return Ok(());
        }

        let listings = self.diffs(others.iter().copied().chain(&shipping), "--name-only")?;
        let paths: HashMap<_, HashSet<_>> = listings
            .iter()
            .map(|(commit, names)| (commit, names.lines().filter(|it| !it.is_empty()).collect()))
            .collect();
        let covers = |later: &Oid, item: &Oid| {
            age(later) < age(item) && paths.get(item).zip(paths.get(later)).is_some_and(|(its, all)| its.is_subset(all))
        };
        let pairs = others.iter().flat_map(|later| shipping.iter().map(move |item| (*later, item)));
        let pairs: Vec<_> = pairs.filter(|(later, item)| covers(later, item)).collect();
        let compared: HashSet<_> = pairs.iter().flat_map(|(later, item)| [*later, *item]).collect();
        let diffs = self.diffs(compared.into_iter(), "--unified=0")?;
        let changes: HashMap<_, _> = diffs.iter().map(|(commit, diff)| (commit, Change::parse(diff))).collect();
        for (later, item) in pairs {
            if changes.get(later).zip(changes.get(item)).is_some_and(|(later, item)| later.undoes(item)) {
                match marks.iter_mut().rfind(|mark| mark.commit == *later) {
                    Some(mark) => mark.reverts.push(item.clone()),
                    None => marks.push(Mark { commit: later.clone(), reverts: vec![item.clone()], ..Mark::default() }),
                }
            }
        }
        marks.sort_by_key(|mark| Reverse(age(&mark.commit)));
        Ok(())
    }

    /// What each commit changes, in the form that `option` asks for. A merge is passed over.
    fn diffs<'a>(&self, commits: impl Iterator<Item = &'a Oid>, option: &str) -> Result<HashMap<Oid, String>> {
        let input: String = commits.map(|commit| format!("{commit}\n")).collect();
        if input.is_empty() {
            return Ok(HashMap::new());
        }
        let call = self.git.call(["diff-tree", "--stdin", "-r", "--format=%x00%H", option]);
        let entries = call.input(input.as_bytes())?.fields()?;
        let entries = entries.iter().filter_map(|entry| entry.split_once('\n'));
        Ok(entries.map(|(commit, diff)| (Oid::new(commit), diff.to_owned())).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::tests::Sample;

    impl Sample {
        fn ship(&self, key: &str) -> &Self {
            self.commit(&format!("Work\n\n{TRAILER}: {key}"))
        }

        fn shipped(&self) -> String {
            let found = self.repo.shipped(&self.repo.require("HEAD").unwrap()).unwrap();
            let mut keys: Vec<_> = found.keys().map(ItemKey::as_str).collect();
            keys.sort_unstable();
            keys.concat()
        }
    }

    #[test]
    fn the_history_that_two_branches_share_is_not_read_again() {
        let sample = Sample::new();
        let cache = sample.repo.common_dir.join(CACHE);
        files::replace(&cache, "").unwrap();
        sample.ship("a").git("branch other").ship("b");
        assert_eq!(sample.shipped(), "ab");
        let marked = files::read_lossy(&cache).unwrap().replace(r#"["a"]"#, r#"["A"]"#);
        files::replace(&cache, marked).unwrap();
        sample.git("switch --quiet other").ship("c");
        assert_eq!(sample.shipped(), "Ac");
        sample.git("switch --quiet main");
        assert_eq!(sample.shipped(), "Ab");
        sample.git("merge --quiet --no-edit other");
        assert_eq!(sample.shipped(), "Abc");
    }

    #[test]
    fn the_answer_follows_the_history_however_that_changes() {
        let sample = Sample::new();
        let cache = sample.repo.common_dir.join(CACHE);
        let ship = |key| sample.ship(key);
        let shipped = || sample.shipped();
        ship("a");
        assert_eq!((shipped(), cache.parent().unwrap().exists()), ("a".into(), false));
        files::replace(&cache, "damaged").unwrap();
        assert_eq!(shipped(), "a");
        ship("b");
        assert_eq!((shipped(), shipped()), ("ab".into(), "ab".into()));
        let b = sample.repo.require("HEAD").unwrap();
        sample.commit(&format!("Undo\n\n{REVERTS_COMMIT}{b}"));
        ship("d");
        assert_eq!(shipped(), "ad");
        sample.git(&format!("reset --quiet --hard {b}"));
        assert_eq!(shipped(), "ab");
        sample.git("reset --quiet --hard HEAD^");
        assert_eq!(shipped(), "a");

        ship("c");
        let shallow = sample.repo.common_dir.join("shallow");
        files::replace(&shallow, format!("{}\n", sample.repo.require("HEAD").unwrap())).unwrap();
        assert_eq!(shipped(), "c");
        files::remove(&shallow).unwrap();
        assert_eq!(shipped(), "ac");
        sample.git("commit --amend --allow-empty -m Reworded").git("reflog expire --expire=now --all").git("prune");
        assert_eq!(shipped(), "a");
    }
}
