//! Asks direnv and mise which of the checkout's files the user has trusted. Both go by a file's path, so neither
//! would trust the same file in a worktree.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use shipwheel_agents::Environment;

struct Tool {
    files: &'static [&'static str],
    /// It runs nothing of the project's.
    question: &'static [&'static str],
    is_yes: fn(answer: &str) -> bool,
}

const TOOLS: [Tool; 2] = [
    Tool {
        files: &[".envrc"],
        question: &["direnv", "status"],
        is_yes: |answer| answer.lines().any(|line| matches!(line, "Found RC allowed 0" | "Found RC allowed true")),
    },
    Tool {
        files: &[
            ".config/mise.toml",
            ".config/mise/config.toml",
            ".mise.toml",
            ".mise/config.toml",
            "mise.toml",
            "mise/config.toml",
        ],
        question: &["mise", "trust", "--show"],
        // It lists the folders from the outermost in.
        is_yes: |answer| answer.trim_end().ends_with(": trusted"),
    },
];

/// Each with its content, by its path in the checkout.
pub fn trusted_files(checkout: &Path, env: &Environment) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut trusted = BTreeMap::new();
    for tool in TOOLS {
        let plain = tool.files.iter().filter(|name| !checkout.join(name).is_symlink());
        let found: Vec<_> =
            plain.filter_map(|name| Some((name.into(), std::fs::read(checkout.join(name)).ok()?))).collect();
        if !found.is_empty() && ask(tool.question, checkout, env).is_some_and(|answer| (tool.is_yes)(&answer)) {
            trusted.extend(found);
        }
    }
    trusted
}

fn ask(question: &[&str], checkout: &Path, env: &Environment) -> Option<String> {
    let mut command = Command::new(env.find_program(question[0])?);
    command.args(&question[1..]).current_dir(checkout).env_clear().envs(env.iter()).env("PWD", checkout);
    String::from_utf8(command.stdin(Stdio::null()).output().ok()?.stdout).ok()
}
