//! One stage alone, on changes that a person made.

mod checkout;
mod intake;
mod intent;
pub(crate) mod keep;
mod lineage;
mod proposal;
mod scope;

pub use self::scope::Scope;

use std::path::PathBuf;
use std::sync::Arc;

use shipwheel_agents::Cancel;
use shipwheel_agents::brief::{DIFF_BYTES, Diff};
use shipwheel_core::events::{Event, Outcome, OwnCommand};
use shipwheel_core::ids::ItemId;
use shipwheel_core::item::Item;
use shipwheel_core::plan::Plan;
use shipwheel_core::role::Role;
use shipwheel_core::rules::RedBase;
use shipwheel_core::state::State;
use shipwheel_core::status::{self, Row};
use shipwheel_core::task::Task;
use shipwheel_core::verdict::NoteVerdict;

use crate::backlog::Backlog;
use crate::commands::own::intake::{Handover, Intake};
use crate::documents::counted;
use crate::exec::Connect;
use crate::project::Project;
use crate::project::forge::{Forge, Waiter};
use crate::project::rules::{Options, rules};
use crate::run::consult::{Consultant, Request};
use crate::run::observer::Observer;
use crate::system::files;
use crate::{Error, Result, run};

/// Where a person's work stands after a command.
pub struct Report {
    pub id: ItemId,
    pub branch: String,
    pub base: String,
    /// `None` when there are no changes.
    pub work: Option<(Row, Arc<Item>)>,
    /// Files whose edits were left out, because only commits were asked for.
    pub uncommitted: Vec<String>,
    /// The file with QA's tests.
    pub patch: Option<PathBuf>,
    /// The issue that landing shipped.
    pub shipped_issue: Option<ItemId>,
}

impl Report {
    fn new(state: &State, handover: Handover) -> Self {
        let Handover { at, key, uncommitted, .. } = handover;
        let work = key.and_then(|key| {
            let item = state.item(&key)?;
            Some((status::rows(state, &Plan::new(&[(item, true)])).pop()?, item.clone()))
        });
        let id = intent::id(&at.branch);
        Self { id, branch: at.branch, base: at.base, work, uncommitted, patch: None, shipped_issue: None }
    }
}

pub fn review(project: &Project, scope: &Scope, observer: &dyn Observer, interrupt: &Cancel) -> Result<Report> {
    judge(project, OwnCommand::Review, &[Role::Predict, Role::Review], scope, observer, interrupt)
}

pub fn qa(project: &Project, scope: &Scope, observer: &dyn Observer, interrupt: &Cancel) -> Result<Report> {
    let mut report = judge(project, OwnCommand::Qa, &[Role::Qa], scope, observer, interrupt)?;
    if let Some((_, item)) = &report.work
        && let Some((before, after)) = item.own.offer.as_ref().filter(|_| item.gate.qa.done)
    {
        let diff = ["diff-tree", "-p", "--binary", before.commit.as_str(), after.commit.as_str()];
        let path = keep::folder(project, item).join("qa.patch");
        files::replace(&path, project.repo.git.call(diff).bytes()?)?;
        report.patch = Some(path);
    }
    Ok(report)
}

fn judge(
    project: &Project,
    command: OwnCommand,
    roles: &[Role],
    scope: &Scope,
    observer: &dyn Observer,
    interrupt: &Cancel,
) -> Result<Report> {
    let lock = keep::lock(project)?;
    learn_issue(project, scope, observer, interrupt)?;
    let mut intake = Intake::open(project, &lock)?;
    let handover = intake.examine(command, scope)?;
    let options = Options { red_base: RedBase::Ignore, ..Options::default() };
    let rules = rules(project, &options, if handover.key.is_some() { roles } else { &[] })?;
    intake.hand_in(&handover)?;
    if let Some(key) = &handover.key {
        observer.remark(&introduction(intake.journal.state(), &handover));
        intake.judge(key, rules, observer, interrupt)?;
        intake.keep(&handover)?;
    }
    Ok(Report::new(intake.journal.state(), handover))
}

/// Only `--issue` makes a stage other than `land` ask the forge anything.
fn learn_issue(project: &Project, scope: &Scope, observer: &dyn Observer, interrupt: &Cancel) -> Result<()> {
    let Some(id) = scope.issue.as_ref().filter(|id| id.as_str().parse::<u64>().is_ok()) else { return Ok(()) };
    let forge = project.connect(Waiter { cancel: interrupt, remark: &|text| observer.remark(text) })?;
    forge.map_or(Ok(()), |forge| proposal::learn_issue(project, forge, id))
}

/// Says which changes were picked, as much of that was inferred.
fn introduction(state: &State, Handover { at, key, .. }: &Handover) -> String {
    let submission = key.as_ref().and_then(|key| state.item(key)?.own.submission.as_ref());
    let files = submission.map_or(0, |given| given.head.measure.files.len());
    let issue = submission.and_then(|given| given.issue.as_ref()).map(|id| format!(", for issue {id}"));
    let against = match at.is_partial || at.base == at.branch {
        true => format!("commit {}", at.fork.short()),
        false => at.base.clone(),
    };
    format!("{}: {} changed against {against}{}", at.branch, counted(files, "file"), issue.unwrap_or_default())
}

