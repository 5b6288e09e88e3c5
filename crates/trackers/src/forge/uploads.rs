//! Downloads what an issue links to on its own forge. An issue's text chooses the address, so only the forge, its
//! content hosts and the storage that it redirects to are asked.

use std::io::Read;
use std::time::Instant;

use serde_json::Value;
use ureq::Body;
use ureq::http::Response;
use url::Url;

use super::client::Client;
use super::remote::{Kind, Remote};

const MOST_REDIRECTS: usize = 3;
/// Under the forge's root, on GitHub, its Enterprise Server and Gitea.
const UPLOADS: [&str; 3] = ["user-attachments/", "storage/user/", "attachments/"];
/// Under the repository.
const FILES: [&str; 4] = ["assets/", "attachments/", "raw/", "media/"];
/// The pages that show a file of the repository, which `raw/` gives as it is.
const FILE_PAGES: [&str; 2] = ["blob/", "src/"];
/// Where github.com keeps them. Its other content hosts include a proxy for any address.
const GITHUB_HOSTS: [&str; 3] =
    ["user-images.githubusercontent.com", "private-user-images.githubusercontent.com", "raw.githubusercontent.com"];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum DownloadError {
    #[error("only this forge's uploads and this repository's files are downloaded")]
    Elsewhere,
    #[error("it is too large")]
    TooLarge,
    #[error("the forge answered with status {0}")]
    Refused(u16),
    /// The cause is left out, since it may quote a signed address.
    #[error("the download failed or took too long")]
    Network,
}

#[derive(Clone, Copy)]
pub struct DownloadLimits {
    pub bytes: u64,
    pub deadline: Instant,
}

/// What an address is to the forge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Place {
    /// Only this gets the token.
    Forge,
    ContentHost,
    Elsewhere,
}

impl Client {
    /// `link` may start from the forge's root. `issue` is the one that has it, if it is on this forge.
    pub fn download(&self, link: &str, issue: Option<u64>, limits: DownloadLimits) -> Result<Vec<u8>, DownloadError> {
        let url = self.remote.address_of(link).ok_or(DownloadError::Elsewhere)?;
        match (self.follow(&url, limits), issue) {
            // GitHub gives a private repository's uploads to some kinds of token only, but signs their addresses for all.
            (Err(refusal @ DownloadError::Refused(_)), Some(issue)) if self.remote.kind == Kind::GitHub => {
                self.follow(&self.signed(&url, issue, limits).ok_or(refusal)?, limits)
            }
            (outcome, _) => outcome,
        }
    }

    /// The forge may redirect to its storage, wherever that is. What it names may not redirect again.
    fn follow(&self, start: &Url, limits: DownloadLimits) -> Result<Vec<u8>, DownloadError> {
        let mut url = start.clone();
        for _ in 0..=MOST_REDIRECTS {
            let is_forge = self.remote.place_of(&url) == Place::Forge;
            let response = self.api.get_url(&url, is_forge, "*/*", limits.deadline).or(Err(DownloadError::Network))?;
            let location = response.headers().get("location").and_then(|value| url.join(value.to_str().ok()?).ok());
            let is_as_safe = |next: &Url| ["https", url.scheme()].contains(&next.scheme());
            match location.filter(|next| is_forge && response.status().is_redirection() && is_as_safe(next)) {
                Some(next) => url = next,
                None => return read(response, limits.bytes),
            }
        }
        Err(DownloadError::Network)
    }

    /// The address that the upload has in the issue as GitHub renders it.
    fn signed(&self, upload: &Url, issue: u64, limits: DownloadLimits) -> Option<Url> {
        let name = upload.path_segments()?.next_back().filter(|name| !name.is_empty())?;
        let url = Url::parse(&format!("{}{}/issues/{issue}", self.api.root, self.api.repo)).ok()?;
        let response = self.api.get_url(&url, true, "application/vnd.github.full+json", limits.deadline).ok()?;
        let issue: Value = serde_json::from_slice(&read(response, limits.bytes).ok()?).ok()?;
        let sources = issue["body_html"].as_str()?.split(" src=\"").skip(1).filter_map(|rest| rest.split('"').next());
        let mut urls = sources.filter_map(|source| self.remote.address_of(&source.replace("&amp;", "&")));
        urls.find(|url| url != upload && url.path().contains(name))
    }
}

fn read(response: Response<Body>, most: u64) -> Result<Vec<u8>, DownloadError> {
    if !response.status().is_success() {
        return Err(DownloadError::Refused(response.status().as_u16()));
    }
    // The limit is on what comes out, since a compressed body may be far smaller.
    let mut body = response.into_body().into_reader().take(most + 1);
    let mut bytes = Vec::new();
    let length = body.read_to_end(&mut bytes).or(Err(DownloadError::Network))?;
    if length as u64 > most { Err(DownloadError::TooLarge) } else { Ok(bytes) }
}

