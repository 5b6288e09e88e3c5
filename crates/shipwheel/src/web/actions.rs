//! What a person can do on the page. Each action runs the command that they would type, so it has the same rules.

use std::process::{Command, Stdio};

use shipwheel_core::ids::ItemId;
use shipwheel_core::text::first_line;
use shipwheel_engine::{At, Error, Result};

use super::address::Fields;
use crate::detach;
use crate::terminal::items::NEXT_STEPS;

/// A command that is ready to run.
pub struct Action {
    command: Command,
    is_start: bool,
}

impl Action {
    /// `item` is the id of the item that the form names, if it names one.
    pub fn new(mut shipwheel: Command, form: &Fields, item: Option<&ItemId>) -> Result<Self> {
        let arguments = arguments(form, item.map(ItemId::as_str))
            .ok_or_else(|| Error::refused("the page has no such action, or its item is gone", "load the page again"))?;
        shipwheel.args(arguments).env("NO_COLOR", "1").stdin(Stdio::null());
        Ok(Self { command: shipwheel, is_start: form.get("action") == "start" })
    }

    /// The first line that the command printed. The rest is advice for a terminal, or is on the page anyway.
    pub fn run(mut self) -> Result<String> {
        let output = self.command.output().at(self.command.get_program().as_ref())?;
        let [said, printed] = [&output.stderr, &output.stdout].map(|bytes| String::from_utf8_lossy(bytes));
        let first = first_line(&printed).unwrap_or_default();
        // What comes before an error is the progress of a run.
        let error = format!("\n{said}").split_once("\nerror: ").map(|(_, error)| error.to_owned());
        match error {
            None if self.is_start && !first.contains(detach::MAY_CLOSE) => Ok("The run found nothing to do.".into()),
            _ if output.status.success() => Ok(first.replace(detach::MAY_CLOSE, "")),
            Some(error) => Err(refusal(&error, "\nhint: ")),
            None => Err(refusal(&printed, NEXT_STEPS)),
        }
    }
}

fn refusal(text: &str, before_hint: &str) -> Error {
    let (problem, hint) = text.rsplit_once(before_hint).unwrap_or((text, "see to that, and try again"));
    Error::refused(problem.trim(), hint.trim())
}

/// What a person wrote stands after `--` or `=`, where it cannot be taken for a flag.
fn arguments(form: &Fields, item: Option<&str>) -> Option<Vec<String>> {
    let (action, subject, text) = (form.get("action"), form.get("subject"), form.get("text"));
    let flag = |name: &str| (!form.get(name).is_empty()).then(|| format!("--{name}"));
    let (command, flags, words) = match action {
        "start" => ("loop --detach --yes", ["hold", "watch"].into_iter().filter_map(flag).collect(), vec![]),
        "stop" => (action, vec![], vec![]),
        "add" => {
            let after = form.get("after").split([',', ' ']).filter(|id| !id.is_empty());
            let flags = after.map(|id| format!("--after={id}")).chain([format!("--body={}", form.get("body"))]);
            (action, flags.collect(), vec![text])
        }
        "retry" if text.trim().is_empty() => (action, vec![], vec![item?]),
        "retry" | "steer" => (action, vec![], vec![item?, text]),
        "skip" => (action, vec![], vec![item?]),
        "revert" => ("revert --yes", vec![], vec![item?]),
        "waive" => (action, vec![format!("--why={text}")], vec![item?, subject]),
        "comment" => (action, vec![], vec![item?, subject, text]),
        "memory add" => (action, vec![], vec![text]),
        "memory forget" | "memory restore" | "evolve accept" | "evolve reject" | "evolve undo" => {
            (action, vec![], vec![subject])
        }
        _ => return None,
    };
    let command = command.split(' ').map(String::from).chain(flags);
    Some(command.chain(["--"].into_iter().chain(words).map(String::from)).collect())
}
