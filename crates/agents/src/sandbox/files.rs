//! Puts together the files that steps get: the system, toolchains, the user's grants, and a home.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::places;
use super::policy::{Access, Grants, Policy, resolve};
use super::settings::{PYTHON_STORE, SandboxSettings};
use super::siblings::Siblings;
use super::tool_settings::ToolSettings;
use super::toolchains::{self, Toolchains};
use crate::Environment;
use crate::layout::Layout;
use crate::scratch::create_private;

/// pnpm would otherwise put its store in the worktree, which is the only place that it can link from.
const PNPM_STORE: [(&str, &str); 3] = [
    (".config/pnpm/config.yaml", "storeDir: ~/.cache/pnpm-store\n"),
    (".config/pnpm/rc", "store-dir=~/.cache/pnpm-store\n"),
    ("Library/Preferences/pnpm/rc", "store-dir=~/.cache/pnpm-store\n"),
];

/// What holds for every step.
pub(super) struct Files {
    allowed: Grants,
    limits: BTreeMap<PathBuf, Access>,
    may_run_pnpm: bool,
    /// What `allowed` has in the user's home, at the same place in a step's.
    toolchains: Layout,
    /// `sandbox.readable` and `sandbox.writable`.
    opened: Vec<PathBuf>,
    /// Where the user has each cache, with its usual place in a home.
    users_caches: BTreeMap<PathBuf, &'static str>,
    user_home: PathBuf,
    checkout: PathBuf,
    /// Folders that no setting opens.
    pub closed: Vec<PathBuf>,
    pub siblings: Siblings,
}

impl Files {
    pub fn new(settings: &SandboxSettings, env: &Environment, checkout: &Path, tools: &ToolSettings) -> Files {
        let user_home = env.home();
        let mut found = Toolchains::none(env, checkout);
        found.add_installed(env);
        settings.programs.iter().for_each(|program| found.add_program(program));
        let mut toolchains = Layout::new(0o700);
        for path in &found.paths {
            path.strip_prefix(&user_home).into_iter().for_each(|place| toolchains.link(place, path));
        }
        for place in toolchains::managed_places(env) {
            let path = places::locate(place, env);
            found.paths.get(&path).into_iter().for_each(|path| toolchains.link(place.as_ref(), path));
        }

        let mut allowed = Grants::default();
        let mut readable: Vec<_> = places::SYSTEM.iter().map(PathBuf::from).chain(found.paths).collect();
        readable.extend(tools.certificates.iter().cloned());
        let store = settings.state_dir.join(PYTHON_STORE);
        // Without it, a step installs its packages anew.
        readable.extend(create_private(&store).map(|()| store));
        readable.extend(places::git_objects(&settings.git_dir));
        readable.iter().chain(&settings.readable).for_each(|path| allowed.allow(path, Access::Read));
        places::DEVICES.iter().for_each(|device| allowed.allow(device.as_ref(), Access::Write));
        for path in &settings.writable {
            if !path.exists() && path.extension().is_none_or(|extension| extension != "sock") {
                // What we cannot create a tool could not either, and its own message will say so.
                let _ = std::fs::create_dir_all(path);
            }
            allowed.allow(path, Access::Write);
        }

        let opened = [&settings.readable[..], &settings.writable].concat();
        let siblings = Siblings { checkout: resolve(checkout), worktrees: resolve(&settings.state_dir) };
        opened.iter().filter_map(|path| siblings.link(path)).for_each(|way| allowed.allow(&way, Access::Read));
        let closed = [settings.git_dir.clone(), env.state_dir(), settings.state_dir.clone()];
        let closed = closed.iter().map(|folder| resolve(folder)).collect();
        let checkout = resolve(checkout);
        let users_caches = places::CACHES.iter().map(|place| (places::locate(place, env), *place)).collect();
        let may_run_pnpm = ["pnpm", "npm"].iter().any(|program| env.find_program(program).is_some());
        let mut files = Files {
            allowed,
            limits: BTreeMap::new(),
            may_run_pnpm,
            toolchains,
            opened,
            users_caches,
            user_home,
            checkout,
            closed,
            siblings,
        };
        files.limits = files.limits(settings, env);
        files
    }

