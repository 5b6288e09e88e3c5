//! The machine's TCP sockets, as Linux lists them. Elsewhere there seem to be none.

use std::collections::BTreeSet;
use std::fs;

use crate::process::table;

const LISTENING: &str = "0A";

pub(crate) struct Socket {
    pub port: u16,
    remote_port: u16,
    is_listening: bool,
    pub inode: u64,
}

pub(crate) fn listening() -> impl Iterator<Item = Socket> {
    all().into_iter().filter(|socket| socket.is_listening)
}

pub(crate) fn listening_ports() -> BTreeSet<u16> {
    listening().map(|socket| socket.port).collect()
}

/// Whether the connection from `client_port` to `server_port` on this machine was made by a step of any Shipwheel.
pub fn is_from_a_step(client_port: u16, server_port: u16) -> bool {
    let mut clients =
        all().into_iter().filter(|socket| socket.port == client_port && socket.remote_port == server_port);
    let held = held_by(&table::supervised());
    clients.any(|socket| held.contains(&socket.inode))
}

/// The inodes of the sockets that these processes have open.
pub(crate) fn held_by(processes: &[rustix::process::Pid]) -> BTreeSet<u64> {
    let descriptors = processes.iter().flat_map(|pid| fs::read_dir(format!("/proc/{}/fd", pid.as_raw_pid()))).flatten();
    let inode = |entry: fs::DirEntry| {
        entry.path().read_link().ok()?.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()
    };
    descriptors.flatten().filter_map(inode).collect()
}

fn all() -> Vec<Socket> {
    let tables = ["tcp", "tcp6"].map(|name| fs::read_to_string(format!("/proc/thread-self/net/{name}")));
    tables.iter().flatten().flat_map(|table| table.lines().skip(1)).filter_map(parse).collect()
}

fn parse(line: &str) -> Option<Socket> {
    let fields: Vec<_> = line.split_whitespace().collect();
    let port = |at: usize| u16::from_str_radix(fields.get(at)?.rsplit_once(':')?.1, 16).ok();
    let inode = fields.get(9)?.parse().ok()?;
    Some(Socket { port: port(1)?, remote_port: port(2)?, is_listening: fields[3] == LISTENING, inode })
}
