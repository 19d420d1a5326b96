//! One member joins at a time, and the next waits until its peers say that it has.

use super::operations::unlock;
use super::{Next, checks, replace, slot};
use crate::Engine;
use crate::cluster::{Cluster, Member};
use crate::record::{Slot, SlotAction};
use crate::roster::MemberState;
use crate::step::Milestone;
use crate::verdict::Checks;

pub(super) fn start<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Next<E> {
    let name = member.name;
    let slot = Slot { begun: true, ..Slot::new(SlotAction::Join, name) };
    if member.state != MemberState::Planned {
        let step = cluster.write(|record| {
            record.member_mut(name).state = MemberState::Joining;
            record.slot = Some(slot);
        });
        return Ok(step.telling(Milestone::on(
            "Join",
            name,
            format!("{name} has a permit and is not a member; it joins again"),
        )));
    }
    let stamp = checks::ready_for_permit(cluster, member)?;
    let ids = cluster.members.iter().filter(|member| member.id.is_some()).count();
    let unlocked = unlock::checks(cluster, member);
    let passed = checks::may_change_members(cluster, member)
        .require("id-free", ids < E::INFO.max_members as usize, || "every member id is in use; shrink first".to_owned())
        .and(E::may_join(cluster, member))
        .skipping(&unlocked)
        .verdict()?;
    if stamp.used {
        return replace::set_aside(cluster, member, stamp);
    }
    let step = cluster.advance(|record| {
        record.permit(name, MemberState::Joining, &stamp.volume, E::INFO.max_members);
        record.slot = Some(Slot { unlocked: unlock::spend(cluster, member, record), ..slot });
    });
    let milestone = Milestone::on("Join", name, format!("{name} may join")).after(passed);
    Ok(step.telling(Milestone { warning: unlock::warning(name, &unlocked), ..milestone }))
}

pub(super) fn carry_on<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Next<E> {
    let name = member.name;
    if !member.wanted {
        // It may be half in, so it leaves as any member does.
        return Ok(slot::call_off(cluster));
    }
    member.pod_trouble().map_or(Ok(()), Err)?;
    if let Some(wish) = slot::work(cluster, member, E::join(cluster, member), Checks::new) {
        return wish;
    }
    member.trouble().map_or(Ok(()), Err)?;
    let step = cluster.advance(|record| {
        record.member_mut(name).state = MemberState::Joined;
        record.slot = None;
    });
    Ok(step.telling(Milestone::on("Joined", name, format!("{name} has joined"))))
}
