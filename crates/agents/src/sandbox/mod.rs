//! What code that an agent wrote may write and read.

#[cfg(target_os = "linux")]
mod landlock;
mod places;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;
pub(crate) mod shell;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::{io, thread};

use serde::{Deserialize, Serialize};

#[cfg(target_os = "linux")]
use self::landlock as system;
#[cfg(not(target_os = "linux"))]
use self::seatbelt as system;
pub(crate) use self::system::probe;
use crate::Environment;

#[derive(Clone, Debug, Default)]
pub struct SandboxSettings {
    /// More directories that may be written: the user's `sandbox.writable`.
    pub writable: Vec<PathBuf>,
    /// Neither readable nor writable. The usual credential stores are added.
    pub hidden: Vec<PathBuf>,
    /// Not writable, even when they lie in a writable directory. The home directory is added.
    pub protected: Vec<PathBuf>,
}

/// Everything may be read and nothing written, but for these paths. The most specific path decides, and a refusal
/// wins a tie. All are absolute, with no symbolic link in them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Policy {
    pub writable: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub protected: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    /// Variables that point tools away from directories which must stay read-only.
    pub redirects: Vec<(String, PathBuf)>,
}

impl Policy {
    /// What holds for every step.
    pub fn new(settings: &SandboxSettings, env: &Environment, checkout: &Path) -> Policy {
        let in_full = |path: &PathBuf| match path.strip_prefix("~") {
            Ok(rest) => env.home().join(rest),
            Err(_) => checkout.join(path),
        };
        let chosen: Vec<_> = settings.writable.iter().map(in_full).collect();
        chosen.iter().for_each(|dir| places::create(dir));
        let chosen = resolved(chosen);
        let (mut personal, mut credentials) = (resolved(places::personal(env)), resolved(places::credentials(env)));
        // People turn a settings file off by pointing it here, and every shell script needs it.
        let is_null = |path: &PathBuf| path == Path::new("/dev/null");
        personal.retain(|dir| !chosen.contains(dir) && !is_null(dir));
        credentials.retain(|path| !is_null(path));
        let pre_commit = places::pre_commit_home(env, checkout);
        let caches = places::caches(env).into_iter().chain(pre_commit.iter().map(|(_, store)| store.clone()));
        let (temporary, home) = (resolved(places::temporary(env)), resolve(&env.home()));
        // Nothing new can be made in a folder while something under it is withheld. A throw-away folder around the
        // checkout holds nothing worth that, so naming it opens all of it.
        let is_inside = |path: &Path, folder: &Path| path != folder && path.starts_with(folder);
        let opened = chosen.iter().find(|dir| {
            **dir != home && is_inside(&resolve(checkout), dir) && temporary.iter().any(|temp| is_inside(dir, temp))
        });
        let withheld = |paths: &[Vec<PathBuf>]| {
            paths.concat().into_iter().filter(|path| opened.is_none_or(|dir| !path.starts_with(dir))).collect()
        };
        Policy {
            protected: withheld(&[personal, resolved(&settings.protected), resolved([checkout])]),
            hidden: withheld(&[credentials, resolved(&settings.hidden)]),
            writable: [temporary, resolved(caches), chosen].concat(),
            readable: Vec::new(),
            redirects: [places::pnpm_home(env)].into_iter().chain(pre_commit).collect(),
        }
    }

    /// The policy of one step, which may also write to its own two folders.
    pub fn for_step(&self, cwd: &Path, temp: &Path, readable: &[PathBuf]) -> Policy {
        let mut policy = self.clone();
        policy.writable.extend(resolved([cwd, temp]));
        // The user's own holds their session's sockets, and pnpm needs one for its locks.
        policy.redirects.push(("XDG_RUNTIME_DIR".into(), temp.to_owned()));
        // nyc would otherwise put its shims straight into the home directory.
        policy.redirects.push(("SPAWN_WRAP_SHIM_ROOT".into(), temp.to_owned()));
        policy.readable.extend(resolved(readable));
        policy
    }

    pub fn allows_writing(&self, path: &Path) -> bool {
        let depth = |roots: &[PathBuf]| {
            roots.iter().filter(|root| path.starts_with(root)).map(|root| root.as_os_str().len()).max()
        };
        depth(&self.writable) > depth(&self.protected).max(depth(&self.hidden))
    }

