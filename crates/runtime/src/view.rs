//! From Kubernetes' objects to the few fields that the planner reads. Only these are cached.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;

use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{
    ConfigMap, ContainerStateTerminated, ContainerStatus, PersistentVolumeClaim, PersistentVolumeClaimSpec, Pod,
    PodStatus, Secret, Service,
};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::ResourceExt;
use kube::api::{DynamicObject, ObjectMeta};
use rackwright_core::api::Quantity;
use rackwright_core::api::names::{
    APPLIED_ANNOTATION, COMMON_ANNOTATION, ENGINE_LABEL, NUDGE_ANNOTATION, PAUSED_ANNOTATION, REVISION_ANNOTATION,
    SCHEDULED_LABEL, TEMPLATE_ANNOTATION,
};
use rackwright_core::internal as seen;
use rackwright_core::internal::{API_GROUP, Fault, Meta, Origin, RECORD_KEY, Record};
use rackwright_core::stored::{Revision, SecretData};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::cache::{ByName, Cached};
use crate::edits;

/// A kind that belongs to clusters by its labels.
pub trait Viewed:
    kube::Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + DeserializeOwned + Send + 'static
{
    type View: Send;

    fn view(&self) -> Self::View;
    fn of_kind(cached: &mut Cached) -> &mut ByName<Self::View>;
}

pub fn resource(mut object: DynamicObject) -> seen::Resource {
    seen::Resource {
        name: object.name_any(),
        namespace: object.namespace().unwrap_or_default(),
        uid: object.uid().unwrap_or_default(),
        resource_version: object.resource_version().unwrap_or_default(),
        generation: object.metadata.generation.unwrap_or(0),
        paused_by_annotation: annotation(&object.metadata, PAUSED_ANNOTATION).is_some_and(seen::Resource::pauses),
        finalizers: object.finalizers().to_vec(),
        deleting: object.metadata.deletion_timestamp.is_some(),
        spec: object.data["spec"].take().into(),
        status: serde_json::from_value(object.data["status"].take()).ok().map(Arc::new),
    }
}

/// The CRD's schema admits no spec that cannot be read.
pub fn operation(mut object: DynamicObject) -> Option<seen::Operation> {
    Some(seen::Operation {
        meta: meta(&object.metadata),
        created: object.metadata.creation_timestamp?.0,
        spec: serde_json::from_value(object.data["spec"].take()).ok()?,
        status: serde_json::from_value(object.data["status"].take()).ok(),
    })
}

/// The same.
pub fn backup(mut object: DynamicObject) -> Option<seen::BackupRequest> {
    Some(seen::BackupRequest {
        meta: meta(&object.metadata),
        is_scheduled: object.labels().contains_key(SCHEDULED_LABEL),
        created: object.metadata.creation_timestamp?.0,
        spec: serde_json::from_value(object.data["spec"].take()).ok()?,
        status: serde_json::from_value(object.data["status"].take()).ok(),
    })
}

fn requested(claim: &PersistentVolumeClaimSpec) -> Option<Quantity> {
    Quantity::parse(&claim.resources.as_ref()?.requests.as_ref()?.get("storage")?.0).ok()
}

fn annotation<'a>(metadata: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    metadata.annotations.as_ref()?.get(key).map(String::as_str)
}

fn revision(metadata: &ObjectMeta) -> Option<Revision> {
    Revision::parse(annotation(metadata, REVISION_ANNOTATION)?)
}

fn origin(metadata: &ObjectMeta, stored: Option<&String>) -> Option<Origin> {
    Some(Origin { rendered: annotation(metadata, TEMPLATE_ANNOTATION)?.to_owned(), stored: stored?.clone() })
}

pub fn meta(metadata: &ObjectMeta) -> Meta {
    Meta {
        uid: metadata.uid.clone().unwrap_or_default(),
        resource_version: metadata.resource_version.clone().unwrap_or_default(),
        applied: annotation(metadata, APPLIED_ANNOTATION).map(str::to_owned),
        edited: false,
        common: annotation(metadata, COMMON_ANNOTATION).map(Arc::from),
        terminating: metadata.deletion_timestamp.is_some(),
    }
}

/// For a kind that the operator puts right. One that a cluster owns is the operator's, even with its annotations gone.
fn sealed_meta(metadata: &ObjectMeta, content: &impl Serialize) -> Meta {
    let (meta, mut owners) = (meta(metadata), metadata.owner_references.iter().flatten());
    let is_owned = owners.any(|owner| owner.controller == Some(true) && owner.api_version.starts_with(API_GROUP));
    Meta {
        applied: meta.applied.or(is_owned.then(String::new)),
        edited: !edits::bears(metadata, &edits::seal(content)),
        ..meta
    }
}

impl Viewed for ConfigMap {
    type View = seen::ConfigMap;

    fn view(&self) -> Self::View {
        let text =
            self.data.as_ref().and_then(|data| data.get(RECORD_KEY)).ok_or_else(|| format!("it lacks {RECORD_KEY}"));
        seen::ConfigMap {
            meta: sealed_meta(&self.metadata, &self.data),
            record: text.and_then(|text| Record::parse(text)),
        }
    }

