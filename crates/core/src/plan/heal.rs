//! A member that is broken and out of date is made again without the health checks, so that correcting or
//! reverting a bad spec heals the cluster. Unknown is not broken.

use super::objects;
use super::operations::recover;
use super::step::{Milestone, Next, Step};
use crate::engine::contract::Engine;
use crate::stored::job::Purpose;
use crate::stored::life::MemberState;
use crate::stored::recovery::Rescue;
use crate::stored::slot::SlotAction;
use crate::view::cluster::Cluster;
use crate::view::due;
use crate::view::member::Member;
use crate::view::observation::Liveness;
use crate::view::snapshot::Pod;

pub(super) fn next<E: Engine>(cluster: &Cluster<E>) -> Vec<Next<E>> {
    let members = cluster.members.iter().filter(|member| member.state != MemberState::Left);
    let offer = |member| {
        let offer = heal(cluster, member)
            .or_else(|| move_pod(cluster, member))
            .or_else(|| end_dropped(member).map(Ok))
            .or_else(|| release_claim(cluster, member).or_else(|| end_frozen(cluster, member)).map(Ok))?;
        Some(cluster.endangered_volume(member).map_or(offer, Err))
    };
    members.filter_map(offer).collect()
}

/// A pod that waits to join gets no permit on a claim that has been deleted, and keeps that claim from going. One
/// whose volume is gone with its Node gets no new claim.
fn release_claim<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Option<Step<E::Command>> {
    let is_replaced = cluster.disruption() == Some((SlotAction::Replace, member.name));
    let has_no_use = member.state == MemberState::Planned || (member.is_stranded && !is_replaced);
    let is_stuck = has_no_use && member.claims().any(|(_, claim)| claim.meta.terminating);
    let pod = member.live_pod().filter(|_| is_stuck && !member.may_be_running())?;
    Some(Step::delete_as_seen(member.name, &pod.meta))
}

/// Data is set aside only while no server runs on it.
fn end_dropped<Command>(member: &Member) -> Option<Step<Command>> {
    let runs_unlisted = member.is_running() && member.view.listed == Some(false);
    let pod = member.live_pod().filter(|_| runs_unlisted && member.entry.starts_over())?;
    let message = format!("{} is no longer a member, and is restarted to set its old data aside", member.name);
    Some(Step::delete_as_seen(member.name, &pod.meta).telling(Milestone::on("Repair", member.name, message)))
}

/// A server that has served, and has since been down for the deadline without ending. Its next pod has not served, so
/// a member that a restart does not help gets only one.
fn end_frozen<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Option<Step<E::Command>> {
    let pod = member.live_pod().filter(|pod| pod.has_been_ready && !pod.ready && cluster.is_overdue(pod.since))?;
    let is_frozen = member.is_running() && !member.is_up() && !is_on_its_way_out(cluster, member);
    // The members cannot vouch for a joiner that they never named, and do not count on it.
    let is_unheard = member.state == MemberState::Joining
        && member.view.liveness == Liveness::Unknown
        && cluster.observation.serving == Some(true);
    let message = format!("the server of {} has stopped serving, and is restarted", member.name);
    (is_frozen
        && (is_confirmed_down(cluster, member) || is_unheard || has_no_witness(cluster, member))
        && !another_is_returning(cluster, member))
    .then(|| Step::delete_as_seen(member.name, &pod.meta).telling(Milestone::on("Repair", member.name, message)))
}

/// A leaver stops serving as it goes, and must not come back while another member takes it out.
fn is_on_its_way_out<E: Engine>(cluster: &Cluster<E>, member: &Member) -> bool {
    let is_taken_out =
        || cluster.record.jobs.values().any(|it| it.purpose == Purpose::Step && it.member != member.name);
    member.state == MemberState::Leaving
        && (member.view.listed == Some(false) || E::HEALING.replies(cluster, member) || is_taken_out())
}

