//! The project as the pages see it, kept up to date by following the journal.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use shipwheel_core::ids::{ItemKey, Oid};
use shipwheel_core::item::Item;
use shipwheel_core::status::Row;
use shipwheel_engine::Result;
use shipwheel_engine::backlog::Survey;
use shipwheel_engine::backlog::reading::Reading;
use shipwheel_engine::backlog::source::Source;
use shipwheel_engine::journal::Journal;
use shipwheel_engine::project::Project;

use super::spans::Runs;
use crate::terminal::report::stale_context;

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
    /// What `loop` would warn of.
    pub warnings: Vec<String>,
    /// What the actions have said, oldest first.
    pub notices: Vec<Notice>,
    /// The answer of [`Self::lasting_warnings`], with the tip of the base that it is for.
    lasting: RefCell<Option<(Option<Oid>, Vec<String>)>>,
    positions: HashMap<ItemKey, usize>,
    /// The last record that `runs` has taken.
    followed: i64,
    fresh_until: Instant,
}

pub struct Notice {
    /// The form that was sent, whose text need no longer be kept.
    pub form: String,
    pub text: String,
}

impl Watch {
    pub fn new(project: Project) -> Result<Self> {
        let mut watch = Self {
            journal: project.journal_to_read()?,
            project,
            runs: Runs::default(),
            survey: Survey { state: Default::default(), plan: Default::default() },
            rows: Vec::new(),
            warnings: Vec::new(),
            notices: Vec::new(),
            lasting: RefCell::default(),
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
            let Reading { backlog, warnings, .. } = Source::default().read_local(&self.project)?;
            self.survey = backlog.survey(&self.project, self.journal.state().clone())?;
            self.warnings = warnings;
            self.rows = self.survey.rows();
            self.positions = self.rows.iter().map(|row| row.key.clone()).zip(0..).collect();
            self.fresh_until = began + began.elapsed() * SURVEY_LIFE;
        }
        Ok(())
    }

    /// Gives the notice's number. The action may have changed issue files, so they are read again.
    pub fn note(&mut self, notice: Notice) -> usize {
        self.fresh_until = Instant::now();
        self.notices.push(notice);
        self.notices.len() - 1
    }

    /// What the sandbox leaves open, and the context that is stale. Finding these takes time, so they are kept until
    /// the base moves.
    pub fn lasting_warnings(&self) -> Vec<String> {
        let base = self.project.base().ok().map(|(_, tip)| tip);
        let mut kept = self.lasting.borrow_mut();
        if kept.as_ref().is_none_or(|(then, _)| *then != base) {
            let mut warnings = self.project.host().map_or_else(|error| vec![error.to_string()], |host| host.gaps());
            warnings.extend(stale_context(&self.project).unwrap_or_default());
            *kept = Some((base, warnings));
        }
        kept.iter().flat_map(|(_, warnings)| warnings.clone()).collect()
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
