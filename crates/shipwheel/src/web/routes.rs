//! From a request to its reply.

use std::io::Read;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use shipwheel_core::ids::ItemKey;
use shipwheel_core::intervention::Intervention;
use shipwheel_engine::commands::interventions;
use shipwheel_engine::system::files;
use shipwheel_engine::{Error, Result};
use tiny_http::{Method, Request};

use super::access::{Access, Admission, Caller};
use super::actions::Action;
use super::address::{Address, Fields};
use super::pages::{self, View, question};
use super::reply::Reply;
use super::watch::{Notice, Watch};
use crate::terminal::advice::what_follows;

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
            ("/answer" | "/do", Method::Post) => match read_form(request) {
                Ok(form) => self.act(&address, &form),
                Err(refusal) => refusal,
            },
            ("/answer" | "/do", _) => Reply::plain(405, "An action has to be posted.").header("Allow", "POST"),
            ("/forms.js", Method::Get) => Reply::new(200, "text/javascript", include_str!("assets/forms.js")),
            ("/attachment", Method::Get) => self.look(&address, attachment),
            ("/style.css", Method::Get) => Reply::new(200, "text/css", include_str!("assets/style.css")),
            ("/live.js", Method::Get) => Reply::new(200, "text/javascript", include_str!("assets/live.js")),
            ("/wheel.svg", Method::Get) => Reply::new(200, "image/svg+xml", include_str!("assets/wheel.svg")),
            (_, Method::Get | Method::Head) => {
                self.look(&address, page).unless_known(&headers(request, "If-None-Match"))
            }
            _ => Reply::plain(405, "This address can only be read.").header("Allow", "GET, HEAD"),
        }
    }

    fn act(&self, address: &Address, form: &Fields) -> Reply {
        // The other pages go on being served while a command runs.
        let said = match address.path.as_str() {
            "/answer" => self.with_watch(|watch| answer(watch, form)),
            _ => self.with_watch(|watch| action(watch, form)).and_then(Action::run),
        };
        match said {
            Ok(text) => {
                let number = self.lock().note(Notice { form: form.get("form").into(), text });
                let next = address.back_to(form.get("from"), ("done", &number.to_string()));
                Reply::plain(303, "Done.").header("Location", next)
            }
            Err(error) => {
                let status = if matches!(error, Error::Refused { .. }) { 409 } else { 500 };
                self.look(address, |view| Ok(Reply::page(status, pages::not_done(view, &error, form))))
            }
        }
    }

    fn look(&self, address: &Address, reply: impl FnOnce(&View) -> Result<Reply>) -> Reply {
        let mut watch = self.lock();
        let refreshed = watch.refresh();
        let view = View::new(&watch, address);
        refreshed.and_then(|()| reply(&view)).unwrap_or_else(|error| Reply::page(500, pages::failure(&view, &error)))
    }

    fn with_watch<T>(&self, read: impl FnOnce(&Watch) -> Result<T>) -> Result<T> {
        let mut watch = self.lock();
        watch.refresh().and_then(|()| read(&watch))
    }

    fn lock(&self) -> MutexGuard<'_, Watch> {
        self.watch.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn page(view: &View) -> Result<Reply> {
    Ok(match pages::render(view)? {
        Some(page) => Reply::page(200, page),
        None => Reply::page(404, pages::missing(view)),
    })
}

fn attachment(view: &View) -> Result<Reply> {
    let (key, name) = (ItemKey::stored(view.asked("key")), view.asked("name"));
    let is_kept = view.watch.item(&key).is_some_and(|item| item.gate.qa.attachments.iter().any(|kept| kept == name));
    let bytes = is_kept.then(|| files::read(&view.watch.project.attachments_dir(&key).join(name))).transpose()?;
    Ok(bytes.flatten().map_or_else(|| Reply::page(404, pages::missing(view)), Reply::file))
}

fn action(watch: &Watch, form: &Fields) -> Result<Action> {
    let key = ItemKey::stored(form.get("key"));
    // The command takes an id, which may have passed to another item since the page was made.
    let item = watch.item(&key).filter(|item| watch.survey.item(&item.task.id).is_ok_and(|found| found.key == key));
    let mut shipwheel = Command::new(&watch.project.exe);
    shipwheel.current_dir(&watch.project.repo.checkout);
    Action::new(shipwheel, form, item.map(|item| &item.task.id))
}

/// Unlike `shipwheel answer`, this holds only for the question that was on the screen. A hold's names its commit.
fn answer(watch: &Watch, form: &Fields) -> Result<String> {
    let shown = watch.item(&ItemKey::stored(form.get("key"))).filter(|item| {
        item.progress.question.as_ref().is_some_and(|asked| question::stamp(&item.key, asked) == form.get("question"))
    });
    let item = shown.ok_or_else(|| Error::refused("that question is no longer open", "look at the item again"))?;
    interventions::apply_to(&watch.project, item, Intervention::Answer(form.get("text").into()))?;
    let next = what_follows(item, watch.project.is_engine_running());
    Ok(format!("Your answer to {} is recorded. {next}", item.task.id))
}

fn read_form(request: &mut Request) -> Result<Fields, Reply> {
    let too_long = || Reply::plain(413, &format!("A form may take up to {} kB.", BODY_BYTES >> 10));
    if request.body_length().is_some_and(|length| length > BODY_BYTES) {
        return Err(too_long());
    }
    let mut body = Vec::new();
    match request.as_reader().take(BODY_BYTES as u64 + 1).read_to_end(&mut body) {
        Ok(length) if length > BODY_BYTES => Err(too_long()),
        Ok(length) if request.body_length().is_none_or(|stated| stated == length) => Ok(Fields::parse(&body)),
        _ => Err(Reply::plain(400, "The form did not arrive whole; send it again.")),
    }
}

fn headers<'a>(request: &'a Request, name: &'static str) -> Vec<&'a str> {
    request.headers().iter().filter(|header| header.field.equiv(name)).map(|header| header.value.as_str()).collect()
}
