//! Where systems keep their programs, and tools their caches and credentials.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{Environment, provider};

/// What is installed for every user. Data, such as `/srv`, `/mnt` and most of `/var`, is not.
pub const SYSTEM: &[&str] = &[
    "/bin",
    "/etc",
    "/etc/localtime",
    "/etc/resolv.conf",
    "/gnu/store",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/nix",
    "/opt",
    "/proc",
    "/run/current-system",
    "/run/opengl-driver",
    "/sbin",
    "/snap",
    "/sys",
    "/usr",
    "/var/cache/fontconfig",
    "/var/lib/ca-certificates",
    "/var/lib/dpkg",
    "/var/lib/gems",
    "/var/lib/texmf",
    // macOS
    "/Applications",
    "/Library/Apple",
    "/Library/Developer",
    "/Library/Fonts",
    "/Library/Frameworks",
    "/Library/Java",
    "/Library/Preferences",
    "/System/Cryptexes",
    "/System/Library",
    "/System/Volumes/Preboot",
    "/var/db/dyld",
    "/var/db/timezone",
    "/var/db/xcode_select_link",
    "/var/select",
];

pub const DEVICES: &[&str] = &["/dev/full", "/dev/null", "/dev/random", "/dev/tty", "/dev/urandom", "/dev/zero"];

/// The caches that last from one step to the next, by their place in a home folder. None holds settings or commands.
pub const CACHES: &[&str] = &[
    ".bun/install/cache",
    ".cache",
    ".cargo/git",
    ".cargo/registry",
    ".gradle/caches",
    ".gradle/jdks",
    ".gradle/wrapper",
    ".hex/packages",
    ".ivy2/cache",
    ".local/share/pnpm/store",
    ".local/share/uv/python",
    ".m2/repository",
    ".m2/wrapper",
    ".npm/_cacache",
    ".nuget/packages",
    ".pub-cache",
    ".yarn/berry/cache",
    "Library/Caches",
    "go/pkg",
];

/// Cargo's locks on its caches, which lie beside its settings.
pub const CACHE_LOCKS: &[&str] = &[".cargo/.package-cache", ".cargo/.package-cache-mutate"];

/// Variables that move a cache or a tool's settings out of the home folder. Without them, tools use the step's home.
const RELOCATING: &[&str] = &[
    "BASH_ENV",
    "CARGO_BUILD_BUILD_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "CARGO_HOME",
    "CARGO_TARGET_DIR",
    "CCACHE_DIR",
    "COMPOSER_HOME",
    "COREPACK_HOME",
    "DENO_DIR",
    "ENV",
    "GIT_CONFIG_GLOBAL",
    "GOBIN",
    "GOENV",
    "GOPATH",
    "GRADLE_USER_HOME",
    "NPM_CONFIG_STORE_DIR",
    "NPM_CONFIG_USERCONFIG",
    "NUGET_PACKAGES",
    "PIP_CONFIG_FILE",
    "PNPM_HOME",
    "PRE_COMMIT_HOME",
    "SCCACHE_DIR",
    "TEMP",
    "TMP",
    "UV_CONFIG_FILE",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "ZDOTDIR",
];
const CACHE_ENDINGS: &[&str] = &["CACHE", "CACHE_DIR", "CACHE_FOLDER"];

/// No default reaches these. They stay closed when the user opens a folder around them, and open when named.
const CREDENTIALS: &[&str] = &[
    ".aws",
    ".azure",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude",
    ".claude.json",
    ".claude.json.backup",
    ".codex",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/glab-cli",
    ".config/hub",
    ".config/op",
    ".config/opencode",
    ".config/shipwheel",
    ".config/tea",
    ".docker/config.json",
    ".gemini",
    ".git-credentials",
    ".gnupg",
    ".kube",
    ".local/share/keyrings",
    ".local/share/opencode/auth.json",
    ".netrc",
    ".password-store",
    ".pypirc",
    ".ssh",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
    "Library/Application Support/tea",
    "Library/Keychains",
];

/// The system's own secrets, which only root can read.
const ROOT_CREDENTIALS: &[&str] =
    &["/etc/gshadow", "/etc/gshadow-", "/etc/shadow", "/etc/shadow-", "/etc/ssh", "/etc/ssl/private"];

