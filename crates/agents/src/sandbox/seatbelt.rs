//! Confinement on macOS, through `sandbox-exec`.
#![cfg_attr(target_os = "linux", allow(dead_code, reason = "compiled here only to test the profile"))]

use std::ffi::OsStr;
use std::io;
use std::process::Command;

use super::Policy;

/// The command that runs `program` confined.
pub(crate) fn enter(policy: &Policy, program: &OsStr) -> io::Result<Command> {
    let mut command = Command::new("/usr/bin/sandbox-exec");
    command.arg("-p").arg(profile(policy)).arg(program);
    Ok(command)
}

pub(crate) fn probe() -> io::Result<()> {
    let trial = enter(&Policy::default(), "/usr/bin/true".as_ref())?.output()?;
    if trial.status.success() {
        return Ok(());
    }
    Err(io::Error::other(format!("sandbox-exec failed: {}", String::from_utf8_lossy(&trial.stderr).trim())))
}

fn profile(policy: &Policy) -> String {
    let kinds = [
        (&policy.readable, "allow file-read-data"),
        (&policy.writable, "allow file-read-data file-write*"),
        (&policy.protected, "deny file-write*"),
        (&policy.hidden, "deny file-read-data file-write*"),
    ];
    let mut rules: Vec<_> = kinds.iter().flat_map(|(paths, rule)| paths.iter().map(move |path| (path, rule))).collect();
    // The last rule that matches decides, and the sort is stable, so refusals stay behind on a tie.
    rules.sort_by_key(|(path, _)| path.components().count());
    let mut profile = String::from(
        "(version 1)\n(allow default)\n(deny file-write*)\n\
         (allow file-write* (subpath \"/dev/fd\") (literal \"/dev/dtracehelper\") (regex #\"^/dev/ttys\"))\n",
    );
    for (path, rule) in rules {
        let path = path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
        profile += &format!("({rule} (subpath \"{path}\"))\n");
    }
    profile
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_specific_rule_comes_last_and_paths_stay_text() {
        let writable = vec!["/tmp/pool/a\")".into(), "/tmp".into()];
        let profile = profile(&Policy { writable, protected: vec!["/tmp/pool".into()], ..Policy::default() });
        let expected = [
            r#"(allow file-read-data file-write* (subpath "/tmp"))"#,
            r#"(deny file-write* (subpath "/tmp/pool"))"#,
            r#"(allow file-read-data file-write* (subpath "/tmp/pool/a\")"))"#,
        ];
        assert_eq!(profile.lines().skip(4).collect::<Vec<_>>(), expected);
    }
}
