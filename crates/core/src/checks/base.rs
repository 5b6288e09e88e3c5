//! The base is checked before any agent is paid, and a base that is red stops or pauses the run.

use serde_json::Value;

use super::log::Verdict;
use super::missing;
use crate::checks::log::CheckLog;
use crate::events::{CheckFailure, CheckOrder, Event, Purpose, Refusal};
use crate::ids::Oid;
use crate::rules::{RedBase, Rules};
use crate::run::Run;
use crate::text::tail;

const OUTPUT_BYTES: usize = 2000;

/// Whether agents may be paid.
pub fn is_cleared(log: &CheckLog, rules: &Rules) -> bool {
    log.base_was_green || log.red_base_accepted || rules.red_base == RedBase::Ignore
}

pub fn has_turned_red(log: &CheckLog) -> bool {
    log.base_was_green && failure_of(&log.base.tree, log).is_some()
}

/// The runs that the base needs, apart from any item. `is_awaited` when something waits for it to be cleared.
pub fn orders(log: &CheckLog, rules: &Rules, is_awaited: bool) -> Vec<CheckOrder> {
    let verdict = log.verdict(&log.base.tree);
    let is_due = !matches!(verdict, Verdict::Unchecked) || is_awaited && !is_cleared(log, rules);
    let base = verdict.needs().filter(|_| is_due).map(|start| log.order(Purpose::Base, &log.base.id, start));
    let merges = log.merges.iter().filter_map(|(_, merge)| {
        let start = log.verdict(&merge.tree).needs()?;
        Some(log.order(Purpose::Landing, &merge.id, start))
    });
    base.into_iter().chain(merges).collect()
}

/// What the run must record about a base that is red. `asked` is the text of the tasks that it is to work on.
pub fn review(run: &Run, rules: &Rules, asked: impl FnOnce() -> String) -> Option<Event> {
    let (log, name) = (&run.checks, &rules.base);
    if run.is_halted() {
        return None;
    }
    for (item, merge) in &log.merges {
        if let Some(failed) = failure_of(&merge.tree, log) {
            let output = failed.failure.ending();
            let reason = format!("the base branch {name} is red as the forge merged item {item} into it: {output}");
            return Some(Event::RunPaused { reason });
        }
    }
    let failed = failure_of(&log.base.tree, log)?;
    if log.base_was_green {
        let reason = format!("the base branch {name} has turned red: {}", failed.failure.ending());
        return Some(Event::RunPaused { reason });
    }
    (!is_cleared(log, rules)).then(|| at_the_start(failed, rules, asked))
}

/// What the sandbox kept from a base that is red.
pub fn refused(log: &CheckLog) -> &[Refusal] {
    failure_of(&log.base.tree, log).map_or(&[], |failed| &failed.refused)
}

fn failure_of<'a>(tree: &Oid, log: &'a CheckLog) -> Option<&'a CheckFailure> {
    match log.verdict(tree) {
        Verdict::Red(run) => run.report.failure.as_ref(),
        _ => None,
    }
}

/// What a run makes of a base that is red before any change.
pub fn at_the_start(failed: &CheckFailure, rules: &Rules, asked: impl FnOnce() -> String) -> Event {
    // No agent can repair a base that is red for want of a `.env`.
    if !failed.lacks.is_empty() {
        let lacks = failed.lacks.join(", ");
        let all: Vec<_> =
            rules.copied.iter().chain(&failed.lacks).map(|path| Value::from(&**path).to_string()).collect();
        return Event::RunFailed {
            problem: format!("the checks pass only with {lacks}, which git ignores and so no worktree has"),
            hint: format!(
                "to give the checks and the agents a copy, add this to .shipwheel/config.toml:\n[worktree]\ncopy = [{}]",
                all.join(", ")
            ),
        };
    }
    let output = tail(&failed.failure.message, OUTPUT_BYTES);
    let problem = format!("the base branch {} is red before any change:\n{output}", rules.base);
    // No agent can repair a base that the sandbox keeps something from, either.
    let is_refused = failed.refused.iter().any(|refusal| !refusal.is_guess);
    if is_refused && matches!(rules.red_base, RedBase::Refuse | RedBase::Repair) {
        let hint = "if the checks need that, add those lines. If the fault is in the code, add `--red-base`";
        return Event::RunFailed { problem, hint: hint.into() };
    }
    if let Some(hint) = missing::obstacle_in(&failed.failure.message).filter(|_| rules.red_base <= RedBase::Repair) {
        return Event::RunFailed { problem, hint };
    }
    let hint = match (rules.red_base, missing::named_in(&failed.failure.message, &asked())) {
        (RedBase::Refuse | RedBase::Repair, None) if missing::is_an_install(&failed.command) => {
            "the dependencies could not be installed. See that they can be in a fresh clone, or name a command that \
             works as `setup` under [checks] in .shipwheel/config.toml. If the fault is in the code, add `--red-base`."
                .into()
        }
        (RedBase::Accept | RedBase::Ignore, _) | (RedBase::Repair, None) => {
            return Event::RedBaseAccepted { failure: failed.failure.clone() };
        }
        (_, Some(name)) => format!(
            "the checks cannot find `{name}`. {}, or correct [checks] in .shipwheel/config.toml. \
             If it is dev's to write, add `--red-base`.",
            missing::remedy(&name)
        ),
        (RedBase::Refuse, None) => "fix it and commit, or have it fixed: `shipwheel goal \"Make the checks pass\"`, \
                                    or `shipwheel loop --red-base`."
            .into(),
    };
    Event::RunFailed { problem, hint: format!("{hint} {}", rules.what_worktrees_lack) }
}
