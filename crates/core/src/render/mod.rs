//! The Kubernetes objects of a cluster. Most passes need only the hash that an object would be applied with.

mod budget;
mod secrets;
mod services;
mod stateful_set;

use serde_json::{Value, json};

pub(crate) use budget::Budget;
pub use secrets::secret;
pub(crate) use secrets::{connection, hosts};
pub(crate) use services::{client_address, services, services_applied};
pub(crate) use stateful_set::{stateful_set, stateful_set_applied};

use crate::api::{API_GROUP, API_VERSION};
use crate::cluster::Cluster;
use crate::names::{APPLIED_ANNOTATION, Names};
use crate::record::{RECORD_KEY, Record};
use crate::roster::{ROSTER_KEY, Roster};
use crate::step::{Kind, Object};
use crate::{Engine, json};

impl Kind {
    pub fn api_version(self) -> &'static str {
        match self {
            Self::StatefulSet => "apps/v1",
            Self::PodDisruptionBudget => "policy/v1",
            Self::ConfigMap | Self::Secret | Self::Service | Self::Pod | Self::PersistentVolumeClaim => "v1",
        }
    }
}

pub(crate) fn record(names: &Names, record: &Record, cluster_domain: &str) -> Object {
    let roster = serde_json::to_string(&Roster::of(record, names, cluster_domain)).expect("a roster has text keys");
    let (text, mut body) = (record.to_text(), labelled(names, Kind::ConfigMap, &names.record(), Value::Null));
    // All else follows from the record, and quoting it for the sake of a hash would be a large part of a pass.
    let hash = json::hash_of_text(&text);
    (body["data"][RECORD_KEY], body["data"][ROSTER_KEY]) = (text.into(), roster.into());
    with_hash(Kind::ConfigMap, names.record(), body, hash)
}

/// An object that goes when the resource does.
fn owned<E: Engine>(cluster: &Cluster<E>, kind: Kind, name: String, mut body: Value) -> Object {
    body["metadata"]["ownerReferences"] = json!([{
        "apiVersion": format!("{API_GROUP}/{API_VERSION}"),
        "kind": E::INFO.kind,
        "name": cluster.names.cluster,
        "uid": cluster.snapshot.resource.uid,
        "controller": true,
        "blockOwnerDeletion": true,
    }]);
    lasting(cluster.names, kind, name, body)
}

/// An object that outlives the resource.
fn lasting(names: &Names, kind: Kind, name: String, body: Value) -> Object {
    let body = labelled(names, kind, &name, body);
    let hash = json::hash_of_text(&json::text(&body));
    with_hash(kind, name, body, hash)
}

fn labelled(names: &Names, kind: Kind, name: &str, mut body: Value) -> Value {
    body["apiVersion"] = json!(kind.api_version());
    body["kind"] = json!(format!("{kind:?}"));
    body["metadata"]["name"] = json!(name);
    body["metadata"]["namespace"] = json!(names.namespace);
    for (key, value) in names.labels() {
        body["metadata"]["labels"][key] = json!(value);
    }
    json::without_nulls(body)
}

fn with_hash(kind: Kind, name: String, mut body: Value, hash: String) -> Object {
    body["metadata"]["annotations"][APPLIED_ANNOTATION] = json!(hash);
    Object { kind, name, hash, body: body.into(), new_claims: Vec::new() }
}
