//! Landlock can only allow, so a path inside an allowed folder is withheld by allowing everything beside it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use landlock::{
    ABI, Access as _, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, Scope,
};
use rustix::fs::{CWD, Dir, FileType, Mode, OFlags, fstat, openat};

use super::view::PRIVATE_FOLDERS;
use crate::sandbox::confinement::Layers;
use crate::sandbox::policy::{Access, Policy};

/// The first versions of the ABI that can refuse each of these.
pub const TRUNCATION: u32 = 3;
pub const SIGNALS: u32 = 6;
pub const SOCKETS: u32 = 9;

/// Confines the calling thread and whatever it starts. Anything short of all that `layers` promises is an error.
pub fn restrict(policy: &Policy, layers: Layers) -> io::Result<()> {
    let abi = ABI::from(layers.landlock.min(SOCKETS) as i32);
    let reading = BitFlags::from(AccessFs::ReadFile);
    let writing = AccessFs::from_write(abi);

    let mut root = Node::default();
    for (path, access) in &policy.rules {
        let node = root.at(path);
        node.allowed = match access {
            Access::None => BitFlags::EMPTY,
            Access::Read => reading,
            Access::Write => reading | writing,
        };
        // In a view of its own, the mounts withhold what is to be withheld.
        if !layers.namespaces {
            node.refused = (reading | writing) & !node.allowed;
        }
    }
    // Without namespaces these are shared, and nothing can make a semaphore or a terminal without them.
    let mut shared = vec!["/dev/shm", "/dev/ptmx", "/dev/pts"];
    if layers.namespaces {
        root.allowed |= reading;
        shared.extend(PRIVATE_FOLDERS);
    }
    for path in shared {
        root.at(path.as_ref()).allowed = reading | writing;
    }

    let mut rules = ruleset(reading | writing, abi).map_err(io::Error::other)?;
    root.grant(&mut rules, open(CWD, "/".as_ref())?, BitFlags::EMPTY)?;
    rules.restrict_self().map(drop).map_err(io::Error::other)
}

fn ruleset(handled: BitFlags<AccessFs>, abi: ABI) -> Result<RulesetCreated, landlock::RulesetError> {
    let rules = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(handled)?;
    let scopes = Scope::from_all(abi);
    if scopes.is_empty() { rules.create() } else { rules.scope(scopes)?.create() }
}

/// The policy as a tree of path components.
#[derive(Default)]
struct Node<'a> {
    allowed: BitFlags<AccessFs>,
    refused: BitFlags<AccessFs>,
    children: BTreeMap<&'a OsStr, Node<'a>>,
}

impl<'a> Node<'a> {
    fn at(&mut self, path: &'a Path) -> &mut Node<'a> {
        path.iter().skip(1).fold(self, |node, name| node.children.entry(name).or_default())
    }

    fn refused_below(&self) -> BitFlags<AccessFs> {
        self.children.values().fold(BitFlags::EMPTY, |all, child| all | child.refused | child.refused_below())
    }

    /// Adds the rules for this path and below. `owed` is what an ancestor was allowed but could not be given whole.
    fn grant(&self, rules: &mut RulesetCreated, here: OwnedFd, owed: BitFlags<AccessFs>) -> io::Result<()> {
        let due = (owed | self.allowed) & !self.refused;
        let owed = due & self.refused_below();
        allow(rules, &here, due & !owed)?;
        for (name, child) in &self.children {
            // A path that is not there needs no rule.
            if let Ok(below) = open(&here, name) {
                child.grant(rules, below, owed)?;
            }
        }
        if owed.is_empty() {
            return Ok(());
        }
        let listing = openat(&here, ".", OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty()).and_then(Dir::new);
        for entry in listing.into_iter().flatten().flatten() {
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            if name != "."
                && name != ".."
                && !self.children.contains_key(name)
                && let Ok(neighbour) = open(&here, name)
            {
                allow(rules, &neighbour, owed)?;
            }
        }
        Ok(())
    }
}

/// Opens a link itself, never its target, which gets the rights of the place where it really is.
fn open(parent: impl AsFd, name: &OsStr) -> io::Result<OwnedFd> {
    Ok(openat(parent, name, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?)
}

fn allow(rules: &mut RulesetCreated, path: &OwnedFd, rights: BitFlags<AccessFs>) -> io::Result<()> {
    let rights = match fstat(path).map(|stat| FileType::from_raw_mode(stat.st_mode)) {
        Ok(FileType::Directory) => rights,
        Ok(FileType::Symlink) | Err(_) => BitFlags::EMPTY,
        Ok(_) => rights & AccessFs::from_file(ABI::V9),
    };
    if !rights.is_empty() {
        rules.add_rule(PathBeneath::new(path, rights)).map_err(io::Error::other)?;
    }
    Ok(())
}
