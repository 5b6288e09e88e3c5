//! Responses, each with the headers that keep the page to itself.

use maud::Markup;
use shipwheel_agents::pictures::media_type;
use shipwheel_core::text::fingerprint;
use tiny_http::{Header, Request, Response};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

const ALWAYS: [(&str, &str); 6] = [
    ("Content-Security-Policy", POLICY),
    // Under `no-referrer` a browser posts our own forms with `Origin: null`, which any sandboxed frame can do too.
    ("Referrer-Policy", "same-origin"),
    ("Cache-Control", "no-store"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cross-Origin-Opener-Policy", "same-origin"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
];

pub struct Reply {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Vec<u8>,
}

impl Reply {
    pub fn new(status: u16, media_type: &str, body: impl Into<String>) -> Self {
        Self {
            status,
            headers: vec![("Content-Type", format!("{media_type}; charset=utf-8"))],
            body: body.into().into(),
        }
    }

    /// A picture, or else plain text.
    pub fn file(body: Vec<u8>) -> Self {
        let kind = media_type(&body).unwrap_or("text/plain; charset=utf-8");
        Self { status: 200, headers: vec![("Content-Type", kind.into())], body }
    }

    pub fn page(status: u16, page: Markup) -> Self {
        Self::new(status, "text/html", page)
    }

    pub fn plain(status: u16, text: &str) -> Self {
        Self::new(status, "text/plain", format!("{text}\n"))
    }

    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    /// Leaves the body out if the client has one of the `known` versions, which is how an open page asks for news.
    pub fn unless_known(self, known: &[&str]) -> Self {
        let version = format!("\"{}\"", fingerprint(&self.body));
        let is_known = self.status == 200 && known.contains(&version.as_str());
        if is_known { Self { status: 304, body: Vec::new(), ..self } } else { self }.header("ETag", version)
    }

    pub fn send(self, request: Request) {
        let own = self.headers.iter().map(|(name, value)| (*name, value.as_str()));
        // The server would send a line break as it is, and so start another header.
        let own = own.filter(|(_, value)| !value.contains(['\r', '\n']));
        let headers = ALWAYS.into_iter().chain(own).filter_map(|(name, value)| Header::from_bytes(name, value).ok());
        let response = Response::from_data(self.body).with_status_code(self.status).with_chunked_threshold(usize::MAX);
        // A client that has gone away needs no answer.
        let _ = request.respond(headers.fold(response, Response::with_header));
    }
}
