//! The `[roles]` table: which agents play which role.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use shipwheel_core::role::Role;

use crate::config::error::{ConfigError, PROJECT_FILE, Place};

const DEFAULT: &str = "default";
pub const FALLBACK: &str = "fallback";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Roles {
    specs: BTreeMap<&'static str, Vec<String>>,
    places: BTreeMap<&'static str, Place>,
}

impl Roles {
    /// Each `AGENT[:MODEL]` that plays `role`: its own, else the default, else none.
    pub fn specs(&self, role: Role) -> &[String] {
        self.specs.get(self.key_for(role.name())).map_or(&[], Vec::as_slice)
    }

    pub fn fallback(&self) -> &[String] {
        self.specs.get(FALLBACK).map_or(&[], Vec::as_slice)
    }

    /// For `--agent`.
    pub fn set_default(&mut self, spec: &str) {
        self.specs.insert(DEFAULT, vec![spec.into()]);
        self.places.insert(DEFAULT, Place::whole("--agent"));
    }

    /// The same, with `spec` as the default if there is none.
    pub fn or_default(&self, spec: &str) -> Self {
        let mut roles = self.clone();
        roles.specs.entry(DEFAULT).or_insert_with(|| vec![spec.into()]);
        roles
    }

    pub(super) fn calls_on(&self, agent: &str) -> bool {
        self.specs.values().flatten().any(|spec| spec.split(':').next() == Some(agent))
    }

    /// Whether `role` has a line of its own, rather than taking the default.
    pub fn names(&self, role: Role) -> bool {
        self.specs.contains_key(role.name())
    }

    /// An error that points at the line which chose the agents for `role`.
    pub fn error_at(&self, role: &str, message: impl Into<String>, hint: impl Into<String>) -> ConfigError {
        let place = self.places.get(self.key_for(role)).cloned();
        ConfigError::new(place.unwrap_or_else(|| Place::whole(PROJECT_FILE)), message, hint)
    }

    pub(super) fn locate(&mut self, place_of: impl Fn(&str) -> Option<Place>) {
        self.places = self.specs.keys().filter_map(|&key| Some((key, place_of(key)?))).collect();
    }

    fn key_for<'a>(&self, role: &'a str) -> &'a str {
        if self.specs.contains_key(role) { role } else { DEFAULT }
    }
}

/// `AGENT` or `AGENT:MODEL`, without stray spaces.
pub fn agent_spec(spec: &str) -> Result<String, String> {
    let parts: Vec<_> = spec.splitn(2, ':').map(str::trim).collect();
    if parts.contains(&"") { Err(format!("{spec:?} is not AGENT or AGENT:MODEL")) } else { Ok(parts.join(":")) }
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "it must be an agent's name in quotes, or a list of them")]
pub enum Specs {
    One(String),
    Several(Vec<String>),
}

struct Key(&'static str);

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        static KEYS: std::sync::LazyLock<Vec<&str>> =
            std::sync::LazyLock::new(|| [DEFAULT, FALLBACK].into_iter().chain(Role::ALL.map(Role::name)).collect());
        let name = String::deserialize(input)?;
        KEYS.iter().find(|key| **key == name).map(|key| Key(key)).ok_or_else(|| Error::unknown_field(&name, &KEYS))
    }
}

impl<'de> serde::de::DeserializeSeed<'de> for &Key {
    type Value = Vec<String>;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Vec<String>, D::Error> {
        let specs = match Specs::deserialize(input)? {
            Specs::One(spec) => vec![spec],
            Specs::Several(specs) => specs,
        };
        // A project may empty the user's list of fallbacks.
        if specs.is_empty() && self.0 != FALLBACK {
            return Err(Error::custom("it names no agent"));
        }
        if specs.len() > 1
            && self.0 != FALLBACK
            && !matches!(Role::named(self.0), Some(Role::Review | Role::ThirdParty))
        {
            return Err(Error::custom("only review, third_party and fallback may list several agents"));
        }
        specs.iter().map(|spec| agent_spec(spec).map_err(Error::custom)).collect()
    }
}

impl<'de> Deserialize<'de> for Roles {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Table;

        impl<'de> serde::de::Visitor<'de> for Table {
            type Value = Roles;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a table")
            }

            fn visit_map<A: serde::de::MapAccess<'de>>(self, mut table: A) -> Result<Roles, A::Error> {
                let mut roles = Roles::default();
                while let Some(key) = table.next_key::<Key>()? {
                    roles.specs.insert(key.0, table.next_value_seed(&key)?);
                }
                Ok(roles)
            }
        }

        input.deserialize_map(Table)
    }
}

impl Serialize for Roles {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        self.specs.serialize(output)
    }
}
