//! What running the checks does to a worktree. Agents run them too, and that is no part of their work.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use shipwheel_core::text::fingerprint;

use crate::error::{At, Result};
use crate::files;
use crate::worktree::{Change, Edit, Worktree};

/// This many digits in a name are a process id or a time, and differ from run to run.
const SERIAL_DIGITS: usize = 4;
/// This many hexadecimal digits and hyphens are a hash or a UUID.
const HASH_DIGITS: usize = 16;
/// From this length on, a name that starts with `tmp` is one that `mktemp` made up.
const TEMPORARY_NAME: usize = 9;
const TEXT_BYTES: usize = 1 << 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Litter {
    #[serde(skip)]
    file: PathBuf,
    /// The stamp of the base that `of_base` was seen on.
    pub surveyed: String,
    /// Only this is kept out of dev's work: on an item's own tree, checks may write what dev ought to commit.
    of_base: BTreeMap<String, Trace>,
    /// What passing checks have touched on any tree.
    seen: BTreeSet<String>,
}

/// What the checks did to each path.
pub type Traces = BTreeMap<String, Trace>;

#[derive(PartialEq, Serialize, Deserialize)]
pub enum Trace {
    Created,
    Deleted,
    /// To the content with this fingerprint, as a formatter or a generator does.
    Rewritten(String),
    /// To something else on each run, as with a log or a date. It holds one such content, if that is text.
    Restless(Option<String>),
}

impl Litter {
    /// It only saves a run of the checks, so a file that cannot be understood is as good as none.
    pub fn load(file: PathBuf) -> Result<Self> {
        let known = files::read(&file)?.and_then(|json| serde_json::from_slice(&json).ok());
        Ok(Self { file, ..known.unwrap_or_default() })
    }

    /// Takes in a run of the checks, with its stamp if it was on the base.
    pub fn learn(&mut self, traces: Traces, base: Option<&str>) -> Result<()> {
        let known = self.seen.len();
        self.seen.extend(traces.keys().cloned());
        if let Some(stamp) = base {
            (self.surveyed, self.of_base) = (stamp.into(), traces);
        } else if self.seen.len() == known {
            return Ok(());
        }
        files::replace(&self.file, serde_json::json!(self).to_string())
    }

    pub fn has_seen(&self, path: &Path) -> bool {
        self.seen.contains(&shape(path))
    }

    /// Whether the checks touch this path on some tree, and it is not known that they do on the base.
    pub fn is_unsure_of(&self, path: &Path) -> bool {
        self.has_seen(path) && !self.of_base.contains_key(&shape(path))
    }

    /// Whether the checks explain the whole edit. If they explain a part, that part is undone.
    pub fn explains(&self, edit: &Edit, worktree: &Worktree) -> Result<bool> {
        Ok(match (self.of_base.get(&shape(&edit.path)), edit.change) {
            (Some(Trace::Created), Change::Added) | (Some(Trace::Deleted), Change::Deleted) => true,
            (Some(Trace::Rewritten(result)), Change::Modified) => {
                fingerprint(content(worktree, &edit.path)?) == *result
            }
            (Some(Trace::Restless(None)), Change::Modified) => true,
            (Some(Trace::Restless(Some(sample))), Change::Modified) => !undo_lines(worktree, &edit.path, sample)?,
            _ => false,
        })
    }
}

/// What a run of the checks has done to a fresh worktree.
pub fn traces(worktree: &Worktree) -> Result<Traces> {
    let trace = |Edit { path, change }| {
        let trace = match change {
            Change::Added => Trace::Created,
            Change::Deleted => Trace::Deleted,
            Change::Modified => Trace::Rewritten(fingerprint(content(worktree, &path)?)),
        };
        Ok((shape(&path), trace))
    };
    worktree.edits()?.into_iter().map(trace).collect()
}

