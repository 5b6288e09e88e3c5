//! The few system calls that have no safe wrapper.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::io;
use std::net::Ipv4Addr;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::mount::{MountFlags, mount};
use rustix::thread::{UnshareFlags, unshare_unsafe};

const LANDLOCK_CREATE_RULESET_VERSION: libc::c_uint = 1;

pub fn landlock_abi() -> u32 {
    // SAFETY: with this flag the call reads no memory.
    let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0, 0, LANDLOCK_CREATE_RULESET_VERSION) };
    version.try_into().unwrap_or(0)
}

pub fn unshare(flags: UnshareFlags) -> io::Result<()> {
    // SAFETY: only a table of descriptors of its own could leave a thread with one that is not valid.
    Ok(unsafe { unshare_unsafe(flags.difference(UnshareFlags::FILES)) }?)
}

pub fn make_read_only(mount_point: &Path, recursive: bool) -> io::Result<()> {
    set_mount_attribute(mount_point, libc::MOUNT_ATTR_RDONLY, recursive)
}

/// A link below it can then be read, but a path that leads through one cannot be opened.
pub fn stop_following_links(mount_point: &Path) -> io::Result<()> {
    set_mount_attribute(mount_point, libc::MOUNT_ATTR_NOSYMFOLLOW, true)
}

fn set_mount_attribute(mount_point: &Path, attribute: u64, recursive: bool) -> io::Result<()> {
    let path = CString::new(mount_point.as_os_str().as_bytes())?;
    let change = libc::mount_attr { attr_set: attribute, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let flags = if recursive { libc::AT_RECURSIVE } else { 0 };
    let size = size_of_val(&change);
    // SAFETY: both pointers are to values that outlive the call, and the size is that of the second.
    checked(unsafe { libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, path.as_ptr(), flags, &change, size) })
}

pub fn bring_up_loopback() -> io::Result<()> {
    let mut request = interface("lo");
    request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_RUNNING) as libc::c_short;
    configure(libc::SIOCSIFFLAGS, &request)
}

/// Each address needs a `number` of its own.
pub fn add_loopback_address(number: usize, address: Ipv4Addr) -> io::Result<()> {
    let mut request = interface(&format!("lo:{number}"));
    let mut sa_data = [0; 14];
    // The address follows two bytes for a port.
    sa_data[2..6].copy_from_slice(&address.octets().map(|byte| byte as libc::c_char));
    request.ifr_ifru.ifru_addr = libc::sockaddr { sa_family: libc::AF_INET as libc::sa_family_t, sa_data };
    configure(libc::SIOCSIFADDR, &request)
}

/// Has `command`, the first process of a PID namespace, mount that namespace's `/proc` and reap its orphans.
pub fn as_init(command: &mut Command) -> &mut Command {
    let prepare = || {
        // SAFETY: no handler is installed. With this signal ignored, the kernel reaps children unasked.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
        Ok(mount(c"proc", c"/proc", c"proc", MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC, None)?)
    };
    // SAFETY: between the fork and the exec it makes two system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(prepare) }
}

fn interface(name: &str) -> libc::ifreq {
    // SAFETY: the structure is plain numbers, for which zero is valid.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    for (slot, byte) in request.ifr_name.iter_mut().zip(name.bytes()) {
        *slot = byte as libc::c_char;
    }
    request
}

fn configure(operation: libc::c_ulong, request: &libc::ifreq) -> io::Result<()> {
    let socket = rustix::net::socket(rustix::net::AddressFamily::INET, rustix::net::SocketType::DGRAM, None)?;
    // SAFETY: both operations only read the request, which outlives the call.
    checked(unsafe { libc::ioctl(socket.as_raw_fd(), operation as _, request) }.into())
}

fn checked(result: libc::c_long) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
