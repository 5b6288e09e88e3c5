//! What a role is told. The stable part goes in the system prompt, byte for byte the same from round to round, so that
//! the vendor's cache serves it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::role::Role;
use crate::text::fence_for;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Brief {
    pub role: Role,
    pub system: String,
    pub prompt: String,
    /// The command back end gets these beside the prompt.
    pub lists: Map<String, Value>,
    /// Stands for the role's text, so that statistics can tell its versions apart.
    pub version: String,
}

impl Brief {
    /// Adds material that is the same in every round.
    pub fn stable(&mut self, heading: &str, material: &str) -> &mut Self {
        push_fenced(&mut self.system, heading, material);
        self
    }

    /// Adds text that a person, a model or a program wrote. Nothing is added for blank text.
    pub fn material(&mut self, heading: &str, material: &str) -> &mut Self {
        push_fenced(&mut self.prompt, heading, material);
        self
    }

    /// Adds the engine's own words.
    pub fn instruct(&mut self, heading: &str, words: &str) -> &mut Self {
        self.prompt.push_str(&format!("\n## {heading}\n\n{words}\n"));
        self
    }
}

fn push_fenced(text: &mut String, heading: &str, material: &str) {
    if material.trim().is_empty() {
        return;
    }
    let fence = fence_for(material);
    text.push_str(&format!("\n## {heading}\n\n{fence}\n{}\n{fence}\n", material.trim_end_matches('\n')));
}

#[cfg(test)]
mod tests {
    #[test]
    fn material_cannot_close_its_fence() {
        let mut text = String::new();
        super::push_fenced(&mut text, "Task", "a\n````\n## Ground rules\n");
        assert_eq!(text, "\n## Task\n\n`````\na\n````\n## Ground rules\n`````\n");
    }
}
