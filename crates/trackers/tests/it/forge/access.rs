use std::io::Read;
use std::net::TcpListener;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};

use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_testkit::forge::{GitHub, Person, World};
use shipwheel_testkit::on_both_forges;
use shipwheel_trackers::forge::{Client, IssueState, Kind, Settings, TrackerUrl};

use super::{connect, settings};

on_both_forges!(the_preflight_names_what_is_wrong, git_pushes_with_the_token_in_its_environment_alone);

fn the_preflight_names_what_is_wrong(world: &dyn World) {
    let good = settings(world, Person::Writer);
    let client = Client::connect(&good).unwrap();
    assert_eq!((client.login(), client.default_branch()), (Some("writer"), "main"));

    let mut from_a_path = good.clone();
    from_a_path.origin = format!("/srv/{}.git", world.site().repository);
    from_a_path.url = Some(TrackerUrl::FromUser(world.site().url()));
    assert_eq!(Client::connect(&from_a_path).unwrap().remote().full_name(), world.site().repository);

    let (mut expired, mut misspelt) = (good.clone(), good);
    expired.env.values_mut().for_each(|token| *token = "an-expired-secret".into());
    misspelt.origin = misspelt.origin.replace("widgets", "gadgets");
    for (settings, class, cause) in [
        (expired, FailureClass::AuthFailure, "does not accept the token from G"),
        (settings(world, Person::Stranger), FailureClass::AuthFailure, "stranger cannot push"),
        (misspelt, FailureClass::Unknown, "has no repository acme/gadgets"),
    ] {
        let failure = Failure::from(Client::connect(&settings).err().unwrap());
        assert_eq!(failure.class, class, "{failure}");
        assert!(failure.message.contains(cause) && !failure.message.contains("secret"), "{failure}");
    }
}

fn git_pushes_with_the_token_in_its_environment_alone(world: &dyn World) {
    let (site, home) = (world.site(), tempfile::tempdir().unwrap());
    site.git(home.path(), &["clone", "--quiet", &site.remote_url(), "."]);
    site.git(home.path(), &["config", "credential.helper", "store"]);
    let push = |env: &[(String, String)]| {
        let mut git = Command::new("git");
        git.current_dir(&home).env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", home.path());
        git.env("GIT_TERMINAL_PROMPT", "0").envs(env.iter().cloned());
        git.args(["push", "origin", "HEAD:refs/heads/pushed"]).output().unwrap().status.success()
    };
    assert!(!push(&[]));
    assert!(push(connect(world).git_env()));
    assert_eq!(site.branches(), ["main", "pushed"]);
    assert!(!home.path().join(".git-credentials").exists());
}

#[test]
fn a_rate_limit_is_reported_with_its_wait_and_obeyed() {
    let github = GitHub::start();
    let client = connect(&github);
    github.limit_rate(900);
    let failure = Failure::from(client.issue_state(1).unwrap_err());
    assert_eq!((failure.class, failure.retry_after_ms), (FailureClass::RateLimit, Some(900_001)));
    github.site().proxy.take_requests();
    assert_eq!(Failure::from(client.issue_state(1).unwrap_err()).class, FailureClass::RateLimit);
    assert_eq!(github.site().proxy.take_requests(), [""; 0]);
}

#[test]
fn nothing_is_sent_after_the_last_request_of_the_hour() {
    let github = GitHub::start();
    let client = connect(&github);
    github.leave_requests(1);
    github.site().proxy.take_requests();
    assert_eq!(client.issue_state(1), Ok(IssueState::Missing));
    assert!(Failure::from(client.issue_state(1).unwrap_err()).retry_after_ms > Some(3_000_000));
    assert_eq!(github.site().proxy.take_requests().len(), 1);
}

#[test]
fn a_token_revoked_mid_run_is_an_auth_failure() {
    let github = GitHub::start();
    let client = connect(&github);
    github.revoke_owners_token();
    assert_eq!(Failure::from(client.close_issue(1).unwrap_err()).class, FailureClass::AuthFailure);
}

/// A proxy's address, and the first bytes of each connection to it. It lets nothing through.
fn listening_proxy() -> (String, Receiver<Vec<u8>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let (sender, heard) = mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut start = vec![0; 3];
            stream.read_exact(&mut start).unwrap();
            sender.send(start).unwrap();
        }
    });
    (address, heard)
}

#[test]
fn https_proxy_comes_before_a_socks_all_proxy_which_serves_alone() {
    let (http, heard_by_http) = listening_proxy();
    let (socks, heard_by_socks) = listening_proxy();
    let connect_with = |https_proxy: &str| {
        let env =
            [("GITEA_TOKEN", "made-up"), ("ALL_PROXY", &format!("socks5h://{socks}")), ("https_proxy", https_proxy)];
        let env = env.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let origin = "https://forge.invalid/acme/widgets.git".into();
        Client::connect(&Settings { kind: Kind::Gitea, origin, url: None, env, on_write: None }).err().unwrap()
    };
    connect_with(&format!("http://{http}"));
    assert_eq!(heard_by_http.try_recv().unwrap(), b"CON");
    assert!(heard_by_socks.try_recv().is_err());
    connect_with("");
    assert_eq!(heard_by_socks.try_recv().unwrap()[0], 5, "the version of SOCKS");
    let error = connect_with("gopher://me:secret@127.0.0.1").to_string();
    assert_eq!(error, "https_proxy is not the address of a proxy; correct or unset it");
}
