//! BMAD's stories: a folder of story files, with or without the `sprint-status.yaml` that lists them.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use shipwheel_core::ids::ItemId;
use shipwheel_core::outline::{self, Kind};
use shipwheel_core::task::{Standing, Task};
use shipwheel_core::text::one_line;

use super::order::{self, Chain};
use super::place::{self, BacklogError, Place};
use super::{background, file, markdown};
use crate::dependencies::{Numbered, number_in};
use crate::front_matter::Field;
use crate::issue::Record;
use crate::status::Status;

pub const SPRINT_FILE: &str = "sprint-status.yaml";
const STORIES: &str = "stories";

struct Story {
    record: Record,
    /// What its key is made from. It is the same before and after the story has a file.
    key_id: ItemId,
}

/// The folder of stories that `folder` stands for, if it is BMAD's.
pub fn stories_folder(folder: &Path) -> Option<PathBuf> {
    if folder.join(SPRINT_FILE).exists() {
        return Some(Some(folder.join(STORIES)).filter(|inner| inner.is_dir()).unwrap_or(folder.into()));
    }
    if !folder.ends_with(STORIES) {
        return None;
    }
    let files = file::markdown_in(folder);
    let stories = files.iter().filter(|path| number_of(&story_in(folder, path).record).is_some()).count();
    (sprint_file(folder).is_some() || stories * 2 > files.len()).then(|| folder.into())
}

fn sprint_file(folder: &Path) -> Option<PathBuf> {
    let above = Some(folder.with_file_name(SPRINT_FILE)).filter(|_| folder.ends_with(STORIES));
    [folder.join(SPRINT_FILE)].into_iter().chain(above).find(|path| path.exists())
}

pub fn read(place: &Place, warnings: &mut Vec<String>) -> Result<Vec<Task>, BacklogError> {
    let stories = match sprint_file(place.path) {
        Some(path) => listed(&Place { path: &path, ..*place }, place.path, warnings)?,
        None => filed(place, warnings),
    };
    place.within_limit(stories.len())?;
    let epics: HashSet<_> = stories.iter().filter(|it| it.record.is_epic).map(|it| it.record.id.clone()).collect();
    let (records, key_ids): (Vec<_>, Vec<_>) = stories.into_iter().map(|story| (story.record, story.key_id)).unzip();
    let mut reading = place.read(records, warnings);
    for (task, key_id) in reading.tasks.iter_mut().zip(key_ids) {
        task.key_id = Some(key_id);
    }
    reading.leave_out(&epics);
    order::chain(&mut reading.tasks, Chain::Every);
    let documents = ["prd", "architecture"].map(|name| planning_documents(place.path, name, true)).concat();
    background::attach_documents(place.checkout, &documents, &mut reading.tasks, warnings);
    Ok(reading.tasks)
}

/// With no sprint file, each story file gives its own number and status.
fn filed(place: &Place, warnings: &mut Vec<String>) -> Vec<Story> {
    let mut stories = Vec::new();
    for path in file::markdown_in(place.path) {
        let mut story = story_in(place.checkout, &path);
        match number_of(&story.record) {
            Some(number) => story.record.id = ItemId::new(&number),
            None if story.record.standing != Standing::Open => {}
            None => {
                warnings.push(one_line(&format!("{} was not read: its title names no story", story.record.origin)));
                continue;
            }
        }
        stories.push(story);
    }
    stories.sort_by(|a, b| a.record.id.cmp(&b.record.id));
    stories
}

