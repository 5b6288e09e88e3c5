//! The pictures that go with a brief.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

/// The name of their list among a brief's lists, and in the command back end's request.
pub const ATTACHMENTS: &str = "attachments";

/// The paths in that list.
pub fn attachments(lists: &Map<String, Value>) -> Vec<PathBuf> {
    let listed = lists.get(ATTACHMENTS).and_then(Value::as_array).into_iter().flatten();
    listed.filter_map(Value::as_str).map(PathBuf::from).collect()
}

/// `None` unless the bytes start as a picture of a kind that models take.
pub fn media_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

/// The extension for a file with these bytes, if they are such a picture.
pub fn extension(bytes: &[u8]) -> Option<&'static str> {
    media_type(bytes)?.strip_prefix("image/")
}

/// A file that a model can be shown, with its media type.
pub(crate) fn picture(path: &Path) -> Option<(&'static str, Vec<u8>)> {
    let bytes = std::fs::read(path).ok()?;
    Some((media_type(&bytes)?, bytes))
}
