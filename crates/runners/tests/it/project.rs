//! A project in a temporary folder, whose commands run with a recorder or without.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use regex::Regex;
use shipwheel_core::events::{TestId, TestResult};
use shipwheel_runners::{Recorder, ReportError};
use tempfile::TempDir;

pub struct Project {
    pub root: PathBuf,
    pub env: BTreeMap<String, String>,
    pub report: Option<&'static str>,
    place: TempDir,
}

#[derive(Debug, PartialEq)]
pub struct Printed {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub struct Run {
    pub printed: Printed,
    pub results: Result<Vec<TestResult>, ReportError>,
}

impl Project {
    /// With the system's programs alone.
    pub fn plain(files: &[(&str, &str)]) -> Project {
        let place = tempfile::tempdir().unwrap();
        let root = place.path().canonicalize().unwrap().join("project");
        fs::create_dir(&root).unwrap();
        let kept = ["PATH", "HOME", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"];
        let mut env: BTreeMap<_, _> = std::env::vars().filter(|(name, _)| kept.contains(&name.as_str())).collect();
        env.insert("CI".into(), "1".into());
        let project = Project { root, env, report: None, place };
        for (path, text) in files {
            project.write(path, text);
        }
        project
    }

    /// With the installed runners too.
    pub fn new(files: &[(&str, &str)]) -> Option<Project> {
        let runners = shipwheel_testkit::runners::installed()?;
        let mut project = Project::plain(files);
        project.env.insert("PATH".into(), runners.path());
        project.env.insert("RUNNERS".into(), runners.folder.display().to_string());
        // Building Go's standard library for each test would take most of the time.
        project.env.insert("GOCACHE".into(), runners.folder.join("go-cache").display().to_string());
        Some(project)
    }

    pub fn write(&self, path: &str, text: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn run(&self, command: &str) -> Run {
        self.record(command, None)
    }

    /// Each test is a file and a name.
    pub fn run_only(&self, command: &str, tests: &[(&str, &str)]) -> Run {
        let ids: Vec<_> =
            tests.iter().map(|(file, name)| TestId { file: Some(file.to_string()), name: name.to_string() }).collect();
        self.record(command, Some(&ids))
    }

    /// Also runs it without a recorder, which must make no difference but to times.
    #[track_caller]
    pub fn run_unchanged(&self, command: &str) -> Run {
        let bare = self.run_bare(command);
        let run = self.run(command);
        assert_eq!(run.printed, bare, "{command}");
        run
    }

    pub fn run_bare(&self, command: &str) -> Printed {
        self.execute(command, Vec::new())
    }

    fn record(&self, command: &str, only: Option<&[TestId]>) -> Run {
        let folder = tempfile::Builder::new().prefix("a recorder's ").tempdir_in(&self.place).unwrap();
        let recorder = Recorder::new(folder.path(), &self.root, only).unwrap();
        let printed = self.execute(command, recorder.env(|name| self.env.get(name).cloned()).unwrap());
        Run { printed, results: recorder.results(self.report) }
    }

    fn execute(&self, command: &str, added: Vec<(String, String)>) -> Printed {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", command]).current_dir(&self.root).env_clear().envs(&self.env).envs(added);
        let output = shell.output().unwrap();
        let times = Regex::new(
            r" ?\([0-9.]+ ?m?s\)|[0-9.]+ ?(m?s|sec)\b(, estimated \d+ s)?|duration_ms:? [0-9.]+|Duration .*|\d\d:\d\d:\d\d|\(\d{2,}\) panicked",
        )
        .unwrap();
        let timeless = |bytes| times.replace_all(&String::from_utf8_lossy(bytes), "").into_owned();
        Printed { code: output.status.code(), stdout: timeless(&output.stdout), stderr: timeless(&output.stderr) }
    }
}

impl Run {
    /// `expected` has a line for each result, such as `Passed tests/a.py: test_b`.
    #[track_caller]
    pub fn assert_results(&self, expected: &[&str]) {
        let results = self.results.as_ref().unwrap().iter();
        let lines: Vec<_> = results.map(|result| format!("{:?} {}", result.status, result.id)).collect();
        assert_eq!(lines, expected, "\n{}\n{}", self.printed.stdout, self.printed.stderr);
    }

    #[track_caller]
    pub fn assert_message(&self, name: &str, part: &str) {
        let mut results = self.results.as_ref().unwrap().iter();
        let message = &results.find(|result| result.id.name == name && !result.message.is_empty()).unwrap().message;
        assert!(message.contains(part), "{message}");
    }

    #[track_caller]
    pub fn assert_succeeded(&self) {
        assert_eq!(self.printed.code, Some(0), "{}\n{}", self.printed.stdout, self.printed.stderr);
    }
}
