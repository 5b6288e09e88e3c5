//! A first draft of the file that tells every agent about the project.

use schemars::JsonSchema;
use serde::Deserialize;
use shipwheel_core::role::Role;

use crate::Result;
use crate::run::consult::{Consultant, Request};

#[derive(Deserialize, JsonSchema)]
struct Draft {
    /// The whole of CLAUDE.md, as Markdown.
    document: String,
}

pub fn draft(consultant: &Consultant) -> Result<String> {
    let mut brief = consultant.prompts.brief(Role::Context);
    // The draft is committed and read in other folders, and the role copies these commands into it.
    let checkout = format!("{}/", consultant.project.repo.checkout.display());
    let commands = consultant.project.config.checks.commands().join("\n").replace(&checkout, "./");
    brief.material("The commands that must pass before a change lands", &commands);
    brief.instruct("This turn", "Study the project in your working directory, and draft its CLAUDE.md.");
    consultant.ask(&Request::new(brief, None), |Draft { document }| match document.trim() {
        "" => Err("`document` is empty".into()),
        text => Ok(format!("{text}\n")),
    })
}
