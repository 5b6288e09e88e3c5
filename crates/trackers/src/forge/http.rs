//! HTTP as both forges speak it: the token, pages, ETags and rate limits. A write is sent once and never again.

use std::collections::HashMap;
use std::io::BufReader;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde_json::Value;
use shipwheel_core::text::{head, one_line};
use ureq::http::{HeaderMap, Method, Request, Response};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy, Timeout};
use url::Url;

use super::error::{ForgeError, Result};
use super::job_log;
use super::remote::{Kind, Remote};
use super::token::Token;
use super::write::{Moment, Write, WriteHook};

const REPLY_BYTES: u64 = 64 << 20;
const MAX_PAGES: usize = 1000;
const DEFAULT_WAIT: Duration = Duration::from_secs(60);
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);

pub(super) struct Api {
    agent: Agent,
    kind: Kind,
    token: Token,
    hook: Option<WriteHook>,
    pub root: String,
    /// `/repos/OWNER/NAME`.
    pub repo: String,
    /// GitHub asks for a second between writes.
    write_gap: Duration,
    last_write: Mutex<Option<Instant>>,
    limited_until: Mutex<Option<Instant>>,
    /// The last reply with an ETag, by path.
    cache: Mutex<HashMap<String, Reply>>,
}

#[derive(Clone)]
pub(super) struct Reply {
    call: String,
    pub status: u16,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Api {
    pub fn new(remote: &Remote, token: Token, proxy: Option<Proxy>, hook: Option<WriteHook>) -> Self {
        let config = Agent::config_builder()
            .proxy(proxy)
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(concat!("shipwheel/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(Some(Duration::from_secs(20)))
            .timeout_global(Some(Duration::from_secs(120)))
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
        Self {
            agent: config.build().new_agent(),
            kind: remote.kind,
            token,
            hook,
            root: remote.api_root(),
            repo: format!("/repos/{}", remote.full_name()),
            write_gap: Duration::from_secs(remote.is_github_cloud().into()),
            last_write: Mutex::default(),
            limited_until: Mutex::default(),
            cache: Mutex::default(),
        }
    }

    pub fn token(&self) -> &str {
        &self.token.secret
    }

    /// Reads a path under the API's root.
    pub fn get_at(&self, path: &str) -> Result<Reply> {
        let cached = lock(&self.cache).get(path).cloned();
        let etag = cached.as_ref().and_then(|reply| reply.header("etag"));
        let read = || self.exchange(Method::GET, path, etag, None);
        // A kept connection may have been closed at the other end, and reading twice is harmless.
        let reply = match read() {
            Err(ForgeError::Network { .. }) => read()?,
            other => other?,
        };
        match cached {
            Some(cached) if reply.status == 304 => return Ok(cached),
            _ if reply.status == 200 && reply.header("etag").is_some() => {
                lock(&self.cache).insert(path.into(), reply.clone());
            }
            _ => {}
        }
        Ok(reply)
    }

    /// Reads a path under the repository.
    pub fn get(&self, path: &str) -> Result<Reply> {
        self.get_at(&format!("{}{path}", self.repo))
    }

    pub fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        self.list_in(path, "")
    }

    /// Every page of a list, which is at the JSON `pointer` of each reply.
    pub fn list_in<T: DeserializeOwned>(&self, path: &str, pointer: &str) -> Result<Vec<T>> {
        self.list_while(path, pointer, |_| true)
    }

    /// The same, until `wants_more` is content with what has been read.
    pub fn list_while<T: DeserializeOwned>(
        &self,
        path: &str,
        pointer: &str,
        wants_more: impl Fn(&[T]) -> bool,
    ) -> Result<Vec<T>> {
        let (parameter, size) = if self.kind == Kind::GitHub { ("per_page", 100) } else { ("limit", 50) };
        let (path, filter) =
            path.split_once('?').map_or((path, String::new()), |(path, rest)| (path, format!("{rest}&")));
        let numbered = |page: usize| format!("{filter}{parameter}={size}&page={page}");
        let mut query = numbered(1);
        let mut all = Vec::new();
        let mut previous = Vec::new();
        for page in 1..=MAX_PAGES {
            let reply = self.get(&format!("{path}?{query}"))?;
            // Gitea sends no `Link` for some lists, and the whole of others on every page.
            if reply.body == previous {
                return Ok(all);
            }
            let items = reply.json::<Value>()?.pointer_mut(pointer).map(Value::take).unwrap_or_default();
            let items: Option<Vec<T>> = serde_json::from_value(items).map_err(|error| reply.garbled(&error))?;
            let is_full = items.as_ref().is_some_and(|items| items.len() >= size);
            all.extend(items.into_iter().flatten());
            query = match reply.next_query() {
                _ if !wants_more(&all) => return Ok(all),
                Some(next) => next.into(),
                None if is_full && reply.header("link").is_none() => numbered(page + 1),
                None => return Ok(all),
            };
            previous = reply.body;
        }
        Err(ForgeError::Setup(format!("{path} has more than {MAX_PAGES} pages; name the issues to work on by id")))
    }

    /// Changes something under the repository.
    pub fn write(&self, what: Write, method: Method, path: &str, body: Option<&Value>) -> Result<Reply> {
        let mut last_write = lock(&self.last_write);
        if let Some(last) = *last_write {
            std::thread::sleep(self.write_gap.saturating_sub(last.elapsed()));
        }
        let announce = |moment| self.hook.iter().for_each(|hook| hook(what, moment));
        announce(Moment::Before);
        let reply = self.exchange(method, &format!("{}{path}", self.repo), None, body);
        announce(Moment::After);
        *last_write = Some(Instant::now());
        reply
    }

    /// What a job's log says of its failure, if it can be had. GitHub redirects to storage, which must not see the token.
    pub fn log(&self, path: &str) -> Option<String> {
        let mut response = self.send(Method::GET, &format!("{}{path}", self.repo), None, None).ok()?;
        if response.status().is_redirection() {
            // The address is signed, so it is a credential too.
            let request = self.agent.get(response.headers().get("location")?.to_str().ok()?);
            response = request.config().https_only(self.root.starts_with("https:")).build().call().ok()?;
        }
        let reader = response.status().is_success().then(|| response.into_body().into_reader())?;
        Some(self.redact(job_log::excerpt(BufReader::new(reader)).ok()?.as_bytes()))
    }

    /// Reads an address that the caller has vetted, and follows no redirect.
    pub fn get_url(
        &self,
        url: &Url,
        with_token: bool,
        accept: &str,
        deadline: Instant,
    ) -> std::result::Result<Response<Body>, ureq::Error> {
        let left = deadline.checked_duration_since(Instant::now()).ok_or(ureq::Error::Timeout(Timeout::Global))?;
        let request = self.agent.get(url.as_str()).header("accept", accept);
        let request = if with_token { request.header("authorization", self.authorization()) } else { request };
        request.config().timeout_global(Some(left)).build().call()
    }

    fn authorization(&self) -> String {
        let scheme = if self.kind == Kind::GitHub { "Bearer" } else { "token" };
        format!("{scheme} {}", self.token.secret)
    }

    fn redact(&self, text: &[u8]) -> String {
        String::from_utf8_lossy(text).replace(&self.token.secret, "[token]")
    }

    fn exchange(&self, method: Method, path: &str, etag: Option<&str>, body: Option<&Value>) -> Result<Reply> {
        if let Some(wait) = lock(&self.limited_until).and_then(|until| until.checked_duration_since(Instant::now())) {
            return Err(ForgeError::RateLimited(wait));
        }
        let call = format!("{method} {}{path}", self.root);
        let network = |error: ureq::Error| ForgeError::Network { call: call.clone(), cause: error.to_string() };
        let (parts, body) = self.send(method, path, etag, body).map_err(network)?.into_parts();
        let mut body = body.into_with_config().limit(REPLY_BYTES).read_to_vec().map_err(network)?;
        if !parts.status.is_success() {
            body = self.redact(&body).into_bytes();
        }
        let reply = Reply { call, status: parts.status.as_u16(), headers: parts.headers, body };
        if let Some(wait) = reply.wait(jiff::Timestamp::now()) {
            *lock(&self.limited_until) = Some(Instant::now() + wait);
            if matches!(reply.status, 403 | 429 | 503) {
                return Err(ForgeError::RateLimited(wait));
            }
        }
        if reply.status == 401 {
            let root = &self.root;
            let source = self.token.source;
            return Err(ForgeError::Auth(format!("{root} does not accept the token from {source}; renew it")));
        }
        Ok(reply)
    }

    fn send(
        &self,
        method: Method,
        path: &str,
        etag: Option<&str>,
        body: Option<&Value>,
    ) -> std::result::Result<Response<Body>, ureq::Error> {
        let request = Request::builder().method(method).uri(format!("{}{path}", self.root));
        let mut request = request.header("authorization", self.authorization());
        if self.kind == Kind::GitHub {
            request =
                request.header("accept", "application/vnd.github+json").header("x-github-api-version", "2022-11-28");
        }
        if let Some(etag) = etag {
            request = request.header("if-none-match", etag);
        }
        match body {
            Some(body) => self.agent.run(request.header("content-type", "application/json").body(body.to_string())?),
            None => self.agent.run(request.body(())?),
        }
    }
}

impl Reply {
    pub fn succeeded(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn check(&self) -> Result<()> {
        if self.succeeded() { Ok(()) } else { Err(self.error()) }
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        self.check()?;
        self.body_as()
    }

    /// The body, whatever the status.
    pub fn body_as<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|error| self.garbled(&error))
    }

    /// `None` for what is missing, deleted or has moved away.
    pub fn optional<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        if matches!(self.status, 301 | 307 | 404 | 410) { Ok(None) } else { self.json().map(Some) }
    }

