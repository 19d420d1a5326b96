//! The chores, in their order.

use rackwright_core::engine::{Chore, Upkeep};
use rackwright_core::view::Cluster;

use crate::{Command, Product, Search, drain, founding, joining, restart, upgrade, voting};

impl<P: Product> Upkeep<Self> for Search<P> {
    fn chores(&self, cluster: &Cluster<Self>) -> Vec<Chore<Command>> {
        let chores = [
            founding::note_uuid(cluster),
            upgrade::note_newest(cluster),
            upgrade::note_tried(cluster),
            restart::release(cluster),
            drain::exclude_leavers(cluster),
            voting::clear_exclusions(cluster),
        ];
        // The outsiders' logins are in the same index.
        let security = if cluster.roster.open_outside().is_some() { Vec::new() } else { P::security_chores(cluster) };
        let waits =
            [joining::await_outsiders(cluster), upgrade::await_newer_spec(cluster), restart::await_recovery(cluster)];
        chores.into_iter().flatten().chain(security).chain(waits.into_iter().flatten()).collect()
    }
}
