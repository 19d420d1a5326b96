//! What a spec may change of a rack that has volumes.

use super::{survey, validate};
use crate::api::names::{self, Names, VolumeRole};
use crate::api::quantity::Quantity;
use crate::api::refusal::Refusal;
use crate::engine::contract::Engine;
use crate::support::ascending;
use crate::support::memo::Memo;
use crate::view::cluster::Cluster;
use crate::view::rack::Rack;
use crate::view::snapshot::{Claim, Expansion, Objects, Resource};
use crate::view::topology::{RackPlan, Topology};
use crate::view::volumes::VolumePlan;

const BY_NEW_RACKS: &str = "revert this, or move to racks of new names";
const BY_REFILL: &str = "revert this, or set storage.allowRefill to replace the members one at a time";

pub(super) fn check<E: Engine>(cluster: &Cluster<E>, rack: &Rack, topology: &Topology<E>) -> Option<Refusal> {
    let (wanted, may_refill) = (topology.rack(rack.id)?, topology.spec.shared.storage.allow_refill);
    let of_volume = |volume| check_volume(cluster, rack, volume, may_refill);
    wanted.volumes().find_map(of_volume).or_else(|| check_place(rack.plan(), wanted))
}

fn check_place(present: &RackPlan, wanted: &RackPlan) -> Option<Refusal> {
    let id = &present.id;
    let (field, problem) = match (&present.log, &wanted.log) {
        // A StatefulSet with other volumes than its pods have can no longer make those that are missing.
        (None, Some(log)) => (&log.field, format!("the members of {id} cannot gain a volume")),
        (Some(log), None) => (&log.field, format!("the members of {id} cannot give up a volume")),
        _ if wanted.settings.zone != present.settings.zone => {
            let zone = named(present.settings.zone.as_ref());
            (&wanted.fields.zone, format!("the volumes of {id} cannot change their zone, which is {zone}"))
        }
        _ if wanted.group != present.group => {
            (&wanted.fields.rack, format!("{id} still belongs to the group {}", present.group))
        }
        _ => return None,
    };
    Some(Refusal::new(field, format!("{problem}; {BY_NEW_RACKS}")))
}

fn named(value: Option<&String>) -> String {
    value.map_or("unset".to_owned(), |value| format!("{value:?}"))
}

/// It goes by the claims, so naming the class that they have is no change, and nor is taking back what has not happened.
fn check_volume<E: Engine>(cluster: &Cluster<E>, rack: &Rack, wanted: VolumePlan, may_refill: bool) -> Option<Refusal> {
    let (id, objects, accepted) = (rack.id, &cluster.snapshot.objects, rack.target.plan.volume(wanted.role)?);
    let bound = || claims_of(objects, wanted.role, id).map(|(_, claim)| claim).filter(|claim| claim.capacity.is_some());
    if wanted.class.is_none() && accepted.class.is_some() {
        let class = named(bound().next().map_or(accepted.class, |claim| claim.class.as_ref()));
        let message = format!("the volumes of {id} have the class {class}, which may not be the default; name a class");
        return Some(Refusal::new(wanted.class_field, message));
    }
    // Turning it off halfway would leave the rest as they are, in silence.
    let was_refilling = cluster.topology.spec.shared.storage.allow_refill;
    let other_class = bound().find(|claim| wanted.has_other_class(claim));
    if let Some(claim) = other_class.filter(|_| !may_refill && (was_refilling || wanted.class != accepted.class)) {
        let class = named(claim.class.as_ref());
        return Some(Refusal::new(
            wanted.class_field,
            format!("the volumes of {id} cannot change their class, which is {class}; {BY_REFILL}"),
        ));
    }
    let shrinks = was_refilling || wanted.size.units() < accepted.size.units();
    let larger = bound().filter(|claim| wanted.is_smaller_than(claim)).filter_map(|claim| claim.capacity.as_ref());
    let problem = match (larger.max_by_key(|size| size.units()), objects.expansions.get(&wanted.role.claim(id))) {
        (Some(size), _) if shrinks && !may_refill => {
            format!("the volumes of {id} cannot shrink from {size}; {BY_REFILL}")
        }
        (_, None | Some(Expansion::Allowed)) => return None,
        (_, Some(Expansion::Denied(why))) => format!(
            "the volumes of {id} cannot grow to {} unless their class allows expansion and no quota forbids it ({why}); {BY_NEW_RACKS}",
            wanted.size
        ),
        (_, Some(Expansion::Unknown(why))) => {
            format!("whether the volumes of {id} can grow to {} is unknown ({why}); {BY_NEW_RACKS}", wanted.size)
        }
    };
    Some(Refusal::new(wanted.size_field, problem))
}

fn claims_of<'a>(
    objects: &'a Objects,
    role: VolumeRole,
    rack: &'a str,
) -> impl Iterator<Item = (&'a String, &'a Claim)> {
    let is_own = move |name: &str| {
        VolumeRole::split_claim(name).and_then(|(_, pod)| names::split_pod(pod)).is_some_and(|(id, _)| id == rack)
    };
    ascending::with_prefix(&objects.claims, role.claim(rack)).filter(move |(name, _)| is_own(name))
}

/// A dry run of one claim's growth. That needs no right to read storage classes, and it asks the very rules that the
/// real write will meet.
pub(crate) struct Trial {
    /// Its key in [`Objects::expansions`].
    pub key: String,
    pub claim: String,
    pub size: Quantity,
}

/// One for each volume of each rack that the live spec would grow.
pub(crate) fn to_try<E: Engine>(memo: &Memo, names: &Names, resource: &Resource, objects: &Objects) -> Vec<Trial> {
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
    let may_refill = wanted.spec.shared.storage.allow_refill;
    let trial = |id: &str, volume: VolumePlan| {
        let before = accepted.rack(id).and_then(|plan| plan.volume(volume.role));
        let is_news = before.is_none_or(|it| it.size.units() < volume.size.units() || it.class != volume.class);
        let grows = |claim: &Claim| claim.is_under(volume.size) && !(may_refill && volume.has_other_class(claim));
        let (claim, _) = claims_of(objects, volume.role, id).find(|(_, claim)| is_news && grows(claim))?;
        Some(Trial { key: volume.role.claim(id), claim: claim.clone(), size: volume.size.clone() })
    };
    wanted.racks.iter().flat_map(|plan| plan.volumes().filter_map(|volume| trial(&plan.id, volume))).collect()
}
