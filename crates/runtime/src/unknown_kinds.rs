//! Operations on a kind that does not exist. Several operators share their CRD, so it cannot list the kinds.

use std::sync::Arc;

use futures::StreamExt;
use jiff::Timestamp;
use kube::ResourceExt;
use kube::api::DynamicObject;
use kube::runtime::{WatchStreamExt, watcher};
use rackwright_core::internal::{
    API_GROUP, API_VERSION, Error, OPERATION_KIND, OperationPhase, OperationStatus, OperationWrite,
};

use crate::api::call;
use crate::shared::Shared;
use crate::{operations, view};

/// Fails them, so that a misspelt kind is not waited on forever.
pub async fn attend(shared: Arc<Shared>, namespace: Option<String>, served: Vec<&'static str>) {
    shared.acting.cancelled().await;
    let others: Vec<String> = served.iter().map(|kind| format!("spec.cluster.kind!={kind}")).collect();
    let api = operations::api(&shared.client, namespace.as_deref());
    let config = watcher::Config::default().fields(&others.join(","));
    let mut changes = watcher(api, config).default_backoff().applied_objects().boxed();
    while let Some(change) = changes.next().await {
        if let Ok(operation) = change
            && let Err(Error::Failed(error)) = fail_if_unknown(&shared, operation).await
        {
            tracing::warn!(error, "cannot check an operation's kind");
        }
    }
}

async fn fail_if_unknown(shared: &Shared, object: DynamicObject) -> Result<(), Error> {
    let (name, namespace) = (object.name_any(), object.namespace().unwrap_or_default());
    let Some(operation) = view::operation(object).filter(|operation| operation.status.is_none()) else { return Ok(()) };
    let installed = call(shared.client.list_api_group_resources(&format!("{API_GROUP}/{API_VERSION}"))).await?;
    let clusters = installed.resources.into_iter().filter(|it| !it.name.contains('/') && it.kind != OPERATION_KIND);
    let (kinds, asked): (Vec<String>, _) = (clusters.map(|it| it.kind).collect(), operation.spec.cluster.kind);
    if kinds.contains(&asked) {
        return Ok(());
    }
    let status = OperationStatus {
        phase: OperationPhase::Failed,
        message: Some(format!("spec.cluster.kind: there is no kind {asked}; there are: {}", kinds.join(", "))),
        end_time: Timestamp::from_second(Timestamp::now().as_second()).ok(),
        ..OperationStatus::default()
    };
    let write = OperationWrite { name, seen: operation.meta, status: Some(status) };
    operations::write(&shared.client, &namespace, &write).await
}