    /// What stays shut when it lies inside something that is allowed.
    fn limits(&self, settings: &SandboxSettings, env: &Environment) -> BTreeMap<PathBuf, Access> {
        let home = resolve(&self.user_home);
        let mut limits = vec![(home.clone(), Access::None), (self.checkout.clone(), Access::None)];
        limits.extend(self.closed.iter().map(|folder| (folder.clone(), Access::None)));
        limits.extend(places::credentials(env).iter().map(|path| (resolve(path), Access::None)));
        limits.extend(places::settings(env).iter().map(|path| (resolve(path), Access::Read)));
        // People turn a settings file off by pointing it at `/dev/null`, which every shell script needs.
        limits.retain(|(path, _)| !path.starts_with("/dev"));

        // A throw-away folder around the checkout holds nothing worth withholding, so naming it opens all of it.
        let is_inside = |path: &Path, folder: &Path| path != folder && path.starts_with(folder);
        let temporary: Vec<_> = places::temporary(env).iter().map(|folder| resolve(folder)).collect();
        for folder in settings.writable.iter().map(|folder| resolve(folder)) {
            let is_temporary = temporary.iter().any(|temp| is_inside(&folder, temp));
            if is_temporary && folder != home && is_inside(&self.checkout, &folder) {
                limits.retain(|(path, _)| !path.starts_with(&folder));
            }
        }
        // Of two limits on one path, the stricter comes first and must be the one that stays.
        limits.into_iter().rev().collect()
    }

    /// `named` is what the user has opened for this step alone.
    pub fn policy(&self, readable: &[PathBuf], named: &[PathBuf], writable: &[&Path]) -> Policy {
        let mut grants = self.allowed.clone();
        readable.iter().chain(named).for_each(|path| grants.allow(path, Access::Read));
        writable.iter().for_each(|path| grants.allow(path, Access::Write));

        let mut limits = self.limits.clone();
        for path in self.opened.iter().chain(named).map(|path| resolve(path)) {
            if !self.closed.contains(&path) && path != self.checkout {
                limits.remove(&path);
            }
        }
        let mut asked_for = self.opened.iter().chain(named).map(PathBuf::as_path).chain(writable.iter().copied());
        if asked_for.any(|path| resolve(path) == self.checkout) {
            limits.entry(self.checkout.clone()).and_modify(|limit| *limit = Access::Read);
        }
        grants.within(&limits)
    }

    /// A line of the settings that needs one of the `lacking` variables is left out, since some tools stop at it.
    pub fn home(&self, tools: &ToolSettings, named: &[PathBuf], lacking: &[String]) -> Layout {
        let mut texts = BTreeMap::<&str, String>::new();
        for file in &tools.files {
            let is_usable = |line: &&str| !lacking.iter().any(|name| line.contains(&format!("${{{name}}}")));
            texts.insert(file.place, file.text.split_inclusive('\n').filter(is_usable).collect());
        }
        for (place, line) in PNPM_STORE.iter().filter(|_| self.may_run_pnpm) {
            texts.entry(place).or_default().push_str(line);
        }
        let mut layout = self.toolchains.clone();
        texts.into_iter().for_each(|(place, text)| layout.write(place.as_ref(), text));
        for path in self.opened.iter().chain(named).filter(|path| path.exists()) {
            let source_of = tools.files.iter().find(|file| file.source == *path).map(|file| Path::new(file.place));
            let source_of = source_of.or(self.users_caches.get(path).map(Path::new));
            if self.user_home.starts_with(path) {
                layout.fill_from("".as_ref(), &self.user_home);
            } else if let Some(place) = source_of.or(path.strip_prefix(&self.user_home).ok()) {
                layout.link(place, path);
            }
        }
        layout
    }
}
