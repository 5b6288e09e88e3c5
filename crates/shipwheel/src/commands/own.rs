//! One stage alone, on the user's own changes.

use std::path::Path;

use serde_json::{Value, json};
use shipwheel_core::events::{Outcome, OwnCommand};
use shipwheel_core::ids::{ItemId, ItemKey};
use shipwheel_core::item::Item;
use shipwheel_core::plan::Plan;
use shipwheel_core::state::State;
use shipwheel_core::text::{one_line, shell_quoted, tail};
use shipwheel_engine::Result;
use shipwheel_engine::commands::own::{self, Report, Scope};
use shipwheel_engine::documents::narrate;
use shipwheel_engine::journal::News;
use shipwheel_engine::project::Project;
use shipwheel_engine::project::forge::Forge;
use shipwheel_engine::run::observer::Observer;

use crate::session::{CONNECT_WORKERS, Exit, Session};
use crate::terminal::findings::{Stream, open_findings};
use crate::terminal::{plain, say};

const OUTPUT_BYTES: usize = 3000;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Review your own changes; run it again after fixing, and it rules on the open findings
    #[command(visible_alias = "review-it")]
    Review(Changes),
    /// Test your own changes, and offer the new tests as a patch
    Qa(Changes),
    /// Record what your own changes do and why, for the commit that `land` makes
    #[command(visible_alias = "note-it")]
    Note {
        /// Reasons and decisions that the code does not show
        text: Vec<String>,
        #[command(flatten)]
        changes: Changes,
    },
    /// Land your branch's commits as one commit, if the review has passed them
    #[command(visible_alias = "ship-it")]
    Land {
        /// The branch to land on [default: the one that it was reviewed against]
        #[arg(long, value_name = "BRANCH")]
        base: Option<String>,
        /// Count this issue as shipped
        #[arg(long, value_name = "ID", value_parser = super::item_id::parse)]
        issue: Option<ItemId>,
        /// Push, open the pull request and merge it without being asked; only a forge needs this
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(clap::Args)]
pub struct Changes {
    /// The branch or commit to compare with [default: `base` in the config, origin's default, main, master or trunk]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// The issue that the changes are for [default: the one that the branch is named for]
    #[arg(long, value_name = "ID", value_parser = super::item_id::parse)]
    issue: Option<ItemId>,
    /// Leave out what is not committed
    #[arg(long)]
    committed: bool,
}

impl From<Changes> for Scope {
    fn from(Changes { base, issue, committed }: Changes) -> Self {
        Self { base, issue, committed }
    }
}

pub fn run(session: &Session, command: Command) -> Result<Exit> {
    let mut project = session.project()?;
    let interrupt = session.interrupt();
    let (command, report) = match command {
        Command::Review(changes) => (OwnCommand::Review, own::review(&project, &changes.into(), &Steps, interrupt)?),
        Command::Qa(changes) => (OwnCommand::Qa, own::qa(&project, &changes.into(), &Steps, interrupt)?),
        Command::Note { text, changes } => {
            (OwnCommand::Note, own::note(&project, &changes.into(), &text.join(" "), &Steps, interrupt)?)
        }
        Command::Land { base, issue, yes } => {
            let confirm = |forge: &Forge| {
                if yes {
                    Ok(())
                } else {
                    super::confirm::change(session, forge, "push your branch and land it by pull request")
                }
            };
            (
                OwnCommand::Land,
                own::land(
                    &mut project,
                    &Scope { base, issue, committed: true },
                    &confirm,
                    CONNECT_WORKERS,
                    &Steps,
                    interrupt,
                )?,
            )
        }
    };
    let (exit, result) = match &report.work {
        Some((_, item)) => conclude(command, item, &report),
        None => nothing_to_do(command, &report),
    };
    let apply = apply_command(&project, &report);
    session.print(&document(&report, &result, apply.as_deref()), || {
        let details = report.work.as_ref().map(|(_, item)| match command {
            OwnCommand::Note => note(item),
            OwnCommand::Land if exit != Exit::Failed => String::new(),
            _ => problems(item, &project),
        });
        let offer =
            apply.iter().map(|line| format!("QA's tests are in a patch. To take them:\n    {}\n\n", plain(line)));
        format!("{}{}{}", details.unwrap_or_default(), offer.collect::<String>(), plain(&result))
    });
    Ok(exit)
}

/// The exit code, and the closing sentence.
fn conclude(command: OwnCommand, item: &Item, report: &Report) -> (Exit, String) {
    let id = &report.id;
    let base = &report.base;
    match (&item.outcome, &item.progress.question, &item.progress.parked) {
        (Some(Outcome::Shipped { commit }), ..) => {
            let issue = report.shipped_issue.as_ref().map(|id| format!(" Issue {id} has shipped.")).unwrap_or_default();
            return (
                Exit::Done,
                format!("Landed on {base} as {}.{issue} Your branch is as you left it.", commit.short()),
            );
        }
        (Some(Outcome::AlreadyDone { reason }), ..) => return (Exit::Done, format!("Nothing to land: {reason}.")),
        (Some(Outcome::Failed { reason, .. } | Outcome::Skipped { reason }), ..) => {
            return (Exit::Failed, format!("It did not finish: {reason}. Run the same command to try again."));
        }
        (None, Some(question), _) if command != OwnCommand::Note => {
            let how = format!("`shipwheel answer {id} yes` (or `no`), then run the same command again.");
            return (Exit::Waiting, format!("{}\n{how}", question.text));
        }
        (None, _, Some(reason)) => return (Exit::Waiting, format!("Waiting for you: {reason}")),
        _ => {}
    }
    let has_passed_qa = item.gate.qa.done && !item.is_blocked_by_gate() && item.needs_repair().is_none();
    match (command, item.obstacle()) {
        (OwnCommand::Note, _) => (Exit::Done, "Noted. `shipwheel land` puts this in the commit.".into()),
        (OwnCommand::Qa, _) if has_passed_qa => (Exit::Done, "QA passed.".into()),
        (OwnCommand::Qa, Some(why)) if !item.gate.qa.done => (Exit::Failed, format!("QA did not run: {why}.")),
        (OwnCommand::Land, Some(why)) => (Exit::Failed, format!("Not landed: {why}.{}", left_out(report))),
        (OwnCommand::Land, None) => (Exit::Waiting, "It has not landed yet. Run the same command to carry on.".into()),
        (_, Some(why)) => (Exit::Failed, format!("Blocked: {why}.")),
        (_, None) => (Exit::Done, "The review passed.".into()),
    }
}

