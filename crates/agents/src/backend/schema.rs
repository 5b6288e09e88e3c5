//! A verdict's schema, as vendors take it.

use serde_json::{Map, Value, json};

/// Without the annotations that programs trip over. Claude Code before 2.1.205 drops its answer tool at `format`.
pub(super) fn plain(schema: &Value) -> Value {
    match schema {
        Value::Array(choices) => choices.iter().map(plain).collect(),
        Value::Object(fields) => {
            // A field that happens to have such a name has a schema as its value.
            let is_annotation = |name: &str, value: &Value| ["format", "$schema"].contains(&name) && value.is_string();
            let kept = fields.iter().filter(|(name, value)| !is_annotation(name, value));
            kept.map(|(name, value)| (name.clone(), plain(value))).collect()
        }
        other => other.clone(),
    }
}

/// For OpenAI: `loose` with every object closed, every field required, and optional fields nullable.
pub(super) fn strict(loose: &Value) -> Value {
    let Some(mut closed) = loose.as_object().cloned() else { return loose.clone() };
    closed.remove("default");
    if let Some(items) = closed.get_mut("items") {
        *items = strict(items);
    }
    for keyword in ["anyOf", "oneOf"] {
        if let Some(Value::Array(choices)) = closed.remove(keyword) {
            closed.insert("anyOf".into(), choices.iter().map(strict).collect());
        }
    }
    if let Some(fields) = loose["properties"].as_object() {
        let required = |name: &str| loose["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        let field = |name: &str, loose| if required(name) { strict(loose) } else { nullable(strict(loose)) };
        let fields: Map<_, _> = fields.iter().map(|(name, loose)| (name.clone(), field(name, loose))).collect();
        closed.insert("required".into(), fields.keys().cloned().collect());
        closed.insert("properties".into(), fields.into());
        closed.insert("additionalProperties".into(), false.into());
    }
    closed.into()
}

fn nullable(schema: Value) -> Value {
    let already = schema["type"].as_array().is_some_and(|types| types.contains(&json!("null")));
    if already { schema } else { json!({"anyOf": [schema, {"type": "null"}]}) }
}

/// The answer as the loose schema would have had it.
pub(super) fn without_nulls(answer: Value) -> Value {
    match answer {
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        Value::Object(fields) => {
            let given = fields.into_iter().filter(|(_, value)| !value.is_null());
            given.map(|(name, value)| (name, without_nulls(value))).collect()
        }
        other => other,
    }
}
