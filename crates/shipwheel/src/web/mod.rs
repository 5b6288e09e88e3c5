//! The web page: a view of the journal that is rendered here and served on loopback.

mod access;
mod actions;
mod address;
mod layers;
mod markdown;
mod pages;
mod patch;
mod reply;
mod routes;
mod spans;
mod story;
mod watch;

use std::io;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use shipwheel_agents::Cancel;
use shipwheel_engine::project::Project;
use shipwheel_engine::{Error, Result};
use tiny_http::Server;

use self::access::Access;
use self::routes::Routes;
use self::watch::Watch;

/// How soon an interrupt is noticed.
const POLL: Duration = Duration::from_millis(100);

pub struct Site {
    server: Server,
    routes: Arc<Routes>,
}

impl Site {
    pub fn open(project: Project, port: u16) -> Result<Self> {
        let cannot_listen = |cause: &dyn std::fmt::Display| {
            Error::refused(format!("cannot listen on port {port}: {cause}"), "leave out --port to get a free one")
        };
        let listener = listen(port).map_err(|cause| cannot_listen(&cause))?;
        let access = Access::new(listener.local_addr().map_err(|cause| cannot_listen(&cause))?.port())?;
        let watch = Mutex::new(Watch::new(project)?);
        let server = Server::from_listener(listener, None).map_err(|cause| cannot_listen(&cause))?;
        Ok(Self { server, routes: Arc::new(Routes { access, watch }) })
    }

    /// An address that works once.
    pub fn invite(&self) -> Result<String> {
        self.routes.access.invite()
    }

    /// `show_next` is given a new address whenever the last one has been used.
    pub fn serve(&self, until: &Cancel, show_next: Option<impl Fn(&str)>) -> Result<()> {
        let broken = |cause| Error::refused(format!("the page can take no more requests: {cause}"), "start it again");
        while !until.is_cancelled() {
            if let Some(show) = show_next.as_ref().filter(|_| !self.routes.access.has_open_invitation()) {
                show(&self.invite()?);
            }
            if let Some(request) = self.server.recv_timeout(POLL).map_err(broken)? {
                // A thread each, so that a client that stalls holds up nobody else.
                let routes = self.routes.clone();
                std::thread::Builder::new().spawn(move || routes.handle(request)).map_err(broken)?;
            }
        }
        Ok(())
    }
}

fn listen(port: u16) -> io::Result<TcpListener> {
    // The head and the body of a response are two writes, and the second would wait 40 ms for the first to be
    // acknowledged. Connections inherit this option, which the standard library sets only through a stream.
    let socket = TcpStream::from(OwnedFd::from(TcpListener::bind((Ipv4Addr::LOCALHOST, port))?));
    socket.set_nodelay(true)?;
    Ok(OwnedFd::from(socket).into())
}
