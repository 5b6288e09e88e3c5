//! A person's say on proposed amendments. An accepted one is a file of its own, so the prompt that it adds to is free
//! to change with the next release.

use serde::Serialize;
use shipwheel_agents::brief::{Prompts, amendments_folder, prompt_version};
use shipwheel_core::events::retro::{Amendment, Standing, Versions};
use shipwheel_core::events::{Edit, Evolved};
use shipwheel_core::state::State;
use shipwheel_core::text::short_fingerprint;
use similar::TextDiff;

use crate::evolve::store::{Change, Store};
use crate::project::Project;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    Accept,
    Reject,
    Undo,
}

#[derive(Debug, Serialize)]
pub struct Shown {
    #[serde(flatten)]
    pub amendment: Amendment,
    /// Where it is kept while it is accepted, relative to the checkout.
    pub file: String,
    /// The role's prompt without it and with it.
    pub diff: String,
}

pub fn list(project: &Project, state: &State) -> Result<Vec<Shown>> {
    let prompts = Prompts::load(&project.repo.checkout)?;
    Ok(state.evolution.amendments.iter().map(|amendment| show(amendment.clone(), &prompts)).collect())
}

fn show(amendment: Amendment, prompts: &Prompts) -> Shown {
    let ((without, with), role) = (texts(&amendment, prompts), amendment.role);
    let (old, new) = (format!("{role} prompt"), format!("{role} prompt with {}", amendment.id));
    let diff = TextDiff::from_lines(&without, &with).unified_diff().context_radius(1).header(&old, &new).to_string();
    Shown { file: file(&amendment), amendment, diff }
}

/// Another clone numbers its amendments from A1 too, and these files may be committed.
fn file(amendment: &Amendment) -> String {
    format!("{}/{}-{}.md", amendments_folder(amendment.role), amendment.id, short_fingerprint(&amendment.text))
}

/// The role's text without the amendment, and with it.
fn texts(amendment: &Amendment, prompts: &Prompts) -> (String, String) {
    let text = |wording| prompts.role_text_if(amendment.role, &file(amendment), wording);
    (text(None), text(Some(&amendment.text)))
}

impl Store<'_> {
    /// A choice that has been made already is not an error.
    pub fn choose(&self, id: &str, choice: Choice) -> Result<Shown> {
        self.change(|state| {
            let prompts = Prompts::load(&self.project.repo.checkout)?;
            let found = state.evolution.amendments.iter().find(|amendment| amendment.goes_by(id));
            let mut amendment = found.cloned().ok_or_else(|| {
                Error::refused(format!("there is no amendment {id}"), "`shipwheel evolve list` lists the amendments")
            })?;
            let (standing, mut change) = (next_standing(&amendment, choice, &prompts)?, Change::default());
            if standing != amendment.standing {
                let path = file(&amendment);
                let after = (choice == Choice::Accept).then(|| format!("{}\n", amendment.text));
                change.edits.push(Edit { before: self.read(&path)?, path, after });
                change.edits.retain(|edit| edit.before != edit.after);
                let decided = Evolved::Decided { amendment: amendment.id.clone(), standing: standing.clone() };
                change.entries.push((None, decided.into()));
                amendment.standing = standing;
            }
            Ok((change, show(amendment, &prompts)))
        })
    }
}

fn next_standing(amendment: &Amendment, choice: Choice, prompts: &Prompts) -> Result<Standing> {
    let id = &amendment.id;
    Ok(match (choice, &amendment.standing) {
        (Choice::Accept, same @ Standing::Accepted(_))
        | (Choice::Undo | Choice::Reject, same @ Standing::Undone(_)) => same.clone(),
        (Choice::Accept, _) => {
            let (without, with) = texts(amendment, prompts);
            Standing::Accepted(Versions { before: prompt_version(&without), after: prompt_version(&with) })
        }
        (Choice::Reject, Standing::Accepted(_)) => {
            let hint = format!("take it out of the prompt with `shipwheel evolve undo {id}`");
            return Err(Error::refused(format!("{id} has been accepted"), hint));
        }
        (Choice::Reject, _) => Standing::Rejected,
        (Choice::Undo, Standing::Accepted(versions)) => Standing::Undone(versions.clone()),
        (Choice::Undo, Standing::Rejected) => Standing::Proposed,
        (Choice::Undo, Standing::Proposed) => {
            let hint = format!("turn it down with `shipwheel evolve reject {id}`");
            return Err(Error::refused(format!("{id} is only proposed, so there is nothing to undo"), hint));
        }
    })
}
