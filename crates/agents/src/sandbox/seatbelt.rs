//! Confinement on macOS, through `sandbox-exec`.
#![cfg_attr(target_os = "linux", allow(dead_code, reason = "compiled here only to test the profile"))]

use std::ffi::OsStr;
use std::io;
use std::net::TcpListener;
use std::process::Command;

use super::confinement::{Confinement, Entered, Layers};
use super::policy::{Access, Policy};

/// All else is denied, which takes in Apple events and every Mach service but those that look up users, log, and
/// check certificates. The keychain, the pasteboard and the launcher of applications are not among them.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata pseudo-tty ipc-posix-sem ipc-posix-shm system-socket)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow signal process-info* (target same-sandbox))
(allow mach-lookup
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.logd")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.trustd.agent"))
(allow file-read* (vnode-type DIRECTORY))
(allow file-read* file-write* file-ioctl
  (subpath "/dev/fd") (literal "/dev/dtracehelper") (literal "/dev/ptmx") (regex #"^/dev/ttys"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;
const OPEN_NETWORK: &str = r#"(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.DNSConfiguration") (global-name "com.apple.SystemConfiguration.configd"))
"#;
const READING: &str = "file-read-data file-read-xattr file-map-executable";
const WRITING: &str = "file-write* network-bind network-inbound network-outbound";

pub(crate) fn candidates(_: Option<Layers>) -> io::Result<Vec<Layers>> {
    Ok(vec![Layers::default()])
}

pub(crate) fn means(_: Layers) -> String {
    "sandbox-exec".into()
}

pub(crate) fn gaps(_: Layers) -> Vec<String> {
    vec!["macOS gives a step no loopback of its own, so it can reach your local servers".into()]
}

/// What to do about a failure that no setting but `sandbox.enabled` mends.
pub(crate) fn inherent_limit(output: &str) -> Option<&'static str> {
    let names_ps = |line: &str| line.split([' ', ':', '\'', '"']).any(|word| word == "ps" || word == "/bin/ps");
    let is_refusal = |line: &&str| line.to_lowercase().contains("operation not permitted") || line.contains("EPERM");
    output.lines().filter(is_refusal).find_map(|line| {
        if line.contains("sandbox_apply") {
            Some(
                "macOS allows no sandbox inside ours, so turn the tool's own off, as in `swift test --disable-sandbox`",
            )
        } else {
            // Let out of the sandbox, it would show the secrets in every process's environment.
            names_ps(line).then_some(
                "macOS runs no setuid program, such as `ps`, in a sandbox; ask `kill -0 PID` instead, or set \
                 `sandbox.enabled = false`",
            )
        }
    })
}

pub(crate) fn prepare(_: &Confinement) -> io::Result<()> {
    Ok(())
}

pub(crate) fn enter_network(_: &Confinement) -> io::Result<Vec<TcpListener>> {
    Ok(Vec::new())
}

/// The command that runs `program` confined.
pub(crate) fn enter(confinement: &Confinement, program: &OsStr, _: &mut Entered) -> io::Result<Command> {
    let Some(policy) = &confinement.policy else { return Ok(Command::new(program)) };
    let mut command = Command::new("/usr/bin/sandbox-exec");
    let network = if confinement.has_open_network { OPEN_NETWORK } else { "" };
    command.arg("-p").arg(profile(policy) + network).arg(program);
    Ok(command)
}

/// The last rule that matches decides, and a path sorts after its parents.
fn profile(policy: &Policy) -> String {
    let mut profile = String::from(BASE);
    for (path, access) in &policy.rules {
        let path = path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
        for (operations, needed) in [(READING, Access::Read), (WRITING, Access::Write)] {
            let verdict = if *access >= needed { "allow" } else { "deny" };
            profile += &format!("({verdict} {operations} (subpath \"{path}\"))\n");
        }
    }
    profile
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refused_ps_or_inner_sandbox_is_named() {
        for (output, words) in [
            ("sh: /bin/ps: Operation not permitted", Some("setuid")),
            ("zsh:1: operation not permitted: ps", Some("setuid")),
            ("PermissionError: [Errno 1] Operation not permitted: 'ps'", Some("setuid")),
            ("Error: spawn ps EPERM", Some("setuid")),
            ("building\nsandbox-exec: sandbox_apply: Operation not permitted", Some("--disable-sandbox")),
            ("ps: no such process\nmkdir: /opt/apps: Operation not permitted", None),
        ] {
            let limit = inherent_limit(output);
            assert_eq!(limit.is_some(), words.is_some(), "{output}");
            assert!(limit.zip(words).is_none_or(|(limit, words)| limit.contains(words)), "{output}");
        }
    }

    #[test]
    fn the_most_specific_rule_comes_last_and_paths_stay_text() {
        let rules = [("/pool/a\")".into(), Access::Write), ("/pool".into(), Access::Read)].into();
        let profile = profile(&Policy { rules, ..Policy::default() });
        let expected = [
            format!(r#"(allow {READING} (subpath "/pool"))"#),
            format!(r#"(deny {WRITING} (subpath "/pool"))"#),
            format!(r#"(allow {READING} (subpath "/pool/a\")"))"#),
            format!(r#"(allow {WRITING} (subpath "/pool/a\")"))"#),
        ];
        assert_eq!(profile.strip_prefix(BASE).unwrap().lines().collect::<Vec<_>>(), expected);
    }
}
