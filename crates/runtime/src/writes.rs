//! The writes to the API server. Each carries a precondition, so that it hits only what was planned on.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::api::events::v1 as events;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::{ApiResource, DeleteParams, DynamicObject, ObjectMeta, Patch, PatchParams, PostParams, Preconditions};
use kube::{Api, Client};
use rackwright_core::api::names::NUDGE_ANNOTATION;
use rackwright_core::api::{CommonMetadata, Names, Quantity};
use rackwright_core::internal::{Error, Event, Expansion, Kind, Meta, Resource, Terms, render_secret};
use rackwright_core::stored::{Credentials, SecretData};
use serde_json::{Value, json};

use crate::api::{FIELD_MANAGER, call, call_on_seen, resource_of_kind};
use crate::authority;

/// The API server rejects an event with a longer note.
const LONGEST_NOTE: usize = 1024;

pub struct Writer {
    pub client: Client,
    pub names: Names,
    pub kind: ApiResource,
    pub instance: String,
    /// The name that a generated administrator gets.
    pub administrator: &'static str,
    pub cluster_domain: String,
}

impl Writer {
    pub fn resources(&self) -> Api<DynamicObject> {
        Api::namespaced_with(self.client.clone(), &self.names.namespace, &self.kind)
    }

    pub fn objects(&self, kind: Kind) -> Api<DynamicObject> {
        Api::namespaced_with(self.client.clone(), &self.names.namespace, &resource_of_kind(kind))
    }

    pub async fn delete(&self, kind: Kind, name: &str, uid: &str, version: Option<String>) -> Result<(), Error> {
        let options = DeleteParams::background()
            .preconditions(Preconditions { uid: Some(uid.to_owned()), resource_version: version });
        call_on_seen(self.objects(kind).delete(name, &options)).await
    }

    pub async fn orphan(&self, set: &str, uid: &str) -> Result<(), Error> {
        let options =
            DeleteParams::orphan().preconditions(Preconditions { uid: Some(uid.to_owned()), resource_version: None });
        call_on_seen(self.objects(Kind::StatefulSet).delete(set, &options)).await
    }

    pub async fn grow_claim(&self, name: &str, uid: &str, size: &Quantity) -> Result<(), Error> {
        let patch = json!({"metadata": {"uid": uid}, "spec": {"resources": {"requests": {"storage": size}}}});
        call_on_seen(self.objects(Kind::PersistentVolumeClaim).patch(name, &patch_options(), &Patch::Merge(patch)))
            .await
    }

    pub async fn try_expansion(&self, claim: &str, size: &Quantity) -> Expansion {
        let patch = Patch::Merge(json!({"spec": {"resources": {"requests": {"storage": size}}}}));
        let answer = call(async {
            match self.objects(Kind::PersistentVolumeClaim).patch(claim, &patch_options().dry_run(), &patch).await {
                Err(kube::Error::Api(status)) if [400, 403, 422].contains(&status.code) => {
                    Ok(Expansion::Denied(status.message))
                }
                answer => answer.map(|_| Expansion::Allowed),
            }
        });
        answer.await.unwrap_or_else(|error| Expansion::Unknown(error.to_string()))
    }

    pub async fn generate_administrator(&self, resource: &Resource) -> Result<(), Error> {
        let credentials = Credentials { username: self.administrator.to_owned(), password: authority::password() };
        self.put(resource, &render_secret(&self.names, &self.names.admin_secret(), &credentials.into()), None).await
    }

    pub async fn issue(
        &self,
        resource: &Resource,
        terms: &Terms,
        authority: Option<&SecretData>,
        over: Option<&Meta>,
    ) -> Result<(), Error> {
        let name = self.names.ca_secret();
        let issued = authority::issue(&self.names, terms, authority);
        let issued =
            issued.map_err(|error| Error::Failed(format!("{error}; if Secret {name} is damaged, restore it")))?;
        self.put(resource, &render_secret(&self.names, &name, &issued), over).await
    }

