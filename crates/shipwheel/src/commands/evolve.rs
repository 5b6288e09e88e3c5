use serde_json::json;
use shipwheel_core::events::retro::Standing;
use shipwheel_engine::Result;
use shipwheel_engine::evolve::amendments::{self, Choice, Shown};
use shipwheel_engine::evolve::store::Store;

use crate::session::{Exit, Session};
use crate::terminal::plain;

/// Decide on the changes to the roles' prompts that retros have proposed
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show each amendment as a diff, with its evidence; this is the default
    List,
    /// Add an amendment to its role's prompt, from the next run on
    Accept {
        /// Such as A1
        id: String,
    },
    /// Turn an amendment down; the same words are not put to you again
    Reject {
        /// Such as A1
        id: String,
    },
    /// Take an accepted amendment out again, or reopen a rejected one
    Undo {
        /// Such as A1
        id: String,
    },
}

pub fn run(session: &Session, args: Args) -> Result<Exit> {
    let project = session.project_to_view()?;
    let (id, choice) = match args.action.unwrap_or(Action::List) {
        Action::List => {
            let shown = amendments::list(&project, project.journal_to_read()?.state())?;
            session.print(&json!({"amendments": shown}), || match shown.as_slice() {
                [] => "No retro has proposed an amendment yet.".into(),
                shown => plain(&shown.iter().map(describe).collect::<Vec<_>>().join("\n")),
            });
            return Ok(Exit::Done);
        }
        Action::Accept { id } => (id, Choice::Accept),
        Action::Reject { id } => (id, Choice::Reject),
        Action::Undo { id } => (id, Choice::Undo),
    };
    let shown = Store::new(&project).choose(&id, choice)?;
    session.print(&shown, || plain(&describe(&shown)));
    Ok(Exit::Done)
}

fn describe(Shown { amendment, file, diff }: &Shown) -> String {
    let id = &amendment.id;
    let role = amendment.role;
    let evidence: String =
        amendment.evidence.iter().map(|cited| format!("  {}: {}\n", cited.id, cited.title)).collect();
    let next = match amendment.standing {
        Standing::Proposed => format!("`shipwheel evolve accept {id}` or `shipwheel evolve reject {id}`"),
        Standing::Accepted(_) => format!("It is in {file}. `shipwheel stats` compares before and after."),
        Standing::Rejected | Standing::Undone(_) => "It is not in the prompt.".into(),
    };
    let standing = amendment.standing.name();
    format!("{id}, to {role}: {standing}\nEvidence, from item {}:\n{evidence}\n{diff}\n{next}\n", amendment.item)
}
