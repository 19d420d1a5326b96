//! `storage.allowRefill`: a member whose volume cannot become what the spec asks for is replaced, by an operation of
//! the operator's own making. So it goes under all the checks of `Replace`, and one at a time.

use super::operations::replace;
use super::step::{Milestone, Next};
use super::{agenda, checks, volumes};
use crate::api::checks::{DATA_FITS, VOLUME_MOVED};
use crate::engine::contract::Engine;
use crate::stored::operation::OperationType;
use crate::view::cluster::Cluster;
use crate::view::due;
use crate::view::member::Member;
use crate::view::verdict::Wait;

/// A fuller volume would be warned of at once.
const FULLEST_PERCENT: u128 = 80;

/// The member that moves next. The leader is last.
pub(crate) fn turn<'c, 'a, E: Engine>(cluster: &'c Cluster<'a, E>) -> Option<&'c Member<'a>> {
    let due = cluster.members.iter().filter(|member| due::needs_new_volume(cluster, member));
    due.min_by_key(|member| (member.is_up(), member.view.leader))
}

/// A replacement of this rule's making has begun and not ended.
pub(crate) fn is_under_way<E: Engine>(cluster: &Cluster<E>) -> bool {
    cluster
        .record
        .operations
        .values()
        .any(|entry| entry.is_open() && entry.parameters.contains_key(replace::IF_OUTDATED))
}

/// Every StatefulSet must make the new claims first.
pub(super) fn next<E: Engine>(cluster: &Cluster<E>) -> Option<Next<E>> {
    let member = turn(cluster).filter(|_| agenda::current(cluster).is_none() && volumes::turn(cluster).is_none())?;
    let (objects, name) = (&cluster.snapshot.objects, member.name);
    // A volume that is wiped and refilled ends the replacement, and keeps its claim.
    let uids = Vec::from_iter(member.claims().map(|(_, claim)| &claim.meta.uid).chain(&member.entry.volume));
    let own = format!("{name}-move-{}", replace::suffix(cluster, &uids)?);
    let is_replacement = |kind: &str| kind.eq_ignore_ascii_case(&format!("{:?}", OperationType::Replace));
    let earlier = cluster.snapshot.unfinished_operations().into_iter().find(|(_, it)| is_replacement(&it.spec.kind));
    if let Some((operation, seen)) = earlier.or(objects.operations.get_key_value(&own)) {
        let how = match seen.has_ended() {
            true => "has ended without that; delete it to try again",
            false => "comes first; `kubectl rackwright status` shows how far it is",
        };
        return Some(Err(Wait::on(
            VOLUME_MOVED,
            name,
            format!("{name} is to get a new volume, and operation {operation} {how}"),
        )));
    }
    let obstacle = checks::closed_window(cluster).or_else(|| lacks_room(cluster, member));
    let milestone =
        Milestone::on("RequestReplace", name, format!("{name} is replaced, to give it a volume as the spec has it"));
    Some(obstacle.map_or_else(
        || {
            Ok(replace::request::<E>(cluster, member, own, replace::IF_OUTDATED)
                .telling(milestone.after(vec![DATA_FITS])))
        },
        Err,
    ))
}

fn lacks_room<E: Engine>(cluster: &Cluster<E>, member: &Member) -> Option<Wait> {
    let (name, volumes) = (member.name, cluster.rack_of(member).target.plan.volumes().enumerate());
    let mut smaller =
        volumes.filter(|(_, it)| member.claim_for(it.role).is_some_and(|claim| it.is_smaller_than(claim)));
    smaller.find_map(|(at, volume)| {
        let why = match member.launcher.and_then(|launcher| launcher.used_bytes.get(at)) {
            Some(used) if u128::from(*used) * 100 <= volume.size.units() * FULLEST_PERCENT => return None,
            // It is rounded, so that status does not change with every write.
            Some(used) => format!("has about {}Gi in use", used.div_ceil(1 << 30)),
            None => "does not say how much it has in use; if its pod is of an earlier release, restart it".to_owned(),
        };
        Some(Wait::on(DATA_FITS, name, format!("{} is {}, and {name} {why}", volume.size_field, volume.size)))
    })
}
