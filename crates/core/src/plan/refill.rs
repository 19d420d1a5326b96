//! A member whose volume is not the one that it was given refills from its peers, and never starts alone.

use super::old_data;
use super::operations::unlock;
use super::step::{Milestone, Next, Step};
use crate::api::checks::{CLUSTER_SERVING, COPIES_ELSEWHERE, ONE_AT_A_TIME};
use crate::engine::contract::Engine;
use crate::stored::life::{LifeEvent, MemberState};
use crate::stored::roster::Stamp;
use crate::stored::slot::SlotAction;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::verdict::{Checks, Wait};

pub(super) fn next<E: Engine>(cluster: &Cluster<E>) -> Vec<Next<E>> {
    let mut offers: Vec<Next<E>> = Vec::new();
    for member in cluster.permitted().filter(|member| member.state != MemberState::Leaving) {
        let name = member.name;
        if let Some(stamp) = member.strange_volume() {
            offers.push(refill(cluster, member, stamp));
        } else if matches!(member.state, MemberState::Founding | MemberState::Replacing) && member.is_healthy() {
            let step = cluster.advance(|record| record.member_mut(name).undergo(LifeEvent::Confirm));
            offers.push(Ok(step.telling(Milestone::on("Joined", name, format!("{name} has joined")))));
        }
    }
    offers
}

fn refill<E: Engine>(cluster: &Cluster<E>, member: &Member, stamp: &Stamp) -> Next<E> {
    let name = member.name;
    let refilling = |other: &&Member| other.state == MemberState::Replacing && other.strange_volume().is_none();
    let earlier = cluster.members.iter().filter(|other| other.wanted).find(refilling);
    let checks = Checks::new()
        .require(CLUSTER_SERVING, cluster.observation.serving == Some(true), || nothing_to_refill_from(cluster))
        .unless(ONE_AT_A_TIME, earlier.and_then(Member::trouble))
        .and(E::may_join(cluster, member));
    // The volume is gone already. A person may accept that what only it had is gone with it.
    let mut unlocked = unlock::checks(cluster, member);
    unlocked.extend(cluster.gives_up(member).then(|| COPIES_ELSEWHERE.name.to_owned()));
    unlocked.retain(|check| check == COPIES_ELSEWHERE.name && checks.clone().verdict().is_err());
    let passed = checks
        .skipping(&unlocked)
        .verdict()
        .map_err(|wait| Wait { member: wait.member.clone().or(Some(name.to_owned())), ..wait })?;
    if old_data::is_wanted(cluster, member, stamp) {
        return Ok(take_back(cluster, member, stamp));
    }
    if stamp.used {
        return old_data::set_aside(cluster, member, stamp);
    }
    let step = cluster.advance(|record| {
        record.permit(name, LifeEvent::Refill, &stamp.volume, E::INFO.max_members);
        if !unlocked.is_empty() {
            unlock::spend(cluster, member, record);
        }
    });
    let milestone = Milestone::on("Replace", name, format!("{name} may refill its empty volume from its peers"));
    let was_asked = cluster.disruption() == Some((SlotAction::Replace, name)) || member.entry.starts_over();
    let lost = (!was_asked).then(|| format!("{name} has lost its volume's data"));
    let unlocked = unlock::warning(name, &unlocked).filter(|_| !cluster.gives_up(member));
    Ok(step.telling(Milestone { warning: unlocked.or(lost), ..milestone }.after(passed)))
}

/// It counts as refilling until it is in, so the next one waits: two old volumes that start together might elect one of
/// themselves. A member that the record has as joining stays so, and holds no other back.
fn take_back<E: Engine>(cluster: &Cluster<E>, member: &Member, stamp: &Stamp) -> Step<E::Command> {
    let name = member.name;
    let step = cluster.advance(|record| {
        record.permit(name, LifeEvent::Refill, &stamp.volume, E::INFO.max_members);
        // It is no new volume, so it ends no replacement.
        let asked = record.operations.values_mut().filter_map(|entry| entry.members.get_mut(name));
        asked.filter(|work| work.old == member.entry.volume).for_each(|work| work.old = Some(stamp.volume.clone()));
    });
    step.telling(Milestone::on("Join", name, format!("{name} may join with the data on its volume")))
}

fn nothing_to_refill_from<E: Engine>(cluster: &Cluster<E>) -> String {
    let (lost, rest): (Vec<&Member>, Vec<&Member>) = cluster.permitted().partition(|member| member.is_lost());
    let names = |members: &[&Member]| members.iter().map(|member| member.name).collect::<Vec<_>>().join(", ");
    let afresh = || {
        format!(
            "restore their volumes, or start afresh: delete this resource, run `kubectl delete pvc,configmap,secret -n \
             {} -l {}`, and apply it again",
            cluster.names.namespace,
            cluster.names.selector_text()
        )
    };
    if cluster.members.iter().all(|member| member.idle_volume().is_some_and(|stamp| !stamp.used)) {
        return format!("every member has lost its data; {}", afresh());
    }
    if !cluster.has_formed() && lost.len() >= rest.len() {
        return format!("the founders {} have lost their data before the cluster formed; {}", names(&lost), afresh());
    }
    let intact = if rest.is_empty() { "none".to_owned() } else { names(&rest) };
    format!(
        "the data of {} is lost, and the intact members ({intact}) are not serving to refill it; bring them back, or \
         restore the lost volumes",
        names(&lost),
    )
}
