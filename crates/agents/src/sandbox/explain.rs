//! Works out what the sandbox kept from a step that failed. The kernel tells no one, so this reads the step's output.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use shipwheel_core::events::{Refusal, RefusalKind};
use shipwheel_core::ports::{stands_out_in_an_error, stands_out_in_source};

use super::policy::{Access, Policy, resolve};
use super::siblings::Siblings;
use crate::environment::is_executable;
use crate::network::filter::targets_in;
use crate::network::hosts::Target;
use crate::network::sockets;

/// More than this many of one kind would bury the step's own output.
const MOST_OF_A_KIND: usize = 4;
/// A path is on the line of a failure or, as Cargo prints it, a few lines before.
const LINES_BEFORE: usize = 4;
const DENIED: &[&str] = &["eacces", "eperm", "erofs", "not permitted", "permission denied", "read-only file system"];
const ABSENT: &[&str] = &["can't", "cannot", "could not", "enoent", "exist", "fail", "missing", "no such", "not found"];
const WRITING: &[&str] = &["creat", "erofs", "mkdir", "read-only file system", "touch", "writ"];
const UNCONNECTED: &[&str] = &["connect", "refused", "unreachable"];
const UNRESOLVED: &[&str] = &["getaddrinfo ", "lookup ", "resolve host", "translate host", "unknownhost"];
const UNAUTHORIZED: &[&str] = &["e401", "http 401", "error 401", "got 401", "unauthorized", "authentication required"];

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Explainer {
    pub policy: Policy,
    pub user_home: PathBuf,
    pub step_home: PathBuf,
    /// Folders that no setting opens.
    pub closed: Vec<PathBuf>,
    pub siblings: Siblings,
    pub removed_variables: Vec<String>,
    /// The settings files whose copies lack a token.
    pub stripped_files: Vec<PathBuf>,
    pub has_own_loopback: bool,
    pub refused_file: PathBuf,
    /// The table with the grants of the agent whose step it is.
    pub agent_table: Option<String>,
    /// What each list of grants has now, by its key.
    pub lists: BTreeMap<String, Vec<String>>,
}

impl Explainer {
    /// Those that the proxy has refused so far.
    pub fn refused_hosts(&self) -> Vec<Refusal> {
        let hosts: BTreeSet<_> = targets_in(&self.refused_file).iter().map(Target::entry).collect();
        hosts.iter().map(|host| self.refusal(RefusalKind::Host, host, host)).collect()
    }

    pub fn explain(&self, output: &str) -> Vec<Refusal> {
        let lower = output.to_ascii_lowercase();
        let mut refused = self.refused_hosts();
        refused.extend(self.paths(output));
        if has_any(&lower, ABSENT) {
            refused.extend(self.siblings(output));
        }
        refused.extend(self.variables(output));
        if has_any(&lower, UNCONNECTED) {
            let is_named = |port: &u16| stands_out_in_an_error(*port) || lower.contains(&format!("port {port}"));
            refused.extend(self.ports(self.closed_ports().into_iter().filter(is_named), output));
        }
        if self.has_own_loopback {
            refused.extend(unresolved_hosts(&lower).map(|host| self.refusal(RefusalKind::Host, &host, &host)));
        }
        if has_any(&lower, UNAUTHORIZED) {
            refused.extend(self.stripped_files.iter().map(|file| self.path_refusal(RefusalKind::Token, file, file)));
        }
        shortlist(refused)
    }

    /// The words that would show, in the project's files, that it needs a variable or a port which the step lacked.
    pub fn clues(&self, output: &str) -> Vec<String> {
        let mut clues = self.removed_variables.clone();
        clues.extend(self.siblings.ways());
        if output.trim().is_empty() || has_any(&output.to_ascii_lowercase(), UNCONNECTED) {
            let ports = self.closed_ports().into_iter().filter(|port| stands_out_in_source(*port));
            clues.extend(ports.map(|port| port.to_string()));
        }
        clues
    }

    /// What the project may need, going by which of the `clues` are in `text`.
    pub fn guess(&self, clues: &[String], text: &str) -> Vec<Refusal> {
        let ports = self.ports(clues.iter().filter_map(|clue| clue.parse().ok()), text);
        let guesses = self.variables(text).chain(ports).map(|refusal| Refusal { is_guess: true, ..refusal });
        shortlist(guesses.chain(self.siblings(text)).collect())
    }

