//! One turn of one agent, paid for once however often the engine is killed.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::Value;
use shipwheel_agents::brief::Brief;
use shipwheel_agents::{Agent, Cancel, Host, Outcome, Reply, Turn};
use shipwheel_core::event::Event;
use shipwheel_core::failure::Failure;
use shipwheel_core::ids::ItemKey;
use shipwheel_core::item::Item;
use shipwheel_core::role::Role;
use shipwheel_core::text::{fingerprint, slug};
use shipwheel_core::usage::Usage;
use shipwheel_core::verdict;

use super::receipt::Receipt;
use crate::error::{At, Result};
use crate::project::Project;
use crate::worktree::Worktree;
use crate::{disk, failpoint};

/// One agent about to take its next turn on an item.
pub struct Call<'a> {
    pub project: &'a Project,
    pub host: &'a Host,
    pub agent: &'a Agent,
    pub role: Role,
    pub item: &'a Item,
    /// Folders beyond its own that it may read.
    pub readable: Vec<PathBuf>,
    pub budget_usd: f64,
    pub cancel: &'a Cancel,
    pub on_activity: &'a (dyn Fn(&str) + Sync),
}

pub fn transcripts_dir(project: &Project, key: &ItemKey) -> PathBuf {
    project.journal_dir().join("transcripts").join(format!(
        "{}-{}",
        slug(key.as_str()),
        &fingerprint(key.as_str())[..4]
    ))
}

/// The file name of the transcript of an agent's `number`th turn in a role, counted from 1.
fn transcript_name(role: Role, agent: &str, number: u32) -> String {
    format!("{role}-{number}-{}.jsonl", slug(agent))
}

/// The verdict of a role that may only read. It does not count if the role changed its worktree.
pub(crate) fn readers_verdict<V: DeserializeOwned>(answer: Value, worktree: &Worktree) -> Result<Result<V, Failure>> {
    let paths: Vec<_> = worktree.edits()?.iter().map(|edit| edit.path.display().to_string()).collect();
    if paths.is_empty() {
        return Ok(verdict::parse(answer));
    }
    let why = format!("this role may only read, and it changed {}; that was thrown away", paths.join(", "));
    Ok(Err(Failure::bad_verdict(why)))
}

impl Call<'_> {
    fn transcript(&self) -> PathBuf {
        let taken = self.item.turns.get(&(self.role, self.agent.name.clone())).copied().unwrap_or(0);
        transcripts_dir(self.project, &self.item.key).join(transcript_name(self.role, &self.agent.name, taken + 1))
    }

    /// The same for every attempt at this turn, and for no other.
    pub fn id(&self) -> String {
        let commit = self.item.head.as_ref().map_or("", |head| head.commit.as_str());
        format!("{} {} {commit}", self.item.key, self.transcript().file_name().unwrap_or_default().display())
    }

    /// The reply is kept in a receipt until the journal has it. With `may_reuse`, an earlier attempt's receipt is
    /// taken instead of asking again.
    pub fn ask(&self, brief: &Brief, schema: &Value, cwd: &Path, may_reuse: bool) -> Result<Reply> {
        let place = self.transcript().with_extension("receipt");
        let question = fingerprint(format!("{} {:?} {:?}", self.id(), self.item.task, self.item.dev.corrections));
        // The turn's number goes up when its cost is journaled, so a receipt with this number has not been counted.
        let unpaid = match Receipt::read(&place)? {
            Some(kept) if may_reuse && kept.answers(&question) => return Ok(kept.reply),
            kept => kept.map(|kept| kept.reply.usage).unwrap_or_default(),
        };
        self.ask_afresh(brief, schema, cwd, (&place, &question), unpaid).map(|receipt| receipt.reply)
    }

    /// Leaves a receipt for `question` at `place`. Its cost includes `unpaid`, that of attempts which came to nothing.
    pub(crate) fn ask_afresh(
        &self,
        brief: &Brief,
        schema: &Value,
        cwd: &Path,
        (place, question): (&Path, &str),
        unpaid: Usage,
    ) -> Result<Receipt> {
        if self.cancel.is_cancelled() {
            return Ok(Receipt::new(
                None,
                Reply { outcome: Outcome::Cancelled, usage: unpaid, took_ms: 0, refused: Vec::new() },
            ));
        }
        let (folder, transcript) = (transcripts_dir(self.project, &self.item.key), self.transcript());
        std::fs::create_dir_all(&folder).at(&folder)?;
        let require_room = || [cwd, &folder].into_iter().try_for_each(|folder| disk::require_room(folder, ""));
        require_room()?;
        let (limits, redactor) = (&self.project.config.limits, self.host.redactor());
        let mut lists = brief.lists.clone();
        lists.values_mut().for_each(|list| redactor.redact_json(list));
        let turn = Turn {
            role: self.role,
            item: self.item.task.id.as_str(),
            round: self.item.round,
            cwd,
            system: &redactor.redact(&brief.system),
            prompt: &redactor.redact(&brief.prompt),
            schema,
            lists: &lists,
            readable: &self.readable,
            transcript: &transcript,
            timeout: limits.agent_timeout,
            idle_timeout: limits.idle_timeout,
            budget_usd: Some(self.budget_usd),
            cancel: self.cancel,
            on_activity: self.on_activity,
        };
        failpoint::around("agent", || {
            let mut reply = self.host.ask(self.agent, &turn);
            if matches!(reply.outcome, Outcome::OverBudget) {
                // Were less than the budget charged, the same turn would be started again without end.
                reply.usage.cost_usd = reply.usage.cost_usd.max(self.budget_usd + 1e-6);
            }
            reply.usage += unpaid;
            // On a full disk, edits may have been cut short and a failure is not the agent's.
            let room = require_room();
            let receipt = Receipt::new(room.is_ok().then_some(question), reply);
            room.and(receipt.write(place)).map(|()| receipt)
        })
    }

    pub fn spent(&self, brief: &Brief, reply: &Reply) -> Event {
        Event::Spent {
            role: self.role,
            agent: self.agent.name.clone(),
            provider: self.agent.provider_key(),
            usage: reply.usage,
            answered: matches!(reply.outcome, Outcome::Answer(_)),
            prompt_version: brief.version.clone(),
            took_ms: reply.took_ms,
        }
    }
}
