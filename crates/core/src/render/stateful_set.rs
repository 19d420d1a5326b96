//! A rack's StatefulSet. Kubernetes keeps its pods in being; only the operator restarts them.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::Arc;

use k8s_openapi::api::apps::v1::{
    StatefulSet, StatefulSetPersistentVolumeClaimRetentionPolicy, StatefulSetSpec, StatefulSetUpdateStrategy,
};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, PersistentVolumeClaimSpec, VolumeResourceRequirements};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};

use super::object::{self, Kind, Object};
use super::pod::{self, DATA_VOLUME};
use crate::api::names::{self, GROUP_LABEL, RACK_LABEL};
use crate::api::quantity::Quantity;
use crate::engine::contract::Engine;
use crate::view::cluster::Cluster;
use crate::view::rack::Rack;
use crate::view::topology::RackPlan;

pub(crate) fn stateful_set<E: Engine>(cluster: &Cluster<E>, rack: &Rack, replicas: u32) -> Object {
    let unclaimed = cluster.members_of(rack).filter(|member| member.ordinal < replicas && member.claim.is_none());
    let new_claims = unclaimed.map(|member| names::claim(member.name)).collect();
    Object { new_claims, ..Object::clone(&derived(cluster, rack, replicas)) }
}

/// The object itself is not kept for this, as it is larger than all else that is kept of a cluster.
pub(crate) fn stateful_set_applied<E: Engine>(cluster: &Cluster<E>, rack: &Rack, replicas: u32) -> Arc<String> {
    cluster.derive(inputs(cluster, rack, replicas), || render(cluster, rack, replicas).hash)
}

fn derived<E: Engine>(cluster: &Cluster<E>, rack: &Rack, replicas: u32) -> Arc<Object> {
    cluster.derive(inputs(cluster, rack, replicas), || render(cluster, rack, replicas))
}

fn inputs<E: Engine>(cluster: &Cluster<E>, rack: &Rack, replicas: u32) -> impl Hash {
    let (place, size) = ((rack.id, &rack.entry.group, &rack.entry.name), claim_size(cluster, rack).to_string());
    let restored_claim = cluster.record.restore.as_ref().and_then(|restore| restore.store.claim_name.as_ref());
    ("StatefulSet", place, &rack.template.source, size, replicas, restored_claim)
}

fn render<E: Engine>(cluster: &Cluster<E>, rack: &Rack, replicas: u32) -> Object {
    let of_rack = |mut labels: BTreeMap<String, String>| {
        labels.insert(GROUP_LABEL.to_owned(), rack.entry.group.clone());
        labels.insert(RACK_LABEL.to_owned(), rack.entry.name.clone());
        labels
    };
    let labels = of_rack(cluster.names.labels());
    let retain = || Some("Retain".to_owned());
    let spec = Some(StatefulSetSpec {
        replicas: Some(replicas.cast_signed()),
        service_name: Some(cluster.names.members_service()),
        selector: LabelSelector { match_labels: Some(of_rack(cluster.names.selector())), match_expressions: None },
        pod_management_policy: Some("Parallel".to_owned()),
        update_strategy: Some(StatefulSetUpdateStrategy { type_: Some("OnDelete".to_owned()), rolling_update: None }),
        // `Delete` here would also fire on a stop, or on a scale by hand.
        persistent_volume_claim_retention_policy: Some(StatefulSetPersistentVolumeClaimRetentionPolicy {
            when_scaled: retain(),
            when_deleted: retain(),
        }),
        template: pod::template(cluster, rack, labels.clone()),
        volume_claim_templates: Some(vec![claim_template(rack.template.plan, claim_size(cluster, rack))]),
        ..StatefulSetSpec::default()
    });
    let metadata = ObjectMeta { labels: Some(labels), ..ObjectMeta::default() };
    object::owned(cluster, Kind::StatefulSet, rack.id, StatefulSet { metadata, spec, status: None })
}

fn claim_template(plan: &RackPlan, size: &Quantity) -> PersistentVolumeClaim {
    let requests = Some([("storage".to_owned(), size.into())].into());
    let spec = Some(PersistentVolumeClaimSpec {
        access_modes: Some(vec!["ReadWriteOnce".to_owned()]),
        storage_class_name: plan.class.clone(),
        resources: Some(VolumeResourceRequirements { requests, limits: None }),
        ..PersistentVolumeClaimSpec::default()
    });
    let metadata = ObjectMeta { name: Some(DATA_VOLUME.to_owned()), ..ObjectMeta::default() };
    PersistentVolumeClaim { metadata, spec, status: None }
}

/// A claim template cannot be patched, so a new size waits until the StatefulSet is made again.
fn claim_size<'a, E: Engine>(cluster: &Cluster<'a, E>, rack: &Rack<'a>) -> &'a Quantity {
    let present = cluster.snapshot.objects.stateful_sets.get(rack.id).and_then(|set| set.claim_size.as_ref());
    present.filter(|size| **size != rack.target.plan.size).unwrap_or(&rack.target.plan.size)
}
