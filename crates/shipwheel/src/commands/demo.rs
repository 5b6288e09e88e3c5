//! A sample project and its backlog, shipped in a temporary folder by the real engine.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use console::style;
use serde::Serialize;
use serde_json::json;
use shipwheel_agents::Environment;
use shipwheel_core::events::Event;
use shipwheel_core::ids::ItemKey;
use shipwheel_core::item::Item;
use shipwheel_core::plan::Plan;
use shipwheel_core::state::State;
use shipwheel_engine::backlog::Backlog;
use shipwheel_engine::documents::narrate;
use shipwheel_engine::git::{Git, Repo};
use shipwheel_engine::journal::News;
use shipwheel_engine::project::Project;
use shipwheel_engine::project::rules::Options;
use shipwheel_engine::run::observer::Observer;
use shipwheel_engine::system::files;
use shipwheel_engine::{At, Result, config};

use crate::session::{CONNECT_WORKERS, Exit, Session, own_binary};
use crate::terminal::items::{Items, Listing};
use crate::terminal::live::Live;
use crate::terminal::{plain, progress, say};

/// Each file of a folder of `demo/`, with its text.
macro_rules! embedded {
    ($folder:literal: $($name:literal),+ $(,)?) => {
        &[$(($name, include_str!(concat!("../../demo/", $folder, "/", $name)))),+]
    };
}

const PROJECT: &[(&str, &str)] = embedded!("project":
    "README.md", "tab.sh", "money.sh", "commands/total.sh", "docs/total.md", "tests/assert.sh", "tests/run.sh",
    "tests/total_test.sh",
);
const ISSUES: &[(&str, &str)] =
    embedded!("issues": "1-tip.md", "2-split.md", "3-typo.md", "4-bad-amounts.md", "5-settle.md");
const MODEL: &str = include_str!("../../demo/model.sh");
const MODEL_FILE: &str = ".shipwheel/model.sh";
const SCRIPTED: &str = "scripted";

/// What to watch for in each issue that the script plays.
const MORALS: [(&str, &str); 5] = [
    ("1", "Dev will say that it is done while a test fails. The engine runs the tests itself."),
    ("2", "The reviewer will list a defect and still write \"Looks good to me\". Only the finding counts."),
    ("3", "A small change takes the quick lane: one dev turn and one review."),
    ("4", "Dev will delete a test that it broke, and the reviewer will not notice. The engine does."),
    ("5", "This one has waited for its prerequisites."),
];
const RETRO_MORAL: &str = "An issue that cost something gets a retro. A lesson is kept only if its evidence is real.";

const THINGS_TO_TRY: &str = "  git log                   one commit for each issue, with its note
  shipwheel show 2 review   the findings and rulings of each round
  shipwheel log 4           everything that happened to one issue
  shipwheel memory list     what it learned from issue 2
  shipwheel ui              all of it, in a browser";

/// Ship a sample backlog in a temporary folder; needs only git and sh
#[derive(clap::Args)]
pub struct Args {
    /// Use a real agent, such as `claude` or `codex`, at its usual cost [default: a scripted model]
    #[arg(long, value_name = "AGENT")]
    agent: Option<String>,
}

#[derive(Serialize)]
struct Report<'a> {
    project: String,
    agent: &'a str,
    confined: bool,
    #[serde(flatten)]
    items: Items<'a>,
}

pub fn run(session: &Session, args: Args) -> Result<Exit> {
    let agent = args.agent.as_deref().unwrap_or(SCRIPTED);
    let folder = tempfile::Builder::new().prefix("shipwheel-demo-").tempdir().at(&std::env::temp_dir())?;
    let root = folder.path().canonicalize().at(folder.path())?;
    let mut project = create(&root, &session.env, agent)?;
    let checkout = plain(&project.repo.checkout.to_string_lossy());

    say("Shipping five issues in a sample project: a shell program that splits a restaurant bill.");
    if agent == SCRIPTED {
        say("Only the model is scripted, so this is free. Git, the checks, the gate and the journal are real.");
        if project.host().is_err() {
            say("This system cannot confine programs, so the script and the sample's tests run without a sandbox.");
            project.config.sandbox.enabled = false;
        }
    } else {
        say(&plain(&format!("{agent} plays every role, on your own account and at its usual cost.")));
    }
    say("");

    let backlog = Backlog::local(&project)?;
    let ship = |observer: &dyn Observer| {
        shipwheel_engine::run::run(
            &project,
            &backlog,
            &Options::default(),
            CONNECT_WORKERS,
            observer,
            session.interrupt(),
        )
    };
    let ending =
        if agent == SCRIPTED { ship(&Story::default()) } else { Live::during(&project, false, |live| ship(live)) }?;
    // A demo that could not start leaves nothing behind. One that ran is there to be looked at.
    let _: PathBuf = folder.keep();

    let rows = ending.survey.rows();
    let items = Items::after_run(&rows, &ending.survey.state);
    let report = Report { project: checkout, agent, confined: project.config.sandbox.enabled, items };
    let farewell = format!(
        "The project is in {0}. To look around:\n  cd {0}\n{THINGS_TO_TRY}\n\n\
         In your own repository, start with `shipwheel goal \"what you want\"`.",
        report.project
    );
    session.print(&report, || format!("\n{}\n{farewell}", report.items.report(Listing::Brief)));
    if session.json {
        say(&farewell);
    }
    Ok(if ending.interrupted { Exit::Interrupted } else { Exit::of(&rows) })
}

