//! The user's environment variables, and which of them a child process may have.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// Variables that point git at one repository. Inherited from a hook or an alias, they would redirect every worktree.
pub const GIT_LOCATION_VARIABLES: &[&str] = &[
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
];

/// What a Claude Code session tells the commands that it runs about itself.
const CLAUDE_SESSION: &[&str] = &[
    "CLAUDECODE",
    "CLAUDE_CODE_CHILD",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_EXECPATH",
    "CLAUDE_CODE_MESSAGING",
    "CLAUDE_CODE_SESSION",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_EFFORT",
    "CLAUDE_ENV_FILE",
    "CLAUDE_PID",
    "CLAUDE_PROJECT_DIR",
];

const SECRET_WORDS: &[&str] = &[
    "AUTH",
    "AUTHORIZATION",
    "COOKIE",
    "CREDS",
    "DSN",
    "JWT",
    "KEY",
    "KEYS",
    "MNEMONIC",
    "PASS",
    "PAT",
    "PW",
    "WEBHOOK",
];
const SECRET_ENDINGS: &[&str] = &[
    "APIKEY",
    "ASKPASS",
    "CREDENTIAL",
    "CREDENTIALS",
    "PASSPHRASE",
    "PASSWD",
    "PASSWORD",
    "SECRET",
    "SECRETS",
    "TOKEN",
];
const SECRET_NAMES: &[&str] =
    &["ANTHROPIC_CUSTOM_HEADERS", "DBUS_SESSION_BUS_ADDRESS", "GPG_AGENT_INFO", "MYSQL_PWD", "SSH_AGENT_PID"];
/// Builds cannot fetch their dependencies without these URLs, even when they hold a password.
const DOWNLOAD_WORDS: &[&str] = &["GIT_CONFIG_", "INDEX", "MIRROR", "PROXY", "REGISTR"];

const MANAGER_PREFIXES: &[&str] = &[
    "BUN_",
    "CARGO_REGISTR",
    "CONDA_",
    "COREPACK_",
    "NPM_CONFIG_",
    "PIP_",
    "PNPM_",
    "POETRY_",
    "RUSTUP_",
    "UV_",
    "YARN_",
];
/// Names of values that look random and are no secret.
const PUBLIC_WORDS: &[&str] = &[
    "CHECKSUM", "COMMIT", "DIGEST", "HASH", "ID", "PUBLIC", "REF", "REV", "REVISION", "SHA", "SHA1", "SHA256",
    "VERSION",
];
const SHORTEST_RANDOM_VALUE: usize = 32;
const SHORTEST_RANDOM_RUN: usize = 16;

/// The variables that the binary was started with.
#[derive(Clone, Default)]
pub struct Environment(BTreeMap<OsString, OsString>);