    fn of_kind(cached: &mut Cached) -> &mut ByName<Self::View> {
        &mut cached.config_maps
    }
}

impl Viewed for StatefulSet {
    type View = seen::StatefulSet;

    fn view(&self) -> Self::View {
        let spec = self.spec.as_ref();
        seen::StatefulSet {
            meta: sealed_meta(&self.metadata, &self.spec),
            replicas: spec.and_then(|spec| spec.replicas?.try_into().ok()).unwrap_or(0),
            revision: spec.and_then(|spec| revision(spec.template.metadata.as_ref()?)),
            claim_templates: spec
                .into_iter()
                .flat_map(|spec| spec.volume_claim_templates.iter().flatten())
                .filter_map(seen::ClaimTemplate::of)
                .collect(),
            origin: spec.and_then(|spec| {
                origin(spec.template.metadata.as_ref()?, self.status.as_ref()?.update_revision.as_ref())
            }),
            settled: self.status.as_ref().is_some_and(|status| status.observed_generation >= self.metadata.generation),
        }
    }

    fn of_kind(cached: &mut Cached) -> &mut ByName<Self::View> {
        &mut cached.stateful_sets
    }
}

impl Viewed for Pod {
    type View = seen::Pod;

    fn view(&self) -> Self::View {
        let status = self.status.clone().unwrap_or_default();
        // On a lost node only this condition turns false; the containers go on reading as ready.
        let ready = status.conditions.iter().flatten().find(|condition| condition.type_ == "Ready");
        let change = ready.and_then(|ready| ready.last_transition_time.as_ref());
        let times = [&self.metadata.creation_timestamp, &self.metadata.deletion_timestamp];
        let since = times.into_iter().flatten().chain(change);
        let server = status
            .container_statuses
            .iter()
            .flatten()
            .find(|container| self.labels().get(ENGINE_LABEL) == Some(&container.name));
        let running = server.and_then(|server| server.state.as_ref()?.running.as_ref());

        seen::Pod {
            meta: meta(&self.metadata),
            address: status.pod_ip.clone(),
            revision: revision(&self.metadata),
            ready: ready.is_some_and(|ready| ready.status == "True"),
            created: self.metadata.creation_timestamp.as_ref().map(|time| time.0).unwrap_or_default(),
            since: since.map(|time| time.0).max().unwrap_or_default(),
            running: running.is_some(),
            has_been_ready: running.is_some_and(|running| change > running.started_at.as_ref()),
            origin: origin(&self.metadata, self.labels().get("controller-revision-hash")),
            fault: fault(&status),
            nudged_at: annotation(&self.metadata, NUDGE_ANNOTATION).and_then(|text| text.parse().ok()),
        }
    }

    fn of_kind(cached: &mut Cached) -> &mut ByName<Self::View> {
        &mut cached.pods
    }
}

fn fault(status: &PodStatus) -> Option<Fault> {
    let mut conditions = status.conditions.iter().flatten();
    if let Some(pending) = conditions.find(|condition| condition.reason.as_deref() == Some("Unschedulable")) {
        // The first sentence has the cause. The rest is about preemption.
        let cause = pending.message.as_deref().unwrap_or_default().split(". ").next().unwrap_or_default();
        return Some(Fault::Unschedulable(cause.to_owned()));
    }
    status.init_container_statuses.iter().chain(&status.container_statuses).flatten().find_map(container_fault)
}

fn container_fault(container: &ContainerStatus) -> Option<Fault> {
    let state = container.state.as_ref()?;
    let crashed = |ended: &ContainerStateTerminated| {
        let how = match (ended.reason.as_deref(), &ended.message) {
            (Some("OOMKilled"), _) => "is killed for want of memory".to_owned(),
            (_, Some(words)) => format!("exits with code {}: {words:.400}", ended.exit_code),
            (_, None) => format!("exits with code {}", ended.exit_code),
        };
        Fault::CannotStart(format!("container {} {how}", container.name))
    };
    if let Some(ended) = &state.terminated {
        // An init container ends by design, and one crash is not a loop.
        return (ended.exit_code != 0 && container.restart_count > 0).then(|| crashed(ended));
    }
    let waiting = state.waiting.as_ref()?;
    match waiting.reason.as_deref()? {
        "ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull" | "InvalidImageName" => {
            Some(Fault::CannotPull(container.image.clone()))
        }
        "CrashLoopBackOff" => {
            let last = container.last_state.as_ref().and_then(|last| last.terminated.as_ref());
            Some(crashed(last.unwrap_or(&ContainerStateTerminated::default())))
        }
        "CreateContainerConfigError" | "CreateContainerError" | "RunContainerError" => {
            Some(Fault::CannotStart(waiting.message.clone().unwrap_or_default()))
        }
        _ => None,
    }
}

impl Viewed for PersistentVolumeClaim {
    type View = seen::Claim;

