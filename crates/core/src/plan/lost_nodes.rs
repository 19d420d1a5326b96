//! A member whose volume has gone with its Node is replaced by an operation of the operator's own making.

use super::operations::replace;
use super::step::{Milestone, Next, Step};
use crate::engine::contract::Engine;
use crate::render::object::Kind;
use crate::stored::life::MemberState;
use crate::stored::operation::OperationType;
use crate::stored::slot::SlotAction;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::queue;

pub(super) fn next<E: Engine>(cluster: &Cluster<E>) -> Vec<Next<E>> {
    let is_wanted = cluster.topology.spec.shared.healing.replace_lost_members != Some(false);
    // One that is to leave needs no data, unless another's removal or a version change cannot end without it.
    let is_removing = cluster.disruption().is_some_and(|(action, _)| action == SlotAction::Remove);
    let is_held_up = cluster.is_stalled() && (is_removing || cluster.mixed_versions);
    let is_needed = |member: &Member| member.wanted || (is_held_up && member.state == MemberState::Joined);
    let stranded = cluster.members.iter().filter(|member| is_wanted && member.is_stranded && is_needed(member));
    // A Node that is made again under its name comes back within minutes.
    let overdue = stranded.filter(|member| member.live_pod().is_some_and(|pod| cluster.is_overdue(pod.since)));
    let offer = |member: &Member| match member.state {
        MemberState::Planned => delete_claim(member),
        MemberState::Leaving | MemberState::Left => None,
        _ => request(cluster, member),
    };
    overdue.filter_map(offer).map(Ok).collect()
}

pub(super) fn delete_claim<Command>(member: &Member) -> Option<Step<Command>> {
    let (role, claim) = replace::next_claim(member)?;
    let name = role.claim(member.name);
    let milestone = Milestone::on("DeleteClaim", member.name, format!("deleting claim {name}, whose Node is gone"));
    Some(Step::delete(Kind::PersistentVolumeClaim, &name, &claim.meta).telling(milestone))
}

fn request<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Option<Step<E::Command>> {
    let (objects, name) = (&cluster.snapshot.objects, member.name);
    let is_covered = cluster.record.operations.values().any(|entry| {
        matches!(entry.kind, OperationType::Replace | OperationType::Recover) && queue::is_due(entry, member)
    });
    let mut uids = vec![&member.live_pod().filter(|_| !is_covered)?.meta.uid];
    let operation = loop {
        let operation = format!("{name}-lost-{}", replace::suffix(cluster, &uids)?);
        match objects.operations.get(&operation) {
            None => break operation,
            // The Node has come back since, and gone again.
            Some(earlier) if earlier.was_called_off() => uids.push(&earlier.meta.uid),
            Some(_) => return None,
        }
    };
    let milestone = Milestone {
        warning: Some(format!("the volume of {name} is gone with its Node")),
        ..Milestone::on("RequestReplace", name, format!("operation {operation} replaces {name}"))
    };
    Some(replace::request(cluster, member, operation, replace::IF_LOST).telling(milestone))
}
