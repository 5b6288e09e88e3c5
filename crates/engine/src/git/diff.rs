//! Compares trees through resident `git diff-tree` commands.

use shipwheel_core::ids::Oid;

use crate::git::call::fields;
use crate::git::repo::Repo;
use crate::git::resident::Resident;
use crate::{At, Error, Result};

impl Repo {
    pub fn diff(&self, from: &Oid, to: &Oid) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.patch(from, to)?).trim_end_matches('\n').into())
    }

    /// The diff as git prints it, which need not be text.
    pub fn patch(&self, from: &Oid, to: &Oid) -> Result<Vec<u8>> {
        self.compare(&self.shared.residents.patch, from, to)
    }

    /// The fields of `--raw`, and then those of `--numstat`.
    pub(super) fn list_changes(&self, from: &Oid, to: &Oid) -> Result<Vec<String>> {
        Ok(fields(&self.compare(&self.shared.residents.listing, from, to)?))
    }

    pub fn changed_paths(&self, from: &Oid, to: &Oid) -> Result<Vec<String>> {
        self.git.call(["diff-tree", "-r", "-z", "--name-only", from.as_str(), to.as_str()]).fields()
    }

    /// `diff-tree` repeats the pair of trees before their diff. It repeats any other line too, so one can mark the end.
    fn compare(&self, differ: &Resident, from: &Oid, to: &Oid) -> Result<Vec<u8>> {
        let pair = format!("{} {}\n", self.tree_of(from)?, self.tree_of(to)?);
        // It is random, so that no file can hold it.
        let end = format!("end {}\n", shipwheel_agents::random_key().at(&self.checkout)?);
        let reply = differ.ask(&self.git, &format!("{pair}{end}"), |reply| reply.ends_with(end.as_bytes()))?;
        let diff = reply.strip_prefix(pair.as_bytes()).and_then(|rest| rest.strip_suffix(end.as_bytes()));
        let unread = || Error::Git { command: "diff-tree".into(), output: format!("cannot compare {from} with {to}") };
        diff.map(Vec::from).ok_or_else(unread)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::tests::Sample;
    use crate::system::files;

    #[test]
    fn each_diff_is_the_one_that_a_process_of_its_own_gives() {
        let sample = Sample::new();
        let repo = &sample.repo;
        let long: String = (0..50_000).map(|line| format!("end {line}\n")).collect();
        for (name, text) in [("long", long.as_str()), ("binary", "\0\n"), ("long", "no line break")] {
            let from = repo.require("HEAD").unwrap();
            files::replace(&repo.checkout.join(name), text).unwrap();
            let to = sample.commit("Edit").git("gc --quiet").repo.require("HEAD").unwrap();
            let alone = repo.git.call(["diff-tree", "-p", from.as_str(), to.as_str()]).bytes().unwrap();
            assert_eq!(repo.patch(&from, &to).unwrap(), alone);
            assert_eq!(repo.changes(&from, &to).unwrap()[0].path, name);
            assert_eq!(repo.diff(&to, &to).unwrap(), "");
        }
    }

    #[test]
    fn a_diff_that_git_cannot_make_is_an_error_and_the_next_one_works() {
        let sample = Sample::new();
        let repo = &sample.repo;
        let from = repo.require("HEAD").unwrap();
        files::replace(&repo.checkout.join("file"), "text").unwrap();
        let to = sample.commit("Add").repo.require("HEAD").unwrap();
        let blob = repo.require("HEAD:file").unwrap();
        sample.git("rm -q file");
        let (folder, name) = blob.as_str().split_at(2);
        files::remove(&repo.common_dir.join("objects").join(folder).join(name)).unwrap();
        assert!(repo.patch(&from, &to).unwrap_err().to_string().contains(blob.as_str()));
        assert!(repo.patch(&from, &blob).is_err());
        repo.write_blob(b"text").unwrap();
        assert!(repo.diff(&from, &to).unwrap().contains("+text"));
    }

    #[test]
    fn a_partial_clone_does_not_fetch_what_was_made_here() {
        let sample = Sample::new();
        sample.git("gc --quiet").git("remote add origin .").git("config remote.origin.promisor true");
        for pack in files::entries(&sample.repo.common_dir.join("objects/pack")).unwrap() {
            files::replace(&pack.path().with_extension("promisor"), "").unwrap();
        }
        let trace = sample.repo.common_dir.join("trace");
        let env = [("PATH", std::env::var_os("PATH").unwrap()), ("GIT_TRACE", trace.clone().into())];
        let repo = Repo::discover(&sample.repo.checkout, &env.into_iter().collect()).unwrap();
        let from = repo.require("HEAD").unwrap();
        // Git remembers its objects by the first byte of their ids, so it takes many to meet one that it has looked up.
        for round in ["first", "second"] {
            for number in 0..100 {
                files::replace(&repo.checkout.join(number.to_string()), format!("{round} {number}")).unwrap();
            }
            sample.commit("Edit");
            assert!(repo.diff(&from, &repo.require("HEAD").unwrap()).unwrap().contains(round));
        }
        let trace = files::read_lossy(&trace).unwrap();
        assert!(trace.contains("diff-tree --stdin") && !trace.contains("git fetch"), "{trace}");
    }
}
