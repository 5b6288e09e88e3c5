//! Identifiers. Each is text, and none can be passed for another. They are copied often, so copies share the text.

use std::cmp::Ordering;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::defuse::TRAILER;
use crate::text::short_fingerprint;

macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident $(, $extra:ident)*) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize $(, $extra)*)]
        #[serde(transparent)]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

text_id!(
    /// The name that a person uses for an item: `25`, `T006a`, `goal-2`, `branch:main`.
    ItemId
);
text_id!(
    /// The name of an item in the journal and in the `Shipwheel-Item` trailer.
    ItemKey, PartialOrd, Ord
);
text_id!(
    /// A git object id.
    Oid, PartialOrd, Ord
);

impl ItemId {
    /// A number loses its leading zeros, so that `007` and `7` are one item.
    pub fn new(text: &str) -> Self {
        let text = text.trim();
        let is_number = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        match text.trim_start_matches('0') {
            "" if is_number => Self("0".into()),
            digits if is_number => Self(digits.into()),
            _ => Self(text.into()),
        }
    }

    /// Runs of digits and of other characters, each with a key that sorts digits by value.
    fn runs(&self) -> impl Iterator<Item = (bool, usize, &[u8])> {
        self.0.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(|run| {
            let zeros = run.iter().take_while(|byte| **byte == b'0').count();
            if run[0].is_ascii_digit() { (false, run.len() - zeros, &run[zeros..]) } else { (true, 0, run) }
        })
    }
}

/// Natural order: `9` before `10`, `345.2` before `345.10`.
impl Ord for ItemId {
    fn cmp(&self, other: &Self) -> Ordering {
        self.runs().cmp(other.runs()).then_with(|| self.0.cmp(&other.0))
    }
}

impl PartialOrd for ItemId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl ItemKey {
    /// The title is part of the key so that the next plan's issue 1 is not mistaken for this one's.
    pub fn new(source: &str, id: &ItemId, title: &str) -> Self {
        let title = title.split_whitespace().collect::<Vec<_>>().join(" ");
        let key = format!("{source}:{id}:{}", short_fingerprint(&title));
        Self(key.replace(|c: char| c.is_whitespace() || c.is_control(), "_").into())
    }

    /// A key as it was read back from a trailer or the journal.
    pub fn stored(text: &str) -> Self {
        Self(text.trim().into())
    }

    /// The source, the id and the fingerprint of the title that it was made from.
    pub fn parts(&self) -> Option<(&str, &str, &str)> {
        let (source, rest) = self.0.split_once(':')?;
        let (id, title) = rest.rsplit_once(':')?;
        Some((source, id, title))
    }

    /// The line that ends the message of the item's commit.
    pub fn trailer(&self) -> String {
        format!("{TRAILER}: {self}")
    }
}

impl Oid {
    pub fn new(hex: &str) -> Self {
        Self(hex.trim().into())
    }

    pub fn short(&self) -> &str {
        self.0.get(..8).unwrap_or(&self.0)
    }
}

/// The number of the record that started a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RunId(pub i64);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_lose_padding_and_sort_by_value() {
        let mut ids = ["T006a", "010", "9", "345.10", "345.2", "000"].map(ItemId::new);
        ids.sort();
        assert_eq!(ids.map(|id| id.to_string()), ["0", "9", "10", "345.2", "345.10", "T006a"]);
    }

    #[test]
    fn a_key_follows_the_title_and_is_one_word() {
        let key = |title| ItemKey::new("local", &ItemId::new("my issue"), title);
        assert_eq!(key("Add  a thing"), key("Add a thing "));
        assert_ne!(key("Add a thing"), key("Add another"));
        assert!(key("x").as_str().starts_with("local:my_issue:"));
    }
}
