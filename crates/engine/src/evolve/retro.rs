//! One retro, from its brief to what it leaves behind. A run's and a requested one differ only in how the role is asked.

use shipwheel_agents::brief::{Brief, Prompts};
use shipwheel_core::event::Event;
use shipwheel_core::evolve::admission::Grounds;
use shipwheel_core::evolve::event::Evolved;
use shipwheel_core::evolve::memory::Memory;
use shipwheel_core::evolve::retro::{Retro, RetroVerdict};
use shipwheel_core::ids::Oid;
use shipwheel_core::item::Item;

use super::store::{Change, Store};
use crate::error::{Error, Result};
use crate::planning::folder::Folder;
use crate::roles::consult::{Consultant, Request};

/// A retro that is ready to be put to its agent.
pub(crate) struct Sitting<'a> {
    store: &'a Store<'a>,
    item: &'a Item,
    pub brief: Brief,
    /// The code that the agent gets to read.
    pub commit: Oid,
    /// The memory that the brief shows.
    seen: Memory,
}

/// `retro ID`.
pub fn request(consultant: &Consultant, item: &Item) -> Result<Retro> {
    if item.head.is_none() {
        let hint = "a retro looks back on work that `loop`, `goal`, `ship` or `review` has done";
        return Err(Error::refused(format!("nothing has been done on {} yet", item.task.id), hint));
    }
    let store = Store::new(consultant.project);
    let sitting = Sitting::prepare(&store, &consultant.prompts, item)?;
    // The brief says what the item has cost, which this very turn changes.
    let gist = format!("{} {} {:?}", sitting.commit, item.round, item.outcome);
    let request =
        Request { commit: Some(&sitting.commit), gist, ..Request::new(sitting.brief.clone(), Some(&item.key)) };
    sitting.conclude(consultant.ask(&request, Ok)?, None)
}

impl<'a> Sitting<'a> {
    pub fn prepare(store: &'a Store<'a>, prompts: &Prompts, item: &'a Item) -> Result<Self> {
        let (repo, seen) = (&store.project.repo, store.memory());
        let brief = store.with_journal(|journal| Ok(prompts.retro(item, journal.state(), &seen)))?;
        // Once its branch is gone, git may have collected the item's own commit.
        let own = item.head.as_ref().map(|head| repo.resolve(head.commit.as_str())).transpose()?.flatten();
        let commit = own.map_or_else(|| repo.require("HEAD"), Ok)?;
        Ok(Self { store, item, brief, commit, seen })
    }

    /// Weighs the answer, and keeps what passes. `spent` is journaled with it, so that a crash loses both or neither.
    pub fn conclude(&self, mut verdict: RetroVerdict, spent: Option<Event>) -> Result<Retro> {
        let (store, item) = (self.store, self.item);
        verdict.texts_mut().for_each(|text| *text = store.clean(text));
        let files = store.project_files(Some(&self.commit))?;
        let retro = store.change(|state| {
            let mut memory = store.memory_among(&files);
            let grounds = Grounds { item, setbacks: state.evolution.setbacks(item), files: &files };
            let retro = Retro::weigh(&verdict, &grounds, &self.seen, &mut memory, state);
            let events = spent.into_iter().chain([Evolved::Reflected { retro: retro.clone().into() }.into()]);
            let entries = events.map(|event| (Some(item.key.clone()), event)).collect();
            Ok((Change { entries, ..memory.into() }, retro))
        })?;
        if let Some(folder) = Folder::of(store.project, item)? {
            folder.mirror_retro(&store.with_journal(|journal| journal.records_of(&item.key))?)?;
        }
        Ok(retro)
    }
}
