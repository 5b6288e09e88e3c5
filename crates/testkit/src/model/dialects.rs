//! Other vendors' requests in the shape of Anthropic's, so that a test reads them all alike.

use serde_json::{Value, json};

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn text_in(content: &Value) -> String {
    let blocks = list(content).iter().filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).map(|text| format!("{text}\n")).collect()
}

pub(super) fn from_chat(body: &Value) -> Value {
    let (system, others): (Vec<_>, Vec<_>) = list(&body["messages"]).iter().partition(|it| it["role"] == "system");
    let message = |it: &Value| match it["role"].as_str() {
        Some("tool") => json!({"role": "user", "content": [{"type": "tool_result", "content": it["content"]}]}),
        _ => it.clone(),
    };
    let tool = |it: &Value| json!({"name": it["function"]["name"], "input_schema": it["function"]["parameters"]});
    json!({
        "model": body["model"],
        "system": system.iter().map(|it| text_in(&it["content"])).collect::<String>(),
        "messages": others.into_iter().map(message).collect::<Value>(),
        "tools": list(&body["tools"]).iter().map(tool).collect::<Value>(),
    })
}

pub(super) fn from_gemini(path: &str, body: &Value) -> Value {
    let part = |it: &Value| match it["functionResponse"].get("response") {
        Some(response) => {
            json!({"type": "tool_result", "content": response.get("output").unwrap_or(&response["error"])})
        }
        None => it.clone(),
    };
    let message = |it: &Value| {
        let role = if it["role"] == "model" { "assistant" } else { "user" };
        json!({"role": role, "content": list(&it["parts"]).iter().map(part).collect::<Value>()})
    };
    let tool = |it: &Value| json!({"name": it["name"], "input_schema": it["parametersJsonSchema"]});
    json!({
        "model": path.rsplit(['/', ':']).nth(1),
        "system": text_in(&body["systemInstruction"]["parts"]),
        "messages": list(&body["contents"]).iter().map(message).collect::<Value>(),
        "tools": list(&body["tools"][0]["functionDeclarations"]).iter().map(tool).collect::<Value>(),
    })
}
