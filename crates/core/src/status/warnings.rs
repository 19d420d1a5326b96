//! What is worth a warning for any database.

use super::backups;
use crate::api::tls::TlsMode;
use crate::engine::capabilities::reports::Advisory;
use crate::engine::contract::Engine;
use crate::plan::operations::recover;
use crate::stored::roster::{FILLING_PERCENT, LauncherReport};
use crate::view::cluster::Cluster;
use crate::view::member::Member;

/// The condition whose message says what a `Recover` would give up.
pub const RECOVERY_NEEDED: &str = "RecoveryNeeded";
const MEMBERS_NAMED: usize = 10;

pub(super) fn all<E: Engine>(cluster: &Cluster<E>) -> impl Iterator<Item = Advisory> {
    let crashing = cluster.members.iter().filter(|member| member.is_crashing()).find_map(Member::pod_trouble);
    let shared = [("ServerFailing", crashing), ("VolumeTerminating", cluster.first_endangered_volume())];
    let shared = shared.map(|(kind, wait)| Advisory { kind, warning: wait.map(|wait| wait.message) });
    let recovery = E::RECOVERY.way().map(|_| Advisory { kind: RECOVERY_NEEDED, warning: recover::need(cluster) });
    shared
        .into_iter()
        .chain(recovery)
        .chain(filling(cluster))
        .chain(plaintext(cluster))
        .chain(backups::warnings(cluster))
        .chain(E::REPORTS.conditions(cluster))
}

/// A member that is silent may be so because its volume is full, so the condition then keeps its last value.
fn filling<E: Engine>(cluster: &Cluster<E>) -> Option<Advisory> {
    let is_filling = |member: &&Member| member.launcher.is_some_and(LauncherReport::is_filling);
    let names = Vec::from_iter(cluster.permitted().filter(is_filling).take(MEMBERS_NAMED).map(|member| member.name));
    let warning = (!names.is_empty())
        .then(|| format!("the volume of {} is {FILLING_PERCENT}% full or more; raise storage.size", names.join(", ")));
    let is_known = warning.is_some() || cluster.permitted().all(|member| member.launcher.is_some());
    is_known.then_some(Advisory { kind: "VolumeFilling", warning })
}

/// Only a cluster of the first release can have it unasked.
fn plaintext<E: Engine>(cluster: &Cluster<E>) -> Option<Advisory> {
    let spec = &cluster.topology.spec;
    let is_inherited = spec.shared.tls.client.mode.is_none() && spec.client_tls() == TlsMode::Disabled;
    let message = "passwords cross the network in the clear, as when the cluster was founded; set tls.client.mode to \
                   Optional and then to Required, or to Disabled to keep this";
    (!spec.has_safe_defaults)
        .then(|| Advisory { kind: "PlaintextClients", warning: is_inherited.then(|| message.to_owned()) })
}
