//! Connecting to one repository on a forge.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::dialect::Forge;
use super::error::{ForgeError, Result};
use super::gitea::Gitea;
use super::github::GitHub;
use super::http::{Api, Reply};
use super::records::{Post, Repository, User};
use super::remote::{Kind, Remote, TrackerUrl};
use super::token::Token;
use super::write::WriteHook;
use super::{actions, proxy};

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
    pub(super) remote: Remote,
    pub(super) forge: Box<dyn Forge>,
    pub(super) api: Api,
    pub(super) login: Option<String>,
    pub(super) repository: Repository,
    git_env: Vec<(String, String)>,
    /// Held from the read that finds nothing to the write that adds it. Gitea lets two racing writes both succeed.
    pub(super) writer: Mutex<()>,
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
        let owner = remote.owner.clone();
        let is_admin = repository.permissions.as_ref().and_then(|may| may.admin);
        let forge: Box<dyn Forge> = match remote.kind {
            Kind::GitHub => Box::new(GitHub {
                insider: login.as_ref().unwrap_or(&owner).clone(),
                owner,
                reads_check_runs: actions::probe(&api, &repository.default_branch)?,
            }),
            Kind::Gitea => Box::new(Gitea { owner, name: remote.name.clone(), is_admin: is_admin != Some(false) }),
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

    pub(super) fn is_trusted(&self, post: &Post) -> Result<bool> {
        let author = post.user.login.as_str();
        Ok(!author.is_empty() && (self.login() == Some(author) || self.forge.has_write_access(&self.api, post)?))
    }
}

fn find_repository(api: &mut Api, remote: &Remote) -> Result<Repository> {
    let mut reply = api.get("")?;
    if reply.status == 404 && remote.kind == Kind::GitHub && !remote.is_github_cloud() {
        // The address may be the API's own root, as it is behind a gateway.
        api.root = remote.web_root();
        reply = Some(api.get("")?).filter(Reply::succeeded).unwrap_or(reply);
    }
    let name = remote.full_name();
    let host = remote.host();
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
