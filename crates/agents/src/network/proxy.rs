//! Carries one connection out of a step: an HTTP proxy request, or a port that is forwarded.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::thread;

use url::{Position, Url};

use super::filter::{Filter, Permit};
use super::hosts::{Target, dialable};
use super::upstream::{self, Upstream};

/// These concern the connection to us, and not the request.
const HOP_HEADERS: [&str; 4] = ["connection", "keep-alive", "proxy-authorization", "proxy-connection"];

/// What listens at an address in the step's network.
#[derive(Clone)]
pub(super) enum Service {
    Proxy,
    /// A proxy to anywhere, for an agent's own program. Its commands do not have this login.
    OpenProxy {
        login: String,
    },
    Forward(Target),
}

enum Failure {
    Refused(Target),
    NoLogin,
    NotHttp,
    Unreachable(io::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Failure::Unreachable(error)
    }
}

/// The other end of a connection, and how many more bytes the client may send to it.
pub(super) struct Route {
    pub server: Arc<TcpStream>,
    limit: u64,
}

pub(super) struct Proxy {
    pub filter: Filter,
    pub upstream: Arc<Upstream>,
}

impl Proxy {
    /// `None` once the client has been told why not.
    pub fn route(&self, mut client: &TcpStream, service: &Service) -> Option<Route> {
        let routed = match service {
            Service::Forward(target) => return self.connect(target, Permit::Named).ok().map(Route::whole),
            Service::Proxy => self.answer(client, None),
            Service::OpenProxy { login } => self.answer(client, Some(login)),
        };
        let (status, reason) = match routed {
            Ok(route) => return Some(route),
            Err(Failure::Refused(target)) => {
                self.filter.note_refused(&target);
                (403, format!("Shipwheel's sandbox does not allow {}", target.entry()))
            }
            Err(Failure::NoLogin) => (407, "This proxy is not for commands".into()),
            Err(Failure::NotHttp) => (400, "Shipwheel's proxy cannot carry this request".into()),
            Err(Failure::Unreachable(error)) => (502, format!("Shipwheel's proxy could not connect: {error}")),
        };
        // Many tools show only the status line.
        let length = reason.len() + 1;
        let reply =
            format!("HTTP/1.1 {status} {reason}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{reason}\n");
        // A client that has gone away needs no answer.
        let _ = client.write_all(reply.as_bytes());
        None
    }

    fn answer(&self, mut client: &TcpStream, login: Option<&str>) -> Result<Route, Failure> {
        let head = upstream::read_head(&mut client)?;
        let mut headers = [httparse::EMPTY_HEADER; 128];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(&head).or(Err(Failure::NotHttp))?;
        let (method, address) = request.method.zip(request.path).ok_or(Failure::NotHttp)?;
        let permit = |target: &Target| match login {
            None => self.filter.permit(target).ok_or_else(|| Failure::Refused(target.clone())),
            Some(login) if header(&request, "proxy-authorization") == Some(&upstream::basic(login)) => {
                Ok(Permit::Named)
            }
            Some(_) => Err(Failure::NoLogin),
        };
        if method == "CONNECT" {
            let target = Target::parse(address).ok_or(Failure::NotHttp)?;
            let server = self.connect(&target, permit(&target)?)?;
            client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?;
            return Ok(Route::whole(server));
        }
        let url = Url::parse(address).ok().filter(|url| url.scheme() == "http").ok_or(Failure::NotHttp)?;
        let target = Target::of(&url).ok_or(Failure::NotHttp)?;
        self.pass_on(&request, &url, &target, permit(&target)?)
    }

    /// Sends the head of a plain HTTP request.
    fn pass_on(
        &self,
        request: &httparse::Request,
        url: &Url,
        target: &Target,
        permit: Permit,
    ) -> Result<Route, Failure> {
        let method = request.method.unwrap_or_default();
        let path = &url[Position::BeforePath..Position::AfterQuery];
        let (route, mut head) = match self.upstream.proxy_for(target, false) {
            Some(proxy) if !upstream::is_socks(proxy) => {
                // The user's proxy would serve a second request on this connection, for any host.
                let limit = body_length(request).ok_or(Failure::NotHttp)?;
                self.filter.note_reached(target);
                let authority = &url[Position::BeforeHost..Position::AfterPort];
                let start = format!("{method} http://{authority}{path} HTTP/1.1\r\n{}", upstream::authorization(proxy));
                (Route { server: Arc::new(upstream::dial_proxy(proxy)?), limit }, start.into_bytes())
            }
            proxy => {
                let start = format!("{method} {path} HTTP/1.1\r\n");
                (Route::whole(self.connect_through(proxy, target, permit)?), start.into_bytes())
            }
        };
        for kept in
            request.headers.iter().filter(|one| !HOP_HEADERS.iter().any(|hop| one.name.eq_ignore_ascii_case(hop)))
        {
            head.extend([kept.name.as_bytes(), b": ", kept.value, b"\r\n"].concat());
        }
        head.extend(b"Connection: close\r\n\r\n");
        (&*route.server).write_all(&head)?;
        Ok(route)
    }

    fn connect(&self, target: &Target, permit: Permit) -> Result<TcpStream, Failure> {
        self.connect_through(self.upstream.proxy_for(target, true), target, permit)
    }

    /// The name is resolved once, and the addresses that were judged are those that are dialled.
    fn connect_through(&self, proxy: Option<&Url>, target: &Target, permit: Permit) -> Result<TcpStream, Failure> {
        if let Some(proxy) = proxy {
            self.filter.note_reached(target);
            return Ok(upstream::tunnel(proxy, target)?);
        }
        let addresses = dialable(upstream::resolve(target)?, permit == Permit::Named);
        if addresses.is_empty() {
            return Err(Failure::Refused(target.clone()));
        }
        self.filter.note_reached(target);
        Ok(upstream::dial(&addresses)?)
    }
}

impl Route {
    fn whole(server: TcpStream) -> Route {
        Route { server: Arc::new(server), limit: u64::MAX }
    }

    /// Copies both ways until both have ended. A broken connection is the concern of its two ends.
    pub fn carry(&self, client: &TcpStream) {
        let copy = |source: &TcpStream, mut sink: &TcpStream, limit: u64| {
            let _ = sink.set_nodelay(true);
            let _ = match io::copy(&mut source.take(limit), &mut sink) {
                Ok(copied) if copied == limit => Ok(()),
                Ok(_) => sink.shutdown(Shutdown::Write),
                Err(_) => sink.shutdown(Shutdown::Both),
            };
        };
        thread::scope(|scope| {
            if thread::Builder::new().spawn_scoped(scope, || copy(client, &self.server, self.limit)).is_ok() {
                copy(&self.server, client, u64::MAX);
            }
        });
    }
}

fn header<'a>(request: &'a httparse::Request, name: &str) -> Option<&'a str> {
    let found = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name))?;
    std::str::from_utf8(found.value).ok()
}

/// `None` unless the length is stated beyond doubt.
fn body_length(request: &httparse::Request) -> Option<u64> {
    let count = |name| request.headers.iter().filter(|header| header.name.eq_ignore_ascii_case(name)).count();
    match (count("transfer-encoding"), count("content-length")) {
        (0, 0) => Some(0),
        (0, 1) => header(request, "content-length")?.parse().ok(),
        _ => None,
    }
}
