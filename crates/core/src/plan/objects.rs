//! Keeps the roster, the Services, the NetworkPolicy, the StatefulSets and the budget as the record describes them.

use super::addresses;
use super::step::{Milestone, Next, Step, Write};
use crate::api::checks::{BUDGET_CLOSED, NAME_FREE, OBJECT_GONE, STATEFUL_SET_CURRENT};
use crate::api::names;
use crate::engine::contract::Engine;
use crate::render;
use crate::render::object::{self, Kind, Object};
use crate::stored::life::MemberState;
use crate::support::ascending;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::rack::Rack;
use crate::view::snapshot::{Budget, Meta, Service};
use crate::view::verdict::Wait;

pub(super) fn next<E: Engine>(cluster: &Cluster<E>) -> impl Iterator<Item = Next<E>> {
    let mut offers = Vec::from_iter(record(cluster));
    offers.extend(services(cluster));
    offers.extend(network_policy(cluster));
    if !only_opens(cluster) {
        offers.extend(budget(cluster));
    }
    offers.into_iter().chain(stateful_sets(cluster))
}

/// There can be hundreds, so none is rendered before it is asked for.
pub(super) fn stateful_sets<E: Engine>(cluster: &Cluster<E>) -> impl Iterator<Item = Next<E>> {
    let standing = cluster.racks.iter().filter(|rack| !rack.dropped || cluster.members_of(rack).next().is_some());
    standing.filter_map(|rack| stateful_set(cluster, rack))
}

/// For an object that is not as it should be.
pub(super) fn apply<E: Engine>(object: Object, present: Option<&Meta>) -> Next<E> {
    match present {
        Some(meta) if meta.terminating => Err(Wait::new(OBJECT_GONE, format!("the old {object:?} has yet to go"))),
        Some(meta) if meta.applied.is_none() => {
            Err(Wait::new(NAME_FREE, object::name_taken(object.kind, &object.name)))
        }
        Some(meta) if meta.edited => {
            let milestone = put_right(object.kind, &object.name);
            Ok(Step::new(Write::Apply { object, over: Some(meta.clone()) }).telling(milestone))
        }
        _ => Ok(Step::new(Write::Apply { object, over: present.cloned() })),
    }
}

fn put_right(kind: Kind, name: &str) -> Milestone {
    Milestone::new("PutRight", format!("{kind:?} {name} is not as the operator wrote it, and is put right"))
}

fn was_applied(meta: &Meta, hash: &String) -> bool {
    !meta.terminating && !meta.edited && meta.applied.as_ref() == Some(hash)
}

/// The roster beside it follows from the record, and may have been spoiled or left out of a restore.
fn record<E: Engine>(cluster: &Cluster<E>) -> Option<Next<E>> {
    let name = cluster.names.record();
    let is_edited = cluster.snapshot.objects.config_maps.get(&name)?.meta.edited;
    is_edited.then(|| Ok(cluster.write(|_| ()).telling(put_right(Kind::ConfigMap, &name))))
}

pub(super) fn services<E: Engine>(cluster: &Cluster<E>) -> Vec<Next<E>> {
    let (wanted, present) = (render::services_applied(cluster), &cluster.snapshot.objects.services);
    // A Service that the operator did not apply is the user's, whatever its labels.
    let ours = present.iter().filter(|(_, service)| service.meta.applied.is_some() && !service.meta.terminating);
    let stale = ours.filter(|(name, _)| !wanted.contains_key(*name) && !addresses::is_in_use(cluster, name));
    let mut offers: Vec<Next<E>> = stale.map(|(name, old)| Ok(Step::delete(Kind::Service, name, &old.meta))).collect();
    let meta = |name: &str| present.get(name).map(|service| &service.meta);
    let differs = |name: &str, hash: &String| !meta(name).is_some_and(|meta| was_applied(meta, hash));
    if wanted.iter().any(|(name, hash)| differs(name, hash)) {
        for object in render::services(cluster).into_iter().filter(|object| differs(&object.name, &object.hash)) {
            let is_ours = |service: &&Service| service.meta.applied.is_some() && !service.meta.terminating;
            offers.push(match present.get(&object.name).filter(is_ours) {
                Some(old) if !old.identity.can_become(&object.body) => {
                    let message = format!("making Service {} again, since Kubernetes cannot change it so", object.name);
                    Ok(Step::delete(Kind::Service, &object.name, &old.meta)
                        .telling(Milestone::new("Recreate", message)))
                }
                _ => {
                    let present = meta(&object.name);
                    apply::<E>(object, present)
                }
            });
        }
    }
    offers
}

fn network_policy<E: Engine>(cluster: &Cluster<E>) -> Option<Next<E>> {
    let (name, present) = (&cluster.names.prefix, cluster.snapshot.objects.policies.get(&cluster.names.prefix));
    if !cluster.topology.spec.has_network_policy() {
        let stale = present.filter(|meta| meta.applied.is_some() && !meta.terminating)?;
        return Some(Ok(Step::delete(Kind::NetworkPolicy, name, stale)));
    }
    let has_outsiders = cluster.roster.open_outside().is_some();
    let hash = cluster.derive(("network policy", has_outsiders), || render::network_policy(cluster).hash);
    present.is_none_or(|meta| !was_applied(meta, &hash)).then(|| apply::<E>(render::network_policy(cluster), present))
}

