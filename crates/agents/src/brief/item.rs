//! The briefs of the roles that work on an item. They are built from the ledger and not from the history, so a late
//! round costs what the first did.

use serde_json::{Value, json};
use shipwheel_core::brief::Brief;
use shipwheel_core::events::Duty;
use shipwheel_core::item::Item;
use shipwheel_core::ledger::{Finding, FindingStatus, Source};
use shipwheel_core::role::Role;
use shipwheel_core::text::{head, one_line, shortened, tail};
use shipwheel_core::verdict::{Action, Message, Notes};

use super::diff::Diff;
use super::prompts::Prompts;
use super::rulings;

/// Only a turn that has findings to answer is told how.
const DISPOSITIONS: &str = include_str!("../../roles/dispositions.md");
const FIRST_REVIEW: &str = "Start from the task, and ask what a correct change must contain. Then read the diff for what it \
    lacks, as well as for what it gets wrong. If there are predictions, check each against the code. They are places to \
    look, and many will be wrong.";
/// A reviewer is reminded of the latest fixed findings only. One that comes back blocks whether it is known or not.
const FIXES_RECALLED: usize = 4;
const TITLE_BYTES: usize = 80;
/// The room for the findings that dev does not contest: this much, and more for each line of the patch, which a later
/// review is not shown again. Past it they are cut short, and the reviewer reads the rest in a file.
const FINDINGS_BYTES: usize = 500;
const FINDINGS_BYTES_PER_LINE: usize = 30;
const FILES_SHOWN: usize = 200;
const OUTPUT_BYTES: usize = 8000;
/// Of a check's output, when the tests that failed are given with their messages.
const OUTPUT_AFTER_TESTS_BYTES: usize = 1000;
/// Of each summary of work that dev finds in its worktree.
const RECALLED_BYTES: usize = 2000;

/// The open findings in full, if they are too long for a review's brief.
pub fn overlong_findings(item: &Item) -> Option<String> {
    let uncontested = describe(item.gate.ledger.open().filter(|found| is_uncontested(found)), is_said_to_be_fixed);
    (uncontested.len() > room_for_findings(item)).then(|| describe(item.gate.ledger.open(), |_| false))
}

fn room_for_findings(item: &Item) -> usize {
    FINDINGS_BYTES + FINDINGS_BYTES_PER_LINE * item.patch.head.as_ref().map_or(0, |head| head.measure.changed_lines)
}

fn is_said_to_be_fixed(found: &Finding) -> bool {
    found.disposition.as_ref().is_some_and(|it| it.action == Action::Fixed)
}

fn is_uncontested(found: &Finding) -> bool {
    !matches!(found.source, Source::Integrity | Source::Secret)
        && (found.disposition.is_none() || is_said_to_be_fixed(found))
}

/// Contested findings and the engine's own are given whole. The others share the room.
fn abridged_findings(item: &Item) -> String {
    let (short, whole): (Vec<_>, Vec<_>) = item.gate.ledger.open().partition(|found| is_uncontested(found));
    let share = room_for_findings(item) / short.len().max(1);
    let short = short.into_iter().map(|found| {
        let headline = headline(found);
        let problem = shortened(&found.report.problem, share.saturating_sub(headline.len()));
        format!("{headline}\n  {problem}\n")
    });
    short.chain([describe(whole, |_| false)]).collect()
}

