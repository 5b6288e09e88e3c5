//! Confinement on Linux: namespaces and Landlock, or whichever of the two the system has.

mod landlock;
mod syscalls;
mod view;

use std::ffi::OsStr;
use std::net::{IpAddr, TcpListener};
use std::process::{Child, Command, Stdio};
use std::{fs, io};

use rustix::mount::{MountPropagationFlags, mount_change};
use rustix::process::{getegid, geteuid};
use rustix::thread::{CapabilitySet, UnshareFlags, capabilities, set_capabilities, set_no_new_privs};

use super::confinement::{Confinement, Entered, Layers};

const NAMESPACE_REMEDY: &str = "docs/safety.md says how to allow user namespaces";

/// The layers to try, best first. Only a trial tells whether namespaces work.
pub(crate) fn candidates(at_most: Option<Layers>) -> io::Result<Vec<Layers>> {
    let landlock = syscalls::landlock_abi().min(at_most.map_or(u32::MAX, |layers| layers.landlock));
    if landlock == 1 {
        return Err(io::Error::other(
            "its Landlock is ABI 1 (Linux 5.13 to 5.18), which cannot move a file between folders and so breaks \
             compilers; Linux 5.19 or later can",
        ));
    }
    let mut candidates = Vec::new();
    if at_most.is_none_or(|layers| layers.namespaces) {
        candidates.push(Layers { landlock, namespaces: true });
    }
    if landlock > 0 {
        candidates.push(Layers { landlock, namespaces: false });
    }
    Ok(candidates)
}

pub(crate) fn means(layers: Layers) -> String {
    match layers {
        Layers { landlock: 0, .. } => "namespaces".into(),
        Layers { landlock, namespaces: true } => format!("namespaces and Landlock ABI {landlock}"),
        Layers { landlock, namespaces: false } => format!("Landlock ABI {landlock}"),
    }
}

pub(crate) fn gaps(layers: Layers) -> Vec<String> {
    let mut gaps = Vec::new();
    if !layers.namespaces {
        gaps.push(format!(
            "this system gives a step no namespaces, so a program that ignores the proxy can reach the network and \
             your local servers, and the names and modes of your files are open; {NAMESPACE_REMEDY}"
        ));
    }
    let lacking = [
        (landlock::SOCKETS, "connect to your programs' sockets, such as Docker's or an SSH agent's"),
        (landlock::SIGNALS, "signal your other processes"),
        (landlock::TRUNCATION, "empty your files"),
    ];
    // A view hides sockets and files, and a PID namespace processes.
    for (_, what) in lacking.iter().filter(|(abi, _)| layers.landlock < *abi && !layers.namespaces) {
        gaps.push(format!("with Landlock ABI {} and no namespaces, a step can {what}", layers.landlock));
    }
    if layers.landlock == 0 {
        gaps.push("this system has no Landlock, so namespaces alone confine a step".into());
    }
    gaps
}

/// What to do about a failure that no setting but `sandbox.enabled` mends.
pub(crate) fn inherent_limit(output: &str) -> Option<&'static str> {
    let is_sudos = output.contains("sudo: The \"no new privileges\" flag is set");
    is_sudos.then_some("`sudo` cannot work in the sandbox, so do what needs it before the run")
}

/// The part of confinement that must be done while the process has one thread.
pub(crate) fn prepare(confinement: &Confinement) -> io::Result<()> {
    // In a user namespace, root could no longer use the files of other users.
    if !confinement.layers.namespaces || capabilities(None)?.effective.contains(CapabilitySet::SYS_ADMIN) {
        return Ok(());
    }
    let user = geteuid().as_raw();
    let group = getegid().as_raw();
    syscalls::unshare(UnshareFlags::NEWUSER)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

/// Confines the calling thread and whatever it starts. Returns the command that runs `program`.
pub(crate) fn enter(confinement: &Confinement, program: &OsStr, entered: &mut Entered) -> io::Result<Command> {
    let layers = confinement.layers;
    if let Some(policy) = &confinement.policy {
        if layers.namespaces {
            syscalls::unshare(UnshareFlags::NEWNS | UnshareFlags::NEWIPC)?;
            mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
            // Tools that share a cache tell each other by process id, so those stay real where Landlock is enough.
            if layers.landlock < landlock::SIGNALS {
                entered.inits.push(hide_other_processes()?);
            }
            view::enter(policy, confinement)?;
        }
        if layers.landlock > 0 {
            landlock::restrict(policy, layers)?;
        }
        give_up_capabilities()?;
    }
    Ok(Command::new(program))
}

/// Gives the calling thread, and whatever it starts, the step's own network.
pub(crate) fn enter_network(confinement: &Confinement) -> io::Result<Vec<TcpListener>> {
    if !confinement.layers.namespaces {
        return Ok(Vec::new());
    }
    syscalls::unshare(UnshareFlags::NEWNET)?;
    syscalls::bring_up_loopback()?;
    let mut listeners = Vec::new();
    for (number, address) in confinement.listeners.iter().enumerate() {
        if let IpAddr::V4(ip) = address.ip()
            && !ip.is_loopback()
        {
            syscalls::add_loopback_address(number, ip)?;
        }
        match TcpListener::bind(address) {
            Ok(listener) => listeners.push(listener),
            // The system may have no IPv6.
            Err(_) if address.is_ipv6() => {}
            Err(error) => return Err(error),
        }
    }
    Ok(listeners)
}

fn hide_other_processes() -> io::Result<Child> {
    syscalls::unshare(UnshareFlags::NEWPID)?;
    // The namespace lasts as long as its first process. This one waits on a pipe that closes when we end.
    let mut init = Command::new("/bin/sh");
    init.args(["-c", "read line"]).env_clear().current_dir("/");
    syscalls::as_init(&mut init).stdin(Stdio::piped()).stdout(Stdio::null()).spawn()
}

/// Root keeps what installers expect of it, and nothing that goes around the file system or into other processes.
fn give_up_capabilities() -> io::Result<()> {
    use CapabilitySet as Can;
    let usual = Can::CHOWN | Can::DAC_OVERRIDE | Can::FOWNER | Can::FSETID | Can::KILL | Can::NET_BIND_SERVICE;
    let kept = usual | Can::SETGID | Can::SETUID;
    // Otherwise running a program would bring the others back.
    set_no_new_privs(true)?;
    let mut sets = capabilities(None)?;
    for set in [&mut sets.effective, &mut sets.permitted, &mut sets.inheritable] {
        *set &= kept;
    }
    Ok(set_capabilities(None, sets)?)
}