impl Environment {
    /// The value of `name`, unless it is unset, empty or not text.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(OsStr::new(name))?.to_str().filter(|value| !value.is_empty())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.0.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }

    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.0.insert(name.into(), value.into());
    }

    pub fn home(&self) -> PathBuf {
        self.path("HOME").or_else(std::env::home_dir).unwrap_or_else(|| PathBuf::from("/"))
    }

    /// Where the user's own configuration and providers are.
    pub fn config_dir(&self) -> PathBuf {
        self.dir("XDG_CONFIG_HOME", ".config").join("shipwheel")
    }

    /// Where worktrees are kept.
    pub fn state_dir(&self) -> PathBuf {
        self.dir("XDG_STATE_HOME", ".local/state").join("shipwheel")
    }

    pub fn find_program(&self, name: &str) -> Option<PathBuf> {
        // A relative entry would find a different program in each worktree.
        let dirs = std::env::split_paths(self.get("PATH").unwrap_or("/usr/bin:/bin")).filter(|dir| dir.is_absolute());
        which::which_in(name, std::env::join_paths(dirs).ok(), "/").ok()
    }

    pub(crate) fn bash(&self) -> PathBuf {
        self.find_program("bash").unwrap_or_else(|| "/bin/bash".into())
    }

    /// What code that an agent wrote may see: no token, key or agent socket, and nothing about an outer session.
    pub fn without_secrets(&self) -> Environment {
        self.without_session().keeping(|name, value| !is_secret(name, value))
    }

    /// Without what belongs to the git hook or the Claude Code session that started us.
    pub(crate) fn without_session(&self) -> Environment {
        self.keeping(|name, _| {
            !GIT_LOCATION_VARIABLES.contains(&name) && !CLAUDE_SESSION.iter().any(|prefix| name.starts_with(prefix))
        })
    }

    pub(crate) fn keeping(&self, keep: impl Fn(&str, &str) -> bool) -> Environment {
        self.iter().filter(|(name, value)| keep(&name.to_string_lossy(), &value.to_string_lossy())).collect()
    }

    /// The variables whose names and values are text.
    pub(crate) fn text(&self) -> impl Iterator<Item = (&str, &str)> {
        self.iter().filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?)))
    }

    /// The name and value of each secret.
    pub(crate) fn secrets(&self) -> impl Iterator<Item = (&str, &str)> {
        self.text().filter(|(name, value)| is_secret(name, value))
    }

    pub(crate) fn path(&self, name: &str) -> Option<PathBuf> {
        self.0.get(OsStr::new(name)).map(PathBuf::from).filter(|path| path.is_absolute())
    }

    /// The directory that `name` gives, or else its usual place in the home directory.
    pub(crate) fn dir(&self, name: &str, in_home: impl AsRef<Path>) -> PathBuf {
        self.path(name).unwrap_or_else(|| self.home().join(in_home))
    }

    pub fn claude_dir(&self) -> PathBuf {
        self.dir("CLAUDE_CONFIG_DIR", ".claude")
    }

    pub(crate) fn codex_dir(&self) -> PathBuf {
        self.dir("CODEX_HOME", ".codex")
    }
}

/// Whether a variable holds a credential, going by its name or by the shape of its value.
pub fn is_secret(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    // Git refuses to run when one of a numbered pair is missing, so the value is judged alone.
    if name.starts_with("GIT_CONFIG_KEY_") {
        return false;
    }
    let telling = |word: &str| SECRET_WORDS.contains(&word) || SECRET_ENDINGS.iter().any(|end| word.ends_with(end));
    name.split(|c: char| !c.is_ascii_alphabetic()).any(telling)
        || SECRET_NAMES.contains(&name.as_str())
        || shipwheel_core::tokens::starts_like_one(value)
        || (name.contains("SESSION") && value.len() >= SHORTEST_RANDOM_RUN && !name.starts_with("XDG_"))
        || value.contains("PRIVATE KEY-----")
        || (looks_random(value) && !name.split('_').any(|word| PUBLIC_WORDS.contains(&word)))
        || (has_remote_password(value) && !DOWNLOAD_WORDS.iter().any(|word| name.contains(word)))
}

/// Whether a value is long, is one word of Base64 or hexadecimal, and has a stretch that no person would have typed.
fn looks_random(value: &str) -> bool {
    let is_encoded = |c: char| c.is_ascii_alphanumeric() || "+/=-_".contains(c) || c == '.' && value.starts_with("eyJ");
    let is_mixed = |run: &str| run.contains(|c: char| c.is_ascii_digit()) && run.contains(char::is_alphabetic);
    let mut runs = value.split(|c: char| !c.is_ascii_alphanumeric());
    value.len() >= SHORTEST_RANDOM_VALUE
        && value.chars().all(is_encoded)
        && !(value.starts_with('/')
            && Path::new(value).ancestors().nth(1).is_some_and(|folder| folder != "/" && folder.exists()))
        && runs.any(|run| run.len() >= SHORTEST_RANDOM_RUN && is_mixed(run))
}

