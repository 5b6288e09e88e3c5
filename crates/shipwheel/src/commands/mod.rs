//! One file for each command.

mod add;
mod chat;
mod clean;
mod completions;
mod confirm;
mod demo;
mod diff;
mod doctor;
mod evolve;
mod goal;
mod init;
mod install;
mod interventions;
mod issues;
mod item_id;
mod log;
mod r#loop;
mod memory;
mod own;
mod planning;
mod report;
mod retro;
mod revert;
mod running;
mod ship;
mod show;
mod stats;
mod status;
mod trust;
mod r#try;
mod ui;
mod worker;

use clap::{CommandFactory, Parser, Subcommand};
use shipwheel_engine::Result;
use shipwheel_engine::config::agent_spec;

use crate::session::{Exit, Session};

/// Turns a backlog, or one idea, into reviewed and merged code by driving the coding agents that you already have.
#[derive(Parser)]
#[command(name = "shipwheel", version, arg_required_else_help = true)]
pub struct Cli {
    /// Print one JSON document on stdout at the end; progress goes to stderr
    #[arg(long, global = true)]
    pub json: bool,
    /// Who plays the roles that the config gives to no one else [default: `roles.default`]
    #[arg(long, global = true, value_name = "AGENT[:MODEL]", value_parser = agent_spec)]
    pub agent: Option<String>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    #[command(visible_alias = "loop-it")]
    Loop(r#loop::Args),
    Goal(goal::Args),

    #[command(flatten)]
    Planning(planning::Command),
    Ship(ship::Args),

    #[command(flatten)]
    Own(own::Command),

    Add(add::Args),

    Report(report::Args),
    Status(status::Args),
    Show(show::Args),
    Diff(diff::Args),
    Log(log::Args),
    Ui(ui::Args),
    Stats(stats::Args),

    Retro(retro::Args),
    Memory(memory::Args),
    Evolve(evolve::Args),

    #[command(flatten)]
    Intervention(interventions::Command),
    Try(r#try::Args),
    Chat(chat::Args),
    Revert(revert::Args),
    Clean(clean::Args),

    Init(init::Args),
    Doctor(doctor::Args),
    Trust(trust::Args),
    Completions(completions::Args),
    Install(install::Args),
    Demo(demo::Args),
    #[command(hide = !cfg!(feature = "temporal"))]
    Worker(worker::Args),
}

impl Command {
    pub fn runs_many_jobs(&self) -> bool {
        matches!(self, Self::Loop(args) if !args.run.dry_run) || matches!(self, Self::Worker(_))
    }

    pub fn run(self, session: &Session) -> Result<Exit> {
        match self {
            Self::Loop(args) => r#loop::run(session, args),
            Self::Goal(args) => goal::run(session, args),

            Self::Planning(command) => planning::run(session, command),
            Self::Ship(args) => ship::run(session, args),

            Self::Own(command) => own::run(session, command),

            Self::Add(args) => add::run(session, args),

            Self::Report(args) => report::run(session, args),
            Self::Status(args) => status::run(session, args),
            Self::Show(args) => show::run(session, args),
            Self::Diff(args) => diff::run(session, args),
            Self::Log(args) => log::run(session, args),
            Self::Ui(args) => ui::run(session, args),
            Self::Stats(args) => stats::run(session, args),

            Self::Retro(args) => retro::run(session, args),
            Self::Memory(args) => memory::run(session, args),
            Self::Evolve(args) => evolve::run(session, args),

            Self::Intervention(command) => interventions::run(session, command),
            Self::Try(args) => r#try::run(session, args),
            Self::Chat(args) => chat::run(session, args),
            Self::Revert(args) => revert::run(session, args),
            Self::Clean(args) => clean::run(session, args),

            Self::Init(args) => init::run(session, args),
            Self::Doctor(args) => doctor::run(session, args),
            Self::Trust(args) => trust::run(session, args),
            Self::Completions(args) => completions::run(session, args, Cli::command()),
            Self::Install(args) => install::run(session, args),
            Self::Demo(args) => demo::run(session, args),
            Self::Worker(args) => worker::run(session, args),
        }
    }
}
