//! `whenDeleted: Delete`: a finalizer removes the pods, then the claims, then the record.

use super::outside::call_off;
use super::step::{Milestone, Next, Step, Write};
use crate::api::checks::{NOT_PAUSED, POD_GONE};
use crate::api::controls::Controls;
use crate::api::names::{FINALIZER, LEAVE_FINALIZER, Names};
use crate::api::storage::RetentionPolicy;
use crate::engine::contract::Engine;
use crate::render::object::Kind;
use crate::view::cluster::Cluster;
use crate::view::snapshot::{Meta, Objects, Resource, Snapshot};
use crate::view::verdict::Wait;

/// The finalizer is there only while both the accepted spec and the live one say `Delete`.
pub(super) fn finalizer<E: Engine>(cluster: &Cluster<E>) -> Option<Step<E::Command>> {
    let accepted = cluster.topology.spec.shared.storage.retention.when_deleted == Some(RetentionPolicy::Delete);
    // One that is being deleted can be given no finalizer, and loses none before its end.
    let resource = Some(&cluster.snapshot.resource).filter(|resource| !resource.deleting)?;
    // Only a stored record says for certain that the move can no longer be called off.
    let leaves = || set_finalizer(resource, LEAVE_FINALIZER, call_off::needs_finalizer(cluster.record));
    set_finalizer(resource, FINALIZER, accepted && !cluster.controls.retain_when_deleted)
        .or_else(|| cluster.is_stored.then(leaves)?)
}

fn set_finalizer<Command>(resource: &Resource, name: &str, wanted: bool) -> Option<Step<Command>> {
    let mut finalizers = resource.finalizers.clone();
    finalizers.retain(|finalizer| finalizer != name);
    let present = finalizers.len() < resource.finalizers.len();
    finalizers.extend(wanted.then(|| name.to_owned()));
    (present != wanted).then(|| Step::new(Write::SetFinalizers(finalizers)))
}

/// Needs nothing to exist, not even the record, so that it always lets go in the end.
pub(super) fn next<E: Engine>(names: &Names, snapshot: &Snapshot) -> Option<Next<E>> {
    let (controls, objects) = (snapshot.resource.controls(), &snapshot.objects);
    if let Some(step) = set_finalizer(&snapshot.resource, LEAVE_FINALIZER, false) {
        return Some(Ok(step));
    }
    let let_go = set_finalizer(&snapshot.resource, FINALIZER, false)?;
    if controls.retain_when_deleted {
        return Some(Ok(let_go));
    }
    if controls.paused {
        return Some(Err(Wait::new(NOT_PAUSED, "the cluster is paused; resume it to let its deletion finish")));
    }
    let sets = objects.stateful_sets.iter().map(|(name, set)| (Kind::StatefulSet, name, &set.meta));
    let pods = objects.pods.iter().map(|(name, pod)| (Kind::Pod, name, &pod.meta));
    if let Some(step) = delete_first(sets.chain(pods)) {
        return Some(Ok(step));
    }
    if let Some(name) = objects.pods.keys().chain(objects.stateful_sets.keys()).next() {
        let message = format!("{name} has yet to go");
        return Some(Err(Wait::new(POD_GONE, message)));
    }
    if let Some((name, claim)) = objects.claims.iter().find(|(_, claim)| !claim.meta.terminating) {
        let milestone = Milestone::new("DeleteClaim", format!("deleting claim {name} with the cluster"));
        return Some(Ok(Step::delete(Kind::PersistentVolumeClaim, name, &claim.meta).telling(milestone)));
    }
    let mut generated =
        Vec::from_iter(objects.secrets.keys().filter(|name| name.starts_with(&names.user_secret(""))).cloned());
    generated.extend([names.connection_secret(), names.bundle_secret(), names.ca_secret(), names.admin_secret()]);
    let secrets = generated.iter().filter_map(|name| Some((Kind::Secret, name, &objects.secrets.get(name)?.meta)));
    let record =
        objects.config_maps.get_key_value(&names.record()).map(|(name, map)| (Kind::ConfigMap, name, &map.meta));
    Some(Ok(delete_first(secrets.chain(record)).unwrap_or(let_go)))
}

/// The request that restores a lost record can land after all else was erased. It must not pass for a namesake's.
pub(super) fn leftover<Command>(names: &Names, snapshot: &Snapshot) -> Option<Step<Command>> {
    let Objects { config_maps, stateful_sets, pods, claims, secrets, .. } = &snapshot.objects;
    let is_alone = stateful_sets.is_empty() && pods.is_empty() && claims.is_empty() && secrets.is_empty();
    let record = snapshot.objects.record(names).filter(|_| is_alone && !snapshot.resource.controls().paused)?;
    let is_erased = !record.founders.is_empty() && !Controls::of(record.accepted().1, false).retain_when_deleted;
    let name = names.record();
    is_erased.then(|| Step::delete(Kind::ConfigMap, &name, &config_maps[&name].meta))
}

fn delete_first<'a, Command>(mut objects: impl Iterator<Item = (Kind, &'a String, &'a Meta)>) -> Option<Step<Command>> {
    objects.find(|(_, _, meta)| !meta.terminating).map(|(kind, name, meta)| Step::delete(kind, name, meta))
}
