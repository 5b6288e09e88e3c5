use std::path::PathBuf;

use serde_json::json;
use shipwheel_core::events::retro::Fate;
use shipwheel_core::memory::admission::Draft;
use shipwheel_engine::evolve::import::default_source;
use shipwheel_engine::evolve::lessons::{Listed, Listing};
use shipwheel_engine::evolve::store::Store;
use shipwheel_engine::project::Project;
use shipwheel_engine::{At, Result};

use crate::session::{Exit, Session};
use crate::terminal::{plain, say};

const RESTORABLE_SHOWN: usize = 20;

/// See and change the lessons in .shipwheel/memory
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the lessons, each with its record; this is the default
    List,
    /// Print one lesson
    Show {
        /// The lesson, as `memory list` names it
        name: String,
    },
    /// Add a lesson of your own; if memory is full, the least useful one gives way
    Add {
        /// What to do or avoid, in a sentence or two
        rule: String,
        /// The file's name [default: the first words of the rule]
        #[arg(long)]
        name: Option<String>,
        /// What goes wrong without it
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        why: Option<String>,
        /// When it applies, and what to do then
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        how: Option<String>,
        /// A file, folder or glob that it is about; may be repeated [default: it holds everywhere]
        #[arg(long = "path", alias = "paths", value_name = "PATH")]
        paths: Vec<String>,
    },
    /// Remove a lesson; the journal keeps its text
    Forget {
        /// The lesson, as `memory list` names it
        name: String,
    },
    /// Bring back a lesson that was evicted or removed, or the text that it had before its last change
    Restore {
        /// The lesson, as `memory list` names it
        name: String,
    },
    /// Take in claude-ship's feedback_*.md files
    Import {
        /// A file, or a folder of them [default: Claude Code's memory of this project]
        path: Option<PathBuf>,
    },
}

pub fn run(session: &Session, args: Args) -> Result<Exit> {
    let project = session.project_to_view()?;
    let store = Store::new(&project);
    let listing = || Listing::of(&project, project.journal_to_read()?.state());
    match args.action.unwrap_or(Action::List) {
        Action::List => {
            let listing = listing()?;
            session.print(&listing, || plain(&table(&listing)));
            listing.problems.iter().for_each(|problem| say(&plain(&format!("warning: {problem}"))));
        }
        Action::Show { name } => {
            let listing = listing()?;
            let listed = listing.lesson(&name)?;
            session.print(listed, || {
                plain(&format!("{}: {}\n\n{}", listed.lesson.file, record(listed), listed.lesson.text))
            });
        }
        Action::Add { rule, name, why, how, paths } => {
            let [name, why, how] = [name, why, how].map(Option::unwrap_or_default);
            print_fate(session, &store.add(&Draft { name, rule, why, how, paths, evidence: String::new() })?);
        }
        Action::Forget { name } => {
            let name = store.forget(&name)?;
            session.print(&json!({"forgotten": name}), || {
                plain(&format!("Forgot {name}. `shipwheel memory restore {name}` brings it back."))
            });
        }
        Action::Restore { name } => print_fate(session, &store.restore(&name)?),
        Action::Import { path } => return import(session, &project, path),
    }
    Ok(Exit::Done)
}

fn table(listing: &Listing) -> String {
    let mut text = match listing.lessons.len() {
        0 => "There are no lessons yet. Retros add them, and so does `shipwheel memory add`.\n".into(),
        count => format!("{count} of {} lessons\n", listing.limit),
    };
    for listed in &listing.lessons {
        let paths = match listed.lesson.paths.as_slice() {
            [] => "everywhere".into(),
            paths => paths.join(", "),
        };
        text += &format!("\n{}  ({paths})\n  {}\n  {}\n", listed.lesson.name, listed.rule, record(listed));
    }
    if !listing.restorable.is_empty() {
        let (shown, rest) = listing.restorable.split_at(listing.restorable.len().min(RESTORABLE_SHOWN));
        let more = if rest.is_empty() { String::new() } else { format!(", and {} more that --json lists", rest.len()) };
        text += &format!("\n`shipwheel memory restore NAME` can bring back: {}{more}\n", shown.join(", "));
    }
    text
}

fn record(Listed { lesson, record, .. }: &Listed) -> String {
    let origin =
        record.learned_from.as_ref().map_or("added by hand".into(), |item| format!("learned from item {item}"));
    let hits = match record.hits.of {
        0 => "no prediction has come from it yet".into(),
        _ => format!("predictions that hit: {}", record.hits),
    };
    format!("{origin}; {hits}{}", if lesson.stale { "; stale, as its paths are gone" } else { "" })
}

fn print_fate(session: &Session, fate: &Fate) {
    let way_back = match fate {
        Fate::Admitted { evicted: Some(name), .. } => format!(" `shipwheel memory restore {name}` brings that back."),
        _ => String::new(),
    };
    session.print(fate, || plain(&format!("The lesson was {fate}.{way_back}")));
}

fn import(session: &Session, project: &Project, path: Option<PathBuf>) -> Result<Exit> {
    let named = path.map(|path| path.canonicalize().at(&path)).transpose()?;
    let source = named.unwrap_or_else(|| default_source(project));
    let imported = if source.exists() { Store::new(project).import(&source)? } else { Vec::new() };
    let is_whole = imported.iter().all(|one| one.stored);
    session.print(&json!({"source": source.to_string_lossy(), "imported": imported}), || {
        let lines: String = imported.iter().map(|one| format!("{}: {}\n", one.file, one.result)).collect();
        plain(&match (imported.is_empty(), is_whole) {
            (true, _) => format!("There are no feedback_*.md files in {}.", source.display()),
            (false, true) => lines,
            (false, false) => {
                lines + "\nThe originals are untouched. To choose, forget a lesson and import one file by its path."
            }
        })
    });
    Ok(if is_whole { Exit::Done } else { Exit::Failed })
}