/// Marks the files that a second run, straight after the one that left `first`, has changed again.
pub fn mark_restless(first: &mut Traces, worktree: &Worktree) -> Result<()> {
    for Edit { path, .. } in worktree.edits()? {
        if let Some(trace @ Trace::Rewritten(_)) = first.get_mut(&shape(&path)) {
            let now = content(worktree, &path)?;
            if *trace != Trace::Rewritten(fingerprint(&now)) {
                let is_mergeable = |text: &String| text.len() <= TEXT_BYTES && !text.contains('\0');
                *trace = Trace::Restless(String::from_utf8(now).ok().filter(is_mergeable));
            }
        }
    }
    Ok(())
}

/// Puts back the committed lines wherever `sample` differs from them. Says whether any other change is left.
fn undo_lines(worktree: &Worktree, path: &Path, sample: &str) -> Result<bool> {
    let Some(file) = plain_file(worktree, path) else { return Ok(true) };
    let name: std::ffi::OsString = ["HEAD:".as_ref(), path.as_os_str()].into_iter().collect();
    let committed = worktree.git.call(["cat-file", "--filters"]).arg(name).bytes()?;
    let folder = tempfile::tempdir().at(&std::env::temp_dir())?;
    let sides = [("sample", sample.as_bytes()), ("committed", &committed)]
        .map(|(name, bytes)| (folder.path().join(name), bytes));
    sides.iter().try_for_each(|(side, bytes)| files::replace(side, bytes))?;
    let mut merge = worktree.git.call(["merge-file", "--theirs"]).arg(&file).args(sides.map(|(side, _)| side));
    // It refuses a file that has become binary, which is then all dev's.
    merge.output()?;
    Ok(content(worktree, path)? != committed)
}

fn plain_file(worktree: &Worktree, path: &Path) -> Option<PathBuf> {
    worktree.locate(path).filter(|file| file.is_file())
}

fn content(worktree: &Worktree, path: &Path) -> Result<Vec<u8>> {
    plain_file(worktree, path).map_or(Ok(Vec::new()), |file| std::fs::read(&file).at(&file))
}

/// The path without the parts that differ from run to run.
fn shape(path: &Path) -> String {
    let names = path.iter().map(|name| match name.as_encoded_bytes() {
        name if name.starts_with(b"tmp") && name.len() >= TEMPORARY_NAME => b"tmp#".into(),
        name => {
            let unhashed = without_runs(name, HASH_DIGITS, |byte| byte.is_ascii_hexdigit() || *byte == b'-');
            without_runs(&unhashed, SERIAL_DIGITS, u8::is_ascii_digit)
        }
    });
    String::from_utf8_lossy(&names.collect::<Vec<_>>().join(&b'/')).into()
}

fn without_runs(name: &[u8], length: usize, belongs: fn(&u8) -> bool) -> Vec<u8> {
    let runs = name.chunk_by(|a, b| belongs(a) == belongs(b));
    runs.flat_map(|run| if run.len() >= length && run.iter().all(belongs) { b"#" } else { run }).copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_differ_from_run_to_run_have_one_shape_and_others_do_not() {
        let are_alike = |(one, other): (&str, &str)| shape(one.as_ref()) == shape(other.as_ref());
        let made_up = [
            (".nyc_output/5df1193310419e733528349260aa6e42.json", ".nyc_output/4eb548cfaeb9d6b2e7f214c06c416bf7.json"),
            ("run-123e4567-e89b-12d3-a456-426614174000/log", "run-00000000-aaaa-bbbb-cccc-ffffffffffff/log"),
            ("tmp.Xk3jfh2aQz/out", "tmp.p0LmmaWe1c/out"),
            ("core.4711", "core.31337"),
        ];
        let chosen =
            [("out1.txt", "out2.txt"), ("docs/api.md", "docs/faq.md"), ("tmpl.rs", "tmpfs.rs"), ("a/1234", "b/1234")];
        assert!(made_up.into_iter().all(are_alike) && !chosen.into_iter().any(are_alike));
    }
}