/// Tells the scripted run an issue at a time. Its steps take no time, so only their results get a line.
#[derive(Default)]
struct Story {
    chapter: Mutex<String>,
}

impl Observer for Story {
    fn planned(&self, state: &State, plan: &Plan) {
        say(&progress::plan(state, plan));
    }

    fn recorded(&self, news: &[News], _: &State, _: &Plan) {
        let mut chapter = self.chapter.lock().unwrap_or_else(PoisonError::into_inner);
        for News { record, item } in news.iter().filter(|news| !matches!(news.record.event, Event::Started { .. })) {
            let Some(line) = narrate(record, item.as_deref()) else { continue };
            let Some(Item { task, outcome, .. }) = item.as_deref() else {
                say(&line);
                continue;
            };
            let (heading, moral, line) = if outcome.is_some() && !matches!(record.event, Event::Ended { .. }) {
                ("Looking back".into(), RETRO_MORAL, format!("issue {}, {line}", task.id))
            } else {
                let moral = MORALS.iter().find(|(id, _)| *id == task.id.as_str()).map_or("", |(_, moral)| moral);
                (format!("Issue {}: {}", task.id, task.title), moral, line)
            };
            if *chapter != heading {
                say(&format!("\n{}\n{}", style(&heading).for_stderr().bold(), style(moral).for_stderr().cyan()));
                *chapter = heading;
            }
            say(&format!("  {line}"));
        }
    }

    fn activity(&self, _: &ItemKey, _: &str) {}

    fn remark(&self, text: &str) {
        say(&plain(text));
    }
}

/// Everything, worktrees included, goes under `root`. The user's own settings for git and Shipwheel are left out.
fn create(root: &Path, env: &Environment, agent: &str) -> Result<Project> {
    let checkout = root.join("tab");
    let mut env = env.clone();
    env.set("XDG_STATE_HOME", root.join("state"));
    env.set("GIT_CONFIG_GLOBAL", root.join("gitconfig"));
    env.set("GIT_CONFIG_NOSYSTEM", "1");

    for (folder, contents) in [(checkout.clone(), PROJECT), (checkout.join(".shipwheel/issues"), ISSUES)] {
        contents.iter().try_for_each(|(name, text)| files::replace(&folder.join(name), text))?;
    }
    files::replace(&checkout.join(MODEL_FILE), MODEL)?;
    files::replace(&checkout.join(config::PROJECT_FILE), settings(&checkout, agent))?;

    let git = Git::new(&checkout, &env)?;
    git.call(["init", "--quiet", "--template=", "--initial-branch=main"]).run()?;
    git.call(["config", "user.name", "Shipwheel demo"]).run()?;
    git.call(["config", "user.email", "demo@example.com"]).run()?;
    git.call(["add", "--force", "--all"]).run()?;
    git.call(["commit", "--quiet", "--message", "Start the sample project"]).run()?;

    let repo = Repo::discover(&checkout, &env)?;
    let config = config::load(&checkout, root, &env.home())?;
    Ok(Project::new(repo, config, env, own_binary()?))
}

fn settings(checkout: &Path, agent: &str) -> String {
    let one_at_a_time = "jobs = 1 # So that the demo tells one issue's story at a time.\n\n";
    let jobs = if agent == SCRIPTED { one_at_a_time } else { "" };
    let model = checkout.join(MODEL_FILE);
    format!(
        "{jobs}[checks]\ntest = \"sh tests/run.sh\"\n\n[roles]\ndefault = {}\n\n\
         [agents.{SCRIPTED}]\nkind = \"command\"\ncommand = [\"sh\", {}]\n",
        json!(agent),
        json!(model.to_string_lossy())
    )
}
