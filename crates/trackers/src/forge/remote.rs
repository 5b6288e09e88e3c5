//! Which forge and repository a checkout belongs to, from `origin` and `tracker.url`.

use url::{Host, Url};

use super::error::{ForgeError, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    GitHub,
    Gitea,
}

impl Kind {
    /// The word in `tracker.kind` and in a task's `source`.
    pub fn name(self) -> &'static str {
        match self {
            Self::GitHub => "github",
            Self::Gitea => "gitea",
        }
    }
}

/// `tracker.url`, by who set it. A project's config is written by whoever wrote the repository.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TrackerUrl {
    FromProject(String),
    FromUser(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remote {
    pub kind: Kind,
    pub owner: String,
    pub name: String,
    /// The scheme, host and port of the forge's web pages.
    pub(super) site: Url,
    /// Empty, or the path that the forge is served under, with a leading slash.
    prefix: String,
    /// Whether the user's own config names this address.
    pub(super) chosen_by_user: bool,
}

/// An address as it was written.
struct Address {
    /// `None` for a local path.
    site: Option<Url>,
    /// False when `site` is only a guess from an SSH host.
    is_http: bool,
    path: Vec<String>,
}

impl Remote {
    pub fn resolve(kind: Kind, origin: &str, url: Option<&TrackerUrl>) -> Result<Self> {
        let origin = Address::of_origin(origin.trim())?;
        let (origin_prefix, origin_repository) = split_repository(&origin.path);
        let chosen_by_user = matches!(url, Some(TrackerUrl::FromUser(_)));
        let (site, prefix, repository) = match url {
            None => {
                let site = origin.site.clone().ok_or_else(|| {
                    setup("origin is a local path, so it names no forge; set tracker.url in your own config")
                })?;
                (site, if origin.is_http { origin_prefix.to_vec() } else { Vec::new() }, origin_repository.cloned())
            }
            Some(TrackerUrl::FromProject(text) | TrackerUrl::FromUser(text)) => {
                let (site, path) = parse_tracker_url(text.trim())?;
                if !chosen_by_user && !origin.is_served_by(&site) {
                    return Err(setup(format!(
                        "the project's tracker.url is on {}, which is not where origin is; \
                         if you trust it with your token, move the setting to your own config",
                        site.authority()
                    )));
                }
                let (prefix, named) = split_tracker_path(&path, &origin);
                (site, prefix.to_vec(), agree(named, origin_repository, origin.site.is_some())?.cloned())
            }
        };
        let [owner, name] = repository.ok_or_else(|| {
            setup("origin does not end in OWNER/NAME; correct it with `git remote set-url origin URL`")
        })?;
        let prefix = prefix.iter().flat_map(|part| ["/", part]).collect();
        let remote = Self { kind, owner, name, site, prefix, chosen_by_user };
        remote.check()?;
        Ok(remote)
    }

    fn check(&self) -> Result<()> {
        if !is_plain_name(&self.owner) || !is_plain_name(&self.name) {
            return Err(setup(format!("{:?} is not a repository's name; check origin", self.full_name())));
        }
        if self.site.scheme() == "http" && !self.is_loopback() && !self.chosen_by_user {
            return Err(setup(format!(
                "{0} would get your token unencrypted; use https, or set tracker.url = \"{0}\" in your own config",
                self.web_root()
            )));
        }
        if self.kind == Kind::Gitea && self.is_github_cloud() {
            return Err(setup(format!("{} is GitHub; set tracker.kind = \"github\"", self.host())));
        }
        Ok(())
    }

    pub fn full_name(&self) -> String {
        format!("{}/{}", self.owner, self.name)
    }

    /// With the port, where that is not the usual one.
    pub fn host(&self) -> &str {
        self.site.authority()
    }

    pub fn web_root(&self) -> String {
        format!("{}://{}{}", self.site.scheme(), self.host(), self.prefix)
    }

    pub fn api_root(&self) -> String {
        match self.kind {
            Kind::GitHub if self.is_github_cloud() => format!("https://api.{}", self.host()),
            Kind::GitHub => format!("{}/api/v3", self.web_root()),
            Kind::Gitea => format!("{}/api/v1", self.web_root()),
        }
    }

    pub(super) fn is_github_cloud(&self) -> bool {
        self.site.domain().is_some_and(is_github_cloud)
    }

    pub(super) fn is_loopback(&self) -> bool {
        is_loopback(&self.site)
    }
}

impl crate::dependencies::Repository {
    /// The repository that a git remote's URL names, unless that is a folder.
    pub fn at(url: &str) -> Option<Self> {
        let address = Address::of_origin(url.trim()).ok()?;
        Some(Self { host: address.site?.authority().into(), path: address.path.join("/") })
    }
}

impl Address {
    fn of_origin(text: &str) -> Result<Self> {
        // The text is left out of the message because it may hold a password.
        let unreadable = || setup("origin is not a URL; correct it with `git remote set-url origin URL`");
        if text.contains("://") {
            let url = Url::parse(text).map_err(|_| unreadable())?;
            let is_http = matches!(url.scheme(), "http" | "https");
            let site = match url.host_str() {
                Some(host) if is_http => Some(site(url.scheme(), host, url.port()).ok_or_else(unreadable)?),
                Some(host) => Some(site("https", host, None).ok_or_else(unreadable)?),
                None => None,
            };
            return Ok(Self { site, is_http, path: parts(url.path()) });
        }
        match text.rsplit_once(':').filter(|(login, _)| !login.contains('/')) {
            Some((login, path)) => {
                let host = login.rsplit_once('@').map_or(login, |(_, host)| host);
                let site = site("https", host, None).ok_or_else(unreadable)?;
                Ok(Self { site: Some(site), is_http: false, path: parts(path) })
            }
            None => Ok(Self { site: None, is_http: false, path: parts(text) }),
        }
    }

    /// SSH says nothing about the port of the web server. HTTP does, and another port is another server.
    fn is_served_by(&self, other: &Url) -> bool {
        self.site.as_ref().is_some_and(|site| if self.is_http { site == other } else { site.host() == other.host() })
    }
}

fn parse_tracker_url(text: &str) -> Result<(Url, Vec<String>)> {
    let parsed = if text.contains("://") {
        Url::parse(text)
    } else {
        let plain = Url::parse(&format!("http://{text}"));
        if plain.as_ref().is_ok_and(is_loopback) { plain } else { Url::parse(&format!("https://{text}")) }
    };
    let url = parsed.ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.and_then(|url| Some((site(url.scheme(), url.host_str()?, url.port())?, parts(url.path()))))
        .ok_or_else(|| setup("tracker.url is not a web address; write it like https://git.example.com"))
}

type Repository<'a> = Option<&'a [String; 2]>;

/// Tells a web root, an API root and a repository's page apart.
fn split_tracker_path<'a>(path: &'a [String], origin: &Address) -> (&'a [String], Repository<'a>) {
    if let Some(at) = path.windows(2).position(|pair| pair == ["api", "v1"] || pair == ["api", "v3"]) {
        return (&path[..at], path.get(at + 3..).and_then(<[String]>::first_chunk));
    }
    let (origin_prefix, origin_repository) = split_repository(&origin.path);
    if path == origin_prefix {
        return (path, None);
    }
    let named_at = path.windows(2).position(|pair| origin_repository.is_some_and(|known| is_same(known, pair)));
    match (named_at, path) {
        (_, [first, rest @ ..]) if first == "repos" && rest.len() == 2 => split_repository(rest),
        (Some(at), _) => split_repository(&path[..at + 2]),
        (None, [page @ .., tab]) if page.len() >= 2 && ["issues", "pulls"].contains(&tab.as_str()) => {
            split_repository(page)
        }
        (None, _) => split_repository(path),
    }
}

