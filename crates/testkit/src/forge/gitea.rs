//! A real Gitea on loopback. One server serves a whole test binary, and each test gets a repository of its own.

use std::net::{SocketAddr, TcpListener};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use serde_json::json;

use super::proxy::Proxy;
use super::site::{Person, Site, agent};
use super::world::{LineComment, Protection, Review, World, number, text};
use crate::tools::require;

const NOBODY: u32 = 65534;

static SERVER: LazyLock<Option<Server>> = LazyLock::new(|| {
    let program = std::env::var_os("SHIPWHEEL_TEST_GITEA").map(PathBuf::from).or_else(|| require("gitea"));
    program.map(|program| Server::start(&program))
});

pub struct Gitea {
    site: Site,
}

struct Server {
    address: SocketAddr,
    home: PathBuf,
    tokens: [String; 3],
    repositories: AtomicUsize,
    /// Stops the server and removes its files when its stdin closes, which happens however this process ends.
    _keeper: Child,
}

impl Gitea {
    /// `None`, with a notice on stderr, where Gitea is not installed.
    pub fn start() -> Option<Self> {
        let server = SERVER.as_ref()?;
        let name = format!("widgets-{}", server.repositories.fetch_add(1, Ordering::Relaxed));
        let repository = format!("{}/{name}", Person::Owner.login());
        let site = Site {
            kind: "gitea",
            proxy: Arc::new(Proxy::start(server.address)),
            api: format!("http://{}/api/v1", server.address),
            tokens: server.tokens.clone(),
            bare: server.home.join(format!("repositories/{repository}.git")),
            repository,
        };
        let request = json!({"name": name, "auto_init": true, "default_branch": "main"});
        site.call_at(Person::Owner, "POST", "/user/repos", request);
        let writer = format!("/collaborators/{}", Person::Writer.login());
        site.call(Person::Owner, "PUT", &writer, json!({"permission": "write"}));
        Some(Self { site })
    }

    /// Changes to an organisation's repository, with the writer in a team that writes and the stranger in one that
    /// reads. Only the API follows.
    pub fn move_to_teams(&mut self) {
        let (site, name) = (&mut self.site, "teams");
        let organisation = site.repository.replace('/', "-");
        let post = |path: &str, request| site.call_at(Person::Owner, "POST", path, request);
        post("/orgs", json!({"username": organisation}));
        post(&format!("/orgs/{organisation}/repos"), json!({"name": name, "auto_init": true}));
        for (person, access) in [(Person::Writer, "write"), (Person::Stranger, "read")] {
            let units = json!({"repo.code": access, "repo.issues": access, "repo.pulls": access});
            let team =
                json!({"name": access, "permission": access, "units_map": units, "includes_all_repositories": true});
            let team = post(&format!("/orgs/{organisation}/teams"), team);
            site.call_at(Person::Owner, "PUT", &format!("/teams/{}/members/{}", team["id"], person.login()), json!({}));
        }
        site.repository = format!("{organisation}/{name}");
    }

    /// Lets a pull request be marked as merged by hand, which a new repository does not.
    pub fn allow_manual_merge(&self) {
        self.site.call(Person::Owner, "PATCH", "", json!({"has_pull_requests": true, "allow_manual_merge": true}));
    }
}

impl World for Gitea {
    fn site(&self) -> &Site {
        &self.site
    }

    fn protect(&self, protection: &Protection) {
        let rule = json!({
            "rule_name": "main", "enable_push": true, "required_approvals": protection.approvals,
            "enable_status_check": !protection.checks.is_empty(), "status_check_contexts": protection.checks,
            "block_on_outdated_branch": protection.up_to_date,
        });
        self.site.call(Person::Owner, "POST", "/branch_protections", rule);
    }

    fn review_with(&self, author: Person, pull: u64, review: Review, text: &str, lines: &[LineComment]) {
        let event = match review {
            Review::Approve => "APPROVED",
            Review::RequestChanges => "REQUEST_CHANGES",
            Review::Comment => "COMMENT",
        };
        let comments = lines.iter().map(|it| json!({"path": it.file, "new_position": it.line, "body": it.text}));
        let request = json!({"event": event, "body": text, "comments": comments.collect::<Vec<_>>()});
        self.site.call(author, "POST", &format!("/pulls/{pull}/reviews"), request);
    }

    fn line_comments(&self, pull: u64) -> Vec<(String, u64, String)> {
        let list = |path: String| self.site.read(&path).as_array().unwrap().clone();
        let reviews = list(format!("/pulls/{pull}/reviews"));
        let mut comments: Vec<_> =
            reviews.iter().flat_map(|it| list(format!("/pulls/{pull}/reviews/{}/comments", it["id"]))).collect();
        comments.sort_by_key(|comment| comment["id"].as_u64());
        comments.iter().map(|it| (text(&it["path"]), it["position"].as_u64().unwrap(), text(&it["body"]))).collect()
    }

    fn dismiss_last_review(&self, pull: u64) {
        let path = format!("/pulls/{pull}/reviews");
        let reviews = self.site.read(&path);
        let last = reviews.as_array().unwrap().iter().filter_map(|review| review["id"].as_u64()).max().unwrap();
        self.site.call(Person::Owner, "POST", &format!("{path}/{last}/dismissals"), json!({"message": "Settled"}));
    }

