//! Kills, signals, full disks and damaged journals. Leftover processes are looked for in `/proc`.
#![cfg(target_os = "linux")]

mod full_disk;
mod interruptions;
mod journal;
mod storms;
mod sweep;
mod unruly;

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::world::{Ran, Running, World, wait_until};

const COST_OF_A_TURN: f64 = 0.01;
/// Item 1 and features are sent back once, and so earn a retro, which teaches a lesson. QA adds a test.
/// Every call to dev leaves a line of its own, and says so in `edits`.
const EVENTFUL: &str = r#"
dev() { work; echo "work on item $ITEM, turn $CALL" >>"$LOG/edits"; finished; }
review() {
    case $ITEM-$ROUND in
    1-1 | export-1) judged "$(finding important 'Off by one')" ;;
    *-1) judged ;;
    *) judged "" "$(ruling F1 fixed)" ;;
    esac
}
qa() { echo "test -s item-$ITEM.txt" >"tests/item_${ITEM}_test.sh"; judged; }
retro() {
    verdict "{\"report\": \"It took two rounds.\", \"lessons\": [{\"name\": \"count\", \"rule\": \"Count from 0.\",
        \"why\": \"It broke.\", \"how\": \"Look.\", \"paths\": [\"item-$ITEM.txt\"], \"evidence\": [\"F1\"], \"searchable\": false}]}" | tr -d '\n'
}
"#;

impl World {
    /// Runs a command that kills itself at this crash point, if it comes to it.
    fn run_until(&self, failpoint: &str, args: &[&str]) -> Ran {
        Running::start(self.shipwheel(args).env("SHIPWHEEL_FAILPOINT", failpoint)).finish()
    }

    #[track_caller]
    fn kill_at(&self, failpoint: &str, args: &[&str]) -> &Self {
        assert_eq!(self.run_until(failpoint, args).says("failpoint: ").code, None);
        self
    }

    /// Starts a command in a process group of its own, as a shell does.
    fn start_as_job(&self, args: &[&str]) -> Running {
        Running::start(self.shipwheel(args).process_group(0))
    }

    fn wait_for(&self, sign: &str) {
        wait_until(|| self.log.join(sign).exists());
    }

    /// Every process of a run works somewhere in the world's folder.
    fn wait_for_no_process(&self) {
        let root = self.root.path().canonicalize().unwrap();
        let is_ours = |process: PathBuf| process.join("cwd").read_link().is_ok_and(|cwd| cwd.starts_with(&root));
        wait_until(|| !fs::read_dir("/proc").unwrap().flatten().any(|process| is_ours(process.path())));
    }

    /// The agent turns that ended, whether or not the journal heard of it.
    fn receipts(&self) -> usize {
        let files = files_under(&self.repo.join(".git/shipwheel/transcripts"));
        let receipts = files.iter().filter(|file| file.extension().is_some_and(|kind| kind == "receipt"));
        receipts.filter(|file| fs::read_to_string(file).unwrap().ends_with('}')).count()
    }

    /// The turns that the journal has charged for.
    fn turns_charged(&self) -> usize {
        let status = self.run(&["status", "--json"]).exits(0).json();
        let cost: f64 = status["items"].as_array().unwrap().iter().map(|item| item["cost_usd"].as_f64().unwrap()).sum();
        (cost / COST_OF_A_TURN).round() as usize
    }

    #[track_caller]
    fn assert_no_edit_is_lost(&self) {
        let landed = self.git(&["grep", "-h", "work on item", "main", "--", "item-*.txt"]);
        for edit in fs::read_to_string(self.log.join("edits")).unwrap().lines() {
            assert!(landed.lines().any(|line| line == edit), "{edit:?} is not in:\n{landed}");
        }
    }

    /// No process, lock, branch or worktree is left, and the user's git works.
    #[track_caller]
    fn assert_nothing_is_left(&self) {
        self.wait_for_no_process();
        let is_gits_lock = |file: &PathBuf| {
            file.extension().is_some_and(|kind| kind == "lock") && !file.parent().unwrap().ends_with("shipwheel")
        };
        assert_eq!(files_under(&self.repo.join(".git")).into_iter().find(is_gits_lock), None);
        assert_eq!(self.git(&["branch", "--format=%(refname:short)"]), "main");
        assert_eq!(self.git(&["worktree", "list"]).lines().count(), 1);
        crate::features::assert_clean(self);
        assert_eq!(self.run(&["clean", "--json"]).exits(0).json()["kept_worktrees"], serde_json::json!([]));
        assert_eq!(
            files_under(&self.home.join(".local/state")).into_iter().find(|file| file.ends_with("check.sh")),
            None
        );
    }
}

impl Running {
    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    fn signal_group(&self, signal: Signal) {
        kill_process_group(Pid::from_child(&self.child), signal).unwrap();
    }
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}