const CREDENTIAL_VARIABLES: &[&str] = &[
    "AWS_SHARED_CREDENTIALS_FILE",
    "CLOUDSDK_CONFIG",
    "GH_CONFIG_DIR",
    "GNUPGHOME",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "KUBECONFIG",
];

/// The variables that move a part of the home folder, each with that part.
const MOVED: &[(&str, &str)] = &[
    ("ASDF_DATA_DIR", ".asdf"),
    ("CARGO_HOME", ".cargo"),
    ("CLAUDE_CONFIG_DIR", ".claude"),
    ("CODEX_HOME", ".codex"),
    ("GOENV", ".config/go/env"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("NPM_CONFIG_USERCONFIG", ".npmrc"),
    ("PIP_CONFIG_FILE", ".config/pip/pip.conf"),
    ("RUSTUP_HOME", ".rustup"),
    ("UV_CONFIG_FILE", ".config/uv/uv.toml"),
    ("VOLTA_HOME", ".volta"),
    ("npm_config_userconfig", ".npmrc"),
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
];

/// Where this user has what is usually at `place` in the home folder.
pub fn locate(place: &str, env: &Environment) -> PathBuf {
    let moved = MOVED.iter().find_map(|(variable, part)| {
        let rest = Path::new(place).strip_prefix(part).ok()?;
        Some(env.path(variable)?.iter().chain(rest).collect())
    });
    moved.unwrap_or_else(|| env.home().join(place))
}

pub fn relocates(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let is_cache = CACHE_ENDINGS.iter().any(|end| name.ends_with(end));
    value.starts_with(['/', '~']) && (is_cache || RELOCATING.contains(&name.as_str()))
}

pub fn temporary(env: &Environment) -> Vec<PathBuf> {
    ["/tmp", "/var/tmp"].into_iter().map(PathBuf::from).chain(env.path("TMPDIR")).collect()
}

/// Where the user's settings live. What is written there would later run unconfined.
pub fn settings(env: &Environment) -> Vec<PathBuf> {
    let mut places = vec![locate(".cargo", env), locate(".config", env)];
    places.extend(["GIT_CONFIG_GLOBAL", "ZDOTDIR"].iter().filter_map(|name| env.path(name)));
    places
}

pub fn credentials(env: &Environment) -> Vec<PathBuf> {
    let mut places: Vec<_> =
        CREDENTIALS.iter().flat_map(|place| [locate(place, env), env.home().join(place)]).collect();
    places.dedup();
    places.extend(CREDENTIAL_VARIABLES.iter().filter_map(|name| env.path(name)));
    // A provider file may be a link into a folder of dotfiles.
    places.extend(provider::files(env).into_iter().map(|(_, path)| path));
    if rustix::process::geteuid().is_root() {
        places.extend(ROOT_CREDENTIALS.iter().map(PathBuf::from));
    }
    places
}

/// The object stores that worktrees borrow: the repository's, its submodules', and those that they borrow in turn.
pub fn git_objects(git_dir: &Path) -> Vec<PathBuf> {
    let mut stores = vec![git_dir.join("lfs/objects")];
    add_with_alternates(&git_dir.join("objects"), &mut stores);
    let mut folders = vec![git_dir.join("modules")];
    folders.extend(entries(&git_dir.join("worktrees")).map(|worktree| worktree.join("modules")));
    while let Some(folder) = folders.pop() {
        if folder.join("HEAD").is_file() {
            stores.extend(git_objects(&folder));
        } else {
            folders.extend(entries(&folder).filter(|entry| !entry.is_symlink()));
        }
    }
    stores
}

fn add_with_alternates(store: &Path, stores: &mut Vec<PathBuf>) {
    let Ok(real) = store.canonicalize() else { return };
    if !stores.contains(&real) {
        stores.extend([store.to_owned(), real]);
        let alternates = fs::read_to_string(store.join("info/alternates")).unwrap_or_default();
        for line in alternates.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            add_with_alternates(&store.join(line), stores);
        }
    }
}

/// What is in a folder. One that cannot be listed is empty.
pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
