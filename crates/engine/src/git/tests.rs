//! A throw-away repository.

use shipwheel_agents::Environment;
use tempfile::TempDir;

use crate::git::{Git, Repo};

pub struct Sample {
    pub repo: Repo,
    _folder: TempDir,
}

impl Sample {
    /// With one commit on `main`.
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        // A user may have told git not to flush its output.
        let env: Environment =
            [("PATH", std::env::var_os("PATH").unwrap()), ("GIT_FLUSH", "0".into())].into_iter().collect();
        Git::new(folder.path(), &env).unwrap().call(["init", "--initial-branch=main"]).run().unwrap();
        let sample = Self { repo: Repo::discover(folder.path(), &env).unwrap(), _folder: folder };
        sample.git("config user.name Tester").git("config user.email tester@example.com").commit("First");
        sample
    }

    pub fn git(&self, command: &str) -> &Self {
        self.repo.git.call(command.split(' ')).run().unwrap();
        self
    }

    /// Commits everything.
    pub fn commit(&self, message: &str) -> &Self {
        self.git("add --all").repo.git.call(["commit", "--allow-empty", "-m", message]).run().unwrap();
        self
    }
}
