//! What status says of repair.

use rackwright_core::api::{KeyspaceRepair, RepairStatus};
use rackwright_core::view::Cluster;

use super::ledger::{self, Ledger};
use super::settings::{ALL_TABLES, RepairSpec};
use super::sweep::Sweep;
use crate::Cassandra;

/// The share of a grace after which a warning comes.
const OVERDUE: f64 = 0.8;

/// A time that is not noted yet moves with the clock, and each pass would write status again.
fn reported(cluster: &Cluster<Cassandra>) -> impl Iterator<Item = (String, Ledger)> {
    ledger::all(cluster).into_iter().filter(|(name, it)| ledger::is_noted(cluster, name) && it.is_repairable(cluster))
}

pub fn status(cluster: &Cluster<Cassandra>) -> RepairStatus {
    let (mut status, excluded) = (RepairStatus::default(), &RepairSpec::of(cluster).exclude_keyspaces);
    for (name, ledger) in reported(cluster) {
        let since = (!excluded.contains(&name)).then(|| ledger.waits_since(ALL_TABLES));
        status.oldest_range_time = status.oldest_range_time.into_iter().chain(since).min();
        status.keyspaces.push(KeyspaceRepair {
            name,
            last_repair_time: ledger.repaired_at(ALL_TABLES),
            percent_done: ledger.sweeps().next().map(Sweep::percent_done),
            failure: ledger.sweeps().find_map(Sweep::failure),
        });
    }
    status
}

pub fn overdue(cluster: &Cluster<Cassandra>) -> Option<String> {
    let is_overdue = |ledger: &Ledger| {
        let age = |below| cluster.now().duration_since(ledger.waits_since(below));
        ledger.classes().iter().any(|class| age(class.below) >= class.grace.mul_f64(OVERDUE))
    };
    let overdue = reported(cluster).filter(|(name, ledger)| RepairSpec::of(cluster).covers(name) && is_overdue(ledger));
    let names: Vec<String> = overdue.map(|(name, _)| name).collect();
    (!names.is_empty()).then(|| {
        format!(
            "most of gc_grace_seconds has passed with no complete repair of {}; see status.repair",
            names.join(", ")
        )
    })
}
