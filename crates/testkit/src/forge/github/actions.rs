//! GitHub Actions: runs of workflows, whose jobs are check runs too.

use serde_json::{Value, json};

use super::shapes::{Fill, TIME};
use super::state::{CheckRun, State, WorkflowRun};

/// Keeps a run's id apart from its check suite's, so that a client which confuses them fails.
const SUITE_OFFSET: usize = 500;

impl State {
    /// Newest first.
    pub fn workflow_runs_of(&self, commit: Option<&str>) -> Vec<Value> {
        let runs = self.workflow_runs.iter().enumerate().rev();
        let runs = runs.filter(|(_, run)| commit.is_none_or(|commit| commit == run.commit));
        runs.map(|(id, run)| self.workflow_run_json(id, run)).collect()
    }

    pub fn jobs_of(&self, run: usize) -> Vec<Value> {
        let jobs = self.check_runs.iter().enumerate().filter(|(_, job)| job.workflow_run == Some(run));
        let job_json = |(id, job)| {
            self.job_or_check_run(id, job)
                .fill("run_id", run)
                .fill("run_url check_run_url", &*self.url)
                .fill("created_at started_at", TIME)
                .fill("labels", json!([]))
                .fill("workflow_name head_branch runner_id runner_name runner_group_id runner_group_name", Value::Null)
        };
        jobs.map(job_json).collect()
    }

    pub fn check_run_json(&self, id: usize, run: &CheckRun) -> Value {
        let output =
            json!({"annotations_count": 0, "annotations_url": self.url}).fill("title summary text", Value::Null);
        self.job_or_check_run(id, run)
            .fill("output", output)
            .fill("pull_requests", json!([]))
            .fill("details_url", &*self.url)
            .fill("check_suite", run.workflow_run.map(|run| json!({"id": run + SUITE_OFFSET})))
            .fill("external_id started_at app", Value::Null)
    }

    fn job_or_check_run(&self, id: usize, run: &CheckRun) -> Value {
        json!({"id": id, "node_id": "", "head_sha": run.commit, "name": run.name, "conclusion": run.conclusion})
            .fill("status", if run.conclusion.is_some() { "completed" } else { "in_progress" })
            .fill("url html_url", &*self.url)
            .fill("completed_at", Value::Null)
    }

    fn workflow_run_json(&self, id: usize, run: &WorkflowRun) -> Value {
        let urls = "url html_url jobs_url logs_url check_suite_url cancel_url rerun_url artifacts_url workflow_url";
        json!({"id": id, "node_id": "", "name": run.workflow, "head_sha": run.commit, "event": run.event})
            .fill("workflow_id", self.workflow_runs.iter().position(|first| first.workflow == run.workflow))
            .fill("check_suite_id", id + SUITE_OFFSET)
            .fill("run_number", id)
            .fill("status", if run.conclusion.is_some() { "completed" } else { "queued" })
            .fill("conclusion", run.conclusion)
            .fill("path display_title", run.workflow)
            .fill("repository head_repository", self.repository())
            .fill("head_branch head_commit pull_requests", Value::Null)
            .fill("created_at updated_at", TIME)
            .fill(urls, &*self.url)
    }
}
