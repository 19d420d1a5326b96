//! Each rack's phase and members, and the cluster's phase.

use super::actions;
use super::basis::Basis;
use crate::api::status::{GroupStatus, MemberPhase, MemberStatus, Phase, RackStatus};
use crate::engine::contract::Engine;
use crate::plan::{agenda, moves, volumes};
use crate::stored::life::MemberState;
use crate::view::cluster::Cluster;
use crate::view::due;
use crate::view::member::Member;
use crate::view::rack::Rack;

pub(super) fn groups<E: Engine>(cluster: &Cluster<E>, basis: &Basis) -> Vec<GroupStatus> {
    let in_hand = actions::in_hand(cluster);
    let mut groups: Vec<GroupStatus> = Vec::new();
    for rack in &cluster.racks {
        let (group, name) = (&rack.entry.group, &rack.entry.name);
        let before =
            basis.previous.groups.iter().filter(|before| before.name == *group).flat_map(|before| &before.racks);
        let last_action =
            before.into_iter().find(|before| before.name == *name).and_then(|before| before.last_action.as_ref());
        let status = RackStatus {
            name: name.clone(),
            phase: phase(cluster, rack),
            last_action: actions::of_rack(cluster, rack, &in_hand, last_action, basis.now),
            members: cluster.members_of(rack).map(member).collect(),
        };
        match groups.iter_mut().find(|known| known.name == *group) {
            Some(known) => known.racks.push(status),
            None => groups.push(GroupStatus { name: group.clone(), racks: vec![status] }),
        }
    }
    groups
}

fn member(member: &Member) -> MemberStatus {
    let rendered = member.state.is_permitted().then_some(member.revision.version);
    MemberStatus {
        name: member.name.to_owned(),
        state: match member.state {
            MemberState::Planned => MemberPhase::Pending,
            MemberState::Founding | MemberState::Joining => MemberPhase::Joining,
            MemberState::Joined => MemberPhase::Joined,
            MemberState::Replacing => MemberPhase::Replacing,
            MemberState::Leaving => MemberPhase::Leaving,
            MemberState::Left => MemberPhase::Left,
        },
        role: member.view.role.map(str::to_owned),
        version: member.view.version.or(rendered).map(String::from),
    }
}

fn phase<E: Engine>(cluster: &Cluster<E>, rack: &Rack) -> Phase {
    // A step of the operator's own is no degradation while it goes to plan.
    let in_slot = |member: &Member| cluster.record.slot.as_ref().is_some_and(|slot| slot.has(member.name));
    let as_planned = |member: &Member| in_slot(member) && member.fault().is_none() && !cluster.is_stalled();
    let mut members = cluster.members_of(rack);
    if cluster.record.stopped && members.clone().all(|member| member.pod.is_none()) {
        Phase::Stopped
    } else if (!rack.entry.came_up && !rack.dropped) || cluster.is_restoring() {
        Phase::Initializing
    } else if members.any(|member| member.is_joined() && !member.is_healthy() && !as_planned(member)) {
        Phase::Degraded
    } else {
        Phase::Running
    }
}

pub(super) fn cluster_phase<E: Engine>(cluster: &Cluster<E>) -> Phase {
    let phases: Vec<Phase> = cluster.racks.iter().map(|rack| phase(cluster, rack)).collect();
    if phases.iter().all(|phase| *phase == Phase::Stopped) {
        return Phase::Stopped;
    }
    let worst = [Phase::Initializing, Phase::Degraded].into_iter().find(|phase| phases.contains(phase));
    worst.unwrap_or(if cluster.record.stopped { Phase::Degraded } else { Phase::Running })
}

/// The members and their settings are those of the accepted spec, healthy or not.
pub(super) fn is_at_spec<E: Engine>(cluster: &Cluster<E>) -> bool {
    agenda::current(cluster).is_none()
        && !cluster.is_restoring()
        && !cluster.is_called_off()
        && volumes::turn(cluster).is_none()
        && moves::turn(cluster).is_none()
        && !moves::is_under_way(cluster)
        && due::unplanned(cluster).next().is_none()
        && cluster.members.iter().all(|member| member.state == MemberState::Joined)
        && cluster.racks.iter().all(|rack| !rack.dropped)
}
