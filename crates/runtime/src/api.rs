//! Calls to the API server: their addresses, their deadline and their errors.

use std::time::Duration;

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{ConfigMap, PersistentVolumeClaim, Pod, Secret, Service};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::api::{ApiResource, GroupVersionKind};
use rackwright_core::Engine;
use rackwright_core::internal::{API_GROUP, API_VERSION, Error, Kind};

pub const FIELD_MANAGER: &str = "rackwright";

/// The client has no limit of its own on a reply.
const DEADLINE: Duration = Duration::from_secs(10);

pub async fn call<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, Error> {
    match tokio::time::timeout(DEADLINE, request).await {
        Ok(Ok(answer)) => Ok(answer),
        Ok(Err(kube::Error::Api(status))) if status.is_conflict() || status.is_already_exists() => Err(Error::Outdated),
        Ok(Err(kube::Error::Api(status))) => Err(Error::Failed(status.message)),
        Ok(Err(error)) => Err(Error::Failed(error.to_string())),
        Err(_) => Err(Error::Failed(format!("the API server did not answer within {DEADLINE:?}"))),
    }
}

/// As [`call`], for a request on an object that was just seen, and whose absence is only news.
pub async fn call_on_seen<T>(request: impl Future<Output = kube::Result<T>>) -> Result<(), Error> {
    let found = call(async {
        match request.await {
            Err(kube::Error::Api(status)) if status.is_not_found() => Ok(false),
            answer => answer.map(|_| true),
        }
    });
    found.await?.then_some(()).ok_or(Error::Outdated)
}

pub fn resource_of<E: Engine>() -> ApiResource {
    ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(API_GROUP, API_VERSION, E::INFO.kind), &E::INFO.plural())
}

pub fn resource_of_kind(kind: Kind) -> ApiResource {
    match kind {
        Kind::ConfigMap => ApiResource::erase::<ConfigMap>(&()),
        Kind::Secret => ApiResource::erase::<Secret>(&()),
        Kind::Service => ApiResource::erase::<Service>(&()),
        Kind::StatefulSet => ApiResource::erase::<StatefulSet>(&()),
        Kind::PodDisruptionBudget => ApiResource::erase::<PodDisruptionBudget>(&()),
        Kind::NetworkPolicy => ApiResource::erase::<NetworkPolicy>(&()),
        Kind::Pod => ApiResource::erase::<Pod>(&()),
        Kind::PersistentVolumeClaim => ApiResource::erase::<PersistentVolumeClaim>(&()),
    }
}
