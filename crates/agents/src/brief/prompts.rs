//! The role prompts and the project's context, as they are in the user's checkout.

use std::collections::{BTreeMap, VecDeque};
use std::io::ErrorKind;
use std::path::Path;

use shipwheel_core::brief::Brief;
use shipwheel_core::links;
use shipwheel_core::role::Role;
use shipwheel_core::text::{decode, short_fingerprint};

/// A file `<role>.md` here replaces that role's embedded prompt.
pub const ROLES_FOLDER: &str = ".shipwheel/roles";
pub const CLAUDE_FILES: [&str; 2] = ["CLAUDE.md", ".claude/CLAUDE.md"];
pub const CONTEXT_FILES: [&str; 3] = [CLAUDE_FILES[0], CLAUDE_FILES[1], "AGENTS.md"];
/// The context of a project that has none of those.
const GEMINI_FILE: &str = "GEMINI.md";
const GROUND_RULES: &str = include_str!("../../roles/common.md");
const EMBEDDED: &[(Role, &str)] = &[
    (Role::Clarify, include_str!("../../roles/clarify.md")),
    (Role::Prd, include_str!("../../roles/prd.md")),
    (Role::Architect, include_str!("../../roles/architect.md")),
    (Role::Spec, include_str!("../../roles/spec.md")),
    (Role::Issues, include_str!("../../roles/issues.md")),
    (Role::ThirdParty, include_str!("../../roles/third_party.md")),
    (Role::Dev, include_str!("../../roles/dev.md")),
    (Role::Predict, include_str!("../../roles/predict.md")),
    (Role::Review, include_str!("../../roles/review.md")),
    (Role::Qa, include_str!("../../roles/qa.md")),
    (Role::Note, include_str!("../../roles/note.md")),
    (Role::Context, include_str!("../../roles/context.md")),
    (Role::Diagnose, include_str!("../../roles/diagnose.md")),
    (Role::Retro, include_str!("../../roles/retro.md")),
];

#[derive(Debug, thiserror::Error)]
#[error("cannot read {file}: {cause}")]
pub struct PromptError {
    file: String,
    cause: String,
}

#[derive(Clone, Debug, Default)]
pub struct Prompts {
    overrides: BTreeMap<Role, String>,
    /// By role, then by file.
    amendments: BTreeMap<Role, BTreeMap<String, String>>,
    /// Each context file's name and text.
    context: Vec<(String, String)>,
    /// Each file that was not read, with why.
    left_out: Vec<String>,
}

impl Prompts {
    pub fn load(checkout: &Path) -> Result<Self, PromptError> {
        let mut prompts = Self::default();
        for role in Role::ALL {
            let text = read(checkout, &format!("{ROLES_FOLDER}/{role}.md"), &mut prompts.left_out)?;
            prompts.overrides.extend(text.map(|text| (role, text)));
            prompts.amendments.insert(role, read_folder(checkout, &amendments_folder(role), &mut prompts.left_out)?);
        }
        let mut unread = VecDeque::from(CONTEXT_FILES.map(String::from));
        if CONTEXT_FILES.iter().all(|name| !checkout.join(name).exists()) {
            unread.push_back(GEMINI_FILE.into());
        }
        unread.extend(crate::claude_settings::rule_files(checkout));
        while let Some(name) = unread.pop_front() {
            // One is often a link to another, or imports it.
            let is_new = |text: &String| prompts.context.iter().all(|(_, known)| known != text);
            if let Some(text) = read(checkout, &name, &mut prompts.left_out)?.filter(is_new) {
                unread.extend(imports(checkout, &name, &text));
                prompts.context.push((name, text));
            }
        }
        Ok(prompts)
    }

    /// For the user, who would otherwise think that these files apply.
    pub fn left_out(&self) -> &[String] {
        &self.left_out
    }

    pub fn context(&self) -> &[(String, String)] {
        &self.context
    }

    pub fn role_text(&self, role: Role) -> String {
        self.amended(role, self.amendments.get(&role).into_iter().flat_map(BTreeMap::values))
    }

