//! What Shipwheel 0.1 left on disk, opened by this binary.
//!
//! Each folder in `recordings` was recorded from a run of the released binary with the scripted agent, and is never
//! edited. `$ROOT`, `$STATE` and `$FORGE` stand for the places that differ from one run to the next.
//!
//! - `journal.sql`: the rows of the journal, which is of format 1.
//! - `history.fast-import`: the branches. `refs/loose/` carries the commits that only the journal names.
//! - `disk.json`: the branch checked out, the files that were not committed, and the pull requests.
//! - `printed.jsonl`: commands, each with what 0.1 printed for it.

mod carrying_on;
mod views;

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use serde_json::Value;
use sha2::{Digest, Sha256};
use shipwheel_testkit::forge::{GitHub, Person, World as _};

use crate::world::{World, write};

const FORMAT_1: &str = "PRAGMA journal_mode = WAL;
    PRAGMA user_version = 1;
    CREATE TABLE events (seq INTEGER PRIMARY KEY, at INTEGER NOT NULL, item TEXT, event TEXT NOT NULL) STRICT;
    CREATE INDEX events_by_item ON events (item);";

/// A project that is as it was when a recording was made.
struct Restored {
    world: World,
    forge: Option<GitHub>,
    folder: PathBuf,
}

impl Restored {
    /// `roles` are the agents from here on.
    fn from(recording: &str, roles: &str) -> Self {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/released/recordings").join(recording);
        let has_forge = fs::read_to_string(folder.join("disk.json")).unwrap().contains("\"pulls\"");
        let mut restored = Self { world: World::new(roles), forge: has_forge.then(GitHub::start), folder };
        let disk: Value = restored.read("disk.json").parse().unwrap();
        restored.restore_history(disk["branch"].as_str().unwrap());
        restored.restore_files(&disk);
        restored.restore_journal();
        restored.restore_forge(&disk);
        restored
    }

    fn read(&self, name: &str) -> String {
        let text = fs::read_to_string(self.folder.join(name)).unwrap();
        let forge = self.forge.as_ref().map(|forge| forge.site().proxy.address().to_string());
        text.replace("$ROOT", self.world.repo.parent().unwrap().to_str().unwrap())
            .replace("$STATE", self.state_folder().to_str().unwrap())
            .replace("$FORGE", &forge.unwrap_or_default())
    }

    /// Where 0.1 kept this repository's worktrees.
    fn state_folder(&self) -> PathBuf {
        let hash = format!("{:x}", Sha256::digest(self.world.repo.join(".git").to_str().unwrap()));
        self.world.home.join(format!(".local/state/shipwheel/repo-{}", &hash[..8]))
    }

    fn restore_history(&self, branch: &str) {
        let world = &self.world;
        world.git(&["rm", "--quiet", "-r", "."]);
        world.git(&["update-ref", "-d", "refs/heads/main"]);
        let stream = fs::File::open(self.folder.join("history.fast-import")).unwrap();
        assert!(world.command("git").args(["fast-import", "--quiet"]).stdin(stream).status().unwrap().success());
        world.sh("git for-each-ref --format='delete %(refname)' refs/loose | git update-ref --stdin");
        world.git(&["checkout", "--quiet", "--force", branch]);
    }

    fn restore_files(&self, disk: &Value) {
        let world = &self.world;
        for (path, text) in disk["files"].as_object().unwrap() {
            write(Path::new(path), text.as_str().unwrap());
        }
        world.configure(&world.read(".shipwheel/config.toml"));
        for name in disk["worktrees"].as_array().unwrap() {
            let admin = format!("--git-dir=.git/shipwheel-worktrees/{}", name.as_str().unwrap());
            world.git(&[&admin, "read-tree", "HEAD"]);
        }
    }

    fn restore_journal(&self) {
        let file = self.world.journal_file();
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        let journal = Connection::open(file).unwrap();
        journal.execute_batch(FORMAT_1).unwrap();
        journal.execute_batch(&self.read("journal.sql")).unwrap();
    }

    /// The forge gets the base, the one issue, and its pull request if that was still open.
    fn restore_forge(&mut self, disk: &Value) {
        let Some(forge) = &self.forge else { return };
        let site = forge.site();
        self.world.env.extend(site.env(Person::Owner));
        self.world.git(&["remote", "add", "origin", &site.remote_url()]);
        site.git(&self.world.repo, &["push", "--quiet", "--force", "origin", "refs/remotes/origin/*:refs/heads/*"]);
        forge.create_issue(Person::Writer, "Add a thing", "Do it.");
        match site.branches().iter().find(|branch| *branch != "main") {
            Some(branch) => {
                let body = &disk["pulls"][0]["body"];
                let pull = serde_json::json!({"head": branch, "base": "main", "title": "Add a thing", "body": body});
                site.call(Person::Owner, "POST", "/pulls", pull);
            }
            None => forge.close(1),
        }
    }
}
