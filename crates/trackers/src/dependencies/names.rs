//! The names by which the issues of one backlog can be referred to.

use std::collections::{HashMap, HashSet};

use shipwheel_core::ids::ItemId;

use crate::record::Record;

/// Prefixes that anyone may put before an issue's number, whatever the backlog's own ids look like.
const GENERIC_PREFIXES: [&str; 7] = ["", "issue", "task", "gh", "pr", "ticket", "story"];

/// An id such as `BACK-12.03` or `T006a`, in parts.
pub struct Numbered<'a> {
    /// With its separator, if it has one.
    pub prefix: &'a str,
    pub number: &'a str,
}

impl<'a> Numbered<'a> {
    pub fn parse(name: &'a str) -> Option<Self> {
        let (prefix, number) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
        let digits = number.strip_suffix(|c: char| c.is_ascii_alphabetic()).unwrap_or(number);
        let is_number = digits.split('.').all(|part| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit()));
        let is_prefix = prefix.trim_end_matches(['-', '_']).bytes().all(|byte| byte.is_ascii_alphabetic());
        (is_number && is_prefix).then_some(Self { prefix, number })
    }

    fn prefix_key(&self) -> String {
        self.prefix.trim_end_matches(['-', '_']).to_ascii_lowercase()
    }

    /// The number without padding: `012.03` is `12.3`.
    fn number_key(&self) -> String {
        let mut key = String::with_capacity(self.number.len());
        for part in self.number.split_inclusive('.') {
            let padding = part.as_bytes().windows(2).take_while(|pair| pair[0] == b'0' && pair[1].is_ascii_digit());
            key.push_str(&part[padding.count()..]);
        }
        key.make_ascii_lowercase();
        key
    }
}

/// How directly a name belongs to an issue. A name means the issues with the best claim to it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Id,
    Number,
    Alias,
    Title,
}

#[derive(Default)]
pub struct Names {
    issues: HashMap<String, (Claim, Vec<ItemId>)>,
    prefixes: HashSet<String>,
}

impl Names {
    pub fn new(records: &[Record]) -> Self {
        let mut names = Self { issues: HashMap::with_capacity(records.len() * 3), prefixes: HashSet::new() };
        for Record { id, title, aliases, .. } in records {
            names.add(id.as_str(), Claim::Id, id);
            if let Some(numbered) = Numbered::parse(id.as_str()).filter(|numbered| !numbered.prefix.is_empty()) {
                names.add(numbered.number, Claim::Number, id);
                names.prefixes.insert(numbered.prefix_key());
            }
            aliases.iter().for_each(|alias| names.add(alias, Claim::Alias, id));
            names.add(title, Claim::Title, id);
            // Issues that were cut from user stories are often titled, and referred to, as `US-003: …`.
            let code = title.trim_start_matches('[').split([':', '：', ' ', ']']).next().unwrap_or_default();
            if Numbered::parse(code).is_some_and(|code| code.prefix.ends_with('-') && code.number.starts_with('0')) {
                names.add(code, Claim::Alias, id);
            }
        }
        names
    }

    fn add(&mut self, name: &str, claim: Claim, id: &ItemId) {
        let (best, ids) = self.issues.entry(key(name)).or_insert((claim, Vec::new()));
        if claim < *best {
            (*best, *ids) = (claim, Vec::new());
        }
        if claim == *best && ids.last() != Some(id) {
            ids.push(id.clone());
        }
    }

    /// Whether `word` is an issue's id or alias, or has the form of one.
    pub fn recognises(&self, word: &str) -> bool {
        Numbered::parse(word).is_some_and(|numbered| self.is_ours(&numbered))
            || self.issues.get(&key(word)).is_some_and(|(claim, _)| *claim < Claim::Title)
    }

    fn is_ours(&self, numbered: &Numbered) -> bool {
        let prefix = numbered.prefix_key();
        GENERIC_PREFIXES.contains(&prefix.as_str()) || self.prefixes.contains(&prefix)
    }

    /// The issues that `name` may mean.
    pub fn find(&self, name: &str) -> &[ItemId] {
        let by_number = || {
            // `task-3` may be `BACK-3`, but `BUG-3` is not `FEAT-3`.
            let generic =
                Numbered::parse(name).filter(|name| GENERIC_PREFIXES.contains(&name.prefix_key().as_str()))?;
            self.issues.get(&generic.number_key())
        };
        self.issues.get(&key(name)).or_else(by_number).map_or(&[], |(_, ids)| ids)
    }

    /// `id` as its issue spells it.
    pub fn known(&self, id: ItemId) -> ItemId {
        if let [known] = self.find(id.as_str()) { known.clone() } else { id }
    }

    /// The id under which an issue that is not in the backlog is reported.
    pub fn missing(&self, name: &str) -> ItemId {
        let plain = Numbered::parse(name).filter(|numbered| self.prefixes.is_empty() && self.is_ours(numbered));
        ItemId::new(plain.map_or(name, |numbered| numbered.number))
    }
}

fn key(name: &str) -> String {
    match Numbered::parse(name) {
        Some(numbered) if numbered.prefix.is_empty() => numbered.number_key(),
        Some(numbered) => numbered.prefix_key() + &numbered.number_key(),
        None => name.to_lowercase(),
    }
}

/// The 7 of a file named `007-title`, `issue-7` or `title-7`. The digits of `oauth2-login` or of a date number nothing.
pub fn number_in(stem: &str) -> Option<&str> {
    let is_date = stem.get(..10).is_some_and(|start| {
        start
            .bytes()
            .enumerate()
            .all(|(at, byte)| if at == 4 || at == 7 { byte == b'-' } else { byte.is_ascii_digit() })
    });
    let mut words = stem.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').filter(|_| !is_date);
    words.find_map(|word| {
        let Numbered { prefix, number } = Numbered::parse(word).or_else(|| Numbered::parse(word.split_once('.')?.0))?;
        // Padding tells `T006` and `007a` from `v2` and `2fa`.
        let is_padded = number.starts_with('0');
        let is_plain = GENERIC_PREFIXES.iter().any(|generic| prefix.eq_ignore_ascii_case(generic));
        (is_padded || is_plain && number.ends_with(|c: char| c.is_ascii_digit())).then_some(number)
    })
}
