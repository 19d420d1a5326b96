//! A record that has gone is restored from the members' copies. Those lag, so the pods and the database must agree.

use super::step::{Milestone, Next};
use super::survey;
use crate::api::checks::{NOT_PAUSED, RECORD_EXISTS};
use crate::api::names::{self, Names};
use crate::engine::contract::Engine;
use crate::stored::life::MemberState;
use crate::stored::member::ClaimUse;
use crate::stored::record::Record;
use crate::stored::roster::Stamp;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::observation::Answers;
use crate::view::snapshot::Snapshot;
use crate::view::verdict::Wait;

pub(crate) fn permits(record: &Record, name: &str, stamp: &Stamp) -> bool {
    record.members.get(name).is_some_and(|member| member.volume.as_ref() == Some(&stamp.volume))
}

pub(super) fn next<E: Engine>(names: &Names, snapshot: &Snapshot, answers: &Answers<E>) -> Option<Next<E>> {
    let copy = snapshot.objects.record_copy.as_ref()?;
    let topologies = survey::topologies(&snapshot.memo, copy, names).ok()?;
    let (cluster, name) = (survey::cluster(names, snapshot, answers, copy, &topologies), names.record());
    if let Some(doubt) = doubt(&cluster, answers) {
        let message = format!("ConfigMap {name} is missing, and the members' copy may be out of date: {doubt}");
        return Some(Err(Wait::new(RECORD_EXISTS, message)));
    }
    if cluster.controls.paused {
        return Some(Err(Wait::new(NOT_PAUSED, format!("ConfigMap {name} is missing; resume to have it restored"))));
    }
    let milestone = Milestone {
        warning: Some(format!("ConfigMap {name} had been deleted")),
        ..Milestone::new("RestoreRecord", "restoring the record from the members' copies")
    };
    Some(Ok(cluster.advance(|record| catch_up(&cluster, record)).telling(milestone)))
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
fn doubt<E: Engine>(cluster: &Cluster<E>, answers: &Answers<E>) -> Option<String> {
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
    if let Some(name) = possible_joiner(cluster, answers) {
        return Some(format!("{name} may have joined since"));
    }
    // A database that serves has just confirmed who its members are.
    let is_vouched_for = |name: &str| {
        cluster.observation.serving == Some(true)
            && cluster.member(name).is_some_and(|it| it.state == MemberState::Joined)
    };
    let running = objects.pods.iter().filter(|(_, pod)| pod.running).map(|(name, _)| name.as_str());
    let mut holders =
        cluster.permitted().filter(|member| member.state != MemberState::Leaving).map(|it| it.name).chain(running);
    let silent = holders.find(|name| !answers.launchers.contains_key(*name) && !is_vouched_for(name))?;
    Some(format!("{silent} does not answer"))
}

/// A pod to which the copy gives no permit, and whose own copy may be out of reach or gone with its data.
fn possible_joiner<E: Engine>(cluster: &Cluster<E>, answers: &Answers<E>) -> Option<String> {
    let objects = &cluster.snapshot.objects;
    let pods = objects.stateful_sets.iter().flat_map(|(id, set)| (0..set.replicas).map(|at| names::pod(id, at)));
    let has_volume = |name: &str| objects.claims.get(&names::claim(name)).is_some_and(|it| it.capacity.is_some());
    // One that is gone with its Node matters only if the database misses data, which that Node might bring back.
    let matters = |name: &str| !objects.is_stranded(name) || cluster.observation.lacks_data;
    let is_silent = |name: &str| !answers.launchers.contains_key(name) && matters(name);
    pods.filter(|name| cluster.member(name).is_none_or(|member| member.state == MemberState::Planned))
        .find(|name| has_volume(name) && (cluster.observation.serving != Some(true) || is_silent(name)))
}
