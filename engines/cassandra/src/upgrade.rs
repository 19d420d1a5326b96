//! 4.1 to 5.0. The servers keep 4.1's formats, and so the way back, until the user finalizes the upgrade.

use rackwright_core::cluster::Cluster;
use rackwright_core::engine::{Chore, STAGE_NOTE};
use rackwright_core::launch::Start;
use rackwright_core::topology::Topology;
use rackwright_core::verdict::Refusal;

use crate::{Cassandra, Command};

const RELEASE_LINES: [(u32, u32); 2] = [(4, 1), (5, 0)];

/// The major version that the cluster was founded on.
const FORMAT_NOTE: &str = "foundedOn";

const OLD_FORMATS: &str = "CASSANDRA_4";
const BOTH_FORMATS: &str = "UPGRADING";
const NEW_FORMATS: &str = "NONE";

pub fn check_spec(topology: &Topology<Cassandra>) -> Vec<Refusal> {
    let version = topology.spec.shared.version;
    if let Some(unsupported) = topology.check_version("Cassandra", &RELEASE_LINES) {
        vec![unsupported]
    } else if version.major < 5 && topology.spec.own.finalized_version.is_some() {
        vec![Refusal::new(
            "spec.version",
            "must be 5.0.x while finalizedVersion is \"5.0\", from which there is no way back",
        )]
    } else {
        Vec::new()
    }
}

pub fn check_change(cluster: &Cluster<Cassandra>, wanted: &Topology<Cassandra>) -> Vec<Refusal> {
    let has_new_formats =
        cluster.roster.notes.contains_key(STAGE_NOTE) || founded_on(cluster).is_some_and(|major| major >= 5);
    let message = "the data is in 5.0's formats, which 4.1 cannot read; revert this";
    (has_new_formats && wanted.spec.shared.version.major < 5)
        .then(|| Refusal::new("spec.version", message))
        .into_iter()
        .collect()
}

fn founded_on(cluster: &Cluster<Cassandra>) -> Option<u32> {
    let noted = cluster.roster.notes.get(FORMAT_NOTE).and_then(|major| major.parse().ok());
    noted.or_else(|| Some(cluster.permitted().next()?.revision.version.major))
}

pub fn note_format(cluster: &Cluster<Cassandra>) -> Option<Chore<Command>> {
    Some(Chore::Remember { key: FORMAT_NOTE.to_owned(), value: founded_on(cluster)?.to_string() })
}

/// Each mode may meet only the next, so a stage ends on every member before another begins. Once begun, it goes on.
pub fn next_stage(cluster: &Cluster<Cassandra>) -> Option<Chore<Command>> {
    let asked = cluster.topology.spec.own.finalized_version.is_some() && founded_on(cluster) == Some(4);
    let next = match cluster.roster.notes.get(STAGE_NOTE).map(String::as_str) {
        None if asked => BOTH_FORMATS,
        Some(BOTH_FORMATS) => NEW_FORMATS,
        _ => return None,
    };
    let all_on_five = cluster.permitted().all(|member| member.view.version.is_some_and(|version| version.major >= 5));
    let ready = all_on_five && cluster.is_up_to_date() && cluster.permitted().all(|member| member.is_healthy());
    ready.then(|| Chore::Remember { key: STAGE_NOTE.to_owned(), value: next.to_owned() })
}

/// `storage_compatibility_mode`, which 4.1 does not know.
pub fn compatibility_mode<'a>(start: &Start<'a>) -> Option<&'a str> {
    let founded_on_four = start.roster.notes.get(FORMAT_NOTE).is_some_and(|major| major == "4");
    let unstaged = if founded_on_four { OLD_FORMATS } else { NEW_FORMATS };
    (start.settings.version.major >= 5).then(|| start.settings.stage.as_deref().unwrap_or(unstaged))
}