fn nothing_to_do(command: OwnCommand, report: &Report) -> (Exit, String) {
    let Report { branch, base, .. } = report;
    let why = match (command, branch == base) {
        (OwnCommand::Land, true) => {
            format!("{base} is the base itself; to land on another branch, name it with --base")
        }
        (_, true) => format!("nothing is uncommitted on {base}; to take in commits, name their start with --base REF"),
        (_, false) if !report.uncommitted.is_empty() => format!("{branch} has no commit that {base} lacks"),
        (_, false) => format!("{branch} has no change that {base} lacks"),
    };
    match command {
        OwnCommand::Land if !report.uncommitted.is_empty() => {
            (Exit::Failed, format!("Not landed: {why}.{}", left_out(report)))
        }
        OwnCommand::Land => (Exit::Done, format!("Nothing to land: {why}.")),
        OwnCommand::Review => (Exit::Done, format!("Nothing to review: {why}.")),
        OwnCommand::Qa => (Exit::Done, format!("Nothing to test: {why}.")),
        OwnCommand::Note => (Exit::Done, format!("Nothing to note: {why}.")),
    }
}

fn left_out(report: &Report) -> String {
    let Some(first) = report.uncommitted.first() else { return String::new() };
    let more =
        if report.uncommitted.len() > 1 { format!(" and {} more", report.uncommitted.len() - 1) } else { "".into() };
    format!(
        "\n`land` takes commits only, and you have uncommitted changes to {first}{more}. Commit them, or leave them out \
         with `shipwheel review --committed`."
    )
}

/// What became of the closed findings, the open ones in full, and the output of a check that fails.
fn problems(item: &Item, project: &Project) -> String {
    let failure = item.check_failure().filter(|_| item.gate.qa.tests.is_none());
    let output = failure.map(|failure| plain(tail(&failure.message, OUTPUT_BYTES)).replace('\n', "\n    "));
    let output = output.map(|output| format!("A check fails:\n    {output}\n\n")).unwrap_or_default();
    let closed = item.gate.ledger.all().iter().filter(|finding| !finding.is_open()).map(|finding| {
        let told =
            finding.excuse().unwrap_or_else(|| format!("{} {}: {}", finding.id, finding.status, finding.report.title));
        one_line(&plain(&told)) + "\n"
    });
    let closed: String = closed.collect();
    let gap = if closed.is_empty() { "" } else { "\n" };
    format!("{closed}{gap}{}{output}", open_findings(item, Some(&project.repo), Stream::Stdout))
}

fn note(item: &Item) -> String {
    let summary = item.own.note.as_ref().map_or("", |(_, summary)| summary.trim());
    let sections = item.dev.notes.sections().into_iter().filter(|(_, entries)| !entries.is_empty());
    let sections = sections.map(|(heading, entries)| {
        format!("{heading}:\n{}\n", entries.iter().map(|entry| format!("- {}\n", one_line(entry))).collect::<String>())
    });
    plain(&format!("{summary}\n\n{}", sections.collect::<String>()))
}

/// `git apply` passes over files outside the current folder without a word, so the line names the checkout's root.
fn apply_command(project: &Project, report: &Report) -> Option<String> {
    let quoted = |path: &Path| shell_quoted(&path.to_string_lossy());
    let patch = quoted(report.patch.as_ref()?);
    let root = &project.repo.checkout;
    Some(match std::env::current_dir().is_ok_and(|here| here == *root) {
        true => format!("git apply {patch}"),
        false => format!("(cd {} && git apply {patch})", quoted(root)),
    })
}

/// The item's row, as `status` has it, with what this command adds.
fn document(report: &Report, result: &str, apply: Option<&str>) -> Value {
    let mut document = json!({"id": report.id, "branch": report.branch, "status": null, "findings": []});
    if let Some((row, item)) = &report.work {
        document = json!(row);
        document["findings"] = json!(item.gate.ledger);
        document["unmet"] = json!(item.gate.unmet);
        document["check_failure"] = json!(item.check_failure());
        document["summary"] = json!(item.own.note.as_ref().map(|(_, summary)| summary));
        document["notes"] = json!(item.dev.notes);
    }
    document["base"] = json!(report.base);
    document["result"] = json!(result);
    document["uncommitted"] = json!(report.uncommitted);
    document["patch"] = json!(report.patch.as_ref().map(|path| path.to_string_lossy()));
    document["apply"] = json!(apply);
    document
}

/// A line on stderr for each step. There is one item and no plan, and its findings come at the end.
struct Steps;

impl Observer for Steps {
    fn planned(&self, _: &State, _: &Plan) {}

    fn recorded(&self, news: &[News], _: &State, _: &Plan) {
        news.iter().filter_map(|news| narrate(&news.record, news.item.as_deref())).for_each(|line| say(&line));
    }

    fn activity(&self, _: &ItemKey, what: &str) {
        say(&format!("    {}", one_line(what)));
    }

    fn remark(&self, text: &str) {
        say(&plain(text));
    }
}