    fn add_label(&self, issue: u64, label: &str) {
        let label = self.site.call(Person::Writer, "POST", "/labels", json!({"name": label, "color": "#cccccc"}));
        self.site.call(Person::Writer, "POST", &format!("/issues/{issue}/labels"), json!({"labels": [label["id"]]}));
    }

    fn link(&self, issue: u64, prerequisite: u64) {
        let (owner, repo) = self.site.repository.split_once('/').unwrap();
        let request = json!({"owner": owner, "repo": repo, "index": prerequisite});
        self.site.call(Person::Writer, "POST", &format!("/issues/{issue}/dependencies"), request);
    }

    fn close_as_not_planned(&self, issue: u64) {
        self.add_label(issue, "wontfix");
        self.close(issue);
    }

    fn foreign_issue(&self, open: bool) -> String {
        let other = Self::start().unwrap().site;
        let issue = other.call(Person::Owner, "POST", "/issues", json!({"title": "Elsewhere", "closed": !open}));
        format!("{}#{}", other.repository, number(&issue))
    }

    fn upload(&self, issue: u64, bytes: &[u8]) -> String {
        let site = &self.site;
        site.call(Person::Owner, "PATCH", "", json!({"private": true}));
        let head = "--cut\r\nContent-Disposition: form-data; name=\"attachment\"; filename=\"image.png\"\r\n\r\n";
        let request = agent()
            .post(format!("{}/repos/{}/issues/{issue}/assets", site.api, site.repository))
            .header("authorization", format!("token {}", site.token(Person::Writer)))
            .content_type("multipart/form-data; boundary=cut");
        let mut reply = request.send([head.as_bytes(), bytes, b"\r\n--cut--\r\n"].concat()).unwrap();
        format!("/attachments/{}", text(&reply.body_mut().read_json::<serde_json::Value>().unwrap()["uuid"]))
    }

    fn allow_only_merge_commits(&self) {
        let styles = json!({"has_pull_requests": true, "allow_squash_merge": false, "allow_rebase": false});
        self.site.call(Person::Owner, "PATCH", "", styles);
    }
}

impl Server {
    fn start(program: &Path) -> Self {
        // Not under TMPDIR, which the user that Gitea runs as may be unable to enter.
        let home = tempfile::Builder::new().prefix("shipwheel-gitea-").tempdir_in("/tmp").unwrap().keep();
        let address = free_address();
        std::fs::write(home.join("app.ini"), settings(&home, address.port())).unwrap();
        let run = |arguments: &str| {
            let output = shell(&home, program, &format!("gitea {arguments}")).output().unwrap();
            assert!(output.status.success(), "gitea {arguments}: {output:?}");
            String::from_utf8_lossy(&output.stdout).into_owned()
        };
        run("migrate");
        let tokens = Person::ALL.map(|person| {
            let login = person.login();
            let said = run(&format!(
                "admin user create --username {login} --email {login}@example.invalid --random-password \
                 --must-change-password=false --access-token --access-token-scopes all"
            ));
            let is_token = |word: &&str| word.len() == 40 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
            said.split_whitespace().find(is_token).unwrap().to_owned()
        });
        let script = r#"gitea web >web.log 2>&1 & read -r _; kill -KILL $!; wait; rm -rf "$HOME""#;
        let mut keeper = shell(&home, program, script);
        keeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        let server = Self { _keeper: keeper.spawn().unwrap(), address, home, tokens, repositories: 0.into() };
        let deadline = Instant::now() + Duration::from_secs(180);
        while !agent().get(format!("http://{address}/api/healthz")).call().is_ok_and(|reply| reply.status() == 200) {
            let log = || std::fs::read_to_string(server.home.join("web.log"));
            assert!(Instant::now() < deadline, "Gitea did not start: {:?}", log());
            std::thread::sleep(Duration::from_millis(100));
        }
        server
    }
}

/// Gitea binds it seconds later. A port that the system hands out could by then be another test's.
fn free_address() -> SocketAddr {
    let first = 20_000 + (std::process::id() % 10_000) as u16;
    (first..first + 1000).find_map(|port| TcpListener::bind(("127.0.0.1", port)).ok()?.local_addr().ok()).unwrap()
}

/// A shell in which `gitea` replaces the calling process with this server, as a user other than root.
fn shell(home: &Path, program: &Path, script: &str) -> Command {
    let give_away = |path: &Path| std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).is_ok();
    let mut shell = Command::new("sh");
    if rustix::process::geteuid().is_root() {
        if give_away(home) && give_away(&home.join("app.ini")) {
            shell.uid(NOBODY).gid(NOBODY);
        } else {
            // Root of a user namespace has no other user to become, but can nest one in which it has another number.
            shell = Command::new("unshare");
            shell.args([&format!("--map-user={NOBODY}"), &format!("--map-group={NOBODY}"), "sh"]);
        }
    }
    shell.arg("-c").arg(format!(r#"gitea() {{ exec "$GITEA" -w "$HOME" -c "$HOME/app.ini" "$@"; }}; {script}"#));
    shell.current_dir(home).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    shell.env("HOME", home).env("GITEA", program).env("USER", "nobody");
    shell
}

fn settings(home: &Path, port: u16) -> String {
    let home = home.display();
    format!(
        "WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {home}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[repository]
ROOT = {home}/repositories
[indexer]
ISSUE_INDEXER_TYPE = db
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"
    )
}
