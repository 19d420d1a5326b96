//! `TakeOver` retires the outsiders one at a time, once the members have all that they have.

use std::collections::BTreeMap;

use crate::api::checks::{ONE_AT_A_TIME, OTHERS_HEALTHY, TAKE_OVER_READY};
use crate::api::operation::WorkState;
use crate::api::refusal::Refusal;
use crate::engine::contract::Engine;
use crate::plan::step::{Milestone, Next};
use crate::plan::{checks, command};
use crate::stored::life::MemberState;
use crate::stored::operation::{OperationRecord, Work};
use crate::stored::outside::{MoveStage, Outsider};
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::verdict::{Checks, Progress, Wait};

/// Fewer cannot spare one.
const ENOUGH_VOTERS: usize = 3;

/// The work that the operation begins with.
pub(in crate::plan) fn admit<E: Engine>(cluster: &Cluster<E>) -> Result<BTreeMap<String, Work>, Refusal> {
    if !matches!(cluster.move_stage(), Some(MoveStage::Joined | MoveStage::TakingOver)) {
        return Err(Refusal::new("spec.type", "the cluster has no outsiders; see spec.bootstrap.join"));
    }
    Ok(cluster.outsiders().map(|(outsider, _)| (outsider.name.clone(), Work::new(WorkState::Pending))).collect())
}

/// Brings the operation's record up to date. One that is cancelled leaves the remaining outsiders as they are.
pub(in crate::plan) fn follow<E: Engine>(cluster: &Cluster<E>, entry: &mut OperationRecord) {
    let turn = (cluster.move_stage() == Some(MoveStage::TakingOver)).then(|| turn(cluster)).flatten();
    for (name, work) in &mut entry.members {
        if cluster.outsiders().all(|(outsider, _)| outsider.name != *name) {
            work.state = WorkState::Done;
        } else if turn.as_ref().is_some_and(|(outsider, _)| outsider.name == *name) {
            work.state = WorkState::Running;
        }
    }
    if entry.cancelled || cluster.move_stage() == Some(MoveStage::TakenOver) {
        entry.end(cluster.now());
    }
}

/// The first that is not retired yet, and what that takes.
fn turn<'c, E: Engine>(cluster: &'c Cluster<E>) -> Option<(&'c Outsider, Progress<E::Command>)> {
    let mut each = cluster.outsiders().map(|(outsider, _)| (outsider, E::JOINING.retire(cluster, outsider)));
    each.find(|(_, progress)| !matches!(progress, Progress::Done))
}

pub(in crate::plan) fn next<E: Engine>(cluster: &Cluster<E>) -> Next<E> {
    let checks = members_can_carry_on(cluster);
    if cluster.move_stage() == Some(MoveStage::Joined) {
        let passed = checks.and(E::JOINING.may_take_over(cluster)).verdict()?;
        let milestone = Milestone::new("TakeOver", "retiring the outsiders; the move can no longer be called off");
        return Ok(cluster.advance(|record| record.move_to(MoveStage::TakingOver)).telling(milestone.after(passed)));
    }
    checks.verdict()?;
    match turn(cluster).map_or_else(|| E::JOINING.conclude(cluster), |(_, progress)| progress) {
        Progress::Wait(wait) => Err(wait),
        Progress::Do(command) => Ok(command::send(command, None, None)),
        Progress::Done => {
            let step = cluster.advance(|record| {
                E::JOINING.notes_when_alone(cluster).iter().for_each(|note| record.note(note, cluster.now()));
                record.move_to(MoveStage::TakenOver);
            });
            Ok(step.telling(Milestone::new(
                "TakenOver",
                "there are no outsiders left, and the old cluster can be deleted",
            )))
        }
    }
}

/// Every member of the spec has joined and is well, and no step is in progress.
fn members_can_carry_on<E: Engine>(cluster: &Cluster<E>) -> Checks {
    let moving = cluster.members.iter().find(|member| member.state != MemberState::Joined || !member.wanted);
    let busy = cluster.disruption().map(|(_, member)| member).or(moving.map(|member| member.name));
    let busy = busy.map(|name| Wait::on(ONE_AT_A_TIME, name, format!("the step on {name} ends first")));
    let needed = cluster.outsiders().filter(|(outsider, _)| outsider.voter).count().min(ENOUGH_VOTERS);
    Checks::new()
        .unless(ONE_AT_A_TIME, busy.or_else(|| checks::unplanned(cluster)))
        .unless(OTHERS_HEALTHY, cluster.permitted().filter_map(Member::trouble))
        .and(checks::serving(cluster))
        .require(TAKE_OVER_READY, cluster.observation.outsiders.is_some(), || {
            "the database does not say who the outsiders are".to_owned()
        })
        .require(TAKE_OVER_READY, cluster.topology.voters() >= needed, || {
            format!("the outsiders' votes need {needed} voters in their place; raise replicas")
        })
}
