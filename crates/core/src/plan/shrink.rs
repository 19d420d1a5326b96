//! One member leaves at a time. The database lets it go first; `tidy` then takes its pod and its volume.

use super::step::{Milestone, Next};
use super::{checks, objects, record_copies, slot};
use crate::engine::contract::Engine;
use crate::stored::life::{LifeEvent, MemberState};
use crate::stored::slot::{Slot, SlotAction};
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::verdict::Checks;

fn may_remove<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Checks {
    checks::may_change_members(cluster, member).and(E::may_remove(cluster, member))
}

pub(super) fn start<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Next<E> {
    let begun = member.state == MemberState::Leaving;
    if !begun {
        may_remove(cluster, member).verdict()?;
    }
    Ok(cluster.write(|record| record.slot = Some(Slot { begun, ..Slot::new(SlotAction::Remove, member.name) })))
}

pub(super) fn carry_on<E: Engine>(cluster: &Cluster<E>, slot: &Slot, member: &Member) -> Next<E> {
    let name = member.name;
    if !slot.begun {
        let (false, Ok(passed)) = (member.wanted, may_remove(cluster, member).verdict()) else {
            return Ok(slot::call_off(cluster));
        };
        objects::budget_closed(cluster)?;
        record_copies::saved(cluster)?;
        let step = cluster.advance(|record| {
            record.member_mut(name).undergo(LifeEvent::Dismiss);
            record.slot = Some(Slot { begun: true, ..slot.clone() });
        });
        return Ok(step.telling(Milestone::on("Remove", name, format!("{name} is leaving")).after(passed)));
    }
    // From here it is carried through whatever the spec does, since a command may already be on its way.
    let checks = || checks::others_healthy(cluster, member).and(E::may_remove(cluster, member));
    if let Some(offer) = slot::work(cluster, member, E::leave(cluster, member), checks) {
        return offer;
    }
    let step = cluster.advance(|record| {
        record.member_mut(name).undergo(LifeEvent::Release);
        record.retired_ids.extend(member.id);
        record.slot = None;
    });
    Ok(step.telling(Milestone::on("Left", name, format!("{name} has left the database"))))
}
