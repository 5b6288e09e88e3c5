//! GitHub and Gitea: their issues as tasks, and pull requests from opening to merge.
//!
//! Every operation of [`Client`] reads before it writes. After a kill or a lost reply, call it again with the same
//! arguments: it has happened exactly once when it returns `Ok`.

mod actions;
mod backlog;
mod check;
mod ci;
mod error;
mod family;
mod gitea;
mod github;
mod http;
mod issues;
mod job_log;
mod marker;
mod proxy;
mod pulls;
mod reading;
mod records;
mod remote;
mod token;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use shipwheel_core::ids::Oid;

pub use self::backlog::Selection;
pub use self::ci::{Ci, FailedCheck};
pub use self::error::{ForgeError, Result};
use self::http::Api;
pub use self::issues::{CreatedIssue, NewIssue};
pub use self::pulls::{Merge, MergeOutcome, NewPullRequest};
use self::records::{Commit, Issue, Post, Pull, Repository, User};
pub use self::records::{IssueState, PullRequest, PullState};
pub use self::remote::{Kind, Remote, TrackerUrl};
use self::token::Token;

/// Where the forges differ. What they do alike, and every rule, is in [`Client`].
trait Forge: Send + Sync {
    /// The query that lists issues in `state`.
    fn issues_path(&self, state: &str) -> String;
    fn has_write_access(&self, api: &Api, author_of: &Post) -> Result<bool>;
    /// The issues that the forge's own links say must come first.
    fn prerequisites(&self, api: &Api, issue: u64) -> Result<Vec<Issue>>;
    fn add_prerequisite(&self, api: &Api, issue: &Issue, prerequisite: &Issue) -> Result<()>;
    /// Pull requests in any state from this repository's `branch`, never a fork's.
    fn pulls(&self, api: &Api, branch: &str, base: &str) -> Result<Vec<Pull>>;
    fn required_checks(&self, api: &Api, base: &str) -> Result<Vec<ci::Required>>;
    fn checks(&self, api: &Api, commit: &Oid) -> Result<Vec<check::Check>>;
    fn log(&self, api: &Api, commit: &Oid, check: &check::Check) -> Option<String>;
    /// The commits on a pull request's base that its head lacks.
    fn missing_commits(&self, api: &Api, pull: &Pull) -> Result<Vec<Commit>>;
    /// Marks a pull request as merged by `commit`. False where the forge does not allow that.
    fn record_merge(&self, api: &Api, pull: &Pull, commit: &Oid) -> Result<bool>;
    fn merge(&self, api: &Api, pull: &Pull, commit: &pulls::MergeCommit) -> Result<MergeOutcome>;
    fn branch_path(&self, branch: &str) -> String;
}

/// A request that changes the forge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Write {
    CreateIssue,
    LinkIssues,
    CloseIssue,
    Comment,
    OpenPullRequest,
    UpdatePullRequest,
    Merge,
    RepairMerge,
    DeleteBranch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    Before,
    After,
}

/// Called around every write, whatever its result.
pub type WriteHook = Arc<dyn Fn(Write, Moment) + Send + Sync>;

#[derive(Clone)]
pub struct Settings {
    pub kind: Kind,
    /// The URL of the `origin` remote.
    pub origin: String,
    pub url: Option<TrackerUrl>,
    /// The user's environment: tokens are looked up in it, and `gh` runs with it.
    pub env: BTreeMap<String, String>,
    pub on_write: Option<WriteHook>,
}

/// One repository on one forge. Threads may share it.
pub struct Client {
    remote: Remote,
    forge: Box<dyn Forge>,
    api: Api,
    login: Option<String>,
    repository: Repository,
    git_env: Vec<(String, String)>,
    /// Held from the read that finds nothing to the write that adds it. Gitea lets two racing writes both succeed.
    writer: Mutex<()>,
}

impl Client {
    /// Checks the remote, the login, and the rights to push and to follow CI. It changes nothing.
    pub fn connect(settings: &Settings) -> Result<Self> {
        let remote = Remote::resolve(settings.kind, &settings.origin, settings.url.as_ref())?;
        let token = Token::find(&remote, &settings.env)?;
        let git_env = token.git_env(&remote, &settings.env);
        let mut api = Api::new(&remote, token, proxy::find(&remote, &settings.env)?, settings.on_write.clone());
        let repository = find_repository(&mut api, &remote)?;
        // An app's token, or one without the scope to read its user, works for everything else.
        let user = api.get_at("/user")?;
        let login = if user.status == 403 { None } else { user.optional::<User>()?.map(|user| user.login) };
        let name = remote.full_name();
        if repository.archived == Some(true) {
            return Err(ForgeError::Setup(format!("{name} is archived; unarchive it first")));
        }
        // GitHub reports no permissions at all for an app, whatever it may do.
        let is_app = remote.kind == Kind::GitHub && user.status == 403;
        if !is_app && repository.permissions.as_ref().is_some_and(|may| !may.push) {
            let who = login.as_deref().unwrap_or("the token's user");
            return Err(ForgeError::Auth(format!("{who} cannot push to {name}; use a token with write access")));
        }
        let (owner, is_admin) = (remote.owner.clone(), repository.permissions.as_ref().and_then(|may| may.admin));
        let forge: Box<dyn Forge> = match remote.kind {
            Kind::GitHub => Box::new(github::GitHub {
                insider: login.as_ref().unwrap_or(&owner).clone(),
                owner,
                reads_check_runs: actions::probe(&api, &repository.default_branch)?,
            }),
            Kind::Gitea => {
                Box::new(gitea::Gitea { owner, name: remote.name.clone(), is_admin: is_admin != Some(false) })
            }
        };
        Ok(Self { remote, forge, api, login, repository, git_env, writer: Mutex::default() })
    }

    pub fn remote(&self) -> &Remote {
        &self.remote
    }

    /// `None` when the token may not ask whose it is.
    pub fn login(&self) -> Option<&str> {
        self.login.as_deref()
    }

    pub fn default_branch(&self) -> &str {
        &self.repository.default_branch
    }

    /// For keeping it out of what is stored or posted.
    pub fn token(&self) -> &str {
        self.api.token()
    }

    /// Variables for `git fetch` and `git push`. They hold the token, and git passes them on to its hooks.
    pub fn git_env(&self) -> &[(String, String)] {
        &self.git_env
    }

    fn is_trusted(&self, post: &Post) -> Result<bool> {
        let author = post.user.login.as_str();
        Ok(!author.is_empty() && (self.login() == Some(author) || self.forge.has_write_access(&self.api, post)?))
    }
}

fn find_repository(api: &mut Api, remote: &Remote) -> Result<Repository> {
    let mut reply = api.get("")?;
    if reply.status == 404 && remote.kind == Kind::GitHub && !remote.is_github_cloud() {
        // The address may be the API's own root, as it is behind a gateway.
        api.root = remote.web_root();
        reply = Some(api.get("")?).filter(http::Reply::succeeded).unwrap_or(reply);
    }
    let (name, host) = (remote.full_name(), remote.host());
    match reply.status {
        300..400 => Err(ForgeError::Setup(format!(
            "{name} on {host} has moved; point origin at its new address with `git remote set-url origin URL`"
        ))),
        404 => Err(ForgeError::Setup(format!(
            "{host} has no repository {name} that the token can see; check origin, tracker.kind and the token's access"
        ))),
        _ => reply.json(),
    }
}
