//! An issue that we write, in a form that reads back as it was meant.

use shipwheel_core::ids::ItemId;
use shipwheel_core::task::Task;
use shipwheel_core::text::{fence_for, one_line, slug};

use crate::issue::{self, Record};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NewIssue {
    pub id: u64,
    pub title: String,
    pub description: String,
    pub criteria: Vec<String>,
    pub depends_on: Vec<ItemId>,
    pub kind: Option<String>,
    pub priority: Option<String>,
    pub labels: Vec<String>,
    pub draft: bool,
    /// The user typed the description, and means whatever criteria or dependencies it has.
    pub is_by_user: bool,
}

impl NewIssue {
    /// Markdown without front matter or title, as a forge takes it.
    ///
    /// A description that would change how the issue reads (an open code fence, criteria or dependencies of its own)
    /// is set in a code block, where it is only text.
    pub fn body(&self) -> String {
        let description = self.description.replace("\r\n", "\n").replace('\r', "\n").replace('\0', "");
        let description = description.trim();
        let sections = self.sections();
        if self.is_by_user && description.is_empty() {
            return sections;
        }
        let body = format!("## Description\n\n{description}\n\n{sections}");
        let prerequisites: Vec<_> = self.meaning(&body).into_iter().flat_map(|task| task.depends_on).collect();
        let is_as_meant = self.is_by_user && self.depends_on.iter().all(|id| prerequisites.contains(id));
        if is_as_meant || self.meaning(&body) == self.meaning(&sections) {
            return body;
        }
        let fence = fence_for(description);
        format!("## Description\n\n{fence}text\n{description}\n{fence}\n\n{sections}")
    }

    pub fn file_name(&self) -> String {
        let name = format!("issue-{:03}-{}", self.id, slug(&self.title));
        format!("{}.md", name.trim_end_matches('-'))
    }

    pub fn file_text(&self) -> String {
        let quoted = |text: &String| serde_json::Value::from(one_line(text)).to_string();
        let mut text = format!("---\nid: {}\ntitle: {}\n", self.id, quoted(&self.title));
        if !self.labels.is_empty() {
            text += &format!("labels: [{}]\n", self.labels.iter().map(quoted).collect::<Vec<_>>().join(", "));
        }
        if self.draft {
            text += "status: draft\n";
        }
        format!("{text}---\n\n{}", self.body())
    }

    fn sections(&self) -> String {
        let criteria = self.criteria.iter().map(|criterion| one_line(criterion)).filter(|text| !text.is_empty());
        let criteria: Vec<_> = criteria.map(|criterion| self.checkbox(criterion)).collect();
        let prerequisites: Vec<_> = self.depends_on.iter().map(|id| format!("- #{}", one_line(id.as_str()))).collect();
        let word = |text: &Option<String>| text.as_deref().map(slug).unwrap_or_default();
        let sections = [
            ("Acceptance Criteria", criteria.join("\n")),
            ("Dependencies", if prerequisites.is_empty() { "None".into() } else { prerequisites.join("\n") }),
            ("Type", word(&self.kind)),
            ("Priority", word(&self.priority)),
        ];
        let filled = sections.iter().filter(|(_, content)| !content.is_empty());
        filled.map(|(heading, content)| format!("## {heading}\n\n{content}\n")).collect::<Vec<_>>().join("\n")
    }

    /// A criterion that would read as something else, such as a dependency or a comment, is set in a code span.
    fn checkbox(&self, criterion: String) -> String {
        let plain = format!("- [ ] {criterion}");
        let expected = self.meaning("").into_iter().map(|task| Task { criteria: vec![criterion.clone()], ..task });
        if expected.eq(self.meaning(&format!("## Acceptance Criteria\n\n{plain}\n\n## Dependencies\n")))
            && !criterion.starts_with('<')
        {
            return plain;
        }
        let fence = fence_for(&criterion);
        format!("- [ ] {fence} {criterion} {fence}")
    }

    /// All that is read out of `body`.
    fn meaning(&self, body: &str) -> Vec<Task> {
        let record = Record { id: ItemId::new(&self.id.to_string()), body: body.into(), ..Record::default() };
        issue::tasks("", None, vec![record]).into_iter().map(|task| Task { body: String::new(), ..task }).collect()
    }
}
