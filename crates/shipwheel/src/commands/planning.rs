//! The commands that lead from an idea to a design or a spec.

use clap::builder::NonEmptyStringValueParser;
use serde_json::json;
use shipwheel_core::events::Question;
use shipwheel_core::planning::feature::Name;
use shipwheel_core::text::one_line;
use shipwheel_engine::Result;
use shipwheel_engine::commands::planning::interview::Interviewer;
use shipwheel_engine::commands::planning::{Fate, Progress, design, third_party};
use shipwheel_engine::run::consult::Consultant;

use super::issues;
use crate::session::{Exit, Session};
use crate::terminal::{self, plain, prompt, say};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Turn an idea into a feature's requirements, one question at a time; run it again to carry on
    Clarify {
        /// The feature's name, such as csv-export
        feature: Name,
        /// What you want, in your own words
        #[arg(allow_hyphen_values = true, value_parser = prose)]
        idea: Option<String>,
    },
    /// Write a feature's design from its requirements, or revise it
    Architect {
        /// The feature's name
        feature: Name,
        /// What to change; with this, even a design that you wrote is revised
        #[arg(allow_hyphen_values = true, value_parser = prose)]
        feedback: Option<String>,
    },
    /// Have another vendor's model review a feature's design; its findings never block
    #[command(alias = "third_party_review")]
    ThirdPartyReview {
        /// The feature's name
        feature: Name,
        /// A provider file's name, or `codex` [default: `roles.third_party`, else your only provider]
        #[arg(long, value_parser = NonEmptyStringValueParser::new())]
        provider: Option<String>,
        /// The model to ask there [default: the provider's TPR_MODEL]
        #[arg(long, value_parser = NonEmptyStringValueParser::new())]
        model: Option<String>,
    },
    /// Turn an idea into a PRD with user stories, one question at a time; run it again to carry on
    Prd {
        /// The NAME in tasks/prd-NAME.md
        #[arg(value_parser = issues::prd_name)]
        name: Name,
        /// What you want, in your own words
        #[arg(allow_hyphen_values = true, value_parser = prose)]
        idea: Option<String>,
    },
    /// Write a technical spec from a PRD, or revise it
    #[command(visible_alias = "prd-to-spec")]
    Spec {
        /// The PRD's name or path
        #[arg(value_parser = issues::prd_name)]
        name: Name,
        /// What to change
        #[arg(allow_hyphen_values = true, value_parser = prose)]
        feedback: Option<String>,
    },
    #[command(visible_alias = "to-issues")]
    Issues(issues::Args),
}

/// The commands that a person is told to run: this one again after an answer, and the next when it is done.
#[derive(Clone, Copy)]
struct Stage {
    command: &'static str,
    next: &'static str,
}

const CLARIFY: Stage = Stage { command: "clarify", next: "architect" };
const ARCHITECT: Stage = Stage { command: "architect", next: "ship" };
const PRD: Stage = Stage { command: "prd", next: "issues" };
const SPEC: Stage = Stage { command: "spec", next: "issues" };

/// Free text may start with a hyphen, but a mistyped flag must not pass for feedback and have a design rewritten.
fn prose(text: &str) -> Result<String, &'static str> {
    let is_flag = text.starts_with('-') && !text.contains(char::is_whitespace);
    if is_flag { Err("there is no such option") } else { Ok(text.into()) }
}

pub fn run(session: &Session, command: Command) -> Result<Exit> {
    let project = session.project()?;
    let progress = terminal::progress::Progress;
    let consultant = Consultant::new(&project, &progress, session.interrupt())?;
    match command {
        Command::Clarify { feature, idea } => {
            let interviewer = Interviewer::clarify(&consultant, &feature)?;
            interview(session, &interviewer, &feature, idea.as_deref(), CLARIFY)
        }
        Command::Prd { name, idea } => {
            interview(session, &Interviewer::prd(&consultant, &name)?, &name, idea.as_deref(), PRD)
        }
        Command::Architect { feature, feedback } => {
            let (path, progress) = design::architect(&consultant, &feature, &feedback.unwrap_or_default())?;
            if matches!(progress, Progress::Over(Fate::Kept)) {
                say(&format!("To have it revised, say how: shipwheel architect {feature} \"FEEDBACK\""));
            }
            Ok(conclude(session, &feature, &path, progress, ARCHITECT))
        }
        Command::Spec { name, feedback } => {
            let (path, progress) = design::spec(&consultant, &name, &feedback.unwrap_or_default())?;
            Ok(conclude(session, &name, &path, progress, SPEC))
        }
        Command::ThirdPartyReview { feature, provider, model } => {
            let (path, opinions) = third_party::review(&consultant, &feature, provider.as_deref(), model.as_deref())?;
            let document = json!({"id": feature.id(), "status": Fate::Written, "path": path, "reviews": opinions});
            let findings = opinions.iter().flat_map(|opinion| &opinion.findings);
            let lines: String =
                findings.map(|found| format!("{}: {}\n", found.severity, one_line(&found.title))).collect();
            let text = if lines.is_empty() {
                format!("No findings. Wrote {path}.\nNext: shipwheel ship {feature}")
            } else {
                format!("{lines}Wrote {path}.\nTo have the design take these up: shipwheel architect {feature}")
            };
            session.print(&document, || plain(&text));
            Ok(Exit::Done)
        }
        Command::Issues(args) => issues::run(session, &consultant, args),
    }
}

fn interview(
    session: &Session,
    interviewer: &Interviewer,
    name: &Name,
    idea: Option<&str>,
    stage: Stage,
) -> Result<Exit> {
    let is_interactive = session.is_interactive();
    if is_interactive {
        say("Say \"enough\" to have it written with what is known. Ctrl-D leaves, and your answers are kept.");
    }
    let mut progress = interviewer.begin(idea)?;
    while is_interactive && let Progress::Waiting(question) = &progress {
        let Some(answer) = read_answer(question)? else { break };
        progress = interviewer.answer(&answer)?;
    }
    let exit = conclude(session, name, &interviewer.path, progress, stage);
    if exit == Exit::Waiting {
        say("\"enough\" ends the questions.");
    }
    Ok(exit)
}

/// `None` when the person leaves it for later.
fn read_answer(question: &Question) -> Result<Option<String>> {
    say(&format!("\n{}", plain(&question.text)));
    loop {
        match prompt::line("> ")? {
            Some(line) if line.trim().is_empty() => {}
            answer => return Ok(answer),
        }
    }
}

fn conclude(session: &Session, name: &Name, path: &str, progress: Progress, stage: Stage) -> Exit {
    let Stage { command, next } = stage;
    let question = match progress {
        Progress::Over(fate) => return report(session, name, path, fate, next),
        Progress::Waiting(question) => question,
    };
    session.print(&json!({"id": name.id(), "status": "waiting", "question": question}), || plain(&question.text));
    say(&format!("Answer with `shipwheel answer {name} \"TEXT\"`, then run `shipwheel {command} {name}` again."));
    Exit::Waiting
}

fn report(session: &Session, name: &Name, path: &str, fate: Fate, next: &str) -> Exit {
    session.print(&json!({"id": name.id(), "status": fate, "path": path}), || {
        let what = match fate {
            Fate::Written => format!("Wrote {path}."),
            Fate::Unchanged => format!("{path} is up to date."),
            Fate::Kept => format!("{path} is a person's work, and is taken as it is."),
        };
        plain(&format!("{what}\nNext: shipwheel {next} {name}"))
    });
    Exit::Done
}
