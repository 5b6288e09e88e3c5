//! The stand-in's REST operations.

use serde_json::{Value, json};

use super::state::{ID_OFFSET, Issue, OTHER_REPOSITORY, Pull, REPOSITORY, State};
use crate::forge::site::Person;
use crate::forge::world::text;

pub struct Call {
    pub person: Person,
    pub method: String,
    pub path: String,
    pub query: Vec<(String, String)>,
    pub body: Value,
}

pub struct Answer {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Value,
}

impl Answer {
    pub fn json(status: u16, body: Value) -> Self {
        Self { status, headers: Vec::new(), body }
    }
}

pub fn refusal(status: u16, message: &str) -> Answer {
    Answer::json(status, json!({"message": message, "documentation_url": "https://docs.github.com/rest"}))
}

fn ok(body: Value) -> Answer {
    Answer::json(200, body)
}

impl Call {
    fn parameter(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    fn wants(&self, issue: &Issue) -> bool {
        ["all", issue.state()].contains(&self.parameter("state").unwrap_or("open"))
    }
}

impl State {
    /// `None` is a 404.
    pub fn route(&mut self, call: &Call) -> Option<Answer> {
        if call.person == Person::Owner && self.forbidden.iter().any(|part| call.path.contains(part)) {
            return Some(refusal(403, "Resource not accessible by personal access token"));
        }
        if call.path == "/user" {
            return Some(ok(self.profile(call.person)));
        }
        if let Some(number) = call.path.strip_prefix(&format!("/repos/{OTHER_REPOSITORY}/issues/")) {
            let issue = self.foreign_issues.iter().find(|issue| issue.number.to_string() == number)?;
            return Some(ok(self.issue_json(OTHER_REPOSITORY, issue)));
        }
        let parts: Vec<_> = call.path.strip_prefix(&format!("/repos/{REPOSITORY}"))?.split('/').collect();
        match (call.method.as_str(), parts.as_slice()) {
            ("GET", ["", rest @ ..]) => self.read(call, rest),
            ("POST", ["", "issues"] | ["", "issues", _, "comments"]) => self.write(call, &parts[1..]),
            _ if call.person == Person::Stranger => Some(refusal(403, "Must have push access")),
            (_, ["", rest @ ..]) => self.write(call, rest),
            _ => None,
        }
    }

    fn read(&self, call: &Call, path: &[&str]) -> Option<Answer> {
        let issue = || self.issue(path.get(1)?.parse().ok()?);
        let describe = |issue| self.issue_json(REPOSITORY, issue);
        let newest_first = self.issues.iter().rev().filter(|issue| call.wants(issue));
        Some(match path {
            [] => ok(self.full_repository(call.person)),
            ["issues"] => self.page(call, newest_first.map(describe)),
            ["issues", _] => ok(describe(issue()?)),
            ["issues", _, "comments"] => self.page(call, issue()?.comments.iter().map(|it| self.comment_json(it))),
            ["issues", _, "dependencies", "blocked_by"] => {
                self.page(call, issue()?.blocked_by.iter().filter_map(|number| self.issue(*number)).map(describe))
            }
            ["issues", _, "sub_issues"] => {
                let parent = Some(issue()?.number);
                self.page(call, self.issues.iter().filter(|child| child.parent == parent).map(describe))
            }
            ["pulls", _, "reviews"] => self.page(call, self.reviews_of(issue()?.pull.as_ref()?).into_iter()),
            ["pulls", _, "comments"] => self.page(call, self.line_comments_of(issue()?.pull.as_ref()?).into_iter()),
            ["pulls"] => {
                let fits = |pull: &Pull| {
                    call.parameter("head").is_none_or(|head| head.strip_prefix("acme:") == Some(&pull.branch))
                        && call.parameter("base").is_none_or(|base| base == pull.base)
                };
                let pulls = newest_first.filter(|issue| issue.pull.as_ref().is_some_and(fits));
                self.page(call, pulls.filter_map(|issue| self.simple_pull(issue)))
            }
            ["pulls", _] => ok(self.full_pull(issue()?)?),
            ["pulls", _, "merge-async", _] => ok(self.queue_result(issue()?.number)?),
            ["collaborators", login, "permission"] => {
                let level = ["admin", "write", "read"][Person::ALL.iter().position(|it| it.login() == *login)?];
                ok(json!({"permission": level, "role_name": level, "user": null}))
            }
            ["branches", name @ ..] => ok(self.branch_json(&name.join("/"))?),
            ["compare", range] => ok(self.comparison(range)?),
            ["rules", "branches", "main"] => self.page(call, self.rules().into_iter()),
            ["rules", "branches", ..] => ok(json!([])),
            ["commits", commit, "status"] => {
                let statuses = self.statuses_of(commit);
                let mut page = self.page(call, statuses.iter().map(|status| self.status_json(status)));
                page.body = self.combined_status(commit, &statuses, page.body.take());
                page
            }
            ["commits", commit, "check-runs"] => {
                let runs = self.check_runs_of(commit).into_iter().map(|(id, run)| self.check_run_json(id, run));
                self.counted_page(call, "check_runs", runs.collect())
            }
            ["actions", "runs"] => {
                self.counted_page(call, "workflow_runs", self.workflow_runs_of(call.parameter("head_sha")))
            }
            ["actions", "runs", id, "jobs"] => self.counted_page(call, "jobs", self.jobs_of(id.parse().ok()?)),
            ["actions", "jobs", id, "logs"] => {
                let location = ("location", format!("{}/storage/{id}", self.url));
                Answer { status: 302, headers: vec![location], body: Value::Null }
            }
            _ => return None,
        })
    }

