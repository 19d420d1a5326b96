//! Volumes grow in place, rack by rack: first the claims, then the StatefulSet, whose claim template cannot be
//! patched. Nothing of it is recorded. The claims and the StatefulSet show how far it is.

use super::step::{Milestone, Next, Step, Write};
use super::{survey, validate};
use crate::api::checks::{CLASS_EXPANDS, VOLUME_GROWN};
use crate::api::names::{self, Names};
use crate::api::quantity::Quantity;
use crate::engine::contract::Engine;
use crate::stored::life::MemberState;
use crate::support::ascending;
use crate::support::memo::Memo;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::rack::Rack;
use crate::view::snapshot::{Claim, Expansion, Objects, Resource, StatefulSet};
use crate::view::topology::RackPlan;
use crate::view::verdict::Wait;

pub(super) fn next<E: Engine>(cluster: &Cluster<E>) -> Vec<Next<E>> {
    let Some(rack) = turn(cluster) else { return Vec::new() };
    let size = &rack.target.plan.size;
    let asks: Vec<Next<E>> = asks(cluster, rack).into_iter().map(Ok).collect();
    if !asks.is_empty() {
        return asks;
    }
    if let Some(set) = outdated_set(cluster, rack).filter(|set| !set.meta.terminating) {
        let message = format!("making StatefulSet {} again for claims of {size}; its pods keep running", rack.id);
        let write = Write::Orphan { name: rack.id.to_owned(), uid: set.meta.uid.clone() };
        return vec![Ok(Step::new(write).telling(Milestone::new("Recreate", message)))];
    }
    let waits = short(cluster, rack).map(|(member, claim)| {
        let (name, claim_name) = (member.name, names::claim(member.name));
        let message = match claim.resize_pending_since {
            Some(_) => format!("the file system of {name} has yet to grow; if its driver cannot do that while it is mounted, the member is restarted"),
            None => format!("claim {claim_name} has yet to grow to {size}"),
        };
        Err(Wait::on(VOLUME_GROWN, name, message))
    });
    waits.collect()
}

fn asks<E: Engine>(cluster: &Cluster<E>, rack: &Rack) -> Vec<Step<E::Command>> {
    let size = &rack.target.plan.size;
    let unasked = short(cluster, rack).filter(|(_, claim)| claim.requested.as_ref() != Some(size));
    let asks = unasked.map(|(member, claim)| {
        let name = names::claim(member.name);
        let milestone = Milestone::on("GrowVolume", member.name, format!("growing claim {name} to {size}"))
            .after(vec![CLASS_EXPANDS]);
        Step::new(Write::GrowClaim { name, uid: claim.meta.uid.clone(), size: size.clone() }).telling(milestone)
    });
    asks.collect()
}

/// The first rack that is not done.
pub(crate) fn turn<'c, 'a, E: Engine>(cluster: &'c Cluster<'a, E>) -> Option<&'c Rack<'a>> {
    cluster.racks.iter().find(|rack| is_due(cluster, rack))
}

pub(crate) fn is_due<E: Engine>(cluster: &Cluster<E>, rack: &Rack) -> bool {
    !rack.dropped && (outdated_set(cluster, rack).is_some() || short(cluster, rack).next().is_some())
}

fn outdated_set<'a, E: Engine>(cluster: &Cluster<'a, E>, rack: &Rack) -> Option<&'a StatefulSet> {
    let set = cluster.snapshot.objects.stateful_sets.get(rack.id).filter(|set| set.meta.applied.is_some())?;
    set.claim_size.as_ref().is_some_and(|size| *size != rack.target.plan.size).then_some(set)
}

/// The staying members whose volumes are too small. A file system that no pod has mounted grows when one does.
fn short<'c, 'a, E: Engine>(
    cluster: &'c Cluster<'a, E>,
    rack: &'c Rack<'a>,
) -> impl Iterator<Item = (&'c Member<'a>, &'a Claim)> {
    let size = &rack.target.plan.size;
    let staying = cluster.members_of(rack).filter(|member| member.wanted && member.state != MemberState::Left);
    staying.filter_map(move |member| {
        let claim = member.claim.filter(|claim| claim.is_under(size))?;
        let awaits_mount =
            member.pod.is_none() && claim.resize_pending_since.is_some() && claim.requested.as_ref() == Some(size);
        (!(awaits_mount && cluster.record.stopped)).then_some((member, claim))
    })
}

fn claims_of<'a>(objects: &'a Objects, rack: &'a str) -> impl Iterator<Item = (&'a String, &'a Claim)> {
    let is_own =
        move |name: &str| names::pod_of_claim(name).and_then(names::split_pod).is_some_and(|(id, _)| id == rack);
    ascending::with_prefix(&objects.claims, names::claim(rack)).filter(move |(name, _)| is_own(name))
}

/// Why a rack that has volumes cannot be given this size. A growth can be taken back until a volume has grown.
pub(super) fn objection<E: Engine>(cluster: &Cluster<E>, rack: &Rack, wanted: &Quantity) -> Option<String> {
    let (id, accepted, objects) = (rack.id, &rack.target.plan.size, &cluster.snapshot.objects);
    let largest =
        claims_of(objects, id).filter_map(|(_, claim)| claim.capacity.as_ref()).max_by_key(|size| size.units());
    let least = largest.filter(|largest| largest.units() < accepted.units()).unwrap_or(accepted);
    if wanted.units() < least.units() {
        return Some(format!("the volumes of {id} cannot shrink from {least}"));
    }
    match objects.expansions.get(id)? {
        Expansion::Allowed => None,
        Expansion::Denied(why) => Some(format!(
            "the volumes of {id} cannot grow to {wanted} unless their class allows expansion and no quota forbids it ({why})"
        )),
        Expansion::Unknown(why) => Some(format!("whether the volumes of {id} can grow to {wanted} is unknown ({why})")),
    }
}

/// One claim of each rack that the live spec would grow, for a dry run. That needs no right to read storage
/// classes, and it asks the very rules that the real write will meet.
pub(crate) fn to_try<E: Engine>(
    memo: &Memo,
    names: &Names,
    resource: &Resource,
    objects: &Objects,
) -> Vec<(String, RackPlan)> {
    let Some(record) = objects.record(names).filter(|record| !validate::is_accepted(memo, &resource.spec, record))
    else {
        return Vec::new();
    };
    let wanted = validate::validate::<E>(memo, names, &resource.spec, record.safe_defaults);
    let (Ok(accepted), Ok(wanted)) =
        (survey::topology::<E>(memo, names, record.accepted().1, record.safe_defaults), wanted)
    else {
        return Vec::new();
    };
    let growing = wanted
        .racks
        .iter()
        .filter(|plan| accepted.rack(&plan.id).is_none_or(|before| before.size.units() < plan.size.units()));
    let with_claim = |plan: &RackPlan| {
        let claim = claims_of(objects, &plan.id).find(|(_, claim)| claim.is_under(&plan.size))?.0.clone();
        Some((claim, plan.clone()))
    };
    growing.filter_map(with_claim).collect()
}
