//! Connections out of this machine, through the user's own proxy if they have one. Its login stays with the engine.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use url::Url;

use super::hosts::{HostPattern, Target, is_local};
use crate::Environment;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_HEAD_BYTES: usize = 64 * 1024;

#[derive(Default)]
pub(crate) struct Upstream {
    for_http: Option<Url>,
    for_tunnels: Option<Url>,
    bypassed: Vec<HostPattern>,
}

impl Upstream {
    /// `configured` is the proxy in the settings of the user's package managers.
    pub fn of(env: &Environment, configured: Option<&str>) -> Upstream {
        let variable = |name: &str| env.get(name).or(env.get(&name.to_ascii_uppercase()));
        let proxy = |name: &str| {
            let address = variable(name).or(variable("all_proxy")).or(configured)?;
            Url::parse(&if address.contains("://") { address.into() } else { format!("http://{address}") }).ok()
        };
        let names = variable("no_proxy").unwrap_or_default().split([',', ' ']);
        let patterns = names.flat_map(|name| {
            let parent = name.trim_start_matches("*.").trim_start_matches('.');
            [parent.parse(), format!("*.{parent}").parse()]
        });
        Upstream {
            for_http: proxy("http_proxy"),
            for_tunnels: proxy("https_proxy"),
            bypassed: patterns.flatten().collect(),
        }
    }

    pub fn proxy_for(&self, target: &Target, is_tunnel: bool) -> Option<&Url> {
        let is_direct = target.ip().is_some_and(is_local) || self.bypassed.iter().any(|name| name.matches(target));
        if is_tunnel { &self.for_tunnels } else { &self.for_http }.as_ref().filter(|_| !is_direct)
    }
}

pub(super) fn resolve(target: &Target) -> io::Result<Vec<SocketAddr>> {
    Ok(target.to_string().to_socket_addrs()?.collect())
}

pub(super) fn dial(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let mut failure = io::Error::other("it has no address");
    for address in addresses {
        match TcpStream::connect_timeout(address, TIMEOUT / addresses.len().min(4) as u32) {
            Ok(stream) => return Ok(stream),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

pub(super) fn is_socks(proxy: &Url) -> bool {
    proxy.scheme().starts_with("socks5")
}

pub(super) fn dial_proxy(proxy: &Url) -> io::Result<TcpStream> {
    if proxy.scheme() != "http" && !is_socks(proxy) {
        return Err(io::Error::other(format!("your proxy is {}://, and only http and socks5 work", proxy.scheme())));
    }
    dial(&proxy.socket_addrs(|| Some(1080))?)
}

/// A connection to `target` through `proxy`, which resolves the name.
pub(super) fn tunnel(proxy: &Url, target: &Target) -> io::Result<TcpStream> {
    let mut stream = dial_proxy(proxy)?;
    stream.set_read_timeout(Some(TIMEOUT))?;
    if is_socks(proxy) {
        socks_connect(&mut stream, proxy, target)?;
    } else {
        let request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{}\r\n", authorization(proxy));
        stream.write_all(request.as_bytes())?;
        let head = String::from_utf8_lossy(&read_head(&mut stream)?).into_owned();
        let status = head.lines().next().unwrap_or_default();
        if !status.split(' ').nth(1).is_some_and(|code| code.starts_with('2')) {
            return Err(io::Error::other(format!("your proxy answered {status}")));
        }
    }
    stream.set_read_timeout(None)?;
    Ok(stream)
}

/// The header that logs in to `proxy`, with its line end, or nothing.
pub(super) fn authorization(proxy: &Url) -> String {
    let header = |(user, password)| format!("Proxy-Authorization: {}\r\n", basic(&format!("{user}:{password}")));
    login(proxy).map(header).unwrap_or_default()
}

pub(super) fn basic(login: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(login))
}

/// Reads the head of an HTTP message, and not a byte of what follows it.
pub(super) fn read_head(stream: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") && !head.ends_with(b"\n\n") {
        if head.len() > MAX_HEAD_BYTES {
            return Err(io::Error::other("the headers are too long"));
        }
        head.extend(read_bytes::<1>(stream)?);
    }
    Ok(head)
}

fn login(proxy: &Url) -> Option<(String, String)> {
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    (!proxy.username().is_empty()).then(|| (decoded(proxy.username()), decoded(proxy.password().unwrap_or_default())))
}

/// RFC 1928, with the login of RFC 1929.
fn socks_connect(stream: &mut TcpStream, proxy: &Url, target: &Target) -> io::Result<()> {
    const VERSION: u8 = 5;
    const NO_LOGIN: u8 = 0;
    const PASSWORD: u8 = 2;
    const CONNECT_BY_NAME: [u8; 4] = [VERSION, 1, 0, 3];
    let counted = |text: &str| [&[text.len() as u8], text.as_bytes()].concat();
    let refused = || io::Error::other("your SOCKS proxy refused the connection");

    stream.write_all(&[VERSION, 2, NO_LOGIN, PASSWORD])?;
    match (read_bytes(stream)?, login(proxy)) {
        ([VERSION, NO_LOGIN], _) => {}
        ([VERSION, PASSWORD], Some((user, password))) => {
            stream.write_all(&[vec![1], counted(&user), counted(&password)].concat())?;
            let [_, 0] = read_bytes(stream)? else { return Err(refused()) };
        }
        _ => return Err(refused()),
    }
    let name = target.host.to_string();
    stream.write_all(
        &[&CONNECT_BY_NAME, &counted(name.trim_matches(['[', ']']))[..], &target.port.to_be_bytes()].concat(),
    )?;
    // The reply ends with an address of one of three kinds, and a port.
    let address_bytes = match read_bytes(stream)? {
        [VERSION, 0, _, 1] => 4,
        [VERSION, 0, _, 3] => read_bytes::<1>(stream)?[0].into(),
        [VERSION, 0, _, 4] => 16,
        _ => return Err(refused()),
    };
    stream.read_exact(&mut vec![0; address_bytes + 2])
}

fn read_bytes<const N: usize>(stream: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    stream.read_exact(&mut bytes).map(|()| bytes)
}