/// The epics and stories of a sprint file, which has the last word on their status.
fn listed(sprint: &Place, folder: &Path, warnings: &mut Vec<String>) -> Result<Vec<Story>, BacklogError> {
    let text = sprint.text()?;
    let entries = development_status(&text).map_err(|cause| sprint.malformed(cause))?;
    let location = text.lines().filter_map(entry).find(|(key, _)| *key == "story_location");
    let location = location.map(|(_, path)| sprint.checkout.join(path.trim_start_matches("{project-root}/")));
    // The text of a story goes into a prompt, so the file must not lead out of the repository.
    let location = location.filter(|path| Path::new(&place::origin(sprint.checkout, path)).is_relative());
    let mut files = file::markdown_in(folder);
    files.extend(location.iter().flat_map(|folder| file::markdown_in(folder)));
    let mut planned = planned_stories(sprint.checkout, folder);
    let by_name: HashMap<_, _> = files.iter().rev().map(|path| (story_name(path), path)).collect();
    let keys: HashSet<_> = entries.iter().map(|(key, _)| *key).collect();
    let mut stories: Vec<Story> = Vec::new();
    for (key, status) in &entries {
        let number = key_number(key);
        if number.is_none() && key.ends_with("retrospective") {
            continue;
        }
        let is_epic = key.starts_with("epic-") && Numbered::parse(key).is_some();
        // A file with the same number and other words may be an old story from before a renumbering.
        let path = by_name
            .get(&key.trim_start_matches("story-").replace('.', "-"))
            .or_else(|| by_name.get(&number.as_ref()?.replace('.', "-")));
        let mut story = match path.filter(|_| !is_epic) {
            Some(path) => story_in(sprint.checkout, path),
            None => {
                let origin = place::origin(sprint.checkout, sprint.path);
                let bare = Record { title: (*key).into(), origin, ..Record::default() };
                let record = number.as_ref().and_then(|number| planned.remove(number)).unwrap_or(bare);
                Story { record, key_id: ItemId::new(number_in(key).unwrap_or(key)) }
            }
        };
        let record = &mut story.record;
        let status = Status::of(status);
        record.id = ItemId::new(&one_line(key));
        record.is_epic = is_epic;
        if status != Status::Open {
            record.standing = status.standing();
        } else if record.standing == Standing::Open && record.body.is_empty() && !is_epic {
            record.standing = Standing::Blocked(format!("neither a story file nor an epic describes it; add {key}.md"));
        }
        record.status = Some(status);
        let epic = number.as_ref().and_then(|number| Some(format!("epic-{}", number.split_once('.')?.0)));
        record.parents.extend(epic.filter(|epic| keys.contains(epic.as_str())).as_deref().map(ItemId::new));
        record.aliases.extend(number);
        stories.push(story);
    }
    for path in file::markdown_in(folder) {
        let origin = place::origin(sprint.checkout, &path);
        if key_number(markdown::stem(&origin)).is_some() && stories.iter().all(|story| story.record.origin != origin) {
            warnings.push(one_line(&format!("{origin} was not read: {SPRINT_FILE} does not list it")));
        }
    }
    Ok(stories)
}

/// A story file's name as a key would spell it: `story-1.2.md` and `1.2.story.md` are both `1-2`.
fn story_name(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    stem.trim_start_matches("story-").trim_end_matches(".story").replace('.', "-")
}

/// Read by line, because BMAD writes `story_location: {project-root}/docs`, which YAML refuses.
fn development_status(text: &str) -> Result<Vec<(&str, &str)>, String> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty() && !line.trim().starts_with('#'));
    let is_start = |line: &str| entry(line).is_some_and(|(key, _)| key.eq_ignore_ascii_case("development_status"));
    let (start, _) = lines.find(|(line, _)| is_start(line)).ok_or("it has no `development_status`")?;
    let mut entries: Vec<(&str, &str)> = Vec::new();
    let mut margin = None;
    for (line, number) in lines.take_while(|(line, _)| indent(line) > indent(start)) {
        let is_detail = indent(line) > *margin.get_or_insert(indent(line));
        match (entry(line), entries.last_mut()) {
            (Some(("status", status)), Some(last)) if is_detail => last.1 = status,
            (Some((key, _)), _) if is_detail && key_number(key).is_none() => {}
            (Some(entry), _) => entries.push(entry),
            (None, _) if is_detail => {}
            (None, _) => return Err(format!("line {number} needs the form `story-key: status`")),
        }
    }
    Ok(entries)
}

fn entry(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split(" #").next()?.split_once(':')?;
    Some((key.trim().trim_matches(['"', '\'']), value.trim().trim_matches(['"', '\''])))
}

/// The `2.6a` of `2-6a-split-view`, `2.6a.story` or `story-2.6a`.
fn key_number(key: &str) -> Option<String> {
    let mut parts = key.trim_start_matches("story-").split(['-', '.']);
    let number = format!("{}.{}", parts.next()?, parts.next()?);
    is_story_number(&number).then_some(number)
}

