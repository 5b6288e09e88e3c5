//! The measure of invariant 1: what the checks say in a clone where nothing else has ever run.

use crate::world::World;

impl World {
    /// Whether `script` passes on `tree`, which may also be a commit, and need not be on any branch.
    pub fn passes_in_a_fresh_clone(&self, tree: &str, script: &str) -> bool {
        let folder = tempfile::tempdir_in(self.root.path()).unwrap();
        let clone = folder.path().to_str().unwrap();
        self.git(&["clone", "--quiet", "--shared", "--no-checkout", ".", clone]);
        self.git(&["-C", clone, "read-tree", "--reset", "-u", tree]);
        let mut check = self.command("sh");
        check.args(["-ec", script]).current_dir(clone).env("CI", "1").output().unwrap().status.success()
    }

    /// Asserts that `script` passes on every commit that the base has pointed to, from `first` on.
    #[track_caller]
    pub fn assert_always_green(&self, first: &str, script: &str) {
        for commit in &self.base_since(first) {
            let passes = self.passes_in_a_fresh_clone(commit, script);
            assert!(passes, "a fresh clone is red at:\n{}", self.git(&["show", "--stat", "--oneline", commit]));
        }
    }

    /// Every commit that the base has pointed to, newest first, back to and including `first`.
    pub fn base_since(&self, first: &str) -> Vec<String> {
        let reflog = self.git(&["reflog", "--format=%H", "main"]);
        let later = reflog.lines().take_while(|commit| *commit != first);
        later.chain([first]).map(Into::into).collect()
    }

    pub fn tip(&self) -> String {
        self.git(&["rev-parse", "main"])
    }
}
