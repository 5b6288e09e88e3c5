//! A root folder that holds only what the policy allows. Unlike Landlock, it also keeps a step from the names, modes
//! and sockets of other files, and gives it a `/tmp` of its own.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::mount::{MountFlags, UnmountFlags, mount, mount_bind_recursive, unmount};
use rustix::process::{chdir, pivot_root};

use super::syscalls::{make_read_only, stop_following_links};
use crate::sandbox::confinement::Confinement;
use crate::sandbox::policy::{Access, Policy};

pub const PRIVATE_FOLDERS: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/ptmx", "pts/ptmx"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
];

enum Mount {
    /// A folder that holds only the way to other mounts, and cannot be written.
    Empty,
    Temporary,
    Terminals,
    Bind {
        source: PathBuf,
        writable: bool,
    },
}

/// The calling thread must have a mount namespace of its own.
pub fn enter(policy: &Policy, confinement: &Confinement) -> io::Result<()> {
    let root = confinement.shared_staging.join("root");
    fs::create_dir_all(&root)?;
    let inside = |path: &Path| root.join(path.strip_prefix("/").unwrap_or(path));
    let mounts = plan(policy, confinement)?;
    for (path, kind) in &mounts {
        let named =
            |error: io::Error| io::Error::new(error.kind(), format!("cannot mount {}: {error}", path.display()));
        attach(kind, &inside(path)).map_err(named)?;
    }
    let device_links = DEVICE_LINKS.iter().map(|(link, text)| (Path::new(link), Path::new(text)));
    for (link, text) in policy.links.iter().map(|(link, text)| (link.as_path(), text.as_path())).chain(device_links) {
        let holder = link.ancestors().find_map(|folder| mounts.get(folder));
        if !matches!(holder, Some(Mount::Bind { .. })) {
            let link = inside(link);
            link.parent().map_or(Ok(()), fs::create_dir_all)?;
            symlink(text, link).or_else(already_there)?;
        }
    }
    for (path, _) in mounts.iter().filter(|(_, kind)| matches!(kind, Mount::Empty)) {
        make_read_only(&inside(path), false)?;
    }
    for folder in confinement.without_links.iter().filter(|folder| mounts.contains_key(*folder)) {
        // Linux 5.13 and earlier cannot.
        stop_following_links(&inside(folder)).or_else(unknown_attribute)?;
    }
    chdir(&root)?;
    pivot_root(".", ".")?;
    unmount(".", UnmountFlags::DETACH)?;
    Ok(chdir("/")?)
}

/// In the order of their paths, so that each comes after the one that it is mounted on.
fn plan(policy: &Policy, confinement: &Confinement) -> io::Result<BTreeMap<PathBuf, Mount>> {
    let mut mounts = BTreeMap::from([("/".into(), Mount::Empty), ("/dev/pts".into(), Mount::Terminals)]);
    for folder in PRIVATE_FOLDERS.map(Path::new).into_iter().filter(|folder| policy.access(folder) != Access::Write) {
        mounts.insert(folder.to_owned(), Mount::Temporary);
        // A write beside a checkout that is under `/tmp` must fail, and not seem to work.
        let below = policy.rules.keys().chain(policy.links.keys()).filter_map(|path| path.strip_prefix(folder).ok());
        for path in below.filter(|path| path.iter().count() > 1) {
            mounts.extend(path.iter().next().map(|first| (folder.join(first), Mount::Empty)));
        }
    }
    let stand_in =
        |source: PathBuf, content: &str| fs::write(&source, content).map(|()| Mount::Bind { source, writable: false });
    for (path, access) in policy.rules.iter().filter(|(path, _)| path.exists()) {
        let kind = match access {
            Access::None if path.is_dir() => Mount::Empty,
            Access::None => stand_in(confinement.shared_staging.join("empty"), "")?,
            // A device can be written even so, and root cannot change its mode.
            _ if path.starts_with("/dev") && !path.is_dir() => Mount::Bind { source: path.clone(), writable: false },
            _ => Mount::Bind { source: path.clone(), writable: *access == Access::Write },
        };
        mounts.insert(path.clone(), kind);
    }
    if let Some(hosts) = fs::canonicalize("/etc/hosts").ok().filter(|_| !confinement.names.is_empty()) {
        let content = confinement.names.clone() + &fs::read_to_string(&hosts)?;
        mounts.insert(hosts, stand_in(confinement.staging.join("hosts"), &content)?);
    }
    Ok(mounts)
}

fn attach(kind: &Mount, point: &Path) -> io::Result<()> {
    if point.symlink_metadata().is_err() {
        if matches!(kind, Mount::Bind { source, .. } if !source.is_dir()) {
            point.parent().map_or(Ok(()), fs::create_dir_all)?;
            File::create_new(point)?;
        } else {
            fs::create_dir_all(point)?;
        }
    }
    let plain = MountFlags::NOSUID | MountFlags::NODEV;
    match kind {
        Mount::Empty => mount("tmpfs", point, "tmpfs", plain, c"mode=755")?,
        Mount::Temporary => mount("tmpfs", point, "tmpfs", plain, c"mode=1777")?,
        Mount::Terminals => mount("devpts", point, "devpts", MountFlags::NOSUID, c"newinstance,ptmxmode=666")?,
        Mount::Bind { source, writable } => {
            mount_bind_recursive(source, point)?;
            if !writable {
                make_read_only(point, true)?;
            }
        }
    }
    Ok(())
}

fn already_there(error: io::Error) -> io::Result<()> {
    if error.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(error) }
}

fn unknown_attribute(error: io::Error) -> io::Result<()> {
    if error.kind() == io::ErrorKind::InvalidInput { Ok(()) } else { Err(error) }
}
