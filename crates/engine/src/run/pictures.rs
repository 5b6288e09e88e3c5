//! Gives a role the pictures that its task links to. They need not be committed, so they are copied from the checkout,
//! or downloaded from the forge.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;
use shipwheel_agents::pictures::{self, ATTACHMENTS};
use shipwheel_core::brief::Brief;
use shipwheel_core::item::Item;
use shipwheel_core::task::Task;
use shipwheel_core::text::{fingerprint, one_line, shortened};
use shipwheel_trackers::forge::{DownloadError, DownloadLimits};

use crate::Result;
use crate::project::Project;
use crate::system::files;

/// Each is sent again with every request of a turn.
const MOST: usize = 8;
/// As base64, this is just within the 5 MB that a model takes.
const BYTES: u64 = 3_700_000;
const TOO_LARGE: &str = "it is larger than 3.7 MB";
const NOT_A_PICTURE: &str = "it is not a PNG, JPEG, GIF, WebP or SVG picture";
/// For all the downloads of one turn. The run starts nothing else meanwhile.
const DOWNLOAD_TIME: Duration = Duration::from_secs(20);
/// A `data:` link holds a whole picture.
const LINK_BYTES: usize = 200;
const EXTENSIONS: [&str; 6] = ["gif", "jpeg", "jpg", "png", "svg", "webp"];

static IMG: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"(?i)<img\s[^>]*?src=["']([^"']+)"#).expect("it is valid"));

#[derive(Default)]
pub struct Pictures {
    /// By link, so that a run downloads each once.
    downloaded: HashMap<String, Vec<u8>>,
}

impl Pictures {
    /// Adds them to the brief. Returns a sentence for each that cannot be had.
    pub fn attach(&mut self, project: &Project, item: &Item, brief: &mut Brief) -> Result<Vec<String>> {
        let task = &item.task;
        let folder = project.handouts_dir().join(fingerprint(format!("{} pictures", item.key)));
        let limits = DownloadLimits { bytes: BYTES, deadline: Instant::now() + DOWNLOAD_TIME };
        let mut listing = String::new();
        let mut copies = Vec::new();
        let mut missing = Vec::new();
        for link in links([&task.body].into_iter().chain(&task.design)) {
            let found = match copies.len() {
                MOST => Err(format!("a turn gets only {MOST}")),
                _ => self.get(project, task, &link, limits),
            };
            let link = shortened(&one_line(&link), LINK_BYTES);
            match found.and_then(|bytes| Ok((kind_of(&bytes)?, bytes))) {
                Ok((extension, bytes)) => {
                    let copy = folder.join(fingerprint(&bytes)).with_extension(extension);
                    files::replace(&copy, bytes)?;
                    listing += &format!("{link}: {}\n", copy.display());
                    copies.push(copy.to_string_lossy().into_owned());
                }
                Err(why) => missing.push(format!("{link}: {why}")),
            }
        }
        brief.material("The task's pictures, and where you can read each", &listing);
        brief.material(
            "Pictures that the task links to and that you cannot see; say so if it matters",
            &missing.join("\n"),
        );
        brief.lists.insert(ATTACHMENTS.into(), copies.into());
        Ok(missing)
    }

    fn get(&mut self, project: &Project, task: &Task, link: &str, limits: DownloadLimits) -> Result<Vec<u8>, String> {
        let is_url = link.contains("://") || link.starts_with("//") || link.starts_with("data:");
        if let Some(path) = locate(project, &task.origin, link).filter(|_| !is_url) {
            return read(project, &path).map_err(String::from);
        }
        if let Some(bytes) = self.downloaded.get(link) {
            return Ok(bytes.clone());
        }
        match project.forge().map(|forge| forge.client.download(link, forge.issue_of(task), limits)) {
            Some(Ok(bytes)) => Ok(self.downloaded.entry(link.into()).or_insert(bytes).clone()),
            None | Some(Err(DownloadError::Elsewhere)) if !is_url => Err("there is no such file".into()),
            None => Err("it is not a file in the repository, nor on the tracker's forge".into()),
            Some(Err(DownloadError::TooLarge)) => Err(TOO_LARGE.into()),
            Some(Err(error)) => Err(error.to_string()),
        }
    }
}

fn links<'a>(texts: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut links = Vec::new();
    for event in texts.flat_map(|text| Parser::new(text)) {
        let found = match event {
            Event::Start(Tag::Image { dest_url, .. }) => vec![dest_url.into_string()],
            Event::Start(Tag::Link { dest_url, .. }) if is_named_as_picture(Path::new(path_of(&dest_url))) => {
                vec![dest_url.into_string()]
            }
            Event::Html(html) | Event::InlineHtml(html) => {
                IMG.captures_iter(&html).map(|it| it[1].replace("&amp;", "&")).collect()
            }
            _ => Vec::new(),
        };
        links.extend(found.into_iter().filter(|link| !links.contains(link)).collect::<Vec<_>>());
    }
    links
}

fn path_of(link: &str) -> &str {
    link.split(['?', '#']).next().unwrap_or(link)
}

/// The link starts from the issue's folder, or else from the root of the checkout.
fn locate(project: &Project, origin: &str, link: &str) -> Option<PathBuf> {
    let (root, name) = (&project.repo.checkout, percent_decode_str(path_of(link)).decode_utf8_lossy());
    let issue = root.join(origin);
    let beside = if issue.is_dir() { issue.join(&*name) } else { issue.with_file_name(&*name) };
    [beside, root.join(name.trim_start_matches('/'))].iter().find_map(|path| path.canonicalize().ok())
}

fn read(project: &Project, path: &Path) -> Result<Vec<u8>, &'static str> {
    if !project.repo.checkout.canonicalize().is_ok_and(|root| path.starts_with(root)) {
        Err("it is outside the repository")
    } else if !path.is_file() || !is_named_as_picture(path) {
        Err(NOT_A_PICTURE)
    } else if path.metadata().is_ok_and(|file| file.len() > BYTES) {
        Err(TOO_LARGE)
    } else {
        std::fs::read(path).or(Err("it cannot be read"))
    }
}

fn is_named_as_picture(path: &Path) -> bool {
    path.extension().is_some_and(|it| EXTENSIONS.iter().any(|known| it.eq_ignore_ascii_case(known)))
}

/// The extension, by the bytes. An upload's link has none, and a forge may answer with its login page.
fn kind_of(bytes: &[u8]) -> Result<&'static str, &'static str> {
    let is_svg = || str::from_utf8(bytes).is_ok_and(|text| text.trim_end().ends_with("</svg>"));
    pictures::extension(bytes).or_else(|| is_svg().then_some("svg")).ok_or(NOT_A_PICTURE)
}
