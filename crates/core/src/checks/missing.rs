//! Tells a check that cannot find a program or a file from one that finds a defect.

use std::sync::LazyLock;

use regex::Regex;

/// How shells, interpreters and build tools name what they could not find.
static MISSING: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let patterns = [
        r"(?m)([^\s:]+): (?:command )?not found$",
        r"command not found: (\S+)",
        r"(?m)^`([^\s`]+)` not found",
        r#"No module named ['"]?([\w.]+)"#,
        r"Cannot find (?:module|package) '([^']+)'",
        r"No such file or directory: '([^']+)'",
        r"no such file or directory, \w+ '([^']+)'",
        r"can't open file '([^']+)'",
        r"cannot open ([^\s:]+): No such file",
        r"No rule to make target '([^']+)'",
        r"no such command: `([^`]+)`",
        r#"['"‘]?([^\s:'"‘’]+)['"’]?: No such file or directory"#,
        r"`([^\s`]+)[^`]*` exited with 12[67]\z",
    ];
    patterns.iter().map(|pattern| Regex::new(pattern).expect("the patterns are valid")).collect()
});

/// The first thing that `output` says is missing, unless the task that is `asked` names it and so means to add it.
/// A task that mentions the tool which runs the checks only means to use it.
pub fn named_in(output: &str, asked: &str) -> Option<String> {
    let asked = asked.to_lowercase();
    let is_asked_for = |name: &str| {
        let file = name.rsplit('/').next().unwrap_or(name).to_lowercase();
        let stem = file.split('.').find(|part| !part.is_empty()).unwrap_or_default();
        asked.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').any(|word| word == stem)
    };
    let found = MISSING.iter().find_map(|pattern| pattern.captures(output))?;
    let command = output.rsplit('`').nth(1).unwrap_or_default();
    let is_tool = |name: &str| {
        !name.contains(['/', '.']) && (found[0].contains("not found") || command.split(' ').any(|word| word == name))
    };
    Some(found[1].to_owned()).filter(|name| is_tool(name) || !is_asked_for(name))
}

#[cfg(test)]
mod tests {
    use super::named_in;

    #[test]
    fn what_is_missing_is_found_in_the_words_of_common_tools() {
        for (output, name) in [
            ("sh: 1: pytest: not found\n`pytest` exited with 127", "pytest"),
            ("bash: line 1: tsc: command not found", "tsc"),
            ("/usr/bin/python3: No module named pytest", "pytest"),
            ("ModuleNotFoundError: No module named 'requests'", "requests"),
            ("Error: Cannot find module 'jest'", "jest"),
            ("sh: 0: cannot open check.sh: No such file", "check.sh"),
            ("cat: ../data/big: No such file or directory", "../data/big"),
            ("make: gcc: No such file or directory", "gcc"),
            ("FileNotFoundError: [Errno 2] No such file or directory: 'a b.json'", "a b.json"),
            ("`./run tests` exited with 126", "./run"),
        ] {
            assert_eq!(named_in(output, "Make the checks pass").as_deref(), Some(name));
        }
    }

    #[test]
    fn a_tool_is_missing_though_the_task_mentions_it() {
        for output in ["sh: 1: pytest: not found", "No module named pytest\n`python3 -m pytest` exited with 1"] {
            assert_eq!(named_in(output, "Add a pytest test").as_deref(), Some("pytest"));
        }
    }

    #[test]
    fn a_failed_assertion_or_a_file_that_the_task_adds_is_not_missing() {
        assert_eq!(named_in("assert 1 == 2\n`pytest` exited with 1", ""), None);
        assert_eq!(named_in("ModuleNotFoundError: No module named 'slug'", "Write slug.py"), None);
    }
}