/// This comes after every other rule, so that a step that follows another at once finds the budget still closed.
pub(super) fn open_budget<E: Engine>(cluster: &Cluster<E>) -> Option<Next<E>> {
    only_opens(cluster).then(|| budget(cluster)).flatten()
}

fn only_opens<E: Engine>(cluster: &Cluster<E>) -> bool {
    render::Budget::closed(cluster).is_some_and(|closed| applied_budget(cluster, &closed).is_some())
}

fn budget<E: Engine>(cluster: &Cluster<E>) -> Option<Next<E>> {
    let present = cluster.snapshot.objects.budgets.get(&cluster.names.prefix);
    let Some(wanted) = render::Budget::of(cluster) else {
        let stale = present.filter(|budget| !budget.meta.terminating)?;
        return Some(Ok(Step::delete(Kind::PodDisruptionBudget, &cluster.names.prefix, &stale.meta)));
    };
    let differs = applied_budget(cluster, &wanted).is_none();
    differs.then(|| apply::<E>(wanted.object(cluster), present.map(|budget| &budget.meta)))
}

fn applied_budget<'a, E: Engine>(cluster: &Cluster<'a, E>, wanted: &render::Budget) -> Option<&'a Budget> {
    cluster.snapshot.objects.budgets.get(&cluster.names.prefix).filter(|budget| {
        budget.min_available == Some(wanted.min_available) && was_applied(&budget.meta, &wanted.applied(cluster))
    })
}

fn stateful_set<E: Engine>(cluster: &Cluster<E>, rack: &Rack) -> Option<Next<E>> {
    let (replicas, present) = (replicas(cluster, rack), cluster.snapshot.objects.stateful_sets.get(rack.id));
    let same = present.is_some_and(|set| {
        set.replicas == replicas
            && set.revision.as_ref() == Some(&rack.template.revision)
            && was_applied(&set.meta, &render::stateful_set_applied(cluster, rack, replicas))
    });
    (!same).then(|| apply::<E>(render::stateful_set(cluster, rack, replicas), present.map(|set| &set.meta)))
}

fn replicas<E: Engine>(cluster: &Cluster<E>, rack: &Rack) -> u32 {
    if cluster.record.stopped {
        return 0;
    }
    let has_pod = |member: &&Member| match member.state {
        MemberState::Left => false,
        MemberState::Planned => !cluster.record.joiners_yield,
        _ => true,
    };
    let recorded = cluster.members_of(rack).rfind(has_pod).map(|member| member.ordinal);
    // A serving pod that the record lacks means that the record is an old backup. It is not ours to stop.
    let unrecorded =
        ascending::with_prefix(&cluster.snapshot.objects.pods, rack.id.to_owned()).filter_map(|(name, pod)| {
            let (id, ordinal) = names::split_pod(name)?;
            let is_beyond = id == rack.id && Some(ordinal) > recorded;
            (is_beyond && pod.ready && !pod.meta.terminating && !cluster.record.members.contains_key(name))
                .then_some(ordinal)
        });
    unrecorded.chain(recorded).max().map_or(0, |highest| highest + 1)
}

pub(super) fn is_to_shrink<E: Engine>(cluster: &Cluster<E>, rack: &Rack) -> bool {
    cluster.snapshot.objects.stateful_sets.get(rack.id).is_some_and(|set| set.replicas > replicas(cluster, rack))
}

/// Waits until the StatefulSet controller works from the rack's present size and template.
pub(super) fn rack_applied<E: Engine>(cluster: &Cluster<E>, rack: &Rack) -> Result<(), Wait> {
    let applied = cluster.snapshot.objects.stateful_sets.get(rack.id).is_some_and(|set| {
        set.settled
            && !set.meta.edited
            && set.replicas == replicas(cluster, rack)
            && set.revision.as_ref() == Some(&rack.template.revision)
    });
    let message = || format!("Kubernetes has yet to take up the change to StatefulSet {}", rack.id);
    if applied { Ok(()) } else { Err(Wait::new(STATEFUL_SET_CURRENT, message())) }
}

/// Waits until no eviction can coincide with the step in the slot.
pub(super) fn budget_closed<E: Engine>(cluster: &Cluster<E>) -> Result<(), Wait> {
    let Some(wanted) = render::Budget::of(cluster) else { return Ok(()) };
    let closed = applied_budget(cluster, &wanted).is_some_and(|budget| budget.holds);
    let name = &cluster.names.prefix;
    let message = || format!("PodDisruptionBudget {name} has yet to close, or an eviction is in flight");
    if closed { Ok(()) } else { Err(Wait::new(BUDGET_CLOSED, message())) }
}
