//! The conditions.

use super::basis::Basis;
use super::{racks, warnings};
use crate::api::checks::{
    BACKUP_DONE, MAINTENANCE_WINDOW, MIN_READY_SECONDS, RESTORE_FITS, RESTORE_INTACT, ROLLOUT_LIMIT, STORE_USABLE,
};
use crate::api::status::{ClusterStatus, Condition, ConditionStatus, Phase};
use crate::engine::contract::Engine;
use crate::plan::decide::Standstill;
use crate::plan::{agenda, checks, moves, volumes};
use crate::stored::life::MemberState;
use crate::stored::outside::MoveStage;
use crate::stored::slot::SlotAction;
use crate::view::cluster::Cluster;
use crate::view::member::Member;

const READY: &str = "Ready";
const AVAILABLE: &str = "Available";
pub(super) const ACCEPTED: &str = "Accepted";
const PROGRESSING: &str = "Progressing";
const PODS_READY: &str = "PodsReady";
const UPGRADING: &str = "Upgrading";
pub(super) const ERROR: &str = "Error";
const PAUSED: &str = "Paused";

pub(super) const REFUSED: &str = "SpecRefused";
const WRONG_VERSION: &str = "WrongVersion";

/// One failure is routine: removing a leader drops the very connection that asked for it.
const ATTEMPTS_BEFORE_ERROR: u32 = 3;
/// Enough to fix a manifest by, and small enough for a condition.
const REFUSALS_SHOWN: usize = 8;

struct Finding {
    kind: &'static str,
    holds: Option<bool>,
    reason: &'static str,
    message: String,
    warns: bool,
}

fn finding(kind: &'static str, holds: bool, reason: &'static str, message: impl Into<String>) -> Finding {
    Finding { kind, holds: Some(holds), reason, message: message.into(), warns: false }
}

fn unknown(kind: &'static str, reason: &'static str) -> Finding {
    Finding { holds: None, ..finding(kind, false, reason, "") }
}

pub(super) struct Conditions(Vec<Finding>);

impl Conditions {
    pub fn of<E: Engine>(cluster: &Cluster<E>, basis: &Basis, status: &ClusterStatus) -> Self {
        let error = failed_write(basis).or_else(|| stalled_rollout(cluster, basis)).or_else(|| stalled_restore(basis));
        let mut findings = vec![
            ready(cluster, basis),
            available(cluster),
            accepted(basis),
            progressing(cluster, status, error.is_some()),
            pods_ready(status),
            upgrading(cluster, status),
            error.unwrap_or_else(no_error),
            paused(cluster.controls.paused),
        ];
        findings.extend(warnings::all(cluster).map(|advisory| match advisory.warning {
            Some(message) => Finding { warns: true, ..finding(advisory.kind, true, advisory.kind, message) },
            None => finding(advisory.kind, false, "AsExpected", ""),
        }));
        Self(findings)
    }

    pub fn at_standstill(basis: &Basis, why: Standstill, is_paused: bool) -> Self {
        let restoring = (why == Standstill::NoRecord).then(|| "the record is being restored".to_owned());
        let message = basis.wait.map(|wait| wait.message.clone()).or(restoring).unwrap_or_default();
        let (reason, accepted, error) = match why {
            Standstill::NeverAccepted => (REFUSED, accepted(basis), no_error()),
            Standstill::NoRecord => (
                "RecordUnusable",
                unknown(ACCEPTED, "RecordUnusable"),
                finding(ERROR, true, "RecordUnusable", &message),
            ),
            Standstill::Deleting => {
                ("Deleting", unknown(ACCEPTED, "Deleting"), failed_write(basis).unwrap_or_else(no_error))
            }
        };
        let unseen = |kind| {
            if why == Standstill::NeverAccepted { finding(kind, false, reason, "") } else { unknown(kind, reason) }
        };
        Self(vec![
            finding(READY, false, reason, &message),
            unseen(AVAILABLE),
            accepted,
            finding(PROGRESSING, why == Standstill::Deleting, reason, ""),
            unseen(PODS_READY),
            unseen(UPGRADING),
            error,
            paused(is_paused),
        ])
    }

