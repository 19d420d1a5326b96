//! `Recover`: carries on from the members that still have data, when too many have lost theirs.
//!
//! ```text
//!   every server stops ─> each copies its files ─> the parts are given out ─> the cluster serves ─> the rest refill
//! ```

use std::collections::BTreeMap;

use crate::api::checks::{COPIES_ELSEWHERE, RECOVERY_PREPARED};
use crate::api::refusal::Refusal;
use crate::engine::capabilities::recovery::Way;
use crate::engine::contract::Engine;
use crate::engine::quorum::majority;
use crate::plan::step::{Milestone, Next, Step};
use crate::plan::{lost_nodes, old_data};
use crate::stored::life::{LifeEvent, MemberState};
use crate::stored::operation::{OperationRecord, OperationType};
use crate::stored::record::Record;
use crate::stored::recovery::{Part, Rescue};
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::queue;
use crate::view::verdict::{Checks, Wait};

/// The parameter that must be the cluster's name.
pub const ACCEPT_DATA_LOSS: &str = "acceptDataLoss";

type Members<'c, 'a> = Vec<&'c Member<'a>>;

/// The lost members, if the others cannot refill them and yet have something to carry on from.
fn beyond_refill<'c, 'a, E: Engine>(cluster: &'c Cluster<'a, E>) -> Option<Members<'c, 'a>> {
    let (way, lost) = (E::RECOVERY.way()?, Vec::from_iter(cluster.permitted().filter(|member| member.is_lost())));
    lost.first()?;
    // A recovery among the members alone would make a second cluster beside the outsiders, and so would one from
    // founders that may never have had any data.
    if cluster.shares_quorum() || !cluster.has_formed() {
        return None;
    }
    let is_needed = if way == Way::Refill {
        let lacks_copies = |checks: Checks| checks.verdict().is_err_and(|wait| wait.check == COPIES_ELSEWHERE);
        let checks = |it: &Member| if it.is_stranded { E::may_replace(cluster, it) } else { E::may_join(cluster, it) };
        cluster.observation.serving == Some(true) && lost.iter().any(|member| lacks_copies(checks(member)))
    } else {
        let (intact, serving) = (intact_voters(cluster).count(), cluster.observation.serving);
        // The quorum can go with fewer if the database picks its voters among ours, or a joiner had its vote already.
        let misses_joiner = intact == quorum(cluster)
            && possible_voter(cluster).is_some()
            && intact_voters(cluster).all(Member::is_running);
        let may_need_more = way == Way::NewLeader || misses_joiner;
        let is_long_out = |it: &&Member| it.voter && it.pod.is_some_and(|pod| cluster.is_overdue(pod.since));
        let may_be_beyond = intact < quorum(cluster) || (may_need_more && lost.iter().any(is_long_out));
        let is_out = lacks_majority(cluster) || (serving == Some(false) && may_be_beyond);
        intact > 0 && is_out && serving != Some(true) && !voters(cluster).any(Member::is_ready)
    };
    is_needed.then_some(lost)
}

/// Whether so many voters have lost their volumes that the rest could not serve, however well they were.
pub(in crate::plan) fn lacks_majority<E: Engine>(cluster: &Cluster<E>) -> bool {
    !cluster.shares_quorum()
        && voters(cluster).any(Member::is_lost)
        && voters(cluster).filter(|member| !member.is_lost()).count() < quorum(cluster)
}

fn voters<'c, 'a, E: Engine>(cluster: &'c Cluster<'a, E>) -> impl Iterator<Item = &'c Member<'a>> {
    cluster.members.iter().filter(|member| member.voter && member.is_joined())
}

fn quorum<E: Engine>(cluster: &Cluster<E>) -> usize {
    majority(voters(cluster).count())
}

/// One that is refilling may have nothing yet.
fn intact_voters<'c, 'a, E: Engine>(cluster: &'c Cluster<'a, E>) -> impl Iterator<Item = &'c Member<'a>> {
    voters(cluster).filter(|member| !member.is_lost() && member.state != MemberState::Replacing)
}

