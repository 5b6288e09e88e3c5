//! The usual places of temporary files, build caches and credentials.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{Environment, provider};

/// A program, and the caches that it needs. `~` is the home directory, and other first components are named in
/// [`locate`]. Nothing here holds commands or settings of the user's, which would later run unconfined.
const CACHES: &[(&str, &[&str])] = &[
    ("cargo", &["cargo/registry", "cargo/git"]),
    ("npm", &["~/.npm", "cache/node-gyp"]),
    ("corepack", &["xdg-cache/node/corepack", "cache/pnpm", "~/.yarn/berry"]),
    ("pnpm", &["cache/pnpm", "~/.local/state/pnpm"]),
    ("yarn", &["cache/yarn", "~/.yarn/berry"]),
    ("bun", &["~/.bun/install/cache"]),
    ("deno", &["cache/deno"]),
    ("python3", &["cache/pip"]),
    ("uv", &["xdg-cache/uv"]),
    ("poetry", &["cache/pypoetry"]),
    ("go", &["cache/go-build", "go/pkg"]),
    ("golangci-lint", &["cache/golangci-lint"]),
    ("staticcheck", &["cache/staticcheck"]),
    ("ccache", &["cache/ccache"]),
    ("sccache", &["cache/sccache"]),
    ("zig", &["xdg-cache/zig"]),
    ("composer", &["cache/composer"]),
    ("dotnet", &["~/.nuget/packages"]),
    ("mvn", &["~/.m2/repository"]),
    ("gradle", &["~/.gradle/caches", "~/.gradle/daemon", "~/.gradle/native", "~/.gradle/wrapper", "~/.gradle/.tmp"]),
];

const CACHE_VARIABLES: &[&str] = &[
    "CARGO_TARGET_DIR",
    "CCACHE_DIR",
    "GOCACHE",
    "GOMODCACHE",
    "NPM_CONFIG_CACHE",
    "PIP_CACHE_DIR",
    "SCCACHE_DIR",
    "UV_CACHE_DIR",
    "YARN_CACHE_FOLDER",
    "npm_config_cache",
];

/// Cargo's locks and index of use, which lie beside its settings and `bin`.
const CARGO_FILES: &[&str] = &["cargo/.package-cache", "cargo/.package-cache-mutate", "cargo/.global-cache"];

const CREDENTIALS: &[&str] = &[
    "~/.aws",
    "~/.azure",
    "~/.claude.json",
    "~/.claude.json.backup",
    "~/.claude/.credentials.json",
    "~/.claude/providers",
    "~/.claude/settings.json",
    "~/.codex/auth.json",
    "~/.config/gcloud",
    "~/.config/gh",
    "~/.docker/config.json",
    "~/.gemini/oauth_creds.json",
    "~/.git-credentials",
    "~/.gnupg",
    "~/.kube",
    "~/.local/share/keyrings",
    "~/.local/share/opencode/auth.json",
    "~/.netrc",
    "~/.password-store",
    "~/.pypirc",
    "~/.ssh",
    "~/.terraform.d/credentials.tfrc.json",
    "~/.vault-token",
    "~/Library/Application Support/tea",
    "~/Library/Keychains",
    "cargo/credentials",
    "cargo/credentials.toml",
    "claude/.claude.json",
    "claude/.credentials.json",
    "claude/backups",
    "claude/history.jsonl",
    "claude/projects",
    "claude/settings.json",
    "claude/settings.local.json",
    "codex/auth.json",
    "codex/config.toml",
    "codex/sessions",
    "config/gh",
    "config/git/credentials",
    "config/glab-cli",
    "config/hub",
    "config/op",
    "config/shipwheel/providers",
    "config/tea",
];

const CREDENTIAL_VARIABLES: &[&str] = &[
    "AWS_SHARED_CREDENTIALS_FILE",
    "CLOUDSDK_CONFIG",
    "GH_CONFIG_DIR",
    "GNUPGHOME",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "KUBECONFIG",
];

pub fn temporary(env: &Environment) -> Vec<PathBuf> {
    let shared = ["/tmp", "/var/tmp", "/dev/shm"];
    let devices = ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts"];
    shared.into_iter().chain(devices).map(PathBuf::from).chain(env.path("TMPDIR")).collect()
}

/// The build caches. Those of installed tools are created now, since a confined tool could not create its own.
pub fn caches(env: &Environment) -> Vec<PathBuf> {
    let mut caches: Vec<_> = CACHE_VARIABLES.iter().filter_map(|name| env.path(name)).collect();
    caches.iter().for_each(|dir| create(dir));
    for (program, places) in CACHES {
        for dir in places.iter().map(|place| locate(place, env)) {
            if !dir.exists() && env.find_program(program).is_some() {
                create(&dir);
            }
            caches.push(dir);
        }
    }
    for file in CARGO_FILES.iter().map(|place| locate(place, env)) {
        // It fails when the file is there already, or Cargo is not.
        let _ = fs::File::create_new(&file);
        caches.push(file);
    }
    caches.retain(|path| path.exists());
    caches
}

/// pnpm's own home holds commands. Unable to write there, it would put its store in the worktree, to be committed.
pub fn pnpm_home(env: &Environment) -> (String, PathBuf) {
    ("PNPM_HOME".into(), locate("cache/pnpm/shipwheel", env))
}

/// The pre-commit framework's store holds programs that the user's own commits run, so confined hooks get another.
pub fn pre_commit_home(env: &Environment, checkout: &Path) -> Option<(String, PathBuf)> {
    let store = checkout.join(".pre-commit-config.yaml").exists().then(|| locate("cache/shipwheel/pre-commit", env))?;
    create(&store);
    Some(("PRE_COMMIT_HOME".into(), store))
}

/// Where the user's settings live, wherever that is.
pub fn personal(env: &Environment) -> Vec<PathBuf> {
    let mut places = Vec::from(["~", "cargo", "claude", "codex", "config"].map(|place| locate(place, env)));
    places.push(env.state_dir());
    places.extend(["GIT_CONFIG_GLOBAL", "ZDOTDIR"].iter().filter_map(|name| env.path(name)));
    places
}

pub fn credentials(env: &Environment) -> Vec<PathBuf> {
    let usual = CREDENTIALS.iter().map(|place| locate(place, env));
    let moved = CREDENTIAL_VARIABLES.iter().filter_map(|name| env.path(name));
    // A provider file may be a link into a folder of dotfiles.
    usual.chain(moved).chain(provider::files(env).into_iter().map(|(_, path)| path)).collect()
}

pub fn create(dir: &Path) {
    // What we cannot create a tool could not either, and its own message will say so.
    let _ = fs::create_dir_all(dir);
}

fn locate(place: &str, env: &Environment) -> PathBuf {
    let (base, rest) = place.split_once('/').unwrap_or((place, ""));
    let mac = cfg!(target_os = "macos");
    let base = match base {
        "cache" if mac => env.home().join("Library/Caches"),
        "cache" | "xdg-cache" => env.dir("XDG_CACHE_HOME", ".cache"),
        "cargo" => env.dir("CARGO_HOME", ".cargo"),
        "claude" => env.claude_dir(),
        "codex" => env.codex_dir(),
        "config" => env.dir("XDG_CONFIG_HOME", ".config"),
        "go" => env.get("GOPATH").and_then(|list| std::env::split_paths(list).next()).unwrap_or(env.home().join("go")),
        _ => env.home(),
    };
    base.join(rest)
}