    fn siblings(&self, text: &str) -> impl Iterator<Item = Refusal> {
        let hidden = self.siblings.named_in(text).into_iter().filter(|(_, path)| !self.user_home.starts_with(path));
        hidden.map(|(name, path)| {
            let subject = format!("../{name}, which lies outside the repository");
            self.refusal(RefusalKind::Read, &subject, &as_in_config(&path, &self.user_home))
        })
    }

    fn variables(&self, text: &str) -> impl Iterator<Item = Refusal> {
        let named = self.removed_variables.iter().filter(|name| has_word(text, name));
        named.map(|name| self.refusal(RefusalKind::Variable, name, name))
    }

    fn ports(&self, ports: impl Iterator<Item = u16>, text: &str) -> impl Iterator<Item = Refusal> {
        let named = ports.map(|port| port.to_string()).filter(|port| has_word(text, port));
        named.map(|port| self.refusal(RefusalKind::Port, &port, &port))
    }

    /// Those on which the user's own servers listen, out of the step's reach.
    fn closed_ports(&self) -> BTreeSet<u16> {
        let mut ports = if self.has_own_loopback { sockets::listening_ports() } else { BTreeSet::new() };
        ports.retain(|port| self.lists.get("sandbox.ports").is_none_or(|open| !open.contains(&port.to_string())));
        ports
    }

    fn paths(&self, output: &str) -> Vec<Refusal> {
        let lines: Vec<_> = output.lines().rev().collect();
        let mut refused = Vec::new();
        for (at, line) in lines.iter().enumerate() {
            let lower = prose_of(line);
            let is_denied = has_any(&lower, DENIED);
            if !is_denied && !has_any(&lower, ABSENT) {
                continue;
            }
            let mut near = lines[at..].iter().take(1 + LINES_BEFORE).skip_while(|line| !names_a_file(line));
            let Some(naming) = near.next() else { continue };
            let is_write = has_any(&format!("{lower} {}", prose_of(naming)), WRITING);
            let mut subjects = paths_in(naming).into_iter().rev().filter(|path| !self.is_speaker(path, naming));
            refused.extend(subjects.find_map(|path| self.path(path.as_ref(), is_denied, is_write)));
        }
        refused
    }

    /// Whether `path` is the program or the script whose message `line` is, as in `/bin/sh: 1: …`.
    fn is_speaker(&self, path: &str, line: &str) -> bool {
        let Some((before, after)) = line.split_once(&format!("{path}:")) else { return false };
        let file = resolve(path.as_ref());
        let next = after.split(':').next().unwrap_or_default().to_ascii_lowercase();
        let is_prefix = match is_executable(&file) {
            true => before.is_empty() || !has_any(&next, DENIED),
            false => next.trim_start().trim_start_matches("line ").parse::<u32>().is_ok(),
        };
        is_prefix && self.policy.access(&file) != Access::None
    }

    fn path(&self, named: &Path, is_denied: bool, is_write: bool) -> Option<Refusal> {
        let mut path = resolve(named);
        if let Ok(place) = path.strip_prefix(&self.step_home) {
            // The step looked in its own home for what only the user's has.
            let users = resolve(&self.user_home.join(place));
            path = Some(users).filter(|users| users.exists() && !path.exists())?;
        }
        let access = self.policy.access(&path);
        let is_on_the_way = path.is_dir() && self.policy.leads_to_a_rule(&path) && access == Access::None;
        let is_closed = self.closed.iter().any(|closed| path.starts_with(closed)) || path.starts_with("/proc");
        if access == Access::Write || is_on_the_way || is_closed || self.is_broad(&path) {
            return None;
        }
        if path.metadata().is_ok_and(|file| file.file_type().is_socket()) {
            return Some(self.path_refusal(RefusalKind::Socket, named, &path));
        }
        if is_denied && access == Access::Read && mode_forbids(&path, is_write) {
            return None;
        }
        // A write to what the step can see is denied in so many words.
        let is_write = is_write && (is_denied || access == Access::None);
        if is_write || is_denied && (access == Access::Read || !path.exists()) {
            // A new file needs its folder, or else the first folder that is missing.
            let folder = path.ancestors().find(|folder| folder.is_dir() && !self.is_broad(folder));
            let first_new = path.ancestors().take_while(|folder| !folder.is_dir()).last();
            let is_near = |folder: &&Path| *folder == path || Some(*folder) == path.parent();
            let entry = folder.filter(is_near).or(first_new)?;
            return Some(self.path_refusal(RefusalKind::Write, &path, entry));
        }
        (access == Access::None && path.exists()).then(|| self.path_refusal(RefusalKind::Read, &path, &path))
    }