impl Prompts {
    /// `landed` tells of the commits that the work conflicts with.
    pub fn dev(&self, item: &Item, duty: Duty, checks: &[&str], prerequisites: &[&Item], landed: &str) -> Brief {
        let mut brief = self.about(Role::Dev, item);
        if let Some(failure) = item.check_failure().filter(|_| duty == Duty::Repair) {
            show_failure(&mut brief, &format!("The failure ({})", failure.class), item);
        }
        brief.material("The checks, which the engine runs from the repository's root", &checks.join("\n"));
        let built_on = prerequisites.iter().filter_map(|below| {
            let summary = below.dev.first_finished.as_ref().or(below.dev.summaries.first())?;
            let account = format!("{summary}\n{}", notes(&below.dev.notes));
            Some(format!("{} {}\n{}", below.task.id, below.task.title, head(&account, RECALLED_BYTES)))
        });
        brief.material(
            "What this task's prerequisites did, already in your worktree",
            &built_on.collect::<Vec<_>>().join("\n"),
        );
        match &item.dev.message {
            Some(Message { subject, body }) => brief.material(
                "Your `message` so far, for the work already in your worktree",
                head(&format!("{subject}\n\n{body}"), RECALLED_BYTES),
            ),
            None => {
                brief.material("What your earlier turns did, already in your worktree", &account(item, RECALLED_BYTES))
            }
        };
        brief.material("Files changed so far", &changed_files(item));
        let to_answer: Vec<_> = match duty {
            Duty::Polish => item.to_polish().collect(),
            Duty::Reword => Vec::new(),
            _ => item.gate.ledger.open().collect(),
        };
        let has_points_to_answer = !to_answer.is_empty() || !item.gate.unmet.is_empty();
        brief.material("Open findings", &describe(to_answer, |_| false));
        let unmet = item.gate.unmet.iter().map(|unmet| format!("{}: {}\n", unmet.id, unmet.why));
        brief.material("Criteria that are not met", &unmet.collect::<String>());
        if let Some(refusal) = &item.dev.message_refused {
            brief.material("Why a git hook refused the commit message", tail(&refusal.message, RECALLED_BYTES));
        }
        brief.material("Files in conflict", &item.conflicted_files().join("\n"));
        brief.material("What has landed in them since you began", head(landed, RECALLED_BYTES));

        brief.material(
            "Files that are NOT in your commit, because git ignores them or the checks make them; `git add -f` any that belongs",
            &item.patch.left_out.paths.join("\n"),
        );
        brief.material(
            "Why this had failed, before the owner asked for another try",
            item.dev.retried_after.as_deref().unwrap_or_default(),
        );
        if has_points_to_answer {
            brief.instruct("Answering findings", DISPOSITIONS);
        }
        let mut now = duty_words(item, duty) + &news_for_dev(item);
        if item.dev.draft {
            now.push_str(
                " The worktree holds edits that no finished turn accounts for: check them and carry on from there.",
            );
        }
        if item.counters.idle_turns > 0 {
            now.push_str(" Your last turn left nothing to review. Another like it fails the item; if you are stuck, answer `blocked`.");
        }
        brief.instruct("Now", &now);
        retry_note(&mut brief, item);
        brief
    }

    pub fn predict(&self, item: &Item) -> Brief {
        let mut brief = self.about(Role::Predict, item);
        brief.material("The developer's summary", &account(item, usize::MAX));
        retry_note(&mut brief, item);
        brief
    }

