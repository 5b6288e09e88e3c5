//! Who may see the page: whoever has the token, unless another site is making their browser ask.

use shipwheel_engine::error::{Error, Result};
use subtle::ConstantTimeEq;

use super::address::Address;

pub struct Access {
    token: String,
    /// How a browser names this server. The first is the one that we print.
    hosts: [String; 2],
}

#[derive(Debug, PartialEq, Eq)]
pub enum Denial {
    Host,
    Origin,
    Token,
}

impl Access {
    pub fn new(port: u16) -> Result<Self> {
        let mut random = [0; 16];
        getrandom::fill(&mut random)
            .map_err(|cause| Error::refused(format!("cannot make a random token: {cause}"), "run this again"))?;
        let port = if port == 80 { String::new() } else { format!(":{port}") };
        let hosts = ["127.0.0.1", "localhost"].map(|name| format!("{name}{port}"));
        Ok(Self { token: format!("{:032x}", u128::from_be_bytes(random)), hosts })
    }

    pub fn url(&self) -> String {
        format!("http://{}/?token={}", self.hosts[0], self.token)
    }

    /// Takes every `Host` and `Origin` header of a request. A client that is no browser sends no `Origin`.
    pub fn admit(&self, hosts: &[&str], origins: &[&str], address: &Address) -> Result<(), Denial> {
        let host = match hosts {
            [host] => self.hosts.iter().find(|ours| ours.eq_ignore_ascii_case(host)).ok_or(Denial::Host)?,
            _ => return Err(Denial::Host),
        };
        if origins.iter().any(|origin| origin.strip_prefix("http://") != Some(host)) {
            return Err(Denial::Origin);
        }
        let has_token = address.token().as_bytes().ct_eq(self.token.as_bytes());
        if has_token.into() { Ok(()) } else { Err(Denial::Token) }
    }
}

impl Denial {
    pub fn explanation(&self) -> &'static str {
        match self {
            Self::Host => "This page answers only at 127.0.0.1 or localhost, on the port that `shipwheel ui` printed.",
            Self::Origin => "This page takes no requests from other sites.",
            Self::Token => "Open the whole address that `shipwheel ui` printed. Its token is new at every start.",
        }
    }
}
