//! What code that an agent wrote may read, write and reach. Nothing is open but what is allowed here.

pub(crate) mod advice;
pub(crate) mod confinement;
pub(crate) mod explain;
mod files;
mod home;
#[cfg(target_os = "linux")]
pub(crate) mod linux;
pub(crate) mod places;
pub(crate) mod policy;
#[cfg(any(test, not(target_os = "linux")))]
pub(crate) mod seatbelt;
pub(crate) mod settings;
mod siblings;
pub(crate) mod tool_settings;
mod toolchains;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, mpsc};

use self::confinement::{Confinement, Layers};
use self::explain::{Explainer, as_in_config};
use self::files::Files;
use self::home::Home;
#[cfg(target_os = "linux")]
pub(crate) use self::linux as system;
use self::policy::{Access, resolve};
#[cfg(not(target_os = "linux"))]
pub(crate) use self::seatbelt as system;
use self::settings::{AgentGrants, SandboxSettings};
use self::tool_settings::ToolSettings;
use self::toolchains::Toolchains;
use crate::Environment;
use crate::environment::without_logins;
use crate::network::filter::{Filter, Inquiry, KnownHosts, Reach};
use crate::network::hosts::{HostPattern, Target};
use crate::network::upstream::Upstream;
use crate::network::{self, Network};
use crate::scratch::{Step, discard};

/// In the repository's state folder.
const CACHES: &str = "caches";
const HOMES: &str = "homes";

/// No step may be running.
pub fn remove_caches(state_dir: &Path) {
    discard(&state_dir.join(CACHES));
    discard(&state_dir.join(HOMES));
}

/// What holds for every step in one repository.
pub(crate) struct Sandbox {
    pub layers: Layers,
    pub settings: SandboxSettings,
    pub known_hosts: Arc<KnownHosts>,
    env: Environment,
    checkout: PathBuf,
    files: Files,
    tools: ToolSettings,
    upstream: Arc<Upstream>,
    check_variables: Vec<String>,
}

/// Whose caches a step uses. Agents write none that the checks read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Caches<'a> {
    Agents,
    Checks,
    /// Those of one program that holds a secret, so that nothing else can plant code there.
    Own(&'a str),
    None,
}

/// What one step needs.
pub(crate) struct Needs<'a> {
    pub cwd: &'a Path,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// Files of the user's that it may read though they are credentials.
    pub logins: Vec<PathBuf>,
    /// What it may not see of its worktree.
    pub hidden: Vec<PathBuf>,
    /// Programs and scripts that it names by their path.
    pub programs: Vec<PathBuf>,
    /// The secret variables that it gets.
    pub passed: &'a [String],
    pub caches: Caches<'a>,
    pub reach: Reach,
    /// The agent whose turn it is, by its name.
    pub agent: Option<(&'a str, &'a AgentGrants)>,
}

impl<'a> Needs<'a> {
    /// Its folder, and the hosts that are known.
    pub fn plain(cwd: &'a Path, caches: Caches<'a>) -> Self {
        Needs {
            cwd,
            readable: Vec::new(),
            writable: Vec::new(),
            logins: Vec::new(),
            hidden: Vec::new(),
            programs: Vec::new(),
            passed: &[],
            caches,
            reach: Reach::Known,
            agent: None,
        }
    }
}

/// One step's sandbox, until this is dropped.
pub(crate) struct Confined {
    pub compartment: Compartment,
    pub network: Network,
    pub explainer: Explainer,
    /// The hosts that the step has asked for and that are not known. `None` ends them.
    pub inquiries: Mutex<mpsc::Receiver<Option<Inquiry>>>,
    pub end_inquiries: mpsc::Sender<Option<Inquiry>>,
}

/// The files and variables of some of a step's processes. Its compartments share a network, and nothing else.
pub(crate) struct Compartment {
    pub confinement: Confinement,
    /// What takes the place of the user's own variables.
    variables: Environment,
    passed: Vec<String>,
    home: Home,
}

