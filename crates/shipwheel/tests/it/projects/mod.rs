//! Projects of many kinds, with their real tools and no settings for the checks.

mod doctor;
mod others;
mod python;
mod surroundings;

use shipwheel_testkit::tools::require;

use crate::world::{Ran, World};

const GIVES_UP: &str = r#"verdict '{"status": "blocked", "summary": "No."}'"#;

impl World {
    /// Item 1 is trivial. Dev makes `change` for item 2, and gives up if that comes back.
    fn detecting(change: &str) -> Self {
        let world = Self::bare();
        world.agent(&format!(
            "dev() {{ case $ITEM-$CALL in 1-1) work; finished;; 2-1) {change}; finished;; *) {GIVES_UP};; esac; }}"
        ));
        world.detect_checks();
        world
    }

    /// Puts these programs on `PATH`. `None` skips the test.
    fn with_programs(mut self, programs: &[&str]) -> Option<Self> {
        let mut path = "/usr/bin:/bin".to_owned();
        for program in programs {
            path += &format!(":{}", require(program)?.parent().unwrap().display());
        }
        self.env.push(("PATH".into(), path));
        Some(self)
    }

    fn run_both(&self) -> Ran {
        self.issue(1, "Do it.").issue(2, "Depends on: #1").run(&["loop", "--no-stack"])
    }

    /// The trivial item lands, and the other goes back to dev with `error`.
    #[track_caller]
    fn assert_sound(&self, error: &str) {
        let ran = self.run_both();
        assert_eq!(self.landed(), ["1"], "{}", ran.stderr);
        assert!(self.prompt("dev", "2", 2).contains(error), "{}", self.prompt("dev", "2", 2));
    }

    #[track_caller]
    fn assert_both_land(&self) {
        self.run_both().exits(0);
        assert_eq!(self.landed(), ["1", "2"]);
    }
}
