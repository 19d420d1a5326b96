//! One round restarts at a time, and the next only when its members are back and have stayed healthy.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::once;

use super::operations::unlock;
use super::round::{self, Round};
use super::step::{Milestone, Next, Offers, Step};
use super::{agenda, objects, slot};
use crate::api::check::Check;
use crate::api::checks::{MIN_READY_SECONDS, PLACE_KEPT};
use crate::engine::contract::Engine;
use crate::render::object::Kind;
use crate::stored::record::{Record, Template};
use crate::stored::slot::{Slot, SlotAction};
use crate::view::cluster::Cluster;
use crate::view::due::{self, ON_REQUEST};
use crate::view::member::Member;
use crate::view::verdict::Wait;

pub(super) const ROUND_ENDED: &str = "Restarted";

pub(super) fn start<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Next<E> {
    let slot = slot_for(cluster, member)?;
    Ok(cluster.advance(|record| record.slot = Some(slot)))
}

pub(super) fn slot_for<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Result<Slot, Wait> {
    let Round { members, left_out } = round::led_by(cluster, member)?;
    if member.live_pod().is_none() {
        return Err(member.pod_trouble().expect("it has no pod"));
    }
    Ok(Slot {
        pods: pod_uids(members),
        left_out,
        cause: due::restart_cause(cluster, member).map(str::to_owned),
        ..Slot::new(SlotAction::Restart, member.name)
    })
}

fn pod_uids<'c, 'a: 'c>(members: impl IntoIterator<Item = &'c Member<'a>>) -> BTreeMap<String, String> {
    members.into_iter().filter_map(|it| Some((it.name.to_owned(), it.live_pod()?.meta.uid.clone()))).collect()
}

fn doomed_pods<E: Engine>(cluster: &Cluster<E>) -> BTreeSet<String> {
    pod_uids(cluster.doomed()).into_values().collect()
}

pub(super) fn carry_on<'c, E: Engine>(cluster: &'c Cluster<E>, slot: &'c Slot) -> Offers<'c, E> {
    let mut round: Vec<&Member> = slot.members().filter_map(|name| cluster.member(name)).collect();
    round.sort_by_key(|member| (member.rack, member.ordinal));
    let (standing, gone): (Vec<&Member>, Vec<&Member>) = round.iter().partition(|member| member.is_in_old_pod(slot));
    if !slot.begun && !gone.is_empty() {
        return Box::new(once(Ok(slot::call_off(cluster))));
    }
    if standing.is_empty() {
        return Box::new(once(await_return(cluster, slot, &round)));
    }
    let verdict = round::may_go(cluster, &round, &standing).verdict();
    // Once `prepare` has taken one out of service, only a restart brings it back.
    let untouched = !slot.begun || standing.iter().all(|member| member.is_healthy());
    if untouched && (verdict.is_err() || !standing.iter().all(|member| due::needs_restart(cluster, member))) {
        return Box::new(once(Ok(go_on_with(cluster, slot, &gone))));
    }
    if let Some(offer) = prepare(cluster, slot, &standing).transpose() {
        return Box::new(once(offer));
    }
    let others_stand = standing.iter().any(|member| !member.view.leader && (verdict.is_ok() || member.is_down()));
    let next = standing.into_iter().filter(move |member| !(member.view.leader && others_stand));
    Box::new(next.map(move |member| take_down(cluster, slot, member, verdict.clone())))
}

/// Calls the rest of a round off. Those that have gone keep the slot until they are back.
fn go_on_with<E: Engine>(cluster: &Cluster<E>, slot: &Slot, gone: &[&Member]) -> Step<E::Command> {
    let Some(first) = gone.first() else { return slot::call_off(cluster) };
    let mut slot = Slot { member: first.name.to_owned(), ..slot.clone() };
    slot.pods.retain(|name, _| gone.iter().any(|member| member.name == name));
    cluster.write(|record| record.slot = Some(slot))
}

/// What must be done before any pod of the round goes.
fn prepare<E: Engine>(
    cluster: &Cluster<E>,
    slot: &Slot,
    standing: &[&Member],
) -> Result<Option<Step<E::Command>>, Wait> {
    objects::budget_closed(cluster)?;
    let (first, rack) = (standing[0], cluster.rack_of(standing[0]));
    if !slot.begun || rack.template.source != *template_for(cluster, standing) {
        return Ok(Some(begin(cluster, slot, standing)));
    }
    objects::rack_applied(cluster, rack)?;
    let Some(joiner) = agenda::joiners(cluster).into_iter().find(|joiner| joiner.live_pod().is_some()) else {
        return Ok(None);
    };
    let (joiner, name) = (joiner.name, first.name);
    let message = format!("the pod of {joiner} has yet to go, so that it cannot take the place of {name}");
    Err(Wait::on(PLACE_KEPT, joiner, message))
}

fn template_for<'c, E: Engine>(cluster: &'c Cluster<E>, standing: &[&Member]) -> &'c Template {
    let rack = cluster.rack_of(standing[0]);
    let is_early = !standing.iter().any(|member| due::may_take_edit(cluster, member));
    if is_early || agenda::is_out_of_turn(cluster, standing) { &rack.template.source } else { &rack.target.source }
}

