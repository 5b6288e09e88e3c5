//! GitHub's check runs, joined with the workflow runs that they belong to.
//!
//! Check runs alone mislead: a queued workflow and a job that `needs` another have none yet, and those of a run that
//! was replaced stay on the list.

use serde::Deserialize;
use serde_json::Value;
use shipwheel_core::ids::Oid;

use super::check::{Check, Progress};
use super::error::{ForgeError, Result};
use super::http::{Api, escape, or_none};

#[derive(Deserialize)]
struct WorkflowRun {
    id: u64,
    name: Option<String>,
    workflow_id: Option<u64>,
    event: Option<String>,
    check_suite_id: Option<u64>,
    status: Option<String>,
    conclusion: Option<String>,
    html_url: Option<String>,
}

/// A check run, or a job of Actions, which has the same id.
#[derive(Deserialize)]
struct Job {
    #[serde(default)]
    id: u64,
    #[serde(default)]
    name: String,
    status: String,
    conclusion: Option<String>,
    html_url: Option<String>,
    #[serde(default)]
    output: Value,
    #[serde(default)]
    check_suite: Value,
    run_id: Option<u64>,
}

/// Fails if the token cannot follow CI on `branch`. Says whether it can read check runs, which a fine-grained token
/// cannot in a private repository.
pub(super) fn probe(api: &Api, branch: &str) -> Result<bool> {
    let commit = format!("/commits/{}", escape(branch));
    let is_refused = |path: &str| Ok(api.get(&format!("{path}?per_page=1"))?.status == 403);
    for (path, permission) in [("/actions/runs".into(), "Actions"), (format!("{commit}/status"), "Commit statuses")] {
        if is_refused(&path)? {
            return Err(ForgeError::Auth(format!(
                "the token cannot follow CI; give it read access to \"{permission}\""
            )));
        }
    }
    is_refused(&format!("{commit}/check-runs")).map(|is_refused| !is_refused)
}

pub(super) fn checks(api: &Api, commit: &Oid, reads_check_runs: bool) -> Result<Vec<Check>> {
    let commit = escape(commit.as_str());
    // The runs are read first, so that a run which is seen as finished has all of its jobs on the list.
    let runs: Vec<WorkflowRun> = or_none(api.list_in(&format!("/actions/runs?head_sha={commit}"), "/workflow_runs"))?;
    let mut jobs: Vec<Job> = Vec::new();
    if reads_check_runs {
        jobs = or_none(api.list_in(&format!("/commits/{commit}/check-runs"), "/check_runs"))?;
    } else {
        for run in &runs {
            let of_run: Vec<Job> = api.list_in(&format!("/actions/runs/{}/jobs", run.id), "/jobs")?;
            jobs.extend(of_run.into_iter().map(|job| Job { run_id: Some(run.id), ..job }));
        }
    }
    let current = jobs.iter().filter(|job| !job.is_superseded(&jobs, &runs)).map(Check::from);
    let unreported = runs.iter().filter(|run| !run.is_superseded(&runs) && !run.is_explained_by(&jobs));
    Ok(current.chain(unreported.map(Check::from)).collect())
}

fn progress(status: Option<&str>, conclusion: Option<&str>) -> Progress {
    match (status, conclusion) {
        (Some("completed"), Some("success" | "neutral" | "skipped")) => Progress::Passed,
        // It waits for a person to approve the run, and no change to the code would help.
        (Some("completed"), Some("action_required")) => Progress::Running,
        (Some("completed"), Some("cancelled")) => Progress::Cancelled,
        (Some("completed"), _) => Progress::Failed,
        _ => Progress::Running,
    }
}

impl WorkflowRun {
    fn progress(&self) -> Progress {
        progress(self.status.as_deref(), self.conclusion.as_deref())
    }

    fn has(&self, job: &Job) -> bool {
        job.run_id == Some(self.id) || self.check_suite_id.is_some_and(|suite| job.check_suite["id"] == suite)
    }

    /// The runs for a push and for its pull request test different trees, so neither takes back the other's failure.
    /// A run that was skipped takes back nothing.
    fn replaces(&self, old: &Self) -> bool {
        let is_newer = self.workflow_id == old.workflow_id && self.id > old.id;
        let is_alike = self.event == old.event && self.conclusion.as_deref() != Some("skipped");
        is_newer && (is_alike || old.progress() == Progress::Cancelled)
    }

    /// A run that is still going counts until it ends, whatever has started since.
    fn is_superseded(&self, runs: &[Self]) -> bool {
        self.conclusion.is_some() && runs.iter().any(|run| run.replaces(self))
    }

    /// Whether its jobs say all that it does. A broken workflow file fails with no job at all.
    fn is_explained_by(&self, jobs: &[Job]) -> bool {
        let mut own = jobs.iter().filter(|job| self.has(job)).map(Job::progress);
        match self.progress() {
            Progress::Passed => own.next().is_some() || self.conclusion.as_deref() == Some("skipped"),
            Progress::Running => own.any(|progress| progress == Progress::Running),
            Progress::Failed | Progress::Cancelled => own.any(|progress| progress != Progress::Passed),
        }
    }
}

impl Job {
    fn progress(&self) -> Progress {
        progress(Some(&self.status), self.conclusion.as_deref())
    }

    fn is_superseded(&self, jobs: &[Self], runs: &[WorkflowRun]) -> bool {
        let mut namesakes = jobs.iter().filter(|other| other.name == self.name && other.id > self.id);
        let Some(own) = runs.iter().find(|run| run.has(self)) else {
            return self.progress() == Progress::Cancelled && namesakes.next().is_some();
        };
        let is_cancelled = self.progress() == Progress::Cancelled;
        let repeats_it = |run: &WorkflowRun| {
            namesakes.clone().any(|job| run.has(job) && job.conclusion.as_deref() != Some("skipped"))
        };
        // A newer run that is unfinished may yet come to this job.
        let mut newer = runs.iter().filter(|run| run.replaces(own));
        newer.any(|run| is_cancelled || run.progress() == Progress::Running || repeats_it(run))
    }
}

impl From<&Job> for Check {
    fn from(job: &Job) -> Self {
        let output = ["title", "summary", "text"].into_iter().filter_map(|part| job.output[part].as_str());
        let summary = job.conclusion.as_deref().into_iter().chain(output).collect::<Vec<_>>().join("\n");
        Self { name: job.name.clone(), progress: job.progress(), summary, url: job.html_url.clone(), job: Some(job.id) }
    }
}

impl From<&WorkflowRun> for Check {
    fn from(run: &WorkflowRun) -> Self {
        let awaits_approval =
            run.conclusion.as_deref() == Some("action_required") || run.status.as_deref() == Some("waiting");
        let remark = if awaits_approval { ", which awaits approval" } else { "" };
        Self {
            name: format!("the workflow {}{remark}", run.name.as_deref().unwrap_or("without a name")),
            progress: run.progress(),
            summary: run.conclusion.clone().unwrap_or_default(),
            url: run.html_url.clone(),
            job: None,
        }
    }
}
