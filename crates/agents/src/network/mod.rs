//! The ways out of a step's network: a filtering proxy, and the ports that the user has opened.

pub(crate) mod filter;
pub(crate) mod hosts;
pub(crate) mod neighbours;
mod proxy;
pub(crate) mod sockets;
pub(crate) mod upstream;

use std::collections::BTreeMap;
use std::io::{self, PipeReader, PipeWriter};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use url::Host;

use self::filter::Filter;
use self::hosts::Target;
use self::proxy::{Proxy, Service};
use self::upstream::Upstream;
use crate::Environment;
use crate::mutex::lock;
use crate::random_key;

/// In a network of the step's own. Both are above the ports that the system hands out.
const PROXY_PORT: u16 = 61080;
const OPEN_PROXY_PORT: u16 = 61081;
/// Named hosts get the addresses after this one.
const FIRST_ALIAS: Ipv4Addr = Ipv4Addr::new(127, 77, 0, 1);
/// The sockets of one step. More connections wait, so that a step cannot use up the engine's descriptors.
const MAX_SOCKETS: usize = 400;
const PROXY_VARIABLES: [&str; 3] = ["all_proxy", "http_proxy", "https_proxy"];
const OWN_LOOPBACK: &str = "localhost,127.0.0.1,::1,0.0.0.0";

/// Serves until it is dropped.
pub(crate) struct Network {
    shared: Arc<Shared>,
    services: Mutex<BTreeMap<SocketAddr, Service>>,
    agent_login: String,
    proxy_address: SocketAddr,
    /// Lines for the step's `/etc/hosts`.
    pub names: String,
    /// Closing it ends the thread that accepts.
    stop: Mutex<Option<PipeWriter>>,
}

struct Shared {
    proxy: Proxy,
    /// `None` once the step has ended.
    sockets: Mutex<Option<Vec<Weak<TcpStream>>>>,
}

impl Network {
    /// Without a network of its own, the step finds its proxy on the machine's loopback.
    pub fn new(filter: Filter, upstream: Arc<Upstream>, is_private: bool) -> io::Result<Network> {
        let listener = (!is_private).then(|| TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).transpose()?;
        let own_address = Ok((Ipv4Addr::LOCALHOST, PROXY_PORT).into());
        let proxy_address = listener.as_ref().map_or(own_address, TcpListener::local_addr)?;
        let shared = Arc::new(Shared { proxy: Proxy { filter, upstream }, sockets: Mutex::new(Some(Vec::new())) });
        let mut network = Network {
            shared,
            services: Mutex::default(),
            agent_login: format!("agent:{}", random_key()?),
            proxy_address,
            names: String::new(),
            stop: Mutex::default(),
        };
        if is_private {
            network.forward_named_hosts();
        }
        lock(&network.services).insert(proxy_address, Service::Proxy);
        listener.map_or(Ok(()), |listener| network.serve(vec![listener]))?;
        Ok(network)
    }

    /// Programs that know no proxy, such as database clients, find each host that the user named at a local address.
    fn forward_named_hosts(&mut self) {
        let mut aliases = BTreeMap::new();
        for target in self.shared.proxy.filter.named.iter().flat_map(|pattern| pattern.targets()) {
            let addresses: Vec<IpAddr> = match (&target.host, target.ip()) {
                (Host::Domain(_), Some(ip)) => vec![ip, Ipv6Addr::LOCALHOST.into()],
                (_, Some(ip)) if ip.is_unspecified() => vec![Ipv4Addr::LOCALHOST.into()],
                (_, Some(ip)) => vec![ip],
                (host, None) => {
                    let next = Ipv4Addr::from_bits(FIRST_ALIAS.to_bits() + aliases.len() as u32);
                    vec![IpAddr::from(*aliases.entry(host.clone()).or_insert(next))]
                }
            };
            let forward = |ip| (SocketAddr::new(ip, target.port), Service::Forward(target.clone()));
            lock(&self.services).extend(addresses.into_iter().map(forward));
        }
        self.names = aliases.iter().map(|(host, ip)| format!("{ip} {host}\n")).collect();
    }

    pub fn addresses(&self) -> Vec<SocketAddr> {
        lock(&self.services).keys().copied().collect()
    }

    pub fn learned(&self) -> Vec<String> {
        lock(&self.shared.proxy.filter.learned).iter().map(Target::entry).collect()
    }

