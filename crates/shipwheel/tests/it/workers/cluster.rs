//! A project with workers, each in a home and a network namespace of its own. The coordinator runs on the hub.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use shipwheel_testkit::network::{DEPOT, Host, Hub, TEMPORAL};

use crate::world::{Running, World, wait_until, write};

/// Gives a script the name of the machine that it runs on.
const MACHINE: &str = r"MACHINE=$(pwd | sed 's|.*/\(machine[0-9]\)/.*|\1|')";

pub struct Cluster {
    pub hub: Hub,
    /// Last, so that its folder outlives the servers.
    pub world: World,
}

pub struct Machine {
    pub host: Host,
    pub home: PathBuf,
}

pub struct Worker {
    pub name: String,
    pub running: Running,
}

impl Cluster {
    /// `roles` can tell from `$MACHINE` where they run.
    pub fn new(roles: &str) -> Option<Self> {
        let world = World::new(&format!("{MACHINE}\n{roles}"));
        let cluster = Self { hub: Hub::enter(world.root.path())?, world };
        cluster.configure("");
        Some(cluster)
    }

    /// As `World::configure`, with the workers in the user's config.
    pub fn configure(&self, toml: &str) {
        self.world.configure(toml);
        self.edit_config(|config| format!("{config}[workers]\ntemporal = '{TEMPORAL}'\ngit = '{DEPOT}'\n"));
    }

    pub fn edit_config(&self, edit: impl FnOnce(&str) -> String) {
        let file = self.world.home.join(".config/shipwheel/config.toml");
        write(&file, &edit(&fs::read_to_string(&file).unwrap()));
    }

    /// A machine with no worker yet. Its own config lets steps write to the log, and says nothing else.
    pub fn machine(&self, number: u8) -> Machine {
        let host = self.hub.host(number);
        let home = self.world.home.with_file_name(&host.name);
        write(&home.join(".config/shipwheel/config.toml"), &format!("[sandbox]\nwritable = [{:?}]\n", self.world.log));
        Machine { host, home }
    }

    /// `program` on that machine, with none of the coordinator's variables.
    pub fn on(&self, machine: &Machine, program: &str) -> Command {
        let mut command = self.world.command("nsenter");
        for (name, _) in &self.world.env {
            command.env_remove(name);
        }
        command.arg(machine.host.nsenter_option()).arg(program).env("HOME", &machine.home).current_dir(&machine.home);
        command
    }

    pub fn worker(&self, machine: &Machine) -> Command {
        let mut command = self.on(machine, env!("CARGO_BIN_EXE_shipwheel"));
        command.args(["worker", "--temporal", TEMPORAL]);
        command
    }

    /// Returns once the server knows of the worker.
    pub fn start(&self, worker: &mut Command) -> Worker {
        let running = Running::start(worker);
        wait_until(|| running.has_said("Ctrl-C") || running.has_said("error"));
        let said = running.said();
        let greeting = said.lines().find(|line| line.contains("Ctrl-C")).unwrap_or_else(|| panic!("{said}"));
        let name = greeting.split(' ').nth(1).unwrap().to_owned();
        self.hub.await_workers(|listing| listing.contains(&name));
        Worker { name, running }
    }

    /// A new machine with a worker that takes one turn at a time.
    pub fn join(&self, number: u8) -> (Machine, Worker) {
        let machine = self.machine(number);
        let worker = self.start(self.worker(&machine).args(["--jobs", "1"]));
        (machine, worker)
    }

    pub fn refs_in_depot(&self) -> String {
        self.world.git(&["-C", "../depot.git", "for-each-ref"])
    }
}
