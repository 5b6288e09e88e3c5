//! A scripted step as each vendor's server-sent events.

use serde_json::{Value, json};

use crate::model::{Request, Step};

/// `number` makes the ids in the answer unique.
pub(crate) fn events(request: &Request, step: Step, number: usize) -> String {
    let (text, calls) = match step {
        Step::Text(text) => (Some(text), Vec::new()),
        Step::Verdict(verdict) if request.is_codex() => (Some(verdict.to_string()), Vec::new()),
        Step::Verdict(verdict) => (None, vec![("StructuredOutput".into(), verdict)]),
        Step::Tools(calls) => (None, calls),
        Step::Error { .. } | Step::Drop => (None, Vec::new()),
    };
    let events =
        if request.is_codex() { responses(text, &calls, number) } else { messages(request, text, &calls, number) };
    let named = |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default());
    events.iter().map(named).collect()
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