/// Every pod that could run does, and yet there is no quorum to speak for this one. A restart takes no service away.
fn has_no_witness<E: Engine>(cluster: &Cluster<E>, member: &Member) -> bool {
    let is_needed = member.voter || !cluster.members.iter().any(|other| other.voter);
    let all_run = cluster.permitted().all(|other| other.launcher.is_some() || other.is_faulty());
    // A recovery that has given out its parts does without the lost voters.
    let could_serve = !recover::lacks_majority(cluster) || cluster.record.rescue.as_ref().is_some_and(Rescue::is_cast);
    let lacks_quorum = cluster.observation.serving != Some(true) && could_serve;
    is_needed && all_run && lacks_quorum && !E::HEALING.replies(cluster, member)
}

fn move_pod<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Option<Next<E>> {
    let pod = member.live_pod().filter(|pod| !pod.ready && member.view.liveness != Liveness::Up)?;
    let milestone = Milestone::on("Repair", member.name, E::HEALING.needs_new_pod(cluster, member)?);
    Some(Ok(Step::delete_as_seen(member.name, &pod.meta).telling(milestone)))
}

fn heal<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Option<Next<E>> {
    let (name, rack, goal) = (member.name, cluster.rack_of(member), due::goal(cluster, member));
    let broken = due::is_out_of_date(cluster, member) && is_broken(cluster, member);
    if broken && rack.template.revision != goal.revision {
        return Some(Ok(cluster.advance(|record| record.rack_mut(rack.id).template = goal.source.clone())));
    }
    // A pod that only waits for a permit runs nothing, so it follows its rack's template at once.
    let idle_and_behind = member.state == MemberState::Planned
        && (member.revision != rack.template.revision || lacks_store(cluster, member));
    let pod = member.live_pod().filter(|pod| broken || (idle_and_behind && !pod.ready))?;
    let step = Step::delete_as_seen(name, &pod.meta);
    let milestone = Milestone::on("Repair", name, format!("{name} is broken and out of date, and is made again"));
    Some(objects::rack_applied(cluster, rack).map(|()| if broken { step.telling(milestone) } else { step }))
}

/// A restore's claim is in the template, and not in the revision.
fn lacks_store<E: Engine>(cluster: &Cluster<E>, member: &Member) -> bool {
    let may_restore = cluster.record.errand_at.is_some() && cluster.record.founders.is_empty();
    let set = cluster.snapshot.objects.stateful_sets.get(cluster.rack_of(member).id).filter(|_| may_restore);
    let origins = set.and_then(|set| set.origin.as_ref()).zip(member.pod.and_then(|pod| pod.origin.as_ref()));
    origins.is_some_and(|(own, pods)| own.rendered != pods.rendered)
}

fn is_broken<E: Engine>(cluster: &Cluster<E>, member: &Member) -> bool {
    if matches!(member.view.liveness, Liveness::Up | Liveness::CatchingUp) {
        return false;
    }
    if member.is_down() && E::HEALING.is_stranded(cluster, member) {
        return true;
    }
    match member.pod {
        None => {
            cluster.record.begun_restart().is_some_and(|slot| slot.has(member.name))
                || member.entry.podless_since.is_some_and(|since| cluster.is_overdue(since))
        }
        Some(pod) if pod.meta.terminating || pod.ready => false,
        Some(Pod { fault: Some(_), .. }) => true,
        Some(pod) if !cluster.is_overdue(pod.since) => false,
        Some(pod) if !pod.running => true,
        Some(_) => is_confirmed_down(cluster, member) && !another_is_returning(cluster, member),
    }
}

/// Its peers say so, or it has none that could, and the operator can reach it.
fn is_confirmed_down<E: Engine>(cluster: &Cluster<E>, member: &Member) -> bool {
    let counts = |other: &&Member| other.name != member.name && other.is_joined() && (other.voter || !member.voter);
    let alone = !cluster.has_formed() || !cluster.members.iter().any(|other| counts(&other));
    member.state.is_permitted() && (member.is_down() || (alone && member.launcher.is_some()))
}

/// Running members are made again one at a time.
fn another_is_returning<E: Engine>(cluster: &Cluster<E>, member: &Member) -> bool {
    let returning = |other: &Member| other.pod.is_none_or(|pod| !other.is_ready() && !cluster.is_overdue(pod.since));
    cluster.permitted().any(|other| other.name != member.name && returning(other))
}
