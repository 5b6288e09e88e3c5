//! The pages. `maud` escapes every value, and only `markdown::prose` makes markup from text.

mod diff;
mod finding;
mod frame;
mod graph;
mod item;
mod memory;
mod overview;
mod parts;
pub mod question;
mod rounds;
mod timeline;
mod transcript;
mod trends;

use jiff::tz::TimeZone;
use maud::{Markup, html};
use shipwheel_core::events::Millis;
use shipwheel_engine::clock::in_zone;
use shipwheel_engine::error::{Error, Result};

use super::address::Address;
use super::watch::Watch;

/// What one page is made from.
pub struct View<'a> {
    pub watch: &'a Watch,
    pub address: &'a Address,
    is_running: bool,
    zone: TimeZone,
}

impl<'a> View<'a> {
    pub fn new(watch: &'a Watch, address: &'a Address) -> Self {
        Self { watch, address, is_running: watch.project.is_engine_running(), zone: TimeZone::system() }
    }

    fn asked(&self, field: &str) -> &'a str {
        self.address.query.get(field)
    }

    fn clock(&self, at: Millis, format: &str) -> String {
        in_zone(at, &self.zone).strftime(format).to_string()
    }
}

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
        "If it was an item, its title may have changed. " a href=(view.address.to("/", &[])) { "See all items" }
    };
    frame::page(view, "Not found", parts::empty("There is nothing at this address", advice))
}

pub fn failure(view: &View, error: &Error) -> Markup {
    frame::page(view, "Error", parts::problem(error))
}