    fn view(&self) -> Self::View {
        let status = self.status.as_ref().filter(|status| status.phase.as_deref() == Some("Bound"));
        let mut conditions = status.into_iter().flat_map(|status| status.conditions.iter().flatten());
        let pending =
            conditions.find(|condition| condition.type_ == "FileSystemResizePending" && condition.status == "True");
        seen::Claim {
            meta: meta(&self.metadata),
            volume: self.spec.as_ref().and_then(|spec| spec.volume_name.clone()),
            class: self.spec.as_ref().and_then(|spec| spec.storage_class_name.clone()),
            requested: self.spec.as_ref().and_then(requested),
            capacity: status.and_then(|status| Quantity::parse(&status.capacity.as_ref()?.get("storage")?.0).ok()),
            resize_pending_since: pending.and_then(|condition| Some(condition.last_transition_time.as_ref()?.0)),
        }
    }

    fn of_kind(cached: &mut Cached) -> &mut ByName<Self::View> {
        &mut cached.claims
    }
}

impl Viewed for Service {
    type View = seen::Service;

    fn view(&self) -> Self::View {
        seen::Service {
            meta: sealed_meta(&self.metadata, &self.spec),
            external_endpoint: external_endpoint(self),
            address: seen::service_address(self),
            identity: self.spec.as_ref().map(seen::ServiceIdentity::of).unwrap_or_default(),
        }
    }

    fn of_kind(cached: &mut Cached) -> &mut ByName<Self::View> {
        &mut cached.services
    }
}

fn external_endpoint(service: &Service) -> Option<String> {
    let spec = service.spec.as_ref()?;
    let ingress = service.status.as_ref().and_then(|status| status.load_balancer.as_ref()?.ingress.as_ref()?.first());
    let balanced = ingress.and_then(|ingress| ingress.hostname.as_ref().or(ingress.ip.as_ref()));
    let host = balanced.or(spec.external_ips.iter().flatten().next())?;
    let port = spec.ports.as_ref()?.first()?.port;
    Some(if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") })
}

impl Viewed for PodDisruptionBudget {
    type View = seen::Budget;

    fn view(&self) -> Self::View {
        seen::Budget {
            meta: sealed_meta(&self.metadata, &self.spec),
            min_available: match self.spec.as_ref().and_then(|spec| spec.min_available.as_ref()) {
                Some(IntOrString::Int(count)) => (*count).try_into().ok(),
                _ => None,
            },
            holds: self.status.as_ref().is_some_and(|status| {
                status.observed_generation >= self.metadata.generation
                    && status.disruptions_allowed == 0
                    && status.disrupted_pods.as_ref().is_none_or(BTreeMap::is_empty)
            }),
        }
    }

    fn of_kind(cached: &mut Cached) -> &mut ByName<Self::View> {
        &mut cached.budgets
    }
}

impl Viewed for NetworkPolicy {
    type View = Meta;

    fn view(&self) -> Self::View {
        sealed_meta(&self.metadata, &self.spec)
    }

    fn of_kind(cached: &mut Cached) -> &mut ByName<Self::View> {
        &mut cached.policies
    }
}

impl Viewed for Secret {
    type View = seen::Secret;

    fn view(&self) -> Self::View {
        let entries = self.data.iter().flatten().map(|(key, value)| (key.clone(), value.0.clone()));
        seen::Secret { meta: meta(&self.metadata), data: SecretData(entries.collect()) }
    }

    fn of_kind(cached: &mut Cached) -> &mut ByName<Self::View> {
        &mut cached.secrets
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn pod(status: Value) -> seen::Pod {
        let pod = json!({"metadata": {"labels": {ENGINE_LABEL: "db"}}, "status": status});
        serde_json::from_value::<Pod>(pod).unwrap().view()
    }

    #[test]
    fn a_pod_on_a_lost_node_is_unready_whatever_its_containers_say() {
        let lost = pod(json!({
            "conditions": [{"type": "ContainersReady", "status": "True"}, {"type": "Ready", "status": "False"}],
            "containerStatuses": [{"name": "db", "ready": true, "state": {"running": {}}}],
        }));
        assert_eq!((lost.ready, lost.running, lost.fault), (false, true, None));
    }

    #[test]
    fn a_pod_has_been_ready_only_if_that_ended_under_its_present_container() {
        let unready_since = |time: &str| {
            pod(json!({
                "conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": time}],
                "containerStatuses": [{"name": "db", "state": {"running": {"startedAt": "2027-01-01T00:00:10Z"}}}],
            }))
        };

        assert!(unready_since("2027-01-01T00:00:11Z").has_been_ready);
        assert!(!unready_since("2027-01-01T00:00:10Z").has_been_ready);
    }

    #[test]
    fn one_crash_is_no_fault_and_a_second_is() {
        let crashed = |restarts: i32| {
            pod(json!({
                "initContainerStatuses": [{"name": "launcher", "restartCount": 1, "state": {"terminated": {"exitCode": 0}}}],
                "containerStatuses": [{"name": "db", "restartCount": restarts, "state": {"terminated": {"exitCode": 2}}}],
            }))
        };
        assert_eq!(crashed(0).fault, None);
        assert_eq!(crashed(1).fault, Some(Fault::CannotStart("container db exits with code 2".to_owned())));
    }
}
