//! The pages. `maud` escapes every value, and only `markdown::prose` makes markup from text.

mod diff;
mod finding;
mod forms;
mod frame;
mod graph;
mod item;
mod memory;
mod overview;
mod parts;
pub mod question;
mod report;
mod rounds;
mod timeline;
mod transcript;
mod trends;
mod view;

use maud::{Markup, html};
use shipwheel_engine::{Error, Result};

pub use self::view::View;
use super::address::Fields;

/// `None` if the address names nothing.
pub fn render(view: &View) -> Result<Option<Markup>> {
    Ok(Some(match view.address.path.as_str() {
        "/" => overview::page(view),
        "/graph" => graph::page(view),
        "/timeline" => timeline::page(view),
        "/memory" => memory::page(view)?,
        "/trends" => trends::page(view),
        "/item" => return Ok(item::page(view)),
        _ => return Ok(None),
    }))
}

pub fn missing(view: &View) -> Markup {
    let advice = html! {
        a href=(view.address.to("/", &[])) { "See all items" }
    };
    frame::page(view, "Not found", parts::empty("There is nothing at this address", advice))
}

pub fn failure(view: &View, error: &Error) -> Markup {
    frame::page(view, "Error", parts::problem(error))
}

/// Gives the text back, so that none of it is lost.
pub fn not_done(view: &View, error: &Error, form: &Fields) -> Markup {
    let written = ["text", "body"].map(|name| form.get(name)).join("\n\n");
    let content = html! {
        h1 { "That was not done" }
        (parts::problem(error))
        @if !written.trim().is_empty() { section.card.padded { h2 { "What you wrote" } pre { (written.trim()) } } }
        p { a.button href=(view.address.back_to(form.get("from"), ("done", ""))) { "Go back" } }
    };
    frame::page(view, "Not done", content)
}