    pub fn review(&self, item: &Item, reviewer: &str, checks: &[&str], diff: &Diff) -> Brief {
        let mut brief = self.about(Role::Review, item);
        // Once they have been checked, predictions are only there to be named by a finding.
        let room = if diff.since_last_review { TITLE_BYTES } else { usize::MAX };
        let predictions =
            item.numbered_predictions().map(|(id, it)| format!("{id}: {}\n", shortened(&one_line(&it.text), room)));
        brief.material("Predictions, made without seeing the code", &predictions.collect::<String>());
        match item.check_failure() {
            // Only a person's own changes are reviewed like this.
            Some(_) => show_failure(&mut brief, "A check fails on this tree", item),
            None if checks.is_empty() => brief.instruct("Checks", "This project has none, so nothing has been run."),
            None if item.awaits_checks() => {
                brief.material("Checks that must pass, which are being run", &checks.join("\n"))
            }
            None => brief.material("Checks that passed on this tree", &checks.join("\n")),
        };
        let failing: String = diff.fail_on_base.iter().map(|id| format!("{id}\n")).collect();
        brief.material("New tests that the engine saw fail on the base, without this change", &failing);
        if let Some(proof) = item.checks.proof.as_ref().filter(|_| item.is_green()) {
            brief.instruct("What running the tests showed", &format!("{}.", proof.evidence));
        }
        if diff.since_last_review {
            let summaries = item.dev.summaries.iter().skip(item.dev.summaries_reviewed);
            let summaries: String = summaries.map(|summary| format!("{summary}\n")).collect();
            brief.material("What the developer has done since", &(summaries + &notes(&item.dev.new_notes)));
        } else {
            brief.material(
                "The developer's summary",
                &format!("{}\n{}", account(item, usize::MAX), notes(&item.dev.notes)),
            );
        }
        let heading = "Open findings";
        match &diff.findings {
            Some(file) => brief
                .material(heading, &abridged_findings(item))
                .instruct("Their full text", &format!("Read {} before you rule.", file.display())),
            None => brief.material(heading, &describe(item.gate.ledger.open(), is_said_to_be_fixed)),
        };
        if let Some(rules) = rulings::for_open(&item.gate.ledger) {
            brief.instruct("Rulings", &rules);
        }
        brief.material("QA's failing tests, left out of the change while they are disputed", &diff.disputed_tests);
        let disputes = item.gate.unmet.iter().filter_map(|unmet| {
            Some(format!("{}: {}\n  developer: {}\n", unmet.id, unmet.why, unmet.dispute.as_ref()?))
        });
        brief
            .material("Criteria that were ruled unmet, and that the developer disputes", &disputes.collect::<String>());
        brief.material("Closed findings; rule one `regressed` if it is back", &closed(item, FIXES_RECALLED));
        if item.dev.claims_done {
            brief.instruct(
                "No change",
                "The developer says that the code already meets the task. Check whether it does.",
            );
        }
        brief.material(
            "Files that the developer left and that will NOT land, because git ignores them or the checks make them",
            &item.patch.left_out.paths.join("\n"),
        );
        show(&mut brief, item, diff);
        if !diff.since_last_review {
            brief.instruct("Now", FIRST_REVIEW);
        }
        if let Some(first) = item.gate.review.answers.get(reviewer) {
            let unfounded: Vec<_> = first.unverified.iter().filter_map(|at| first.verdict.findings.get(*at)).collect();
            brief.material("Your findings that lack evidence", &json!(unfounded).to_string());
            brief.material("Each `repro` that did not show its defect", &first.not_shown.join("\n\n"));
            let words = "You have already reviewed this change, and the rest of that answer stands. For each finding above, the \
                engine could not find the quote in the file that it names, or the `repro` did not fail. Look again. Report \
                the finding with an exact quote and a `repro` that fails, or leave it out if the code does not bear it out.";
            brief.instruct("Correct your evidence", words);
        }
        retry_note(&mut brief, item);
        brief
    }

    pub fn qa(&self, item: &Item, checks: &[&str], diff: &Diff) -> Brief {
        let mut brief = self.about(Role::Qa, item);
        brief.material("The checks, which pass now and which the engine runs again on your tests", &checks.join("\n"));
        let fixed =
            item.gate.ledger.all().iter().filter(|it| it.status == FindingStatus::Fixed && it.report.severity.blocks());
        brief.material("Findings that were fixed, to verify", &describe(fixed, |_| true));
        brief.material("Findings that were let through", &closed(item, 0));
        show(&mut brief, item, diff);
        retry_note(&mut brief, item);
        brief
    }

    /// `told` is what the owner wants the note to say.
    pub fn note(&self, item: &Item, told: &str, diff: &Diff) -> Brief {
        let mut brief = self.about(Role::Note, item);
        brief.material("The owner's commit messages", item.own.submission.as_ref().map_or("", |given| &given.account));
        let earlier = item.own.note.as_ref().map_or("", |(_, summary)| summary);
        brief.material("The earlier note", &format!("{earlier}\n{}", notes(&item.dev.notes)));
        brief.material("What the owner wants recorded", told);
        show(&mut brief, item, diff);
        brief
    }

