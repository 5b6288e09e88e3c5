//! Dependencies as people write them.

use shipwheel_core::ids::ItemId;
use shipwheel_core::outline::{self, Block, Kind};

use crate::front_matter::{self, Field};
use crate::issue::Record;

/// A repository on a forge.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Repository {
    /// `github.com`
    pub host: String,
    /// `owner/name`
    pub path: String,
}

/// Whose text is being read.
#[derive(Clone, Debug, Default)]
pub struct Context {
    pub id: ItemId,
    pub repository: Option<Repository>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Declared {
    pub depends_on: Vec<ItemId>,
    /// Issues that wait for this one.
    pub blocks: Vec<ItemId>,
    /// Prerequisites in other repositories, as `owner/name#7`.
    pub external: Vec<String>,
    /// Dependency lines that name no issue.
    pub unresolved: Vec<String>,
    /// Prerequisites that could mean several issues, each with its candidates.
    pub ambiguous: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Names;

impl Names {
    pub fn new(_: &[Record]) -> Self {
        Self
    }
}

pub fn read(body: &str, context: &Context) -> Declared {
    let (fields, text) = front_matter::split(body).unwrap_or((Vec::new(), body));
    read_parsed(&fields, &outline::blocks(text), context, &Names)
}

pub(crate) fn read_parsed(fields: &[Field], blocks: &[Block], _: &Context, _: &Names) -> Declared {
    let declares = |name: &str| ["depends on", "dependencies", "blocked by"].contains(&name);
    let mut lists: Vec<&str> =
        fields.iter().filter(|field| declares(&field.key)).flat_map(|f| &f.values).map(String::as_str).collect();
    let mut in_section = false;
    for block in blocks {
        if let Kind::Heading(_) = block.kind {
            in_section = declares(&outline::label(&block.text));
        }
        lists.extend(block.text.lines().filter_map(|line| match line.split_once(':') {
            Some((name, list)) if declares(&outline::label(name)) => Some(list),
            _ => in_section.then_some(line),
        }));
    }
    let numbers = lists.iter().flat_map(|list| list.split(|c: char| !c.is_ascii_digit())).filter(|n| !n.is_empty());
    Declared { depends_on: numbers.map(ItemId::new).collect(), ..Declared::default() }
}
