//! Makes the job for each of the core's orders: all that an executor needs, from the journal and the user's checkout.

use std::cell::OnceCell;
use std::path::PathBuf;

use serde_json::Value;
use shipwheel_agents::Redactor;
use shipwheel_agents::brief::{DIFF_BYTES, Diff, Prompts, Recall, overlong_findings};
use shipwheel_core::brief::Brief;

use shipwheel_core::events::{Duty, ForgeStep, Head, Step};
use shipwheel_core::ids::Oid;
use shipwheel_core::item::Item;
use shipwheel_core::job::{
    Development, Documents, FailingTests, ForgeAction, ItemRef, Job, LandJob, StageJob, TurnJob, Workspace,
};
use shipwheel_core::order::Order;
use shipwheel_core::plan::Plan;
use shipwheel_core::proof;
use shipwheel_core::queue::ci::CiWait;
use shipwheel_core::queue::pass::GatePass;
use shipwheel_core::role::Role;
use shipwheel_core::rules::{Destination, Rules};
use shipwheel_core::schedule::{fallback, stacking};
use shipwheel_core::state::State;
use shipwheel_core::text::{fingerprint, head};
use shipwheel_core::verdict::{DevVerdict, Diagnosis, PredictVerdict, ReviewVerdict, schema};

use crate::evolve::store::Store;
use crate::journal::Journal;
use crate::plans::folder::Folder;
use crate::project::Project;
use crate::project::branch_name::branch_name;
use crate::run::outgoing::Outgoing;
use crate::{Error, Result, documents};

/// QA works by running the code, over many requests that each repeat the brief, so it looks up a longer diff itself.
const QA_DIFF_BYTES: usize = 8000;

pub(crate) struct Jobs<'a> {
    pub project: &'a Project,
    pub rules: &'a Rules,
    pub prompts: &'a Prompts,
    pub store: &'a Store<'a>,
    pub redactor: &'a Redactor,
    pub journal: &'a Journal,
    pub plan: &'a Plan,
    /// The project's commit style, as the run first found it.
    pub convention: &'a OnceCell<String>,
}

type Handouts = Vec<(PathBuf, String)>;