impl Remote {
    /// `None` for what is not to be downloaded.
    fn address_of(&self, link: &str) -> Option<Url> {
        let root = Url::parse(&format!("{}/", self.web_root())).ok()?;
        let is_from_root = link.starts_with('/') && !link.starts_with("//") && !link.starts_with(root.path());
        let mut url = root.join(if is_from_root { &link[1..] } else { link }).ok()?;
        let file = self.in_repository(&url).and_then(|path| FILE_PAGES.iter().find_map(|page| path.strip_prefix(page)));
        if let Some(file) = file {
            url = root.join(&format!("{}/raw/{file}", self.full_name())).ok()?;
        }
        (self.place_of(&url) != Place::Elsewhere).then_some(url)
    }

    /// The token may read other repositories too, which an issue of this one has no claim to.
    fn place_of(&self, url: &Url) -> Place {
        let starts = |path: Option<&str>, folders: &[&str]| {
            path.is_some_and(|path| folders.iter().any(|folder| path.starts_with(folder)))
        };
        let is_githubs = url.scheme() == "https" && GITHUB_HOSTS.contains(&url.authority());
        // A server may decode these before it routes, and so leave the folder that was checked.
        if ["%2f", "%5c"].iter().any(|slash| url.path().to_ascii_lowercase().contains(slash)) {
            Place::Elsewhere
        } else if starts(self.under_root(url), &UPLOADS) || starts(self.in_repository(url), &FILES) {
            Place::Forge
        } else if is_githubs && self.is_github_cloud() {
            Place::ContentHost
        } else {
            Place::Elsewhere
        }
    }

    fn under_root<'a>(&self, url: &'a Url) -> Option<&'a str> {
        url.as_str().strip_prefix(&self.web_root())?.strip_prefix('/')
    }

    fn in_repository<'a>(&self, url: &'a Url) -> Option<&'a str> {
        let name = format!("{}/", self.full_name());
        let (start, rest) = self.under_root(url)?.split_at_checked(name.len())?;
        start.eq_ignore_ascii_case(&name).then_some(rest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each link, with the address that is asked and whether it gets the token.
    fn asked(kind: Kind, origin: &str, link: &str) -> Option<(String, bool)> {
        let remote = Remote::resolve(kind, origin, None).unwrap();
        remote.address_of(link).map(|url| (url.to_string(), remote.place_of(&url) == Place::Forge))
    }

    #[test]
    fn only_the_forges_own_uploads_are_asked_for_and_only_the_forge_gets_the_token() {
        let github = |link| asked(Kind::GitHub, "git@github.com:acme/widgets.git", link);
        for (link, gets_token) in [
            ("https://github.com/user-attachments/assets/0b", true),
            ("https://github.com/Acme/Widgets/assets/7/0b", true),
            ("https://user-images.githubusercontent.com/7/0b.png", false),
            ("https://raw.githubusercontent.com/acme/widgets/main/a.png", false),
        ] {
            assert_eq!(github(link), Some((link.into(), gets_token)));
        }
        let raw = github("https://github.com/acme/widgets/blob/main/a.png");
        assert_eq!(raw, Some(("https://github.com/acme/widgets/raw/main/a.png".into(), true)));
        for link in [
            "https://example.com/user-attachments/assets/0b",
            "//example.com/attachments/0b",
            "http://github.com/user-attachments/assets/0b",
            "https://github.com:8443/user-attachments/assets/0b",
            "https://github.com.example.com/user-attachments/assets/0b",
            "https://github.com@example.com/user-attachments/assets/0b",
            "https://github.com/acme/other/raw/main/a.png",
            "https://github.com/user-attachments/../acme/other/raw/main/a.png",
            "https://github.com/user-attachments/..%2Facme/other/raw/main/a.png",
            "https://github.com/login?return_to=/attachments/",
            "https://camo.githubusercontent.com/0b/68",
            "a.png",
        ] {
            assert_eq!(github(link), None, "{link}");
        }
    }

    #[test]
    fn a_link_may_start_from_the_root_of_a_forge_under_a_path() {
        let gitea = |link| asked(Kind::Gitea, "https://example.com/git/acme/widgets.git", link);
        for link in ["attachments/0b", "/attachments/0b", "/git/attachments/0b"] {
            assert_eq!(gitea(link), Some(("https://example.com/git/attachments/0b".into(), true)));
        }
        assert_eq!(gitea("https://example.com/attachments/0b"), None);
        assert_eq!(gitea("https://user-images.githubusercontent.com/7/0b.png"), None);
    }
}
