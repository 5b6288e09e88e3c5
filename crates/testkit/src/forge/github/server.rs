//! What surrounds every operation: logging in, rate limits, ETags and the OpenAPI check. Also git, job logs and uploads.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Cursor;
use std::sync::Mutex;
use std::time::UNIX_EPOCH;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use tiny_http::{Header, Request};

use super::routes::{Answer, Call, refusal};
use super::state::{State, token};
use crate::forge::openapi::{Description, Exchange};
use crate::forge::site::{Person, feed, git_command};

type Response = tiny_http::Response<Cursor<Vec<u8>>>;

pub fn answer(mut request: Request, state: &Mutex<State>) {
    let mut body = Vec::new();
    if request.as_reader().read_to_end(&mut body).is_err() {
        return;
    }
    let state = &mut *state.lock().unwrap();
    let url = request.url().to_owned();
    let (path, query) = url.split_once('?').unwrap_or((&url, ""));
    let person = person(&request).filter(|person| !(state.is_revoked && *person == Person::Owner));
    let response = match (path.strip_prefix("/storage/"), path.strip_prefix("/api/v3"), person) {
        _ if path.starts_with("/user-attachments/") || path.starts_with("/bucket/") => {
            upload(state, path, query, person.is_some())
        }
        (Some(job), ..) => job_log(state, &request, job),
        (_, Some(path), Some(person)) => {
            let call = Call {
                person,
                method: request.method().to_string(),
                path: unescape(path),
                query: url::form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
                body: serde_json::from_slice(&body).unwrap_or_default(),
            };
            let mut answer = operate(state, &call, header(&request, "if-none-match"));
            if header(&request, "accept") == Some("application/vnd.github.full+json") {
                let tag = |number| {
                    format!(r#"<img src="{}/user-attachments/7-upload-{number}.png?v=4&amp;jwt=ok">"#, state.url)
                };
                answer.body["body_html"] = (0..state.uploads.len()).map(tag).collect::<String>().into();
            }
            send(answer)
        }
        (_, None, Some(Person::Owner | Person::Writer)) => serve_git(state, &request, path, query, &body),
        _ => send(refusal(401, "Bad credentials")).with_header(field("www-authenticate", "Basic realm=\"GitHub\"")),
    };
    // A client that has hung up is part of some tests.
    request.respond(response).ok();
}

fn operate(state: &mut State, call: &Call, known_etag: Option<&str>) -> Answer {
    if state.is_minimal {
        return operate_minimally(state, call);
    }
    let is_metered = call.person == Person::Owner;
    let mut answer = if let Some(seconds) = state.retry_after.take_if(|_| is_metered) {
        let headers = vec![("retry-after", seconds.to_string())];
        Answer { headers, ..refusal(403, "You have exceeded a secondary rate limit") }
    } else if is_metered && state.requests_left == Some(0) {
        refusal(403, "API rate limit exceeded")
    } else {
        state.route(call).unwrap_or_else(|| refusal(404, "Not Found"))
    };
    let Call { method, path, query, body: request, .. } = call;
    let exchange = Exchange { method, path, query, request, status: answer.status, reply: &answer.body };
    if let Some(Err(violation)) = Description::installed().map(|description| description.check(&exchange)) {
        state.violations.push(format!("{method} {path}: {violation}"));
    }
    if method == "GET" && answer.status == 200 {
        let mut hasher = DefaultHasher::new();
        answer.body.to_string().hash(&mut hasher);
        let etag = format!("\"{:x}\"", hasher.finish());
        if known_etag == Some(&etag) {
            answer = Answer::json(304, Value::Null);
        }
        answer.headers.push(("etag", etag));
    }
    if let Some(left) = state.requests_left.as_mut().filter(|_| is_metered) {
        *left = left.saturating_sub((answer.status != 304).into());
        let reset = UNIX_EPOCH.elapsed().unwrap().as_secs() + 3600;
        answer.headers.extend([("x-ratelimit-remaining", left.to_string()), ("x-ratelimit-reset", reset.to_string())]);
    }
    answer
}

fn operate_minimally(state: &mut State, call: &Call) -> Answer {
    const OPTIONAL: [&str; 8] =
        ["/actions/runs", "/reviews", "/user", "/collaborators/", "/compare/", "/rules/", "/dependencies/", "/feat/"];
    let is_optional =
        OPTIONAL.iter().any(|part| call.path.contains(part)) || call.method == "PATCH" && call.path.contains("/pulls/");
    let answer = if is_optional { None } else { state.route(call) };
    let mut answer = answer.unwrap_or_else(|| refusal(404, "Not Found"));
    for comment in answer.body.as_array_mut().filter(|_| call.path.ends_with("/comments")).into_iter().flatten() {
        comment["author_association"] = Value::Null;
    }
    answer
}

fn job_log(state: &mut State, request: &Request, job: &str) -> Response {
    if header(request, "authorization").is_some() {
        state.violations.push("the token followed a redirect to a job's log".into());
    }
    match job.parse().ok().and_then(|job: usize| state.check_runs.get(job)) {
        Some(run) => Response::from_string(&run.log),
        None => send(refusal(404, "Not Found")),
    }
}

fn upload(state: &mut State, path: &str, query: &str, has_token: bool) -> Response {
    let number = path.trim_end_matches(".png").rsplit('-').next().unwrap();
    let bytes = number.parse().ok().and_then(|number: usize| state.uploads.get(number));
    let is_in_storage = path.starts_with("/bucket/");
    if is_in_storage && has_token {
        state.violations.push("the token followed a redirect to an upload".into());
    }
    match bytes {
        Some(bytes) if is_in_storage || query == "v=4&jwt=ok" => Response::from_data(bytes.clone()),
        Some(_) if has_token && !state.hides_uploads => send(Answer {
            headers: vec![("location", format!("/bucket/upload-{number}"))],
            ..Answer::json(302, Value::Null)
        }),
        _ => send(refusal(404, "Not Found")),
    }
}

fn serve_git(state: &mut State, request: &Request, path: &str, query: &str, body: &[u8]) -> Response {
    let mut backend = git_command(&state.bare);
    backend.arg("http-backend").env("GIT_PROJECT_ROOT", state.bare.ancestors().nth(2).unwrap()).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REMOTE_USER", "writer"),
        ("REQUEST_METHOD", request.method().as_str()),
        ("PATH_INFO", path),
        ("QUERY_STRING", query),
        ("CONTENT_TYPE", header(request, "content-type").unwrap_or_default()),
        ("HTTP_CONTENT_ENCODING", header(request, "content-encoding").unwrap_or_default()),
    ]);
    let output = feed(&mut backend, body).stdout;
    if path.ends_with("/git-receive-pack") {
        state.follow_branches();
    }
    let end_of_head = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap();
    let head = String::from_utf8_lossy(&output[..end_of_head]);
    let fields = head.lines().filter_map(|line| line.split_once(": "));
    fields.fold(Response::from_data(&output[end_of_head + 4..]), |response, (name, value)| match name {
        "Status" => response.with_status_code(value[..3].parse::<u16>().unwrap()),
        _ => response.with_header(field(name, value)),
    })
}

fn person(request: &Request) -> Option<Person> {
    let secret = match header(request, "authorization")?.split_once(' ')? {
        ("Basic", login) => String::from_utf8(BASE64_STANDARD.decode(login).ok()?).ok()?.split_once(':')?.1.into(),
        (_, secret) => secret.to_owned(),
    };
    Person::ALL.into_iter().find(|person| token(*person) == secret)
}

fn send(answer: Answer) -> Response {
    let body = if answer.body.is_null() { String::new() } else { answer.body.to_string() };
    let response = Response::from_data(body).with_status_code(answer.status);
    let response = response.with_header(field("content-type", "application/json"));
    answer.headers.iter().fold(response, |response, (name, value)| response.with_header(field(name, value)))
}

fn header<'a>(request: &'a Request, name: &'static str) -> Option<&'a str> {
    request.headers().iter().find(|header| header.field.equiv(name)).map(|header| header.value.as_str())
}

fn field(name: &str, value: &str) -> Header {
    Header::from_bytes(name, value).unwrap()
}

fn unescape(path: &str) -> String {
    url::form_urlencoded::parse(path.as_bytes()).map(|(text, _)| text).collect()
}