    /// The forge's own explanation.
    pub fn message(&self) -> String {
        let body: Value = self.body_as().unwrap_or_default();
        let details = body["errors"].as_array().into_iter().flatten().map(|error| &error["message"]);
        let parts: Vec<_> = [&body["message"]].into_iter().chain(details).filter_map(Value::as_str).collect();
        one_line(head(&parts.join(": "), 500))
    }

    pub fn error(&self) -> ForgeError {
        let call = self.call.clone();
        let status = self.status;
        let message = self.message();
        match status {
            403 => ForgeError::Auth(format!("the token may not {call} ({message}); give it that permission")),
            408 | 500.. => ForgeError::Network { call, cause: format!("status {status} {message}") },
            _ => ForgeError::Rejected { call, status, message },
        }
    }

    fn garbled(&self, error: &serde_json::Error) -> ForgeError {
        ForgeError::Garbled { call: self.call.clone(), cause: one_line(head(&error.to_string(), 200)) }
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Only the query of the next page's link is used, so that the link cannot lead the token elsewhere.
    fn next_query(&self) -> Option<&str> {
        let link = self.header("link")?.split('<').find(|link| link.contains("rel=\"next\""))?;
        Some(link.split_once('>')?.0.split_once('?')?.1)
    }

    /// How long the forge wants to hear nothing more from us.
    fn wait(&self, now: jiff::Timestamp) -> Option<Duration> {
        let date = |name| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(self.header(name)?).ok();
        let number = |name| self.header(name)?.trim().parse::<i64>().ok();
        // The forge's clock decides when its limit resets, and ours may differ.
        let now = date("date").unwrap_or(now).as_second();
        let asked = number("retry-after").or_else(|| Some(date("retry-after")?.as_second() - now));
        let spent = number("x-ratelimit-remaining") == Some(0);
        let reset = number("x-ratelimit-reset").filter(|_| spent).map(|reset| reset.saturating_sub(now));
        let refused = self.status == 429
            || (self.status == 403 && (spent || self.message().to_lowercase().contains("rate limit")));
        let stated = asked.filter(|_| !self.succeeded()).or(reset);
        let stated = stated.map(|seconds| Duration::from_secs(seconds.max(1).unsigned_abs()).min(LONGEST_WAIT));
        stated.or(refused.then_some(DEFAULT_WAIT))
    }
}

/// For a list that only some forges, versions or plans have.
pub(super) fn or_none<T>(list: Result<Vec<T>>) -> Result<Vec<T>> {
    match list {
        Err(ForgeError::Rejected { status: 404 | 410, .. }) => Ok(Vec::new()),
        other => other,
    }
}

/// A name as part of a path or a query. Slashes stay, because both forges route branch names with them.
pub(super) fn escape(name: &str) -> String {
    let escaped: String = url::form_urlencoded::byte_serialize(name.as_bytes()).collect();
    escaped.replace('+', "%20").replace("%2F", "/")
}

/// No lock here guards an invariant that a panic could break.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait(status: u16, headers: &[(&'static str, &str)], body: &str) -> Option<u64> {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        let reply = Reply { call: String::new(), status, headers, body: body.into() };
        reply.wait(jiff::Timestamp::from_second(1000).unwrap()).map(|wait| wait.as_secs())
    }

    #[test]
    fn the_wait_is_what_the_headers_say() {
        let spent = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1300")];
        assert_eq!(wait(403, &spent, ""), Some(300));
        assert_eq!(wait(200, &spent, ""), Some(300));
        assert_eq!(wait(403, &[spent[0], spent[1], ("retry-after", "7")], ""), Some(7));
        assert_eq!(wait(403, &[spent[0], spent[1], ("date", "Thu, 01 Jan 1970 00:20:00 GMT")], ""), Some(100));
        assert_eq!(wait(429, &[("retry-after", "Thu, 01 Jan 1970 00:17:00 GMT")], ""), Some(20));
        assert_eq!(wait(429, &[("retry-after", "9223372036854775807")], ""), Some(86_400));
        assert_eq!(wait(403, &[], r#"{"message": "You have exceeded a secondary rate limit"}"#), Some(60));
        assert_eq!(wait(403, &[("x-ratelimit-remaining", "9"), spent[1]], r#"{"message": "Forbidden"}"#), None);
    }
}
