//! Status, derived from the present state. The last status lends it only its timestamps and what is now unknown.

mod actions;
mod conditions;
pub(crate) mod operations;
mod progress;
mod racks;

use jiff::Timestamp;
use serde_json::Value;

use self::conditions::{ACCEPTED, Conditions, ERROR};
use crate::api::{ClusterStatus, Controls, MemberNames, Waiting};
use crate::cluster::{Cluster, Member};
use crate::plan::{Decision, Plan, agenda};
use crate::roster::MemberState;
use crate::secrets::SecretData;
use crate::snapshot::Snapshot;
use crate::step::Event;
use crate::verdict::{Refusal, Wait};
use crate::version::Version;
use crate::{Engine, json, render};

/// Why there is no cluster to report on.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Standstill {
    NeverAccepted,
    NoRecord,
    Deleting,
}

/// What every part of the report starts from.
struct Outlook<'a> {
    snapshot: &'a Snapshot,
    previous: &'a ClusterStatus,
    refusals: &'a [Refusal],
    wait: Option<&'a Wait>,
    /// The keys of the wanted writes that have failed.
    failing: &'a [String],
    step_pending: bool,
    /// In whole seconds, as the API server stores times.
    now: Timestamp,
}

pub(crate) fn plan<E: Engine>(cluster: &Cluster<E>, mut decision: Decision<E>, refusals: Vec<Refusal>) -> Plan<E> {
    let step_pending = decision.step.is_some();
    if cluster.controls.paused {
        decision.wait = decision.step.take().map(|_| paused()).or(decision.wait);
    }
    finish(cluster.snapshot, Some(cluster), decision, refusals, step_pending, |outlook| status(cluster, outlook))
}

pub(crate) fn paused() -> Wait {
    Wait::new("not-paused", "the cluster is paused; unset spec.paused and the rackwright.io/paused annotation")
}

/// Keeps the last report, which cannot be computed now, under new conditions.
pub(crate) fn without_cluster<E: Engine>(
    snapshot: &Snapshot,
    decision: Decision<E>,
    refusals: Vec<Refusal>,
    why: Standstill,
) -> Plan<E> {
    let step_pending = decision.step.is_some();
    finish(snapshot, None, decision, refusals, step_pending, |outlook| {
        let conditions = Conditions::at_standstill(outlook, why, Controls::of(&snapshot.resource).paused);
        let last_action = actions::correction(outlook).or(outlook.previous.last_action.clone());
        (ClusterStatus { last_action, ..outlook.previous.clone() }, conditions)
    })
}

fn finish<E: Engine>(
    snapshot: &Snapshot,
    cluster: Option<&Cluster<E>>,
    decision: Decision<E>,
    refusals: Vec<Refusal>,
    step_pending: bool,
    body: impl FnOnce(&Outlook) -> (ClusterStatus, Conditions),
) -> Plan<E> {
    let blank = ClusterStatus::default();
    let previous = snapshot.resource.status.as_ref().unwrap_or(&blank);
    let now = Timestamp::from_second(snapshot.now.as_second()).expect("rounding keeps a time in range");
    let (wait, failing) = (decision.wait.as_ref(), &decision.failing);
    let outlook = Outlook { snapshot, previous, refusals: &refusals, wait, failing, step_pending, now };
    let (mut status, conditions) = body(&outlook);
    let warning_kinds = conditions.warning_kinds();
    status.observed_generation = snapshot.resource.generation;
    status.conditions = conditions.stamped(&outlook);
    status.waiting = waiting(&outlook);
    let events = events(previous, &status, &warning_kinds);
    let operations = operations::writes(snapshot, cluster, decision.operation_wait.as_ref().or(wait));
    Plan {
        step: decision.step,
        status,
        operations,
        operation_wait: decision.operation_wait,
        events,
        refusals,
        record_failing: cluster
            .is_some_and(|cluster| decision.failing.iter().any(|key| key.ends_with(&cluster.names.record()))),
        failing: decision.failing,
    }
}

fn status<E: Engine>(cluster: &Cluster<E>, outlook: &Outlook) -> (ClusterStatus, Conditions) {
    let members = member_names(cluster);
    let groups = racks::groups(cluster, outlook);
    let current_version = current_version(cluster).map(String::from).or(outlook.previous.current_version.clone());
    let target = cluster.topology.spec.shared.version;
    let upgrading = is_upgrading(cluster, target);
    let services = &cluster.snapshot.objects.services;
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
        last_action: actions::correction(outlook).or_else(|| actions::rolled_up(&groups, outlook)),
        groups,
        in_progress: progress::reports(cluster, outlook),
        own: match json::without_nulls(json::value(&E::status(cluster))) {
            Value::Object(fields) => fields,
            _ => serde_json::Map::new(),
        },
        ..ClusterStatus::default()
    };
    let conditions = Conditions::of(cluster, outlook, &status);
    (status, conditions)
}

fn member_names<E: Engine>(cluster: &Cluster<E>) -> MemberNames {
    let mut names = MemberNames { ready: Vec::new(), unready: agenda::unplanned(cluster).collect() };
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

fn waiting(outlook: &Outlook) -> Option<Waiting> {
    let refused = outlook.refusals.first().map(|refusal| Wait::new("spec-accepted", refusal.to_string()));
    let wait = outlook.wait.cloned().or(refused)?;
    let same = |before: &&Waiting| before.check == wait.check && before.member == wait.member;
    let since = outlook.previous.waiting.as_ref().filter(same).map_or(outlook.now, |before| before.since);
    Some(Waiting { check: wait.check.to_owned(), member: wait.member, message: wait.message, since })
}

fn events(previous: &ClusterStatus, status: &ClusterStatus, warning_kinds: &[&str]) -> Vec<Event> {
    let news = status.conditions.iter().filter(|condition| {
        let before = previous.condition(&condition.kind);
        let flipped =
            before.is_none_or(|before| (before.status, &before.reason) != (condition.status, &condition.reason));
        let reworded = flipped || before.is_some_and(|before| before.message != condition.message);
        match condition.kind.as_str() {
            ACCEPTED => condition.reason == conditions::REFUSED && reworded,
            ERROR => status.is(ERROR) && flipped,
            kind => warning_kinds.contains(&kind) && reworded,
        }
    });
    news.map(|condition| Event {
        reason: condition.reason.clone(),
        message: condition.message.clone(),
        warning: true,
        member: None,
    })
    .collect()
}
