//! Dependencies as people write them.
//!
//! `document` finds the blocks that stand under a label, `tokens` cuts each into the references and phrases of
//! `lexicon`, `statement` decides which references are declared, and `edges` resolves them against the backlog's `names`.
//! `family` reads the labels that name an issue's parent and its sub-issues.

mod cue;
mod declared;
mod document;
mod edges;
mod family;
mod grammar;
mod lexicon;
mod links;
mod names;
mod statement;
mod tokens;

use shipwheel_core::outline::{self, Block};

pub use self::declared::{Context, Declared, Repository};
use self::edges::Edges;
pub(crate) use self::names::{Names, Numbered, number_in};
use crate::front_matter::{self, Field};
use crate::record::Record;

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
