//! `stopped: true` stops every pod, and keeps the members and their volumes.

use super::objects;
use super::step::{Milestone, Next};
use crate::api::checks::{OUTSIDERS_GONE, POD_GONE};
use crate::engine::contract::Engine;
use crate::stored::slot::SlotAction;
use crate::view::cluster::Cluster;
use crate::view::verdict::Wait;

/// Whether the cluster is stopped, or may stop now. A join or removal that has begun finishes first;
/// one that is stuck keeps the slot, and goes on when the cluster is started.
pub(super) fn holds<E: Engine>(cluster: &Cluster<E>) -> bool {
    let finishing = must_finish(cluster) && !cluster.is_stalled();
    cluster.record.stopped || (cluster.controls.stopped && !finishing && obstacle(cluster).is_none())
}

fn obstacle<E: Engine>(cluster: &Cluster<E>) -> Option<Wait> {
    let is_needed = cluster.shares_quorum() && cluster.permitted().next().is_some();
    let for_outsiders =
        || is_needed.then(|| Wait::new(OUTSIDERS_GONE, "the outsiders could lose their quorum if the members stopped"));
    cluster.first_endangered_volume().or_else(for_outsiders)
}

fn must_finish<E: Engine>(cluster: &Cluster<E>) -> bool {
    cluster.record.slot.as_ref().is_some_and(|slot| slot.begun && slot.action != SlotAction::Restart)
}

pub(super) fn next<E: Engine>(cluster: &Cluster<E>) -> Vec<Next<E>> {
    let offer = match (cluster.controls.stopped, cluster.record.stopped) {
        (true, false) if holds(cluster) => {
            let step = cluster.advance(|record| {
                record.stopped = true;
                record.slot.take_if(|_| !must_finish(cluster));
            });
            Some(Ok(step.telling(Milestone::new("Stop", "stopping every member"))))
        }
        (true, false) => obstacle(cluster).map(Err),
        (true, true) => cluster
            .snapshot
            .objects
            .pods
            .keys()
            .next()
            .map(|pod| Err(Wait::on(POD_GONE, pod, format!("{pod} is stopping")))),
        (false, true) => {
            // A request to stop a rack may be on its way until that rack's StatefulSet has changed.
            let sets = &cluster.snapshot.objects.stateful_sets;
            let mut racks = cluster.racks.iter().filter(|rack| sets.get(rack.id).is_some_and(|set| set.replicas > 0));
            let stopped = racks.try_for_each(|rack| objects::rack_applied(cluster, rack));
            let step = cluster.advance(|record| record.stopped = false);
            Some(stopped.map(|()| step.telling(Milestone::new("Start", "starting the members as they last ran"))))
        }
        _ => None,
    };
    offer.into_iter().collect()
}
