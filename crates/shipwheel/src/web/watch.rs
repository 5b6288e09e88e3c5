//! The project as the pages see it, kept up to date by following the journal.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use shipwheel_core::ids::ItemKey;
use shipwheel_core::item::Item;
use shipwheel_core::status::Row;
use shipwheel_engine::backlog::{Backlog, Survey};
use shipwheel_engine::error::Result;
use shipwheel_engine::journal::Journal;
use shipwheel_engine::project::Project;

use super::spans::Runs;

/// Issue files change without a record in the journal. A survey is trusted for this many times as long as it took, so
/// that a small backlog is always fresh and a large one does not keep a core busy.
const SURVEY_LIFE: u32 = 20;

pub struct Watch {
    pub project: Project,
    pub journal: Journal,
    pub runs: Runs,
    pub survey: Survey,
    /// In the order of the survey's plan.
    pub rows: Vec<Row>,
    positions: HashMap<ItemKey, usize>,
    /// The last record that `runs` has taken.
    followed: i64,
    fresh_until: Instant,
}

impl Watch {
    pub fn new(project: Project) -> Result<Self> {
        let mut watch = Self {
            journal: project.journal_to_read()?,
            project,
            runs: Runs::default(),
            survey: Survey { state: Default::default(), plan: Default::default() },
            rows: Vec::new(),
            positions: HashMap::new(),
            followed: 0,
            fresh_until: Instant::now(),
        };
        watch.refresh()?;
        Ok(watch)
    }

    pub fn refresh(&mut self) -> Result<()> {
        if self.journal.state().seq == 0 {
            // Until the first run there is no file, and this journal is a stand-in that would never hear of one.
            self.journal = self.project.journal_to_read()?;
        }
        self.journal.catch_up()?;
        self.journal.each_record_after(self.followed, |record| {
            self.followed = record.seq;
            self.runs.take(&record);
        })?;
        let began = Instant::now();
        if self.survey.state.seq != self.journal.state().seq || began >= self.fresh_until {
            self.survey = Backlog::local(&self.project)?.survey(&self.project, self.journal.state().clone())?;
            self.rows = self.survey.rows();
            self.positions = self.rows.iter().map(|row| row.key.clone()).zip(0..).collect();
            self.fresh_until = began + began.elapsed() * SURVEY_LIFE;
        }
        Ok(())
    }

    pub fn item(&self, key: &ItemKey) -> Option<&Arc<Item>> {
        self.survey.state.item(key)
    }

    /// `None` also for an item of an earlier backlog whose id has been used again.
    pub fn position(&self, key: &ItemKey) -> Option<usize> {
        self.positions.get(key).copied()
    }

    pub fn prerequisites(&self, position: usize) -> &[usize] {
        &self.survey.plan.nodes[position].prerequisites
    }

    pub fn dependants(&self, position: usize) -> impl Iterator<Item = usize> {
        (0..self.rows.len()).filter(move |other| self.prerequisites(*other).contains(&position))
    }
}
