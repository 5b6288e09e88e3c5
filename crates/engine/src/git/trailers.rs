//! Which items a branch's history shows as shipped. A long history is read once, and after that only what is new.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use shipwheel_core::defuse::TRAILER;
use shipwheel_core::ids::{ItemKey, Oid};

use super::Repo;
use crate::error::Result;
use crate::files;

/// Beside the journal, where no agent can write. Deleting it costs only time.
const CACHE: &str = "shipwheel/trailers.json";

#[derive(Serialize, Deserialize)]
struct Scan {
    tip: Oid,
    /// Where a shallow clone's history ended. Fetching more of it changes the history of the same tip.
    shallow: Vec<u8>,
    shipped: HashMap<ItemKey, Oid>,
}

impl Repo {
    /// The items whose trailers are in the history of `tip`, each with its first commit.
    pub fn shipped(&self, tip: &Oid) -> Result<HashMap<ItemKey, Oid>> {
        let (cache, shallow) = (self.common_dir.join(CACHE), files::read(&self.common_dir.join("shallow"))?);
        let mut scan = Scan { tip: tip.clone(), shallow: shallow.unwrap_or_default(), shipped: HashMap::new() };
        let earlier = files::read(&cache)?.and_then(|json| serde_json::from_slice::<Scan>(&json).ok());
        // After a rebase, git may have collected the earlier tip.
        let still_holds = |earlier: &Scan| self.is_ancestor(&earlier.tip, tip).unwrap_or(false);
        match earlier.filter(|earlier| earlier.shallow == scan.shallow && still_holds(earlier)) {
            Some(earlier) if earlier.tip == *tip => return Ok(earlier.shipped),
            Some(earlier) => {
                scan.shipped = self.trailers(&format!("{}..{tip}", earlier.tip))?;
                scan.shipped.extend(earlier.shipped);
            }
            None => scan.shipped = self.trailers(tip.as_str())?,
        }
        // A view leaves nothing in a repository that Shipwheel has never worked in.
        if cache.parent().is_some_and(|folder| folder.exists()) {
            // A view must work on a disk that is full or read-only.
            let _ = files::replace(&cache, serde_json::json!(scan).to_string());
        }
        Ok(scan.shipped)
    }

    fn trailers(&self, commits: &str) -> Result<HashMap<ItemKey, Oid>> {
        let label = format!("{TRAILER}: ");
        let log = self.git.call(["rev-list", "--format=%B%x00", "--fixed-strings", "--grep", &label, commits, "--"]);
        let mut shipped = HashMap::new();
        for entry in log.fields()? {
            let mut lines = entry.trim_start().lines();
            let Some(commit) = lines.next().and_then(|line| line.strip_prefix("commit ")) else { continue };
            shipped
                .extend(lines.filter_map(|line| Some((ItemKey::stored(line.strip_prefix(&label)?), Oid::new(commit)))));
        }
        Ok(shipped)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::tests::Sample;

    #[test]
    fn the_answer_follows_the_history_however_that_changes() {
        let sample = Sample::new();
        let cache = sample.repo.common_dir.join(CACHE);
        let ship = |key: &str| sample.commit(&format!("Work\n\n{TRAILER}: {key}"));
        let shipped = || {
            let found = sample.repo.shipped(&sample.repo.require("HEAD").unwrap()).unwrap();
            let mut keys: Vec<_> = found.keys().map(ItemKey::as_str).collect();
            keys.sort_unstable();
            keys.concat()
        };
        ship("a");
        assert_eq!((shipped(), cache.parent().unwrap().exists()), ("a".into(), false));
        files::replace(&cache, "damaged").unwrap();
        assert_eq!(shipped(), "a");
        ship("b");
        assert_eq!((shipped(), shipped()), ("ab".into(), "ab".into()));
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
