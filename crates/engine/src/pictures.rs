//! Gives a role the pictures that its task links to. They need not be committed, so they are copied from the checkout.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;
use shipwheel_agents::pictures::{ATTACHMENTS, media_type};
use shipwheel_core::brief::Brief;
use shipwheel_core::item::Item;
use shipwheel_core::text::{fingerprint, one_line};

use crate::error::Result;
use crate::files;
use crate::project::Project;

/// Each is sent again with every request of a turn.
const MOST: usize = 8;
/// As base64, this is just within the 5 MB that a model takes.
const BYTES: u64 = 3_700_000;
const EXTENSIONS: [&str; 6] = ["gif", "jpeg", "jpg", "png", "svg", "webp"];

static IMG: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"(?i)<img\s[^>]*?src=["']([^"']+)"#).expect("it is valid"));

/// Adds them to the brief. Returns a sentence for each that cannot be had.
pub fn attach(project: &Project, item: &Item, brief: &mut Brief) -> Result<Vec<String>> {
    let task = &item.task;
    let folder = project.handouts_dir().join(fingerprint(format!("{} pictures", item.key)));
    let mut listing = String::new();
    let mut copies = Vec::new();
    let mut missing = Vec::new();
    for link in links([&task.body].into_iter().chain(&task.design)) {
        let found = if copies.len() < MOST { read(project, &task.origin, &link) } else { Err("there are too many") };
        match found {
            Ok((extension, bytes)) => {
                let copy = folder.join(fingerprint(&bytes)).with_extension(extension);
                files::replace(&copy, bytes)?;
                listing += &format!("{link}: {}\n", copy.display());
                copies.push(copy.to_string_lossy().into_owned());
            }
            Err(why) => missing.push(one_line(&format!("{link}: {why}"))),
        }
    }
    brief.material("The task's pictures, and where you can read each", &listing);
    brief
        .material("Pictures that the task links to and that you cannot see; say so if it matters", &missing.join("\n"));
    brief.lists.insert(ATTACHMENTS.into(), copies.into());
    Ok(missing)
}

fn links<'a>(texts: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut links = Vec::new();
    for event in texts.flat_map(|text| Parser::new(text)) {
        let found = match event {
            Event::Start(Tag::Image { dest_url, .. }) => vec![dest_url.into_string()],
            Event::Start(Tag::Link { dest_url, .. }) if extension(Path::new(&*dest_url)).is_some() => {
                vec![dest_url.into_string()]
            }
            Event::Html(html) | Event::InlineHtml(html) => {
                IMG.captures_iter(&html).map(|it| it[1].to_owned()).collect()
            }
            _ => Vec::new(),
        };
        links.extend(found.into_iter().filter(|link| !links.contains(link)).collect::<Vec<_>>());
    }
    links
}

/// The link starts from the issue's folder, or else from the root of the checkout, and may not lead out of that.
fn read(project: &Project, origin: &str, link: &str) -> Result<(&'static str, Vec<u8>), &'static str> {
    if link.contains("://") || link.starts_with("data:") {
        return Err("it is not a file in the repository, and nothing is downloaded");
    }
    let root = project.repo.checkout.canonicalize().or(Err("the checkout cannot be read"))?;
    let name = link.split(['?', '#']).next().unwrap_or(link).replace("%20", " ");
    let issue = root.join(origin);
    let beside = if issue.is_dir() { issue.join(&name) } else { issue.with_file_name(&name) };
    let places: [PathBuf; 2] = [beside, root.join(name.trim_start_matches('/'))];
    let path = places.iter().find_map(|path| path.canonicalize().ok()).ok_or("there is no such file")?;
    if !path.starts_with(&root) {
        return Err("it is outside the repository");
    }
    let not_a_picture = "it is not a PNG, JPEG, GIF, WebP or SVG picture";
    let extension = extension(&path).filter(|_| path.is_file()).ok_or(not_a_picture)?;
    if path.metadata().is_ok_and(|file| file.len() > BYTES) {
        return Err("it is larger than 3.7 MB");
    }
    let bytes = std::fs::read(&path).or(Err("it cannot be read"))?;
    if extension == "svg" || media_type(&bytes).is_some() { Ok((extension, bytes)) } else { Err(not_a_picture) }
}

fn extension(path: &Path) -> Option<&'static str> {
    EXTENSIONS.into_iter().find(|known| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(known)))
}