fn explanation<E: Engine>(cluster: &Cluster<E>, lost: &[&Member]) -> String {
    let names = Vec::from_iter(lost.iter().map(|member| member.name)).join(", ");
    format!("the data of {names} is lost, and carrying on without it gives up {}", E::RECOVERY.loss(cluster))
}

/// What a person must decide, unless one has.
pub(crate) fn need<E: Engine>(cluster: &Cluster<E>) -> Option<String> {
    let lost = beyond_refill(cluster).filter(|_| cluster.operation_to(&OperationType::Recover).is_none())?;
    let command = format!(
        "kubectl rackwright recover -n {} rw{}/{}",
        cluster.names.namespace,
        E::INFO.code,
        cluster.names.cluster
    );
    Some(format!("{}; restore those volumes, or run `{command}`", explanation(cluster, &lost)))
}

/// The members that the operation gives up.
pub(super) fn admit<'c, 'a, E: Engine>(
    cluster: &'c Cluster<'a, E>,
    parameters: &BTreeMap<String, String>,
) -> Result<Members<'c, 'a>, Refusal> {
    E::RECOVERY.way().ok_or(Refusal::new("spec.type", "this engine has no way to recover"))?;
    let lost = beyond_refill(cluster)
        .ok_or(Refusal::new("spec.type", "the cluster's condition RecoveryNeeded is not true"))?;
    let name = &cluster.names.cluster;
    if parameters.get(ACCEPT_DATA_LOSS) != Some(name) {
        let message = format!("must be {name:?}, since {}", explanation(cluster, &lost));
        return Err(Refusal::new(format!("spec.parameters.{ACCEPT_DATA_LOSS}"), message));
    }
    Ok(lost)
}

/// Whether it is called off, or cannot succeed. Once the parts are given out, only one that is stuck can be cancelled.
pub(super) fn ends_early<E: Engine>(cluster: &Cluster<E>, uid: &str, entry: &mut OperationRecord) -> bool {
    let rescue = cluster.record.rescue.as_ref().filter(|rescue| rescue.id == uid);
    let (is_cast, is_over) = (rescue.is_some_and(Rescue::is_cast), rescue.is_some_and(Rescue::is_over));
    if E::RECOVERY.way() == Some(Way::Refill) {
        let mut lost = beyond_refill(cluster).into_iter().flatten();
        if let Some(later) = lost.find(|member| !queue::is_due(entry, member)) {
            entry.failure = Some(lost_too(later));
        }
    } else {
        let is_vital =
            |it: &Member| it.voter && rescue.and_then(|rescue| part(rescue, it)).is_some_and(|it| it != Part::Wait);
        let serves = cluster.observation.serving == Some(true);
        if let Some(lost) = cluster.permitted().find(|member| !serves && member.is_lost() && is_vital(member)) {
            entry.failure = Some(lost_too(lost));
        } else if is_over && beyond_refill(cluster).is_some() {
            entry.failure = Some("the cluster has lost its quorum again; ask for another recovery".to_owned());
        } else if !is_cast && !is_over && serves {
            entry.failure = Some("the cluster serves again, and needs no recovery".to_owned());
        } else if !is_cast && intact_voters(cluster).next().is_none() {
            entry.failure = Some("no voter has its data any longer".to_owned());
        }
    }
    entry.failure.is_some() || (entry.cancelled && (!is_cast || cluster.is_stalled()))
}

fn lost_too(member: &Member) -> String {
    format!("{} has lost its volume too; ask for another recovery", member.name)
}

fn part(rescue: &Rescue, member: &Member) -> Option<Part> {
    rescue.parts.get(member.entry.volume.as_ref()?).copied()
}

