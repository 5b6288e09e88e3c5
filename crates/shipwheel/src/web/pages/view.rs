//! What one page is made from.

use jiff::tz::TimeZone;
use shipwheel_core::events::Millis;
use shipwheel_engine::system::clock::in_zone;

use crate::web::address::Address;
use crate::web::watch::Watch;

pub struct View<'a> {
    pub watch: &'a Watch,
    pub address: &'a Address,
    pub is_running: bool,
    zone: TimeZone,
}

impl<'a> View<'a> {
    pub fn new(watch: &'a Watch, address: &'a Address) -> Self {
        Self { watch, address, is_running: watch.project.is_engine_running(), zone: TimeZone::system() }
    }

    pub fn asked(&self, field: &str) -> &'a str {
        self.address.query.get(field)
    }

    pub fn clock(&self, at: Millis, format: &str) -> String {
        in_zone(at, &self.zone).strftime(format).to_string()
    }
}
