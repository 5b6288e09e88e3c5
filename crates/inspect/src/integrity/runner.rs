//! Tells a `test.sh` that is the project's tests from one that only starts them.

use shipwheel_core::text::among;

use crate::kinds;
use crate::syntax::shell::{self, Command};

/// Whether the script compares results itself, and starts no other tests.
pub fn holds_its_tests(path: &str, text: &str) -> bool {
    let commands = shell::commands(text);
    let compares = |command: &Command| {
        command.words().first().is_some_and(|name| among(name, "[ [[ test grep diff cmp") || name.starts_with("assert"))
    };
    let names_tests = |word: &&str| {
        let is_a_function = word.starts_with("test_") && !word.contains('.');
        word.contains("*.") || word.contains("/*") || (word.contains("test") && !is_a_function)
    };
    let delegates = |command: &Command| match command.words()[..] {
        ["echo" | "printf" | "fail" | "test", ..] => false,
        _ => command.words().iter().any(names_tests),
    };
    kinds::is_test(path)
        && !kinds::is_named_as_support(path)
        && commands.iter().any(compares)
        && !commands.iter().any(delegates)
}

/// Without this only the last command's status counts, and an added assertion would hide the one before it.
pub fn fails_from_anywhere(text: &str) -> bool {
    shell::commands(text).iter().any(|command| match command.words()[..] {
        ["exit", status, ..] => !among(status, "0 $?"),
        ref words => shell::errexit(words) == Some(true),
    })
}
