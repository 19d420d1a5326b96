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
use super::{common_metadata, pod};
use crate::api::common_metadata::CommonMetadata;
use crate::api::names::{GROUP_LABEL, RACK_LABEL};
use crate::engine::contract::Engine;
use crate::view::cluster::Cluster;
use crate::view::rack::Rack;
use crate::view::snapshot::{self as seen, ClaimTemplate};
use crate::view::volumes::VolumePlan;

pub(crate) fn stateful_set<E: Engine>(cluster: &Cluster<E>, rack: &Rack, replicas: u32) -> Object {
    let members = cluster.members_of(rack).filter(|member| member.ordinal < replicas);
    let claims = members.flat_map(|member| rack.plan().volumes().map(move |volume| (member, volume.role)));
    let new_claims = claims
        .filter(|(member, role)| member.claim_for(*role).is_none())
        .map(|(member, role)| role.claim(member.name))
        .collect();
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
    let place = (rack.id, &rack.entry.group, &rack.entry.name);
    let claims =
        Vec::from_iter(claim_templates(cluster, rack).into_iter().map(|it| (it.size.to_string(), it.class, it.common)));
    let restored_claim = cluster.record.restore.as_ref().map(|restore| restore.store.claim_name.as_ref());
    ("StatefulSet", place, &rack.template.source, claims, replicas, restored_claim)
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
        volume_claim_templates: Some(claim_templates(cluster, rack).into_iter().map(claim).collect()),
        ..StatefulSetSpec::default()
    });
    let metadata = ObjectMeta { labels: Some(labels), ..ObjectMeta::default() };
    object::owned(cluster, Kind::StatefulSet, rack.id, StatefulSet { metadata, spec, status: None })
}

fn claim(ClaimTemplate { role, size, class, common }: ClaimTemplate) -> PersistentVolumeClaim {
    let requests = Some([("storage".to_owned(), (&size).into())].into());
    let spec = Some(PersistentVolumeClaimSpec {
        access_modes: Some(vec!["ReadWriteOnce".to_owned()]),
        storage_class_name: class,
        resources: Some(VolumeResourceRequirements { requests, limits: None }),
        ..PersistentVolumeClaimSpec::default()
    });
    let mut metadata = ObjectMeta { name: Some(role.name().to_owned()), ..ObjectMeta::default() };
    CommonMetadata::from_mark(common.as_deref()).add_to(&mut metadata);
    PersistentVolumeClaim { metadata, spec, status: None }
}

/// They cannot be patched, so new ones wait until the StatefulSet is made again.
fn claim_templates<E: Engine>(cluster: &Cluster<E>, rack: &Rack) -> Vec<ClaimTemplate> {
    with_old_claims(cluster, rack).map_or_else(|| wanted_claims(cluster, rack), |set| set.claim_templates.clone())
}

fn wanted_claims<E: Engine>(cluster: &Cluster<E>, rack: &Rack) -> Vec<ClaimTemplate> {
    let common = common_metadata::mark(cluster);
    let template = |it: VolumePlan| ClaimTemplate {
        role: it.role,
        size: it.size.clone(),
        class: it.class.cloned(),
        common: common.clone(),
    };
    rack.target.plan.volumes().map(template).collect()
}

/// The rack's StatefulSet, if it makes other claims than the spec asks for.
pub(crate) fn with_old_claims<'a, E: Engine>(cluster: &Cluster<'a, E>, rack: &Rack) -> Option<&'a seen::StatefulSet> {
    let set = cluster.snapshot.objects.stateful_sets.get(rack.id).filter(|set| set.meta.applied.is_some())?;
    (!set.claim_templates.is_empty() && set.claim_templates != wanted_claims(cluster, rack)).then_some(set)
}
