//! `Replace`: takes the slot, and deletes a member's claim and then its pod. The StatefulSet makes both again,
//! and the rule in `refill` lets the empty volume refill.

use std::slice;

use crate::api::checks::{CLAIM_OURS, MEMBER_JOINED, ONE_AT_A_TIME, PLACE_FREE, VOLUME_GONE};
use crate::api::names;
use crate::api::names::VolumeRole;
use crate::api::operation::{ClusterReference, OperationSpec};
use crate::engine::contract::Engine;
use crate::plan::step::{Milestone, Next, Step, Write};
use crate::plan::{checks, objects, slot};
use crate::render;
use crate::render::object::Kind;
use crate::stored::life::MemberState;
use crate::stored::operation::{OperationRecord, OperationType, Work};
use crate::stored::slot::{Slot, SlotAction};
use crate::support::json;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::snapshot::{Claim, Fault, Meta, Pod};
use crate::view::verdict::{Checks, Wait};
use crate::view::{due, queue};

/// A parameter. With it, the replacement is called off if the member's volume turns out not to be lost.
pub const IF_LOST: &str = "ifLost";
/// The same, if its volumes turn out to be as the spec has them.
pub(in crate::plan) const IF_OUTDATED: &str = "ifOutdated";

/// The operator's own, with one of those parameters.
pub(in crate::plan) fn request<E: Engine>(
    cluster: &Cluster<E>,
    member: &Member,
    name: String,
    condition: &str,
) -> Step<E::Command> {
    let spec = OperationSpec {
        cluster: ClusterReference { kind: E::INFO.kind.to_owned(), name: cluster.names.cluster.clone() },
        kind: "Replace".to_owned(),
        members: Some(vec![member.name.to_owned()]),
        parameters: [(condition.to_owned(), true.to_string())].into(),
        ..OperationSpec::default()
    };
    Step::new(Write::Request { name, spec })
}

/// For the name of such a request about these objects. So a late one makes no second, and one that a person has
/// cancelled is not made again. A restored record, or a resource that was applied anew, has forgotten the earlier one.
pub(in crate::plan) fn suffix<E: Engine>(cluster: &Cluster<E>, uids: &[&String]) -> Option<String> {
    let record = &cluster.snapshot.objects.config_maps.get(&cluster.names.record())?.meta.uid;
    Some(format!("{:.6}", json::hash(&(uids, record, &cluster.snapshot.resource.uid, cluster.record.accepted().0))))
}

/// What it was asked for on condition of no longer holds.
pub(super) fn is_uncalled_for<E: Engine>(cluster: &Cluster<E>, entry: &OperationRecord) -> bool {
    let is_off = cluster.topology.spec.shared.healing.replace_lost_members == Some(false);
    let has = |condition: &str| entry.parameters.contains_key(condition);
    let has_begun = |member: &Member| {
        cluster.record.slot.as_ref().is_some_and(|slot| slot.has(member.name) && slot.begun && slot.claim.is_some())
    };
    let is_spared = |(name, work): (&String, &Work)| {
        cluster.member(name).is_some_and(|member| {
            let keeps_claim = member.claim.is_some_and(|claim| !claim.meta.terminating);
            let is_needless = (has(IF_LOST) && (is_off || is_volume_gone(cluster, member) == Some(false)))
                || (has(IF_OUTDATED) && keeps_claim && !due::needs_new_volume(cluster, member));
            is_needless && !has_begun(member) && queue::is_untouched(entry, work, member)
        })
    };
    entry.kind == OperationType::Replace && entry.members.iter().any(is_spared)
}

/// `None` while that is not known. A pod that a node has taken has its volume.
fn is_volume_gone<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Option<bool> {
    let pod = member.pod.filter(|_| !member.has_lost_volume())?;
    match &pod.fault {
        Some(Fault::Unschedulable(_)) => cluster.snapshot.objects.stranded.get(member.name).copied(),
        fault => (fault.is_some() || pod.running).then_some(false),
    }
}

pub(in crate::plan) fn next<E: Engine>(cluster: &Cluster<E>) -> Option<Next<E>> {
    let member = cluster.next_to_replace().filter(|member| is_asked(cluster, member) && !member.has_lost_volume())?;
    // A step can be stuck on the very member that is to be replaced. A join or removal is taken up again afterwards.
    let gives_way = |slot: &Slot| match slot.action {
        SlotAction::Replace => false,
        SlotAction::Restart => slot.has(member.name) && !member.is_up(),
        SlotAction::Join | SlotAction::Remove => slot.member == member.name || member.is_down(),
    };
    cluster.record.slot.as_ref().is_none_or(gives_way).then(|| start(cluster, member))
}