    pub fn diagnose(&self, item: &Item) -> Brief {
        let mut brief = self.about(Role::Diagnose, item);
        let history = item.gate.ledger.all().iter().map(|found| {
            format!(
                "{} (round {}, {}, now {}): {}\n",
                found.id, found.round, found.report.severity, found.status, found.report.title
            )
        });
        brief.material("Every finding", &history.collect::<String>());
        brief.material("Those still open", &describe(item.gate.ledger.open(), |_| false));
        brief.material("What the gate blocks on", &item.blockers().join("\n"));
        brief.material("The developer's turns, oldest first", &item.dev.summaries.join("\n\n"));
        brief.material("Files changed", &changed_files(item));
        brief
    }

    /// What every role on an item is told: the design, the task and its criteria.
    pub fn about(&self, role: Role, item: &Item) -> Brief {
        let (mut brief, task) = (self.brief(role), &item.task);
        brief.stable("The design", task.design.as_deref().unwrap_or_default());
        if matches!(role, Role::Dev | Role::Review) {
            brief
                .stable("The product document that the task refers to", task.background.as_deref().unwrap_or_default());
        }
        let is_titled = task.body.trim_start().lines().next().is_some_and(|first| first.contains(&task.title));
        let body = without_criteria(item);
        brief.material("The task", &if is_titled { body } else { format!("{}\n\n{body}", task.title) });
        brief.material("Criteria", &item.criteria().map(|(id, text)| format!("{id}: {text}\n")).collect::<String>());
        brief.material("The owner's corrections, which amend the task", &item.dev.corrections.join("\n\n"));
        if role != Role::Predict && !item.patch.by_hand.is_empty() {
            let commits: Vec<_> = item.patch.by_hand.iter().map(|commit| commit.short()).collect();
            let words = format!("Part of this work is a person's, and not the developer's: {}.", commits.join(", "));
            brief.instruct("The owner's commits", &words);
        }

        let all = item.gate.ledger.all().iter();
        let mut list = |name: &str, values: Vec<Value>| brief.lists.insert(name.into(), values.into());
        list("criteria", item.criteria().map(|(id, text)| json!({"id": id, "text": text})).collect());
        // Findings quote the code, which predictions must be made without.
        if role != Role::Predict {
            list("findings", item.gate.ledger.open().map(listed_finding).collect());
            list(
                "closed",
                all.filter(|found| !found.is_open())
                    .map(|found| json!({"id": found.id, "title": found.report.title}))
                    .collect(),
            );
            list(
                "predictions",
                item.numbered_predictions().map(|(id, foreseen)| json!({"id": id, "text": foreseen.text})).collect(),
            );
        }
        brief
    }
}

fn duty_words(item: &Item, duty: Duty) -> String {
    let phases = &item.task.phases;
    match (duty, phases.get(item.dev.phases_built)) {
        (Duty::Implement, Some(phase)) => format!(
            "The design is built in {} phases, and this turn is phase {}. Build only this part, and leave the checks passing: {}.",
            phases.len(),
            item.dev.phases_built + 1,
            one_line(phase)
        ),
        (Duty::Implement, None) => "Do the task.".into(),
        (Duty::Resolve, _) => {
            "Other work has landed, and yours conflicts with it. In the markers, the first side is what landed \
            and the second is yours. Resolve each file so that both changes keep their intent, and leave no marker."
                .into()
        }
        (Duty::Repair, _) => {
            "The failure above happened on a clean copy of your work, which may by now include other changes that \
            have landed. Reproduce it and fix its cause."
                .into()
        }
        (Duty::Fix, _) if item.gate.qa.tests.is_some() => {
            "Answer every open finding and meet every criterion. QA's failing test is in \
            your worktree. If the test is what is wrong, dispute its finding and leave it as it is."
                .into()
        }
        (Duty::Fix, _) => {
            "Answer every open finding and meet every criterion. Critical and important findings block the merge; \
            fix a lesser one when that is small and safe."
                .into()
        }
        (Duty::Reword, _) => {
            "The change is approved. Edit nothing, and answer with a `message` that the hook accepts.".into()
        }
        (Duty::Polish, _) => {
            "The change is approved but for these small findings. Fix each, and touch nothing else.".into()
        }
    }
}

