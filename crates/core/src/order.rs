//! What the core tells the driver to do.

use crate::events::{CheckOrder, Entry, Event, ForgeStep, Millis, Step};
use crate::ids::{ItemKey, Oid};
use crate::queue::pass::GatePass;
use crate::role::Role;
use crate::rules::Destination;

#[derive(Debug, Default, PartialEq)]
pub struct Decision {
    /// Journal these and decide again. Nothing starts while there is something to record.
    pub record: Vec<Entry>,
    /// Journal these, and then start the orders.
    pub intent: Vec<Entry>,
    pub start: Vec<Order>,
    /// Orders under way that are no longer wanted.
    pub cancel: Vec<Order>,
    /// When a wait ends. With this unset and nothing running, the run is over.
    pub wake_at: Option<Millis>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Order {
    Step(ItemKey, Step),
    /// Make the item's commit on `parent`, which has not landed, or else on the base.
    Stage {
        item: ItemKey,
        parent: Option<Oid>,
    },
    Check(CheckOrder),
    Land(GatePass),
    /// Ask a role outside the pipeline. The cost is put down to `item`.
    Consult {
        role: Role,
        item: Option<ItemKey>,
    },
}

impl Decision {
    pub(crate) fn recording(event: Event) -> Self {
        Self { record: vec![(None, event)], ..Self::default() }
    }

    /// `budget_usd` is reserved for an agent's turn.
    pub(crate) fn begin(&mut self, order: Order, budget_usd: Option<f64>) {
        if let Order::Check(check) = &order {
            self.intent.push((None, Event::CheckStarted { order: check.clone() }));
        }
        self.intent.extend(order.for_each_item(|step| Event::Started { step, budget_usd }));
        self.start.push(order);
    }

    /// The items that it puts on the base, or hands to a person to merge.
    pub fn landing(&self, destination: Destination) -> Vec<ItemKey> {
        let lands = |order: &&Order| match order.step() {
            Step::Land | Step::Forge(ForgeStep::Merge) => true,
            Step::Forge(ForgeStep::Publish) => destination == Destination::PullRequest,
            _ => false,
        };
        self.start.iter().filter(lands).flat_map(Order::items).cloned().collect()
    }

    pub(crate) fn wake_by(&mut self, at: Millis) {
        self.wake_at = Some(self.wake_at.map_or(at, |sooner| sooner.min(at)));
    }
}

impl Order {
    pub fn step(&self) -> Step {
        match self {
            Self::Step(_, step) => step.clone(),
            Self::Stage { .. } => Step::Stage,
            Self::Check(_) => Step::Checks,
            Self::Land(_) => Step::Land,
            Self::Consult { role, .. } => Step::Consult { role: *role },
        }
    }

    /// The items whose step it is.
    pub fn items(&self) -> &[ItemKey] {
        match self {
            Self::Step(item, _) | Self::Stage { item, .. } => std::slice::from_ref(item),
            Self::Check(check) => &check.items,
            Self::Land(pass) => pass.items(),
            Self::Consult { .. } => &[],
        }
    }

    /// An event about the step, for each of its items. A consultation is the run's own step.
    pub fn for_each_item(&self, event: impl Fn(Step) -> Event) -> Vec<Entry> {
        match self {
            Self::Consult { .. } => vec![(None, event(self.step()))],
            _ => self.items().iter().map(|key| (Some(key.clone()), event(self.step()))).collect(),
        }
    }
}
