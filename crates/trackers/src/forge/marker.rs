//! No forge call has an idempotency key, so what we post carries a hidden one.

use shipwheel_core::defuse::defuse;
use shipwheel_core::text::{fingerprint, head, one_line};

/// Starts the title of an issue of ours that is not to be worked on yet. Unlike a label, it cannot fail to be set.
pub(super) const DRAFT: &str = "Draft: ";
const OPENING: &str = "<!-- shipwheel:";
/// GitHub refuses more than 65,536 characters, and defusing adds up to one for every one.
const BODY_BYTES: usize = 32_000;
/// Both forges stop at 255 characters.
const TITLE_CHARACTERS: usize = 250;

pub(super) struct Marker(String);

impl Marker {
    pub fn new(key: &str) -> Self {
        Self(format!("{OPENING}{} -->", fingerprint(key)))
    }

    /// `text` made fit to post, followed by this marker.
    pub fn sign(&self, text: &str) -> String {
        format!("{}\n\n{}", inert_body(text), self.0)
    }

    /// A marker counts only on a line of its own, which a quotation of our text is not.
    pub fn is_in(&self, body: &str) -> bool {
        body.lines().any(|line| line.trim_end() == self.0)
    }
}

pub(super) fn has_marker(body: &str) -> bool {
    body.lines().any(|line| line.starts_with(OPENING))
}

pub(super) fn without_markers(body: &str) -> String {
    body.lines().filter(|line| !line.starts_with(OPENING)).collect::<Vec<_>>().join("\n").trim_end().into()
}

pub(super) fn inert_title(text: &str) -> String {
    defuse(&one_line(text)).chars().take(TITLE_CHARACTERS).collect()
}

pub(super) fn inert_body(text: &str) -> String {
    let text = text.trim().replace('\0', "");
    let cut = if text.len() > BODY_BYTES { "\n\n(cut short)" } else { "" };
    format!("{}{cut}", defuse(head(&text, BODY_BYTES)))
}
