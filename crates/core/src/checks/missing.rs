//! Tells a check that cannot find a program or a file from one that finds a defect.

use std::sync::LazyLock;

use regex::Regex;

use crate::ports;
use crate::text::shell_argument;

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
        r"No matching distribution found for (\S+)",
        r"Could not (?:resolve|transfer) (?:artifact|dependencies for project) (\S+)",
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

/// For tools that detected checks run: the package that has each on Debian and in Homebrew.
const PACKAGES: [(&str, &str, &str); 15] = [
    ("bundle", "bundler", "ruby"),
    ("cc", "build-essential", "gcc"),
    ("cmake", "cmake", "cmake"),
    ("composer", "composer", "composer"),
    ("ctest", "cmake", "cmake"),
    ("go", "golang", "go"),
    ("gradle", "gradle", "gradle"),
    ("just", "just", "just"),
    ("make", "make", "make"),
    ("meson", "meson", "meson"),
    ("mix", "elixir", "elixir"),
    ("mvn", "maven", "maven"),
    ("npm", "npm", "node"),
    ("python3", "python3-venv", "python"),
    ("rake", "rake", "ruby"),
];

/// What to do about a `name` that is missing, as the start of a sentence.
pub fn remedy(name: &str) -> String {
    let command = match PACKAGES.iter().find(|(program, ..)| *program == name) {
        Some((_, _, package)) if cfg!(target_os = "macos") => format!("`brew install {package}`"),
        Some((_, package, _)) => format!("`sudo apt install {package}` or the like"),
        None if ["bun", "deno", "pnpm", "yarn"].contains(&name) => format!("`npm install --global {name}`"),
        None => return "Install or provide it".into(),
    };
    format!("Install it with {command}")
}

/// The advice for a base that is red for a reason that a person must see to, and that is no missing name.
pub fn obstacle_in(output: &str) -> Option<String> {
    [untrusted_in, service_in, taken_port_in, unexecutable_in].iter().find_map(|advice| advice(output))
}

/// The advice for a base that is red because direnv or mise will not read the project's file.
fn untrusted_in(output: &str) -> Option<String> {
    let (_, command) = [(".envrc is blocked", "direnv allow"), ("Trust them with `mise trust`", "mise trust")]
        .into_iter()
        .find(|(refusal, _)| output.contains(refusal))?;
    Some(format!(
        "commit that file and run `{command}` in your checkout. Worktrees are then trusted while it is unchanged"
    ))
}

/// The advice for a base that is red because nothing answers at a port of this machine.
fn service_in(output: &str) -> Option<String> {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        let address = r#"(?:127\.0\.0\.1|localhost|::1)['"\])]*(?::|,? port[ =]|, )([0-9]{2,5})\b"#;
        Regex::new(address).expect("the pattern is valid")
    });
    let mut refusals = output.lines().filter(|line| line.to_lowercase().contains("refused"));
    let port: u16 = refusals.find_map(|line| ADDRESS.captures(line)?[1].parse().ok())?;
    ports::is_fixed(port).then(|| {
        format!(
            "the checks need a service at port {port} of this machine. Start it, add `ports = [{port}]` under [sandbox] in \
             .shipwheel/config.toml, and run `shipwheel trust`. If the checks should start it themselves, add `--red-base`"
        )
    })
}

/// The advice for a base that is red because the checks cannot listen at their port.
fn taken_port_in(output: &str) -> Option<String> {
    // A failed test may also say that a name or an email address is in use.
    static SOCKET: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\bport\b|addrinuse|bind|errno|listen|os error|socket").expect("the pattern is valid")
    });
    output.lines().any(|line| ports::may_be_taken(line) && SOCKET.is_match(line)).then(|| {
        "the checks need a port that is taken. Stop the server that listens there, then run the same command again. \
         If the fault is in the code, add `--red-base`"
            .into()
    })
}

/// The advice for a base that is red because a script of the project's lacks its exec bit.
fn unexecutable_in(output: &str) -> Option<String> {
    static DENIED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s): ([^\s:/][^\s:]*): Permission denied\n.*exited with 126\z").expect("the pattern is valid")
    });
    let script = shell_argument(&DENIED.captures(output)?[1]);
    Some(format!("the checks cannot execute {script}. Run `chmod +x {script}` and commit, or add `--red-base`"))
}

/// Whether the command that failed is one that fetches dependencies, which is seldom the code's fault.
pub fn is_an_install(command: &str) -> bool {
    let installers = ["bun", "bundle", "composer", "npm", "pip", "pnpm", "poetry", "uv", "yarn"];
    let words: Vec<_> = command.split([' ', '(', ')']).collect();
    let installs = |pair: &[&str]| installers.contains(&pair[0]) && ["ci", "install", "sync"].contains(&pair[1]);
    command.starts_with("install ") || words.windows(2).any(installs)
}

#[cfg(test)]
mod tests {
    use super::{named_in, service_in, taken_port_in, unexecutable_in};

    #[test]
    fn the_name_of_a_script_stays_text_in_the_command_that_is_advised() {
        for (name, argument) in [("./check.sh", "./check.sh"), ("./a;$(b)", "'./a;$(b)'"), ("-R", "'./-R'")] {
            let advice = unexecutable_in(&format!("sh: 1: {name}: Permission denied\n`make` exited with 126")).unwrap();
            assert!(advice.contains(&format!("`chmod +x {argument}`")), "{advice}");
        }
    }

    #[test]
    fn a_port_that_is_taken_is_told_from_other_things_in_use() {
        for (output, is_taken) in [
            ("  code: 'EADDRINUSE',", true),
            ("OSError: [Errno 98] Address already in use", true),
            ("listen tcp :8080: bind: address already in use", true),
            ("java.net.BindException: Address already in use", true),
            ("Error: Port 5173 is already in use", true),
            ("listening on port 80\nexpected 'Email address already in use'", false),
            ("AssertionError: that report name is already in use", false),
        ] {
            assert_eq!(taken_port_in(output).is_some(), is_taken, "{output}");
        }
    }

    #[test]
    fn a_service_that_is_not_running_is_named_by_its_port() {
        for (output, port) in [
            ("connection to server at \"127.0.0.1\", port 5432 failed: Connection refused", Some(5432)),
            ("Error: connect ECONNREFUSED ::1:6379", Some(6379)),
            ("dial tcp [::1]:3306: connect: connection refused", Some(3306)),
            ("HTTPConnectionPool(host='localhost', port=9200): [Errno 111] Connection refused", Some(9200)),
            ("connect ECONNREFUSED 127.0.0.1:41234", None),
            ("GET localhost:8080 gave 500\nthe login was refused", None),
        ] {
            let hint = service_in(output);
            assert_eq!(hint.is_some(), port.is_some(), "{output}");
            assert!(hint.zip(port).is_none_or(|(hint, port)| hint.contains(&format!("ports = [{port}]"))));
        }
    }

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
