//! Canonical forms of JSON, for comparing and hashing specs.

use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

pub fn value(data: &impl Serialize) -> Value {
    serde_json::to_value(data).expect("our types have string keys and no failing serializers")
}

/// Drops null fields, as the API server does before it stores a resource.
pub fn without_nulls(mut value: Value) -> Value {
    retain(&mut value, &|field| !field.is_null());
    value
}

/// A short hash that ignores key order and empty fields, so that a new optional field changes no hash.
pub fn hash(data: &impl Serialize) -> String {
    let mut value = value(data);
    retain(&mut value, &|field| !is_empty(field));
    hash_of_text(&sorted_text(value))
}

pub fn hash_of_text(text: &str) -> String {
    format!("{:.12x}", Sha256::digest(text))
}

/// JSON with sorted keys.
pub fn text(data: &impl Serialize) -> String {
    sorted_text(value(data))
}

fn sorted_text(mut value: Value) -> String {
    value.sort_all_objects();
    serde_json::to_string(&value).expect("a value is JSON")
}

/// Maps merge by key, at any depth. Anything else is replaced.
pub fn merge(base: &mut Value, over: &Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            over.iter().for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value))
        }
        (base, over) => base.clone_from(over),
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    }
}

fn retain(value: &mut Value, keep: &dyn Fn(&Value) -> bool) {
    match value {
        Value::Object(fields) => fields.retain(|_, field| {
            retain(field, keep);
            keep(field)
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| retain(item, keep)),
        _ => {}
    }
}
