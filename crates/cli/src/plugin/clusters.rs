//! Finding clusters, of whichever engines are installed.

use anyhow::{Context, Result, bail, ensure};
use futures::future::join_all;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ListParams};
use kube::{Api, ResourceExt};
use rackwright_core::api::Names;
use rackwright_core::api::names::PAUSED_ANNOTATION;
use rackwright_core::internal::{API_GROUP, API_VERSION, ClusterStatus, Resource};
use serde_json::{Value, json};

use super::connection::{Session, denial};
use super::kinds::{self, Kind};

pub struct Cluster {
    pub kind: Kind,
    pub names: Names,
    pub object: DynamicObject,
    /// `None` until the operator has first reported.
    pub status: Option<ClusterStatus>,
}

impl Cluster {
    pub fn new(kind: &Kind, object: DynamicObject) -> Result<Self> {
        let names = kind.names(&object.name_any(), &object.namespace().unwrap_or_default());
        let status = serde_json::from_value(object.data["status"].clone()).with_context(|| {
            format!("cannot read the status of {}; use the plugin of the operator's release", names.cluster)
        })?;
        Ok(Self { kind: kind.clone(), names, object, status })
    }

    /// As kubectl and this plugin both take it.
    pub fn short_name(&self) -> String {
        format!("rw{}/{}", self.kind.code, self.names.cluster)
    }

    /// Status describes the present spec.
    pub fn is_observed(&self) -> bool {
        self.status.as_ref().map(|status| status.observed_generation) == self.object.metadata.generation
    }

    pub fn is_paused_by_annotation(&self) -> bool {
        self.object.annotations().get(PAUSED_ANNOTATION).is_some_and(|value| Resource::pauses(value))
    }

    pub fn is_paused_by_spec(&self) -> bool {
        self.object.data["spec"]["paused"] == true
    }

    pub fn is_paused(&self) -> bool {
        self.is_paused_by_annotation() || self.is_paused_by_spec()
    }

    /// `spec.backup`.
    pub fn store(&self) -> Result<&Value> {
        let store = self.object.data["spec"].get("backup");
        store.with_context(|| format!("{} has no spec.backup, which says where backups go", self.short_name()))
    }

    pub fn members(&self) -> impl Iterator<Item = &str> {
        let racks = self.status.iter().flat_map(|status| &status.groups).flat_map(|group| &group.racks);
        racks.flat_map(|rack| &rack.members).map(|member| member.name.as_str())
    }

    pub fn to_json(&self) -> Value {
        json!({
            "kind": self.kind.name,
            "namespace": self.names.namespace,
            "name": self.names.cluster,
            "generation": self.object.metadata.generation,
            "status": self.object.data["status"],
        })
    }

    pub fn api(&self, session: &Session) -> Api<DynamicObject> {
        api(session, &self.kind.name, &self.kind.plural, Some(&self.names.namespace))
    }

    pub async fn again(&self, session: &Session) -> Result<Self> {
        Self::new(&self.kind, session.call(self.api(session).get(&self.names.cluster)).await?)
    }
}

pub fn api(session: &Session, kind: &str, plural: &str, namespace: Option<&str>) -> Api<DynamicObject> {
    let resource = ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(API_GROUP, API_VERSION, kind), plural);
    match namespace {
        Some(namespace) => Api::namespaced_with(session.client.clone(), namespace, &resource),
        None => Api::all_with(session.client.clone(), &resource),
    }
}

pub async fn get(session: &Session, kind: &Kind, namespace: &str, name: &str) -> Result<Option<Cluster>> {
    let api = api(session, &kind.name, &kind.plural, Some(namespace));
    session.find(api.get(name)).await?.map(|object| Cluster::new(kind, object)).transpose()
}

/// The one cluster that `NAME` or `KIND/NAME` stands for.
pub async fn named(session: &Session, text: &str) -> Result<Cluster> {
    let (kind, name) = text.split_once('/').map_or((None, text), |(kind, name)| (Some(kind), name));
    ensure!(is_name(name), "{name:?} is not a cluster's name");
    let installed = kinds::installed(session).await?;
    let chosen: Vec<&Kind> = installed.iter().filter(|it| kind.is_none_or(|text| it.answers_to(text))).collect();
    if chosen.is_empty() {
        let kinds: Vec<String> = installed.iter().map(|kind| format!("rw{}", kind.code)).collect();
        bail!("there is no kind {:?}; there are: {}", kind.unwrap_or_default(), kinds.join(", "));
    }
    let (mut found, mut forbidden) = (Vec::new(), None);
    for answer in join_all(chosen.into_iter().map(|kind| get(session, kind, &session.namespace, name))).await {
        match answer {
            // A team may have rights to one kind alone.
            Err(error) if denial(&error) == Some(403) => forbidden = Some(error),
            answer => found.extend(answer?),
        }
    }
    let spellings: Vec<String> = found.iter().map(Cluster::short_name).collect();
    ensure!(found.len() < 2, "several clusters are named {name}; say which: {}", spellings.join(" or "));
    match (found.pop(), forbidden) {
        (Some(cluster), _) => Ok(cluster),
        (None, Some(error)) => Err(error),
        (None, None) => bail!(
            "there is no cluster {text} in the namespace {}; `kubectl rackwright status -A` lists them all",
            session.namespace
        ),
    }
}

/// Anything else would change the address that is called.
pub fn is_name(text: &str) -> bool {
    text.starts_with(|letter: char| letter.is_ascii_alphanumeric())
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "-.".contains(letter))
}

/// The clusters that can be listed, and why the others cannot.
pub async fn all(session: &Session, namespace: Option<&str>) -> Result<(Vec<Cluster>, Vec<String>)> {
    let installed = kinds::installed(session).await?;
    let lists = installed.iter().map(async |kind| {
        let api = api(session, &kind.name, &kind.plural, namespace);
        (kind, session.find(api.list(&ListParams::default())).await)
    });
    let (mut clusters, mut errors, mut listed) = (Vec::new(), Vec::new(), false);
    for (kind, list) in join_all(lists).await {
        let list = list.unwrap_or_else(|error| {
            errors.push(error);
            None
        });
        listed |= list.is_some();
        for object in list.into_iter().flatten() {
            match Cluster::new(kind, object) {
                Ok(cluster) => clusters.push(cluster),
                Err(error) => errors.push(error),
            }
        }
    }
    if !listed && !errors.is_empty() {
        return Err(errors.remove(0));
    }
    clusters.sort_by_key(|cluster| (cluster.names.namespace.clone(), cluster.names.prefix.clone()));
    Ok((clusters, errors.iter().map(|error| format!("{error:#}")).collect()))
}