impl Jobs<'_> {
    pub fn for_order(&self, order: &Order) -> Result<Job> {
        let items: Vec<&Item> =
            order.items().iter().filter_map(|key| self.state().item(key)).map(AsRef::as_ref).collect();
        Ok(match (order, &items[..]) {
            (Order::Check(check), _) => Job::Check(check.clone()),
            (Order::Land(pass), _) => Job::Land(LandJob {
                pass: pass.clone(),
                items: items.iter().map(|item| self.item_ref(item)).collect(),
                stops_at_branch: self.rules.destination == Destination::Branch,
                documents: self.documents(&items)?,
            }),
            (Order::Stage { parent, .. }, [item]) => Job::Stage(self.stage(item, parent.clone())?),
            (Order::Step(_, Step::Rebase { onto }), [item]) => {
                let settled = stacking::settled_files(item, onto, self.state());
                Job::Rebase { item: self.item_ref(item), onto: onto.clone(), settled }
            }
            (Order::Step(_, Step::LintFix), [item]) => Job::LintFix(self.item_ref(item)),
            (Order::Step(_, Step::Forge(step)), [item]) => {
                Job::Forge { item: self.item_ref(item), action: self.on_forge(item, *step)? }
            }
            (Order::Step(_, step), [item]) => Job::Turn(self.role(item, step)?.into()),
            _ => return Err(Error::Bug(format!("there is no job for {order:?}"))),
        })
    }

    /// The job of an item's step, with the budget that is reserved for it.
    pub fn ask(&self, item: &Item, step: &Step, brief: Brief, schema: Value, workspace: Workspace) -> Result<TurnJob> {
        let missing = || Error::refused(format!("no agent plays {}", brief.role), "name one under [roles]");
        let agent = &fallback::player(item, step, self.rules).ok_or_else(missing)?.name;
        Ok(TurnJob::new(item, agent, brief, schema, workspace, self.journal.run().reserved_for(Some(&item.key), step)))
    }

    pub fn reading(&self, commit: &Oid) -> Workspace {
        Workspace::Read { commit: commit.clone(), artifacts: self.state().artifacts.clone() }
    }

    /// A message that a hook has refused may have met a rule that landed since.
    fn convention(&self, duty: Duty) -> Result<String> {
        if let Some(known) = self.convention.get().filter(|_| duty != Duty::Reword) {
            return Ok(known.clone());
        }
        let found = documents::commit_convention(&self.project.repo, &self.journal.run().checks.base.id)?;
        self.convention.get_or_init(|| found.clone());
        Ok(found)
    }

    fn state(&self) -> &State {
        self.journal.state()
    }

    fn item_ref(&self, item: &Item) -> ItemRef {
        let forge = self.project.forge();
        let template = self.project.config.land.branch.as_deref().filter(|_| !item.is_own());
        ItemRef {
            branch: item.patch.branch.clone().unwrap_or_else(|| branch_name(&item.task, template)),
            // Its issue was closed when it first shipped, which is no reason to stop now.
            issue: forge.and_then(|forge| forge.issue_of(&item.task)).filter(|_| !item.identity.is_rebuilt),
            closes: forge.and_then(|forge| forge.issue_shipped_by(item)),
            ..ItemRef::of(item)
        }
    }

    fn role(&self, item: &Item, step: &Step) -> Result<TurnJob> {
        let work = item.patch.head.as_ref().ok_or_else(|| Error::Bug("a turn on an item that has no work".into()))?;
        let checks: Vec<_> = self.project.config.checks.suite().map(|(_, command)| command).collect();
        let mut handouts = Handouts::new();
        let (mut brief, schema, workspace) = match step {
            Step::Dev { duty, .. } => {
                let landed = self.other_side(item, &work.fork)?;
                let mut brief = self.prompts.dev(item, *duty, &checks, &self.prerequisites(item), &landed);
                // Once there is a message, that shows the convention.
                if item.dev.message.is_none() || *duty == Duty::Reword {
                    brief.material("The project's commit style", &self.convention(*duty)?);
                }
                (brief, schema::<DevVerdict>(), Workspace::Develop(self.development(item).into()))
            }
            Step::Predict => (self.prompts.predict(item), schema::<PredictVerdict>(), Workspace::Empty),
            Step::Review { reviewer } => {
                let diff = self.review_diff(item, work, reviewer, &mut handouts)?;
                let quoted_from = [&work.fork].into_iter().chain(&item.gate.review.seen).cloned().collect();
                let open = item.gate.ledger.open();
                let repros = open.filter_map(|found| Some((found.id.clone(), found.report.repro.clone()?))).collect();
                let workspace = Workspace::Review { commit: work.commit.clone(), quoted_from, repros };
                (self.prompts.review(item, reviewer, &checks, &diff), schema::<ReviewVerdict>(), workspace)
            }
            Step::Qa => {
                let whole = self.project.repo.diff(&work.fork, &work.commit)?;
                let room = if whole.len() > QA_DIFF_BYTES { 0 } else { DIFF_BYTES };
                let diff = abridged(whole, room, self.handout(item, "qa", "diff"), &mut handouts);
                let workspace =
                    Workspace::Test { item: self.item_ref(item).into(), artifacts: self.state().artifacts.clone() };
                (self.prompts.qa(item, &checks, &diff), schema::<ReviewVerdict>(), workspace)
            }
            _ => (self.prompts.diagnose(item), schema::<Diagnosis>(), self.reading(&work.commit)),
        };
        if matches!(brief.role, Role::Dev | Role::Predict | Role::Review) {
            brief.lessons_for(item, &self.store.memory());
        }
        if brief.role == Role::Predict {
            brief.blind_spots(&self.state().recent_blind_spots());
        }
        Ok(TurnJob { handouts, ..self.ask(item, step, brief, schema, workspace)? })
    }

    fn prerequisites(&self, item: &Item) -> Vec<&Item> {
        let positions = self.plan.nodes.iter().filter(|node| node.key == item.key).flat_map(|node| &node.prerequisites);
        positions.filter_map(|position| self.state().item(&self.plan.nodes[*position].key)).map(AsRef::as_ref).collect()
    }

    fn development(&self, item: &Item) -> Development {
        let (task, qa) = (&item.task, &item.gate.qa);
        let findings = item.gate.ledger.open().flat_map(|finding| [&finding.report.title, &finding.report.problem]);
        let texts = [&task.title, &task.body].into_iter().chain(&task.design).chain(&task.criteria);
        let asked = texts.chain(&item.dev.corrections).chain(findings).map(|text| format!("{text}\n")).collect();
        let failing_tests = qa.tests.as_ref().zip(qa.failing_finding()).map(|(tests, finding)| FailingTests {
            finding: finding.into(),
            before: tests.before.commit.clone(),
            after: tests.after.commit.clone(),
        });
        Development {
            item: self.item_ref(item),
            takes_commits: item.progress.interrupted.is_empty(),
            follows_base: item.may_move_freely(|key| self.state().item(key).is_some_and(|below| below.is_done())),
            base_artifacts: self.journal.run().checks.base_artifacts.clone(),
            asked,
            left_out: item.patch.left_out.clone(),
            failing_tests,
        }
    }

    /// The item's patch, or what has changed since the commit that a review saw.
    fn review_diff(&self, item: &Item, work: &Head, reviewer: &str, handouts: &mut Handouts) -> Result<Diff> {
        let (repo, seen) = (&self.project.repo, item.gate.review.seen.as_ref());
        let whole = repo.diff(seen.unwrap_or(&work.fork), &work.commit)?;
        let mut diff = abridged(whole, DIFF_BYTES, self.handout(item, reviewer, "diff"), handouts);
        diff.since_last_review = seen.is_some();
        diff.fail_on_base = match &item.checks.proof {
            Some(proof) if !item.awaits_checks() => proof.fail_on_base.clone(),
            _ => proof::ahead_of_the_checks(work, &self.journal.run().checks).unwrap_or_default(),
        };
        if let Some(tests) = item.gate.qa.tests.as_ref().filter(|tests| tests.failed.is_some()) {
            diff.disputed_tests = head(&repo.diff(&tests.before.commit, &tests.after.commit)?, DIFF_BYTES).into();
        }
        if let Some(findings) = overlong_findings(item) {
            let path = diff.findings.insert(self.handout(item, reviewer, "txt"));
            handouts.push((path.clone(), findings));
        }
        Ok(diff)
    }

    fn handout(&self, item: &Item, reader: &str, extension: &str) -> PathBuf {
        self.project.handouts_dir().join(fingerprint(format!("{} {reader}", item.key))).with_extension(extension)
    }

    fn stage(&self, item: &Item, parent: Option<Oid>) -> Result<StageJob> {
        let folder = Folder::of(self.project, item)?.filter(|_| item.landing.documents_refused.is_none());
        let frozen = |folder: Folder| folder.frozen(&self.journal.records_of(&item.key)?, self.redactor);
        let documents = folder.map(frozen).transpose()?;
        Ok(StageJob { item: self.item_ref(item), parent, message: self.outgoing().commit_message(item), documents })
    }

    /// The commits with which the item's work conflicts.
    fn other_side(&self, item: &Item, fork: &Oid) -> Result<String> {
        let (repo, patch) = (&self.project.repo, &item.patch);
        match (&patch.former_fork, patch.by_hand.last()) {
            _ if patch.conflicts.is_empty() => Ok(String::new()),
            (Some(from), _) => repo.log_of(from, fork, &patch.conflicts),
            (None, Some(theirs)) => Ok(format!(
                "A person has committed on your branch, so here the first side in the markers is yours. Where a file \
                has no markers, commit {theirs} has their version of it, or lacks it if they deleted it.\n\n{}",
                repo.log_of(fork, theirs, &patch.conflicts)?
            )),
            (None, None) => Ok(String::new()),
        }
    }

    fn outgoing(&self) -> Outgoing<'_> {
        Outgoing { project: self.project, redactor: self.redactor }
    }

    fn documents(&self, items: &[&Item]) -> Result<Documents> {
        let mut documents = Documents::default();
        for item in items {
            Folder::of(self.project, item)?.inspect(|folder| folder.list_in(&mut documents));
        }
        Ok(documents)
    }

    fn on_forge(&self, item: &Item, step: ForgeStep) -> Result<ForgeAction> {
        let (run, landing) = (self.journal.run(), &item.landing);
        let action = match step {
            ForgeStep::Publish => landing.candidate.clone().map(|staged| self.outgoing().publish(item, staged)),
            ForgeStep::Ci => landing.candidate.as_ref().map(|staged| ForgeAction::AwaitCi {
                commit: staged.commit.clone(),
                wait: CiWait::new(item, run, self.rules),
            }),
            ForgeStep::Merge => GatePass::new(&[item], &run.checks)
                .map(|pass| ForgeAction::Merge { pass, message: self.outgoing().commit_message(item) }),
            ForgeStep::Settle if landing.proposal.merged.is_none() => {
                let evidence = landing.proposal.found_done.as_ref();
                evidence.map(|text| ForgeAction::TellIssue { evidence: self.outgoing().clean(text) })
            }
            ForgeStep::Settle => {
                let summary = self.outgoing().clean(documents::description(item));
                let documents = self.documents(&[item])?;
                // A person merged it while dev was at work on more, which stays on its branch.
                let keeps_branch =
                    landing.candidate.is_none() && !item.is_green() || item.gate.review.due || item.dev.draft;
                landing.proposal.merged.clone().map(|merged| ForgeAction::Settle {
                    merged,
                    summary,
                    keeps_branch,
                    documents,
                })
            }
        };
        action.ok_or_else(|| Error::Bug(format!("item {} is not ready for {step:?}", item.task.id)))
    }
}

/// Files that do not fit in `room` are named, and the whole diff is handed out at `path`.
fn abridged(whole: String, room: usize, path: PathBuf, handouts: &mut Handouts) -> Diff {
    let mut diff = Diff::abridged(&whole, room);
    if !diff.left_out.is_empty() {
        diff.whole = Some(path.clone());
        handouts.push((path, whole));
    }
    diff
}
