//! Conducts the interview of `clarify` and `prd`. Each question and answer is in the journal before anything is done
//! with it, so it can be left at any point and taken up again.

use shipwheel_core::events::{Event, Question, QuestionKind};
use shipwheel_core::planning::feature::Name;
use shipwheel_core::planning::interview::{InterviewVerdict, Next, Reply};
use shipwheel_core::role::Role;

use crate::commands::planning::session::Planner;
use crate::commands::planning::{Fate, Progress};
use crate::plans::feature::{Feature, REQUIREMENTS};
use crate::plans::prd::Prd;
use crate::project::authored;
use crate::run::consult::{Consultant, Request};
use crate::{Error, Result};

pub struct Interviewer<'a> {
    consultant: &'a Consultant<'a>,
    planner: Planner<'a>,
    role: Role,
    /// The document that it leads to.
    pub path: String,
}

impl<'a> Interviewer<'a> {
    pub fn clarify(consultant: &'a Consultant<'a>, name: &Name) -> Result<Self> {
        let feature = Feature::new(consultant.project, name)?;
        let planner = Planner::take(consultant.project, feature.idea())?;
        Ok(Self { consultant, planner, role: Role::Clarify, path: feature.path(REQUIREMENTS) })
    }

    pub fn prd(consultant: &'a Consultant<'a>, name: &Name) -> Result<Self> {
        let planner = Planner::take(consultant.project, Prd(name).idea())?;
        Ok(Self { consultant, planner, role: Role::Prd, path: Prd(name).path() })
    }

    /// Opens the interview, or takes it up. An idea that it has not heard is added to it, or reopens it.
    pub fn begin(&self, idea: Option<&str>) -> Result<Progress> {
        let (item, path) = (self.planner.item()?, &self.path);
        let interview = &item.planning.interview;
        let is_new = |idea: &&str| !idea.is_empty() && interview.ideas.iter().all(|known| known != idea);
        let idea = idea.map(str::trim).filter(is_new).map(String::from);
        let current = authored::read(self.planner.project, path)?;
        if self.planner.is_a_persons(path, current.as_ref())? {
            if idea.is_some() {
                let hint = "edit it yourself, move it away to start afresh, or choose another name";
                return Err(Error::refused(format!("{path} is a person's work, and is not overwritten"), hint));
            }
            if interview.is_open && item.progress.last_step.is_none() {
                self.planner.record([Event::QuestionDropped, self.closing()])?;
            }
            return Ok(Progress::Over(Fate::Kept));
        }
        if current.is_some() && idea.is_none() && !interview.is_open {
            return Ok(Progress::Over(Fate::Unchanged));
        }
        self.require_free_to_ask()?;
        if idea.is_some() || !interview.is_open {
            self.planner.record([Event::Pitched { idea }])?;
        }
        self.advance()
    }

    pub fn answer(&self, text: &str) -> Result<Progress> {
        self.planner.record([Event::Answered { text: text.into() }])?;
        self.advance()
    }

    /// `answer` takes only an id, so that id must have no other question now or later.
    fn require_free_to_ask(&self) -> Result<()> {
        let (state, id) = (self.planner.project.journal_to_read()?.into_state(), &self.planner.idea.id);
        if state.item(&self.planner.key).is_some_and(|item| item.progress.last_step.is_some() || item.outcome.is_some())
        {
            let hint = format!("edit {} yourself, or choose another name", self.path);
            return Err(Error::refused(
                format!("{id} is past its interview: it has been started, shipped or skipped"),
                hint,
            ));
        }
        let mut namesakes = state.items().filter(|item| item.task.id == *id && item.key != self.planner.key);
        match namesakes.find_map(|item| item.progress.question.as_ref()) {
            Some(Question { kind, text, .. }) => {
                let what = if *kind == QuestionKind::Interview { "another interview" } else { "an item" };
                let hint = format!("answer it with `shipwheel answer {id} \"TEXT\"`, or choose another name");
                Err(Error::refused(format!("{what} called {id} waits for an answer: {text}"), hint))
            }
            None => Ok(()),
        }
    }

    fn advance(&self) -> Result<Progress> {
        let item = self.planner.item()?;
        let interview = &item.planning.interview;
        let must_conclude = match interview.next() {
            Next::AskPerson(question) if item.progress.question.as_ref() == Some(&question) => {
                return Ok(Progress::Waiting(question));
            }
            Next::AskPerson(question) => return self.ask_person(question),
            Next::AskAgent { must_conclude } => must_conclude,
        };
        let current = authored::read(self.planner.project, &self.path)?;
        if self.planner.is_a_persons(&self.path, current.as_ref())? {
            return self.begin(None);
        }
        let (name, revised) = (item.task.id.as_str(), current.as_deref().unwrap_or_default());
        let brief = |revised| self.consultant.prompts.interview(self.role, name, interview, revised, must_conclude);
        // A killed command may have replaced the document already.
        let request = Request { gist: brief("").prompt, ..Request::new(brief(revised), self.planner.account()?) };
        match self.consultant.ask(&request, |verdict: InterviewVerdict| verdict.accept(must_conclude))? {
            Reply::Question(question) => self.ask_person(question),
            Reply::Document(document) => {
                self.planner.write(&self.path, current.as_ref(), &document)?;
                self.planner.record([self.closing()]).map(|()| Progress::Over(Fate::Written))
            }
        }
    }

    fn ask_person(&self, question: Question) -> Result<Progress> {
        self.planner.record([Event::Asked { question: question.clone() }]).map(|()| Progress::Waiting(question))
    }

    fn closing(&self) -> Event {
        Event::Written { role: self.role, basis: String::new() }
    }
}
