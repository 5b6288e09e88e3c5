//! Splits a PRD or a spec into issues. The split is journaled when it is shown, so what is confirmed is what is written.

use std::collections::HashMap;

use shipwheel_agents::brief::Recall;
use shipwheel_core::events::Event;
use shipwheel_core::ids::ItemId;
use shipwheel_core::planning::feature::Name;
use shipwheel_core::planning::split::{self, IssuesVerdict, Part, ProposedSplit, Word, same_title};
use shipwheel_core::role::Role;
use shipwheel_core::task::Task;
use shipwheel_core::text::{one_line, short_fingerprint};
use shipwheel_trackers::local::NewIssue;

use crate::Result;
use crate::backlog::filing::Filing;
use crate::commands::planning::session::Planner;
use crate::evolve::store::Store;
use crate::plans::prd::Prd;
use crate::project::authored;
use crate::run::consult::{Consultant, Request};

const ISSUES_LISTED: usize = 300;

pub struct Split<'a> {
    planner: Planner<'a>,
    /// The path and the text of the PRD, then of the spec. A missing one has no text.
    documents: [(String, String); 2],
    basis: String,
    parts: Vec<Part>,
}

impl<'a> Split<'a> {
    /// Asks the agent only if these documents have not been split yet, or if there is feedback.
    pub fn propose(consultant: &'a Consultant<'a>, name: &Name, feedback: &str) -> Result<Self> {
        let (project, prd, feedback) = (consultant.project, Prd(name), feedback.trim());
        let read = |path: String| authored::read(project, &path).map(|text| (path, text.unwrap_or_default()));
        let documents = [read(prd.path())?, read(prd.spec_path())?];
        if documents.iter().all(|(_, text)| text.is_empty()) {
            return Err(prd.missing());
        }
        let basis = short_fingerprint(format!("{}\0{}", documents[0].1, documents[1].1));
        let mut split = Self { planner: Planner::take(project, prd.idea())?, documents, basis, parts: Vec::new() };
        let item = split.planner.item()?;
        let shown = item.planning.proposal.as_ref().filter(|proposal| proposal.basis == split.basis);
        split.parts = match shown {
            Some(proposal) if feedback.is_empty() => proposal.parts.clone(),
            None if feedback.is_empty()
                && (item.planning.is_current(Role::Issues, &split.basis) || split.is_filed()?) =>
            {
                Vec::new()
            }
            _ => split.ask(consultant, shown, feedback)?,
        };
        Ok(split)
    }

    /// The issues that `write` would add now.
    pub fn preview(&self) -> Result<Vec<NewIssue>> {
        Ok(self.missing(&self.filing()?))
    }

    /// Returns each new issue with where it is.
    pub fn write(&self) -> Result<Vec<(NewIssue, String)>> {
        let filing = self.filing()?;
        let mut issues = self.missing(&filing);
        if let Some(forge) = self.planner.project.forge().filter(|_| !self.parts.is_empty()) {
            let mut begun = filing.issues.iter().filter(|task| task.body.contains(&self.reference()));
            begun.try_for_each(|task| forge.finish_filing(task))?;
        }
        let places = filing.write(&mut issues)?;
        if self.planner.item()?.planning.proposal.is_some() {
            self.planner.record([Event::Written { role: Role::Issues, basis: self.basis.clone() }])?;
        }
        Ok(issues.into_iter().zip(places).collect())
    }

    fn ask(&self, consultant: &Consultant, shown: Option<&ProposedSplit>, feedback: &str) -> Result<Vec<Part>> {
        // The braces drop the rest of it, and so release the backlog's lock before the agent works.
        let Filing { issues, gone, .. } = { self.filing()? };
        let existing: Vec<_> = issues.iter().chain(gone.iter().filter(|task| self.is_source_of(task))).collect();
        let lines =
            existing.iter().rev().take(ISSUES_LISTED).rev().map(|task| format!("#{} {}\n", task.id, task.title));
        let proposed = shown.map(|proposal| serde_json::json!(proposal.parts).to_string()).unwrap_or_default();
        let [(_, prd), (_, spec)] = &self.documents;
        let mut brief = consultant.prompts.issues(prd, spec, &lines.collect::<String>(), &proposed, feedback);
        brief.lessons(&Store::new(consultant.project).memory().recall(&[], &format!("{prd}\n{spec}")));
        let ids: Vec<_> = existing.iter().map(|task| task.id.clone()).collect();
        let parts = consultant.ask(&Request::new(brief, self.planner.account()?), |IssuesVerdict { issues }| {
            if issues.is_empty() && ids.is_empty() {
                Err("there are no issues".into())
            } else {
                split::check(issues, &ids)
            }
        })?;
        let proposal = ProposedSplit { basis: self.basis.clone(), parts: parts.clone() };
        self.planner.record([Event::SplitProposed { proposal }]).map(|()| parts)
    }

    /// The parts that no issue stands for yet, numbered.
    fn missing(&self, filing: &Filing) -> Vec<NewIssue> {
        // Two PRDs may each have their "Add an end-to-end test".
        let may_repeat = |task: &&Task| self.is_source_of(task) || !task.body.contains("tasks/");
        let known =
            || filing.issues.iter().filter(may_repeat).chain(filing.gone.iter().filter(|task| self.is_source_of(task)));
        let (mut ids, mut issues) = (HashMap::<&Word, ItemId>::new(), Vec::new());
        for part in &self.parts {
            if let Some(task) = known().find(|task| same_title(&task.title, &part.title)) {
                ids.insert(&part.key, task.id.clone());
                continue;
            }
            let id = filing.next_id + issues.len() as u64;
            let prerequisites =
                part.depends_on.iter().filter_map(|word| ids.get(word).cloned().or(word.existing_issue()));
            // An issue whose file is gone would be unknown in another clone.
            let mut depends_on: Vec<_> =
                prerequisites.filter(|id| filing.gone.iter().all(|task| task.id != *id)).collect();
            depends_on.sort();
            depends_on.dedup();
            ids.insert(&part.key, ItemId::new(&id.to_string()));
            issues.push(NewIssue {
                id,
                title: one_line(&part.title),
                description: format!("{}\n\n{}", part.description.trim(), self.reference()),
                criteria: part.criteria.clone(),
                depends_on,
                kind: part.kind.clone(),
                priority: part.priority.clone().map(|word| word.0),
                ..NewIssue::default()
            });
        }
        issues
    }

    /// Gets dev and review the documents, and tells a clone with no journal that they have been split.
    fn reference(&self) -> String {
        let paths = self.documents.iter().filter(|(_, text)| !text.is_empty()).map(|(path, _)| format!("`{path}`"));
        format!("From {}, revision {}.", paths.collect::<Vec<_>>().join(" and "), self.basis)
    }

    fn is_filed(&self) -> Result<bool> {
        Ok(self.filing()?.issues.iter().any(|task| task.body.contains(&self.reference())))
    }

    fn is_source_of(&self, task: &Task) -> bool {
        self.documents.iter().any(|(path, _)| task.body.contains(path))
    }

    fn filing(&self) -> Result<Filing<'a>> {
        let project = self.planner.project;
        match project.forge() {
            Some(forge) => Filing::on_forge(project, forge),
            None => Filing::open(project, project.journal_to_read()?.state()),
        }
    }
}