pub(in crate::plan) fn next<E: Engine>(cluster: &Cluster<E>) -> Vec<Next<E>> {
    let turn = cluster.operation.filter(|(_, entry)| entry.kind == OperationType::Recover);
    let Some(rescue) = &cluster.record.rescue else {
        return Vec::from_iter(turn.and_then(|(uid, _)| begin(cluster, uid)).map(Ok));
    };
    let stranded = cluster.members.iter().filter(|member| member.is_stranded && cluster.gives_up(member));
    let mut offers = Vec::from_iter(stranded.filter_map(lost_nodes::delete_claim).map(Ok));
    if turn.is_some() && !rescue.is_over() {
        offers.extend(carry_on(cluster, rescue));
    }
    offers
}

fn begin<E: Engine>(cluster: &Cluster<E>, uid: &str) -> Option<Step<E::Command>> {
    match E::RECOVERY.way() {
        Some(Way::Refill) => Some(cluster.advance(|record| record.rescue = Some(Rescue::over(uid)))),
        _ => beyond_refill(cluster).map(|_| stop_servers(cluster, uid)),
    }
}

/// The lost volumes are held too, in case they come back.
fn stop_servers<E: Engine>(cluster: &Cluster<E>, uid: &str) -> Step<E::Command> {
    let volumes = cluster.permitted().filter_map(|member| member.entry.volume.clone());
    let rescue = Rescue { id: uid.to_owned(), parts: volumes.map(|volume| (volume, Part::Wait)).collect() };
    // A join or a removal is taken up again afterwards.
    let step = cluster.advance(|record| (record.rescue, record.slot) = (Some(rescue), None));
    step.telling(Milestone::new("Recover", "every server stops, and a copy of its files is set aside"))
}

fn carry_on<E: Engine>(cluster: &Cluster<E>, rescue: &Rescue) -> Vec<Next<E>> {
    let players = || cluster.permitted().filter(|member| !member.is_lost() && part(rescue, member).is_some());
    let has_played = |it: &Member| it.launcher.is_some_and(|it| it.stamp.recovered.as_ref() == Some(&rescue.id));
    let unprepared = players().filter(|member| !has_played(member) && standing(rescue, member).is_none());
    let offers = Vec::from_iter(unprepared.map(|member| prepare(cluster, member)));
    if !rescue.is_cast() {
        return if offers.is_empty() { vec![cast(cluster, rescue)] } else { offers };
    }
    let is_done = |member: &Member| has_played(member) || part(rescue, member) == Some(Part::Wait);
    if cluster.observation.serving != Some(true) || !players().all(is_done) {
        return offers;
    }
    let milestone = Milestone::new("Recovered", "the cluster serves again");
    vec![Ok(cluster.advance(|record| record.rescue = Some(Rescue::over(&rescue.id))).telling(milestone))]
}

fn standing<'a>(rescue: &Rescue, member: &Member<'a>) -> Option<&'a [u64]> {
    member.launcher?.prepared.as_ref().filter(|prepared| prepared.id == rescue.id).map(|it| it.standing.as_slice())
}

/// Its next pod finds the recovery in the roster.
fn prepare<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Next<E> {
    let name = member.name;
    member.pod_trouble().or(cluster.endangered_volume(member)).map_or(Ok(()), Err)?;
    let Some(pod) = member.live_pod().filter(|_| member.is_running()) else {
        return Err(Wait::on(RECOVERY_PREPARED, name, format!("{name} is setting a copy of its files aside")));
    };
    let milestone = Milestone::on("DeletePod", name, format!("stopping {name} for the recovery"));
    Ok(Step::delete_as_seen(name, &pod.meta).telling(milestone))
}

