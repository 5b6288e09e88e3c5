use std::io::{ErrorKind, Write};
use std::path::Path;

use serde::Serialize;
use serde_json::json;
use shipwheel_agents::brief::CLAUDE_FILES;
use shipwheel_engine::commands::planning::context;
use shipwheel_engine::config::{Config, PROJECT_FILE};
use shipwheel_engine::detect::suggested_setting;
use shipwheel_engine::project::Project;
use shipwheel_engine::run::consult::Consultant;
use shipwheel_engine::{At, Error, Result};
use shipwheel_trackers::local::OWN_FOLDER;

use crate::session::{Exit, Session};
use crate::terminal::progress::Progress;
use crate::terminal::{plain, say};

/// Where a draft goes, unless Claude Code has a file to read already.
const DRAFT: &str = CLAUDE_FILES[0];

/// Write a short config from what the project has; nothing is overwritten
#[derive(clap::Args)]
pub struct Args {
    /// Also have an agent read the project and draft a CLAUDE.md for you to edit
    #[arg(long)]
    context: bool,
}

#[derive(Default, Serialize)]
struct Report {
    created: Vec<&'static str>,
    kept: Vec<&'static str>,
}

impl Report {
    fn note(&mut self, path: &'static str, is_new: bool) {
        let list = if is_new { &mut self.created } else { &mut self.kept };
        list.push(path);
    }
}

pub fn run(session: &Session, args: Args) -> Result<Exit> {
    let project = session.project()?;
    let checkout = &project.repo.checkout;
    let mut report = Report::default();
    let issues = checkout.join(OWN_FOLDER);
    let had_issues = issues.is_dir();
    std::fs::create_dir_all(&issues).at(&issues)?;
    report.note(PROJECT_FILE, create(&checkout.join(PROJECT_FILE), &settings(&project))?);
    report.note(OWN_FOLDER, !had_issues);
    if args.context {
        match CLAUDE_FILES.into_iter().find(|name| checkout.join(name).symlink_metadata().is_ok()) {
            Some(existing) => report.note(existing, false),
            None => draft_context(session, &project).map(|()| report.note(DRAFT, true))?,
        }
    }
    session.print(&report, || {
        let created = report.created.iter().map(|path| format!("created  {path}\n"));
        let kept = report.kept.iter().map(|path| format!("kept     {path}, which is already there\n"));
        created.chain(kept).collect::<String>() + "\n" + &next_steps(&project.config, &report)
    });
    Ok(Exit::Done)
}

fn draft_context(session: &Session, project: &Project) -> Result<()> {
    say("An agent is reading the project.");
    let progress = Progress;
    let draft = context::draft(&Consultant::new(project, &progress, session.interrupt())?)?;
    if create(&project.repo.checkout.join(DRAFT), &draft)? {
        return Ok(());
    }
    say(&plain(&draft));
    Err(Error::refused(
        "a CLAUDE.md appeared meanwhile, and was left as it is",
        "take what you want from the draft above",
    ))
}

/// Says whether the file is new. Whatever is there already, a dangling link included, is left alone.
fn create(path: &Path, text: &str) -> Result<bool> {
    match std::fs::File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        file => file.and_then(|mut file| file.write_all(text.as_bytes())).map(|()| true).at(path),
    }
}

/// Only detected checks are set, so that the user's own config keeps its say about the rest.
fn settings(project: &Project) -> String {
    let Config { jobs, checks, limits, .. } = &project.config;

    let named = [
        ("setup", &checks.setup),
        ("build", &checks.build),
        ("lint", &checks.lint),
        ("lint_fix", &checks.lint_fix),
        ("test", &checks.test),
    ];
    let checks = if checks.detected {
        // A JSON string is a TOML string too.
        let lines = named.iter().filter_map(|(key, command)| Some(format!("{key} = {}\n", json!(command.as_ref()?))));
        format!("# These were detected from the project's files.\n{}", lines.collect::<String>())
    } else if checks.is_empty() {
        format!(
            "# None were detected, and a run needs at least one of build, lint and test.\n# {}\n",
            suggested_setting(checks)
        )
    } else {
        "# Your own config.toml names them. A key that is set here takes its place.\n".into()
    };
    format!(
        r#"# Shipwheel's settings for this project. `shipwheel doctor` checks them.

# jobs = {jobs}  # how many agents run at once

[checks]
# Shell commands that must pass, on a clean copy of the repository, before anything lands.
{checks}
[worktree]
# copy = [".env"]  # ignored files that the checks need

[roles]
# default = "claude"  # AGENT or AGENT:MODEL; unset, it is the first of claude, codex, opencode and gemini on PATH
# review = ["claude:opus", "codex"]  # several reviewers: their findings are merged

[limits]
# item_usd = {}  # past this, an item waits for you
# run_usd = {}  # past this, a run pauses

[tracker]
# kind = "github"  # or "gitea"; until you set one, nothing is pushed

[land]
# hold = ["migrations/"]  # changes to these paths wait for you

[notify]
# command = 'notify-send Shipwheel "$SHIPWHEEL_MESSAGE"'  # when an item needs you, or a run ends
"#,
        limits.item_usd, limits.run_usd
    )
}

fn next_steps(config: &Config, report: &Report) -> String {
    let mut text = match config.checks.commands().join("; ") {
        _ if config.checks.is_empty() => format!("No checks were detected: set `test` in {PROJECT_FILE}.\n"),
        commands => format!("Nothing lands until these pass: {}\n", plain(&commands)),
    };
    if report.created.contains(&DRAFT) {
        text += "Read and edit CLAUDE.md: every agent is given it in every turn.\n";
    }
    text + "\nNext:\n  shipwheel doctor                check the set-up\n  \
            shipwheel goal \"what you want\"  ship one change\n  \
            shipwheel loop                  ship each Markdown file in .shipwheel/issues"
}
