//! Dependencies as people write them.
//!
//! `document` finds the blocks that stand under a label, `tokens` cuts each into the references and phrases of
//! `lexicon`, `statement` decides which references are declared, and `edges` resolves them against the backlog's `names`.
//! `family` reads the labels that name an issue's parent and its sub-issues.

mod cue;
mod document;
mod edges;
mod family;
mod grammar;
mod lexicon;
mod links;
mod names;
mod statement;
mod tokens;

use shipwheel_core::ids::ItemId;
use shipwheel_core::outline::{self, Block};

use self::edges::Edges;
pub(crate) use self::names::{Names, Numbered, number_in};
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
    /// Why the prerequisites cannot be known: one is ambiguous, or they are past a limit.
    pub refused: Vec<String>,
    pub parents: Vec<ItemId>,
    /// From `epic: 2`, where the number may count epics and not issues.
    pub epics: Vec<ItemId>,
    pub children: Vec<ItemId>,
    /// Issues that its checkboxes start with, wherever they stand. In an epic these are sub-issues.
    pub tracked: Vec<ItemId>,
}

/// What `body` declares, read with no knowledge of the other issues.
pub fn read(body: &str, context: &Context) -> Declared {
    let (fields, text) = front_matter::split(body).unwrap_or((Vec::new(), body));
    let names = Names::new(&[Record { id: context.id.clone(), ..Record::default() }]);
    read_parsed(&fields, &outline::blocks(text), context, &names)
}

pub(crate) fn read_parsed(fields: &[Field], blocks: &[Block], context: &Context, names: &Names) -> Declared {
    let mut edges = Edges::new(context, names);
    document::read_fields(fields, &mut edges);
    document::read_blocks(blocks, &mut edges);
    let mut declared = edges.finish();
    family::read(fields, blocks, context, names, &mut declared);
    declared
}
