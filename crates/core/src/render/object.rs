//! A manifest that is ready to be applied, with the metadata that all of a cluster's objects have.

use std::fmt;
use std::sync::Arc;

use k8s_openapi::Metadata;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use serde::Serialize;
use serde_json::Value;

use crate::api::crd::{API_GROUP, API_VERSION};
use crate::api::database::Database;
use crate::api::names::{APPLIED_ANNOTATION, Names};
use crate::support::json;
use crate::view::cluster::Cluster;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    ConfigMap,
    Secret,
    Service,
    StatefulSet,
    PodDisruptionBudget,
    NetworkPolicy,
    Pod,
    PersistentVolumeClaim,
}

/// What to say of an object that has a name the cluster needs.
pub fn name_taken(kind: Kind, name: &str) -> String {
    format!("{kind:?} {name} belongs to something else; remove it, or choose another name")
}

/// A whole manifest.
#[derive(Clone)]
pub struct Object {
    pub kind: Kind,
    pub name: String,
    pub hash: String,
    pub body: Arc<Value>,
    /// The claims that applying it would bring into use, and that the cluster does not have. None may exist.
    pub new_claims: Vec<String>,
}

impl fmt::Debug for Object {
    // The body may be a Secret's.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?} {}", self.kind, self.name)
    }
}

impl Kind {
    pub fn api_version(self) -> &'static str {
        match self {
            Self::StatefulSet => "apps/v1",
            Self::PodDisruptionBudget => "policy/v1",
            Self::NetworkPolicy => "networking.k8s.io/v1",
            Self::ConfigMap | Self::Secret | Self::Service | Self::Pod | Self::PersistentVolumeClaim => "v1",
        }
    }
}

/// An object that goes when the resource does.
pub(super) fn owned<E: Database>(cluster: &Cluster<E>, kind: Kind, name: &str, mut body: impl Manifest) -> Object {
    body.metadata_mut().owner_references = Some(vec![OwnerReference {
        api_version: format!("{API_GROUP}/{API_VERSION}"),
        kind: E::INFO.kind.to_owned(),
        name: cluster.names.cluster.clone(),
        uid: cluster.snapshot.resource.uid.clone(),
        controller: Some(true),
        block_owner_deletion: Some(true),
    }]);
    cluster.topology.spec.shared.common_metadata.add_to(body.metadata_mut());
    let body = labelled(cluster.names, name, body);
    let hash = json::hash_of_text(&json::text(&body));
    with_hash(kind, body, hash)
}

pub(super) fn labelled<Body: Manifest>(names: &Names, name: &str, mut body: Body) -> Body {
    let metadata = body.metadata_mut();
    (metadata.name, metadata.namespace) = (Some(name.to_owned()), Some(names.namespace.clone()));
    metadata.labels.get_or_insert_default().extend(names.labels());
    body
}

pub(super) fn with_hash(kind: Kind, mut body: impl Manifest, hash: String) -> Object {
    let metadata = body.metadata_mut();
    metadata.annotations.get_or_insert_default().insert(APPLIED_ANNOTATION.to_owned(), hash.clone());
    let name = metadata.name.clone().unwrap_or_default();
    Object { kind, name, hash, body: json::value(&body).into(), new_claims: Vec::new() }
}

/// One of Kubernetes' own types.
pub(super) trait Manifest: Metadata<Ty = ObjectMeta> + Serialize {}

impl<Body: Metadata<Ty = ObjectMeta> + Serialize> Manifest for Body {}
