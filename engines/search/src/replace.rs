//! When a member's volume may be deleted, for the others to refill a new one.

use rackwright_core::engine::quorum;
use rackwright_core::view::{Checks, Cluster, Member, Wait};

use crate::checks::COPIES_ELSEWHERE;
use crate::shards::{self, Shard};
use crate::{Product, Search, restart, spec, voting};

pub fn checks<P: Product>(cluster: &Cluster<Search<P>>, member: &Member) -> Checks {
    let quorum = if member.voter { quorum::survives_loss(cluster, member) } else { Checks::new() };
    let (state, checks) = restart::known_shards(cluster);
    let Some(state) = state else { return quorum.and(checks) };
    // The shards of a node that is down show as unassigned, so any shard without a primary may be on this one.
    let may_be_only_here =
        |shard: &&Shard| shard.is_only_on(member.name) || (shard.is_red() && spec::holds_data(cluster, member));
    let sole = shards::indices(state.all_shards().filter(may_be_only_here)).map(|indices| {
        let name = member.name;
        let message =
            format!("{name} may have the only copy of a shard of {indices}; add a replica, or delete the index");
        Wait::on(COPIES_ELSEWHERE, name, message)
    });
    quorum.and(checks).and(voting::survives_restart(cluster, state, &[member])).unless(COPIES_ELSEWHERE, sole)
}