    /// The conditions that warn of something now.
    pub fn warning_kinds(&self) -> Vec<&'static str> {
        self.0.iter().filter(|finding| finding.warns).map(|finding| finding.kind).collect()
    }

    /// Each finding replaces the condition of its type. The other types stay.
    pub fn stamped(self, basis: &Basis) -> Vec<Condition> {
        let mut conditions = basis.previous.conditions.clone();
        for Finding { kind, holds, reason, message, .. } in self.0 {
            let status = match holds {
                Some(true) => ConditionStatus::True,
                Some(false) => ConditionStatus::False,
                None => ConditionStatus::Unknown,
            };
            let same_status = basis.previous.condition(kind).filter(|before| before.status == status);
            let unchanged = same_status.filter(|before| before.reason == reason && before.message == message);
            let condition = Condition {
                kind: kind.to_owned(),
                status,
                reason: reason.to_owned(),
                observed_generation: basis.snapshot.resource.generation,
                last_transition_time: same_status.map_or(basis.now, |before| before.last_transition_time),
                last_update_time: unchanged.map_or(basis.now, |before| before.last_update_time),
                message,
            };
            match conditions.iter_mut().find(|before| before.kind == kind) {
                Some(before) => *before = condition,
                None => conditions.push(condition),
            }
        }
        conditions
    }
}

fn ready<E: Engine>(cluster: &Cluster<E>, basis: &Basis) -> Finding {
    let not_ready = |reason, message: &str| finding(READY, false, reason, message);
    // Upkeep on a cluster that was ready at this generation, such as after an operator upgrade, is no news.
    let was_ready = basis.snapshot.resource.is_ready();
    if !basis.refusals.is_empty() {
        not_ready(REFUSED, "the accepted spec is running, not this one")
    } else if cluster.controls.stopped || cluster.record.stopped {
        not_ready("Stopped", "")
    } else if !racks::is_at_spec(cluster) || (basis.step_pending && !was_ready) {
        not_ready("Progressing", "the cluster is not at its spec yet")
    } else if let Some(trouble) = cluster.permitted().find_map(Member::trouble) {
        not_ready("MemberUnhealthy", &trouble.message)
    } else if let Some(wait) = cluster.permitted().find_map(checks::wrong_version) {
        not_ready(WRONG_VERSION, &wait.message)
    } else if let Some(wait) = basis.wait {
        not_ready("Waiting", &wait.message)
    } else {
        finding(READY, true, "AtSpec", "")
    }
}

fn available<E: Engine>(cluster: &Cluster<E>) -> Finding {
    // Clients come through a Service, which needs a ready pod.
    match cluster.observation.serving {
        _ if cluster.is_restoring() => finding(AVAILABLE, false, "Restoring", ""),
        _ if !cluster.members.iter().any(Member::is_ready) => finding(AVAILABLE, false, "NoMemberReady", ""),
        Some(true) => finding(AVAILABLE, true, "Serving", ""),
        Some(false) => finding(AVAILABLE, false, "NotServing", ""),
        None => unknown(AVAILABLE, "NotObserved"),
    }
}

fn accepted(basis: &Basis) -> Finding {
    let shown: Vec<String> = basis.refusals.iter().take(REFUSALS_SHOWN).map(ToString::to_string).collect();
    match shown.is_empty() {
        true => finding(ACCEPTED, true, "SpecAccepted", ""),
        false => finding(ACCEPTED, false, REFUSED, shown.join("\n")),
    }
}

