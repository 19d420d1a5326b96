//! Holds a value against a CRD's structural schema, so that `rackwright plan` and the API server agree.

use std::collections::BTreeSet;

use regex_lite::Regex;
use serde_json::{Map, Value};

use super::quantity::Quantity;
use super::refusal::Refusal;

pub(super) fn check(value: &Value, schema: &Value, path: &str) -> Vec<Refusal> {
    if let Some(problem) = problem(value, schema) {
        return vec![Refusal::new(path, problem)];
    }
    match value {
        Value::Object(fields) if schema["x-kubernetes-preserve-unknown-fields"] != true => {
            check_fields(fields, schema, path)
        }
        Value::Array(items) if schema["items"].is_object() => check_items(items, schema, path),
        _ => Vec::new(),
    }
}

fn check_fields(fields: &Map<String, Value>, schema: &Value, path: &str) -> Vec<Refusal> {
    let mut refusals = Vec::new();
    for (key, field) in fields {
        let path = format!("{path}.{key}");
        match schema["properties"].get(key).or(schema.get("additionalProperties")) {
            Some(schema) => refusals.extend(check(field, schema, &path)),
            None => refusals.push(Refusal::new(path, "unknown field")),
        }
    }
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let missing = required.filter(|key| !fields.contains_key(*key));
    refusals.extend(missing.map(|key| Refusal::new(format!("{path}.{key}"), "is required")));
    refusals
}

fn check_items(items: &[Value], schema: &Value, path: &str) -> Vec<Refusal> {
    let mut refusals = Vec::new();
    let mut seen = BTreeSet::new();
    for (at, item) in items.iter().enumerate() {
        refusals.extend(check(item, &schema["items"], &format!("{path}[{at}]")));
        if let Some(key) = schema["x-kubernetes-list-map-keys"][0].as_str()
            && let Some(name) = item[key].as_str()
            && !seen.insert(name)
        {
            refusals.push(Refusal::new(format!("{path}[{at}].{key}"), format!("{name:?} is listed twice")));
        }
    }
    refusals
}

fn problem(value: &Value, schema: &Value) -> Option<String> {
    if schema["type"].is_null() && schema["pattern"].is_string() {
        // Only a quantity has a pattern and no type.
        return serde_json::from_value::<Quantity>(value.clone()).err().map(|error| error.to_string());
    }
    if let Some(expected) = wrong_type(value, schema) {
        return Some(expected);
    }
    if let Some(allowed) = schema["enum"].as_array().filter(|allowed| !allowed.contains(value)) {
        let allowed: Vec<&str> = allowed.iter().filter_map(Value::as_str).collect();
        return Some(format!("{value} is not one of {}", allowed.join(", ")));
    }
    let (size, least, most, unit) = match value {
        Value::Number(number) => (number.as_f64()?, "minimum", "maximum", ""),
        Value::String(text) => (text.chars().count() as f64, "minLength", "maxLength", " characters"),
        Value::Array(items) => (items.len() as f64, "minItems", "maxItems", " items"),
        Value::Object(fields) => (fields.len() as f64, "minProperties", "maxProperties", " keys"),
        _ => return None,
    };
    if let Some(least) = schema[least].as_f64().filter(|least| size < *least) {
        return Some(format!("{size}{unit} is under the minimum of {least}"));
    }
    if let Some(most) = schema[most].as_f64().filter(|most| size > *most) {
        return Some(format!("{size}{unit} is over the limit of {most}"));
    }
    let (text, pattern) = (value.as_str()?, schema["pattern"].as_str()?);
    let matches = Regex::new(pattern).expect("the schema's patterns are constants").is_match(text);
    (!matches).then(|| format!("{value} does not match {pattern}"))
}

fn wrong_type(value: &Value, schema: &Value) -> Option<String> {
    let expected = match schema["type"].as_str()? {
        "object" if !value.is_object() => "a map",
        "array" if !value.is_array() => "a list",
        "boolean" if !value.is_boolean() => "true or false",
        "integer" if !value.is_i64() && !value.is_u64() => "a whole number",
        "number" if !value.is_number() => "a number",
        "string" if value.is_number() || value.is_boolean() => "text (put it in quotes)",
        "string" if !value.is_string() => "text",
        _ => return None,
    };
    let found = match value {
        Value::Object(_) => "a map".to_owned(),
        Value::Array(_) => "a list".to_owned(),
        scalar => scalar.to_string(),
    };
    Some(format!("must be {expected}, not {found}"))
}
