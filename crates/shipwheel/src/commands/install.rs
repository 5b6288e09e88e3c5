use serde_json::json;
use shipwheel_engine::Result;
use shipwheel_engine::git::Repo;

use crate::session::{Exit, Session, here};
use crate::skills::{self, Action, Skill};
use crate::terminal::{plain, say};

/// Add slash commands such as /ship and /review-it to Claude Code
#[derive(clap::Args)]
pub struct Args {
    /// For this repository alone, in its .claude folder
    #[arg(long)]
    project: bool,
    /// Take away what `install` added
    #[arg(long)]
    remove: bool,
}

pub fn run(session: &Session, args: Args) -> Result<Exit> {
    let here = here()?;
    let of_project = || Repo::discover(&here, &session.env).map(|repo| repo.checkout.join(".claude"));
    let claude_dir = if args.project { of_project()? } else { session.env.claude_dir() };
    let skills = if args.remove {
        skills::remove(&claude_dir)?
    } else {
        if session.env.find_program("shipwheel").is_none() {
            say("warning: the commands run `shipwheel`, which is not on PATH; add its folder to PATH");
        }
        let mut scopes: Vec<_> = of_project().into_iter().chain([session.env.claude_dir()]).collect();
        scopes.dedup();
        skills::install(&claude_dir, &scopes)?
    };
    let folder = claude_dir.join("skills").display().to_string();
    session.print(&json!({"folder": folder, "skills": skills}), || plain(&summary(&skills, &folder)));
    Ok(Exit::Done)
}

fn summary(skills: &[Skill], folder: &str) -> String {
    let mut text = String::new();
    let done = [
        (Action::Installed, "Installed in"),
        (Action::Updated, "Updated in"),
        (Action::Unchanged, "Up to date in"),
        (Action::Removed, "Removed from"),
    ];
    for (action, words) in done {
        let names: Vec<_> = skills.iter().filter(|skill| skill.action == action).map(|skill| skill.name).collect();
        if !names.is_empty() {
            text += &format!("{words} {folder}: /{}\n", names.join(" /"));
        }
    }
    for Skill { name, path, action, rivals } in skills {
        match action {
            Action::Edited => text += &format!("/{name}: left alone, as {path} has been edited.\n"),
            Action::Foreign => text += &format!("/{name}: left alone, as {path} is not Shipwheel's.\n"),
            _ => {}
        }
        for rival in rivals {
            text += &format!(
                "/{name} competes with {rival}: Claude Code runs only one. Move away the one that you do not want.\n"
            );
        }
    }
    if text.is_empty() { format!("Nothing of Shipwheel's is in {folder}.") } else { text }
}
