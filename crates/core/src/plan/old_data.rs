//! What becomes of a used volume that has no permit. It is set aside, unless the database may need it.
//!
//! A record that was restored from an old copy has missed the joins and refills since, and their volumes are good.

use super::lost_joiner;
use super::operations::unlock;
use super::step::{Milestone, Next};
use crate::api::checks::{COPIES_ELSEWHERE, DATA_SET_ASIDE};
use crate::engine::contract::Engine;
use crate::stored::roster::Stamp;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::verdict::Wait;

/// Whether the member is to start on it after all, since the database misses data and this volume has run in it.
pub(super) fn is_wanted<E: Engine>(cluster: &Cluster<E>, member: &Member, stamp: &Stamp) -> bool {
    may_be_missed(cluster, member, stamp) && (lost_joiner::is_presumed(member) || is_own(cluster, member) == Some(true))
}

fn may_be_missed<E: Engine>(cluster: &Cluster<E>, member: &Member, stamp: &Stamp) -> bool {
    let is_given_up = cluster.gives_up(member) || member.entry.set_aside.as_ref() == Some(&stamp.volume);
    stamp.used && cluster.observation.lacks_data && !is_given_up
}

fn is_own<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Option<bool> {
    cluster.snapshot.objects.own_volumes.get(member.name).copied()
}

/// Old data is never served and never erased. The launcher moves it aside, and reports a new, empty volume.
pub(super) fn set_aside<E: Engine>(cluster: &Cluster<E>, member: &Member, stamp: &Stamp) -> Next<E> {
    let name = member.name;
    if member.entry.set_aside.as_ref() == Some(&stamp.volume) {
        return Err(Wait::on(DATA_SET_ASIDE, name, format!("{name} has yet to set its old data aside; see its log")));
    }
    let is_in_doubt = may_be_missed(cluster, member, stamp) && is_own(cluster, member) != Some(false);
    let mut unlocked = unlock::checks(cluster, member);
    unlocked.retain(|check| is_in_doubt && check == COPIES_ELSEWHERE.name);
    if is_in_doubt && unlocked.is_empty() {
        let message = format!(
            "some data has no live copy, and {name} has old data of unknown origin; restore or delete what is missing, \
             or unlock this check to have the old data set aside"
        );
        return Err(Wait::on(COPIES_ELSEWHERE, name, message));
    }
    let step = cluster.advance(|record| {
        record.member_mut(name).set_aside = Some(stamp.volume.clone());
        if is_in_doubt {
            unlock::spend(cluster, member, record);
        }
    });
    let milestone = Milestone::on("SetAside", name, format!("{name} sets the old data on its volume aside"));
    Ok(step.telling(Milestone { warning: unlock::warning(name, &unlocked), ..milestone }))
}
