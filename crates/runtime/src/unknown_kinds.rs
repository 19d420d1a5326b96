//! Requests that name a kind that does not exist. Several operators share their CRDs, so these cannot list the kinds.

use std::sync::Arc;

use futures::StreamExt;
use jiff::Timestamp;
use kube::ResourceExt;
use kube::api::DynamicObject;
use kube::runtime::{WatchStreamExt, watcher};
use rackwright_core::internal::{API_GROUP, API_VERSION, BACKUP_KIND, Error, OPERATION_KIND};
use serde_json::json;

use crate::api::call;
use crate::requests::{self, Request};
use crate::shared::Shared;
use crate::view;

/// Fails them, so that a misspelt kind is not waited on forever.
pub async fn attend<R: Request>(shared: Arc<Shared>, namespace: Option<String>, served: Vec<&'static str>) {
    shared.acting.cancelled().await;
    let others: Vec<String> = served.iter().map(|kind| format!("spec.cluster.kind!={kind}")).collect();
    let api = requests::api::<R>(&shared.client, namespace.as_deref());
    let config = watcher::Config::default().fields(&others.join(","));
    let mut changes = watcher(api, config).default_backoff().applied_objects().boxed();
    while let Some(change) = changes.next().await {
        if let Some(request) = change.ok().filter(|request| request.data["status"].is_null())
            && let Err(Error::Failed(error)) = fail_if_unknown::<R>(&shared, request).await
        {
            tracing::warn!(error, "cannot check the kind that a {} names", R::KIND);
        }
    }
}

async fn fail_if_unknown<R: Request>(shared: &Shared, request: DynamicObject) -> Result<(), Error> {
    let installed = call(shared.client.list_api_group_resources(&format!("{API_GROUP}/{API_VERSION}"))).await?;
    let kinds = installed.resources.into_iter().filter(|it| !it.name.contains('/')).map(|it| it.kind);
    let kinds = Vec::from_iter(kinds.filter(|kind| ![OPERATION_KIND, BACKUP_KIND].contains(&kind.as_str())));
    let asked = request.data["spec"]["cluster"]["kind"].as_str().unwrap_or_default();
    if kinds.iter().any(|kind| kind == asked) {
        return Ok(());
    }
    let status = json!({
        "phase": "Failed",
        "message": format!("spec.cluster.kind: there is no kind {asked}; there are: {}", kinds.join(", ")),
        "endTime": Timestamp::from_second(Timestamp::now().as_second()).ok(),
    });
    let api = requests::api::<R>(&shared.client, request.namespace().as_deref());
    requests::write_status(&api, &request.name_any(), &view::meta(&request.metadata), Some(status)).await
}
