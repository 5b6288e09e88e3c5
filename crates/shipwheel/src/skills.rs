//! The slash commands for Claude Code, as files in its folder.
//!
//! Each file ends in a line that vouches for the text above it. That is how ours is told from anyone else's, or from one
//! that was edited, with no record kept elsewhere: a project's skills may be committed and cloned.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use shipwheel_core::text::{decode, fingerprint};
use shipwheel_engine::Result;
use shipwheel_engine::system::files;

macro_rules! embedded {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../skills/", $name, ".md")))),*] };
}

const SKILLS: [(&str, &str); 12] = embedded!(
    "clarify",
    "architect",
    "third_party_review",
    "ship",
    "retro",
    "prd",
    "prd-to-spec",
    "to-issues",
    "loop-it",
    "review-it",
    "note-it",
    "ship-it"
);
/// The end of every skill.
const RELAY: &str = include_str!("../skills/relay.md");
const SEAL: (&str, &str) = ("\n<!-- Written by `shipwheel install`, which leaves it alone once edited: ", " -->");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Installed,
    Updated,
    Unchanged,
    Removed,
    Absent,
    /// Left alone: we wrote it, and someone has changed it.
    Edited,
    /// Left alone: it is someone else's.
    Foreign,
}

#[derive(Serialize)]
pub struct Skill {
    pub name: &'static str,
    pub path: String,
    pub action: Action,
    /// Other files that define the same command.
    pub rivals: Vec<String>,
}

enum Found {
    Nothing,
    /// With how many of the folders above it were made for it.
    Ours {
        text: String,
        folders: usize,
    },
    Untouchable(Action),
}

fn path(claude_dir: &Path, name: &str) -> PathBuf {
    claude_dir.join("skills").join(name).join("SKILL.md")
}

fn inspect(path: &Path) -> Result<Found> {
    let folder = path.parent().unwrap_or(path);
    if folder.symlink_metadata().is_err() || is_empty_folder(folder) {
        return Ok(Found::Nothing);
    }
    // Skill managers link to a folder of their own.
    if folder.is_symlink() || path.is_symlink() || !path.is_file() {
        return Ok(Found::Untouchable(Action::Foreign));
    }
    let whole = decode(&files::read(path)?.unwrap_or_default()).unwrap_or_default();
    let Some((text, seal)) = whole.rsplit_once(SEAL.0) else { return Ok(Found::Untouchable(Action::Foreign)) };
    let vouched = seal.trim_end().strip_suffix(SEAL.1).and_then(|seal| seal.split_once(' '));
    let folders = vouched.filter(|(print, _)| *print == fingerprint(text)).and_then(|(_, count)| count.parse().ok());
    Ok(folders.map_or(Found::Untouchable(Action::Edited), |folders| Found::Ours { text: text.into(), folders }))
}

fn is_empty_folder(folder: &Path) -> bool {
    !folder.is_symlink() && fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none())
}

/// The skill's own folder, `skills`, and Claude Code's.
fn folders_above(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().skip(1).take(3)
}

/// Writes the skills into `claude_dir`. `others` are the other folders from which Claude Code takes commands.
pub fn install(claude_dir: &Path, others: &[PathBuf]) -> Result<Vec<Skill>> {
    let missing = |path: &Path| folders_above(path).take_while(|folder| !folder.exists()).count();
    // Counted first, so that every file knows of the shared folders, whichever is removed last.
    let planned = SKILLS.map(|(name, own)| (name, own, missing(&path(claude_dir, name))));
    let each = planned.into_iter().map(|(name, own, missing)| {
        let (path, text) = (path(claude_dir, name), format!("{own}\n{RELAY}"));
        let write =
            |folders| files::replace(&path, format!("{text}{}{} {folders}{}\n", SEAL.0, fingerprint(&text), SEAL.1));
        let action = match inspect(&path)? {
            Found::Nothing => write(missing).map(|()| Action::Installed)?,
            Found::Ours { text: found, .. } if found == text => Action::Unchanged,
            Found::Ours { folders, .. } => write(folders).map(|()| Action::Updated)?,
            Found::Untouchable(action) => action,
        };
        Ok(Skill { name, path: path.display().to_string(), action, rivals: rivals(name, claude_dir, others) })
    });
    each.collect()
}

fn rivals(name: &str, claude_dir: &Path, others: &[PathBuf]) -> Vec<String> {
    let others = || others.iter().map(PathBuf::as_path).filter(|other| *other != claude_dir);
    let commands = others().chain([claude_dir]).map(|dir| dir.join("commands").join(format!("{name}.md")));
    let skills = others().map(|dir| path(dir, name)).filter(|path| !matches!(inspect(path), Ok(Found::Ours { .. })));
    commands.chain(skills).filter(|path| path.exists()).map(|path| path.display().to_string()).collect()
}

pub fn remove(claude_dir: &Path) -> Result<Vec<Skill>> {
    let (mut skills, mut made) = (Vec::new(), Vec::new());
    for (name, _) in SKILLS {
        let path = path(claude_dir, name);
        let action = match inspect(&path)? {
            Found::Nothing => Action::Absent,
            Found::Ours { folders, .. } => {
                made.extend(folders_above(&path).take(folders).map(Path::to_owned));
                files::remove(&path).map(|()| Action::Removed)?
            }
            Found::Untouchable(action) => action,
        };
        skills.push(Skill { name, path: path.display().to_string(), action, rivals: Vec::new() });
    }
    made.sort();
    for folder in made.iter().rev().filter(|folder| is_empty_folder(folder)) {
        files::if_present(fs::remove_dir(folder), folder)?;
    }
    Ok(skills)
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[test]
    fn every_command_in_a_skill_is_one_that_the_binary_takes() {
        for text in SKILLS.map(|(_, text)| text).into_iter().chain([RELAY]) {
            let commands: Vec<_> = text.split('`').filter(|code| code.starts_with("shipwheel ")).collect();
            assert!(!commands.is_empty(), "{text}");
            for command in commands {
                let typed = command.replace('\'', "").to_lowercase();
                let parsed = crate::Cli::try_parse_from(typed.split(' '));
                assert!(parsed.unwrap_or_else(|error| panic!("{command}: {error}")).json, "{command}");
            }
        }
    }

    #[test]
    fn a_skill_from_an_older_version_is_updated() {
        let dir = tempfile::tempdir().unwrap();
        let old = format!("Older.\n{}{} 1{}\n", SEAL.0, fingerprint("Older.\n"), SEAL.1);
        files::replace(&path(dir.path(), "clarify"), old.replace('\n', "\r\n")).unwrap();
        assert_eq!(install(dir.path(), &[]).unwrap()[0].action, Action::Updated);
        assert!(fs::read_to_string(path(dir.path(), "clarify")).unwrap().contains("shipwheel clarify"));
    }
}
