//! A network of several hosts on this machine, with the servers that workers need.
//!
//! Each host is a network namespace with a cable to the hub, which is one too. Nothing leads out of it.

use std::fs::File;
use std::io::Read;
use std::net::TcpStream;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use crate::tools::{report_skipped, require};

pub const TEMPORAL: &str = "10.7.0.1:7233";
pub const DEPOT: &str = "git://10.7.0.1/depot.git";

/// It is killed when this is dropped.
pub struct Daemon(Child);

pub struct Hub {
    /// Holds `depot.git`, and the files of Temporal's database.
    folder: PathBuf,
    program: PathBuf,
    temporal: Option<Daemon>,
    _git: Daemon,
    _namespace: Daemon,
}

pub struct Host {
    pub name: String,
    namespace: Daemon,
}

impl Daemon {
    pub fn start(command: &mut Command) -> Self {
        Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }

    /// A namespace lasts as long as the process that waits in it. `None` if the system allows none.
    fn namespace() -> Option<Self> {
        let mut holder = Command::new("unshare");
        holder.args(["--net", "sh", "-c", "ip link set lo up && echo && exec cat"]);
        let mut holder = Self(holder.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok()?);
        holder.0.stdout.as_mut()?.read_exact(&mut [0]).ok().map(|()| holder)
    }

    fn network(&self) -> String {
        format!("/proc/{}/ns/net", self.0.id())
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

impl Hub {
    /// Moves this thread there, and with it whatever it starts from now on.
    pub fn enter(folder: &Path) -> Option<Self> {
        let program = require("temporal")?;
        let Some(namespace) = Daemon::namespace() else {
            report_skipped("no network namespace can be made here; tests/offline provides for that");
            return None;
        };
        let network = File::open(namespace.network()).unwrap();
        move_into_link_name_space(network.as_fd(), Some(LinkNameSpaceType::Network)).unwrap();
        sh("ip address add 10.7.0.1/32 dev lo");

        let serve = "git init --quiet --bare depot.git &&
            exec \"$(git --exec-path)/git-daemon\" --export-all --enable=receive-pack --base-path=\"$PWD\"";
        let mut git = Command::new("sh");
        git.args(["-c", serve]).current_dir(folder).env_clear().env("PATH", std::env::var_os("PATH")?);
        let git = Daemon::start(&mut git);
        let mut hub = Self { folder: folder.into(), program, temporal: None, _git: git, _namespace: namespace };
        hub.start_temporal();
        wait_for("git's daemon", || TcpStream::connect("10.7.0.1:9418").is_ok());
        Some(hub)
    }

    pub fn start_temporal(&mut self) {
        let mut server = self.cli("server start-dev --headless --ip 0.0.0.0 --db-filename temporal.db");
        self.temporal = Some(Daemon::start(&mut server));
        wait_for("Temporal", || TcpStream::connect(TEMPORAL).is_ok() && self.workers().is_some());
    }

    pub fn kill_temporal(&mut self) {
        self.temporal = None;
    }

    /// Returns once the server's list of workers is as `is_complete` wants it.
    pub fn await_workers(&self, is_complete: impl Fn(&str) -> bool) {
        wait_for("the workers", || self.workers().is_some_and(|listing| is_complete(&listing)));
    }

    pub fn host(&self, number: u8) -> Host {
        let (name, namespace) = (format!("machine{number}"), Daemon::namespace().unwrap());
        let (pid, inside) = (namespace.0.id(), format!("nsenter --net={}", namespace.network()));
        sh(&format!(
            "ip link add {name} type veth peer name cable netns {pid}
            ip address add 10.7.{number}.1/24 dev {name}
            ip link set {name} up
            {inside} ip address add 10.7.{number}.2/24 dev cable
            {inside} ip link set cable up
            {inside} ip route add default via 10.7.{number}.1"
        ));
        Host { name, namespace }
    }

    fn workers(&self) -> Option<String> {
        let listing = self.cli("task-queue describe --task-queue shipwheel-workers").output().unwrap();
        listing.status.success().then(|| String::from_utf8_lossy(&listing.stdout).into())
    }

    fn cli(&self, args: &str) -> Command {
        let mut command = Command::new(&self.program);
        command
            .args(args.split(' '))
            .current_dir(&self.folder)
            .env_clear()
            .env("HOME", &self.folder)
            .stdin(Stdio::null());
        command
    }
}

impl Host {
    /// What makes `nsenter` run a program there.
    pub fn nsenter_option(&self) -> String {
        format!("--net={}", self.namespace.network())
    }

    pub fn set_cable(&self, is_plugged: bool) {
        sh(&format!("ip link set {} {}", self.name, if is_plugged { "up" } else { "down" }));
    }
}

fn sh(script: &str) {
    assert!(Command::new("sh").args(["-ec", script]).status().unwrap().success(), "{script}");
}

fn wait_for(what: &str, is_there: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_there() {
        assert!(started.elapsed() < Duration::from_mins(2), "{what} did not come");
        std::thread::sleep(Duration::from_millis(50));
    }
}
