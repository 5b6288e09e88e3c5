//! The PRD or spec that an issue refers to.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use shipwheel_core::task::{Standing, Task};
use shipwheel_core::text::{head, one_line};

use super::{file, place};

/// The most documents that one task is given.
const DOCUMENTS: usize = 4;
const NAME_BYTES: usize = 255;
/// How much of a backlog's own documents each task is given. Those that do not fit are only named.
const SHARED_BYTES: usize = 200 << 10;

/// Gives each open task the `tasks/prd-*.md` and `tasks/spec-*.md` that its body names. Returns a warning for each
/// document that is there and cannot be used.
pub fn attach_background(checkout: &Path, tasks: &mut [Task]) -> Vec<String> {
    let mut warnings = Vec::new();
    let mut documents: HashMap<String, Option<String>> = HashMap::new();
    for task in tasks.iter_mut().filter(|task| task.standing == Standing::Open) {
        let mut texts = Vec::from_iter(task.background.take());
        for name in named_in(&task.body) {
            let read = || document(checkout, &checkout.join("tasks").join(name), &mut warnings);
            texts.extend(documents.entry(name.into()).or_insert_with(read).clone());
        }
        task.background = (!texts.is_empty()).then(|| texts.join("\n\n"));
    }
    warnings
}

/// Gives every open task the same documents.
pub(super) fn attach_documents(checkout: &Path, paths: &[PathBuf], tasks: &mut [Task], warnings: &mut Vec<String>) {
    let mut texts = Vec::new();
    let mut left_out = Vec::new();
    let mut room = SHARED_BYTES;
    for path in paths {
        let Some(text) = document(checkout, path, warnings) else { continue };
        if text.len() <= room {
            room -= text.len();
            texts.push(text);
        } else {
            left_out.push(one_line(&place::origin(checkout, path)));
        }
    }
    if !left_out.is_empty() {
        let names = left_out.join(", ");
        let limit = SHARED_BYTES >> 10;
        warnings.push(format!("the documents pass {limit} kB, so agents are only told where to find {names}"));
        texts.push(format!("These documents apply too. Read what the task needs of them: {names}"));
    }
    attach_text(&texts.join("\n\n"), tasks);
}

/// Puts `text` before whatever background each open task has.
pub(super) fn attach_text(text: &str, tasks: &mut [Task]) {
    for task in tasks.iter_mut().filter(|task| task.standing == Standing::Open && !text.is_empty()) {
        task.background = Some(task.background.take().map_or_else(|| text.into(), |own| format!("{text}\n\n{own}")));
    }
}

/// The file names in `text` that a PRD or a spec may have, PRDs first.
pub(super) fn named_in(text: &str) -> Vec<&str> {
    let mut names = Vec::new();
    if !text.contains(".md") {
        return names;
    }
    for (at, _) in text.match_indices("prd-").chain(text.match_indices("spec-")) {
        let starts_word = !text[..at].ends_with(|c: char| c.is_ascii_alphanumeric() || c == '-');
        let word = head(&text[at..], NAME_BYTES).split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).next();
        let name = word.and_then(|word| word.find(".md").map(|end| &word[..end + 3]));
        names.extend(name.filter(|name| starts_word && names.len() < DOCUMENTS && !names.contains(name)));
    }
    names
}

pub(super) fn document(checkout: &Path, path: &Path, warnings: &mut Vec<String>) -> Option<String> {
    let real = path.canonicalize().ok()?;
    // The text goes into a prompt, so a link must not lead to the user's other files, nor to an ignored `.env`.
    let is_inside = checkout.canonicalize().is_ok_and(|root| real.starts_with(root));
    // Task Master's PRD is plain text.
    let is_text = [&real, path].iter().all(|path| path.extension().is_some_and(|extension| extension == "txt"));
    let text = if is_inside && (is_text || file::is_markdown(&real)) {
        file::read(&real, file::ISSUE_BYTES).map_err(|error| error.to_string())
    } else {
        Err("it is not a Markdown file inside the repository".into())
    };
    let name = path.strip_prefix(checkout).unwrap_or(path).display();
    text.map_err(|cause| warnings.push(one_line(&format!("{name} is not given to the agents: {cause}")))).ok()
}