fn show_failure<'a>(brief: &'a mut Brief, heading: &str, item: &Item) -> &'a mut Brief {
    let failed = item.checks.result.iter().flat_map(|result| &result.failed_tests);
    let tests: String = failed.map(|test| format!("{}\n{}\n\n", test.id, test.message.trim_end())).collect();
    let room = if tests.is_empty() { OUTPUT_BYTES } else { OUTPUT_AFTER_TESTS_BYTES };
    let output = item.check_failure().map_or("", |failure| tail(&failure.message, room));
    brief.material("The tests that fail", head(&tests, OUTPUT_BYTES)).material(heading, output)
}

fn retry_note(brief: &mut Brief, item: &Item) {
    if let Some((_, failure)) = item.counters.stumble.as_ref().filter(|(role, _)| *role == brief.role) {
        brief.material("Why your last attempt at this turn did not count", &failure.to_string());
    }
}

fn show(brief: &mut Brief, item: &Item, diff: &Diff) {
    if diff.since_last_review {
        let files = item.patch.head.iter().flat_map(|head| &head.measure.files);
        let others: Vec<_> = files.filter(|file| !diff.text.contains(&format!(" b/{file}\n"))).cloned().collect();
        brief.material("Other files that the change touches", &listed(&others));
        match diff.text.is_empty() && diff.left_out.is_empty() {
            true => brief.instruct("The diff", "No file has changed since the last review."),
            false if diff.text.contains("\n-<<<<<<< ") => brief.material(
                "How a conflict was resolved, after a review of the rest. The first side had landed; both must keep their intent",
                &diff.text,
            ),
            false => brief.material("The diff since the last review, which covered the rest", &diff.text),
        };
    } else {
        brief.material("The diff", &diff.text);
    }
    brief.material(
        "Changed files that this brief leaves out of the diff, as too long or binary; read them yourself",
        &listed(&diff.left_out),
    );
    if let Some(whole) = &diff.whole {
        brief.instruct("The whole diff", &format!("It is in {}", whole.display()));
    }
}

fn listed_finding(found: &Finding) -> Value {
    let Finding { id, report, disposition, .. } = found;
    let mut listed = json!({"id": id, "severity": report.severity, "title": report.title, "disposition": disposition});
    if let Some(repro) = &report.repro {
        listed["repro"] = json!(repro);
    }
    listed
}

/// A finding that `is_brief` goes without its quote and its proposed fix, both of which the diff has overtaken.
pub(super) fn describe<'a>(
    findings: impl IntoIterator<Item = &'a Finding>,
    is_brief: impl Fn(&Finding) -> bool,
) -> String {
    let mut text = String::new();
    for found in findings {
        let report = &found.report;
        let disposition = found.disposition.as_ref().map(|said| {
            let parts = [Some(said.action.to_string()), said.reason.clone(), said.detail.clone()];
            parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
        });
        let ruling = found.ruling.map(|ruling| match &found.why {
            Some(why) => format!("{ruling}: {why}"),
            None => ruling.to_string(),
        });
        let details = [
            ("quote", &report.quote),
            ("fix", &report.fix),
            ("repro", &report.repro),
            ("last ruling", &ruling),
            ("developer", &disposition),
        ];
        let details = details
            .iter()
            .skip(if is_brief(found) { 2 } else { 0 })
            .filter_map(|(label, value)| Some(format!("  {label}: {}\n", value.as_ref()?.trim_end())));
        text += &format!("{}\n  {}\n", headline(found), indented(&report.problem));
        text.extend(details);
    }
    text
}

/// So that a later line is not taken for the start of another finding.
fn indented(text: &str) -> String {
    text.lines().filter(|line| !line.trim().is_empty()).collect::<Vec<_>>().join("\n  ")
}

