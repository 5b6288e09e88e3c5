//! Every server here is on loopback. Other hosts exist only behind a stand-in for the user's own proxy.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use shipwheel_agents::{Backend, End, JobKind, lines_allowing};

use crate::world::{SYSTEMS, WITHOUT_NAMESPACES, World, shell, wait_until};

/// Answers every request, also through a tunnel, and so can be a server or a proxy.
pub struct Server {
    pub port: u16,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Server {
    pub fn start() -> Server {
        Server::answering(|_| b"served".into())
    }

    /// `body` is given the first line of a request.
    fn answering(body: impl Fn(&str) -> Vec<u8> + Send + Sync + 'static) -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Server { port: listener.local_addr().unwrap().port(), heads: Arc::default() };
        let heads = Arc::clone(&server.heads);
        let serve = Arc::new(move |mut client: TcpStream| {
            let mut reader = BufReader::new(client.try_clone()?);
            loop {
                let lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                let head: Vec<_> = lines.collect();
                let Some(first) = head.first() else { return std::io::Result::Ok(()) };
                heads.lock().unwrap().push(head.join("\n"));
                let body = if first.starts_with("CONNECT") { Vec::new() } else { body(first) };
                client.write_all(format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len()).as_bytes())?;
                client.write_all(&body)?;
            }
        });
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let serve = Arc::clone(&serve);
                thread::spawn(move || serve(client));
            }
        });
        server
    }

    /// As the user's proxy, which needs a login.
    pub fn in_front_of(self, world: &mut World) -> Server {
        let address = format!("http://me:made-up-proxy-1@127.0.0.1:{}", self.port);
        world.env.extend([("HTTP_PROXY", &address), ("https_proxy", &address)]);
        self
    }

    pub fn seen(&self) -> String {
        self.heads.lock().unwrap().join("\n\n")
    }
}

/// A server on port 3000 that answers `name`, until the step ends.
pub fn serving(name: &str) -> String {
    format!(
        r#"perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1:3000", Listen => 9, ReuseAddr => 1) or die "$@\n";
        if ($pid = fork) {{ open F, ">server.pid"; print F $pid; exit }} close STDOUT; close STDERR;
        while ($c = $s->accept) {{ while (<$c>) {{ last if /^\r$/ }} print $c "HTTP/1.0 200 OK\r\n\r\n{name}"; close $c }}'"#
    )
}

#[test]
fn only_allowed_hosts_are_reached_and_the_login_of_the_users_proxy_stays_outside() {
    for layers in [SYSTEMS[0], WITHOUT_NAMESPACES] {
        let mut world = World::on(layers);
        let proxy = Server::start().in_front_of(&mut world);
        let script = "curl -fsS http://api.example.com/a && curl -fsS --proxytunnel http://api.example.com/b";
        assert_eq!(world.lines_to_allow(script), "[sandbox]\nhosts = [\"api.example.com\"]\n");
        assert_eq!(proxy.seen(), "");

        world.sandbox.hosts = vec!["api.example.com".into()];
        assert_eq!(world.output(&format!("{script}; ! env | grep made-up")), "servedserved");
        assert_eq!(proxy.seen().matches("Proxy-Authorization: Basic bWU6bWFkZS11cC1wcm94eS0x").count(), 2);
        assert_ne!(world.check("curl -fsS --proxytunnel http://other.example.com").end, End::Success);
        assert!(!proxy.seen().contains("other"));
    }
}

#[test]
fn a_second_request_cannot_ride_on_an_allowed_connection() {
    let mut world = World::new();
    let proxy = Server::start().in_front_of(&mut world);
    world.sandbox.hosts = vec!["a.example".into()];
    world.output(
        r#"perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(substr $ENV{http_proxy}, 7);
        print $s "GET http://$_.example/ HTTP/1.1\r\n\r\n" for qw(a b); read $s, $reply, 20; sleep 1'"#,
    );
    assert!(proxy.seen().contains("a.example") && !proxy.seen().contains("b.example"), "{}", proxy.seen());
}

#[test]
fn the_hosts_that_the_base_reaches_are_announced_and_remembered() {
    let mut world = World::new();
    let _proxy = Server::start().in_front_of(&mut world);
    let script = "curl -fsS http://files.example.com";
    let host = world.host();
    for kind in [JobKind::Check, JobKind::AgentSetup, JobKind::Hook] {
        assert_ne!(world.run(&host, kind, script).end, End::Success);
    }
    assert_eq!(world.ask_script(script).refused[0].key, "agents.mine.hosts");
    assert_eq!(world.run(&host, JobKind::Base, script).learned_hosts, ["files.example.com"]);
    assert!(world.run(&host, JobKind::Base, script).learned_hosts.is_empty());
    assert_eq!(world.output(script), "served");
}

#[cfg(target_os = "linux")]
#[test]
fn the_users_own_server_is_reached_only_through_a_port_that_they_name() {
    let mut world = World::new();
    let server = Server::start();
    let port = server.port;
    let script = format!("curl -fsS http://localhost:{port} && curl -fsS http://127.0.0.1:{port}");
    assert_eq!(world.lines_to_allow(&script), format!("[sandbox]\nports = [{port}]\n"));
    world.sandbox.hosts = vec!["*".into()];
    let through_the_proxy = format!("curl -fsS --noproxy '' http://127.0.0.1:{port}");
    assert_ne!(world.run(&world.host(), JobKind::Base, &through_the_proxy).end, End::Success);
    assert_eq!(server.seen(), "");
    world.sandbox.ports = vec![port];
    assert_eq!(world.output(&script), "servedserved");
}

