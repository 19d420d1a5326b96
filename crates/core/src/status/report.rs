//! A cluster's status and events, put together.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::basis::{self, Basis};
use super::conditions::{ACCEPTED, Conditions, ERROR, REFUSED};
use super::{actions, backups, progress, racks};
use crate::api::checks::{MAINTENANCE_WINDOW, SPEC_ACCEPTED};
use crate::api::join::{OutsiderState, OutsiderStatus};
use crate::api::status::{ClusterStatus, JobStatus, MemberNames, Phase, Waiting};
use crate::api::version::Version;
use crate::engine::contract::Engine;
use crate::plan::decide::{Decided, Standstill};
use crate::plan::step::Event;
use crate::render;
use crate::stored::job::{JobId, JobRecord};
use crate::stored::life::MemberState;
use crate::stored::outside::Outsider;
use crate::stored::secrets::SecretData;
use crate::support::json;
use crate::view::cluster::Cluster;
use crate::view::due;
use crate::view::member::Member;
use crate::view::observation::Liveness;
use crate::view::snapshot::Snapshot;
use crate::view::verdict::Wait;

/// A healthy step waits too, and needs no advice.
const ADVICE_AFTER: SignedDuration = SignedDuration::from_mins(2);

/// The status, and what has changed for the worse since the last.
pub(crate) fn of<E: Engine>(snapshot: &Snapshot, decided: &Decided<E>) -> (ClusterStatus, Vec<Event>) {
    let (Decided { cluster, decision, refusals }, blank) = (decided, ClusterStatus::default());
    let basis = Basis {
        snapshot,
        previous: snapshot.resource.status.as_deref().unwrap_or(&blank),
        refusals,
        wait: decision.wait.as_ref(),
        failing: &decision.failing,
        step_pending: decision.step.is_some() || decision.is_withheld,
        now: basis::whole_seconds(snapshot.now),
    };
    let (mut status, conditions) = match *cluster {
        Ok(cluster) => status(cluster, &basis),
        Err(why) => last_status(&basis, why),
    };
    let warning_kinds = conditions.warning_kinds();
    status.observed_generation = snapshot.resource.generation;
    status.conditions = conditions.stamped(&basis);
    status.waiting = waiting(&basis, status.is(ERROR), cluster.ok().and_then(|cluster| cluster.window_opens_at));
    let events = events(basis.previous, &status, &warning_kinds);
    (status, events)
}

/// Keeps the last report, which cannot be computed now, under new conditions.
fn last_status(basis: &Basis, why: Standstill) -> (ClusterStatus, Conditions) {
    let conditions = Conditions::at_standstill(basis, why, basis.snapshot.resource.controls().paused);
    let last_action = actions::correction(basis).or(basis.previous.last_action.clone());
    let mut status = ClusterStatus { last_action, ..basis.previous.clone() };
    if why == Standstill::NoRecord && status.replicas > 0 {
        count_ready_pods(&mut status, basis.snapshot);
    }
    (status, conditions)
}

/// Without the record nobody looks after the members, however well they are.
fn count_ready_pods(status: &mut ClusterStatus, snapshot: &Snapshot) {
    let is_ready =
        |name: &String| snapshot.objects.pods.get(name).is_some_and(|pod| pod.ready && !pod.meta.terminating);
    let mut names = [status.members.ready.as_slice(), &status.members.unready].concat();
    names.sort();
    let (ready, unready): (Vec<String>, Vec<String>) = names.into_iter().partition(is_ready);
    (status.phase, status.ready_replicas) = (Phase::Degraded, ready.len() as u32);
    status.ready_of_desired = format!("{}/{}", ready.len(), status.replicas);
    status.members = MemberNames { ready, unready };
}

fn status<E: Engine>(cluster: &Cluster<E>, basis: &Basis) -> (ClusterStatus, Conditions) {
    let members = member_names(cluster);
    let groups = racks::groups(cluster, basis);
    let current_version = current_version(cluster).map(String::from).or(basis.previous.current_version.clone());
    let target = cluster.topology.spec.shared.version;
    let upgrading = is_upgrading(cluster, target);
    let services = &cluster.snapshot.objects.services;
    // A time that is not stored yet moves with the clock, and each pass would write status again.
    let stored = cluster.snapshot.objects.record(cluster.names);
    let status = ClusterStatus {
        phase: racks::cluster_phase(cluster),
        replicas: (members.ready.len() + members.unready.len()) as u32,
        ready_replicas: members.ready.len() as u32,
        ready_of_desired: format!("{}/{}", members.ready.len(), cluster.topology.members()),
        members,
        current_version,
        target_version: upgrading.then(|| target.to_string()),
        internal_client_endpoint: render::client_address(cluster).map(|(host, port)| format!("{host}:{port}")),
        external_client_endpoint: (cluster.topology.spec.shared.services.iter())
            .find_map(|extra| services.get(&extra.name)?.external_endpoint.clone()),
        certificates_expire_at: cluster.secrets().and_then(SecretData::first_expiry),
        last_action: actions::correction(basis).or_else(|| actions::rolled_up(&groups, basis)),
        groups,
        outsiders: cluster.outsiders().map(outsider).collect(),
        in_progress: progress::reports(cluster, basis),
        jobs: stored.into_iter().flat_map(|record| &record.jobs).map(job).collect(),
        repair: E::REPORTS.repair(cluster),
        backup: backups::summary(cluster),
        restored_from: cluster.record.restored_from.clone(),
        own: match json::without_nulls(json::value(&E::REPORTS.status(cluster))) {
            Value::Object(fields) => fields,
            _ => serde_json::Map::new(),
        },
        ..ClusterStatus::default()
    };
    let conditions = Conditions::of(cluster, basis, &status);
    (status, conditions)
}

