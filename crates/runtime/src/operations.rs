//! Reading and writing `ClusterOperation`s, also those whose cluster does not exist and so has no worker.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use kube::api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, PostParams, Preconditions};
use kube::{Api, Client, ResourceExt};
use rackwright_core::Engine;
use rackwright_core::internal::{
    API_GROUP, API_VERSION, Error, OPERATION_KIND, OPERATION_PLURAL, Operation, OperationSpec, OperationWrite,
    without_their_cluster,
};
use serde_json::json;

use crate::api::{FIELD_MANAGER, call, call_on_seen, resource_of};
use crate::cache::ClusterKey;
use crate::shared::Shared;
use crate::view;
use crate::writes::{patch_options, set_field};

/// Looking costs no API call unless there is something to write.
const STRAYS_INTERVAL: Duration = Duration::from_secs(2);

pub fn api(client: &Client, namespace: Option<&str>) -> Api<DynamicObject> {
    let kind = ApiResource::from_gvk_with_plural(
        &GroupVersionKind::gvk(API_GROUP, API_VERSION, OPERATION_KIND),
        OPERATION_PLURAL,
    );
    match namespace {
        Some(namespace) => Api::namespaced_with(client.clone(), namespace, &kind),
        None => Api::all_with(client.clone(), &kind),
    }
}

pub async fn list<E: Engine>(client: &Client, key: &ClusterKey) -> Result<BTreeMap<String, Operation>, Error> {
    let ours =
        ListParams::default().fields(&format!("spec.cluster.kind={},spec.cluster.name={}", E::INFO.kind, key.name));
    let list = call(api(client, Some(&key.namespace)).list(&ours)).await?;
    Ok(list.into_iter().filter_map(|object| Some((object.name_any(), view::operation(object)?))).collect())
}

pub async fn create(client: &Client, namespace: &str, name: &str, spec: &OperationSpec) -> Result<(), Error> {
    let version = format!("{API_GROUP}/{API_VERSION}");
    let body = json!({"apiVersion": version, "kind": OPERATION_KIND, "metadata": {"name": name}, "spec": spec});
    let body: DynamicObject = serde_json::from_value(body).expect("this is a manifest");
    let options = PostParams { field_manager: Some(FIELD_MANAGER.to_owned()), ..PostParams::default() };
    call(api(client, Some(namespace)).create(&options, &body)).await.map(drop)
}

pub async fn write(client: &Client, namespace: &str, write: &OperationWrite) -> Result<(), Error> {
    let (api, OperationWrite { name, seen, status }) = (api(client, Some(namespace)), write);
    let Some(status) = status else {
        let seen = Preconditions { uid: Some(seen.uid.clone()), resource_version: Some(seen.resource_version.clone()) };
        return call_on_seen(api.delete(name, &DeleteParams::background().preconditions(seen))).await;
    };
    let patch = set_field(&seen.resource_version, "/status", &status.to_json());
    call_on_seen(api.patch_status(name, &patch_options(), &patch)).await
}

pub async fn attend_strays<E: Engine>(shared: &Shared, namespace: Option<&str>) {
    shared.acting.cancelled().await;
    loop {
        tokio::time::sleep(STRAYS_INTERVAL).await;
        let in_scope = |key: &ClusterKey| {
            key.engine == E::INFO.name && namespace.is_none_or(|namespace| key.namespace == namespace)
        };
        for (key, objects) in shared.cache.strays(in_scope) {
            let writes = without_their_cluster(&objects, Timestamp::now());
            if !writes.is_empty()
                && let Err(Error::Failed(error)) = write_if_gone::<E>(&shared.client, &key, &writes).await
            {
                tracing::warn!(error, namespace = key.namespace, cluster = key.name, "cannot write to an operation");
            }
        }
    }
}

/// The cache may be behind, so the cluster's absence is confirmed first.
async fn write_if_gone<E: Engine>(client: &Client, key: &ClusterKey, writes: &[OperationWrite]) -> Result<(), Error> {
    let clusters = Api::<DynamicObject>::namespaced_with(client.clone(), &key.namespace, &resource_of::<E>());
    if call(clusters.get_metadata_opt(&key.name)).await?.is_none() {
        for each in writes {
            write(client, &key.namespace, each).await?;
        }
    }
    Ok(())
}
