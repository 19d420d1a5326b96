//! Status as a person reads it.

use anstyle::Style;
use jiff::Timestamp;
use rackwright_core::api::{ActionState, RepairStatus, ShutdownStatus};
use rackwright_core::internal::{
    BackupSummary, ClusterStatus, ConditionStatus, LastAction, MemberPhase, MemberStatus, OutsiderState, Phase,
    UpgradeStatus,
};

use super::clusters::Cluster;
use super::operation::Operation;
use crate::terminal::{BAD, BOLD, BUSY, GOOD, PLAIN, age, labelled, paint, printable, table};

/// Any other condition warns of something while it is true.
const SHARED_CONDITIONS: [&str; 8] =
    ["Ready", "Available", "Accepted", "Progressing", "PodsReady", "Upgrading", "Error", "Paused"];

pub fn one(cluster: &Cluster, operations: &[Operation], now: Timestamp) -> String {
    let title = format!("{} {}/{}", cluster.kind.name, cluster.names.namespace, cluster.names.cluster);
    let mut text = format!("{}\n", paint(BOLD, &title));
    let Some(status) = &cluster.status else {
        return text + &labelled(BAD, "State", "the operator has not reported; is it running, for this namespace?");
    };
    let (style, word) = verdict(cluster);
    let version = version(status).map(|version| format!(", version {version}")).unwrap_or_default();
    let ready = if status.groups.is_empty() { String::new() } else { format!(": {} ready", status.ready_of_desired) };
    text += &labelled(style, "State", &format!("{word}{ready}{version}"));
    text += &activity(cluster, status, now);
    for operation in operations {
        text += &labelled(BUSY, "Operation", &operation.summary());
    }
    text += &status.repair.as_ref().map(|status| repair(status, now)).unwrap_or_default();
    text += &status.backup.as_ref().map(|summary| backups(summary, now)).unwrap_or_default();
    text += &outsiders(status);
    text += &trouble(status, now);
    if !status.groups.is_empty() {
        text += &format!("\n{}", members(status));
    }
    text
}

/// The one word that matters most.
fn verdict(cluster: &Cluster) -> (Style, &'static str) {
    let Some(status) = &cluster.status else { return (BAD, "Unreported") };
    let available = status.condition("Available").map(|condition| condition.status);
    let serves_by_now = matches!(status.phase, Phase::Running | Phase::Degraded) && status.is("Accepted");
    match available {
        _ if cluster.object.metadata.deletion_timestamp.is_some() => (BUSY, "Deleting"),
        _ if status.phase == Phase::Stopped => (PLAIN, "Stopped"),
        Some(ConditionStatus::False) if serves_by_now || status.phase == Phase::Degraded => (BAD, "Not serving"),
        _ if status.is("Error") => (BAD, "Stuck"),
        _ if refusal(status).is_some() => (BAD, "Refused"),
        _ if status.phase == Phase::Degraded => (BAD, "Degraded"),
        _ if cluster.is_paused() => (BUSY, "Paused"),
        _ if status.phase == Phase::Initializing => (BUSY, "Initializing"),
        _ if status.is("Ready") && cluster.is_observed() => (GOOD, "Ready"),
        _ => (BUSY, "Changing"),
    }
}

fn version(status: &ClusterStatus) -> Option<String> {
    let versions: Vec<&str> = status.current_version.iter().chain(&status.target_version).map(String::as_str).collect();
    (!versions.is_empty()).then(|| versions.join(" -> "))
}

pub fn refusal(status: &ClusterStatus) -> Option<&str> {
    let refused = status.condition("Accepted").filter(|condition| condition.status == ConditionStatus::False);
    refused.map(|condition| condition.message.as_str())
}

/// A refused spec stands in the cluster's action, where the racks still have their own.
pub fn open_action(status: &ClusterStatus) -> Option<&LastAction> {
    let of_racks = status.groups.iter().flat_map(|group| &group.racks).filter_map(|rack| rack.last_action.as_ref());
    let own = status.last_action.iter().filter(|_| refusal(status).is_none());
    own.chain(of_racks).find(|action| action.state != ActionState::Done)
}

