//! Reading and writing `ClusterOperation`s and `ClusterBackup`s, also those whose cluster does not exist and so has no
//! worker.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use kube::api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, PostParams, Preconditions};
use kube::{Api, Client, ResourceExt};
use rackwright_core::Engine;
use rackwright_core::api::CommonMetadata;
use rackwright_core::internal::{
    API_GROUP, API_VERSION, BACKUP_KIND, BACKUP_PLURAL, BackupRequest, BackupStatus, Error, Meta, OPERATION_KIND,
    OPERATION_PLURAL, Objects, Operation, OperationStatus, RequestWrite, Resource, backups_without_their_cluster,
    without_their_cluster,
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::api::{FIELD_MANAGER, call, call_on_seen, resource_of};
use crate::cache::{ByName, Cached, ClusterKey};
use crate::shared::Shared;
use crate::view;
use crate::writes::{patch_options, set_field};

/// Looking costs no API call unless there is something to write.
const STRAYS_INTERVAL: Duration = Duration::from_secs(2);

/// A kind that asks something of the cluster that it names.
pub trait Request: Sized + Send + 'static {
    const KIND: &str;
    const PLURAL: &str;
    type Status: Send + Sync;

    fn view(object: DynamicObject) -> Option<Self>;
    fn of_kind(cached: &mut Cached) -> &mut ByName<Self>;
    fn status_json(status: &Self::Status) -> Value;
    fn without_their_cluster(objects: &Objects, now: Timestamp) -> Vec<RequestWrite<Self::Status>>;
}

impl Request for Operation {
    const KIND: &str = OPERATION_KIND;
    const PLURAL: &str = OPERATION_PLURAL;
    type Status = OperationStatus;

    fn view(object: DynamicObject) -> Option<Self> {
        view::operation(object)
    }

    fn of_kind(cached: &mut Cached) -> &mut ByName<Self> {
        &mut cached.operations
    }

    fn status_json(status: &OperationStatus) -> Value {
        status.to_json()
    }

    fn without_their_cluster(objects: &Objects, now: Timestamp) -> Vec<RequestWrite<OperationStatus>> {
        without_their_cluster(objects, now)
    }
}

impl Request for BackupRequest {
    const KIND: &str = BACKUP_KIND;
    const PLURAL: &str = BACKUP_PLURAL;
    type Status = BackupStatus;

    fn view(object: DynamicObject) -> Option<Self> {
        view::backup(object)
    }

    fn of_kind(cached: &mut Cached) -> &mut ByName<Self> {
        &mut cached.backups
    }

    fn status_json(status: &BackupStatus) -> Value {
        status.to_json()
    }

    fn without_their_cluster(objects: &Objects, now: Timestamp) -> Vec<RequestWrite<BackupStatus>> {
        backups_without_their_cluster(objects, now)
    }
}

pub fn api<R: Request>(client: &Client, namespace: Option<&str>) -> Api<DynamicObject> {
    let kind = ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(API_GROUP, API_VERSION, R::KIND), R::PLURAL);
    match namespace {
        Some(namespace) => Api::namespaced_with(client.clone(), namespace, &kind),
        None => Api::all_with(client.clone(), &kind),
    }
}

pub async fn list<R: Request>(client: &Client, kind: &str, key: &ClusterKey) -> Result<BTreeMap<String, R>, Error> {
    let ours = ListParams::default().fields(&format!("spec.cluster.kind={kind},spec.cluster.name={}", key.name));
    let list = call(api::<R>(client, Some(&key.namespace)).list(&ours)).await?;
    Ok(list.into_iter().filter_map(|object| Some((object.name_any(), R::view(object)?))).collect())
}

pub async fn create<R: Request>(
    client: &Client,
    cluster: &Resource,
    metadata: Value,
    spec: &impl Serialize,
) -> Result<(), Error> {
    let version = format!("{API_GROUP}/{API_VERSION}");
    let body = json!({"apiVersion": version, "kind": R::KIND, "metadata": metadata, "spec": spec});
    let mut body: DynamicObject = serde_json::from_value(body).expect("this is a manifest");
    CommonMetadata::of(&cluster.spec).add_to(&mut body.metadata);
    let options = PostParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..PostParams::default() };
    call(api::<R>(client, Some(&cluster.namespace)).create(&options, &body)).await.map(drop)
}

pub async fn write<R: Request>(client: &Client, namespace: &str, write: &RequestWrite<R::Status>) -> Result<(), Error> {
    let status = write.status.as_ref().map(R::status_json);
    write_status(&api::<R>(client, Some(namespace)), &write.name, &write.seen, status).await
}

/// Without a status, it deletes.
pub async fn write_status(
    api: &Api<DynamicObject>,
    name: &str,
    seen: &Meta,
    status: Option<Value>,
) -> Result<(), Error> {
    let Some(status) = status else {
        let seen = Preconditions { uid: Some(seen.uid.clone()), resource_version: Some(seen.resource_version.clone()) };
        return call_on_seen(api.delete(name, &DeleteParams::background().preconditions(seen))).await;
    };
    call_on_seen(api.patch_status(name, &patch_options(), &set_field(&seen.resource_version, "/status", &status))).await
}

pub async fn attend_strays<E: Engine, R: Request>(shared: &Shared, namespace: Option<&str>) {
    shared.acting.cancelled().await;
    loop {
        tokio::time::sleep(STRAYS_INTERVAL).await;
        let in_scope = |key: &ClusterKey| {
            key.engine == E::INFO.name && namespace.is_none_or(|namespace| key.namespace == namespace)
        };
        for (key, objects) in shared.cache.strays(in_scope) {
            let writes = R::without_their_cluster(&objects, Timestamp::now());
            if !writes.is_empty()
                && let Err(Error::Failed(error)) =
                    write_if_gone::<R>(&shared.client, &resource_of::<E>(), &key, &writes).await
            {
                tracing::warn!(error, namespace = key.namespace, cluster = key.name, "cannot write to a {}", R::KIND);
            }
        }
    }
}

/// The cache may be behind, so the cluster's absence is confirmed first.
async fn write_if_gone<R: Request>(
    client: &Client,
    kind: &ApiResource,
    key: &ClusterKey,
    writes: &[RequestWrite<R::Status>],
) -> Result<(), Error> {
    let clusters = Api::<DynamicObject>::namespaced_with(client.clone(), &key.namespace, kind);
    if call(clusters.get_metadata_opt(&key.name)).await?.is_none() {
        for each in writes {
            write::<R>(client, &key.namespace, each).await?;
        }
    }
    Ok(())
}
