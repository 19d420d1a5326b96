//! Brings the record's racks and members into line with the accepted spec, where that disrupts nothing.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::backups::schedule;
use super::bootstrap::restore;
use super::{addresses, jobs, objects, operations, outside, secrets};
use crate::api::names::{self, VolumeRole};
use crate::engine::contract::Engine;
use crate::stored::life::{LifeEvent, MemberState};
use crate::stored::member::{ClaimUse, MemberRecord};
use crate::stored::record::{RackRecord, Record, Template};
use crate::stored::slot::{Slot, SlotAction};
use crate::view::cluster::Cluster;
use crate::view::due;
use crate::view::member::Member;
use crate::view::observation::Liveness;
use crate::view::rack::Rack;
use crate::view::snapshot::Fault;

/// The record as it should be, if it is not.
pub(super) fn update<E: Engine>(cluster: &Cluster<E>) -> Option<Record> {
    let mut record = cluster.record.clone();
    secrets::note(cluster, &mut record);
    operations::progress::note(cluster, &mut record);
    jobs::follow::note(cluster, &mut record);
    restore::note(cluster, &mut record);
    outside::stage::note(cluster, &mut record);
    schedule::note(cluster, &mut record);
    record.down_since = down_since(cluster);
    record.joiners_yield = joiners_yield(cluster);
    add_racks(cluster, &mut record);
    for rack in &cluster.racks {
        plan_members(cluster, rack, &mut record);
        let joined = cluster.members_of(rack).filter(|member| member.wanted && member.state == MemberState::Joined);
        let came_up = rack.entry.came_up || (!rack.dropped && joined.count() == rack.wanted as usize);
        let template = free_template(cluster, rack);
        if (came_up, template) != (rack.entry.came_up, &rack.entry.template) {
            *record.rack_mut(rack.id) = RackRecord { came_up, template: template.clone(), ..rack.entry.clone() };
        }
    }
    cluster.members.iter().for_each(|member| update_member(cluster, member, &mut record));
    let accepted = record.accepted().0;
    record.specs.retain(|key, _| *key == accepted || record.racks.values().any(|rack| rack.template.spec == *key));
    (record != *cluster.record).then_some(record)
}

fn add_racks<E: Engine>(cluster: &Cluster<E>, record: &mut Record) {
    for plan in cluster.topology.racks.iter().filter(|plan| cluster.rack(&plan.id).is_none()) {
        record.racks.insert(
            plan.id.clone(),
            RackRecord {
                group: plan.group.clone(),
                name: plan.name.clone(),
                voters: plan.voters,
                template: Template {
                    spec: cluster.record.accepted().0,
                    release: cluster.topology.release(&cluster.record.notes),
                },
                came_up: false,
            },
        );
    }
}

/// A StatefulSet has no gaps, so a rack grows no further than a member, or a claim, that is on its way out.
fn plan_members<E: Engine>(cluster: &Cluster<E>, rack: &Rack, record: &mut Record) {
    let mut members = cluster.members_of(rack).peekable();
    for ordinal in 0..rack.wanted {
        let name = match members.next_if(|member| member.ordinal == ordinal).map(|member| member.state) {
            Some(MemberState::Leaving | MemberState::Left) => return,
            Some(_) => continue,
            None => names::pod(rack.id, ordinal),
        };
        let claims = Vec::from_iter(
            VolumeRole::ALL.iter().filter_map(|role| cluster.snapshot.objects.claims.get(&role.claim(&name))),
        );
        if claims.iter().any(|claim| claim.meta.terminating) {
            return;
        }
        let claim = if claims.is_empty() { ClaimUse::Fresh } else { ClaimUse::Kept };
        record.members.insert(name, MemberRecord::planned(claim));
    }
}

/// The template that a rack can have without waiting for its turn, because no server would come back changed.
fn free_template<'a, E: Engine>(cluster: &Cluster<E>, rack: &'a Rack) -> &'a Template {
    let mut permitted = cluster.members_of(rack).filter(|member| member.state.is_permitted()).peekable();
    if permitted.peek().is_none() {
        &rack.for_joiners.source
    } else if permitted.all(|member| member.revision == rack.target.revision) {
        &rack.target.source
    } else if rack.template.revision == rack.target.revision {
        // The same pods from the newer spec, which lets the older one go.
        &rack.target.source
    } else {
        &rack.template.source
    }
}

fn update_member<E: Engine>(cluster: &Cluster<E>, member: &Member, record: &mut Record) {
    let (name, entry) = (member.name, member.entry);
    if member.state == MemberState::Planned && !member.wanted {
        record.member_mut(name).undergo(LifeEvent::Withdraw);
    }
    // A new claim can be bound to a volume that somebody filled earlier.
    if entry.claim == ClaimUse::Fresh && member.idle_volume().is_some_and(|stamp| stamp.used) {
        record.member_mut(name).claim = ClaimUse::Kept;
    }
    let address = addresses::of(cluster, member);
    if address != entry.address {
        record.member_mut(name).address = address;
    }
    let withheld = || cluster.record.stopped || (member.state == MemberState::Planned && cluster.record.joiners_yield);
    let podless = member.pod.is_none() && due::is_out_of_date(cluster, member) && !withheld();
    if podless != entry.podless_since.is_some() {
        record.member_mut(name).podless_since = podless.then(|| cluster.now());
    }
}

/// A pending pod would take the host of a member that restarts, and keep it down.
fn joiners_yield<E: Engine>(cluster: &Cluster<E>) -> bool {
    if cluster.members.iter().all(|member| member.state != MemberState::Planned) {
        return false;
    }
    let renews_pod = |slot: &Slot| matches!(slot.action, SlotAction::Restart | SlotAction::Replace);
    let is_displaced = |member: &Member| member.wanted && matches!(member.fault(), Some(Fault::Unschedulable(_)));
    cluster.mixed_versions
        || cluster.record.slot.as_ref().is_some_and(renews_pod)
        || cluster.permitted().any(is_displaced)
        || (cluster.record.joiners_yield && cluster.racks.iter().any(|rack| objects::is_to_shrink(cluster, rack)))
}

/// Each change is a write, so this is followed only where a rule asks: for a leaver, which may be given up, and for a
/// member whose replacement may go before an older operation.
fn down_since<E: Engine>(cluster: &Cluster<E>) -> BTreeMap<String, Timestamp> {
    let has_queue = cluster.snapshot.unfinished_operations().len() > 1;
    let in_slot = |member: &Member| cluster.record.slot.as_ref().is_some_and(|slot| slot.has(member.name));
    let is_followed = |member: &&Member| !member.stays() || (has_queue && !in_slot(member));
    let since = |member: &Member| {
        let noted = cluster.record.down_since.get(member.name).copied();
        // Its pod may have been ready since then, while the operator was away.
        let noted = noted.map(|noted| member.live_pod().map_or(noted, |pod| noted.max(pod.since)));
        match member.view.liveness {
            Liveness::Down => noted.or(Some(cluster.now())),
            Liveness::Unknown => noted.filter(|_| !member.is_ready()),
            Liveness::CatchingUp | Liveness::Up => None,
        }
    };
    let followed = cluster.permitted().filter(is_followed).filter(|_| !cluster.record.stopped);
    followed.filter_map(|member| Some((member.name.to_owned(), since(member)?))).collect()
}