/// Whether a variable tells a package manager where to fetch from.
pub(crate) fn names_a_registry(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let is_a_managers = MANAGER_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) && !name.contains("PROXY");
    is_a_managers || name == "GOPROXY" || name.contains("MIRROR")
}

/// The `user:password` or the token before the host, in each web address that `text` holds.
pub(crate) fn logins(text: &str) -> impl Iterator<Item = &str> {
    let addresses = text.match_indices("://").filter(|(at, _)| {
        let scheme = text[..*at].rsplit(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
        ["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web))
    });
    addresses.filter_map(|(at, separator)| {
        let authority = text[at + separator.len()..].split(|c: char| c == '/' || c.is_whitespace()).next()?;
        Some(authority.rsplit_once('@')?.0)
    })
}

pub fn without_logins(text: &str) -> String {
    logins(text).fold(text.to_owned(), |text, login| text.replace(&format!("://{login}@"), "://"))
}

/// Whether `url` logs in to another machine. A test database on this one is no secret.
fn has_remote_password(url: &str) -> bool {
    let authority = url.split_once("://").and_then(|(_, rest)| rest.split('/').next());
    authority.and_then(|authority| authority.rsplit_once('@')).is_some_and(|(login, host)| {
        login.contains(':') && !["localhost", "127.0.0.1", "[::1]"].iter().any(|local| host.starts_with(local))
    })
}

impl<N: Into<OsString>, V: Into<OsString>> FromIterator<(N, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        let mut env = Environment::default();
        env.extend(variables);
        env
    }
}

impl<N: Into<OsString>, V: Into<OsString>> Extend<(N, V)> for Environment {
    fn extend<I: IntoIterator<Item = (N, V)>>(&mut self, variables: I) {
        self.0.extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
    }
}

impl std::fmt::Debug for Environment {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_taken_out_of_a_web_address_and_of_no_other() {
        assert_eq!(without_logins("https://token@example.com/o/n@1"), "https://example.com/o/n@1");
        assert_eq!(without_logins("a http://me:a@b@127.0.0.1:3000/o"), "a http://127.0.0.1:3000/o");
        assert_eq!(without_logins("ssh://git@example.com/o/n"), "ssh://git@example.com/o/n");
    }

    #[test]
    fn secrets_and_outer_sessions_are_removed_and_the_rest_stays() {
        let gone = "GH_TOKEN ANTHROPIC_API_KEY AWS_SECRET_ACCESS_KEY SSH_AUTH_SOCK PGPASSWORD npm_config__authToken \
                    GITHUB_PAT GIT_ASKPASS TOKEN2 GIT_DIR GIT_INDEX_FILE CLAUDECODE CLAUDE_CODE_SESSION_ID";
        let kept = "GIT_AUTHOR_NAME GIT_COMMIT GIT_CONFIG_KEY_0 HOME HTTP_PROXY KEYBOARD PATH PWD TEST_DB TOKENIZERS_PARALLELISM";
        let mut env: Environment = gone.split(' ').chain(kept.split(' ')).map(|name| (name, "x")).collect();
        env.set("INNOCENT", format!("ghp_{}", "a".repeat(36)));
        env.extend([("DATABASE_URL", "pg://app:pw@db.example/app"), ("TEST_DB", "pg://app:pw@localhost/app")]);
        env.extend([("BW_SESSION", "made-up-vault-session"), ("VENDOR", "u3Jk9/x2PqL7vN0sWd4RtY8bHc1ZmA5eGf6+o=")]);
        env.set("GIT_COMMIT", "0123456789abcdef0123456789abcdef01234567");
        env.set("HTTP_PROXY", "http://me:pw@proxy.example");
        let left: Vec<_> = env.without_secrets().iter().map(|(name, _)| name.display().to_string()).collect();
        assert_eq!(left.join(" "), kept);
    }
}
