//! Reads refs and objects through one long-lived `git cat-file`, as a process for each would be most of the engine's time.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::sync::{Mutex, PoisonError};

use shipwheel_core::ids::Oid;

use super::call::Git;
use super::process::await_reply;
use crate::error::{At, Error, Result};

#[derive(Default)]
pub struct Objects(Mutex<Option<Reader>>);

struct Reader {
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

pub struct Object {
    pub oid: Oid,
    pub size: usize,
    /// Empty unless it was asked for.
    pub content: Vec<u8>,
}

impl Objects {
    pub fn info(&self, git: &Git, name: &str) -> Result<Option<Object>> {
        self.request(git, name, false)
    }

    pub fn contents(&self, git: &Git, name: &str) -> Result<Option<Object>> {
        self.request(git, name, true)
    }

    fn request(&self, git: &Git, name: &str, with_content: bool) -> Result<Option<Object>> {
        if name.contains(['\n', '\0']) {
            return Ok(None);
        }
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // A reader that failed is out of step with its replies, so it is put back only on success.
        let mut reader = slot.take().map_or_else(|| Reader::start(git), Ok).at(&git.dir)?;
        let request = format!("{} {name}\n", if with_content { "contents" } else { "info" });
        reader.requests.write_all(request.as_bytes()).at(&git.dir)?;
        // In a partial clone, git may have to fetch the object.
        if let Some(why) = await_reply(&mut reader.child, reader.replies.get_ref(), &git.limits).at(&git.dir)? {
            return Err(Error::GitEnded { command: "cat-file".into(), why });
        }
        let object = reader.reply(name, with_content).at(&git.dir)?;
        *slot = Some(reader);
        Ok(object)
    }
}

impl Reader {
    fn start(git: &Git) -> std::io::Result<Self> {
        let mut command = git.call(["cat-file", "--batch-command"]).command;
        let _spawning = shipwheel_agents::spawn_lock();
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (requests, replies) = pipes.ok_or(std::io::ErrorKind::BrokenPipe)?;
        Ok(Self { child, requests, replies: BufReader::new(replies) })
    }

    fn reply(&mut self, name: &str, with_content: bool) -> std::io::Result<Option<Object>> {
        let mut header = String::new();
        if self.replies.read_line(&mut header)? == 0 {
            return Err(std::io::Error::other(format!("git could not read {name}")));
        }
        let words: Vec<_> = header.split_whitespace().collect();
        let (&[oid, _, _], Some(Ok(size))) = (words.as_slice(), words.last().map(|size| size.parse())) else {
            return Ok(None);
        };
        let mut content = vec![0; if with_content { size + 1 } else { 0 }];
        self.replies.read_exact(&mut content)?;
        content.pop();
        Ok(Some(Object { oid: Oid::new(oid), size, content }))
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        // It only reads, so killing it loses nothing, and it may be gone already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
