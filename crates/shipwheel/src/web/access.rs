//! Who may see the page: the browser that first opened the printed address, unless another site is making it ask.
//!
//! Other programs can read that address from the browser's command line, so it works once. The browser gets two
//! secrets for it and needs both: one in its links, which stay in its history, and one in a cookie, which it also
//! sends to every other server on this host.

use std::sync::{Mutex, MutexGuard, PoisonError};

use shipwheel_agents::{is_from_a_step, random_key};
use shipwheel_engine::{Error, Result};
use subtle::ConstantTimeEq;

use super::address::Address;

pub struct Access {
    /// What the printed address carries, until it is used.
    ticket: Mutex<Option<String>>,
    token: String,
    /// As `name=value`.
    cookie: String,
    port: u16,
    /// How a browser names this server. The first is the one that we print.
    hosts: [String; 2],
}

/// What a request says about where it comes from. Each list has every header of that name.
pub struct Caller<'a> {
    pub hosts: Vec<&'a str>,
    /// A client that is no browser sends none.
    pub origins: Vec<&'a str>,
    pub cookies: Vec<&'a str>,
    pub port: Option<u16>,
}

pub enum Admission {
    Known,
    /// It brought the ticket, and is to be sent on to `location` with this cookie.
    New {
        location: String,
        set_cookie: String,
    },
}

#[derive(Debug, PartialEq, Eq)]
pub enum Denial {
    Host,
    Origin,
    Token,
}

impl Access {
    pub fn new(port: u16) -> Result<Self> {
        let suffix = if port == 80 { String::new() } else { format!(":{port}") };
        let hosts = ["127.0.0.1", "localhost"].map(|name| format!("{name}{suffix}"));
        let cookie = format!("shipwheel-{port}={}", secret()?);
        Ok(Self { ticket: Mutex::new(None), token: secret()?, cookie, port, hosts })
    }

    /// An address that works once. It takes the place of any earlier one.
    pub fn invite(&self) -> Result<String> {
        Ok(format!("http://{}/?token={}", self.hosts[0], self.ticket().insert(secret()?)))
    }

    pub fn has_open_invitation(&self) -> bool {
        self.ticket().is_some()
    }

    pub fn admit(&self, caller: &Caller, address: &Address) -> Result<Admission, Denial> {
        let host = match caller.hosts[..] {
            [host] => self.hosts.iter().find(|ours| ours.eq_ignore_ascii_case(host)).ok_or(Denial::Host)?,
            _ => return Err(Denial::Host),
        };
        if caller.origins.iter().any(|origin| origin.strip_prefix("http://") != Some(host)) {
            return Err(Denial::Origin);
        }
        let mut cookies = caller.cookies.iter().flat_map(|header| header.split(';'));
        if is_same(address.token(), &self.token) && cookies.any(|cookie| is_same(cookie.trim(), &self.cookie)) {
            return Ok(Admission::Known);
        }
        // Where steps share our loopback, one could be quicker than the browser.
        let is_a_step = || caller.port.is_none_or(|port| is_from_a_step(port, self.port));
        let may_enter = |ticket: &mut String| address.path == "/" && is_same(address.token(), ticket) && !is_a_step();
        self.ticket().take_if(may_enter).ok_or(Denial::Token)?;
        let set_cookie = format!("{}; HttpOnly; SameSite=Lax; Path=/", self.cookie);
        Ok(Admission::New { location: format!("/?token={}", self.token), set_cookie })
    }

    fn ticket(&self) -> MutexGuard<'_, Option<String>> {
        self.ticket.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn secret() -> Result<String> {
    random_key().map_err(|cause| Error::refused(format!("cannot make a random token: {cause}"), "run this again"))
}

fn is_same(given: &str, secret: &str) -> bool {
    given.as_bytes().ct_eq(secret.as_bytes()).into()
}

impl Denial {
    pub fn explanation(&self) -> &'static str {
        match self {
            Self::Host => "This page answers only at 127.0.0.1 or localhost, on the port that `shipwheel ui` printed.",
            Self::Origin => "This page takes no requests from other sites.",
            Self::Token => {
                "An address works once, in a browser that takes cookies. Open the last one that `shipwheel ui` printed, \
                 or start it again."
            }
        }
    }
}
