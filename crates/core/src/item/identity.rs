//! What the journal says about which issue an item is, and whether its change is still on the base.

use crate::ids::{ItemKey, Oid};

#[derive(Clone, Debug, Default)]
pub struct Identity {
    /// The item that a person was asked to tell it from.
    pub resembles: Option<ItemKey>,
    /// They said that the two are one, so the other goes on in its place.
    pub is_same: bool,
    /// The commit that it landed as, which a rebase or a squash may have replaced since.
    pub landed_as: Option<Oid>,
    /// It had shipped, and has not been built again.
    pub is_reverted: bool,
    /// It is being built again, at a person's word.
    pub is_rebuilt: bool,
}
