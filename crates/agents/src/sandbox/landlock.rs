//! Confinement on Linux. Landlock can only allow, so a path is withheld by allowing everything beside it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use landlock::{
    ABI, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetStatus,
};
use rustix::fs::{CWD, Dir, FileType, Mode, OFlags, fstat, openat};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};

use super::Policy;

/// Confines the calling thread and whatever it starts, and returns the command that runs `program`.
pub(crate) fn enter(policy: &Policy, program: &OsStr) -> io::Result<Command> {
    restrict(policy)?;
    give_up_capabilities()?;
    Ok(Command::new(program))
}

pub(crate) fn probe() -> io::Result<()> {
    let trial = std::thread::spawn(|| enforce(ruleset()?));
    trial.join().unwrap_or_else(|_| Err(io::Error::other("the Landlock trial failed")))
}

/// Root could otherwise read the tokens in other processes' memory, or go around the file system.
/// Landlock has set `no_new_privs`, so running a program does not bring these back.
fn give_up_capabilities() -> io::Result<()> {
    use CapabilitySet as Can;
    let mut sets = capabilities(None)?;
    for set in [&mut sets.effective, &mut sets.permitted, &mut sets.inheritable] {
        set.remove(
            Can::SYS_ADMIN | Can::PERFMON | Can::SYS_PTRACE | Can::BPF | Can::SYS_MODULE | Can::SYS_RAWIO | Can::MKNOD,
        );
    }
    Ok(set_capabilities(None, sets)?)
}

fn reading() -> BitFlags<AccessFs> {
    AccessFs::ReadFile.into()
}

fn writing() -> BitFlags<AccessFs> {
    AccessFs::from_write(ABI::V3)
}

fn ruleset() -> io::Result<RulesetCreated> {
    Ruleset::default().handle_access(reading() | writing()).and_then(Ruleset::create).map_err(io::Error::other)
}

fn enforce(rules: RulesetCreated) -> io::Result<()> {
    match rules.restrict_self().map_err(io::Error::other)?.ruleset {
        RulesetStatus::NotEnforced => Err(io::Error::other("Landlock is not available (it needs Linux 5.13 or later)")),
        RulesetStatus::FullyEnforced | RulesetStatus::PartiallyEnforced => Ok(()),
    }
}

fn restrict(policy: &Policy) -> io::Result<()> {
    let mut root = Node::default();
    root.at(Path::new("/")).allowed = reading();
    policy.readable.iter().for_each(|path| root.at(path).allowed |= reading());
    policy.writable.iter().for_each(|path| root.at(path).allowed |= reading() | writing());
    policy.protected.iter().for_each(|path| root.at(path).refused |= writing());
    // Withholding a path costs a rule for each of its neighbours, which an absent one is not worth.
    let hidden = policy.hidden.iter().filter(|path| path.exists());
    hidden.for_each(|path| root.at(path).refused |= reading() | writing());

    let mut rules = ruleset()?;
    root.grant(&mut rules, open(CWD, "/".as_ref())?, BitFlags::EMPTY)?;
    enforce(rules)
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
        Ok(FileType::RegularFile | FileType::CharacterDevice | FileType::Fifo) => rights & AccessFs::from_file(ABI::V3),
        _ => BitFlags::EMPTY,
    };
    if !rights.is_empty() {
        rules.add_rule(PathBeneath::new(path, rights)).map_err(io::Error::other)?;
    }
    Ok(())
}