/// Records what the change does and why, for the commit that lands. `told` is what the person wants it to say.
pub fn note(
    project: &Project,
    scope: &Scope,
    told: &str,
    observer: &dyn Observer,
    interrupt: &Cancel,
) -> Result<Report> {
    let lock = keep::lock(project)?;
    learn_issue(project, scope, observer, interrupt)?;
    let mut intake = Intake::open(project, &lock)?;
    let handover = intake.examine(OwnCommand::Note, scope)?;
    intake.hand_in(&handover)?;
    if let Some(item) = handover.key.as_ref().and_then(|key| intake.journal.state().item(key)).cloned()
        && let Some(head) = &item.patch.head
        && (!told.trim().is_empty() || item.own.note.as_ref().is_none_or(|(tree, _)| *tree != head.tree))
    {
        observer.remark(&introduction(intake.journal.state(), &handover));
        let consultant = Consultant::new(project, observer, interrupt)?;
        let diff = Diff::abridged(&project.repo.diff(&head.fork, &head.commit)?, DIFF_BYTES);
        let brief = consultant.prompts.note(&item, told, &diff);
        let request = Request { commit: Some(&head.commit), ..Request::new(brief, Some(&item.key)) };
        let noted = consultant.ask(&request, |NoteVerdict { summary, notes }| match summary.trim().is_empty() {
            true => Err("`summary` is empty".into()),
            false => Ok(Event::Noted { summary, notes }),
        })?;
        intake.journal.append([(Some(item.key.clone()), noted)])?;
    }
    Ok(Report::new(intake.journal.state(), handover))
}

/// Puts the person's commits through the engine's queue, if the gate has passed that very patch.
/// `confirm` is asked before anything is changed on a forge.
pub fn land(
    project: &mut Project,
    scope: &Scope,
    confirm: &dyn Fn(&Forge) -> Result<()>,
    connect: Connect,
    observer: &dyn Observer,
    interrupt: &Cancel,
) -> Result<Report> {
    let lock = keep::lock(project)?;
    project.connect(Waiter { cancel: interrupt, remark: &|text| observer.remark(text) })?;
    learn_issue(project, scope, observer, interrupt)?;
    if let Some(forge) = project.landing_forge()
        && let Some(item) = proposal::unsettled(project, forge)?
    {
        confirm(forge)?;
        let base = item.own.submission.as_ref().map_or(&forge.base, |given| &given.base).clone();
        let at = checkout::Position::find(project, Some(&base), None)?;
        let handover = Handover { at, key: Some(item.key.clone()), entries: Vec::new(), uncommitted: Vec::new() };
        return queue(project, handover, &item.task, None, connect, observer, interrupt);
    }
    let mut intake = Intake::open(project, &lock)?;
    let handover = intake.examine(OwnCommand::Land, scope)?;
    if let (true, Some(name)) = (handover.at.is_partial, &scope.base) {
        return Err(Error::refused(format!("`{name}` is not a branch"), "name the branch to land on, such as main"));
    }
    let foreseen = intake.foresee(&handover);
    // A refusal records nothing, so the ledger stays with what was reviewed.
    let passed = handover.key.as_ref().and_then(|key| foreseen.item(key)).filter(|item| item.obstacle().is_none());
    let Some(item) = passed else { return Ok(Report::new(&foreseen, handover)) };
    let reviewed_for = item.own.submission.as_ref().and_then(|given| given.issue.as_ref());
    let issue = scope.issue.as_ref().or(reviewed_for).and_then(|id| intent::issue(project, id).ok());
    if let Some(issue) = issue.as_ref().filter(|issue| Some(&issue.task.id) != reviewed_for) {
        observer
            .remark(&format!("the review was not made against issue {}, so this ships it on your word", issue.task.id));
    }
    if let Some(forge) = project.landing_forge() {
        proposal::require_topic_branch(project, forge)?;
        confirm(forge)?;
    }
    intake.hand_in(&handover)?;
    drop(intake);
    queue(project, handover, &item.task, issue, connect, observer, interrupt)
}

fn queue(
    project: &mut Project,
    handover: Handover,
    task: &Task,
    issue: Option<Arc<Item>>,
    connect: Connect,
    observer: &dyn Observer,
    interrupt: &Cancel,
) -> Result<Report> {
    project.land_on(&handover.at.base);
    // Their change may be the very fix for a red base. What lands has to be green all the same.
    let options = Options { red_base: RedBase::Ignore, ..Options::default() };
    let ending = run::run(project, &Backlog::new(vec![task.clone()]), &options, connect, observer, interrupt)?;
    let mut report = Report::new(&ending.survey.state, handover);
    let landed = report.work.as_ref().map(|(_, item)| item.clone());
    match (landed.as_ref().and_then(|item| item.outcome.clone()), issue) {
        (None, _) if ending.interrupted => return Err(Error::Interrupted),
        (Some(outcome @ Outcome::Shipped { .. }), Some(issue)) => {
            let events = [Event::Planned { task: issue.task.clone() }, Event::Ended { outcome }];
            project.journal()?.append(events.map(|event| (Some(issue.key.clone()), event)))?;
            report.shipped_issue = Some(issue.task.id.clone());
        }
        _ => {}
    }
    if let Some(item) = landed {
        keep::save(project, &item)?;
    }
    Ok(report)
}