    /// Too much to suggest.
    fn is_broad(&self, folder: &Path) -> bool {
        self.user_home.starts_with(folder) || self.closed.iter().any(|closed| closed.starts_with(folder))
    }

    fn path_refusal(&self, kind: RefusalKind, path: &Path, entry: &Path) -> Refusal {
        self.refusal(kind, &path.to_string_lossy(), &as_in_config(entry, &self.user_home))
    }

    fn refusal(&self, kind: RefusalKind, subject: &str, entry: &str) -> Refusal {
        let table = |otherwise| self.agent_table.as_deref().unwrap_or(otherwise);
        let key = match kind {
            RefusalKind::Variable => format!("{}.env", table("checks")),
            RefusalKind::Read | RefusalKind::Token => format!("{}.readable", table("sandbox")),
            RefusalKind::Host => format!("{}.hosts", table("sandbox")),
            RefusalKind::Write | RefusalKind::Socket => "sandbox.writable".into(),
            RefusalKind::Port => "sandbox.ports".into(),
        };
        let present = self.lists.get(&key).cloned().unwrap_or_default();
        Refusal { kind, subject: subject.into(), is_guess: false, key, entry: entry.into(), present }
    }
}

pub(super) fn as_in_config(path: &Path, home: &Path) -> String {
    path.strip_prefix(home).map_or(path.to_owned(), |rest| Path::new("~").join(rest)).to_string_lossy().into()
}

/// Whether the file would be denied outside the sandbox too. A script is taken to be run, unless it `is_write`.
fn mode_forbids(path: &Path, is_write: bool) -> bool {
    let Some(file) = path.metadata().ok().filter(|file| file.is_file()) else { return false };
    let mut start = [0; 2];
    let is_script = File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!";
    let is_anothers = rustix::fs::access(path, rustix::fs::Access::WRITE_OK) == Err(Errno::ACCESS);
    file.permissions().readonly() || is_anothers || is_script && !is_write && !is_executable(path)
}

fn shortlist(all: Vec<Refusal>) -> Vec<Refusal> {
    let mut kept: Vec<Refusal> = Vec::new();
    for refusal in all {
        let is_told = |other: &Refusal| other.key == refusal.key && other.entry == refusal.entry;
        let alike = kept.iter().filter(|other| other.kind == refusal.kind).count();
        if !kept.iter().any(is_told) && !refusal.present.contains(&refusal.entry) && alike < MOST_OF_A_KIND {
            kept.push(refusal);
        }
    }
    kept
}

/// In lower case, and without options such as `-Wwrite-strings`, which say nothing of what has failed.
fn prose_of(line: &str) -> String {
    line.split(' ').filter(|word| !word.starts_with('-')).collect::<Vec<_>>().join(" ").to_ascii_lowercase()
}

fn has_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.contains(word))
}

fn has_word(text: &str, word: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').any(|other| other == word)
}

/// A relative path counts too, so that its failure is not put down to a path on an earlier line.
fn names_a_file(line: &str) -> bool {
    !paths_in(line).is_empty() || line.split(' ').any(|word| word.contains('/') && word.ends_with(':'))
}

/// The absolute paths in a message. One may have spaces, so each is given to its first space and to its delimiter.
fn paths_in(line: &str) -> Vec<&str> {
    let opens = |before: &str| {
        before.is_empty() || before.ends_with([' ', '\'', '"', '`', '‘', '(', '=']) || before.ends_with("unix://")
    };
    let mut paths = Vec::new();
    for (start, _) in line.match_indices('/').filter(|(at, _)| opens(&line[..*at])) {
        let whole = line[start..].split([':', '\'', '"', '`', '’', ')']).next().unwrap_or_default();
        let short = whole.split(' ').next().unwrap_or_default();
        let [short, whole] = [short, whole].map(|path| path.trim_end_matches([' ', '.', ',']));
        paths.push(short);
        if !Path::new(short).exists() || Path::new(whole).exists() {
            paths.push(whole);
        }
    }
    paths
}