fn is_asked<E: Engine>(cluster: &Cluster<E>, member: &Member) -> bool {
    cluster.is_asked_to(&OperationType::Replace, member)
}

/// One that is down need not wait for the others, or two dead members would wait for each other.
fn may_replace<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Checks {
    let refilling =
        cluster.members.iter().filter(|other| other.name != member.name && other.state == MemberState::Replacing);
    let doomed = cluster.doomed().find(|other| other.name != member.name);
    let restarts_first = |other: &Member| {
        Wait::on(ONE_AT_A_TIME, other.name, format!("the restart of {} has begun, and ends first", other.name))
    };
    let health = match member.is_down() {
        true => checks::serving(cluster).unless(ONE_AT_A_TIME, refilling.filter_map(Member::trouble)),
        false => checks::may_change_members(cluster, member).unless(ONE_AT_A_TIME, doomed.map(restarts_first)),
    };
    let stopping = if member.is_down() { Checks::new() } else { E::may_restart(cluster, &[member]) };
    // A request can arrive after the loss has been mended, and the member be down for another reason.
    let is_on_condition =
        cluster.operation_to(&OperationType::Replace).is_some_and(|it| it.parameters.contains_key(IF_LOST));
    let doubt = || format!("the volume of {} is not known to be gone with its Node", member.name);
    health
        .require(VOLUME_GONE, !is_on_condition || member.is_stranded, doubt)
        .and(E::may_replace(cluster, member))
        .and(stopping)
}

pub(in crate::plan) fn start<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Next<E> {
    let name = member.name;
    may_replace(cluster, member).verdict()?;
    let Some(claim) = member.claim else {
        let message =
            format!("claim {} is missing, or lacks the labels {}", names::claim(name), cluster.names.selector_text());
        return Err(Wait::on(CLAIM_OURS, name, message));
    };
    let slot = Slot {
        claim: Some(claim.meta.uid.clone()),
        cause: Some("ReplaceMember".to_owned()),
        ..Slot::new(SlotAction::Replace, name)
    };
    Ok(cluster.advance(|record| record.slot = Some(slot)))
}

pub(in crate::plan) fn carry_on<E: Engine>(cluster: &Cluster<E>, slot: &Slot, member: &Member) -> Next<E> {
    let old_claim = member.claim.filter(|claim| slot.claim.as_ref() == Some(&claim.meta.uid));
    let lacks_claim = cluster.rack_of(member).plan().volumes().any(|volume| member.claim_for(volume.role).is_none());
    if let Some(step) = withdraw_claim(cluster, member).filter(|_| old_claim.is_none() && slot.begun) {
        return Ok(step);
    }
    match (old_claim, member.live_pod()) {
        (Some(claim), _) if !slot.begun || !claim.meta.terminating => delete_claim(cluster, slot, member),
        (None, _) if !slot.begun => Ok(slot::call_off(cluster)),
        (Some(_), Some(pod)) => delete_pod(cluster, member, pod),
        // A pod that was made in the claim's last moment gets no new one until its StatefulSet looks again.
        (None, Some(pod)) if lacks_claim && member.is_faulty() => Ok(Step::delete_as_seen(member.name, &pod.meta)),
        _ => await_refill(cluster, member, old_claim.is_some()),
    }
}

/// Until the claim is deleted nothing is lost, and the step can be called off.
fn delete_claim<E: Engine>(cluster: &Cluster<E>, slot: &Slot, member: &Member) -> Next<E> {
    let (true, Ok(passed)) = (is_asked(cluster, member), may_replace(cluster, member).verdict()) else {
        return Ok(slot::call_off(cluster));
    };
    objects::budget_closed(cluster)?;
    objects::rack_applied(cluster, cluster.rack_of(member))?;
    if !slot.begun {
        return Ok(cluster.advance(|record| record.slot = Some(Slot { begun: true, ..slot.clone() })));
    }
    let Some((role, claim)) = next_claim(member) else { return Ok(slot::call_off(cluster)) };
    let name = role.claim(member.name);
    let milestone =
        Milestone::on("DeleteClaim", member.name, format!("deleting claim {name} on request")).after(passed);
    Ok(Step::delete(Kind::PersistentVolumeClaim, &name, &claim.meta).telling(milestone))
}