impl Sandbox {
    pub fn new(settings: SandboxSettings, env: &Environment, checkout: &Path, check_variables: &[String]) -> Sandbox {
        let tools = ToolSettings::read(env, check_variables);
        let registries = tool_settings::project_registries(checkout).iter().filter_map(Target::of).collect();
        Sandbox {
            layers: Layers::default(),
            known_hosts: Arc::new(KnownHosts::new(settings.state_dir.join("hosts"), registries)),
            files: Files::new(&settings, env, checkout, &tools),
            upstream: Arc::new(Upstream::of(env, tools.proxy.as_deref())),
            env: env.clone(),
            checkout: checkout.to_owned(),
            check_variables: check_variables.to_vec(),
            tools,
            settings,
        }
    }

    pub fn confine(&self, step: &Step, needs: &Needs) -> io::Result<Confined> {
        let refused_file = step.private_dir()?.join("refused");
        let (end_inquiries, inquiries) = mpsc::channel();
        let filter = Filter {
            reach: needs.reach,
            named: self.named_hosts(needs.agent.map_or(&[], |(_, grants)| &grants.hosts)),
            known: Arc::clone(&self.known_hosts),
            refused_file: refused_file.clone(),
            inquiries: end_inquiries.clone(),
            learned: Mutex::default(),
        };
        let network = Network::new(filter, Arc::clone(&self.upstream), self.layers.namespaces)?;
        let compartment = self.compartment(step, needs, Some(&network))?;
        let explainer = Explainer {
            policy: compartment.confinement.policy.clone().unwrap_or_default(),
            step_home: resolve(&compartment.home.path),
            refused_file,
            ..self.explainer(needs)
        };
        Ok(Confined { compartment, network, explainer, inquiries: Mutex::new(inquiries), end_inquiries })
    }

    /// `step` is the compartment's own. Without a `network` it has the machine's.
    pub fn compartment(&self, step: &Step, needs: &Needs, network: Option<&Network>) -> io::Result<Compartment> {
        let named = [needs.agent.map_or(&[][..], |(_, grants)| &grants.readable), &needs.logins].concat();
        let caches = match needs.caches {
            Caches::Agents => Some("agents".into()),
            Caches::Checks => Some("checks".into()),
            Caches::Own(name) => Some(format!("of-{name}")),
            Caches::None => None,
        };
        let caches = caches.map(|name: String| self.settings.state_dir.join(CACHES).join(name));
        let lacking: Vec<_> =
            self.check_variables.iter().filter(|name| !needs.passed.contains(name)).cloned().collect();
        let layout = self.files.home(&self.tools, &named, &lacking);
        let worktree = (needs.caches != Caches::None).then_some(needs.cwd);
        let home = Home::create(&self.settings.state_dir.join(HOMES), worktree, layout, caches.as_deref())?;

        let mut programs = Toolchains::none(&self.env, &self.checkout);
        needs.programs.iter().for_each(|program| programs.add_program(program));
        let mut readable: Vec<_> = needs.readable.iter().cloned().chain(programs.paths).collect();
        if !self.layers.namespaces {
            // Cargo and Yarn also look in the folders above a worktree, and stop at a file that they see and cannot read.
            readable.extend(self.tools.files.iter().filter(|file| !file.had_secret).map(|file| file.source.clone()));
        }
        let mut writable = vec![needs.cwd, &step.temp, &home.path];
        writable.extend(caches.iter().chain(&needs.writable).map(PathBuf::as_path));
        let mut policy = self.files.policy(&readable, &named, &writable);
        policy.rules.extend(needs.hidden.iter().filter(|path| path.exists()).map(|path| (resolve(path), Access::None)));

        let confinement = Confinement {
            layers: self.layers,
            policy: Some(policy),
            has_open_network: network.is_none(),
            without_links: Vec::new(),
            listeners: network.map(Network::addresses).unwrap_or_default(),
            names: network.map(|network| network.names.clone()).unwrap_or_default(),
            staging: step.private_dir()?.to_owned(),
            shared_staging: step.shared_dir().to_owned(),
        };
        let variables = self.variables(&home.path, step, network);
        Ok(Compartment { confinement, variables, passed: needs.passed.to_vec(), home })
    }