fn activity(cluster: &Cluster, status: &ClusterStatus, now: Timestamp) -> String {
    let mut text = String::new();
    if !cluster.is_observed() {
        text += &labelled(BUSY, "Note", "the operator has not seen the last edit; if that lasts, see whether it runs");
    }
    if cluster.is_paused() {
        let resume =
            format!("the operator changes nothing until `kubectl rackwright resume {}`", cluster.names.cluster);
        text += &labelled(BUSY, "Paused", &resume);
    }
    if let Some(action) = open_action(status) {
        let since = action.start_time.map(|start| format!(", for {}", age(start, now))).unwrap_or_default();
        let step = status.condition("Progressing").filter(|condition| !condition.message.is_empty());
        let step = step.map(|condition| format!(": {}", condition.message)).unwrap_or_default();
        text += &labelled(BOLD, "Doing", &format!("{}{since}{step}", action.name));
    } else if let Some((name, end)) = status.last_action.as_ref().and_then(|last| Some((&last.name, last.end_time?))) {
        text += &labelled(BOLD, "Last", &format!("{name}, done {} ago", age(end, now)));
    }
    text
}

fn outsiders(status: &ClusterStatus) -> String {
    let absent = status.outsiders.iter().filter(|outsider| outsider.state != OutsiderState::Up);
    match (status.outsiders.len(), Vec::from_iter(absent.map(|outsider| outsider.address.as_str())).join(", ")) {
        (0, _) => String::new(),
        (all, absent) if absent.is_empty() => labelled(BOLD, "Outsiders", &format!("{all}, all up")),
        (all, absent) => labelled(BAD, "Outsiders", &format!("{all}, of which these are not seen up: {absent}")),
    }
}

fn repair(status: &RepairStatus, now: Timestamp) -> String {
    let oldest = status.oldest_range_time.map(|time| format!("the oldest range has waited {}", age(time, now)));
    let running = status.keyspaces.iter().filter_map(|it| Some(format!("{} is {}% done", it.name, it.percent_done?)));
    let summary = Vec::from_iter(oldest.into_iter().chain(running)).join("; ");
    let failures = status.keyspaces.iter().filter_map(|it| Some(format!("{}, {}", it.name, it.failure.as_ref()?)));
    let summary = (!summary.is_empty()).then(|| labelled(BOLD, "Repair", &summary));
    summary.into_iter().chain(failures.map(|failure| labelled(BAD, "Repair", &failure))).collect()
}

fn backups(summary: &BackupSummary, now: Timestamp) -> String {
    let last = summary.last_id.as_ref().zip(summary.last_success_time);
    let last = last.map_or("none yet".to_owned(), |(id, time)| format!("the last is {id}, {} old", age(time, now)));
    let next = summary.next_time.map(|time| format!("; the next is in {}", age(now, time)));
    labelled(BOLD, "Backup", &(last + &next.unwrap_or_default()))
}

fn trouble(status: &ClusterStatus, now: Timestamp) -> String {
    let mut text = String::new();
    let error = status.condition("Error").filter(|_| status.is("Error"));
    if let Some(error) = error {
        // It often ends with what the operator waits for, which has lines of its own.
        let repeated = status.waiting.as_ref().and_then(|waiting| error.message.strip_suffix(&waiting.message));
        let message = format!("{}: {}", error.reason, repeated.unwrap_or(&error.message));
        text += &labelled(BAD, "Error", message.trim_end_matches([':', ' ']));
    }
    if let Some(refusal) = refusal(status) {
        text += &labelled(BAD, "Refused", refusal);
    }
    if let Some(waiting) = &status.waiting {
        if waiting.check != "spec-accepted" {
            let message = format!("{}, for {}\n{}", waiting.check, age(waiting.since, now), waiting.message);
            text += &labelled(BUSY, "Waiting", &message);
        }
        text.extend(waiting.advice.as_ref().map(|advice| labelled(BOLD, "Try", advice)));
    }
    for condition in &status.conditions {
        if condition.status == ConditionStatus::True && !SHARED_CONDITIONS.contains(&condition.kind.as_str()) {
            text += &labelled(BUSY, "Warning", &format!("{}: {}", condition.kind, condition.message));
        }
    }
    text
}

