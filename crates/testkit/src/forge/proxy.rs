//! A loopback proxy that records requests and can lose one, or its reply.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

pub enum Fault {
    /// The forge never sees the request.
    LoseRequest,
    /// The forge does the work, and the connection closes without an answer.
    LoseReply,
    /// The connection closes while the forge is at work, as soon as this is true.
    CutWhen(Box<dyn Fn() -> bool + Send>),
}

pub struct Proxy {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    requests: Vec<String>,
    /// How many API writes to let through first, and what to do to the next.
    fault: Option<(usize, Fault)>,
    /// How often each write has been sent, while each is to be lost twice.
    attempts: Option<BTreeMap<String, usize>>,
}

impl Proxy {
    pub(super) fn start(forge: SocketAddr) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { address: listener.local_addr().unwrap(), state: Arc::default() };
        let state = Arc::downgrade(&proxy.state);
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(state) = state.upgrade() else { break };
                // An error means that one side hung up, which the other side then sees.
                std::thread::spawn(move || relay(&client, forge, state).ok());
            }
        });
        proxy
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Lets `skip` writes to the API through, then does this to the next.
    pub fn fail_write(&self, skip: usize, fault: Fault) {
        self.state.lock().unwrap().fault = Some((skip, fault));
    }

    /// From now on each write, a push included, loses its request the first time and its reply the second.
    pub fn lose_each_write_twice(&self) {
        self.state.lock().unwrap().attempts = Some(BTreeMap::new());
    }

    pub fn writes_lost_twice(&self) -> Vec<String> {
        let attempts = self.state.lock().unwrap().attempts.clone().unwrap_or_default();
        attempts.into_iter().filter(|(_, sent)| *sent >= 2).map(|(write, _)| write).collect()
    }

    /// The requests since the last call, as `METHOD /path?query`.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.state = Arc::default();
        // Wakes the listener so that it ends. If this fails, it has ended already.
        TcpStream::connect(self.address).ok();
    }
}

impl State {
    fn record(&mut self, request: &str) -> Option<Fault> {
        self.requests.push(request.into());
        let is_api_write = !request.starts_with("GET ") && request.contains(" /api/");
        let is_push = request.ends_with("/git-receive-pack");
        if let Some(attempts) = self.attempts.as_mut().filter(|_| is_api_write || is_push) {
            let sent = attempts.entry(request.into()).or_default();
            *sent += 1;
            return [Fault::LoseRequest, Fault::LoseReply].into_iter().nth(*sent - 1);
        }
        if !is_api_write {
            return None;
        }
        match self.fault.take()? {
            (0, fault) => return Some(fault),
            (skip, fault) => self.fault = Some((skip - 1, fault)),
        }
        None
    }
}

/// Carries one request for each connection, so that every request's first line is seen.
fn relay(client: &TcpStream, forge: SocketAddr, state: Arc<Mutex<State>>) -> io::Result<()> {
    let mut from_client = BufReader::new(client.try_clone()?);
    let head = closing_head(&mut from_client)?;
    let Some((request, _)) = head.split_once(" HTTP/") else { return Ok(()) };
    let fault = state.lock().unwrap().record(request);
    drop(state);
    if let Some(Fault::LoseRequest) = fault {
        return client.shutdown(Shutdown::Both);
    }
    let forge = TcpStream::connect(forge)?;
    let mut to_forge = forge.try_clone()?;
    to_forge.write_all(head.as_bytes())?;
    std::thread::spawn(move || {
        // A client that is killed hangs up, and the forge has to notice.
        io::copy(&mut from_client, &mut to_forge).ok();
        to_forge.shutdown(Shutdown::Both)
    });
    let (mut from_forge, mut to_client) = (BufReader::new(&forge), client);
    match fault {
        Some(Fault::CutWhen(is_time)) => {
            let deadline = Instant::now() + Duration::from_secs(60);
            while !is_time() && Instant::now() < deadline {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
        Some(_) => drop(closing_head(&mut from_forge)?),
        None => {
            to_client.write_all(closing_head(&mut from_forge)?.as_bytes())?;
            io::copy(&mut from_forge, &mut to_client)?;
        }
    }
    client.shutdown(Shutdown::Both)
}

/// Reads the head of a message, and makes it say that the connection ends with this exchange.
fn closing_head(stream: &mut impl BufRead) -> io::Result<String> {
    let mut head = String::new();
    for line in stream.lines() {
        match line? {
            line if line.is_empty() => return Ok(head + "Connection: close\r\n\r\n"),
            line if line.to_ascii_lowercase().starts_with("connection:") => {}
            line => head += &(line + "\r\n"),
        }
    }
    Ok(head)
}