/// Branches are pushed to origin, so pull requests cannot be opened anywhere else.
fn agree<'a>(named: Repository<'a>, origin: Repository<'a>, origin_is_hosted: bool) -> Result<Repository<'a>> {
    match (named, origin) {
        (Some(named), Some(origin)) if origin_is_hosted && !is_same(named, origin) => Err(setup(format!(
            "tracker.url names the repository {} but origin is {}; set it to the forge's API root",
            named.join("/"),
            origin.join("/")
        ))),
        _ => Ok(named.or(origin)),
    }
}

fn split_repository(path: &[String]) -> (&[String], Repository<'_>) {
    path.split_last_chunk().map_or((path, None), |(prefix, repository)| (prefix, Some(repository)))
}

fn is_same(left: &[String], right: &[String]) -> bool {
    left.iter().zip(right).all(|(left, right)| left.eq_ignore_ascii_case(right))
}

fn parts(path: &str) -> Vec<String> {
    let path = path.trim_end_matches('/');
    let path = path.strip_suffix(".git").unwrap_or(path);
    path.split('/').filter(|part| !part.is_empty()).map(str::to_owned).collect()
}

fn site(scheme: &str, host: &str, port: Option<u16>) -> Option<Url> {
    let host = host.to_ascii_lowercase();
    let bare = ["api.", "ssh.", "www."].into_iter().find_map(|service| host.strip_prefix(service));
    let host = bare.filter(|bare| is_github_cloud(bare)).unwrap_or(&host);
    let scheme = if is_github_cloud(host) { "https" } else { scheme };
    let mut site = Url::parse(&format!("{scheme}://{host}")).ok()?;
    site.set_port(port).ok()?;
    Some(site)
}

