//! `spec.commonMetadata`. The doc comments are what `kubectl explain` prints.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use regex_lite::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::names::COMMON_ANNOTATION;
use super::patterns::{LABEL_VALUE, OBJECT_NAME};
use super::refusal::Refusal;
use crate::support::json;

/// Every pod and claim has it twice.
const MOST_BYTES: usize = 8 << 10;
const LONGEST_NAME: usize = 63;
const LONGEST_PREFIX: usize = 253;
/// By their beginnings.
const OWNED: [&str; 9] = [
    "app.kubernetes.io/managed-by",
    "app.kubernetes.io/name",
    "apps.kubernetes.io/",
    "controller-revision-hash",
    "pv.kubernetes.io/",
    "rackwright.io/",
    "statefulset.kubernetes.io/",
    "volume.beta.kubernetes.io/",
    "volume.kubernetes.io/",
];
const TRACKED_BY_ARGO: [&str; 3] =
    ["app.kubernetes.io/instance", "argocd.argoproj.io/instance", "argocd.argoproj.io/tracking-id"];

/// What every object of a cluster carries, claims included.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CommonMetadata {
    /// Labels, such as for cost reports.
    pub labels: BTreeMap<String, String>,
    /// Annotations.
    pub annotations: BTreeMap<String, String>,
}

impl CommonMetadata {
    /// That of a spec that may not have been judged yet. One that would be refused has none.
    pub fn of(spec: &Value) -> Self {
        Self::deserialize(&spec["commonMetadata"]).ok().filter(|common| common.check().is_empty()).unwrap_or_default()
    }

    /// The text by which an object tells what it has of this, so that a key that is dropped can be taken off it.
    pub fn mark(&self) -> Option<String> {
        (*self != Self::default()).then(|| json::text(self))
    }

    /// The other way round.
    pub fn from_mark(mark: Option<&str>) -> Self {
        mark.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    /// What the object has already wins.
    pub fn add_to(&self, metadata: &mut ObjectMeta) {
        let Some(mark) = self.mark() else { return };
        for (own, common) in [(&mut metadata.labels, &self.labels), (&mut metadata.annotations, &self.annotations)] {
            let all: BTreeMap<_, _> = common.clone().into_iter().chain(own.take().into_iter().flatten()).collect();
            *own = (!all.is_empty()).then_some(all);
        }
        metadata.annotations.get_or_insert_default().insert(COMMON_ANNOTATION.to_owned(), mark);
    }

    /// The merge patch for the metadata of an object that has `old`.
    pub fn patch_over(&self, old: &Self) -> Value {
        let patch = |old: &BTreeMap<String, String>, new: &BTreeMap<String, String>| {
            Value::Object(old.keys().chain(new.keys()).map(|key| (key.clone(), json!(new.get(key)))).collect())
        };
        let mut annotations = patch(&old.annotations, &self.annotations);
        annotations[COMMON_ANNOTATION] = json!(self.mark());
        json!({"labels": patch(&old.labels, &self.labels), "annotations": annotations})
    }

    pub(crate) fn check(&self) -> Vec<Refusal> {
        let Some(mark) = self.mark() else { return Vec::new() };
        if mark.len() > MOST_BYTES {
            let message = format!("takes {} bytes, over the limit of {MOST_BYTES}", mark.len());
            return vec![Refusal::new("spec.commonMetadata", message)];
        }
        let [name, prefix] = [LABEL_VALUE, OBJECT_NAME].map(|pattern| Regex::new(pattern).expect("a constant"));
        let is_name = |text: &str| text.len() <= LONGEST_NAME && name.is_match(text);
        let is_key = |key: &str| match key.split_once('/') {
            Some((domain, rest)) => domain.len() <= LONGEST_PREFIX && prefix.is_match(domain) && is_name(rest),
            None => is_name(key),
        };
        let mut refusals = Vec::new();
        for (kind, entries) in [("labels", &self.labels), ("annotations", &self.annotations)] {
            for (key, value) in entries {
                let flaw = if OWNED.iter().any(|owned| key.starts_with(owned)) {
                    "the operator or Kubernetes sets this"
                } else if TRACKED_BY_ARGO.contains(&key.as_str()) {
                    "Argo CD prunes what has this and is not in Git, and would delete the claims"
                } else if !is_key(key) {
                    "Kubernetes takes keys such as team or example.com/team, with at most 63 characters after the slash"
                } else if kind == "labels" && !value.is_empty() && !is_name(value) {
                    "a label's value has at most 63 letters and digits, with dashes, dots or underscores between them"
                } else {
                    continue;
                };
                refusals.push(Refusal::new(format!("spec.commonMetadata.{kind}.{key}"), flaw));
            }
        }
        refusals
    }
}
