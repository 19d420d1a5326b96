//! The CustomResourceDefinitions. An engine's is generated from the shared types and its own.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde_json::{Value, json};

use super::cluster_backup::{BACKUP_KIND, BACKUP_PLURAL, BackupRequestSpec, BackupStatus};
use super::database::Database;
use super::names::MAX_RACK_OBJECT_NAME;
use super::operation::{OPERATION_KIND, OPERATION_PLURAL, OperationSpec, OperationStatus};
use super::spec::SharedSpec;
use super::status::ClusterStatus;
use crate::support::json;

/// Of every kind.
pub const API_GROUP: &str = "rackwright.io";
/// Of every kind.
pub const API_VERSION: &str = "v1alpha1";

/// A CEL rule on the whole resource. It judges one spec alone: comparing with the last would block a revert.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rule {
    pub(crate) rule: String,
    pub(crate) message: String,
    pub(crate) field_path: String,
}

impl Rule {
    /// `rule` must hold, or else `message` is shown for the field at `field_path`, such as `.spec.replicas`.
    pub fn new(field_path: &str, rule: impl Into<String>, message: impl Into<String>) -> Self {
        Self { rule: rule.into(), message: message.into(), field_path: field_path.to_owned() }
    }

    /// A CEL expression: the StatefulSet names `<cluster><infix><rack>` fit, for the racks of the first of
    /// `holders` that lists any. `infix` is a CEL expression too.
    pub fn names_fit(infix: &str, holders: &[&str]) -> String {
        let room = format!("{MAX_RACK_OBJECT_NAME} - size({infix})");
        let default_rack = format!("size(self.metadata.name) + size('default') <= {room}");
        holders.iter().rev().fold(default_rack, |otherwise, holder| {
            format!(
                "(has({holder}.racks) && size({holder}.racks) > 0 ? \
                 {holder}.racks.all(rack, size(self.metadata.name) + size(rack.name) <= {room}) : {otherwise})"
            )
        })
    }
}

/// An engine's, with its own CEL rules.
pub(crate) fn cluster_crd<E: Database>(own_rules: Vec<Rule>) -> Value {
    let mut rules = vec![Rule::new(
        ".metadata",
        "self.metadata.name.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')",
        "metadata.name becomes a Service's name, so it must start with a letter and have no dots",
    )];
    rules.extend(own_rules);
    let mut status =
        merged::<E::Status>(structural::<ClusterStatus>(), "What the operator last saw and what it is doing.");
    status["required"].take();
    let schema = json!({
        "type": "object",
        "description": E::INFO.description,
        "required": ["spec"],
        "properties": {"metadata": {"type": "object"}, "spec": spec_schema::<E>(), "status": status},
        "x-kubernetes-validations": rules,
    });
    let version = json!({
        "schema": {"openAPIV3Schema": schema},
        "subresources": {
            "status": {},
            "scale": {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"},
        },
        "additionalPrinterColumns": [
            column("Ready", "string", ".status.readyOfDesired", 0),
            column("Version", "string", ".status.currentVersion", 0),
            column("Phase", "string", ".status.phase", 0),
            column("Action", "string", ".status.lastAction.name", 0),
            column("State", "string", ".status.lastAction.state", 0),
            column("Spec", "string", r#".status.conditions[?(@.type=="Accepted")].reason"#, 0),
            column("Age", "date", ".metadata.creationTimestamp", 0),
            column("Waiting", "string", ".status.waiting.message", 1),
        ],
    });
    definition(E::INFO.kind, &E::INFO.plural(), E::INFO.code, version)
}

/// `ClusterOperation`. It is the same for every engine, so that several operators can share it.
pub fn operation_crd() -> Value {
    let mut spec = structural::<OperationSpec>();
    spec["description"] = json!("What to do. Only `cancel` and `ttlSecondsAfterFinished` can be edited.");
    let fixed = ["cluster", "type", "group", "rack", "members", "parameters"].map(|field| {
        Rule::new(
            &format!(".{field}"),
            format!(
                "has(self.{field}) == has(oldSelf.{field}) && (!has(self.{field}) || self.{field} == oldSelf.{field})"
            ),
            "cannot be edited; cancel this operation, and create another",
        )
    });
    spec["x-kubernetes-validations"] = json!(fixed);
    let columns = [column("Type", "string", ".spec.type", 0), column("Phase", "string", ".status.phase", 0)];
    let about = "A request that runs once on one cluster, such as a restart.";
    definition(OPERATION_KIND, OPERATION_PLURAL, "op", request::<OperationStatus>(about, spec, &columns))
}

/// `ClusterBackup`, which is shared likewise.
pub fn backup_crd() -> Value {
    let mut spec = structural::<BackupRequestSpec>();
    spec["description"] = json!("What to back up. It cannot be edited.");
    spec["x-kubernetes-validations"] =
        json!([Rule::new(".cluster", "self.cluster == oldSelf.cluster", "cannot be edited; create another backup")]);
    let columns = [
        column("Phase", "string", ".status.phase", 0),
        column("Id", "string", ".status.id", 0),
        column("Percent", "integer", ".status.percentDone", 0),
    ];
    let about = "A request for one backup. Deleting it ends one that runs, and deletes nothing that is complete.";
    definition(BACKUP_KIND, BACKUP_PLURAL, "bk", request::<BackupStatus>(about, spec, &columns))
}

/// The version of a kind that asks something of one cluster.
fn request<Status: JsonSchema>(description: &str, spec: Value, own_columns: &[Value]) -> Value {
    let mut status = structural::<Status>();
    status["description"] = json!("How far it is.");
    let first = [column("Cluster", "string", ".spec.cluster.name", 0)];
    let last =
        [column("Age", "date", ".metadata.creationTimestamp", 0), column("Message", "string", ".status.message", 1)];
    let columns = [&first, own_columns, &last].concat();
    json!({
        "schema": {"openAPIV3Schema": {
            "type": "object",
            "description": description,
            "required": ["spec"],
            "properties": {"metadata": {"type": "object"}, "spec": spec, "status": status},
        }},
        "subresources": {"status": {}},
        "selectableFields": [{"jsonPath": ".spec.cluster.kind"}, {"jsonPath": ".spec.cluster.name"}],
        "additionalPrinterColumns": columns,
    })
}

fn column(name: &str, kind: &str, path: &str, priority: u8) -> Value {
    // The API server drops a zero. What is applied would then never equal what is stored.
    json!({"name": name, "type": kind, "jsonPath": path, "priority": (priority > 0).then_some(priority)})
}

fn definition(kind: &str, plural: &str, code: &str, details: Value) -> Value {
    let mut version = json!({"name": API_VERSION, "served": true, "storage": true});
    json::merge(&mut version, &details);
    json::without_nulls(json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{API_GROUP}")},
        "spec": {
            "group": API_GROUP,
            "scope": "Namespaced",
            "names": {
                "kind": kind,
                "plural": plural,
                "singular": kind.to_lowercase(),
                "shortNames": [format!("rw{code}")],
                "categories": ["rackwright"],
            },
            "versions": [version],
        },
    }))
}