fn is_github_cloud(host: &str) -> bool {
    host == "github.com" || host.ends_with(".ghe.com")
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

pub(super) fn is_plain_name(name: &str) -> bool {
    name.contains(|c| c != '.') && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

fn setup(message: impl Into<String>) -> ForgeError {
    ForgeError::Setup(message.into())
}

#[cfg(test)]
mod tests {
    use super::Kind::{GitHub, Gitea};
    use super::TrackerUrl::{FromProject, FromUser};
    use super::*;

    fn resolved(kind: Kind, origin: &str, url: Option<TrackerUrl>) -> String {
        Remote::resolve(kind, origin, url.as_ref())
            .map_or_else(|error| error.to_string(), |remote| format!("{} {}", remote.api_root(), remote.full_name()))
    }

    #[test]
    fn every_form_of_origin_names_its_forge() {
        for (kind, origin, api) in [
            (GitHub, "https://user:secret@GitHub.com/o/n.git/\n", "https://api.github.com"),
            (GitHub, "git@github.com:o/n.git", "https://api.github.com"),
            (GitHub, "ssh://git@ssh.github.com:443/o/n", "https://api.github.com"),
            (GitHub, "acme@acme.ghe.com:o/n.git", "https://api.acme.ghe.com"),
            (GitHub, "https://code.example.com:8443/o/n", "https://code.example.com:8443/api/v3"),
            (Gitea, "ssh://git@example.com:2222/o/n.git", "https://example.com/api/v1"),
            (Gitea, "https://example.com/tools/git/o/n.git", "https://example.com/tools/git/api/v1"),
            (Gitea, "http://[::1]:3000/o/n.git", "http://[::1]:3000/api/v1"),
        ] {
            assert_eq!(resolved(kind, origin, None), format!("{api} o/n"), "{origin}");
        }
    }

    #[test]
    fn the_url_may_be_a_web_root_an_api_root_or_a_page() {
        for tail in ["", "/", "/api/v1/", "/api/v1/repos/o/n", "/o/n", "/o/n.git", "/o/n/issues/4?tab=1"] {
            for origin in ["git@example.com:o/n.git", "/srv/o/n.git", "file:///srv/o/n"] {
                let url = FromUser(format!("example.com:3000/git{tail}"));
                assert_eq!(resolved(Gitea, origin, Some(url)), "https://example.com:3000/git/api/v1 o/n", "{tail}");
            }
        }
        let page = FromUser("localhost:3000/a/b/issues".into());
        assert_eq!(resolved(Gitea, "../bare.git", Some(page)), "http://localhost:3000/api/v1 a/b");
        let api = FromProject("https://api.github.com".into());
        assert_eq!(resolved(GitHub, "https://github.com/o/n", Some(api)), "https://api.github.com o/n");
    }

    #[test]
    fn an_address_that_could_misdirect_the_token_is_refused() {
        for (origin, url, cause) in [
            ("git@example.com:o/n", Some("https://example.org"), "not where origin is"),
            ("http://127.0.0.1:3000/o/n", Some("http://127.0.0.1:3001"), "not where origin is"),
            ("/srv/o/n", Some("http://127.0.0.1:3000"), "not where origin is"),
            ("git@example.com:o/n", Some("http://example.com"), "unencrypted"),
            ("git@example.com:o/n", Some("https://example.com/other/repo"), "but origin is o/n"),
            ("http://example.com/o/n", None, "unencrypted"),
            ("git@github.com:o/n", None, "is GitHub"),
            ("git@example.com:../n?x", None, "not a repository's name"),
            ("https://example.com/n", None, "OWNER/NAME"),
            ("/srv/o/n", None, "local path"),
        ] {
            let message = resolved(Gitea, origin, url.map(|url| FromProject(url.into())));
            assert!(message.contains(cause), "{origin}: {message}");
        }
    }
}
