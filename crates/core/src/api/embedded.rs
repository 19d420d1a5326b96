//! Kubernetes' own types inside a spec. Their schemas are too large for a CRD, so they are checked here.

use std::borrow::Cow;
use std::sync::OnceLock;

use k8s_openapi::api::core::v1::PodTemplateSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::refusal::Refusal;
use crate::support::copy_on_write::CopyOnWrite;
use crate::support::json;

/// A partial pod template as the user wrote it.
#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
pub struct PodTemplate {
    written: Value,
    /// Every rack that it applies to shares the one reading.
    #[serde(skip)]
    read: OnceLock<CopyOnWrite<PodTemplateSpec>>,
}

impl PodTemplate {
    pub(crate) fn read(&self, field: &str) -> Result<CopyOnWrite<PodTemplateSpec>, Refusal> {
        if let Some(read) = self.read.get() {
            return Ok(read.clone());
        }
        let read: PodTemplateSpec = read_strictly(&self.written, field)?;
        Ok(self.read.get_or_init(|| read.into()).clone())
    }
}

impl JsonSchema for PodTemplate {
    fn schema_name() -> Cow<'static, str> {
        "PodTemplate".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        free_form_object(generator)
    }
}

/// A manifest's `metadata`, which the API server would check.
pub fn read_metadata(metadata: &Value) -> Result<ObjectMeta, Refusal> {
    read_strictly(&json::without_nulls(metadata.clone()), "metadata")
}

pub(super) fn free_form_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

pub(super) fn free_form_objects(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "array", "maxItems": 64, "items": free_form_object(generator)})
}

pub(super) fn read<T: DeserializeOwned>(value: &Value, field: &str) -> Result<T, Refusal> {
    serde_path_to_error::deserialize(value).map_err(|error| match error.path().iter().next() {
        Some(_) => Refusal::new(format!("{field}.{}", error.path()), error.inner().to_string()),
        None => Refusal::new(field, error.inner().to_string()),
    })
}

/// Kubernetes' types skip unknown fields, so a typo shows as a field that does not survive a round trip.
pub(super) fn read_strictly<T: DeserializeOwned + Serialize>(value: &Value, field: &str) -> Result<T, Refusal> {
    let parsed: T = read(value, field)?;
    match first_lost(value, &json::value(&parsed), field) {
        Some(lost) => Err(Refusal::new(lost, "unknown field")),
        None => Ok(parsed),
    }
}

fn first_lost(given: &Value, kept: &Value, path: &str) -> Option<String> {
    match given {
        Value::Object(fields) => fields.iter().find_map(|(key, field)| match kept.get(key) {
            Some(kept) => first_lost(field, kept, &format!("{path}.{key}")),
            None => Some(format!("{path}.{key}")),
        }),
        Value::Array(items) => {
            items.iter().enumerate().find_map(|(at, item)| first_lost(item, &kept[at], &format!("{path}[{at}]")))
        }
        _ => None,
    }
}