/// The next of its claims to delete. A log's that is not bound holds nothing, and may have been made again already.
pub(in crate::plan) fn next_claim<'a>(member: &Member<'a>) -> Option<(VolumeRole, &'a Claim)> {
    member
        .claims()
        .find(|(role, claim)| !claim.meta.terminating && (*role == VolumeRole::Data || claim.capacity.is_some()))
}

/// A new claim that gets no volume, as for a misspelt class, makes way for that of the corrected spec.
fn withdraw_claim<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Option<Step<E::Command>> {
    let rack = cluster.rack_of(member);
    let (role, claim) = rack.target.plan.volumes().find_map(|volume| {
        let claim = member
            .claim_for(volume.role)
            .filter(|it| it.volume.is_none() && it.capacity.is_none() && !it.meta.terminating)?;
        (volume.has_other_class(claim) || claim.requested.as_ref() != Some(volume.size)).then_some((volume.role, claim))
    })?;
    let (name, Meta { uid, resource_version, .. }) = (role.claim(member.name), claim.meta.clone());
    let milestone = Milestone::on("DeleteClaim", member.name, format!("deleting claim {name}, which has no volume"));
    let write = Write::Delete { kind: Kind::PersistentVolumeClaim, name, uid, version: Some(resource_version) };
    (render::with_old_claims(cluster, rack).is_none() && objects::rack_applied(cluster, rack).is_ok())
        .then(|| Step::new(write).telling(milestone))
}

/// The claim lasts as long as its pod, so a member that may still serve is kept while the others need it.
fn delete_pod<E: Engine>(cluster: &Cluster<E>, member: &Member, pod: &Pod) -> Next<E> {
    if member.may_be_running() && !member.is_down() {
        if let Err(wait) = checks::others_healthy(cluster, member).and(E::may_replace(cluster, member)).verdict() {
            return if holds_up_a_cure(cluster, member) { Ok(slot::call_off(cluster)) } else { Err(wait) };
        }
        if let Some(offer) = slot::work(cluster, member, E::RESTARTS.prepare(cluster, member), Checks::new) {
            return offer;
        }
    }
    let milestone =
        Milestone::on("DeletePod", member.name, format!("deleting {} to give it a new volume", member.name));
    Ok(Step::delete(Kind::Pod, member.name, &pod.meta).telling(milestone))
}

/// Another member is broken, and its replacement needs the slot. This one is taken up again afterwards.
fn holds_up_a_cure<E: Engine>(cluster: &Cluster<E>, member: &Member) -> bool {
    let open = || cluster.record.operations.values().filter(|entry| entry.is_open());
    let mut others = cluster.members.iter().filter(|other| other.name != member.name);
    others.any(|other| open().any(|entry| queue::cures(entry, slice::from_ref(other))))
}

fn await_refill<E: Engine>(cluster: &Cluster<E>, member: &Member, old_claim_stays: bool) -> Next<E> {
    let name = member.name;
    let wanted = cluster.operation_to(&OperationType::Replace).is_some_and(|entry| entry.open_work_on(name).is_some());
    // The refill needs no slot, so one that is stuck and no longer wanted gives it back. A joiner joins again.
    let abandoned = !wanted && (cluster.is_stalled() || member.is_faulty());
    let joins = member.state == MemberState::Joining || member.is_dropped();
    // Only another replacement helps if the new volume has gone with its Node.
    let is_stranded_anew = member.is_stranded && !old_claim_stays;
    if abandoned || is_stranded_anew || (joins && !is_asked(cluster, member)) {
        return Ok(slot::call_off(cluster));
    }
    if old_claim_stays && member.pod.is_none() {
        let message = format!("claim {} has yet to go", names::claim(name));
        return Err(Wait::on(PLACE_FREE, name, message));
    }
    member.trouble().map_or(Ok(()), |trouble| Err(slot::on_its_way(cluster, member, trouble)))?;
    if member.state != MemberState::Joined {
        return Err(Wait::on(MEMBER_JOINED, name, format!("{name} is refilling its volume")));
    }
    Ok(cluster.advance(|record| record.slot = None))
}
