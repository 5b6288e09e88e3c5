//! A set-up copy of an item's work, for a person to run it or to change it. Their edits become a commit of theirs on
//! the item's branch, which goes through the gate like any other.

use std::path::Path;

use serde_json::json;
use shipwheel_agents::brief::Prompts;
use shipwheel_agents::{Backend, Cancel};
use shipwheel_core::conclude;
use shipwheel_core::events::{Event, Head, QuestionKind, Step};
use shipwheel_core::ids::Oid;
use shipwheel_core::item::Item;
use shipwheel_core::job::{ItemRef, JobOutcome};
use shipwheel_core::order::Order;
use shipwheel_core::role::Role;
use shipwheel_core::rules::Rules;
use shipwheel_core::task::TaskKind;
use shipwheel_core::text::{head, one_line};

use crate::commands::resume;
use crate::exec::{Executor, Site, VISIT, Visit};
use crate::project::{Project, agents};
use crate::system::lock;
use crate::{Error, Result};

/// One argument may hold 128 kB, and quoting can double the text.
const BRIEF_BYTES: usize = 60_000;

/// `visit` is called with the copy's folder, and `remark` with what the person should know.
pub fn try_out<T>(
    project: &Project,
    item: &Item,
    message: Option<&str>,
    remark: &dyn Fn(&str),
    visit: impl FnOnce(&Path) -> Result<T>,
) -> Result<T> {
    let (id, repo) = (&item.task.id, &project.repo);
    let head = match &item.patch.head {
        _ if item.has_shipped() => Err(("has shipped", "try it in your checkout".into())),
        _ if item.identity.is_reverted => Err(("was reverted", format!("`shipwheel retry {id}` builds it again"))),
        _ if item.task.kind == TaskKind::Idea => Err(("is still being planned", how_to_build(item))),
        _ if !item.has_dev() => Err(("is no agent's work", format!("see `shipwheel diff {id}`"))),
        None => Err(("has no work yet", how_to_build(item))),
        Some(head) => Ok(head),
    };
    let head = head.map_err(|(problem, hint): (_, String)| Error::refused(format!("item {id} {problem}"), hint))?;
    let (pools, _lock) = lock::free_pools(&project.journal_dir(), "try", "agent")?;
    let is_unfinished = &|turn: &str| turn.starts_with(VISIT);
    let mut executor =
        Executor::open(project, Site { repo: repo.clone(), pools: &pools, base: project.base()?.0, is_unfinished })?;

    // The run that held these knew its backlog, which this command does not.
    executor.patches.hold.extend(head.measure.held.iter().map(|path| globset::escape(path)));

    let branch_was = repo.tip(&item.branch())?;
    let start = repo.unknown_tip(&ItemRef::of(item))?.unwrap_or_else(|| head.commit.clone());
    let start = Head { tree: repo.tree_of(&start)?, commit: start, ..head.clone() };
    let artifacts = project.journal_to_read()?.into_state().artifacts;
    let copy = Visit::begin(&executor, &start.commit, &artifacts, &Cancel::default())?;
    copy.setup_failure.iter().for_each(|failure| remark(&format!("warning: setup failed: {}", failure.ending())));
    let outcome = visit(copy.path())?;

    let (tree, left_out) = copy.collect(&start)?;
    if tree != start.tree {
        let subject = message.map_or_else(|| format!("Adjust \"{}\"", one_line(&item.task.title)), String::from);
        let commit =
            repo.git.call(["commit-tree", tree.as_str(), "-p", start.commit.as_str(), "-m", &subject]).oid()?;
        let files = repo.changed_paths(&start.commit, &commit)?.join(", ");
        let fate = hand_in(project, &executor, item, &commit, branch_was.as_ref())?;
        remark(&format!("Your edits to {files} are your commit {}, {fate}.", commit.short()));
    }
    if !left_out.is_empty() {
        remark(&format!("Not kept, since git ignores them: {}", left_out.join(", ")));
    }
    copy.end().map(|()| outcome)
}

fn how_to_build(item: &Item) -> String {
    let (command, id) = (resume::command(item).unwrap_or_default(), resume::argument(item.task.id.as_str()));
    match item.task.kind {
        TaskKind::Idea => format!("carry on with `{command}`"),
        TaskKind::Issue => format!("`{command} {id} --hold` builds it and waits for you"),
        _ => format!("`{command} --hold` builds it and waits for you"),
    }
}

/// Says where the commit has gone.
fn hand_in(
    project: &Project,
    executor: &Executor,
    seen: &Item,
    commit: &Oid,
    branch_was: Option<&Oid>,
) -> Result<String> {
    let (repo, branch) = (&project.repo, seen.branch());
    let set = |branch: &str| repo.git.call(["update-ref", &format!("refs/heads/{branch}"), commit.as_str()]).run();
    project.journal()?.write(|writer| {
        let item = writer.state().item(&seen.key).filter(|item| !item.is_done()).cloned();
        let is_as_it_was = repo.tip(&branch)?.as_ref() == branch_was && repo.checkout_of(&branch)?.is_none();
        let Some(item) = item.filter(|_| is_as_it_was) else {
            let aside = format!("{branch}-{}", commit.short());
            set(&aside)?;
            return Ok(format!("on the branch {aside}, since {branch} has moved on or is checked out"));
        };
        set(&branch)?;
        // A step that is under way is left to end, and the item's next one finds the commit.
        if let Some(work) =
            executor.patches.committed_by_hand(&ItemRef::of(&item))?.filter(|_| item.progress.running.is_empty())
        {
            let (order, outcome) = (Order::Step(item.key.clone(), Step::Stage), JobOutcome::CommittedByHand(work));
            writer.append(conclude::outcome(writer.state(), writer.run(), &Rules::default(), &order, outcome))?;
            let is_held = item.progress.question.as_ref().is_some_and(|asked| asked.kind == QuestionKind::Hold);
            writer.append(is_held.then(|| (Some(item.key.clone()), Event::QuestionDropped)))?;
        }
        Ok(format!("on {branch}. It goes through the gate with the rest"))
    })
}

/// The command that opens the dev agent for a person, with their own settings and what is known of the item. The copy's
/// own agent settings are a model's work that nobody has approved, so they are left unread.
pub fn chat_command(project: &Project, item: &Item, standing: &str, folder: &Path) -> Result<Vec<String>> {
    let agent = agents::playing(project, Role::Dev)?.remove(0);
    let brief = project.redactor().redact(&Prompts::load(&project.repo.checkout)?.chat(item, standing));
    let brief = head(&brief, BRIEF_BYTES);
    let mut argv = match agent.backend {
        Backend::Claude { provider: None } => {
            vec!["claude".into(), "--setting-sources=user".into(), format!("--append-system-prompt={brief}")]
        }
        Backend::Codex => vec![
            "codex".into(),
            format!("--config=developer_instructions={}", json!(brief)),
            format!("--config=projects={{{}={{trust_level=\"untrusted\"}}}}", json!(folder.to_string_lossy())),
        ],
        _ => {
            let hint = format!("open it yourself in the shell of `shipwheel try {}`", item.task.id);
            return Err(Error::refused(format!("dev is {}, and only claude and codex can chat", agent.name), hint));
        }
    };
    argv.extend(agent.model.map(|model| format!("--model={model}")));
    Ok(argv)
}