/// Dooms the round's pods, and gives their rack its template. The budget must be closed.
pub(super) fn begin<E: Engine>(cluster: &Cluster<E>, slot: &Slot, standing: &[&Member]) -> Step<E::Command> {
    let step = cluster.write(|record| {
        count_in(cluster, standing, record);
        record.doomed_pods = doomed_pods(cluster);
        record.doomed_pods.extend(pod_uids(standing.iter().copied()).into_values());
        if !slot.begun {
            let unlocked = unlock::spend(cluster, standing[0], record);
            record.slot = Some(Slot { begun: true, unlocked, ..slot.clone() });
        }
    });
    Step { milestone: round::milestone(standing, slot.left_out.as_deref()).filter(|_| !slot.begun), ..step }
}

/// Their rack gets its template, and they count towards `rollout.limit`.
pub(super) fn count_in<E: Engine>(cluster: &Cluster<E>, standing: &[&Member], record: &mut Record) {
    let (rack, template) = (cluster.rack_of(standing[0]), template_for(cluster, standing));
    if rack.entry.template != *template {
        record.rack_mut(rack.id).template = template.clone();
    }
    let updated = standing.iter().filter(|member| due::needs_update(cluster, member));
    record.restarted.extend(updated.map(|member| member.name.to_owned()));
}

/// `prepare` has found the budget closed.
fn take_down<E: Engine>(
    cluster: &Cluster<E>,
    slot: &Slot,
    member: &Member,
    verdict: Result<Vec<&'static Check>, Wait>,
) -> Next<E> {
    let (name, pod) = (member.name, member.live_pod().expect("it is in its old pod"));
    cluster.endangered_volume(member).map_or(Ok(()), Err)?;
    // One that `prepare` has taken down costs nothing more by going. One that is out of reach may only seem down.
    let is_out = member.is_down() && (member.launcher.is_some() || !pod.running);
    let passed = verdict.or_else(|wait| if is_out { Ok(Vec::new()) } else { Err(wait) })?;
    if let Some(offer) = slot::work_if(cluster, member, E::RESTARTS.prepare(cluster, member), || Ok(())) {
        return offer;
    }
    let milestone = milestone(name, slot.cause.as_deref()).after(passed);
    Ok(Step::delete(Kind::Pod, name, &pod.meta).telling(Milestone {
        warning: unlock::warning(name, &slot.unlocked).or_else(|| warning(cluster, member)),
        ..milestone
    }))
}

fn milestone(name: &str, cause: Option<&str>) -> Milestone {
    let cause = cause.filter(|cause| *cause != ON_REQUEST);
    let why = cause.map_or("on request".to_owned(), |cause| format!("for {cause}"));
    Milestone::on("Restart", name, format!("restarting {name} {why}"))
}

pub(super) fn warning<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Option<String> {
    outage(cluster, member).or_else(|| E::RESTARTS.warning(cluster, member))
}

fn outage<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Option<String> {
    let group = &cluster.rack_of(member).entry.group;
    let is_peer =
        |other: &&Member| if member.voter { other.voter } else { cluster.rack_of(other).entry.group == *group };
    let peers = cluster.members.iter().filter(|other| other.is_joined()).filter(is_peer).take(2).count();
    (peers == 1).then(|| {
        format!("{} is the sole member of the group {group}, which is out of service until it is back", member.name)
    })
}

fn await_return<E: Engine>(cluster: &Cluster<E>, slot: &Slot, round: &[&Member]) -> Next<E> {
    let with_health =
        |healthy_since| cluster.write(|record| record.slot = Some(Slot { healthy_since, ..slot.clone() }));
    let is_stuck = |it: &Member| it.fault().is_some() || it.view.listed == Some(false) || cluster.is_stalled();
    let can_leave = |it: &Member| !it.wanted && !cluster.mixed_versions;
    let unwell = round.iter().filter_map(|member| Some((member, member.trouble()?)));
    if let Some((member, trouble)) = unwell.min_by_key(|(member, _)| !is_stuck(member)) {
        return match slot.healthy_since {
            Some(_) => Ok(with_health(None)),
            None if !is_stuck(member) => Err(slot::on_its_way(cluster, member, trouble)),
            // No other staying member can go while this one is unwell, so the slot may serve its cure.
            None if can_leave(member) || member.view.listed == Some(false) => Ok(slot::call_off(cluster)),
            None if due::needs_restart(cluster, member) => start(cluster, member),
            None => Err(trouble),
        };
    }
    let members: Vec<String> = round.iter().map(|member| member.name.to_owned()).collect();
    let names = members.join(", ");
    let settle_seconds = i64::from(cluster.topology.spec.shared.rollout.min_ready_seconds.unwrap_or(0));
    match slot.healthy_since {
        None if settle_seconds > 0 => Ok(with_health(Some(cluster.now()))),
        Some(since) if cluster.seconds_since(since) < settle_seconds => {
            let message = format!("{names} must stay healthy for {settle_seconds} seconds");
            Err(Wait::on(MIN_READY_SECONDS, &slot.member, message))
        }
        _ => {
            let message = format!("{names} {} back", if members.len() == 1 { "is" } else { "are" });
            let step = cluster.write(|record| *record = after_round(cluster));
            Ok(step.telling(Milestone { members, ..Milestone::new(ROUND_ENDED, message) }))
        }
    }
}

pub(super) fn after_round<E: Engine>(cluster: &Cluster<E>) -> Record {
    Record { slot: None, doomed_pods: doomed_pods(cluster), progress_at: cluster.now(), ..cluster.record.clone() }
}
