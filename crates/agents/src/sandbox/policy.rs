//! Which files a step may read and write.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

/// As many links as Linux follows in one path.
const MAX_LINKS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Access {
    None,
    Read,
    Write,
}

/// Paths that are to be allowed.
#[derive(Clone, Default)]
pub(crate) struct Grants {
    paths: BTreeMap<PathBuf, Access>,
    links: BTreeMap<PathBuf, PathBuf>,
}

impl Grants {
    /// Gives at least `access` to all that is at `path`, if anything is.
    pub fn allow(&mut self, path: &Path, access: Access) {
        let mut links = Vec::new();
        let real = follow(path, &mut |link, text| links.push((link, text)));
        if real.exists() && real.to_str().is_some() {
            self.links.extend(links);
            let given = self.paths.entry(real).or_insert(access);
            *given = access.max(*given);
        }
    }

    /// A limit holds against a grant at or above its path, and not against one below.
    pub fn within(self, limits: &BTreeMap<PathBuf, Access>) -> Policy {
        let mut policy = Policy { rules: BTreeMap::new(), links: self.links };
        let paths: BTreeSet<_> = self.paths.keys().chain(limits.keys()).collect();
        for path in paths {
            let inherited = policy.access(path);
            let granted = self.paths.get(path).map_or(inherited, |access| inherited.max(*access));
            let access = limits.get(path).map_or(granted, |limit| granted.min(*limit));
            if access != inherited && path.exists() {
                policy.rules.insert(path.clone(), access);
            }
        }
        policy
    }
}

/// Nothing may be read but what a rule allows, and the most specific rule decides.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Policy {
    /// The paths are absolute and have no link in them. No rule repeats what its parent says.
    pub rules: BTreeMap<PathBuf, Access>,
    /// The links by which those paths were named, each with its text.
    pub links: BTreeMap<PathBuf, PathBuf>,
}

impl Policy {
    /// `path` must have no link in it.
    pub fn access(&self, path: &Path) -> Access {
        path.ancestors().find_map(|ancestor| self.rules.get(ancestor)).copied().unwrap_or(Access::None)
    }

    /// Whether `folder` lies on the way to something that is allowed.
    pub fn leads_to_a_rule(&self, folder: &Path) -> bool {
        self.rules.keys().any(|path| path.starts_with(folder))
    }
}

/// Follows symbolic links as far as the path exists.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    follow(path, &mut |_, _| ())
}

fn follow(path: &Path, on_link: &mut dyn FnMut(PathBuf, PathBuf)) -> PathBuf {
    let mut real = PathBuf::from("/");
    let mut rest = path.to_owned();
    let mut links = 0;
    loop {
        let mut components = rest.components();
        let Some(first) = components.next() else { return real };
        let mut after = components.as_path().to_owned();
        match first {
            Component::RootDir => real = "/".into(),
            Component::ParentDir => drop(real.pop()),
            Component::Normal(name) => {
                real.push(name);
                if let Some(text) = real.read_link().ok().filter(|_| links < MAX_LINKS) {
                    links += 1;
                    after = text.join(after);
                    on_link(real.clone(), text);
                    real.pop();
                }
            }
            Component::CurDir | Component::Prefix(_) => {}
        }
        rest = after;
    }
}
