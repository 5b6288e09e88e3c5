//! Puts a turn to its agent, which is paid for once however often the engine is killed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use shipwheel_agents::pictures::attachments;
use shipwheel_agents::{Agent, Host, Outcome, Reply, Resumption, Turn};
use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::job::{TurnJob, TurnOutcome, Workspace};
use shipwheel_core::role::Role;
use shipwheel_core::text::fingerprint;
use shipwheel_core::usage::Usage;

use crate::exec::execute::Control;
use crate::exec::receipt::{self, Receipt, ReceiptSlot, ReceiptedTurn};
use crate::project::{Project, agents};
use crate::system::error::is_exhaustion;
use crate::system::{disk, failpoint};
use crate::{Error, Result};

const RESUMED: &str = "An earlier attempt at this turn was cut short. The worktree holds edits that no finished turn \
                       accounts for: check them and carry on from there.";

pub struct Asker<'a> {
    pub project: &'a Project,
    pub host: Arc<Host>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Attempt {
    Reading,
    /// The worktree is new, so an earlier attempt's answer would speak of edits that are gone.
    Fresh,
    Resumed,
}

impl Asker<'_> {
    /// The reply is kept in a receipt until the journal has it. An earlier attempt's is taken instead of asking again.
    pub fn ask(&self, job: &TurnJob, cwd: &Path, attempt: Attempt, control: Control) -> Result<TurnOutcome> {
        let agent = agents::named(self.project, job.brief.role, &job.agent)?;
        let place = self.receipt(job);
        let Receipt { reply, at, .. } = match Receipt::read(&place)? {
            Some(kept) if attempt != Attempt::Fresh && kept.answers(&job.question) => kept,
            kept => self.ask_afresh(job, &agent, cwd, attempt, control, &place, kept)?,
        };
        Ok(TurnOutcome {
            took_ms: reply.took_ms,
            answered_at: at,
            receipt: job.receipt.as_ref().map(|name| format!("{name}@{at}")),
            reply: match reply.outcome {
                Outcome::Answer(answer) => Some(Ok(answer)),
                Outcome::Failed(failure) => Some(Err(failure)),
                Outcome::OverBudget if job.brief.role == Role::Retro && job.receipt.is_none() => {
                    Some(Err(Failure::new(FailureClass::Unknown, "the budget ran out")))
                }
                Outcome::OverBudget | Outcome::Cancelled => None,
            },
            refused: reply.refused,
            obstacles: reply.obstacles,
            ..TurnOutcome::unanswered(job, agents::name_of(&agent), reply.usage)
        })
    }

    pub fn transcript(&self, job: &TurnJob) -> PathBuf {
        self.project.transcripts_dir(&job.key).join(job.transcript())
    }

    pub fn receipt(&self, job: &TurnJob) -> PathBuf {
        match &job.receipt {
            Some(name) => self.project.receipt(name),
            None => self.transcript(job).with_extension(receipt::EXTENSION),
        }
    }

    /// Leaves a receipt at `place`. Its cost includes that of the attempts which came to nothing and left `kept`.
    #[expect(clippy::too_many_arguments, reason = "it is the second half of `ask`")]
    fn ask_afresh(
        &self,
        job: &TurnJob,
        agent: &Agent,
        cwd: &Path,
        attempt: Attempt,
        control: Control,
        place: &Path,
        kept: Option<Receipt>,
    ) -> Result<Receipt> {
        // A turn's number goes up when its cost is journaled, so a receipt with this number has not been.
        let kept = kept.filter(|kept| job.receipt.is_none() || kept.is_interim);
        let unpaid = kept.map(|kept| kept.reply.usage).unwrap_or_default();
        let receipted = ReceiptedTurn {
            role: job.brief.role,
            agent: agents::name_of(agent),
            number: job.number,
            prompt_version: job.brief.version.clone(),
        };
        if control.cancel.is_cancelled() {
            return Ok(Receipt::new(&receipted, None, Reply::new(Outcome::Cancelled, unpaid)));
        }
        let slot = ReceiptSlot::open(place)?;
        let on_progress = |mut usage: Usage| {
            usage += unpaid;
            // It matters only after a kill, and a full disk is noticed when the turn ends.
            let _ = slot.write(&Receipt::interim(&receipted, Reply::new(Outcome::Cancelled, usage)));
        };
        self.host.probe_agent(agent).map_err(|cause| Error::refused(&cause, cause.hint()))?;
        let folder = self.project.transcripts_dir(&job.key);
        crate::system::files::create_folder(&folder)?;
        let require_room = || [cwd, &folder].into_iter().try_for_each(|folder| disk::require_room(folder, ""));
        require_room()?;
        let (limits, redactor) = (&self.project.config.limits, self.host.redactor());
        let mut brief = job.brief.clone();
        brief.lists.values_mut().for_each(|list| redactor.redact_json(list));
        if attempt == Attempt::Resumed {
            brief.instruct("Before you start", RESUMED);
        }
        let given = job.handouts.iter().map(|(path, _)| path.clone()).chain(attachments(&brief.lists));
        let readable: BTreeSet<_> = given.filter_map(|path| Some(path.parent()?.to_owned())).collect();
        let task = resumable_task(job);
        let turn = Turn {
            role: brief.role,
            model: agent.model_for(brief.role),
            item: job.id.as_str(),
            round: job.round,
            cwd,
            system: &redactor.redact(&brief.system),
            prompt: &redactor.redact(&brief.prompt),
            schema: &job.schema,
            lists: &brief.lists,
            readable: &Vec::from_iter(readable),
            transcript: &self.transcript(job),
            timeout: limits.agent_timeout,
            idle_timeout: limits.idle_timeout,
            budget_usd: Some(job.budget_usd - unpaid.charged_usd()),
            cancel: control.cancel,
            on_activity: control.on_activity,
            on_progress: &on_progress,
            resumption: Resumption {
                name: &conversation_name(job),
                attempt: &job.question,
                is_fresh: attempt == Attempt::Fresh,
                task: task.as_deref(),
            },
        };
        failpoint::around("agent", || {
            let mut reply = self.host.ask(agent, &turn);
            reply.usage += unpaid;
            if matches!(reply.outcome, Outcome::OverBudget) {
                // Were less than the budget charged, the same turn would be started again without end.
                reply.usage.cost_usd += (job.budget_usd + 1e-6 - reply.usage.charged_usd()).max(0.0);
            }
            // On a machine that has run out of something, edits may be cut short and a failure is not the agent's.
            let is_sound = require_room().and_then(|()| match &reply.outcome {
                Outcome::Failed(failure) if is_exhaustion(&failure.message) => {
                    Err(Error::Exhausted(failure.message.clone()))
                }
                _ => Ok(()),
            });
            let receipt = Receipt::new(&receipted, is_sound.is_ok().then_some(&job.question), reply);
            is_sound.and(slot.write(&receipt)).map(|()| receipt)
        })
    }
}

/// Several reviewers work on an item at once. In any other role, a turn takes the place of the last.
fn conversation_name(job: &TurnJob) -> String {
    match (&job.receipt, job.brief.role) {
        (Some(receipt), _) => receipt.clone(),
        (None, Role::Review) => format!("{} review {}", job.key, job.agent),
        (None, role) => format!("{} {role}", job.key),
    }
}

/// What must stay the same for a turn to go on with the conversation of one that was stopped.
fn resumable_task(job: &TurnJob) -> Option<String> {
    let subject = match &job.workspace {
        // Its edits so far are committed, so the commit and the brief both change.
        Workspace::Develop(work) => work.asked.clone(),
        // The tests of a turn that gave no verdict are thrown away.
        Workspace::Test { .. } => return None,
        Workspace::Read { commit, .. } | Workspace::Review { commit, .. } => format!("{commit} {}", job.brief.prompt),
        Workspace::Empty => job.brief.prompt.clone(),
    };
    Some(fingerprint(format!("{} {} {subject}", job.agent, job.round)))
}
