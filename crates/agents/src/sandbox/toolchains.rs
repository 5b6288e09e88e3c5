//! Finds the toolchains that `PATH` leads to. The folder above a `bin` may as well be another project of the user's,
//! so it is opened whole only when it is plainly an installation.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::places::{self, entries};
use super::policy::resolve;
use crate::Environment;

const PROGRAM_FOLDERS: &[&str] = &["bin", "condabin", "sbin", "shims"];
/// What programs look for beside their `bin`.
const PARTS: &[&str] = &[
    "bin",
    "boot",
    "conf",
    "include",
    "installs",
    "lib",
    "lib64",
    "libexec",
    "plugins",
    "pyenv.d",
    "rbenv.d",
    "share",
    "shims",
    "toolchains",
    "version",
    "versions",
];
/// Any of these shows a virtual environment, conda, Homebrew, Go, a JDK or Flutter.
const INSTALLATION_MARKS: &[&str] = &["pyvenv.cfg", "conda-meta", "Cellar", "pkg/tool", "lib/jvm.cfg", "bin/cache"];
/// The system's own programs lead nowhere else, and there are thousands of them.
const SYSTEM_PROGRAMS: &[&str] = &["/bin", "/sbin", "/usr/bin", "/usr/sbin"];

/// A version manager, and where in the home folder it keeps what its shims run.
const MANAGERS: &[(&str, &[&str])] = &[
    ("asdf", &[".asdf", ".tool-versions"]),
    ("mise", &[".local/share/mise", ".tool-versions"]),
    ("rustup", &[".rustup"]),
    ("uv", &[".local/share/uv/python"]),
    ("volta", &[".volta"]),
    ("volta-shim", &[".volta"]),
];

/// Variables that name a toolchain, or a list of them, outright.
const VARIABLES: &[&str] = &[
    "ANDROID_HOME",
    "ANDROID_NDK_HOME",
    "ANDROID_SDK_ROOT",
    "CMAKE_PREFIX_PATH",
    "CONDA_PREFIX",
    "CPATH",
    "DOTNET_ROOT",
    "DYLD_LIBRARY_PATH",
    "FNM_DIR",
    "GEM_HOME",
    "GEM_PATH",
    "GOROOT",
    "JAVA_HOME",
    "LD_LIBRARY_PATH",
    "LIBRARY_PATH",
    "NODE_PATH",
    "NVM_DIR",
    "PIP_FIND_LINKS",
    "PKG_CONFIG_PATH",
    "PLAYWRIGHT_BROWSERS_PATH",
    "PYENV_ROOT",
    "RBENV_ROOT",
    "RUSTUP_HOME",
    "SDKMAN_DIR",
    "UV_FIND_LINKS",
    "UV_PYTHON_INSTALL_DIR",
    "VIRTUAL_ENV",
];

const SCRIPT_EXTENSIONS: &[&str] = &["bash", "cjs", "jar", "js", "mjs", "php", "pl", "py", "rb", "sh", "ts", "zsh"];

pub(super) struct Toolchains {
    /// By the names under which they were found, links and all.
    pub paths: BTreeSet<PathBuf>,
    /// The home folder and the checkout. No folder that holds one of them is a toolchain.
    personal: Vec<PathBuf>,
    scanned: BTreeSet<PathBuf>,
}

impl Toolchains {
    pub fn none(env: &Environment, checkout: &Path) -> Toolchains {
        let mut personal = vec![resolve(&env.home()), resolve(checkout)];
        personal.extend(places::temporary(env).iter().map(|folder| resolve(folder)));
        Toolchains { paths: BTreeSet::new(), personal, scanned: BTreeSet::new() }
    }

    pub fn add_installed(&mut self, env: &Environment) {
        let listed = |name: &str| -> Vec<PathBuf> {
            std::env::split_paths(env.get(name).unwrap_or_default()).filter(|path| path.is_absolute()).collect()
        };
        listed("PATH").iter().for_each(|folder| self.add_program_folder(folder));
        VARIABLES.iter().flat_map(|name| listed(name)).for_each(|path| self.add(path));
        for place in managed_places(env) {
            self.add(places::locate(place, env));
        }
        // `pip install --user` puts libraries here, whether or not it has put a program on `PATH`.
        self.add(env.home().join(".local/lib"));
    }

    /// Adds a program or a script that a command names, and the toolchain that it is part of.
    pub fn add_program(&mut self, path: &Path) {
        if !is_program(path) {
            return;
        }
        self.paths.insert(path.to_owned());
        let real = resolve(path);
        if let Some(packages) = real.ancestors().filter(|folder| folder.ends_with("node_modules")).last() {
            return self.add(packages.to_owned());
        }
        for folder in [path, &real].into_iter().filter_map(Path::parent) {
            if is_program_folder(folder) {
                self.add_program_folder(folder);
            }
        }
    }

    fn add_program_folder(&mut self, folder: &Path) {
        let real = resolve(folder);
        if !real.is_dir() {
            return;
        }
        self.add(folder.to_owned());
        if is_program_folder(folder) {
            [folder, &real].into_iter().filter_map(Path::parent).for_each(|prefix| self.add_prefix(prefix));
        }
        if SYSTEM_PROGRAMS.iter().any(|system| real == Path::new(system)) || !self.scanned.insert(real) {
            return;
        }
        let is_open = self.paths.contains(folder);
        for entry in entries(folder).filter(|entry| !is_open || entry.is_symlink()) {
            self.add_program(&entry);
        }
    }

    fn add_prefix(&mut self, prefix: &Path) {
        if self.is_personal(prefix) {
            return;
        }
        if INSTALLATION_MARKS.iter().any(|mark| prefix.join(mark).exists()) {
            return self.add(prefix.to_owned());
        }
        // `~/.local/share` is where applications keep the user's data.
        let parts = PARTS.iter().filter(|part| !(prefix.ends_with(".local") && **part == "share"));
        parts.for_each(|part| self.add(prefix.join(part)));
    }

    fn add(&mut self, path: PathBuf) {
        if !self.paths.contains(&path) && path.exists() && !self.is_personal(&path) {
            self.paths.insert(path);
        }
    }

    fn is_personal(&self, folder: &Path) -> bool {
        let real = resolve(folder);
        self.personal.iter().any(|personal| personal.starts_with(&real))
    }
}

/// The places in a home folder where the installed version managers look.
pub(super) fn managed_places(env: &Environment) -> impl Iterator<Item = &'static str> {
    let installed = MANAGERS.iter().filter(|(program, _)| env.find_program(program).is_some());
    installed.flat_map(|(_, places)| places.iter().copied())
}

fn is_program_folder(folder: &Path) -> bool {
    PROGRAM_FOLDERS.iter().any(|name| folder.ends_with(name))
}

/// Goes by the file that a link leads to, so that a link cannot pass data off as a script.
fn is_program(path: &Path) -> bool {
    let Some(file) = path.metadata().ok().filter(|file| file.is_file()) else { return false };
    let is_script = || resolve(path).extension().is_some_and(|own| SCRIPT_EXTENSIONS.iter().any(|known| own == *known));
    file.permissions().mode() & 0o111 != 0 || is_script()
}