    fn write(&mut self, call: &Call, path: &[&str]) -> Option<Answer> {
        let number = path.get(1).and_then(|number| number.parse().ok()).unwrap_or(0);
        let body = &call.body;
        if text(&body["body"]).chars().count() > 65_536 {
            return Some(refusal(422, "Body is too long"));
        }
        let new = Issue::new(self.issues.len() as u64 + 1, call.person, body);
        Some(match (call.method.as_str(), path) {
            ("POST", ["issues"]) => {
                self.issues.push(new);
                Answer::json(201, self.issue_json(REPOSITORY, self.issues.last()?))
            }
            ("PATCH", [kind @ ("issues" | "pulls"), _]) => {
                let issue = self.issue_mut(number)?;
                issue.title = body["title"].as_str().unwrap_or(&issue.title).into();
                issue.body = body["body"].as_str().unwrap_or(&issue.body).into();
                if body["state"] == "closed" {
                    issue.closed.get_or_insert_with(|| body["state_reason"].as_str().unwrap_or("completed").into());
                }
                let issue = self.issue(number)?;
                ok(if *kind == "pulls" { self.full_pull(issue)? } else { self.issue_json(REPOSITORY, issue) })
            }
            ("POST", ["issues", _, "comments"]) => {
                let comment = (call.person, text(&body["body"]));
                self.issue_mut(number)?.comments.push(comment.clone());
                Answer::json(201, self.comment_json(&comment))
            }
            ("POST", ["issues", _, "dependencies", "blocked_by"]) => {
                let prerequisite = self.issue(body["issue_id"].as_u64()?.checked_sub(ID_OFFSET)?)?.number;
                let links = &mut self.issue_mut(number)?.blocked_by;
                if links.contains(&prerequisite) {
                    return Some(refusal(422, "The dependency already exists"));
                }
                links.push(prerequisite);
                Answer::json(201, self.issue_json(REPOSITORY, self.issue(number)?))
            }
            ("POST", ["pulls", _, "comments", to, "replies"]) => {
                Answer::json(201, self.reply(call.person, number, to.parse().ok()?, &text(&body["body"]))?)
            }
            ("POST", ["pulls"]) => self.open_pull(new, text(&body["head"]), text(&body["base"]))?,
            ("PUT", ["pulls", _, "merge"]) => self.merge(call.person, number, body)?,
            ("PUT", ["pulls", _, "merge-async"]) => self.enqueue(number, body)?,
            ("POST", ["statuses", commit]) => {
                self.statuses.push((commit.to_string(), body.clone()));
                let mut status = self.status_json(body);
                status["creator"] = Value::Null;
                Answer::json(201, status)
            }
            ("DELETE", ["git", "refs", "heads", name @ ..]) => {
                if self.git(&["branch", "-D", &name.join("/")]).is_none() {
                    return Some(refusal(422, "Reference does not exist"));
                }
                self.follow_branches();
                Answer::json(204, Value::Null)
            }
            _ => return None,
        })
    }

    fn open_pull(&mut self, new: Issue, branch: String, base: String) -> Option<Answer> {
        let mut open = self.issues.iter().filter(|it| it.closed.is_none()).filter_map(|it| it.pull.as_ref());
        if open.any(|pull| pull.branch == branch && pull.base == base) {
            return Some(refusal(422, "A pull request already exists"));
        }
        let Some(head) = self.tip(&branch) else { return Some(refusal(422, "The head is invalid")) };
        if self.git(&["merge-base", "--is-ancestor", &head, &base]).is_some() {
            return Some(refusal(422, "No commits between the base and the head"));
        }
        self.issues.push(Issue { pull: Some(Pull { branch, base, head, ..Pull::default() }), ..new });
        Some(Answer::json(201, self.full_pull(self.issues.last()?)?))
    }

    fn counted_page(&self, call: &Call, name: &str, items: Vec<Value>) -> Answer {
        let count = items.len();
        let mut page = self.page(call, items.into_iter());
        page.body = json!({"total_count": count, name: page.body});
        page
    }

    fn page(&self, call: &Call, items: impl Iterator<Item = Value>) -> Answer {
        let number = |name, default| call.parameter(name).and_then(|text| text.parse().ok()).unwrap_or(default);
        let (size, page): (usize, usize) = (number("per_page", 30).min(100), number("page", 1));
        let mut rest = items.skip(size * page.saturating_sub(1));
        let mut answer = ok(rest.by_ref().take(size).collect());
        if rest.next().is_some() {
            let mut query = url::form_urlencoded::Serializer::new(String::new());
            query.extend_pairs(call.query.iter().filter(|(name, _)| name != "page"));
            let query = query.append_pair("page", &(page + 1).to_string()).finish();
            answer.headers.push(("link", format!("<{}/api/v3{}?{query}>; rel=\"next\"", self.url, call.path)));
        }
        answer
    }
}
