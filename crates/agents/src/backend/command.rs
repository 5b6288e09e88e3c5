//! Any program as an agent: one JSON object in, one line of JSON out.

use serde_json::{Value, json};
use shipwheel_core::failure::{Failure, FailureClass};
use shipwheel_core::usage::Usage;

use super::protocol::{Context, Invocation, Stream};
use crate::Outcome;
use crate::pictures::ATTACHMENTS;
use crate::process::supervisor::Exit;
use crate::transcript::entry::Entry;

pub(super) fn invocation(context: &Context, argv: &[String]) -> Invocation {
    let Context { host, turn, .. } = context;
    let env = context.command_environment(&host.env);
    let mut request = json!({
        "role": turn.role,
        "item": turn.item,
        "round": turn.round,
        "prompt": format!("{}\n\n{}", turn.system, turn.prompt),
        "schema": turn.schema,
    });
    for list in ["findings", "closed", "criteria", "predictions", ATTACHMENTS] {
        request[list] = turn.lists.get(list).cloned().unwrap_or_else(|| json!([]));
    }
    if let Some(model) = turn.model {
        request["model"] = json!(model);
    }
    if let Some(budget) = turn.budget_usd {
        request["budget_usd"] = json!(budget);
    }
    let args = argv.iter().skip(1).cloned().collect();
    Invocation {
        args,
        env,
        input: format!("{request}\n"),
        confinement: context.confinement(),
        servers: Vec::new(),
        stream: Box::<LastLine>::default(),
    }
}

#[derive(Default)]
pub(super) struct LastLine(Value);

impl Stream for LastLine {
    fn read(&mut self, event: &Value) -> Option<Vec<Entry>> {
        self.0 = event.clone();
        event.get("verdict").map(Entry::answer).or(event.get("error").map(Entry::problem)).map(|entry| vec![entry])
    }

    fn usage(&self) -> Usage {
        Usage { cost_usd: self.0["cost_usd"].as_f64().unwrap_or_default().max(0.0), unpriced_tokens: 0 }
    }

    fn outcome(&self, exit: &Exit) -> Result<Outcome, FailureClass> {
        let reply = &self.0;
        match (&reply["error"], &reply["verdict"], exit) {
            (_, _, Exit::NotStarted(_)) => Err(FailureClass::Unknown),
            (Value::Null, verdict @ Value::Object(_), Exit::Code(0)) => Ok(Outcome::Answer(verdict.clone())),
            (error, _, _) => Ok(Outcome::Failed(Failure {
                class: serde_json::from_value(error["kind"].clone()).or(Err(FailureClass::BadVerdict))?,
                message: error["message"].as_str().unwrap_or("reported by the agent").to_owned(),
                retry_after_ms: error["retry_after"].as_f64().map(|seconds| (seconds * 1000.0) as u64),
            })),
        }
    }
}
