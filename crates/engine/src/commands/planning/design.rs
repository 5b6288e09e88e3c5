//! Has a feature's design, or a PRD's spec, written or revised.

use shipwheel_agents::brief::{Commission, Recall};
use shipwheel_core::events::{Event, Question, QuestionKind};
use shipwheel_core::memory::answers::answered;
use shipwheel_core::memory::lesson::Lesson;
use shipwheel_core::planning::design::{self, DocumentVerdict};
use shipwheel_core::planning::feature::Name;
use shipwheel_core::planning::interview::Reply;
use shipwheel_core::planning::unfenced;
use shipwheel_core::role::Role;
use shipwheel_core::text::{fingerprint, head, one_line};

use crate::commands::planning::session::Planner;
use crate::commands::planning::{Fate, Progress};
use crate::evolve::store::Store;
use crate::plans::feature::{DESIGN, Feature, REQUIREMENTS, THIRD_PARTY_REVIEW, docs_root};
use crate::plans::prd::Prd;
use crate::project::{Project, authored};
use crate::run::consult::{Consultant, Request};
use crate::system::files;
use crate::{Error, Result};

const DESIGNS_LISTED: usize = 60;
const TITLE_BYTES: usize = 120;

/// One document to write or revise.
struct Job<'a> {
    planner: Planner<'a>,
    role: Role,
    path: String,
    asked: String,
    third_party_review: String,
}

/// Feedback is the one thing that has a person's design revised.
pub fn architect(consultant: &Consultant, name: &Name, feedback: &str) -> Result<(String, Progress)> {
    let feature = Feature::new(consultant.project, name)?;
    let (path, requirements) = (feature.path(DESIGN), feature.read(REQUIREMENTS)?);
    if requirements.is_none() && feature.read(DESIGN)?.is_none() {
        let problem = format!("{name} has no requirements: {} is missing or empty", feature.path(REQUIREMENTS));
        return Err(Error::refused(
            problem,
            format!("run `shipwheel clarify {name} \"IDEA\"`, or write that file yourself"),
        ));
    }
    let third_party_review = feature.read(THIRD_PARTY_REVIEW)?.unwrap_or_default();
    let planner = Planner::take(consultant.project, feature.idea())?;
    let job = Job { planner, role: Role::Architect, path, asked: requirements.unwrap_or_default(), third_party_review };
    job.run(consultant, feedback.trim()).map(|progress| (job.path, progress))
}

pub fn spec(consultant: &Consultant, name: &Name, feedback: &str) -> Result<(String, Progress)> {
    let (project, prd, feedback) = (consultant.project, Prd(name), feedback.trim());
    let asked = authored::read(project, &prd.path())?.ok_or_else(|| prd.missing())?;
    let (planner, path) = (Planner::take(project, prd.idea())?, prd.spec_path());
    if !feedback.is_empty() && planner.is_a_persons(&path, authored::read(project, &path)?.as_ref())? {
        let hint = "edit it yourself, or move it away to start afresh";
        return Err(Error::refused(format!("{path} is a person's work, and is not overwritten"), hint));
    }
    let job = Job { planner, role: Role::Spec, path, asked, third_party_review: String::new() };
    job.run(consultant, feedback).map(|progress| (job.path, progress))
}