    /// The role's text as it would be if the amendment in `file` said `wording`, or were not there.
    pub fn role_text_if(&self, role: Role, file: &str, wording: Option<&str>) -> String {
        let mut amendments = self.amendments.get(&role).cloned().unwrap_or_default();
        amendments.remove(file);
        amendments.extend(wording.map(|wording| (file.into(), wording.into())));
        self.amended(role, amendments.values())
    }

    fn amended<'a>(&self, role: Role, amendments: impl Iterator<Item = &'a String>) -> String {
        let embedded = || EMBEDDED.iter().find(|(known, _)| *known == role).map_or("", |(_, text)| text);
        let text = self.overrides.get(&role).map_or_else(embedded, String::as_str);
        let added: String = amendments.map(|amendment| format!("\n{}\n", amendment.trim())).collect();
        let heading = if added.is_empty() { "" } else { "\n## What this project has added\n" };
        format!("{}\n{heading}{added}", text.trim_end())
    }

    /// A brief with the role's text and the project's context, and nothing about the work yet.
    pub fn brief(&self, role: Role) -> Brief {
        let text = self.role_text(role);
        let mut brief = Brief {
            role,
            system: format!("{}\n\n{GROUND_RULES}", text.trim_end()),
            // Claude Code takes a leading `/` for a command, so the first line is always ours.
            prompt: "# Your brief\n".into(),
            lists: serde_json::Map::new(),
            version: prompt_version(&text),
        };
        for (name, context) in &self.context {
            brief.stable(&format!("The project's conventions, which apply to this work ({name})"), context);
        }
        brief
    }
}

/// The files that `file` imports as Claude Code reads it, with `@path`. Only Markdown inside the checkout counts, so
/// that a repository cannot have the user's other files sent to a model.
fn imports(checkout: &Path, file: &str, text: &str) -> Vec<String> {
    let (Ok(root), Some(folder)) = (checkout.canonicalize(), Path::new(file).parent()) else { return Vec::new() };
    let named = text.split_whitespace().filter_map(|word| word.strip_prefix('@'));
    let found = named.filter_map(|path| {
        root.join(folder).join(path.trim_end_matches(['.', ',', ';', ':', ')'])).canonicalize().ok()
    });
    let markdown = found.filter(|path| path.is_file() && path.extension().is_some_and(|extension| extension == "md"));
    markdown.filter_map(|path| Some(path.strip_prefix(&root).ok()?.to_str()?.to_owned())).collect()
}

/// Each Markdown file here is added to the end of the role's prompt.
pub fn amendments_folder(role: Role) -> String {
    format!("{ROLES_FOLDER}/{role}.amendments")
}

pub fn prompt_version(role_text: &str) -> String {
    short_fingerprint(role_text)
}

/// The text of each Markdown file in `folder`, by its path.
fn read_folder(
    checkout: &Path,
    folder: &str,
    left_out: &mut Vec<String>,
) -> Result<BTreeMap<String, String>, PromptError> {
    let entries = match std::fs::read_dir(checkout.join(folder)).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Vec::new(),
        entries => entries.map_err(|cause| PromptError { file: folder.into(), cause: cause.to_string() })?,
    };
    let names = entries.iter().map(|entry| entry.file_name().to_string_lossy().into_owned());
    let files =
        names.filter(|name| name.ends_with(".md") && !name.starts_with('.')).map(|name| format!("{folder}/{name}"));
    files
        .filter_map(|file| read(checkout, &file, left_out).map(|text| text.map(|text| (file, text))).transpose())
        .collect()
}

/// `None` for a file that is missing, blank or left out.
fn read(checkout: &Path, file: &str, left_out: &mut Vec<String>) -> Result<Option<String>, PromptError> {
    if let Err(why) = links::check(checkout, &checkout.join(file), Path::canonicalize) {
        left_out.push(format!("{file} is not given to the agents: {why}"));
        return Ok(None);
    }
    let unreadable = |cause: String| PromptError { file: file.into(), cause };
    match std::fs::read(checkout.join(file)) {
        Ok(bytes) => {
            Ok(Some(decode(&bytes).map_err(|error| unreadable(error.to_string()))?)
                .filter(|text| !text.trim().is_empty()))
        }
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(unreadable(error.to_string())),
    }
}
