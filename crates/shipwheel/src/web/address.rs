//! What a request asks for, and the links that lead on from it. Every link carries the token.

use std::collections::BTreeMap;

use shipwheel_core::ids::ItemKey;
use url::form_urlencoded;

/// The fields of a query or of a form.
#[derive(Default)]
pub struct Fields(BTreeMap<String, String>);

impl Fields {
    pub fn parse(encoded: &[u8]) -> Self {
        // Browsers send every line end as CR LF.
        let fields = form_urlencoded::parse(encoded).map(|(name, value)| (name.into(), value.replace("\r\n", "\n")));
        Self(fields.collect())
    }

    /// Empty for a field that is not there.
    pub fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }
}

pub struct Address {
    pub path: String,
    pub query: Fields,
}

impl Address {
    pub fn parse(target: &str) -> Self {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        Self { path: path.into(), query: Fields::parse(query.as_bytes()) }
    }

    pub fn token(&self) -> &str {
        self.query.get("token")
    }

    /// Empty fields are left out.
    pub fn to(&self, path: &str, fields: &[(&str, &str)]) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(fields.iter().filter(|(_, value)| !value.is_empty())).append_pair("token", self.token());
        format!("{path}?{}", query.finish())
    }

    /// `tab` is empty for the first.
    pub fn to_item(&self, key: &ItemKey, tab: &str) -> String {
        self.to("/item", &[("key", key.as_str()), ("tab", tab)])
    }

    /// This very page, for a form to come back to. It has no token.
    pub fn place(&self) -> String {
        let kept = self.query.0.iter().filter(|(name, _)| !["token", "done", "line"].contains(&name.as_str()));
        format!("{}?{}", self.path, form_urlencoded::Serializer::new(String::new()).extend_pairs(kept).finish())
    }

    pub fn place_of(item: &ItemKey) -> String {
        format!("/item?{}", form_urlencoded::Serializer::new(String::new()).append_pair("key", item.as_str()).finish())
    }

    /// The `place` that a form came from, with one more field. Only our own pages are places.
    pub fn back_to(&self, place: &str, field: (&str, &str)) -> String {
        let place = Self::parse(place);
        let path = ["/item", "/memory"].into_iter().find(|path| *path == place.path).unwrap_or("/");
        let fields = place.query.0.iter().map(|(name, value)| (&**name, &**value));
        self.to(path, &fields.chain([field]).collect::<Vec<_>>())
    }

    /// This page with some fields changed. A long list starts over at its first page, unless `changes` names another.
    pub fn with(&self, changes: &[(&str, &str)]) -> String {
        let is_kept = |name: &str| {
            !["token", "page", "done"].contains(&name) && changes.iter().all(|(changed, _)| *changed != name)
        };
        let kept = self.query.0.iter().map(|(name, value)| (&**name, &**value)).filter(|(name, _)| is_kept(name));
        self.to(&self.path, &kept.chain(changes.iter().copied()).collect::<Vec<_>>())
    }
}