fn members(status: &ClusterStatus) -> String {
    let mut rows = vec![header(&["MEMBER", "ROLE", "VERSION", "STATE"])];
    for group in &status.groups {
        rows.push(vec![paint(BOLD, &group.name)]);
        for (at, rack) in group.racks.iter().enumerate() {
            let (branch, trunk) = if at + 1 == group.racks.len() { ("└─", "  ") } else { ("├─", "│ ") };
            rows.push(vec![format!("{branch} rack {}", printable(&rack.name))]);
            for member in &rack.members {
                let known = |text: &Option<String>| printable(text.as_deref().unwrap_or("-"));
                let (style, state) = state(status, member);
                let name = format!("{trunk}   {}", printable(&member.name));
                rows.push(vec![name, known(&member.role), known(&member.version), paint(style, state)]);
            }
        }
    }
    table(&rows)
}

fn state(status: &ClusterStatus, member: &MemberStatus) -> (Style, &'static str) {
    let (name, progress) = (&member.name, &status.in_progress);
    let restart = progress.upgrade.iter().flat_map(|report| &report.nodes).find(|node| node.name == *name);
    let departure = progress.downscale.iter().flat_map(|down| &down.report.nodes).find(|node| node.name == *name);
    match (member.state, restart.map(|node| node.status), departure.map(|node| node.shutdown_status)) {
        _ if status.phase == Phase::Stopped => (PLAIN, "stopped"),
        (_, _, Some(ShutdownStatus::Stalled)) => (BAD, "leaving, stalled"),
        (MemberPhase::Pending, ..) => (BUSY, "to join"),
        (MemberPhase::Joining, ..) => (BUSY, "joining"),
        (MemberPhase::Replacing, ..) => (BUSY, "refilling"),
        (MemberPhase::Left, ..) => (PLAIN, "left"),
        (MemberPhase::Leaving, ..) | (_, _, Some(ShutdownStatus::InProgress)) => (BUSY, "leaving"),
        (_, Some(UpgradeStatus::Deleted), _) if status.phase != Phase::Degraded => (BUSY, "restarting"),
        _ if !status.members.ready.contains(name) => (BAD, "not ready"),
        (_, _, Some(_)) => (BUSY, "ready, to leave"),
        (_, Some(UpgradeStatus::Pending), _) => (BUSY, "ready, to restart"),
        _ => (GOOD, "ready"),
    }
}

fn header(titles: &[&str]) -> Vec<String> {
    titles.iter().map(|title| paint(BOLD, title)).collect()
}

/// `namespace` is the one that was listed, or `None` for all.
pub fn list(clusters: &[Cluster], namespace: Option<&str>, now: Timestamp) -> String {
    match namespace {
        Some(namespace) if clusters.is_empty() => {
            return format!("There are no clusters in the namespace {namespace}; -A looks in all.\n");
        }
        None if clusters.is_empty() => return "There are no clusters.\n".to_owned(),
        _ => {}
    }
    let mut rows = vec![header(&["NAMESPACE", "NAME", "READY", "VERSION", "STATE", "WAITING FOR"])];
    for cluster in clusters {
        let (status, (style, word)) = (cluster.status.clone().unwrap_or_default(), verdict(cluster));
        let waiting = status.waiting.as_ref().map(|waiting| format!("{} ({})", waiting.check, age(waiting.since, now)));
        let or_dash = |text: Option<String>| printable(&text.filter(|text| !text.is_empty()).unwrap_or("-".to_owned()));
        rows.push(vec![
            cluster.names.namespace.clone(),
            cluster.short_name(),
            or_dash(Some(status.ready_of_desired)),
            or_dash(status.current_version),
            paint(style, word),
            or_dash(waiting),
        ]);
    }
    if namespace.is_some() {
        rows.iter_mut().for_each(|row| drop(row.remove(0)));
    }
    table(&rows)
}
