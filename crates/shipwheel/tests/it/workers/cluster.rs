//! A Temporal server, a git server and workers, on a network of their own.
//!
//! The test's thread moves to the namespace of the servers, so the coordinator runs there too. Each worker has a home
//! and a namespace of its own, with a cable to that one.

use std::fs::{self, File};
use std::net::TcpStream;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use shipwheel_testkit::tools::{report_skipped, require};

use crate::world::{Running, World, wait_until, write};

pub const SERVER: &str = "10.7.0.1:7233";
pub const DEPOT: &str = "git://10.7.0.1/depot.git";
/// Gives a script the name of the machine that it runs on.
const MACHINE: &str = r"MACHINE=$(pwd | sed 's|.*/\(machine[0-9]\)/.*|\1|')";

pub struct Cluster {
    temporal: PathBuf,
    server: Option<Running>,
    _git: Running,
    _hub: Namespace,
    /// Last, so that its folder outlives the processes.
    pub world: World,
}

pub struct Machine {
    pub name: String,
    pub home: PathBuf,
    namespace: Namespace,
}

/// It lasts as long as the process that waits in it.
struct Namespace(Running);

impl Namespace {
    fn new() -> Self {
        let mut holder = Command::new("unshare");
        holder.args(["--net", "sh", "-c", "ip link set lo up && echo ready >&2 && exec cat"]).stdin(Stdio::piped());
        let holder = Running::start(&mut holder);
        wait_until(|| holder.has_said("ready"));
        Self(holder)
    }

    fn path(&self) -> String {
        format!("/proc/{}/ns/net", self.0.child.id())
    }
}

impl Cluster {
    /// `roles` can tell from `$MACHINE` where they run.
    pub fn new(roles: &str) -> Option<Self> {
        let temporal = require("temporal")?;
        if !Command::new("unshare").args(["--net", "true"]).status().is_ok_and(|status| status.success()) {
            report_skipped("no network namespace can be made here; tests/offline provides for that");
            return None;
        }
        let hub = Namespace::new();
        move_into_link_name_space(File::open(hub.path()).unwrap().as_fd(), Some(LinkNameSpaceType::Network)).unwrap();
        ip("ip address add 10.7.0.1/32 dev lo");

        let world = World::new(&format!("{MACHINE}\n{roles}"));
        world.git(&["init", "--quiet", "--bare", "../depot.git"]);
        let mut daemon = world.command(&format!("{}/git-daemon", world.git(&["--exec-path"])));
        let git = Running::start(daemon.args(["--export-all", "--enable=receive-pack", "--base-path=.."]));
        let mut cluster = Self { temporal, server: None, _git: git, _hub: hub, world };
        cluster.start_server();
        wait_until(|| TcpStream::connect("10.7.0.1:9418").is_ok());
        cluster.configure("");
        Some(cluster)
    }

    /// As `World::configure`, with the workers in the user's config.
    pub fn configure(&self, toml: &str) {
        self.world.configure(toml);
        self.edit_config(|config| format!("{config}[workers]\ntemporal = '{SERVER}'\ngit = '{DEPOT}'\n"));
    }

    pub fn edit_config(&self, edit: impl FnOnce(&str) -> String) {
        let file = self.world.home.join(".config/shipwheel/config.toml");
        write(&file, &edit(&fs::read_to_string(&file).unwrap()));
    }

    pub fn start_server(&mut self) {
        let mut server = self.temporal(&["server", "start-dev", "--headless", "--ip", "0.0.0.0", "--db-filename"]);
        self.server = Some(Running::start(server.arg(self.database())));
        wait_until(|| TcpStream::connect(SERVER).is_ok());
        let mut is_up = self.temporal(&["task-queue", "describe", "--task-queue", "any"]);
        wait_until(|| is_up.output().unwrap().status.success());
    }

    pub fn kill_server(&mut self) {
        self.server = None;
    }

    /// Its journal is in a file whose name starts the same.
    pub fn database(&self) -> PathBuf {
        self.world.root.path().join("temporal.db")
    }

    /// A machine with no worker yet. Its own config lets steps write to the log, and says nothing else.
    pub fn machine(&self, number: u8) -> Machine {
        let (name, namespace) = (format!("machine{number}"), Namespace::new());
        let (pid, inside) = (namespace.0.child.id(), format!("nsenter --net={}", namespace.path()));
        ip(&format!(
            "ip link add {name} type veth peer name cable netns {pid}
            ip address add 10.7.{number}.1/24 dev {name}
            ip link set {name} up
            {inside} ip address add 10.7.{number}.2/24 dev cable
            {inside} ip link set cable up
            {inside} ip route add default via 10.7.{number}.1"
        ));
        let home = self.world.home.with_file_name(&name);
        write(&home.join(".config/shipwheel/config.toml"), &format!("[sandbox]\nwritable = [{:?}]\n", self.world.log));
        Machine { name, home, namespace }
    }

    /// `program` on that machine, with none of the coordinator's variables.
    pub fn on(&self, machine: &Machine, program: &str) -> Command {
        let mut command = self.world.command("nsenter");
        for (name, _) in &self.world.env {
            command.env_remove(name);
        }
        command.arg(format!("--net={}", machine.namespace.path())).arg(program);
        command.env("HOME", &machine.home).current_dir(&machine.home);
        command
    }

    pub fn worker(&self, machine: &Machine) -> Command {
        let mut command = self.on(machine, env!("CARGO_BIN_EXE_shipwheel"));
        command.args(["worker", "--temporal", SERVER]);
        command
    }

    /// Returns once the server knows of the worker.
    pub fn start(&self, worker: &mut Command) -> Worker {
        let running = Running::start(worker);
        wait_until(|| running.has_said("Ctrl-C") || running.has_said("error"));
        let said = running.said();
        let greeting = said.lines().find(|line| line.contains("Ctrl-C")).unwrap_or_else(|| panic!("{said}"));
        let name = greeting.split(' ').nth(1).unwrap().to_owned();
        let mut roster = self.temporal(&["task-queue", "describe", "--task-queue", "shipwheel-workers"]);
        wait_until(|| String::from_utf8_lossy(&roster.output().unwrap().stdout).contains(&name));
        Worker { name, running }
    }

    /// A new machine with a worker that takes one turn at a time.
    pub fn join(&self, number: u8) -> (Machine, Worker) {
        let machine = self.machine(number);
        let worker = self.start(self.worker(&machine).args(["--jobs", "1"]));
        (machine, worker)
    }

    /// `state` is `up` or `down`.
    pub fn set_cable(&self, machine: &Machine, state: &str) {
        ip(&format!("ip link set {} {state}", machine.name));
    }

    pub fn refs_in_depot(&self) -> String {
        self.world.git(&["-C", "../depot.git", "for-each-ref"])
    }

    fn temporal(&self, args: &[&str]) -> Command {
        let mut command = Command::new(&self.temporal);
        command.args(args).env_clear().env("HOME", self.world.root.path()).stdin(Stdio::null());
        command
    }
}

pub struct Worker {
    pub name: String,
    pub running: Running,
}

fn ip(script: &str) {
    assert!(Command::new("sh").args(["-ec", script]).status().unwrap().success(), "{script}");
}