    /// The variables that send a program through the step's proxy.
    pub fn variables(&self) -> Environment {
        let address = format!("http://{}", self.proxy_address);
        let mut env = proxy_variables(&address, OWN_LOOPBACK);
        env.extend(["CARGO_HTTP_PROXY", "YARN_HTTPS_PROXY", "YARN_HTTP_PROXY"].map(|name| (name, &address)));
        env.set("NODE_USE_ENV_PROXY", "1");
        env
    }

    /// The same for Java, which reads no such variable.
    pub fn java_options(&self) -> String {
        let (host, port) = (self.proxy_address.ip(), self.proxy_address.port());
        let schemes =
            ["http", "https"].map(|scheme| format!("-D{scheme}.proxyHost={host} -D{scheme}.proxyPort={port}"));
        format!("{} -Daether.connector.http.useSystemProperties=true", schemes.join(" "))
    }

    /// Opens a proxy to anywhere in the step's private network, and returns the variables that lead to it.
    pub fn open_for_agent(&self) -> Environment {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, OPEN_PROXY_PORT));
        lock(&self.services).insert(address, Service::OpenProxy { login: self.agent_login.clone() });
        proxy_variables(&format!("http://{}@{address}", self.agent_login), "")
    }

    /// Starts to accept on the sockets that were bound to [`Network::addresses`].
    pub fn serve(&self, listeners: Vec<TcpListener>) -> io::Result<()> {
        let mut served = Vec::new();
        for listener in listeners {
            listener.set_nonblocking(true)?;
            served.extend(lock(&self.services).get(&listener.local_addr()?).map(|service| (listener, service.clone())));
        }
        let (stopped, stop) = io::pipe()?;
        *lock(&self.stop) = Some(stop);
        let shared = Arc::clone(&self.shared);
        thread::Builder::new().spawn(move || shared.accept(&served, &stopped)).map(drop)
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        for socket in lock(&self.shared.sockets).take().iter().flatten().filter_map(Weak::upgrade) {
            // It fails when the connection has ended by itself.
            let _ = socket.shutdown(Shutdown::Both);
        }
    }
}

impl Shared {
    fn accept(self: Arc<Self>, served: &[(TcpListener, Service)], stopped: &PipeReader) {
        loop {
            let mut polled = vec![PollFd::new(stopped, PollFlags::IN)];
            polled.extend(served.iter().map(|(listener, _)| PollFd::new(listener, PollFlags::IN)));
            if rustix::io::retry_on_intr(|| poll(&mut polled, None)).is_err() || !polled[0].revents().is_empty() {
                return;
            }
            let mut has_accepted = false;
            for (listener, service) in served.iter().filter(|_| self.has_room()) {
                let Ok((client, _)) = listener.accept() else { continue };
                has_accepted = true;
                let client = Arc::new(client);
                let shared = Arc::clone(&self);
                let service = service.clone();
                if client.set_nonblocking(false).is_ok() && self.track(&client) {
                    // Without a thread the connection closes, and the client says so.
                    let _ = thread::Builder::new().spawn(move || shared.carry(&client, &service));
                }
            }
            if !has_accepted {
                thread::sleep(Duration::from_millis(10));
            }
        }
    }

    fn carry(&self, client: &TcpStream, service: &Service) {
        if let Some(route) = self.proxy.route(client, service).filter(|route| self.track(&route.server)) {
            route.carry(client);
        }
    }

    /// False once the step has ended.
    fn track(&self, socket: &Arc<TcpStream>) -> bool {
        lock(&self.sockets).as_mut().map(|sockets| sockets.push(Arc::downgrade(socket))).is_some()
    }

    fn has_room(&self) -> bool {
        lock(&self.sockets).as_mut().is_some_and(|sockets| {
            sockets.retain(|socket| socket.strong_count() > 0);
            sockets.len() < MAX_SOCKETS
        })
    }
}

/// Whether a variable names a proxy for the whole network, or what goes around it. `GOPROXY` is a registry.
pub(crate) fn is_proxy_variable(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let tools = ["npm_config_noproxy", "npm_config_proxy", "pip_proxy", "ftp_proxy", "no_proxy"];
    tools.iter().chain(&PROXY_VARIABLES).any(|end| name.ends_with(end))
}

fn proxy_variables(address: &str, bypassed: &str) -> Environment {
    let lower = PROXY_VARIABLES.map(|name| (name, address)).into_iter().chain([("no_proxy", bypassed)]);
    lower.flat_map(|(name, value)| [(name.to_owned(), value), (name.to_ascii_uppercase(), value)]).collect()
}