fn cast<E: Engine>(cluster: &Cluster<E>, rescue: &Rescue) -> Next<E> {
    let intact = Vec::from_iter(intact_voters(cluster).filter(|member| !sits_out(cluster, rescue, member)));
    let Some(newest) = intact.iter().copied().max_by_key(|member| standing(rescue, member)) else {
        return Err(Wait::new(RECOVERY_PREPARED, "no voter has its data any longer"));
    };
    let has_new_leader = E::RECOVERY.way() == Some(Way::NewLeader);
    let mut extra = Vec::new();
    if !has_new_leader {
        extra = empty_votes(cluster, quorum(cluster).saturating_sub(intact.len()))?;
        extra.extend(lost_joiner(cluster)?);
    }
    if let Some((member, stamp)) =
        extra.iter().find_map(|it| Some((it, it.strange_volume().filter(|stamp| stamp.used)?)))
    {
        return old_data::set_aside(cluster, member, stamp);
    }
    let part_for = |member: &Member| match member.state {
        _ if member.is_among(&extra) => Part::Vote,
        _ if member.is_lost() || sits_out(cluster, rescue, member) => Part::Wait,
        _ if has_new_leader && member.is_among(&[newest]) => Part::Lead,
        // With its vote, a majority could do without the newest data.
        MemberState::Replacing if !has_new_leader && member.voter => Part::Wait,
        _ => Part::Follow,
    };
    let give_out = |record: &mut Record| {
        let mut parts = rescue.parts.clone();
        for member in cluster.permitted() {
            if let Some(stamp) = member.strange_volume().filter(|_| member.is_among(&extra)) {
                record.permit(member.name, LifeEvent::Refill, &stamp.volume, E::INFO.max_members);
            }
            parts.extend(record.members[member.name].volume.clone().map(|volume| (volume, part_for(member))));
        }
        E::RECOVERY.outdated_notes().iter().for_each(|note| record.notes.apply(note));
        record.rescue = Some(Rescue { id: rescue.id.clone(), parts });
    };
    let sources = if has_new_leader { vec![newest] } else { intact };
    let members = Vec::from_iter(sources.iter().map(|member| member.name.to_owned()));
    let message = format!("the cluster carries on from the data of {}", members.join(", "));
    Ok(cluster.advance(give_out).telling(Milestone { members, ..Milestone::new("Recover", message) }))
}

/// A leaver may have lost its vote already, which of an odd number leaves the majority as it was. So it is not counted
/// on, unless it alone has the newest data.
fn sits_out<E: Engine>(cluster: &Cluster<E>, rescue: &Rescue, member: &Member) -> bool {
    let is_as_new = |other: &Member| other.name != member.name && standing(rescue, other) >= standing(rescue, member);
    member.state == MemberState::Leaving
        && E::RECOVERY.way() != Some(Way::NewLeader)
        && voters(cluster).count() % 2 == 1
        && intact_voters(cluster).any(is_as_new)
}

/// A lost joiner may have its vote already, which of an odd number makes the majority one larger.
fn possible_voter<'c, 'a, E: Engine>(cluster: &'c Cluster<'a, E>) -> Option<&'c Member<'a>> {
    let joiner = cluster.members.iter().find(|it| it.voter && it.state == MemberState::Joining && it.is_lost());
    joiner.filter(|_| voters(cluster).count() % 2 == 1)
}

/// It votes in the recovery. If it had no vote yet, it has no say.
fn lost_joiner<'c, 'a, E: Engine>(cluster: &'c Cluster<'a, E>) -> Result<Option<&'c Member<'a>>, Wait> {
    match possible_voter(cluster) {
        Some(joiner) if !joiner.has_lost_volume() => {
            let message = format!("{} may have a vote, and must have a pod on an empty volume", joiner.name);
            Err(Wait::on(RECOVERY_PREPARED, joiner.name, message))
        }
        joiner => Ok(joiner),
    }
}

/// No more than a majority needs, so that it must include every intact voter.
fn empty_votes<'c, 'a, E: Engine>(cluster: &'c Cluster<'a, E>, needed: usize) -> Result<Members<'c, 'a>, Wait> {
    let is_refilling = |member: &Member| member.state == MemberState::Replacing && !member.is_lost();
    let mut empty = Vec::from_iter(voters(cluster).filter(|member| is_refilling(member) || member.has_lost_volume()));
    empty.sort_by_key(|member| (!is_refilling(member), !member.wanted));
    empty.truncate(needed);
    let message =
        || format!("{needed} of the lost voters must have a pod on an empty volume, and {} have", empty.len());
    if empty.len() < needed { Err(Wait::new(RECOVERY_PREPARED, message())) } else { Ok(empty) }
}