fn outsider((outsider, liveness): (&Outsider, Liveness)) -> OutsiderStatus {
    let state = match liveness {
        Liveness::Up => OutsiderState::Up,
        Liveness::Down => OutsiderState::Down,
        Liveness::CatchingUp | Liveness::Unknown => OutsiderState::Unknown,
    };
    OutsiderStatus {
        name: outsider.name.clone(),
        address: outsider.address.to_string(),
        group: outsider.group.clone(),
        state,
    }
}

fn job((id, job): (&JobId, &JobRecord)) -> JobStatus {
    JobStatus {
        id: id.0.into(),
        member: job.member.clone(),
        description: job.description.clone(),
        start_time: basis::whole_seconds(job.requested_at),
        last_progress_time: basis::whole_seconds(job.progress_at),
        stopping: job.stop.as_ref().map(|stop| stop.reason.explanation().to_owned()),
    }
}

fn member_names<E: Engine>(cluster: &Cluster<E>) -> MemberNames {
    let mut names = MemberNames { ready: Vec::new(), unready: due::unplanned(cluster).collect() };
    for member in cluster.members.iter().filter(|member| member.state != MemberState::Left) {
        if member.is_ready() { &mut names.ready } else { &mut names.unready }.push(member.name.to_owned());
    }
    names.ready.sort();
    names.unready.sort();
    names
}

/// The version that every member says it runs.
fn current_version<E: Engine>(cluster: &Cluster<E>) -> Option<Version> {
    let mut versions = cluster.members.iter().filter(|member| member.is_joined()).map(|member| member.view.version);
    let first = versions.next()??;
    versions.all(|version| version == Some(first)).then_some(first)
}

fn is_upgrading<E: Engine>(cluster: &Cluster<E>, target: Version) -> bool {
    let slot = cluster.record.slot.as_ref().filter(|slot| slot.cause.as_deref() == Some("UpdateVersion"));
    let current = cluster.snapshot.resource.status.as_ref().and_then(|status| status.current_version.as_ref());
    let last_is_returning = slot.is_some() && current.is_some_and(|current| *current != target.to_string());
    last_is_returning || cluster.permitted().any(|member: &Member| member.revision.version != target)
}

fn waiting(basis: &Basis, has_error: bool, window_opens_at: Option<Timestamp>) -> Option<Waiting> {
    let refused = basis.refusals.first().map(|refusal| Wait::new(SPEC_ACCEPTED, refusal.to_string()));
    let wait = basis.wait.cloned().or(refused)?;
    let same = |before: &&Waiting| before.check == wait.check.name && before.member == wait.member;
    let since = basis.previous.waiting.as_ref().filter(same).map_or(basis.now, |before| before.since);
    Some(Waiting {
        check: wait.check.name.to_owned(),
        member: wait.member,
        message: wait.message,
        advice: (has_error || basis.now.duration_since(since) >= ADVICE_AFTER).then(|| wait.check.advice()),
        until: window_opens_at.filter(|_| wait.check == MAINTENANCE_WINDOW),
        since,
    })
}

fn events(previous: &ClusterStatus, status: &ClusterStatus, warning_kinds: &[&str]) -> Vec<Event> {
    let news = status.conditions.iter().filter(|condition| {
        let before = previous.condition(&condition.kind);
        let flipped =
            before.is_none_or(|before| (before.status, &before.reason) != (condition.status, &condition.reason));
        let reworded = flipped || before.is_some_and(|before| before.message != condition.message);
        match condition.kind.as_str() {
            ACCEPTED => condition.reason == REFUSED && reworded,
            ERROR => status.is(ERROR) && flipped,
            kind => warning_kinds.contains(&kind) && reworded,
        }
    });
    news.map(|condition| Event {
        action: "Report",
        reason: condition.reason.clone(),
        message: condition.message.clone(),
        warning: true,
        member: None,
    })
    .collect()
}
