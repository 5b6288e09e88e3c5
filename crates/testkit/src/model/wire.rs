//! A scripted step as each vendor's server-sent events.

use serde_json::{Value, json};

use super::request::{Client, Request};
use super::step::Step;

/// What the answer tools say to an answer that they take.
const ACCEPTED: [&str; 2] = ["Accepted.", "Structured output provided successfully"];

/// `number` makes the ids in the answer unique.
pub(super) fn events(request: &Request, step: Step, number: usize) -> String {
    let (text, calls) = match step {
        Step::Text(text) => (Some(text), Vec::new()),
        Step::Verdict(verdict) if request.is_codex() => (Some(verdict.to_string()), Vec::new()),
        // Most agents go on after the answer, until the model stops calling tools.
        Step::Verdict(_)
            if request
                .tool_results()
                .last()
                .is_some_and(|result| ACCEPTED.iter().any(|words| result.contains(words))) =>
        {
            (Some("Done.".into()), Vec::new())
        }
        Step::Verdict(verdict) => (None, vec![(request.client().answer_tool().into(), verdict)]),
        Step::Tools(calls) => (None, calls),
        Step::Error { .. } | Step::Drop => (None, Vec::new()),
    };
    let events = match request.client() {
        Client::Claude => messages(request, text, &calls, number),
        Client::Codex => responses(text, &calls, number),
        Client::OpenCode => chat(text, &calls, number),
        Client::Gemini => gemini(text, &calls),
    };
    let name = |event: &Value| event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
    events.iter().map(|event| format!("{}data: {event}\n\n", name(event))).collect()
}

fn chat(text: Option<String>, calls: &[(String, Value)], number: usize) -> Vec<Value> {
    let call = |(index, (name, input)): (usize, &(String, Value))| {
        let function = json!({"name": name, "arguments": input.to_string()});
        json!({"index": index, "id": format!("call_{number}_{index}"), "type": "function", "function": function})
    };
    let delta = json!({"role": "assistant", "content": text, "tool_calls": calls.iter().enumerate().map(call).collect::<Value>()});
    let choice =
        json!({"index": 0, "delta": delta, "finish_reason": if calls.is_empty() { "stop" } else { "tool_calls" }});
    let usage =
        json!({"prompt_tokens": 1300, "prompt_tokens_details": {"cached_tokens": 300}, "completion_tokens": 50});
    vec![json!({"id": format!("chat_{number}"), "choices": [choice], "usage": usage})]
}

fn gemini(text: Option<String>, calls: &[(String, Value)]) -> Vec<Value> {
    let calls = calls.iter().map(|(name, input)| json!({"functionCall": {"name": name, "args": input}}));
    let parts: Value = text.map(|text| json!({"text": text})).into_iter().chain(calls).collect();
    let usage = json!({"promptTokenCount": 1300, "cachedContentTokenCount": 300, "candidatesTokenCount": 50, "totalTokenCount": 1350});
    vec![
        json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}], "usageMetadata": usage}),
    ]
}

fn messages(request: &Request, text: Option<String>, calls: &[(String, Value)], number: usize) -> Vec<Value> {
    let text = text.map(|text| (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": text})));
    let uses = calls.iter().enumerate().map(|(index, (name, input))| {
        let start = json!({"type": "tool_use", "id": format!("toolu_{number}_{index}"), "name": name, "input": {}});
        (start, json!({"type": "input_json_delta", "partial_json": input.to_string()}))
    });
    let mut events = vec![json!({"type": "message_start", "message": {
        "id": format!("msg_{number}"), "type": "message", "role": "assistant", "model": request.model(), "content": [],
        "usage": {"input_tokens": 1000, "cache_read_input_tokens": 300, "output_tokens": 1},
    }})];
    for (index, (start, delta)) in text.into_iter().chain(uses).enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let stop_reason = if calls.is_empty() { "end_turn" } else { "tool_use" };
    events
        .push(json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 50}}));
    events.push(json!({"type": "message_stop"}));
    events
}

fn responses(text: Option<String>, calls: &[(String, Value)], number: usize) -> Vec<Value> {
    let text = text.map(|text| {
        let content = json!([{"type": "output_text", "text": text}]);
        json!({"type": "message", "id": format!("msg_{number}"), "role": "assistant", "content": content})
    });
    let calls = calls.iter().enumerate().map(|(index, (name, input))| {
        let id = format!("call_{number}_{index}");
        match input {
            Value::String(_) => json!({"type": "custom_tool_call", "call_id": id, "name": name, "input": input}),
            _ => json!({"type": "function_call", "call_id": id, "name": name, "arguments": input.to_string()}),
        }
    });
    let usage = json!({
        "input_tokens": 1300, "input_tokens_details": {"cached_tokens": 300}, "output_tokens": 50, "total_tokens": 1350,
    });
    let id = format!("resp_{number}");
    let mut events = vec![json!({"type": "response.created", "response": {"id": id}})];
    events.extend(text.into_iter().chain(calls).map(|item| json!({"type": "response.output_item.done", "item": item})));
    events.push(json!({"type": "response.completed", "response": {"id": id, "usage": usage}}));
    events
}
