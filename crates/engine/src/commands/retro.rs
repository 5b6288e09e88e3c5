//! A retro that a person asks for.

use shipwheel_core::events::retro::Retro;
use shipwheel_core::item::Item;

use crate::evolve::store::Store;
use crate::run::consult::{Consultant, Request};
use crate::run::retro::{PendingRetro, mirror};
use crate::{Error, Result};

pub fn ask_for_retro(consultant: &Consultant, item: &Item) -> Result<Retro> {
    if item.patch.head.is_none() {
        let hint = "a retro looks back on work that `loop`, `goal`, `ship` or `review` has done";
        return Err(Error::refused(format!("nothing has been done on {} yet", item.task.id), hint));
    }
    let (project, store) = (consultant.project, Store::new(consultant.project));
    let pending =
        store.with_journal(|journal| PendingRetro::prepare(&store, &consultant.prompts, item, journal.state()))?;
    // The brief says what the item has cost, which this very turn changes.
    let gist = format!("{} {}", pending.commit, serde_json::json!([item.gate.round, item.outcome]));
    let request =
        Request { commit: Some(&pending.commit), gist, ..Request::new(pending.brief.clone(), Some(&item.key)) };
    let verdict = consultant.ask(&request, Ok)?;
    let retro = store.change(|state| pending.weigh(&store, item, verdict, state))?;
    store.with_journal(|journal| mirror(project, item, journal)).map(|()| retro)
}
