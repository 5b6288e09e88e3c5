//! OpenAI's strict structured output, in which no field can be left out and `null` stands in.

use serde_json::{Map, Value, json};

/// `loose` with every object closed, every field required, and optional fields nullable.
pub(super) fn schema(loose: &Value) -> Value {
    let Some(mut strict) = loose.as_object().cloned() else { return loose.clone() };
    strict.retain(|keyword, _| !["default", "format", "$schema"].contains(&keyword.as_str()));
    if let Some(items) = strict.get_mut("items") {
        *items = schema(items);
    }
    for keyword in ["anyOf", "oneOf"] {
        if let Some(Value::Array(choices)) = strict.remove(keyword) {
            strict.insert("anyOf".into(), choices.iter().map(schema).collect());
        }
    }
    if let Some(fields) = loose["properties"].as_object() {
        let required = |name: &str| loose["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        let field = |name: &str, loose| if required(name) { schema(loose) } else { nullable(schema(loose)) };
        let fields: Map<_, _> = fields.iter().map(|(name, loose)| (name.clone(), field(name, loose))).collect();
        strict.insert("required".into(), fields.keys().cloned().collect());
        strict.insert("properties".into(), fields.into());
        strict.insert("additionalProperties".into(), false.into());
    }
    strict.into()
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