fn progressing<E: Engine>(cluster: &Cluster<E>, status: &ClusterStatus, has_error: bool) -> Finding {
    let doing = match agenda::current(cluster) {
        _ if cluster.controls.paused => return finding(PROGRESSING, false, "Paused", ""),
        _ if status.phase == Phase::Stopped => return finding(PROGRESSING, false, "Stopped", ""),
        _ if cluster.controls.stopped => "stopping".to_owned(),
        _ if racks::is_at_spec(cluster) => {
            let is_wrong = cluster.permitted().any(|member| checks::wrong_version(member).is_some());
            return finding(PROGRESSING, false, if is_wrong { WRONG_VERSION } else { "AtSpec" }, "");
        }
        _ if has_error => return finding(PROGRESSING, false, "Stalled", ""),
        _ if cluster.is_restoring() => "restoring the backup".to_owned(),
        _ if cluster.is_called_off() => "calling the move off".to_owned(),
        _ if cluster.move_stage() == Some(MoveStage::Scouting) => "looking at the cluster to join".to_owned(),
        _ if !cluster.has_formed() => "founding the cluster".to_owned(),
        Some((SlotAction::Join, member)) => format!("adding {}", member.name),
        Some((SlotAction::Remove, member)) => format!("removing {}", member.name),
        Some((SlotAction::Restart, member)) => match &cluster.record.slot {
            None => format!("{} restarts next", member.name),
            Some(slot) => format!("restarting {}", Vec::from_iter(slot.members()).join(", ")),
        },
        Some((SlotAction::Replace, member)) => format!("replacing {}", member.name),
        None if volumes::turn(cluster).is_some() => "growing the volumes".to_owned(),
        None if moves::turn(cluster).is_some() || moves::is_under_way(cluster) => {
            "moving the members to new volumes".to_owned()
        }
        None => "finishing".to_owned(),
    };
    finding(PROGRESSING, true, "Progressing", doing)
}

fn pods_ready(status: &ClusterStatus) -> Finding {
    match status.members.unready.len() {
        0 => finding(PODS_READY, true, "AllReady", ""),
        unready => {
            finding(PODS_READY, false, "PodsUnready", format!("{unready} of {} pods are not ready", status.replicas))
        }
    }
}

fn upgrading<E: Engine>(cluster: &Cluster<E>, status: &ClusterStatus) -> Finding {
    let Some(target) = &status.target_version else { return finding(UPGRADING, false, "NoVersionChange", "") };
    let version = cluster.topology.spec.shared.version;
    // A member that does not answer for a moment, as in an election, is not counted out again.
    let returning = |member: &Member| member.view.version.is_none() && !member.is_ready();
    let updated = cluster.permitted().filter(|member| member.revision.version == version && !returning(member)).count();
    finding(
        UPGRADING,
        true,
        "VersionChange",
        format!("{updated} of {} members run {target}", cluster.permitted().count()),
    )
}

fn failed_write(basis: &Basis) -> Option<Finding> {
    // With a step pending, the rules after it were not asked whether they still want their writes.
    let mut wanted =
        basis.snapshot.failures.iter().filter(|(key, _)| basis.step_pending || basis.failing.contains(key));
    let (key, failure) = wanted.find(|(_, failure)| failure.attempts >= ATTEMPTS_BEFORE_ERROR)?;
    Some(finding(ERROR, true, "WriteFailed", format!("cannot {key}: {}", failure.message)))
}

fn stalled_rollout<E: Engine>(cluster: &Cluster<E>, basis: &Basis) -> Option<Finding> {
    let rolling = matches!(agenda::current(cluster), Some((SlotAction::Restart, _)));
    let stopped = cluster.controls.stopped || cluster.members.iter().all(|member| member.state == MemberState::Planned);
    // What the user asked the rollout to wait for is no failure.
    let wait = basis
        .wait
        .filter(|wait| ![ROLLOUT_LIMIT, MAINTENANCE_WINDOW, MIN_READY_SECONDS, BACKUP_DONE].contains(&wait.check))?;
    let stalled = rolling && !stopped && !cluster.controls.paused && cluster.is_stalled();
    let message = format!("no progress for {} seconds: {}", cluster.deadline_seconds(), wait.message);
    stalled.then(|| finding(ERROR, true, "UpgradeFailed", message))
}

fn stalled_restore(basis: &Basis) -> Option<Finding> {
    let wait = basis.wait.filter(|wait| [STORE_USABLE, RESTORE_FITS, RESTORE_INTACT].contains(&wait.check))?;
    Some(finding(ERROR, true, "RestoreFailing", &wait.message))
}

fn no_error() -> Finding {
    finding(ERROR, false, "NoError", "")
}

fn paused(paused: bool) -> Finding {
    finding(PAUSED, paused, if paused { "Paused" } else { "NotPaused" }, "")
}