fn headline(found: &Finding) -> String {
    let report = &found.report;
    let line = report.line.map(|line| format!(":{line}")).unwrap_or_default();
    let place = report.file.as_ref().map(|file| format!(" {file}{line}")).unwrap_or_default();
    let mark = match found.source {
        Source::Integrity | Source::Secret => ", from the engine",
        _ if found.unverified => ", unverified",
        _ => "",
    };
    format!("{} ({}{mark}){place}: {}", found.id, report.severity, report.title)
}

/// Every finding that was let through, so that it is not raised again, and the latest `fixes` of the rest.
fn closed(item: &Item, fixes: usize) -> String {
    let closed = item.gate.ledger.all().iter().rev().filter(|found| !found.is_open());
    let (fixed, excused): (Vec<_>, Vec<_>) = closed.partition(|found| found.status == FindingStatus::Fixed);
    let shown = excused.into_iter().chain(fixed.into_iter().take(fixes));
    shown
        .map(|found| {
            format!("{} {}: {}\n", found.id, found.status, shortened(&one_line(&found.report.title), TITLE_BYTES))
        })
        .collect()
}

/// The first and the latest of the summaries that say what was built, up to `bytes` of each.
pub(super) fn account(item: &Item, bytes: usize) -> String {
    let mut built: Vec<_> = item.dev.first_finished.iter().chain(&item.dev.last_finished).collect();
    built.dedup();
    // Such as the evidence that there was nothing to do, or a person's account of their own work.
    if built.is_empty() {
        built.extend(item.dev.summaries.last());
    }
    built.iter().map(|summary| head(summary, bytes)).collect::<Vec<_>>().join("\n\n")
}

/// The task's text, less the list items that the brief gives again as criteria.
fn without_criteria(item: &Item) -> String {
    let is_criterion = |line: &str| {
        let text = line.trim_start_matches(['-', '*']).trim_start().trim_start_matches("[ ]").trim();
        line.starts_with(['-', '*']) && item.task.criteria.iter().any(|criterion| criterion == text)
    };
    let lines: Vec<_> = item.task.body.split('\n').collect();
    // What is indented under an item needs it as its heading.
    let is_repeated =
        |at: usize| is_criterion(lines[at]) && !lines.get(at + 1).is_some_and(|next| next.starts_with([' ', '\t']));
    let kept = (0..lines.len()).filter_map(|at| match is_repeated(at) {
        true if at > 0 && is_repeated(at - 1) => None,
        true => Some("(See the criteria below.)"),
        false => Some(lines[at]),
    });
    kept.collect::<Vec<_>>().join("\n")
}

/// What has changed since dev's last turn, beyond its duty.
fn news_for_dev(item: &Item) -> String {
    let mut news = String::new();
    if item.identity.is_rebuilt && item.dev.summaries.is_empty() {
        news += " An earlier version of this task landed and was reverted, so build it afresh.";
    }
    news += &match item.dev.corrections.len() - item.dev.corrections_taken {
        _ if item.dev.summaries.is_empty() && item.dev.corrections_taken == 0 && !item.dev.draft => String::new(),
        0 => String::new(),
        1 => " The owner's last correction is new since your last turn: act on it first.".into(),
        new => format!(" The owner's last {new} corrections are new since your last turn: act on them first."),
    };
    news
}

pub(super) fn notes(notes: &Notes) -> String {
    let sections = notes.sections().into_iter();
    sections.flat_map(|(heading, entries)| entries.iter().map(move |entry| format!("{heading}: {entry}\n"))).collect()
}

pub(super) fn changed_files(item: &Item) -> String {
    item.patch.head.as_ref().map(|head| listed(&head.measure.files)).unwrap_or_default()
}

fn listed(files: &[String]) -> String {
    match files.split_at_checked(FILES_SHOWN) {
        Some((shown, rest)) if !rest.is_empty() => format!("{}\nand {} more", shown.join("\n"), rest.len()),
        _ => files.join("\n"),
    }
}
