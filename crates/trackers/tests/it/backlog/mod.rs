//! Backlogs in files, and what is read out of an issue's text.

mod criteria;
mod dependencies;
mod folders;
mod formats;
mod parents;
mod properties;
mod statuses;
mod tools;

use std::fs;

use shipwheel_core::task::{Standing, Task};
use shipwheel_trackers::local::{self, Backlog, BacklogError};
use tempfile::TempDir;

struct Checkout(TempDir);

impl Checkout {
    fn with(files: &[(&str, &str)]) -> Self {
        let checkout = Self(TempDir::new().unwrap());
        files.iter().for_each(|(path, text)| checkout.write(path, text));
        checkout
    }

    fn with_issues(files: &[(&str, &str)]) -> Self {
        let checkout = Self::with(&[]);
        files.iter().for_each(|(name, text)| checkout.write_issue(name, text));
        checkout
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn write_issue(&self, name: &str, content: impl AsRef<[u8]>) {
        self.write(&format!(".shipwheel/issues/{name}"), content);
    }

    fn load(&self) -> Backlog {
        local::load(self.0.path(), None).unwrap()
    }

    fn load_from(&self, path: &str) -> Result<Backlog, BacklogError> {
        local::load(self.0.path(), Some(&self.0.path().join(path)))
    }
}

/// Each task as `id standing <- prerequisites`.
fn plan(backlog: &Backlog) -> Vec<String> {
    plan_of(&backlog.tasks)
}

pub fn plan_of(tasks: &[Task]) -> Vec<String> {
    let line = |task: &Task| {
        let standing = match task.standing {
            Standing::Open => "",
            Standing::Done => " done",
            Standing::Withdrawn(_) => " withdrawn",
            Standing::Blocked(_) => " blocked",
        };
        let prerequisites: String = task.depends_on.iter().map(|id| format!(" {id}")).collect();
        format!("{}{standing}{}{prerequisites}", task.id, if prerequisites.is_empty() { "" } else { " <-" })
    };
    tasks.iter().map(line).collect()
}

#[track_caller]
fn assert_blocked(task: &Task, words: &str) {
    assert!(matches!(&task.standing, Standing::Blocked(reason) if reason.contains(words)), "{:?}", task.standing);
}
