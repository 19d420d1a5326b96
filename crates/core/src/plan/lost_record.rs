//! A record that has gone is restored from the members' copies. Those lag, so the pods and the database must agree.

use super::step::{Milestone, Next};
use super::{lost_joiner, survey};
use crate::api::checks::{NOT_PAUSED, RECORD_EXISTS};
use crate::api::names::Names;
use crate::engine::contract::Engine;
use crate::stored::life::MemberState;
use crate::stored::member::ClaimUse;
use crate::stored::record::Record;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::observation::Answers;
use crate::view::snapshot::Snapshot;
use crate::view::verdict::Wait;

pub(super) fn next<E: Engine>(names: &Names, snapshot: &Snapshot, answers: &Answers<E>) -> Option<Next<E>> {
    let copy = snapshot.objects.record_copy.as_ref()?;
    let topologies = survey::topologies(&snapshot.memo, copy, names).ok()?;
    let (cluster, name) = (survey::cluster(names, snapshot, answers, copy, &topologies), names.record());
    let candidates = lost_joiner::candidates(&cluster, answers);
    let joiner = lost_joiner::presumed(&cluster, answers, &candidates);
    if let Some(doubt) = doubt(&cluster, answers, candidates.first().filter(|_| joiner.is_none())) {
        let message = format!("ConfigMap {name} is missing, and the members' copy may be out of date: {doubt}");
        return Some(Err(Wait::new(RECORD_EXISTS, message)));
    }
    if cluster.controls.paused {
        return Some(Err(Wait::new(NOT_PAUSED, format!("ConfigMap {name} is missing; resume to have it restored"))));
    }
    let aside =
        joiner.map(|it| format!("; {it} may have joined since, and counts as a joiner that has lost its volume"));
    let milestone = Milestone {
        warning: Some(format!("ConfigMap {name} had been deleted{}", aside.unwrap_or_default())),
        ..Milestone::new("RestoreRecord", "restoring the record from the members' copies")
    };
    let step = cluster.advance(|record| {
        catch_up(&cluster, record);
        joiner.iter().for_each(|name| lost_joiner::admit::<E>(record, name));
    });
    Some(Ok(step.telling(milestone)))
}

fn catch_up<E: Engine>(cluster: &Cluster<E>, record: &mut Record) {
    // Pods run, so the cluster has been started since.
    record.stopped = false;
    // A member may have joined and left since, and only it had that in its copy.
    for member in cluster.members.iter().filter(|it| !it.state.is_permitted() && it.entry.claim == ClaimUse::Fresh) {
        if member.claim.is_some() && member.idle_volume().is_none_or(|stamp| stamp.used) {
            record.member_mut(member.name).claim = ClaimUse::Kept;
        }
    }
}

/// A launcher saves the record before it starts a server, so each permit that was used is in some member's copy.
fn doubt<E: Engine>(cluster: &Cluster<E>, answers: &Answers<E>, joiner: Option<&String>) -> Option<String> {
    let objects = &cluster.snapshot.objects;
    let has_left = |member: &&Member| {
        let set = objects.stateful_sets.get(cluster.rack_of(member).id);
        member.state != MemberState::Leaving
            && !cluster.record.stopped
            && set.is_some_and(|set| member.ordinal >= set.replicas)
    };
    if let Some(member) = cluster.permitted().find(|member| has_left(member) || member.is_dropped()) {
        return Some(format!("{} is no longer a member", member.name));
    }
    if let Some(stranger) = cluster.observation.strangers.first() {
        return Some(format!("it lacks {stranger}"));
    }
    if let Some(name) = joiner {
        return Some(format!("{name} may have joined since"));
    }
    // A database that serves has just confirmed who its members are.
    let is_vouched_for = |name: &str| {
        cluster.observation.serving == Some(true)
            && cluster.member(name).is_some_and(|it| it.state == MemberState::Joined)
    };
    let running = objects.pods.iter().filter(|(_, pod)| pod.running).map(|(name, _)| name.as_str());
    // One that is gone with its Node has no more to tell than one that was wiped.
    let holders = cluster.permitted().filter(|member| member.state != MemberState::Leaving && !member.is_stranded);
    let mut holders = holders.map(|member| member.name).chain(running);
    let silent = holders.find(|name| !answers.launchers.contains_key(*name) && !is_vouched_for(name))?;
    Some(format!("{silent} does not answer"))
}
