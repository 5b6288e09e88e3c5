//! What a link, an address or `owner/name#7` points at.

use url::Url;

use super::declared::Repository;
use super::names::{Names, number_in};

pub enum Target {
    /// The name of an issue of this backlog.
    Issue(String),
    /// `owner/name#7`
    Foreign(String),
}

/// The issue that `address` points at, if it points at one.
pub fn target(address: &str, own: Option<&Repository>, names: &Names) -> Option<Target> {
    if let Some(number) = address.strip_prefix('#') {
        return is_number(number).then(|| Target::Issue(number.into()));
    }
    let first = address.split('/').next().unwrap_or_default();
    let has_host = address.contains('/') && first.contains('.') && !first.starts_with('.');
    if let Ok(url) = Url::parse(&if has_host { format!("https://{address}") } else { address.into() }) {
        let (path, number) = issue_path(url.path())?;
        return Some(in_repository(Some(url.host_str()?), path, number, own));
    }
    let path = address.split(['#', '?']).next().unwrap_or_default();
    match issue_path(&format!("/{path}")) {
        Some((path, number)) if path.trim_matches(['.', '/']).is_empty() => Some(Target::Issue(number.into())),
        Some((path, number)) => Some(in_repository(None, path, number, own)),
        None => file(path, names),
    }
}

/// Splits `/acme/widgets/issues/5` into the repository and the number.
fn issue_path(path: &str) -> Option<(&str, &str)> {
    ["/issues/", "/pull/", "/pulls/", "/merge_requests/"].iter().find_map(|marker| {
        let (repository, rest) = path.rsplit_once(marker)?;
        let number = rest.split('/').next().filter(|number| is_number(number))?;
        Some((repository.trim_end_matches("/-").trim_matches('/'), number))
    })
}

/// Issue `number` of the repository at `path`, which may lack its owner.
pub fn in_repository(host: Option<&str>, path: &str, number: &str, own: Option<&Repository>) -> Target {
    let bare = |host: &str| host.trim_start_matches("www.").split(':').next().unwrap_or_default().to_lowercase();
    let is_own_host = own.zip(host).is_none_or(|(own, host)| bare(&own.host) == bare(host));
    let is_own_path = own.is_some_and(|own| {
        // A forge may be served from a folder of its host.
        let own = format!("/{}", own.path.to_lowercase());
        let path = format!("/{}", path.to_lowercase());
        if host.is_some() { path.ends_with(&own) } else { own.ends_with(&path) }
    });
    let number = shipwheel_core::ids::ItemId::new(number);
    match host {
        _ if is_own_host && is_own_path => Target::Issue(number.to_string()),
        Some(host) if !is_own_host => Target::Foreign(format!("{host}/{path}#{number}")),
        _ => Target::Foreign(format!("{path}#{number}")),
    }
}

fn file(path: &str, names: &Names) -> Option<Target> {
    let escaped = path.replace('+', "%2B").replace('&', "%26").replace('=', "%3D");
    let (path, _) = url::form_urlencoded::parse(escaped.as_bytes()).next()?;
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
    let (stem, extension) = name.rsplit_once('.')?;
    let is_beside = ["", ".", "issues", "tasks", "completed"].contains(&folder.rsplit('/').next()?);
    if !is_beside || !["md", "markdown"].contains(&extension.to_ascii_lowercase().as_str()) {
        return None;
    }
    let is_plan = stem.starts_with("prd-") || stem.starts_with("spec-");
    let name = if names.recognises(stem) { Some(stem) } else { number_in(stem).filter(|_| !is_plan) };
    name.map(|name| Target::Issue(name.into()))
}

/// Whether `text` ends with the address of a page or a file, so that a `#` right after it starts an anchor.
pub fn ends_with_page(text: &str) -> bool {
    const PAGES: [&str; 12] =
        ["md", "markdown", "mdx", "html", "htm", "pdf", "txt", "rst", "adoc", "php", "aspx", "ipynb"];
    let address = text.rsplit(|c: char| c.is_whitespace() || "，。；、：（）".contains(c)).next().unwrap_or_default();
    if !address.ends_with(|c: char| c.is_alphanumeric() || "/)".contains(c)) || address.contains('#') {
        return false;
    }
    let parts: Vec<_> = address.split('/').collect();
    let extension = address.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
    // `host/owner/name#7` is an issue, and an owner's name has no dot.
    let is_site = parts.len() > 1 && parts[0].contains('.') && (parts.len() != 3 || parts[0].ends_with('.'));
    address.contains("://") || is_site || extension.is_some_and(|extension| PAGES.contains(&extension.as_str()))
}

pub fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
