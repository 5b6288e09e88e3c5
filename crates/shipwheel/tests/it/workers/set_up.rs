//! What a run says when there is nobody to do it, and how the server is reached.

use std::process::Command;

use shipwheel_testkit::network::TEMPORAL;
use shipwheel_testkit::tools::require;

use super::cluster::Cluster;
use crate::world::{Running, wait_until};

/// Passes gRPC on to the server, from clients that have the key and a certificate.
const GATEWAY: &str = r#"
    const http2 = require("http2"), read = require("fs").readFileSync;
    const tls = { key: read("server.key"), cert: read("server.pem"), ca: read("ca.pem"), requestCert: true };
    const upstream = http2.connect("http://127.0.0.1:7233");
    http2.createSecureServer(tls).on("stream", (stream, headers) => {
        stream.on("error", () => {});
        if (headers.authorization !== "Bearer made-up-key") {
            const refusal = { "content-type": "application/grpc", "grpc-status": 16, "grpc-message": "wrong key" };
            return stream.respond(refusal, { endStream: true });
        }
        const call = upstream.request({ ...headers, ":scheme": "http" }).on("error", () => {});
        let trailers = {};
        call.on("trailers", (found) => (trailers = found)).on("response", (found) => {
            const isOver = "grpc-status" in found;
            if (stream.destroyed) return;
            stream.respond(found, { endStream: isOver, waitForTrailers: !isOver });
            if (!isOver) call.pipe(stream.on("wantTrailers", () => stream.sendTrailers(trailers)));
        });
        stream.on("close", () => call.close()).pipe(call);
    }).listen(7443, () => console.error("listening"));
"#;
const CERTIFICATES: &str = "
    key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
    openssl req -x509 $key -keyout ca.key -out ca.pem -subj /CN=authority
    for name in server client; do
        openssl req -x509 $key -keyout $name.key -out $name.pem -subj /CN=$name -CA ca.pem -CAkey ca.key \
            -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:10.7.0.1
    done";

#[test]
fn with_no_worker_of_this_version_or_no_server_nothing_is_spent() {
    let Some(mut cluster) = Cluster::new("") else { return };
    let (world, machine) = (cluster.world.issue(1, "Do it."), cluster.machine(1));
    world.run(&["loop"]).exits(2).says("no worker is there").says(&format!("shipwheel worker --temporal {TEMPORAL}"));

    // The server goes on listing a worker that has died.
    drop(cluster.start(&mut cluster.worker(&machine)));
    world.run(&["loop"]).exits(2).says("no worker is there");

    let (ours, theirs) = (env!("CARGO_PKG_VERSION"), env!("CARGO_PKG_VERSION").replace(char::is_numeric, "9"));
    let (binary, other) = (env!("CARGO_BIN_EXE_shipwheel"), machine.home.join("shipwheel"));
    world.sh(&format!(
        r"perl -pe 's/shipwheel-\Q{ours}\E/shipwheel-{theirs}/g' {binary} >{other:?}; chmod +x {other:?}"
    ));
    let worker = cluster.start(cluster.on(&machine, other.to_str().unwrap()).args(["worker", "--temporal", TEMPORAL]));
    let mismatch = format!("worker {} runs shipwheel-{theirs}, and this is shipwheel-{ours}", worker.name);
    wait_until(|| world.run(&["loop"]).exits(2).stderr.contains(&mismatch));
    assert_eq!(cluster.refs_in_depot(), "");

    cluster.hub.kill_temporal();
    cluster.world.run(&["loop"]).exits(2).says(&format!("Temporal server at {TEMPORAL}"));
    Running::start(&mut cluster.worker(&machine)).finish().exits(2).says(&format!("Temporal server at {TEMPORAL}"));
    assert!(cluster.world.calls().is_empty());
}

#[test]
fn tls_and_the_api_key_come_from_temporals_own_variables() {
    let (Some(node), Some(_)) = (require("node"), require("openssl")) else { return };
    let Some(mut cluster) = Cluster::new(r#"dev() { env >"$LOG/env"; work; finished; }"#) else { return };
    let folder = cluster.world.root.path().to_owned();
    cluster.world.sh(&format!("cd ..\n{CERTIFICATES}"));
    let gateway = Running::start(Command::new(node).args(["-e", GATEWAY]).current_dir(&folder).env_clear());
    wait_until(|| gateway.has_said("listening"));
    let variables = |key: &str| {
        let files = [("SERVER_CA_CERT", "ca.pem"), ("CLIENT_CERT", "client.pem"), ("CLIENT_KEY", "client.key")];
        let files =
            files.map(|(what, file)| (format!("TEMPORAL_TLS_{what}_PATH"), folder.join(file).display().to_string()));
        [&files[..], &[("TEMPORAL_API_KEY".into(), key.into())]].concat()
    };
    let machine = cluster.machine(1);
    let mut worker = cluster.on(&machine, env!("CARGO_BIN_EXE_shipwheel"));
    let _worker = cluster.start(worker.args(["worker", "--temporal", "10.7.0.1:7443"]).envs(variables("made-up-key")));
    cluster.edit_config(|config| config.replace(":7233", ":7443"));

    cluster.world.env = variables("another-key");
    cluster.world.issue(1, "Do it.").run(&["loop"]).exits(2).says("wrong key");
    cluster.world.env = variables("made-up-key");
    cluster.world.run(&["loop"]).exits(0);
    assert_eq!(cluster.world.landed(), ["1"]);
    assert!(cluster.world.logged("env").contains("PATH=") && !cluster.world.logged("env").contains("made-up-key"));
}