    fn named_hosts(&self, agents: &[String]) -> Vec<HostPattern> {
        let hosts = self.settings.hosts.iter().chain(agents).filter_map(|pattern| pattern.parse().ok());
        let ports = self.settings.ports.iter().map(|port| Target::localhost(*port));
        hosts.chain(ports.chain(self.tools.registries.iter().filter_map(Target::of)).map(HostPattern::from)).collect()
    }

    fn variables(&self, home: &Path, step: &Step, network: Option<&Network>) -> Environment {
        let mut variables = network.map(Network::variables).unwrap_or_default();
        variables.set("HOME", home);
        // The user's own holds their session's sockets, and pnpm needs one for its locks.
        variables.set("XDG_RUNTIME_DIR", &step.temp);
        // .NET writes beside its own programs, which are read-only.
        variables.set("DOTNET_CLI_HOME", &step.temp);

        if cfg!(target_os = "macos") {
            // Swift and Clang ask the system for a cache folder, and not the environment, unless told of one.
            let modules = home.join("Library/Caches/modules");
            variables.extend(["CLANG_MODULE_CACHE_PATH", "SWIFTPM_MODULECACHE_OVERRIDE"].map(|name| (name, &modules)));
        }
        // Through a hard link, an edit in the worktree would change the cache.
        variables.set("UV_LINK_MODE", "copy");
        if self.env.get("JAVA_HOME").is_some() || self.env.find_program("java").is_some() {
            // Java takes neither its home nor its temporary folder from the environment.
            let folders = format!("\"-Duser.home={}\" \"-Djava.io.tmpdir={}\"", home.display(), step.temp.display());
            let own = self.env.without_secrets().get("JAVA_TOOL_OPTIONS").unwrap_or_default().to_owned();
            let proxy = network.map(Network::java_options).unwrap_or_default();
            variables.set("JAVA_TOOL_OPTIONS", format!("{own} {folders} {proxy}").trim_start());
        }
        variables
    }

    fn explainer(&self, needs: &Needs) -> Explainer {
        let user_home = resolve(&self.env.home());
        let written = |paths: &[PathBuf]| paths.iter().map(|path| as_in_config(path, &self.env.home())).collect();
        let mut lists = BTreeMap::from([
            ("checks.env".to_owned(), self.check_variables.clone()),
            ("sandbox.hosts".to_owned(), self.settings.hosts.clone()),
            ("sandbox.ports".to_owned(), self.settings.ports.iter().map(u16::to_string).collect()),
            ("sandbox.readable".to_owned(), written(&self.settings.readable)),
            ("sandbox.writable".to_owned(), written(&self.settings.writable)),
        ]);
        let agent_table = needs.agent.map(|(name, _)| format!("agents.{name}"));
        if let Some((table, (_, grants))) = agent_table.as_ref().zip(needs.agent) {
            lists.insert(format!("{table}.env"), needs.passed.to_vec());
            lists.insert(format!("{table}.hosts"), grants.hosts.clone());
            lists.insert(format!("{table}.readable"), written(&grants.readable));
        }
        let removed = self.env.secrets().map(|(name, _)| name.to_owned()).filter(|name| !needs.passed.contains(name));
        let stripped = self.tools.files.iter().filter(|file| file.had_secret && file.place != ".gitconfig");
        Explainer {
            closed: self.files.closed.clone(),
            siblings: self.files.siblings.clone(),
            removed_variables: removed.collect(),
            stripped_files: stripped.map(|file| file.source.clone()).collect(),
            has_own_loopback: self.layers.namespaces,
            user_home,
            agent_table,
            lists,
            ..Explainer::default()
        }
    }
}

impl Compartment {
    /// `env`, which has no secret but those that are passed, as the step is to have it.
    pub fn environment(&self, env: &Environment) -> Environment {
        let is_open = self.confinement.has_open_network;
        let is_replaced = |name: &str| network::is_proxy_variable(name) && !is_open;
        let mut confined = env.keeping(|name, value| !places::relocates(name, value) && !is_replaced(name));
        for (name, value) in env.text().filter(|(name, _)| !self.passed.iter().any(|passed| passed == name)) {
            if confined.get(name).is_some() && !is_open {
                confined.set(name, without_logins(value));
            }
        }
        confined.extend(self.variables.iter());
        confined
    }
}
