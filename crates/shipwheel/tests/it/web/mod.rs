//! The web page, as a plain HTTP client and as a browser see it.

mod access;
mod answers;
mod browser;
mod pages;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::json;
use url::Url;

use crate::world::{World, write};

/// Would run, load something or break out of an attribute if it were taken for markup.
const HOSTILE: &str = "\"'><img src=/planted onerror=document.title=1><script>document.title=1</script> \
                       ![x](/planted) [x](javascript:document.title=1)";

struct Ui {
    child: Child,
    /// As it was printed, until it has been opened.
    url: Url,
    cookie: String,
}

struct Response {
    status: u16,
    head: String,
    body: String,
}

impl Ui {
    /// Starts it, and opens its address as a browser would.
    fn start(world: &World, flags: &[&str]) -> Self {
        let mut ui = Self::unopened(world, flags);
        ui.open();
        ui
    }

    fn open(&mut self) {
        let head = self.get(&self.home()).is(303).head;
        let value = |name| head.lines().find_map(|line| line.strip_prefix(name)?.split(';').next()).unwrap();
        self.url = self.url.join(value("Location: ")).unwrap();
        self.cookie = value("Set-Cookie: ").into();
    }

    fn unopened(world: &World, flags: &[&str]) -> Self {
        let mut command = world.shipwheel(&["ui"]);
        let mut child = command.args(flags).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let line = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self { child, url: line.parse().unwrap(), cookie: String::new() }
    }

    fn home(&self) -> String {
        format!("/?{}", self.url.query().unwrap())
    }

    /// `line` is the method and the target. `Host`, `Cookie` and `Content-Length` are right unless `headers` has them.
    fn send(&self, line: &str, headers: &[&str], body: &str) -> Response {
        let mut request = format!("{line} HTTP/1.1\r\nConnection: close\r\n");
        let usual = [
            ("Host", self.url.authority().to_owned()),
            ("Cookie", self.cookie.clone()),
            ("Content-Length", body.len().to_string()),
        ];
        for (name, value) in usual.iter().filter(|(name, _)| headers.iter().all(|given| !given.starts_with(name))) {
            request += &format!("{name}: {value}\r\n");
        }
        request.extend(headers.iter().flat_map(|header| [header, "\r\n"]));
        let mut stream = TcpStream::connect(self.url.authority()).unwrap();
        stream.write_all(format!("{request}\r\n{body}").as_bytes()).unwrap();
        stream.shutdown(std::net::Shutdown::Write).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        Response { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    fn get(&self, target: &str) -> Response {
        self.send(&format!("GET {target}"), &[], "")
    }

    fn page(&self, path: &str) -> Response {
        self.get(&format!("{path}?{}", self.url.query().unwrap())).is(200)
    }

    fn item(&self, id: impl std::fmt::Display, tab: &str) -> Response {
        self.get(&format!("{}&tab={tab}", self.page("/graph").link(&format!("%3A{id}%3A")))).is(200)
    }
}

impl Drop for Ui {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

impl Response {
    #[track_caller]
    fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.body);
        self
    }

    /// Asserts that a reader would see each of these.
    #[track_caller]
    fn shows(self, phrases: &[&str]) -> Self {
        let text: String = self.body.split('<').map(|tag| tag.split_once('>').map_or(tag, |(_, text)| text)).collect();
        for phrase in phrases {
            assert!(text.contains(phrase), "no {phrase:?} in: {text}");
        }
        self
    }

    /// Whatever stands between `opening` and the next quote.
    fn values(&self, opening: &str) -> Vec<String> {
        self.body.split(opening).skip(1).map(|rest| rest.split('"').next().unwrap().replace("&amp;", "&")).collect()
    }

    #[track_caller]
    fn link(&self, part: &str) -> String {
        self.values("href=\"").into_iter().find(|link| link.contains(part)).unwrap()
    }
}

/// Item 1 waits on a hold.
fn held() -> World {
    let world = World::new(r#"dev() { work; echo "Be brief. $CALL" >CLAUDE.md; finished; }"#);
    world.issue(1, "Do it.").run(&["loop"]).exits(3);
    world
}

/// Item 1 has shipped, with hostile text in all that a person, a model or a program wrote.
fn hostile() -> World {
    let world = World::new(
        r#"dev() { cat "$LOG/text" | tee '<img src=x>.txt' >&2; work; verdict "$(cat "$LOG/dev")"; }
           predict() { verdict "$(cat "$LOG/predict")"; }
           review() { verdict "$(cat "$LOG/review")"; }"#,
    );
    let finding = json!({"severity": "minor", "category": "logic", "title": HOSTILE, "problem": HOSTILE,
                         "file": "<img src=x>.txt", "quote": HOSTILE, "fix": HOSTILE, "prediction": "P1"});
    let criteria = json!([{"criterion": "C1", "met": true, "why": HOSTILE}]);
    for (role, verdict) in [
        ("dev", json!({"status": "done", "summary": HOSTILE, "notes": {"decisions": [HOSTILE]}})),
        ("predict", json!({"predictions": [{"category": "logic", "text": HOSTILE, "lesson": HOSTILE}]})),
        ("review", json!({"findings": [finding], "criteria": criteria, "summary": HOSTILE})),
    ] {
        write(&world.log.join(role), &verdict.to_string());
    }
    write(&world.log.join("text"), HOSTILE);
    let issue = format!("# {HOSTILE}\n\n{HOSTILE}\n\n<div onclick=x>\n\n## Acceptance Criteria\n- {HOSTILE}\n");
    world.write(".shipwheel/issues/1.md", &issue).write(".shipwheel/memory/<img src=x>.md", HOSTILE);
    world.run(&["loop", "--lane", "full"]).exits(0);
    interview(&world, HOSTILE);
    world
}

/// Has the feature `export` wait on an interview question. This replaces the scripted agent.
fn interview(world: &World, text: &str) {
    write(&world.log.join("question"), &json!({"question": text}).to_string());
    world.agent(r#"clarify() { verdict "$(cat "$LOG/question")"; }"#);
    world.run(&["clarify", "export", "Export the rows"]).exits(3);
}

fn answers(world: &World, id: &str) -> Vec<String> {
    let log = world.run(&["log", id, "--json"]).exits(0).json();
    let events = log["events"].as_array().unwrap().iter();
    events.filter_map(|record| record["event"]["answered"]["text"].as_str().map(Into::into)).collect()
}
