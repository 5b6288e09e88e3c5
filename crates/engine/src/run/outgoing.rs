//! The texts that leave with an item, made fit for a history that others read.

use regex::Regex;
use shipwheel_agents::Redactor;
use shipwheel_core::defuse::defuse;
use shipwheel_core::events::Candidate;
use shipwheel_core::item::Item;
use shipwheel_core::job::ForgeAction;

use crate::documents;
use crate::project::Project;

pub(crate) struct Outgoing<'a> {
    pub project: &'a Project,
    pub redactor: &'a Redactor,
}

impl Outgoing<'_> {
    pub fn commit_message(&self, item: &Item) -> String {
        documents::commit_message(item, &|text| self.inert(item, self.clean(text)))
    }

    pub fn publish(&self, item: &Item, staged: Candidate) -> ForgeAction {
        let answers = item.answers_to_comments(staged.commit.short());
        ForgeAction::Publish {
            title: self.clean(documents::title(item)),
            body: self.clean(&documents::pull_request_body(item)),
            answers: answers.into_iter().map(|(id, text)| (id, self.clean(&text))).collect(),
            staged,
        }
    }

    /// Without secrets, and without the paths of this machine.
    pub fn clean(&self, text: &str) -> String {
        let project = self.project;
        let places = [
            (project.state_dir(), r"/[\w.-]+", "."),
            (project.repo.checkout.clone(), "", "."),
            (project.env.home(), "", "~"),
        ];
        let mut text = self.redactor.redact(text);
        for (folder, below, name) in places.into_iter().filter(|(folder, ..)| folder.parent().is_some()) {
            for form in [folder.canonicalize().unwrap_or_else(|_| folder.clone()), folder] {
                // A pattern takes milliseconds to compile, and few texts have a path.
                if let Some(form) = form.to_str().filter(|form| text.contains(form)) {
                    text = renamed(&text, &format!("{}{below}", regex::escape(form)), name);
                }
            }
        }
        text
    }

    /// A forge acts on references. One to the item's own issue stays as it is, since a convention may ask for it.
    fn inert(&self, item: &Item, text: String) -> String {
        let Some(forge) = self.project.forge() else { return text };
        let own = forge.issue_shipped_by(item).map(|issue| format!("#{issue}"));
        let is_own = |word: &str| Some(word.trim_matches(|c: char| c != '#' && !c.is_alphanumeric())) == own.as_deref();
        let words = text.split_inclusive(char::is_whitespace);
        let inert = defuse(&text);
        let inert_words = inert.split_inclusive(char::is_whitespace);
        words.zip(inert_words).map(|(word, inert)| if is_own(word) { word } else { inert }).collect()
    }
}

/// Calls the folder that `pattern` matches `name`. A path below `.` is written without it.
fn renamed(text: &str, pattern: &str, name: &str) -> String {
    let whole_path = format!(r"(?<before>^|[^\w./-]|file://){pattern}(?:(?<slash>/)|(?<after>$|[^\w-]))");
    let Ok(folder) = Regex::new(&whole_path) else { return text.into() };
    let rewrite = |found: &regex::Captures| {
        let before = found["before"].trim_start_matches("file://");
        match found.name("after") {
            Some(after) => format!("{before}{name}{}", after.as_str()),
            None if name == "." => before.into(),
            None => format!("{before}{name}/"),
        }
    };
    folder.replace_all(text, rewrite).into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_whole_path_is_renamed() {
        let text = "See /app/src/a.rs, `/app` and file:///app/b, but not src/app/c, /apple or https://h.example/app/d.";
        let expected = "See src/a.rs, `.` and b, but not src/app/c, /apple or https://h.example/app/d.";
        assert_eq!(super::renamed(text, "/app", "."), expected);
        assert_eq!(super::renamed("/home/a/.cache", "/home/a", "~"), "~/.cache");
    }
}
