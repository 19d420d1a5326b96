//! Brings the record's racks and members into line with the accepted spec, where that disrupts nothing.

use super::{agenda, heal, operations, secrets};
use crate::cluster::{Cluster, Member, Rack};
use crate::record::{ClaimUse, MemberRecord, RackRecord, Record, Template};
use crate::roster::MemberState;
use crate::{Engine, names};

/// The record as it should be, if it is not.
pub(super) fn update<E: Engine>(cluster: &Cluster<E>) -> Option<Record> {
    let mut record = cluster.record.clone();
    secrets::note(cluster, &mut record);
    operations::note(cluster, &mut record);
    add_racks(cluster, &mut record);
    for rack in &cluster.racks {
        plan_members(cluster, rack, &mut record);
        let joined = cluster.members_of(rack).filter(|member| member.wanted && member.state == MemberState::Joined);
        let entry = record.rack_mut(rack.id);
        entry.came_up |= !rack.dropped && joined.count() == rack.wanted as usize;
        entry.template = free_template(cluster, rack).clone();
    }
    for member in &cluster.members {
        update_member(cluster, member, record.member_mut(member.name));
    }
    let accepted = record.accepted().0;
    record.specs.retain(|key, _| *key == accepted || record.racks.values().any(|rack| rack.template.spec == *key));
    (record != *cluster.record).then_some(record)
}

fn add_racks<E: Engine>(cluster: &Cluster<E>, record: &mut Record) {
    for plan in &cluster.topology.racks {
        record.racks.entry(plan.id.clone()).or_insert_with(|| RackRecord {
            group: plan.group.clone(),
            name: plan.name.clone(),
            voters: plan.voters,
            template: Template {
                spec: cluster.record.accepted().0,
                release: cluster.topology.release(&cluster.record.notes),
            },
            came_up: false,
        });
    }
}

/// A StatefulSet has no gaps, so a rack grows no further than a member, or a claim, that is on its way out.
fn plan_members<E: Engine>(cluster: &Cluster<E>, rack: &Rack, record: &mut Record) {
    for ordinal in 0..rack.wanted {
        let name = match cluster.member_at(rack, ordinal).map(|member| member.state) {
            Some(MemberState::Leaving | MemberState::Left) => return,
            Some(_) => continue,
            None => names::pod(rack.id, ordinal),
        };
        let claim = match cluster.snapshot.objects.claims.get(&names::claim(&name)) {
            Some(claim) if claim.meta.terminating => return,
            Some(_) => ClaimUse::Kept,
            None => ClaimUse::Fresh,
        };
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

fn update_member<E: Engine>(cluster: &Cluster<E>, member: &Member, entry: &mut MemberRecord) {
    if member.state == MemberState::Planned && !member.wanted {
        entry.state = MemberState::Left;
        entry.set_aside = None;
    }
    // A new claim can be bound to a volume that somebody filled earlier.
    if entry.claim == ClaimUse::Fresh && member.idle_volume().is_some_and(|stamp| stamp.used) {
        entry.claim = ClaimUse::Kept;
    }
    let withheld =
        || cluster.record.stopped || (member.state == MemberState::Planned && agenda::joiners_yield(cluster));
    let podless = member.pod.is_none() && heal::is_out_of_date(cluster, member) && !withheld();
    entry.podless_since = podless.then(|| entry.podless_since.unwrap_or(cluster.now()));
}