impl Job<'_> {
    fn run(&self, consultant: &Consultant, feedback: &str) -> Result<Progress> {
        let Self { planner, role, path, asked, third_party_review } = self;
        let current = authored::read(planner.project, path)?;
        let is_a_persons = planner.is_a_persons(path, current.as_ref())?;
        let basis = fingerprint(format!("{asked}\0{third_party_review}"));
        let item = planner.item()?;
        let postponed = item.planning.postponed.as_deref();
        // A person's spec is never revised.
        let waiting_feedback = postponed.filter(|_| !is_a_persons || *role == Role::Architect).unwrap_or_default();
        let feedback = if feedback.is_empty() { waiting_feedback } else { feedback };
        if feedback.is_empty() && is_a_persons {
            // They have written it themselves, so its question is moot.
            if postponed.is_some() && item.progress.last_step.is_none() && !item.planning.interview.is_open {
                planner.record([Event::QuestionDropped])?;
            }
            return Ok(Progress::Over(Fate::Kept));
        }
        let is_its_own = |asked: &Question| asked.kind == QuestionKind::Interview && !item.planning.interview.is_open;
        if let Some(question) = item.progress.question.clone().filter(is_its_own) {
            if feedback != waiting_feedback {
                planner.record([Event::Postponed { feedback: feedback.into() }])?;
            }
            return Ok(Progress::Waiting(question));
        }
        let is_current = current.is_some() && postponed.is_none() && item.planning.is_current(*role, &basis);
        if feedback.is_empty() && is_current {
            return Ok(Progress::Over(Fate::Unchanged));
        }
        let earlier_designs = &earlier_designs(planner.project, path)?;
        let revised = current.as_deref().unwrap_or_default();
        let commission = Commission { asked, current: revised, third_party_review, feedback, earlier_designs };
        let memory = Store::new(planner.project).memory();
        let lessons = memory.recall(&[], &format!("{asked}\n{feedback}"));
        let mut brief = consultant.prompts.design(*role, &commission);
        let decided = item
            .planning
            .decisions
            .iter()
            .map(|it| format!("You asked: {}\nThe owner: {}\n\n", it.question, it.answer));
        let decided: String = decided.collect();
        brief.material("What the owner has decided", &decided);
        brief.lessons(&lessons);
        // The brief holds the document as it is, which a killed command may have replaced already.
        let request =
            Request { gist: format!("{basis} {feedback}{decided}"), ..Request::new(brief, planner.account()?) };
        // The item has room for one question.
        let may_ask = item.progress.question.is_none() && !item.planning.interview.is_open && item.outcome.is_none();
        let reply = consultant.ask(&request, |mut verdict: DocumentVerdict| {
            match verdict
                .question
                .take()
                .filter(|text| may_ask && !text.trim().is_empty() && verdict.document.trim().is_empty())
            {
                Some(text) => {
                    Ok(Reply::Question(Question { kind: QuestionKind::Interview, text, choices: Vec::new() }))
                }
                None => self.accept(verdict, &lessons).map(Reply::Document),
            }
        })?;
        let document = match reply {
            Reply::Document(document) => document,
            Reply::Question(question) => {
                planner.record([
                    Event::Postponed { feedback: feedback.into() },
                    Event::Asked { question: question.clone() },
                ])?;
                return Ok(Progress::Waiting(question));
            }
        };
        if is_a_persons {
            consultant.observer.remark(&format!("your version of {path} is kept in {}", planner.set_aside(revised)?));
        }
        planner.write(path, current.as_ref(), &document)?;
        planner.record([Event::Written { role: *role, basis }]).map(|()| Progress::Over(Fate::Written))
    }

    fn accept(&self, verdict: DocumentVerdict, lessons: &[(&Lesson, bool)]) -> Result<String, String> {
        let document = unfenced(&verdict.document);
        let gaps = match self.role {
            _ if document.trim().is_empty() => vec!["any text"],
            Role::Architect => design::gaps(document, &self.asked),
            _ => Vec::new(),
        };
        match self.role {
            _ if !gaps.is_empty() => Err(format!("the document lacks {}", gaps.join("; "))),
            Role::Architect => answered(document, &verdict.lessons, lessons),
            _ => Ok(document.into()),
        }
    }
}

/// The path and the first line of each other feature's design.
fn earlier_designs(project: &Project, own: &str) -> Result<String> {
    let root = docs_root(project)?;
    let folder = project.repo.checkout.join(&root);
    let entries = files::entries(&folder)?.into_iter();
    let mut paths: Vec<_> = entries.map(|entry| format!("{root}/{}/{DESIGN}", entry.file_name().display())).collect();
    paths.sort();
    let lines = paths.iter().filter(|path| *path != own).filter_map(|path| {
        // The index is a help, so a design that cannot be read is only left out of it.
        let design = authored::read(project, path).ok()??;
        Some(format!("{path}: {}\n", head(&one_line(design.trim_start().lines().next()?), TITLE_BYTES)))
    });
    Ok(lines.take(DESIGNS_LISTED).collect())
}
