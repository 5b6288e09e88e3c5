//! Reads refs and objects through one resident `git cat-file`.

use std::time::Duration;

use shipwheel_core::ids::Oid;

use super::repo::Repo;
use super::resident::Resident;
use crate::error::Result;

pub(super) struct Object {
    pub oid: Oid,
    pub size: usize,
}

/// The first line of a reply.
struct Header {
    /// `None` if the name stands for none.
    object: Option<Object>,
    length: usize,
}

pub(super) fn reader() -> Resident {
    Resident::new(&["cat-file", "--batch-command"], Duration::MAX)
}

impl Repo {
    pub(super) fn info(&self, name: &str) -> Result<Option<Object>> {
        let reply = self.cat_file("info", name, |reply| reply.ends_with(b"\n"))?;
        Ok(Header::of(&reply).and_then(|header| header.object))
    }

    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let is_whole = |reply: &[u8]| Header::of(reply).is_some_and(|header| reply.len() >= header.reply_length());
        let mut reply = self.cat_file("contents", name, is_whole)?;
        let Some(Header { object: Some(object), length }) = Header::of(&reply) else { return Ok(None) };
        reply.drain(..length);
        reply.truncate(object.size);
        Ok(Some(reply))
    }

    fn cat_file(&self, command: &str, name: &str, is_whole: impl Fn(&[u8]) -> bool) -> Result<Vec<u8>> {
        if name.contains(['\n', '\0']) {
            return Ok(Vec::new());
        }
        self.shared.objects.ask(&self.git, &format!("{command} {name}\n"), is_whole)
    }
}

impl Header {
    /// `None` until the whole line has arrived.
    fn of(reply: &[u8]) -> Option<Self> {
        let end = reply.iter().position(|byte| *byte == b'\n')?;
        let words: Vec<_> = str::from_utf8(&reply[..end]).unwrap_or_default().split(' ').collect();
        let object = match words[..] {
            [oid, _kind, size] => size.parse().ok().map(|size| Object { oid: Oid::new(oid), size }),
            _ => None,
        };
        Some(Self { object, length: end + 1 })
    }

    /// With the content, and the line break that follows it.
    fn reply_length(&self) -> usize {
        self.length + self.object.as_ref().map_or(0, |object| object.size + 1)
    }
}
