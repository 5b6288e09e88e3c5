//! Which hosts a step may reach. These rules make no connection.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::str::FromStr;

use url::{Host, Url};

/// Cloud metadata services that are not at a link-local address.
const METADATA: [IpAddr; 5] = [
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V4(Ipv4Addr::new(168, 63, 129, 16)),
    IpAddr::V4(Ipv4Addr::new(192, 0, 0, 192)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
    IpAddr::V6(Ipv6Addr::new(0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254)),
];
const NAT64_PREFIX: [u16; 6] = [0x64, 0xff9b, 0, 0, 0, 0];

/// Where a connection is to go.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Target {
    pub host: Host,
    pub port: u16,
}

impl Target {
    /// Reads `HOST:PORT`.
    pub fn parse(text: &str) -> Option<Target> {
        let (host, port) = text.rsplit_once(':')?;
        Some(Target { host: parse_host(host)?, port: port.parse().ok()? })
    }

    pub fn of(url: &Url) -> Option<Target> {
        Some(Target { host: parse_host(url.host_str()?)?, port: url.port_or_known_default()? })
    }

    pub fn localhost(port: u16) -> Target {
        Target { host: Host::Domain("localhost".into()), port }
    }

    /// The address, if it is known without asking a name server.
    pub fn ip(&self) -> Option<IpAddr> {
        match &self.host {
            Host::Ipv4(ip) => Some((*ip).into()),
            Host::Ipv6(ip) => Some((*ip).into()),
            Host::Domain(name) => (name.rsplit('.').next() == Some("localhost")).then_some(Ipv4Addr::LOCALHOST.into()),
        }
    }

    /// As `sandbox.hosts` would have it.
    pub fn entry(&self) -> String {
        if [80, 443].contains(&self.port) { self.host.to_string() } else { self.to_string() }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// An entry of `hosts`: `example.com`, `*.example.com` or `*`, on any port or on the one that follows a colon.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostPattern {
    names: Names,
    port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Names {
    Any,
    /// With its leading dot.
    Below(String),
    One(Host),
}

#[derive(Debug, thiserror::Error)]
#[error("each entry must be a host's name, with a port or without, and not a whole address")]
pub struct NotAHost;

impl FromStr for HostPattern {
    type Err = NotAHost;

    fn from_str(text: &str) -> Result<Self, NotAHost> {
        let (name, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((name, port)) => (name, Some(port.parse().ok().filter(|port| *port > 0).ok_or(NotAHost)?)),
            None => (text, None),
        };
        let names = match name.strip_prefix("*.") {
            _ if name == "*" => Names::Any,
            Some(parent) => Names::Below(format!(".{}", parse_host(parent).ok_or(NotAHost)?)),
            None => Names::One(parse_host(name).ok_or(NotAHost)?),
        };
        Ok(HostPattern { names, port })
    }
}

impl From<Target> for HostPattern {
    fn from(target: Target) -> Self {
        HostPattern { names: Names::One(target.host), port: Some(target.port) }
    }
}

impl HostPattern {
    pub(crate) fn matches(&self, target: &Target) -> bool {
        let has_name = match (&self.names, &target.host) {
            (Names::Any, _) => true,
            (Names::Below(parent), Host::Domain(name)) => name.ends_with(parent),
            (Names::Below(_), _) => false,
            (Names::One(host), other) => host == other,
        };
        has_name && self.port.is_none_or(|port| port == target.port)
    }

    /// Whether it matches, and not through a wildcard.
    pub(crate) fn names(&self, target: &Target) -> bool {
        matches!(self.names, Names::One(_)) && self.matches(target)
    }

    /// What it names outright. Without a port, that is the web's two.
    pub(crate) fn targets(&self) -> Vec<Target> {
        let Names::One(host) = &self.names else { return Vec::new() };
        let ports = self.port.map_or(vec![80, 443], |port| vec![port]);
        ports.into_iter().map(|port| Target { host: host.clone(), port }).collect()
    }
}

/// The addresses that may be dialled, out of those that a name has. Only the user can name a host on this machine.
pub(crate) fn dialable(mut addresses: Vec<SocketAddr>, is_named_by_user: bool) -> Vec<SocketAddr> {
    addresses.retain(|address| is_named_by_user || !is_local(address.ip()));
    addresses
}

/// Whether an address leads to this machine, to its link or to a cloud's metadata service.
pub(crate) fn is_local(ip: IpAddr) -> bool {
    METADATA.contains(&ip)
        || match ip {
            IpAddr::V4(ip) => {
                ip.is_loopback() || ip.is_link_local() || ip.is_multicast() || ip.is_broadcast() || ip.octets()[0] == 0
            }
            IpAddr::V6(ip) => {
                let translated = ip.segments().starts_with(&NAT64_PREFIX).then(|| (ip.to_bits() as u32).into());
                let inner: Option<Ipv4Addr> = ip.to_ipv4().or(translated);
                ip.is_unicast_link_local() || ip.is_multicast() || inner.is_some_and(|inner| is_local(inner.into()))
            }
        }
}

/// Every spelling of one host, such as `0x7f.1` or `Example.COM.`, gives the same value.
fn parse_host(text: &str) -> Option<Host> {
    let is_plain = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let host = Host::parse(text.strip_suffix('.').unwrap_or(text)).ok()?;
    (!matches!(&host, Host::Domain(name) if !is_plain(name))).then_some(host)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn addresses(hosts: &str) -> Vec<SocketAddr> {
        let address = |host| SocketAddr::new(Target::parse(&format!("{host}:80")).unwrap().ip().unwrap(), 80);
        hosts.split_whitespace().map(address).collect()
    }

    #[test]
    fn loopback_link_local_and_metadata_addresses_are_dropped_unless_the_user_named_the_host() {
        let local = addresses(
            "127.0.0.1 127.8.8.8 0x7f.1 2130706433 0.0.0.0 localhost app.localhost. [::1] [::] [::ffff:127.0.0.1] \
             169.254.169.254 [::ffff:169.254.169.254] [64:ff9b::a9fe:a9fe] [fe80::1] [fd00:ec2::254] 100.100.100.200",
        );
        let others = addresses("192.0.2.1 10.1.2.3 [2001:db8::1]");
        let all = [local, others.clone()].concat();
        assert_eq!(dialable(all.clone(), false), others);
        assert_eq!(dialable(all.clone(), true), all);
    }

    #[test]
    fn a_pattern_matches_whole_names_and_a_wildcard_names_nothing() {
        for (pattern, target, matches, names) in [
            ("Example.com", "example.COM.:8443", true, true),
            ("example.com", "evil-example.com:443", false, false),
            ("example.com", "example.com.evil.test:443", false, false),
            ("example.com:443", "example.com:22", false, false),
            ("*.example.com", "a.b.example.com:443", true, false),
            ("*.example.com", "aexample.com:443", false, false),
            ("*", "127.0.0.1:80", true, false),
            ("[::1]", "[::1]:80", true, true),
        ] {
            let parsed: HostPattern = pattern.parse().unwrap();
            let target = Target::parse(target).unwrap();
            assert_eq!((parsed.matches(&target), parsed.names(&target)), (matches, names), "{pattern} {target}");
        }
        for bad in ["", "https://example.com", "example.com/path", "a b", "example.com:0", "ex*.com", "me@example.com"]
        {
            assert!(bad.parse::<HostPattern>().is_err(), "{bad}");
        }
    }
}
