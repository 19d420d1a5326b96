//! One member joins at a time, and the next waits until its peers say that it has.

use std::collections::BTreeSet;

use super::operations::unlock;
use super::outside::enter;
use super::step::{Milestone, Next};
use super::{checks, old_data, slot};
use crate::api::checks::{ID_FREE, STATEFUL_SET_CURRENT};
use crate::engine::contract::Engine;
use crate::stored::life::{LifeEvent, MemberState};
use crate::stored::slot::{Slot, SlotAction};
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::verdict::{Checks, Wait};

pub(super) fn start<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Next<E> {
    let name = member.name;
    let slot = Slot { begun: true, ..Slot::new(SlotAction::Join, name) };
    if member.state != MemberState::Planned {
        return rejoin(cluster, member, slot);
    }
    let stamp = checks::ready_for_permit(cluster, member)?;
    let (ids, entry) = (cluster.record.taken_ids().count(), enter::scout(cluster)?);
    let unlocked = unlock::checks(cluster, member);
    let passed = checks::may_change_members(cluster, member)
        .require(ID_FREE, ids < E::INFO.max_members as usize, || "every member id is in use; shrink first".to_owned())
        .and(E::may_join(cluster, member))
        .skipping(&unlocked)
        .verdict()?;
    if cluster.record.joiners_yield {
        let message = format!("{name} has been told to give its pod up, and joins from the next one");
        return Err(Wait::on(STATEFUL_SET_CURRENT, name, message));
    }
    if stamp.used && !old_data::is_wanted(cluster, member, stamp) {
        return old_data::set_aside(cluster, member, stamp);
    }
    let step = cluster.advance(|record| {
        entry.iter().for_each(|notes| enter::enter(record, name, &stamp.volume, notes));
        record.permit(name, LifeEvent::Admit, &stamp.volume, E::INFO.max_members);
        record.slot = Some(Slot { unlocked: unlock::spend(cluster, member, record), ..slot });
    });
    let milestone = Milestone::on("Join", name, format!("{name} may join")).after(passed);
    let milestone = if entry.is_some() { enter::milestone(cluster, milestone) } else { milestone };
    Ok(step.telling(Milestone { warning: unlock::warning(name, &unlocked), ..milestone }))
}

/// A join that was interrupted goes on. A member that the database has dropped joins under the checks of any other.
fn rejoin<E: Engine>(cluster: &Cluster<E>, member: &Member, slot: Slot) -> Next<E> {
    let (name, is_interrupted) = (member.name, member.state == MemberState::Joining);
    let unlocked = if is_interrupted { BTreeSet::new() } else { unlock::checks(cluster, member) };
    let checks = if is_interrupted { Checks::new() } else { checks::may_change_members(cluster, member) };
    let passed = checks.skipping(&unlocked).verdict()?;
    let step = cluster.write(|record| {
        record.slot = Some(slot);
        if !is_interrupted {
            let entry = record.member_mut(name);
            entry.undergo(LifeEvent::Readmit);
            if member.is_dropped() && E::HEALING.rejoins_empty() {
                entry.set_aside.clone_from(&entry.volume);
            }
            unlock::spend(cluster, member, record);
        }
    });
    let milestone = Milestone::on("Join", name, format!("{name} has a permit and is not a member; it joins again"));
    Ok(step.telling(Milestone { warning: unlock::warning(name, &unlocked), ..milestone.after(passed) }))
}

pub(super) fn carry_on<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Next<E> {
    let name = member.name;
    if !member.wanted {
        // It may be half in, so it leaves as any member does.
        return Ok(slot::call_off(cluster));
    }
    member.pod_trouble().map_or(Ok(()), Err)?;
    if let Some(offer) = slot::work(cluster, member, E::join(cluster, member), Checks::new) {
        return offer;
    }
    member.trouble().map_or(Ok(()), |trouble| Err(slot::on_its_way(cluster, member, trouble)))?;
    let step = cluster.advance(|record| {
        record.member_mut(name).undergo(LifeEvent::Confirm);
        record.slot = None;
    });
    Ok(step.telling(Milestone::on("Joined", name, format!("{name} has joined"))))
}