    /// What is withheld below the folder that `path` is in. Landlock then lets nothing new be made in that folder.
    fn withheld_beside(&self, path: &Path) -> Option<&PathBuf> {
        let folder = path.ancestors().skip(1).find(|folder| folder.exists()).filter(|_| cfg!(target_os = "linux"))?;
        self.protected.iter().chain(&self.hidden).find(|withheld| withheld.starts_with(folder) && withheld.exists())
    }

    /// If `output` tells of a write that this policy refused, says which setting would allow it.
    pub fn explain_denial(&self, output: &str) -> Option<String> {
        let refusals = ["permission denied", "operation not permitted", "eacces", "read-only file system"];
        let lines: Vec<_> = output.lines().rev().collect();
        let refuses = |at: &usize| refusals.iter().any(|words| lines[*at].to_ascii_lowercase().contains(words));
        // The path is on the line of a refusal or, as Cargo prints it, a few lines before.
        let near = (0..5).flat_map(|back| (0..lines.len()).filter(refuses).map(move |at| at + back));
        let mut named = near.filter_map(|at| last_path(lines.get(at)?)).map(|path| resolve(path.as_ref()));
        let path = named.find(|path| !self.allows_writing(path) || self.withheld_beside(path).is_some())?;
        Some(if let Some(withheld) = self.withheld_beside(&path).filter(|_| self.allows_writing(&path)) {
            format!(
                "shipwheel: the sandbox cannot allow {} while it protects {}, which is under the same directory; write to \
                 $TMPDIR, to a subdirectory that is named in `sandbox.writable`, or move what is protected",
                path.display(),
                withheld.display()
            )
        } else if self.hidden.iter().any(|hidden| path.starts_with(hidden)) {
            format!("shipwheel: the sandbox hides {}; `sandbox.writable` cannot open it", path.display())
        } else {
            format!(
                "shipwheel: the sandbox does not allow writing to {}; if that is needed, add its directory to \
                 `sandbox.writable` in .shipwheel/config.toml",
                path.display()
            )
        })
    }
}

/// Starts `program` under `policy`, if there is one. The caller stays unconfined, and so out of the program's reach.
pub(crate) fn spawn(
    policy: Option<&Policy>,
    program: &OsStr,
    prepare: impl FnOnce(&mut Command) -> &mut Command + Send,
) -> io::Result<Child> {
    let start = || {
        let mut command = policy.map_or_else(|| Ok(Command::new(program)), |policy| system::enter(policy, program))?;
        prepare(&mut command).envs(policy.iter().flat_map(|policy| policy.redirects.clone())).spawn()
    };
    // Landlock binds the thread that asks for it, and that thread's children.
    let started = thread::scope(|scope| thread::Builder::new().spawn_scoped(scope, start).map(|thread| thread.join()));
    started?.unwrap_or_else(|_| Err(io::Error::other("confinement failed")))
}

/// The last absolute path in an error message, which may have spaces if it is quoted or followed by a colon.
fn last_path(line: &str) -> Option<&str> {
    let opens = |before: &str| before.is_empty() || before.ends_with([' ', '\'', '"', '`', '‘', '(']);
    let (start, _) = line.rmatch_indices('/').find(|(at, _)| opens(&line[..*at]))?;
    line[start..].split([':', '\'', '"', '`', '’', ')']).next().map(str::trim_end)
}

fn resolved(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<PathBuf> {
    paths.into_iter().map(|path| resolve(path.as_ref())).collect()
}

/// Follows symbolic links as far as the path exists.
fn resolve(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolve(parent).join(name),
        _ => path.to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_denied_write_is_found_in_the_words_of_common_tools() {
        let policy = Policy { writable: vec!["/w".into()], ..Policy::default() };
        for output in [
            "/bin/sh: 1: cannot create /srv/a b: Permission denied",
            "touch: cannot touch '/srv/a b': Permission denied\nmore",
            "PermissionError: [Errno 13] Permission denied: '/srv/a b'",
            "Error: EACCES: permission denied, mkdir '/srv/a b'\n    at sync (/usr/lib/fs.js:9)\n  code: 'EACCES',",
            "error: failed to create directory `/srv/a b`\n\nCaused by:\n  Permission denied (os error 13)",
        ] {
            let hint = policy.explain_denial(output).unwrap();
            assert!(hint.contains("to /srv/a b;") && hint.contains("sandbox.writable"), "{hint}");
        }
        assert_eq!(policy.explain_denial("sh: /w/script: Permission denied"), None);
        assert_eq!(policy.explain_denial("/srv/a: not found"), None);
    }
}
