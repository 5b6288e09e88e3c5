//! `--help`: the commands in groups, each with examples.

#[cfg(test)]
mod reference;

use clap::builder::Styles;
use clap::{Command, CommandFactory};

use crate::commands::Cli;

/// A line belongs to the command that it starts with.
const EXAMPLES: &str = include_str!("examples.txt");
const LAST_OPTION: usize = 100;
const COLUMNS: usize = 80;
const COMMENT: &str = "  # ";

const GROUPS: [(&str, &[&str]); 7] = [
    ("Ship", &["loop", "goal", "ship"]),
    ("Plan", &["clarify", "architect", "third-party-review", "prd", "spec", "issues", "add"]),
    ("Your own changes", &["review", "qa", "note", "land"]),
    ("Look", &["report", "status", "show", "diff", "log", "stats", "ui"]),
    ("Step in", &["answer", "steer", "comment", "waive", "try", "chat", "retry", "revert", "skip", "stop", "clean"]),
    ("Learn", &["retro", "memory", "evolve"]),
    ("Set up", &["demo", "init", "doctor", "trust", "install", "completions", "worker"]),
];

const FIRST_STEPS: [&str; 4] = [
    "shipwheel demo  # watch a sample backlog ship; it is free",
    "shipwheel goal \"Fix the typo\"  # ship one change in your repository",
    "shipwheel loop --detach  # ship your backlog overnight",
    "shipwheel help loop  # the options and examples of a command",
];

/// The command line, with all of its help.
pub fn command() -> Command {
    let command = Cli::command()
        .mut_arg("agent", |agent| agent.display_order(LAST_OPTION))
        .mut_arg("json", |json| json.display_order(LAST_OPTION))
        .mut_subcommands(|command| with_examples(command, "shipwheel"));
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{}{}\n{{options}}{{after-help}}",
        overview(&command),
        heading("Options")
    );
    command.help_template(template).after_help(examples_section(&FIRST_STEPS))
}

fn with_examples(command: Command, parent: &str) -> Command {
    let path = format!("{parent} {}", command.get_name());
    command.after_help(examples_section(&examples(&path))).mut_subcommands(|inner| with_examples(inner, &path))
}

fn examples(path: &str) -> Vec<&'static str> {
    let belongs = |line: &&str| line.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '));
    EXAMPLES.lines().filter(belongs).collect()
}

fn examples_section(examples: &[&str]) -> String {
    format!("{}\n  {}", heading("Examples"), aligned(examples).join("\n  "))
}

fn aligned(examples: &[&str]) -> Vec<String> {
    let width = examples.iter().filter_map(|line| line.find(COMMENT)).max().unwrap_or(0);
    let align = |line: &&str| match line.split_once(COMMENT) {
        Some((command, comment)) => format!("{command:width$}{COMMENT}{comment}"),
        None => (*line).to_owned(),
    };
    examples.iter().map(align).collect()
}

fn overview(command: &Command) -> String {
    let literal = *Styles::default().get_literal();
    let width = command.get_subcommands().map(|command| command.get_name().len()).max().unwrap_or(0);
    let line = |name: &&str| {
        let about = command.find_subcommand(name).filter(|it| !it.is_hide_set())?.get_about()?.to_string();
        Some(format!("  {literal}{name:width$}{literal:#}  {}\n", gist(&about, COLUMNS - width - 4)))
    };
    let group = |(title, names): &(&str, &[&str])| {
        format!("{}\n{}\n", heading(title), names.iter().filter_map(line).collect::<String>())
    };
    GROUPS.iter().map(group).collect()
}

/// As many clauses from the start of a description as fit, and at least one.
fn gist(about: &str, columns: usize) -> &str {
    let statement = about.split(';').next().unwrap_or(about);
    let mut ends = statement.match_indices(", ").map(|(comma, _)| comma).chain([statement.len()]);
    let first = ends.next().unwrap_or_default();
    &statement[..ends.take_while(|end| *end <= columns).last().unwrap_or(first)]
}

fn heading(title: &str) -> String {
    let style = *Styles::default().get_header();
    format!("{style}{title}:{style:#}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn require_help(command: &Command, path: &str) {
        assert!(!examples(path).is_empty(), "add an example of `{path}` to examples.txt");
        for argument in command.get_arguments().filter(|argument| !argument.is_hide_set()) {
            assert!(argument.get_help().is_some(), "`{path}` does not explain `{}`", argument.get_id());
        }
        command.get_subcommands().for_each(|inner| require_help(inner, &format!("{path} {}", inner.get_name())));
    }

    #[test]
    fn every_command_has_a_group_an_example_and_explained_arguments() {
        let command = command();
        let mut grouped: Vec<_> = GROUPS.iter().flat_map(|(_, names)| names.iter().copied()).collect();
        let mut named: Vec<_> = command.get_subcommands().map(Command::get_name).collect();
        grouped.sort_unstable();
        named.sort_unstable();
        assert_eq!(grouped, named);
        require_help(&command, "shipwheel");
    }

    #[test]
    fn every_example_is_a_valid_command_line() {
        for example in examples("shipwheel") {
            let words = shlex::split(example).unwrap().into_iter().take_while(|word| word != ">");
            command().try_get_matches_from(words).unwrap_or_else(|error| panic!("{example}: {error}"));
        }
    }
}
