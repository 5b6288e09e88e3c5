//! Starts `shipwheel ui`, and loads its pages as a browser would.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use ureq::Agent;

use crate::site::Site;

pub struct Browser {
    agent: Agent,
    origin: String,
    /// As `token=…`.
    token: String,
    cookie: String,
    _server: Server,
}

struct Server(Child);

impl Browser {
    /// Also gives the seconds until the address was printed.
    pub fn open(site: &Site) -> Result<(Self, f64)> {
        let started = Instant::now();
        let mut command = site.command(&site.shipwheel);
        let mut server = Server(command.arg("ui").stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?);
        let mut address = String::new();
        BufReader::new(server.0.stdout.as_mut().context("`ui` has no output")?).read_line(&mut address)?;
        let seconds = started.elapsed().as_secs_f64();

        let (origin, _) = address.split_once("/?").context("`ui` printed no address")?;
        let agent = Agent::config_builder().proxy(None).max_redirects(0).build().new_agent();
        let welcome = agent.get(address.trim()).call()?;
        let header = |name: &str| welcome.headers().get(name)?.to_str().ok();
        let (_, token) = header("Location").and_then(|target| target.split_once('?')).context("no token came")?;
        let (cookie, _) = header("Set-Cookie").and_then(|cookie| cookie.split_once(';')).context("no cookie came")?;
        Ok((
            Self { agent, origin: origin.into(), token: token.into(), cookie: cookie.into(), _server: server },
            seconds,
        ))
    }

    /// The seconds until the whole page has arrived.
    pub fn load(&self, target: &str) -> Result<f64> {
        let separator = if target.contains('?') { '&' } else { '?' };
        let request = self.agent.get(format!("{}{target}{separator}{}", self.origin, self.token));
        let started = Instant::now();
        let mut response = request.header("Cookie", &self.cookie).call().with_context(|| target.to_owned())?;
        let page = response.body_mut().read_to_string()?;
        let seconds = started.elapsed().as_secs_f64();
        ensure!(page.ends_with("</html>") && !page.contains(r#"role="alert""#), "{target} shows an error");
        Ok(seconds)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
