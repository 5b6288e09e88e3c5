//! From a request to its reply.

use std::io::Read;
use std::sync::{Mutex, PoisonError};

use shipwheel_core::events::QuestionKind;
use shipwheel_core::ids::ItemKey;
use shipwheel_core::intervention::Intervention;
use shipwheel_engine::error::{Error, Result};
use shipwheel_engine::interventions;
use tiny_http::{Method, Request};

use super::access::{Access, Admission, Caller};
use super::address::{Address, Fields};
use super::pages::{self, View, question};
use super::reply::Reply;
use super::watch::Watch;

/// Room for the longest answer that the form takes, in any script, once it is percent-encoded.
const BODY_BYTES: usize = 256 << 10;

pub struct Routes {
    pub access: Access,
    pub watch: Mutex<Watch>,
}

impl Routes {
    pub fn handle(&self, mut request: Request) {
        self.reply(&mut request).send(request);
    }

    fn reply(&self, request: &mut Request) -> Reply {
        let address = Address::parse(request.url());
        let caller = Caller {
            hosts: headers(request, "Host"),
            origins: headers(request, "Origin"),
            cookies: headers(request, "Cookie"),
            port: request.remote_addr().map(|peer| peer.port()),
        };
        match self.access.admit(&caller, &address) {
            Ok(Admission::Known) => {}
            Ok(Admission::New { location, set_cookie }) => {
                return Reply::plain(303, "Welcome.").header("Location", location).header("Set-Cookie", set_cookie);
            }
            Err(denial) => return Reply::plain(403, denial.explanation()),
        }
        match (address.path.as_str(), request.method()) {
            ("/answer", Method::Post) => match read_form(request) {
                Ok(form) => self.look(&address, |view| Ok(answer(view, &form))),
                Err(refusal) => refusal,
            },
            ("/answer", _) => Reply::plain(405, "An answer has to be posted.").header("Allow", "POST"),
            ("/style.css", Method::Get) => Reply::new(200, "text/css", include_str!("assets/style.css")),
            ("/live.js", Method::Get) => Reply::new(200, "text/javascript", include_str!("assets/live.js")),
            ("/wheel.svg", Method::Get) => Reply::new(200, "image/svg+xml", include_str!("assets/wheel.svg")),
            (_, Method::Get | Method::Head) => {
                self.look(&address, page).unless_known(&headers(request, "If-None-Match"))
            }
            _ => Reply::plain(405, "This address can only be read.").header("Allow", "GET, HEAD"),
        }
    }

    fn look(&self, address: &Address, reply: impl FnOnce(&View) -> Result<Reply>) -> Reply {
        let mut watch = self.watch.lock().unwrap_or_else(PoisonError::into_inner);
        let refreshed = watch.refresh();
        let view = View::new(&watch, address);
        refreshed.and_then(|()| reply(&view)).unwrap_or_else(|error| Reply::page(500, pages::failure(&view, &error)))
    }
}

fn page(view: &View) -> Result<Reply> {
    Ok(match pages::render(view)? {
        Some(page) => Reply::page(200, page),
        None => Reply::page(404, pages::missing(view)),
    })
}

fn answer(view: &View, form: &Fields) -> Reply {
    let key = ItemKey::stored(form.get("key"));
    // Browsers send every line end as CR LF.
    let text = form.get("text").replace("\r\n", "\n");
    // A `yes` is for the question that was on the screen, and a hold's names its commit.
    let shown = view.watch.item(&key).filter(|item| {
        item.progress.question.as_ref().is_some_and(|asked| question::stamp(&item.key, asked) == form.get("question"))
    });
    let recorded = shown
        .ok_or_else(|| Error::refused("that question is no longer open", "look at the item again"))
        .and_then(|item| interventions::apply_to(&view.watch.project, item, Intervention::Answer(text.clone())));
    match recorded {
        Ok(item) => {
            let is_interview =
                item.progress.question.as_ref().is_some_and(|asked| asked.kind == QuestionKind::Interview);
            let answered = ("answered", if is_interview { "interview" } else { "gate" });
            let next = match form.get("from") {
                "/item" => view.address.to("/item", &[("key", key.as_str()), answered]),
                _ => view.address.to("/", &[answered]),
            };
            Reply::plain(303, "Your answer is recorded.").header("Location", next)
        }
        Err(error) => {
            let status = if matches!(error, Error::Refused { .. }) { 409 } else { 500 };
            Reply::page(status, question::not_recorded(view, &key, &error, &text))
        }
    }
}

fn read_form(request: &mut Request) -> Result<Fields, Reply> {
    let too_long = || Reply::plain(413, &format!("An answer may take up to {} kB.", BODY_BYTES >> 10));
    if request.body_length().is_some_and(|length| length > BODY_BYTES) {
        return Err(too_long());
    }
    let mut body = Vec::new();
    match request.as_reader().take(BODY_BYTES as u64 + 1).read_to_end(&mut body) {
        Ok(length) if length > BODY_BYTES => Err(too_long()),
        Ok(length) if request.body_length().is_none_or(|stated| stated == length) => Ok(Fields::parse(&body)),
        _ => Err(Reply::plain(400, "The answer did not arrive whole; send it again.")),
    }
}

fn headers<'a>(request: &'a Request, name: &'static str) -> Vec<&'a str> {
    request.headers().iter().filter(|header| header.field.equiv(name)).map(|header| header.value.as_str()).collect()
}
