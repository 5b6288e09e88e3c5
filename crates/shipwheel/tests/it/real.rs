//! Puts the real agents behind the binary, talking to a model that is scripted role by role.

use std::collections::HashMap;
use std::sync::Mutex;

use serde_json::{Value, json};
use shipwheel_agents::brief::Prompts;
use shipwheel_core::role::Role;
use shipwheel_testkit::model::{Request, ScriptedModel, Step, path_with_agents};

use crate::world::World;

/// The start of one conversation between an agent and the model.
pub struct Turn<'a> {
    pub role: Role,
    /// Which conversation this is in this role, from 1. An agent's own retry of a first request counts as another.
    pub call: usize,
    pub request: &'a Request,
}

impl World {
    /// Puts the agents on PATH and points them at the model. `script` gives the model's steps for each conversation,
    /// and the last of them repeats. The model serves until it is dropped.
    pub fn real_agents(&mut self, script: impl Fn(&Turn) -> Vec<Step> + Send + Sync + 'static) -> ScriptedModel {
        let (calls, conversations) = (Mutex::new(HashMap::new()), Mutex::new(HashMap::new()));
        let model = ScriptedModel::start(move |request| {
            let role = role_of(request);
            if request.turn() == 0 {
                let call = *calls.lock().unwrap().entry(role).and_modify(|call| *call += 1).or_insert(1);
                let steps = script(&Turn { role, call, request });
                conversations.lock().unwrap().insert(conversation(request), steps);
            }
            let steps = &conversations.lock().unwrap()[&conversation(request)];
            steps[request.turn().min(steps.len() - 1)].clone()
        });
        self.use_model(&model);
        model
    }

    pub fn use_model(&mut self, model: &ScriptedModel) {
        model.configure_opencode(&self.home);
        model.configure_gemini(&self.home);
        let variables = model.claude_env().into_iter().chain(model.configure_codex(&self.home));
        self.env.extend(variables.chain([("PATH", path_with_agents())]).map(|(name, value)| (name.into(), value)));
    }
}

impl Turn<'_> {
    /// Runs a command with the shell tool of whichever agent is asking.
    pub fn shell(&self, command: &str) -> Step {
        self.request.shell(command)
    }

    /// A review or QA verdict that finds every criterion met.
    pub fn judged(&self, findings: Value, rulings: Value) -> Step {
        let prompt = self.request.brief().unwrap_or_default();
        let ids = (1..).map(|number| format!("C{number}")).take_while(|id| prompt.contains(&format!("\n{id}: ")));
        let criteria: Vec<_> = ids.map(|id| json!({"criterion": id, "met": true})).collect();
        Step::verdict(json!({"findings": findings, "rulings": rulings, "criteria": criteria}))
    }

    /// What a role does when all goes well. Dev adds a line to `work.txt`.
    pub fn as_usual(&self) -> Vec<Step> {
        let verdict = match self.role {
            Role::Dev => return vec![self.shell("echo work >>work.txt"), finished()],
            Role::Review | Role::Qa => return vec![self.judged(json!([]), json!([]))],
            Role::Predict => json!({"predictions": [{"category": "logic", "text": "Empty input is mishandled."}]}),
            Role::Diagnose => json!({"cause": "implementation", "explanation": "The same defect keeps coming back."}),
            Role::Retro => json!({"report": "Nothing to learn."}),
            role => panic!("the test has no script for {role}"),
        };
        vec![Step::verdict(verdict)]
    }
}

pub fn finished() -> Step {
    Step::verdict(json!({"status": "done", "summary": "Did the work."}))
}

/// Told by the first line of the role's embedded prompt.
pub fn role_of(request: &Request) -> Role {
    let (system, prompts) = (request.system(), Prompts::default());
    let is_briefed =
        |role: &Role| prompts.role_text(*role).lines().next().is_some_and(|first| system.lines().any(|it| it == first));
    Role::ALL.into_iter().find(is_briefed).unwrap_or_else(|| panic!("no role is told this:\n{system}"))
}

/// The first request of each conversation so far.
pub fn openings(model: &ScriptedModel) -> Vec<Request> {
    model.requests().into_iter().filter(|request| !request.model().is_empty() && request.turn() == 0).collect()
}

/// What stays the same through a conversation, and tells it from others that run beside it.
fn conversation(request: &Request) -> String {
    format!("{} {} {:?}", role_of(request), request.model(), request.brief())
}
