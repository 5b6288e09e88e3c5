//! Reads a person's work out of their checkout. It writes objects, and no index, file or ref.

use std::ffi::OsString;

use shipwheel_core::ids::Oid;

use crate::git::Repo;
use crate::project::Project;
use crate::project::forge::origin::{default_branch, tracking_ref};
use crate::system::files;
use crate::workspace::ignore::{self, ignore_pattern};
use crate::{At, Error, Result};

const USUAL_BASES: [&str; 3] = ["main", "master", "trunk"];
/// Stands for the branch while none is checked out.
const DETACHED: &str = "HEAD";

/// Where a person is, and what their work is measured against.
pub struct Position {
    pub branch: String,
    pub tip: Oid,
    /// The branch that the work is meant for.
    pub base: String,
    /// They named that branch, now or for this work before.
    pub is_base_chosen: bool,
    /// Where the work begins.
    pub fork: Oid,
    /// They named a commit to start from, so the patch may be only part of their work.
    pub is_partial: bool,
}

pub fn branch(repo: &Repo) -> Result<String> {
    Ok(repo.current_branch()?.unwrap_or_else(|| DETACHED.into()))
}

impl Position {
    /// `asked` is from the command line, and `earlier` is the base that was chosen for this work before.
    pub fn find(project: &Project, asked: Option<&str>, earlier: Option<&str>) -> Result<Self> {
        let (repo, branch) = (&project.repo, branch(&project.repo)?);
        let tip = repo.resolve("HEAD")?.ok_or_else(|| Error::no_commits_on(&branch))?;
        if let Some(base) = project.config.base.as_ref().filter(|_| asked.is_none())
            && tips(repo, base)?.is_empty()
        {
            return Err(Error::no_such_base(base));
        }
        let named = asked.map(|name| name.strip_prefix("origin/").unwrap_or(name));
        let chosen = first_branch(repo, named.into_iter().chain(earlier))?;
        let default = default_branch(repo)?;
        let usual = first_branch(
            repo,
            project.config.base.as_deref().into_iter().chain(default.as_deref()).chain(USUAL_BASES),
        )?;
        let base = chosen.or(usual).unwrap_or(&branch).to_owned();
        let start = asked.filter(|asked| chosen != Some(asked));
        let starts = match start {
            Some(name) => vec![repo.resolve(&format!("{name}^{{commit}}"))?.ok_or_else(|| {
                Error::refused(format!("`{name}` names no branch or commit"), "`git branch --all` lists the branches")
            })?],
            None if base == branch => vec![tip.clone()],
            None => tips(repo, &base)?,
        };
        let fork = fork_point(repo, &tip, &starts)?.ok_or_else(|| {
            let problem = format!("{branch} shares no history with {}", start.unwrap_or(&base));
            Error::refused(
                problem,
                "name where your work begins with --base REF; in a shallow clone, fetch more history",
            )
        })?;
        let is_partial = start.is_some() && (named != chosen || base == branch);
        Ok(Self { is_base_chosen: chosen.is_some(), branch, tip, base, fork, is_partial })
    }
}

fn first_branch<'a>(repo: &Repo, names: impl Iterator<Item = &'a str>) -> Result<Option<&'a str>> {
    for name in names {
        if !tips(repo, name)?.is_empty() {
            return Ok(Some(name));
        }
    }
    Ok(None)
}

/// A branch's tip here and on origin. Either may be ahead, and the work may have been begun from either.
pub fn tips(repo: &Repo, branch: &str) -> Result<Vec<Oid>> {
    // `main~2` and `HEAD` would resolve too, and are not branches.
    if branch == DETACHED || branch.contains(['~', '^', ':']) || branch.contains("@{") {
        return Ok(Vec::new());
    }
    Ok(repo.tip(branch)?.into_iter().chain(repo.resolve(&tracking_ref(branch))?).collect())
}

/// The newest commit of `starts` that the work contains.
fn fork_point(repo: &Repo, tip: &Oid, starts: &[Oid]) -> Result<Option<Oid>> {
    let found = repo.git.call(["merge-base", tip.as_str()]).args(starts.iter().map(Oid::as_str)).answer()?;
    Ok(found.map(|found| Oid::new(&found)))
}

/// The tree that committing everything would give. It is built in a copy of the index, which knows what is unchanged.
pub fn snapshot(project: &Project) -> Result<Oid> {
    let repo = &project.repo;
    let scratch = tempfile::tempdir().at(&std::env::temp_dir())?;
    let (index, excludes) = (scratch.path().join("index"), scratch.path().join("exclude"));
    let theirs = repo.checkout.join(repo.git.call(["rev-parse", "--git-path", "index"]).text()?);
    // Git rereads a file that is as new as the index, so the copy must not look newer.
    if theirs.try_exists().at(&theirs)? {
        files::copy_with_age(&theirs, &index)?;
    }

    let mut setting = OsString::from("core.excludesFile=");
    setting.push(&excludes);
    let options = [setting, "core.splitIndex=false".into(), "core.safecrlf=false".into()];
    let git = repo.git.within(&repo.checkout, options.into_iter().flat_map(|option| ["-c".into(), option]).collect());
    let call = |args: &[&str]| git.call(args).env("GIT_INDEX_FILE", &index);
    // Shipwheel's own folder is often left untracked, and is no part of the change until it is added.
    let mut patterns = format!("{}\n/.shipwheel/\n", ignore::patterns(repo, &project.config, &project.env)?);
    files::replace(&excludes, &patterns)?;
    // Git lists a folder here only when it is a repository of its own.
    let untracked = call(&["ls-files", "-z", "--others", "--exclude-standard"]).fields()?;
    patterns.extend(untracked.iter().filter(|path| path.ends_with('/')).map(|path| ignore_pattern(path)));
    files::replace(&excludes, &patterns)?;
    call(&["add", "--all"]).run()?;
    call(&["write-tree"]).oid()
}
