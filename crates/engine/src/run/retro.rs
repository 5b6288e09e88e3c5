//! One retro, from its brief to what it leaves behind. A run's and a requested one differ only in how the role is asked.

use shipwheel_agents::brief::Prompts;
use shipwheel_core::brief::Brief;
use shipwheel_core::events::Evolved;
use shipwheel_core::events::retro::Retro;
use shipwheel_core::ids::Oid;
use shipwheel_core::item::Item;
use shipwheel_core::memory::admission::Grounds;
use shipwheel_core::memory::folder::Memory;
use shipwheel_core::memory::verdict::RetroVerdict;
use shipwheel_core::state::State;

use crate::Result;
use crate::evolve::store::{Change, Store};
use crate::journal::Journal;
use crate::plans::folder::Folder;
use crate::project::Project;

/// A retro that is ready to be put to its agent.
pub(crate) struct PendingRetro {
    pub brief: Brief,
    /// The code that the agent gets to read.
    pub commit: Oid,
    /// The memory that the brief shows.
    seen: Memory,
}

/// Writes the retro's document, for an item that has a folder of them.
pub(crate) fn mirror(project: &Project, item: &Item, journal: &Journal) -> Result<()> {
    Folder::of(project, item)?.map_or(Ok(()), |folder| folder.mirror_retro(&journal.records_of(&item.key)?))
}

impl PendingRetro {
    pub fn prepare(store: &Store, prompts: &Prompts, item: &Item, state: &State) -> Result<Self> {
        let (repo, seen) = (&store.project.repo, store.memory());
        // Once the item has shipped, git may have collected its own commit.
        let own = item.patch.head.as_ref().map(|head| repo.resolve(head.commit.as_str())).transpose()?.flatten();
        let commit = own.map_or_else(|| repo.require("HEAD"), Ok)?;
        Ok(Self { brief: prompts.retro(item, state, &seen), commit, seen })
    }

    /// Weighs the answer, and gives the change that keeps what passes.
    pub fn weigh(
        &self,
        store: &Store,
        item: &Item,
        mut verdict: RetroVerdict,
        state: &State,
    ) -> Result<(Change, Retro)> {
        verdict.texts_mut().for_each(|text| *text = store.clean(text));
        let files = store.project_files(Some(&self.commit))?;
        let mut memory = store.memory_among(&files);
        let grounds = Grounds { item, setbacks: state.evolution.setbacks(item), files: &files };
        let retro = Retro::weigh(&verdict, &grounds, &self.seen, &mut memory, state);
        let entries = vec![(Some(item.key.clone()), Evolved::Reflected { retro: retro.clone().into() }.into())];
        Ok((Change { entries, ..memory.into() }, retro))
    }
}
