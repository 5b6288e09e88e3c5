//! Finds skills: folders with a `SKILL.md`, whose front matter says when to use them.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use shipwheel_core::links;
use shipwheel_core::text::{decode, head, one_line};

use crate::Environment;
use crate::sandbox::places::entries;
use crate::user_files::{gemini_dir, opencode_dir};

const FILE: &str = "SKILL.md";
const FOLDER: &str = "skills";
/// As in the format's specification.
const DESCRIPTION_BYTES: usize = 1024;

pub struct Skill {
    pub name: String,
    pub(crate) description: String,
    /// With no link in it.
    pub(crate) folder: PathBuf,
}

impl Skill {
    pub(crate) fn file(&self) -> PathBuf {
        self.folder.join(FILE)
    }

    /// `None` also for one that only a person may invoke, as Shipwheel's own are.
    fn read(folder: &Path) -> Option<Skill> {
        let text = decode(&fs::read(Some(folder.join(FILE)).filter(|file| file.is_file())?).ok()?).ok()?;
        if field(&text, "disable-model-invocation") == "true" {
            return None;
        }
        Some(Skill {
            name: one_line(&folder.file_name()?.to_string_lossy()),
            description: head(&field(&text, "description"), DESCRIPTION_BYTES).into(),
            folder: folder.canonicalize().ok()?,
        })
    }
}

/// The project's, then the user's. Of two with one name, the first.
pub fn skills(checkout: &Path, env: &Environment) -> Vec<Skill> {
    let inside = |parent: PathBuf| entries(&parent.join(FOLDER)).collect::<BTreeSet<_>>();
    // A skill's whole folder is opened, so a clone must not be able to point one at other files.
    let is_the_projects = |folder: &PathBuf| {
        let is_a_skill = |real: PathBuf| real.parent().is_some_and(|parent| parent.ends_with(FOLDER));
        links::check(checkout, &folder.join(FILE), Path::canonicalize).is_ok()
            && links::check(checkout, folder, Path::canonicalize).is_ok()
            && folder.canonicalize().is_ok_and(is_a_skill)
    };
    let projects = [".claude", ".agents"].map(|name| checkout.join(name)).into_iter().flat_map(inside);
    let homes = [env.claude_dir(), env.home().join(".agents"), env.codex_dir(), opencode_dir(env), gemini_dir(env)];
    let folders = projects.filter(is_the_projects).chain(homes.into_iter().flat_map(inside));
    let mut seen = HashSet::new();
    folders.filter_map(|folder| Skill::read(&folder)).filter(|skill| seen.insert(skill.name.clone())).collect()
}

/// Many skills' front matter is not valid YAML, for a colon in the description, and the agents take it all the same.
fn field(text: &str, name: &str) -> String {
    let front = text.lines().skip(1).take_while(|line| line.trim() != "---").filter(|_| text.starts_with("---"));
    let mut lines = front.skip_while(|line| line.split_once(':').is_none_or(|(key, _)| key != name));
    let first = lines.next().and_then(|line| line.split_once(':')).map_or("", |(_, value)| value.trim());
    let continued = lines.take_while(|line| line.starts_with([' ', '\t'])).map(str::trim);
    let words: Vec<_> = [first.trim_start_matches(['>', '|', '-'])].into_iter().chain(continued).collect();
    one_line(words.join(" ").trim().trim_matches(['"', '\'']))
}
