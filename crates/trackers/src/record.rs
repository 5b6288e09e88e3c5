//! An issue before its text has been read.

use shipwheel_core::ids::ItemId;
use shipwheel_core::task::Standing;

use crate::front_matter::Field;
use crate::status::Status;

/// An issue as its source holds it. Fill in what the source knows; the rest is read from the body.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub id: ItemId,
    pub title: String,
    pub body: String,
    /// The file, relative to the checkout, or the URL.
    pub origin: String,
    pub labels: Vec<String>,
    /// Anything but `Open` outranks the status.
    pub standing: Standing,
    /// The status, where the source has a place of its own for it. The text's words about it then do not count.
    pub status: Option<Status>,
    /// Parents and sub-issues that the source records apart from the text.
    pub parents: Vec<ItemId>,
    pub children: Vec<ItemId>,
    /// It groups work, and is none itself.
    pub is_epic: bool,
    /// Prerequisites that the source records apart from the text.
    pub depends_on: Vec<ItemId>,
    /// Issues that wait for this one, likewise.
    pub blocks: Vec<ItemId>,
    /// Prerequisites in other repositories that the source records apart from the text.
    pub external: Vec<String>,
    /// Prerequisites in other repositories that are known to be done.
    pub external_met: Vec<String>,
    /// Other names that the issue goes by, such as its file's stem.
    pub aliases: Vec<String>,
    /// Front matter that has already been taken off the body.
    pub fields: Vec<Field>,
    /// The source has its own places for dependencies and status, so the body's words about them do not count.
    pub is_structured: bool,
}
