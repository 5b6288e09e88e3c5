//! Things that happen to a repository or a machine overnight. Each is ridden out, or pauses the run with nothing lost.
#![cfg(target_os = "linux")]

mod clock;
mod descriptors;
mod garbage_collection;
mod hanging_git;
mod moved_repository;
mod stuck_folders;

use std::fs;
use std::time::Duration;

use crate::world::{Ran, Running, World, wait_until};

/// Defines `ask TEXT` for agents and checks, which waits until the test has served that request.
const ASK: &str = r#"ask() {
    request=$(mktemp "$LOG/draft.XXXXXX"); echo "$1" >"$request"; mv "$request" "$request.request"
    while [ -e "$request.request" ]; do sleep 0.02; done
}"#;

impl World {
    /// Does for confined code what it cannot do itself, until the command ends.
    fn serve(&self, mut running: Running, mut serve: impl FnMut(&str)) -> Ran {
        wait_until(|| {
            let files = fs::read_dir(&self.log).unwrap().map(|entry| entry.unwrap().path());
            for request in files.filter(|file| file.extension().is_some_and(|kind| kind == "request")) {
                serve(fs::read_to_string(&request).unwrap().trim_end());
                fs::remove_file(request).unwrap();
            }
            std::thread::sleep(Duration::from_millis(10));
            running.child.try_wait().unwrap().is_some()
        });
        running.finish()
    }

    #[track_caller]
    fn assert_no_item_failed(&self, ran: &Ran) {
        let status = self.run(&["status", "--json"]).exits(0).json();
        let has_failed = status["items"].as_array().unwrap().iter().any(|item| item["status"] == "failed");
        assert!(
            !has_failed && matches!(ran.code, Some(0 | 2 | 3)),
            "exit {:?}\n{}{}",
            ran.code,
            ran.stderr,
            ran.stdout
        );
    }
}
