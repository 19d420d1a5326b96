//! The fields in which two specs differ.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;
use serde_json::Value;

const LONGEST_VALUE: usize = 60;

#[derive(Serialize)]
pub struct Change {
    field: String,
    from: Value,
    to: Value,
}

pub fn between(field: &str, from: &Value, to: &Value) -> Vec<Change> {
    match (from, to) {
        _ if from == to => Vec::new(),
        (Value::Object(_) | Value::Null, Value::Object(_) | Value::Null) => {
            let keys: BTreeSet<&String> =
                [from, to].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys()).collect();
            keys.into_iter().flat_map(|key| between(&format!("{field}.{key}"), &from[key], &to[key])).collect()
        }
        (Value::Array(old), Value::Array(new)) => (0..old.len().max(new.len()))
            .flat_map(|at| between(&format!("{field}[{at}]"), &from[at], &to[at]))
            .collect(),
        _ => vec![Change { field: field.to_owned(), from: from.clone(), to: to.clone() }],
    }
}

impl fmt::Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let brief = |value: &Value| match value.to_string() {
            _ if value.is_null() => "unset".to_owned(),
            text if text.chars().count() > LONGEST_VALUE => format!("{text:.LONGEST_VALUE$}..."),
            text => text,
        };
        write!(out, "{}: {} -> {}", self.field, brief(&self.from), brief(&self.to))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_change_is_named_by_its_innermost_field() {
        let from = json!({"replicas": 3, "racks": [{"name": "a", "zone": "x"}], "heap": "1Gi"});
        let to = json!({"replicas": 3, "racks": [{"name": "a", "zone": "y"}], "config": {"k": 1}, "image": null});
        let changes: Vec<String> = between("spec", &from, &to).iter().map(Change::to_string).collect();
        assert_eq!(
            changes,
            ["spec.config.k: unset -> 1", r#"spec.heap: "1Gi" -> unset"#, r#"spec.racks[0].zone: "x" -> "y""#]
        );
    }
}
