//! Checks requests and replies against GitHub's published OpenAPI description.
//!
//! It knows the keywords that give a value its shape: `$ref`, `type`, `nullable`, `enum`, `required`, `properties`,
//! `items`, `allOf`, `anyOf` and `oneOf` (read as `anyOf`). Unlike the description, it forbids unknown fields.

use std::sync::LazyLock;

use serde_json::Value;

use crate::tools::report_skipped;

static DESCRIPTION: LazyLock<Option<Description>> = LazyLock::new(|| {
    let Some(path) = std::env::var_os("SHIPWHEEL_TEST_OPENAPI") else {
        report_skipped("the GitHub stand-in was not checked against the OpenAPI description; see .ci/install-forges");
        return None;
    };
    Some(Description(serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()))
});

/// Statuses that any operation may give, and that the description lists only here and there.
const GENERAL_STATUSES: [u16; 5] = [304, 401, 403, 404, 429];

pub(super) struct Description(Value);

pub(super) struct Exchange<'a> {
    pub method: &'a str,
    pub path: &'a str,
    pub query: &'a [(String, String)],
    pub request: &'a Value,
    pub status: u16,
    pub reply: &'a Value,
}

type Verdict = Result<(), String>;

impl Description {
    pub fn installed() -> Option<&'static Self> {
        DESCRIPTION.as_ref()
    }

    pub fn check(&self, exchange: &Exchange) -> Verdict {
        let operation = self.operation(exchange).ok_or("there is no such operation")?;
        let parameters = operation["parameters"].as_array().into_iter().flatten().map(|it| self.resolve(it));
        for (name, text) in exchange.query {
            let parameter =
                parameters.clone().find(|parameter| parameter["name"] == **name && parameter["in"] == "query");
            let schema = &parameter.ok_or(format!("there is no parameter {name}"))?["schema"];
            let value = text.parse::<u64>().map_or_else(|_| text.as_str().into(), Value::from);
            self.conforms(&value, schema, name, true)?;
        }
        let schema_of = |message| self.resolve(message).pointer("/content/application~1json/schema");
        match schema_of(&operation["requestBody"]) {
            Some(schema) => self.conforms(exchange.request, schema, "request", true)?,
            None if exchange.request.is_null() => {}
            None => return Err("it takes no body".into()),
        }
        match operation["responses"].get(exchange.status.to_string()) {
            Some(reply) => {
                schema_of(reply).map_or(Ok(()), |schema| self.conforms(exchange.reply, schema, "reply", true))
            }
            None if GENERAL_STATUSES.contains(&exchange.status) => Ok(()),
            None => Err(format!("it never answers {}", exchange.status)),
        }
    }

    /// Of the templates that fit, the one with the most literal parts.
    fn operation(&self, exchange: &Exchange) -> Option<&Value> {
        let parts: Vec<_> = exchange.path.split('/').collect();
        let fits = |template: &str| {
            let expected: Vec<_> = template.split('/').collect();
            let takes_slashes = template.ends_with("{ref}") || template.ends_with("{branch}");
            (expected.len() == parts.len() || (takes_slashes && expected.len() < parts.len()))
                && expected.iter().zip(&parts).all(|(expected, part)| expected.starts_with('{') || expected == part)
        };
        let method = exchange.method.to_lowercase();
        let paths = self.0["paths"].as_object()?.iter().filter(|(path, it)| it.get(&method).is_some() && fits(path));
        paths.max_by_key(|(path, _)| path.split('/').filter(|part| !part.starts_with('{')).count())?.1.get(&method)
    }

    fn resolve<'a>(&'a self, node: &'a Value) -> &'a Value {
        node["$ref"].as_str().map_or(node, |target| self.resolve(self.0.pointer(&target[1..]).unwrap()))
    }

    /// `is_whole` is false for one part of an `allOf`, which does not list every field.
    fn conforms(&self, value: &Value, schema: &Value, at: &str, is_whole: bool) -> Verdict {
        let schema = self.resolve(schema);
        if value.is_null() && schema["nullable"] == true {
            return Ok(());
        }
        let list = |keyword| schema[keyword].as_array().into_iter().flatten();
        list("allOf").try_for_each(|part| self.conforms(value, part, at, false))?;
        let choices = list("oneOf").chain(list("anyOf")).map(|choice| self.conforms(value, choice, at, is_whole));
        choices.reduce(Result::or).unwrap_or(Ok(()))?;
        let has_type = match schema["type"].as_str() {
            Some("object") => value.is_object(),
            Some("array") => value.is_array(),
            Some("string") => value.is_string(),
            Some("boolean") => value.is_boolean(),
            Some("integer") => value.is_i64(),
            Some("number") => value.is_number(),
            _ => true,
        };
        if !has_type || schema["enum"].as_array().is_some_and(|allowed| !allowed.contains(value)) {
            return Err(format!("{at} may not be {value}"));
        }
        if let Some(name) = list("required").filter_map(Value::as_str).find(|name| value.get(name).is_none()) {
            return Err(format!("{at} lacks {name}"));
        }
        for (name, field) in value.as_object().into_iter().flatten() {
            match schema["properties"].get(name) {
                Some(schema) => self.conforms(field, schema, &format!("{at}.{name}"), true)?,
                None if is_whole && schema["properties"].is_object() => {
                    return Err(format!("{at} has no field {name}"));
                }
                None => {}
            }
        }
        let mut items = value.as_array().into_iter().flatten();
        items.try_for_each(|item| self.conforms(item, &schema["items"], &format!("{at}[]"), true))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn departures_from_the_description_are_caught() {
        let Some(description) = Description::installed() else { return };
        let check = |path, request: Value, status, reply: &Value| {
            description.check(&Exchange { method: "PUT", path, query: &[], request: &request, status, reply }).err()
        };
        let (path, merged) = ("/repos/o/n/pulls/1/merge", json!({"sha": "a", "merged": true, "message": ""}));
        assert_eq!(check(path, json!({"sha": "a"}), 200, &merged), None);
        assert_eq!(check(path, json!({"shaa": "a"}), 200, &merged).unwrap(), "request has no field shaa");
        assert_eq!(
            check(path, json!({"merge_method": "x"}), 200, &merged).unwrap(),
            r#"request.merge_method may not be "x""#
        );
        assert_eq!(check(path, json!({}), 200, &json!({"sha": "a"})).unwrap(), "reply lacks merged");
        assert_eq!(check(path, json!({}), 201, &merged).unwrap(), "it never answers 201");
        assert_eq!(check("/repos/o/n/pulls/1/land", json!({}), 200, &merged).unwrap(), "there is no such operation");
    }
}