pub(super) fn spec_schema<E: Database>() -> Value {
    let mut schema = merged::<E::Spec>(shared_spec(), "The cluster that you want.");
    adapt(&mut schema, &structural::<E::Rack>(), E::INFO.jvm);
    schema
}

/// At every level, racks get the engine's own fields, and only a JVM has its settings.
fn adapt(schema: &mut Value, own_rack: &Value, jvm: bool) {
    let schema = if schema.get("items").is_some() { &mut schema["items"] } else { schema };
    let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut) else { return };
    properties.retain(|name, _| jvm || !["heap", "jvmOptions"].contains(&name.as_str()));
    for (name, property) in properties {
        if name == "racks" {
            add_properties(&mut property["items"], own_rack);
        }
        adapt(property, own_rack, jvm);
    }
}

fn add_properties(schema: &mut Value, more: &Value) {
    for (key, property) in more["properties"].as_object().into_iter().flatten() {
        schema["properties"][key] = property.clone();
    }
}

/// Not generic, so that it is compiled once.
fn shared_spec() -> Value {
    structural::<SharedSpec>()
}

fn merged<Own: JsonSchema>(mut schema: Value, description: &str) -> Value {
    let own = structural::<Own>();
    add_properties(&mut schema, &own);
    if let (Some(required), Some(more)) = (schema["required"].as_array_mut(), own["required"].as_array()) {
        required.extend(more.iter().cloned());
    }
    schema["description"] = json!(description);
    schema
}

fn structural<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    make_structural(&mut schema);
    schema
}

/// Rewrites JSON Schema as the subset that Kubernetes takes. An absent field and a null one are the same there.
fn make_structural(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else {
        *schema = json!({"x-kubernetes-preserve-unknown-fields": true});
        return;
    };
    if let Some(Value::Object(present)) = keywords.remove("anyOf").map(|mut options| options[0].take()) {
        for (keyword, value) in present {
            keywords.entry(keyword).or_insert(value);
        }
    }
    // An enum whose variants have doc comments.
    if let Some(Value::Array(variants)) = keywords.remove("oneOf") {
        keywords.insert("type".to_owned(), json!("string"));
        keywords.insert("enum".to_owned(), variants.iter().map(|variant| variant["const"].clone()).collect());
    }
    // A schema default would hide which level of the spec set a field.
    keywords.retain(|keyword, _| !["$schema", "title", "default"].contains(&keyword.as_str()));
    if let Some(Value::Array(types)) = keywords.get("type") {
        keywords.insert("type".to_owned(), types[0].clone());
    }
    if let Some(Value::Array(allowed)) = keywords.get_mut("enum") {
        allowed.retain(|value| !value.is_null());
    }
    if keywords.get("format").is_some_and(|format| format == "uint32") {
        keywords.insert("format".to_owned(), json!("int32"));
        keywords.entry("maximum").or_insert(json!(i32::MAX));
    }
    if let Some(Value::String(description)) = keywords.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(make_structural),
            ("items" | "additionalProperties", inner) => make_structural(inner),
            _ => {}
        }
    }
}