    pub async fn nudge(&self, pod: &str, uid: &str) -> Result<(), Error> {
        let patch = json!({"metadata": {"uid": uid, "annotations": {NUDGE_ANNOTATION: Timestamp::now()}}});
        call_on_seen(self.objects(Kind::Pod).patch(pod, &patch_options(), &Patch::Merge(patch))).await
    }

    pub async fn label(&self, kind: Kind, name: &str, uid: &str, [from, to]: [Option<&str>; 2]) -> Result<(), Error> {
        let mut metadata = CommonMetadata::from_mark(to).patch_over(&CommonMetadata::from_mark(from));
        metadata["uid"] = json!(uid);
        call_on_seen(self.objects(kind).patch(name, &patch_options(), &Patch::Merge(json!({"metadata": metadata}))))
            .await
    }

    pub async fn set_finalizers(&self, resource: &Resource, finalizers: &[String]) -> Result<(), Error> {
        let patch = set_field(&resource.resource_version, "/metadata/finalizers", &json!(finalizers));
        call_on_seen(self.resources().patch(&resource.name, &patch_options(), &patch)).await
    }

    pub async fn set_spec(&self, resource: &Resource, spec: &Value) -> Result<(), Error> {
        call_on_seen(self.resources().patch(
            &resource.name,
            &patch_options(),
            &set_field(&resource.resource_version, "/spec", spec),
        ))
        .await
    }

    pub async fn set_status(&self, resource: &Resource, status: &Value) -> Result<(), Error> {
        call_on_seen(self.resources().patch_status(
            &resource.name,
            &patch_options(),
            &set_field(&resource.resource_version, "/status", status),
        ))
        .await
    }

    /// Each event is one of its own: kube's recorder would drop a new message under an old reason.
    pub async fn publish(&self, resource: &Resource, event: &Event) -> Result<(), Error> {
        let reference = |api_version: &str, kind: &str, name: &str| ObjectReference {
            api_version: Some(api_version.to_owned()),
            kind: Some(kind.to_owned()),
            name: Some(name.to_owned()),
            namespace: Some(resource.namespace.clone()),
            ..ObjectReference::default()
        };
        let regarding = reference(&self.kind.api_version, &self.kind.kind, &resource.name);
        // `kubectl get` and `kubectl describe` show these in the order of their names.
        let now = Timestamp::now();
        let name = Some(format!("{}.{:x}", resource.name, now.as_nanosecond()));
        let body = events::Event {
            metadata: ObjectMeta { name, ..ObjectMeta::default() },
            event_time: Some(MicroTime(now)),
            type_: Some(if event.warning { "Warning" } else { "Normal" }.to_owned()),
            action: Some(event.action.to_owned()),
            reason: Some(event.reason.clone()),
            note: Some(event.message[..event.message.floor_char_boundary(LONGEST_NOTE)].to_owned()),
            regarding: Some(ObjectReference { uid: Some(resource.uid.clone()), ..regarding }),
            related: event.member.as_ref().map(|pod| reference("v1", "Pod", pod)),
            reporting_controller: Some("rackwright.io/operator".to_owned()),
            reporting_instance: Some(self.instance.clone()),
            ..events::Event::default()
        };
        call(Api::namespaced(self.client.clone(), &resource.namespace).create(&PostParams::default(), &body))
            .await
            .map(drop)
    }
}

pub fn patch_options() -> PatchParams {
    PatchParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..PatchParams::default() }
}

/// Replaces one field whole. Naming the resource version makes the API server answer a later one with a conflict.
pub fn set_field(resource_version: &str, path: &str, value: &Value) -> Patch<()> {
    let operations = json!([
        {"op": "replace", "path": "/metadata/resourceVersion", "value": resource_version},
        {"op": "add", "path": path, "value": value},
    ]);
    Patch::Json(serde_json::from_value::<json_patch::Patch>(operations).expect("these are JSON Patch operations"))
}
