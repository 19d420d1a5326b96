//! What is allowed, and worth a warning.

use std::collections::BTreeSet;

use rackwright_core::engine::{Advisory, Reports, quorum};
use rackwright_core::view::Cluster;

use crate::reconfigure::Change;
use crate::{Command, ZooKeeper, ZooKeeperStatus, config, known_keys, reconfigure};

impl Reports<ZooKeeper> for ZooKeeper {
    fn conditions(&self, cluster: &Cluster<ZooKeeper>) -> Vec<Advisory> {
        let mut advisories = vec![
            quorum::rack_advisory(cluster),
            Advisory { kind: "UnknownConfig", warning: unknown_config(cluster) },
            Advisory { kind: "DataDiverged", warning: data_diverged(cluster) },
        ];
        advisories.extend(anonymous_access(cluster));
        advisories
    }

    fn reason(&self, command: &Command) -> Option<&'static str> {
        Some(match command.change {
            Change::Add { .. } | Change::Remove { .. } => "Reconfigure",
            Change::Confirm => "ConfirmWrite",
            Change::Erase => "DeleteZnodes",
            Change::Grant => "SetACL",
            Change::Make { .. } => "CreateZnodes",
        })
    }

    fn status(&self, cluster: &Cluster<ZooKeeper>) -> ZooKeeperStatus {
        ZooKeeperStatus { meta_root_created: reconfigure::has_meta_root(&cluster.roster) }
    }
}

fn unknown_config(cluster: &Cluster<ZooKeeper>) -> Option<String> {
    let keys = cluster.topology.racks.iter().flat_map(|rack| rack.settings.config.keys()).map(String::as_str);
    let unknown: Vec<&str> = keys
        .collect::<BTreeSet<_>>()
        .into_iter()
        .filter(|key| !known_keys::is_known(key) && !config::is_owned(key))
        .collect();
    (!unknown.is_empty()).then(|| {
        format!(
            "ZooKeeper ignores these config keys: {}; check the spelling, or use jvmOptions for a system property",
            unknown.join(", ")
        )
    })
}

fn data_diverged(cluster: &Cluster<ZooKeeper>) -> Option<String> {
    let members: Vec<&str> =
        cluster.facts.serving().filter(|(_, server)| server.diverged).map(|(name, _)| name).collect();
    (!members.is_empty()).then(|| {
        format!("the data of {} differs from the leader's; see the digest errors in the log", members.join(", "))
    })
}

/// Only an ensemble of the first release can have it unasked.
fn anonymous_access(cluster: &Cluster<ZooKeeper>) -> Option<Advisory> {
    let spec = &cluster.topology.spec;
    let message = "any client can read and delete znodes, as when the ensemble was founded; give your clients logins \
                   and set allowAnonymous to false, or to true to keep this";
    let warning = spec.own.allow_anonymous.is_none().then(|| message.to_owned());
    (!spec.has_safe_defaults).then_some(Advisory { kind: "AnonymousAccess", warning })
}
