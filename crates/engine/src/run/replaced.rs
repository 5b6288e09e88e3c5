//! What an agent spent on a turn that was killed, where another agent has since taken its place.

use shipwheel_core::events::Event;
use shipwheel_core::item::Item;
use shipwheel_core::rules::Rules;
use shipwheel_core::schedule::fallback::player;

use crate::Result;
use crate::exec::Receipt;
use crate::journal::Journal;
use crate::project::Project;

/// Any other killed turn is charged when it is taken up again.
pub(crate) fn charge_replaced(
    project: &Project,
    journal: &mut Journal,
    rules: &Rules,
    is_in_the_run: impl Fn(&Item) -> bool,
) -> Result<()> {
    let mut charges = Vec::new();
    for item in journal.state().items().filter(|item| is_in_the_run(item)) {
        let unfinished: Vec<_> = item.progress.interrupted.iter().chain(&item.progress.running).collect();
        if unfinished.is_empty() {
            continue;
        }
        for Receipt { turn, reply, .. } in Receipt::all_in(&project.transcripts_dir(&item.key))? {
            let Some(turn) = turn.filter(|turn| !rules.agents(turn.role).is_empty()) else { continue };
            let charged = item.spending.turns.get(&(turn.role, turn.agent.name.clone())).copied().unwrap_or(0);
            let steps = unfinished.iter().filter(|step| step.role() == Some(turn.role));
            let players: Vec<_> = steps.map(|step| player(item, step, rules)).collect();
            if turn.number > charged && !players.is_empty() && !players.contains(&Some(&turn.agent)) {
                let spent = Event::Spent {
                    role: turn.role,
                    agent: turn.agent.name,
                    provider: turn.agent.provider,
                    usage: reply.usage,
                    answered: false,
                    prompt_version: turn.prompt_version,
                    took_ms: reply.took_ms,
                    receipt: None,
                };
                charges.push((Some(item.key.clone()), spent));
            }
        }
    }
    if charges.is_empty() { Ok(()) } else { journal.append(charges) }
}