#[cfg(target_os = "linux")]
#[test]
fn a_program_that_knows_no_proxy_reaches_a_host_that_is_named_and_no_other() {
    let mut world = World::new();
    let proxy = Server::start().in_front_of(&mut world);
    let script = "curl -fsS --noproxy '*' http://db.example.com:5432";
    assert!(world.lines_to_allow(script).contains("db.example.com"));
    world.sandbox.hosts = vec!["db.example.com:5432".into(), "192.0.2.7:5432".into()];
    assert_eq!(world.output(&format!("{script} && curl -fsS --noproxy '*' http://192.0.2.7:5432")), "servedserved");
    assert!(proxy.seen().contains("CONNECT db.example.com:5432"));
}

#[test]
fn a_socks_proxy_of_the_users_is_used() {
    let mut world = World::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    world.env.set("ALL_PROXY", format!("socks5h://me:pw@{}", listener.local_addr().unwrap()));
    world.sandbox.hosts = vec!["a.example".into()];
    let dialogue: [(&[u8], &[u8]); 4] = [
        (b"\x05\x02\x00\x02", b"\x05\x02"),
        (b"\x01\x02me\x02pw", b"\x01\x00"),
        (b"\x05\x01\x00\x03\x09a.example\x00\x50", b"\x05\x00\x00\x01\0\0\0\0\0\0"),
        (b"GET /", b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nserved"),
    ];
    thread::spawn(move || {
        let (mut client, _) = listener.accept().unwrap();
        for (expected, reply) in dialogue {
            let mut heard = vec![0; expected.len()];
            client.read_exact(&mut heard).unwrap();
            assert_eq!(heard, expected);
            client.write_all(reply).unwrap();
        }
        client.read_to_end(&mut Vec::new())
    });
    assert_eq!(world.output("curl -fsS http://a.example"), "served");
}

/// An npm registry with any package, whose files are on the host that `files` gives.
fn registry(world: &World, files: impl Fn(&str) -> String + Send + Sync + 'static) -> Server {
    world.output(
        r#"mkdir package; echo '{"name": "a", "version": "1.0.0"}' >package/package.json; tar czf a.tgz package"#,
    );
    let archive = std::fs::read(world.cwd.join("a.tgz")).unwrap();
    world.write(world.cwd.join("package.json"), "{}");
    Server::answering(move |request| {
        let name = request.split(' ').nth(1).unwrap().rsplit('/').next().unwrap();
        let version = serde_json::json!({"name": name, "version": "1.0.0", "dist": {"tarball": files(name)}});
        let index = serde_json::json!({"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}});
        if name.ends_with(".tgz") { archive.clone() } else { index.to_string().into() }
    })
}

const INSTALL: &str = "npm install --no-audit --no-update-notifier --fetch-retries=0 a && test -d node_modules/a";

#[test]
fn npm_gets_a_first_dependency_from_a_mirror_on_this_machine_without_its_token() {
    let world = World::new();
    let port = Arc::new(std::sync::OnceLock::new());
    let own_port = Arc::clone(&port);
    let mirror = registry(&world, move |name| format!("http://127.0.0.1:{}/{name}.tgz", own_port.wait()));
    let address = format!("//127.0.0.1:{}/", port.get_or_init(|| mirror.port));
    world.write("home/.npmrc", format!("registry=http:{address}\n{address}:_authToken=made-up\n"));
    world.output(INSTALL);
    assert!(mirror.seen().contains("/a.tgz") && !mirror.seen().contains("made-up"), "{}", mirror.seen());
}

#[test]
fn npm_gets_a_first_dependency_from_hosts_that_only_npm_and_its_registry_know() {
    let mut world = World::new();
    let proxy = registry(&world, |name| format!("http://files.example.com/{name}.tgz")).in_front_of(&mut world);
    // We do not read npm's global settings, so to us this is like the registry that is built into it.
    let settings = world.write("tools/npmrc", "registry=http://index.example.com/");
    world.env.set("NPM_CONFIG_GLOBALCONFIG", &settings);
    world.sandbox.readable = vec![settings];

    let ran = world.check("curl -fsS http://other.example.com");
    assert_eq!(lines_allowing(&ran.refused), "[sandbox]\nhosts = [\"other.example.com\"]\n");
    assert_eq!(proxy.seen(), "");
    world.output(INSTALL);
    assert!(world.host().learned_hosts().contains("files.example.com"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_check_is_never_judged_by_the_server_of_another_step() {
    for layers in [SYSTEMS[0], WITHOUT_NAMESPACES] {
        let (world, mut neighbour) = (World::on(layers), World::new());
        let host = world.host();
        neighbour.cwd = world.path("pool/two");
        let stay = format!("{}; touch ready; until [ -e leave ]; do sleep 0.02; done", serving("neighbour"));
        let ask = "curl -fsS http://127.0.0.1:3000";
        for (script, expected) in [(format!("{} && {ask}", serving("own")), Some("own")), (ask.into(), None)] {
            let script = format!("trap 'touch tried' EXIT; {script}");
            let ran = thread::scope(|scope| {
                scope.spawn(|| neighbour.ask_on(&host, Backend::Command { argv: shell(&stay), env: Vec::new() }));
                wait_until("the neighbour listens", || neighbour.cwd.join("ready").exists());
                let check = scope.spawn(|| world.run(&host, JobKind::Check, &script));
                wait_until("the check has been tried", || world.cwd.join("tried").exists());
                neighbour.write(neighbour.cwd.join("leave"), "");
                check.join().unwrap()
            });
            assert_eq!(
                (ran.end == End::Success).then_some(ran.output.as_str()),
                expected,
                "{layers:?}: {}",
                ran.output
            );
            for file in [neighbour.cwd.join("ready"), neighbour.cwd.join("leave"), world.cwd.join("tried")] {
                std::fs::remove_file(file).unwrap();
            }
        }
    }
}
