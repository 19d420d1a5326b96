//! 4.1 to 5.0. The servers keep 4.1's formats, and so the way back, until the user finalizes the upgrade.

use rackwright_core::api::Refusal;
use rackwright_core::engine::{Advisory, Chore, Start};
use rackwright_core::stored::{Note, NoteChange, STAGE_NOTE};
use rackwright_core::view::{Cluster, Topology};

use crate::{Cassandra, Command};

const RELEASE_LINES: [(u32, u32); 2] = [(4, 1), (5, 0)];

/// The major version that the cluster was founded on.
const FOUNDED_ON: Note<u32> = Note::new("foundedOn");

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
        STAGE_NOTE.text(&cluster.roster.notes).is_some() || founded_on(cluster).is_some_and(|major| major >= 5);
    let message = "the data is in 5.0's formats, which 4.1 cannot read; revert this";
    (has_new_formats && wanted.spec.shared.version.major < 5)
        .then(|| Refusal::new("spec.version", message))
        .into_iter()
        .collect()
}

fn founded_on(cluster: &Cluster<Cassandra>) -> Option<u32> {
    let noted = FOUNDED_ON.get(&cluster.roster.notes);
    noted.or_else(|| Some(cluster.permitted().next()?.revision.version.major))
}

pub fn with_formats_of(major: u32) -> NoteChange {
    FOUNDED_ON.set(&major)
}

pub fn note_format(cluster: &Cluster<Cassandra>) -> Option<NoteChange> {
    Some(FOUNDED_ON.set(&founded_on(cluster)?))
}

/// Each mode may meet only the next, so a stage ends on every member before another begins. Once begun, it goes on.
pub fn next_stage(cluster: &Cluster<Cassandra>) -> Option<Chore<Command>> {
    let asked = cluster.topology.spec.own.finalized_version.is_some() && founded_on(cluster) == Some(4);
    let next = match STAGE_NOTE.text(&cluster.roster.notes) {
        None if asked => BOTH_FORMATS,
        Some(BOTH_FORMATS) => NEW_FORMATS,
        _ => return None,
    };
    let all_on_five = cluster.permitted().all(|member| member.view.version.is_some_and(|version| version.major >= 5));
    let ready = all_on_five
        && (cluster.facts.all_run_five || !cluster.has_outsiders())
        && cluster.is_up_to_date()
        && cluster.permitted().all(|member| member.is_healthy());
    ready.then(|| Chore::Note(STAGE_NOTE.set(&next.to_owned())))
}

pub fn advisories(cluster: &Cluster<Cassandra>) -> Vec<Advisory> {
    if founded_on(cluster) != Some(4) {
        return Vec::new();
    }
    let (spec, stage) = (&cluster.topology.spec, STAGE_NOTE.text(&cluster.roster.notes));
    let is_asked = spec.own.finalized_version.is_some() || stage.is_some();
    let is_on_five = spec.shared.version.major >= 5 && !cluster.mixed_versions;
    let awaits = is_on_five && !is_asked && cluster.permitted().all(|member| member.revision.version.major >= 5);
    let unfinalized = "5.0 keeps 4.1's formats, and so the way back, and lacks some features until spec.finalizedVersion \
                       is \"5.0\"";
    let finalizing = "finalizing is for good: 4.1 cannot read the data afterwards";
    vec![
        Advisory { kind: "UpgradeNotFinalized", warning: awaits.then(|| unfinalized.to_owned()) },
        Advisory {
            kind: "UpgradeFinalizing",
            warning: (is_asked && stage != Some(NEW_FORMATS)).then(|| finalizing.to_owned()),
        },
    ]
}

/// `storage_compatibility_mode`, which 4.1 does not know.
pub fn compatibility_mode<'a>(start: &Start<'a>) -> Option<&'a str> {
    let founded_on_four = FOUNDED_ON.get(&start.roster.notes) == Some(4);
    let unstaged = if founded_on_four { OLD_FORMATS } else { NEW_FORMATS };
    (start.settings.version.major >= 5).then(|| start.settings.stage.as_deref().unwrap_or(unstaged))
}
