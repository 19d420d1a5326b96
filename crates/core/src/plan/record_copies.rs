//! A removal begins only once members have saved the record that announces it.
//!
//! A joiner brings the record along that admits it, but a leaver takes nothing to those that stay. Their copies could
//! otherwise be several removals behind, and one that is restored would let all those members return at once.

use crate::api::checks::RECORD_COPIED;
use crate::engine::contract::Engine;
use crate::view::cluster::Cluster;
use crate::view::member::Member;
use crate::view::verdict::Wait;

/// One may be out of reach when the record is lost. Asking all would cost a write for each member and each removal.
const WITNESSES: usize = 2;

/// The members whose copies the removal in the slot waits for. Any others would do as well.
pub(super) fn awaited<'c, 'a, E: Engine>(cluster: &'c Cluster<'a, E>) -> Vec<&'c Member<'a>> {
    if !cluster.record.announces_removal() {
        return Vec::new();
    }
    let copy = |member: &Member| member.launcher?.record.filter(|_| member.wanted && member.is_running());
    let keepers = cluster.permitted().filter(|member| copy(member).is_some());
    let (current, mut behind): (Vec<_>, Vec<_>) = keepers.partition(|it| copy(it) == Some(cluster.record.serial));
    behind.truncate(WITNESSES.saturating_sub(current.len()));
    behind
}

pub(super) fn saved<E: Engine>(cluster: &Cluster<E>) -> Result<(), Wait> {
    let Some(name) = awaited(cluster).first().map(|member| member.name) else { return Ok(()) };
    Err(Wait::on(RECORD_COPIED, name, format!("{name} has yet to save its copy of the record")))
}
