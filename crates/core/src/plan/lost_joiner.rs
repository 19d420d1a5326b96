//! A pod may have joined since the newest copy of a lost record was made, and have lost the only copy that says so.

use crate::api::names;
use crate::engine::contract::Engine;
use crate::stored::life::{LifeEvent, MemberState};
use crate::stored::member::{ClaimUse, MemberRecord};
use crate::stored::record::Record;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::observation::Answers;

/// Stands for the volume that the lost record may have named. No stamp has it.
const UNSEEN_VOLUME: &str = "unseen";

/// The pods to which the copy gives no permit, and whose own copies may be out of reach or gone with their data.
pub(super) fn candidates<E: Engine>(cluster: &Cluster<E>, answers: &Answers<E>) -> Vec<String> {
    let (objects, is_vouched_for) = (&cluster.snapshot.objects, cluster.observation.serving == Some(true));
    let pods = objects.stateful_sets.iter().flat_map(|(id, set)| (0..set.replicas).map(|at| names::pod(id, at)));
    let has_volume = |name: &str| objects.claims.get(&names::claim(name)).is_some_and(|it| it.capacity.is_some());
    let is_in_doubt = |name: &str| match answers.launchers.get(name) {
        Some(launcher) => launcher.record.is_none() && !is_vouched_for,
        // One that is gone with its Node matters only if the database misses data, which that Node might bring back.
        None => !objects.is_stranded(name) || !is_vouched_for || cluster.observation.lacks_data,
    };
    pods.filter(|name| cluster.member(name).is_none_or(|member| member.state == MemberState::Planned))
        .filter(|name| has_volume(name) && is_in_doubt(name))
        .collect()
}

/// The candidate whose turn it was, if waiting would tell no more: none has anything left to show, and the database
/// lacks a member that cannot start or be refilled without a record.
pub(super) fn presumed<'n, E: Engine>(
    cluster: &Cluster<E>,
    answers: &Answers<E>,
    candidates: &'n [String],
) -> Option<&'n String> {
    let has_nothing = |name: &String| {
        answers.launchers.get(name).map_or(cluster.snapshot.objects.is_stranded(name), |it| !it.stamp.used)
    };
    let needs_record = |member: &Member| member.idle_volume().is_some() || member.is_stranded;
    if !candidates.iter().all(has_nothing) || !cluster.permitted().any(needs_record) || !has_room(cluster) {
        return None;
    }
    let place = |name: &'n String| {
        let (id, ordinal) = names::split_pod(name)?;
        let rack = cluster.rack(id)?;
        let is_next = cluster.members_of(rack).filter(|member| member.state.is_permitted()).count() == ordinal as usize;
        is_next.then_some((rack.group_index, ordinal, rack.index, name))
    };
    candidates.iter().filter_map(place).min().map(|(.., name)| name)
}

/// Whether the copy is of a moment at which an ordinary join could have begun.
fn has_room<E: Engine>(cluster: &Cluster<E>) -> bool {
    cluster.has_formed()
        && cluster.roster.open_outside().is_none()
        && !cluster.record.announces_removal()
        && cluster.record.taken_ids().count() < E::INFO.max_members as usize
        && !cluster.members.iter().any(Member::is_half_in)
}

/// As a joiner that has lost its volume, it is refilled, recovered or removed under the checks of any other.
pub(super) fn admit<E: Engine>(record: &mut Record, name: &str) {
    record.members.insert(name.to_owned(), MemberRecord::planned(ClaimUse::Fresh));
    record.permit(name, LifeEvent::Admit, UNSEEN_VOLUME, E::INFO.max_members);
}

pub(super) fn is_presumed(member: &Member) -> bool {
    member.entry.volume.as_deref() == Some(UNSEEN_VOLUME)
}