/// The names that a program tried to look up itself, not knowing of the proxy.
fn unresolved_hosts(output: &str) -> impl Iterator<Item = String> {
    let is_name = |word: &&str| {
        let ending = word.rsplit_once('.').map_or("", |(_, ending)| ending);
        ending.len() > 1 && ending.chars().all(|c| c.is_ascii_alphabetic()) && !word.contains(['/', '_'])
    };
    output.lines().filter_map(move |line| {
        let start = UNRESOLVED.iter().filter_map(|words| line.find(words)).min()?;
        let mut words =
            line[start..].split([' ', '"', '\'', ':', ',', '(', ')']).map(|word| word.trim_end_matches('.'));
        Some(Target::parse(&format!("{}:443", words.find(is_name)?))?.entry())
    })
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn entries(output: &str) -> Vec<(RefusalKind, String)> {
        let rules = [("/w".into(), Access::Write), (resolve("/bin/sh".as_ref()), Access::Read)].into();
        let policy = Policy { rules, ..Policy::default() };
        let homes = Explainer { user_home: "/home/me".into(), step_home: "/step".into(), ..Explainer::default() };
        let explainer = Explainer { policy, has_own_loopback: true, ..homes };
        explainer.explain(output).into_iter().map(|refusal| (refusal.kind, refusal.entry)).collect()
    }

    #[test]
    fn a_denied_write_is_found_in_the_words_of_common_tools() {
        for output in [
            "/bin/sh: 1: cannot create /data b/c: Directory nonexistent",
            "touch: cannot touch '/data b/c': Permission denied\nmore",
            "PermissionError: [Errno 13] Permission denied: '/data b/c'",
            "Error: EROFS: read-only file system, mkdir '/data b'\n    at sync (/w/fs.js:9)\n  code: 'EROFS',",
            "error: failed to create directory `/data b/c`\n\nCaused by:\n  Permission denied (os error 13)",
        ] {
            assert_eq!(entries(output), [(RefusalKind::Write, "/data b".into())], "{output}");
        }
        assert_eq!(entries("sh: /w/script: Permission denied\n/data/a: not found"), []);
    }

    #[test]
    fn a_program_that_is_missing_is_no_write_to_the_shell_that_says_so() {
        for output in [
            "/bin/sh: 1: clang-99: not found\nclang-99 -Wwrite-strings -Wmissing-prototypes a.c",
            "/bin/sh: 1: create-next-app: not found",
            "cc -Wwrite-strings -Wmissing-prototypes -I /data/include a.c",
        ] {
            assert_eq!(entries(output), [], "{output}");
        }
    }

    #[test]
    fn the_program_that_reports_a_denial_is_not_what_was_denied() {
        for output in [
            "/bin/sh: 1: ./x.sh: Permission denied",
            "/bin/sh: line 1: /w/x.sh: Permission denied",
            "[test] /bin/sh: 1: cannot create out: Permission denied",
            "/bin/sh: can't open file 'x': [Errno 13] Permission denied",
            "/bin/sh build\nmake: scripts/x.sh: Permission denied",
        ] {
            assert_eq!(entries(output), [], "{output}");
        }
        assert_eq!(entries("cp: /bin/sh: Read-only file system").len(), 1);
    }

    #[test]
    fn a_denial_that_the_files_mode_explains_is_not_the_sandboxs() {
        let folder = tempfile::tempdir().unwrap();
        let policy = Policy { rules: [(resolve(folder.path()), Access::Read)].into(), ..Policy::default() };
        let explainer = Explainer { policy, step_home: "/step".into(), ..Explainer::default() };
        let is_blamed = |text: &str, mode, message: &str| {
            let file = tempfile::NamedTempFile::new_in(&folder).unwrap();
            std::fs::write(&file, text).unwrap();
            std::fs::set_permissions(&file, std::fs::Permissions::from_mode(mode)).unwrap();
            !explainer.explain(&message.replace("FILE", file.path().to_str().unwrap())).is_empty()
        };
        assert!(!is_blamed("#!/bin/sh", 0o644, "sh: 1: FILE: Permission denied"));
        assert!(!is_blamed("./x", 0o644, "FILE: line 1: ./x: Permission denied"));
        assert!(!is_blamed("data", 0o444, "cannot write FILE: Permission denied"));
        assert!(is_blamed("#!/bin/sh", 0o644, "cannot write FILE: Permission denied"));
        assert!(is_blamed("data", 0o644, "bash: line 1: FILE: Permission denied"));
    }

    #[test]
    fn a_name_that_was_looked_up_without_the_proxy_is_found() {
        for output in [
            "Error: getaddrinfo EAI_AGAIN db.example.com\n    at GetAddrInfoReqWrap.onlookup (node:dns:120:26)",
            "ssh: Could not resolve hostname db.example.com: Temporary failure in name resolution",
            "psql: error: could not translate host name \"db.example.com\" to address",
            "dial tcp: lookup db.example.com on 127.0.0.53:53: connection refused",
        ] {
            assert_eq!(entries(output), [(RefusalKind::Host, "db.example.com".into())], "{output}");
        }
    }
}