fn is_story_number(text: &str) -> bool {
    Numbered::parse(text).is_some_and(|it| it.prefix.is_empty() && it.number.contains('.'))
}

/// The `1.2` of `Story 1.2: Sign in`.
fn title_number(title: &str) -> Option<String> {
    let mut words = title.split([' ', ':', '：']).filter(|word| word.contains(char::is_alphanumeric));
    words.next().filter(|word| word.eq_ignore_ascii_case("story"))?;
    words.next().map(|word| word.trim_end_matches('.')).filter(|word| is_story_number(word)).map(String::from)
}

fn number_of(record: &Record) -> Option<String> {
    let by_name = markdown::stem(&record.origin).strip_suffix(".story").filter(|stem| is_story_number(stem));
    by_name.map(String::from).or_else(|| title_number(&record.title))
}

fn story_in(checkout: &Path, path: &Path) -> Story {
    let folder = place::origin(checkout, path.parent().unwrap_or(path));
    let origin = Path::new(&folder).join(path.file_name().unwrap_or_default());
    let mut record = markdown::record(&origin.to_string_lossy(), file::read(path, file::ISSUE_BYTES)).record;
    record.fields.push(scenarios(&record.body));
    Story { key_id: record.id.clone(), record }
}

/// BMAD writes criteria as paragraphs of Given, When and Then, which are no list items.
fn scenarios(body: &str) -> Field {
    let blocks = outline::blocks(body);
    let paragraphs = blocks.into_iter().filter(|block| block.kind == Kind::Paragraph && block.depth == 0);
    let is_scenario = |text: &String| text.starts_with("Given ") && text.contains("Then ");
    Field::new("acceptance criteria", paragraphs.map(|block| block.text).filter(is_scenario).collect())
}

/// The stories that the epics describe, by number.
fn planned_stories(checkout: &Path, folder: &Path) -> HashMap<String, Record> {
    let mut stories = HashMap::new();
    for path in planning_documents(folder, "epic", false) {
        let Some(text) = background::document(checkout, &path, &mut Vec::new()) else { continue };
        let blocks = outline::blocks(&text);
        let level = |kind| if let Kind::Heading(level) = kind { Some(level) } else { None };
        let headings: Vec<_> = blocks.iter().filter_map(|block| Some((level(block.kind)?, block))).collect();
        let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |newline| newline + 1);
        for (index, (level, heading)) in headings.iter().enumerate() {
            let Some(number) = title_number(&heading.text) else { continue };
            let next = headings[index + 1..].iter().find(|(other, _)| other <= level);
            let end = next.map_or(text.len(), |(_, next)| line_start(next.source.start)).max(heading.source.end);
            let body = text[line_start(heading.source.start)..end].trim_end().trim_end_matches("\n---").trim_end();
            stories.entry(number).or_insert_with(|| Record {
                title: text[heading.source.clone()].into(),
                body: body.into(),
                origin: place::origin(checkout, &path),
                fields: vec![scenarios(body)],
                ..Record::default()
            });
        }
    }
    stories
}

/// The documents of a kind, such as `prd`. BMAD keeps each as one file or as a folder of parts, above the stories.
fn planning_documents(stories: &Path, kind: &str, is_single: bool) -> Vec<PathBuf> {
    let homes = stories.ancestors().take(3).flat_map(|folder| [folder.join("planning-artifacts"), folder.into()]);
    let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_named = |path: &PathBuf| {
        let stem = stem(path);
        if is_single { stem.trim_end_matches('s') == kind } else { stem.contains(kind) && !stem.contains("retro") }
    };
    let mut found = homes.map(|home| {
        let named: Vec<_> = file::entries(&home).into_iter().filter(is_named).collect();
        let whole: Vec<_> = named.iter().filter(|path| file::is_markdown(path)).cloned().collect();
        let parts = named.iter().flat_map(|folder| file::markdown_under(folder));
        if is_single && !whole.is_empty() { whole } else { whole.into_iter().chain(parts).collect() }
    });
    if is_single { found.find(|paths| !paths.is_empty()).unwrap_or_default() } else { found.flatten().collect() }
}
