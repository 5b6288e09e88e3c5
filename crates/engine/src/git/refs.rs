//! Lists the refs from their files, since every use of a worktree needs the list and a process for it would add up.

use std::collections::BTreeMap;
use std::path::Path;

use crate::Result;
use crate::git::repo::Repo;
use crate::system::files;

const SHARED: [&str; 3] = ["refs/heads/", "refs/remotes/", "refs/tags/"];

/// By name: an object's id, or `ref: ` and another name.
type Refs = BTreeMap<Vec<u8>, Vec<u8>>;

impl Repo {
    /// The branches, remote branches and tags, as a `packed-refs` file.
    pub fn packed_refs(&self) -> Result<Vec<u8>> {
        let Self { git, common_dir, .. } = self;
        if common_dir.join("reftable").exists() {
            return git.call(["for-each-ref", "--format=%(objectname) %(refname)"]).args(SHARED).bytes();
        }
        // Git packs a ref before it removes the loose one, so in this order none is missed.
        let mut refs = Refs::new();
        SHARED.iter().try_for_each(|folder| read_loose(common_dir, folder.as_ref(), &mut refs))?;
        for line in files::read(&common_dir.join("packed-refs"))?.unwrap_or_default().split(|byte| *byte == b'\n') {
            let mut words = line.split(|byte| *byte == b' ');
            let is_shared = |name: &&[u8]| SHARED.iter().any(|folder| name.starts_with(folder.as_bytes()));
            if let Some((id, name)) = words.next().zip(words.next().filter(is_shared)) {
                refs.entry(name.into()).or_insert_with(|| id.into());
            }
        }
        let mut packed = Vec::new();
        for (name, value) in &refs {
            let id = value.strip_prefix(b"ref: ").map_or(Some(value), |target| refs.get(target));
            if let Some(id) = id.filter(|id| is_object_id(id)) {
                packed.extend([id, &b" "[..], name, b"\n"].concat());
            }
        }
        Ok(packed)
    }
}

fn read_loose(common_dir: &Path, folder: &Path, refs: &mut Refs) -> Result<()> {
    for entry in files::entries(&common_dir.join(folder))? {
        let name = folder.join(entry.file_name());
        let file = common_dir.join(&name);
        if file.is_dir() {
            read_loose(common_dir, &name, refs)?;
        } else if is_ref_name(&name) {
            let value = files::read(&file)?.map(|value| value.trim_ascii().into());
            refs.extend(value.map(|value| (name.into_os_string().into_encoded_bytes(), value)));
        }
    }
    Ok(())
}

/// Git passes over lock files, and what a file manager or a syncing service leaves here.
fn is_ref_name(name: &Path) -> bool {
    let name = name.to_string_lossy();
    let is_forbidden = |c: char| c.is_ascii_control() || " ~^:?*[\\".contains(c);
    !(name.ends_with(".lock") || name.contains("/.") || name.contains("..") || name.contains(is_forbidden))
}

fn is_object_id(id: &[u8]) -> bool {
    matches!(id.len(), 40 | 64) && id.iter().all(u8::is_ascii_hexdigit)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::tests::Sample;

    #[test]
    fn the_list_is_the_one_that_git_gives() {
        let sample = Sample::new();
        sample.git("branch packed/only").git("tag -a v1 -m v1").git("update-ref refs/notes/mine HEAD");
        sample.git("update-ref refs/remotes/origin/main HEAD").git("pack-refs --all").commit("Moves main");
        sample.git("branch loose/été").git("symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main");
        sample.git("symbolic-ref refs/remotes/gone/HEAD refs/remotes/gone/main");
        let (git, common_dir) = (&sample.repo.git, &sample.repo.common_dir);
        for stray in ["main.lock", "main (conflicted copy)", ".DS_Store"] {
            std::fs::copy(common_dir.join("refs/heads/main"), common_dir.join("refs/heads").join(stray)).unwrap();
        }
        std::fs::write(common_dir.join("refs/heads/empty"), "").unwrap();
        let listed = git.call(["for-each-ref", "--format=%(objectname) %(refname)"]).args(SHARED).text().unwrap();
        assert_eq!(listed.lines().count(), 6);
        assert_eq!(String::from_utf8(sample.repo.packed_refs().unwrap()).unwrap(), listed + "\n");
    }
}
