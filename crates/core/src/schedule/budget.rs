//! What a turn may spend. That much is reserved for it, so turns side by side cannot overspend the run or their item.

use crate::events::Event;
use crate::ids::ItemKey;
use crate::item::Item;
use crate::rules::Rules;
use crate::run::Run;

pub(super) struct Budget<'a> {
    run: &'a Run,
    rules: &'a Rules,
    /// With those that the decision under way has granted.
    reservations: Vec<(Option<&'a ItemKey>, f64)>,
    /// A retro that runs, or wants to, beside the jobs.
    pub extra_turns: usize,
}

impl<'a> Budget<'a> {
    pub fn new(run: &'a Run, rules: &'a Rules) -> Self {
        Self {
            run,
            rules,
            extra_turns: 0,
            reservations: run.reservations.iter().map(|held| (held.item.as_ref(), held.usd)).collect(),
        }
    }

    /// Why no further agent may be paid for in this run.
    pub fn pause(&self) -> Option<Event> {
        let (spent, limit) = (self.run.usage.charged_usd(), self.rules.run_usd);
        let reason = || format!("this run has used ${spent:.2}, and its budget (limits.run_usd) is ${limit:.2}");
        (spent >= limit).then(|| Event::RunPaused { reason: reason() })
    }

    pub fn unreserved(&self) -> f64 {
        self.rules.run_usd - self.run.usage.charged_usd() - self.reservations.iter().map(|(_, usd)| usd).sum::<f64>()
    }

    /// An even share among `turns` that may yet start, of which `items_turns` are this item's.
    ///
    /// A turn that runs out is money wasted, so it gets what the dearest so far has cost. `None` when it has to wait for
    /// that until another turn ends.
    pub fn offer(&self, item: &Item, turns: usize, items_turns: usize) -> Option<f64> {
        let held = self.reservations.iter().filter(|(key, _)| *key == Some(&item.key)).map(|(_, usd)| usd);
        let items_share = (item.budget_left(self.rules.item_usd) - held.sum::<f64>()) / items_turns.max(1) as f64;
        let left = self.unreserved();
        let free_slots = (self.rules.jobs + self.extra_turns).saturating_sub(self.reservations.len());
        let turns = (turns + self.extra_turns).min(free_slots);
        // What a running turn has reserved comes back, mostly, and the next to start needs its share of that.
        let unspent = self.rules.run_usd - self.run.usage.charged_usd();
        let share = (left / turns.max(1) as f64).min(unspent / (turns + self.reservations.len()).max(1) as f64);
        let wanted = items_share.min(share.max(self.run.dearest_turn_usd));
        let is_covered = wanted <= left || self.reservations.is_empty();
        Some(wanted.min(left)).filter(|usd| is_covered && *usd > 0.0)
    }

    pub fn reserve(&mut self, item: &'a Item, usd: f64) {
        self.reservations.push((Some(&item.key), usd));
    }
}
