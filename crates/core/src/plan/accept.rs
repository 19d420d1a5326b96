//! Which spec counts. An edit is judged against the accepted spec and what exists; a refused one changes nothing.

use std::borrow::Cow;

use serde_json::Value;

use super::step::{Milestone, Step, Write};
use super::{bootstrap, outside, survey, validate, volume_edits};
use crate::api::checks::{EARLIER_CLUSTER_GONE, RECORD_EXISTS, RECORD_READABLE};
use crate::api::controls::Controls;
use crate::api::names::{self, Names};
use crate::api::refusal::Refusal;
use crate::api::tls_modes;
use crate::engine::contract::Engine;
use crate::engine::quorum;
use crate::stored::member::ClaimUse;
use crate::stored::notes::Notes;
use crate::stored::record::Record;
use crate::support::json;
use crate::view::cluster::Cluster;
use crate::view::observation::Answers;
use crate::view::rack::Rack;
use crate::view::revisions;
use crate::view::snapshot::{Expansion, Snapshot};
use crate::view::topology::Topology;
use crate::view::verdict::Wait;

/// A ConfigMap holds 1 MiB, and each member takes up to this much in the record and the roster.
const RECORD_BYTES: usize = 1 << 20;
const BYTES_PER_MEMBER: usize = 640;
/// And this much more while it has an errand.
const BYTES_PER_ERRAND: usize = 256;
/// And for a load balancer's host name.
const BYTES_PER_ADDRESS: usize = 224;

pub(super) enum NoRecord {
    /// The first spec is refused.
    Refused(Vec<Refusal>),
    Unusable(Wait),
}

/// The record with the live spec in it, or as it was and with the reasons why not.
pub(super) fn intake<'a, E: Engine>(
    names: &Names,
    snapshot: &'a Snapshot,
    answers: &Answers<E>,
) -> Result<(Cow<'a, Record>, Vec<Refusal>), NoRecord> {
    let live = &snapshot.resource.spec;
    let spec = || Controls::strip(live);
    let safe_defaults = || snapshot.objects.record(names).is_none_or(|record| record.safe_defaults);
    let validated = || validate::validate::<E>(&snapshot.memo, names, live, safe_defaults());
    let Some(stored) = snapshot.objects.config_maps.get(&names.record()) else {
        let topology = validated().map_err(NoRecord::Refused)?;
        let record = Record::new(spec(), snapshot.now);
        return match (data_without_record(names, snapshot), check_fits(&record, &topology)) {
            (Some(wait), _) => Err(NoRecord::Unusable(wait)),
            (None, Some(refusal)) => Err(NoRecord::Refused(vec![refusal])),
            (None, None) => Ok((Cow::Owned(record), Vec::new())),
        };
    };
    let record = stored.record.as_ref().map_err(|why| damaged(names, why))?;
    if validate::is_accepted(&snapshot.memo, live, record) {
        let refusals = Controls::is_mistyped(live).then(validated).and_then(Result::err);
        return Ok((Cow::Borrowed(record), refusals.unwrap_or_default()));
    }
    let topologies = survey::topologies(&snapshot.memo, record, names).map_err(|why| damaged(names, &why))?;
    let cluster = survey::cluster(names, snapshot, answers, record, &topologies);
    Ok(match validated().and_then(|wanted| accept(&cluster, &wanted, spec())) {
        Ok(record) => (Cow::Owned(record), Vec::new()),
        Err(refusals) => (Cow::Borrowed(record), refusals),
    })
}

pub(super) fn store<E: Engine>(cluster: &Cluster<E>) -> Step<E::Command> {
    let stored = cluster.snapshot.objects.record(cluster.names);
    let step = cluster.write(|_| ());
    if stored.is_some_and(|stored| stored.accepted() == cluster.record.accepted()) {
        return step;
    }
    step.telling(Milestone::new("Accept", "the spec is accepted"))
}

pub(super) fn revert<E: Engine>(cluster: &Cluster<E>, refusals: &[Refusal]) -> Option<Step<E::Command>> {
    let refusal = refusals.first().filter(|_| cluster.controls.revert_refused)?;
    // An edit that could not be judged is not thrown away.
    if cluster.snapshot.objects.expansions.values().any(|answer| matches!(answer, Expansion::Unknown(_))) {
        return None;
    }
    let live = &cluster.snapshot.resource.spec;
    let spec = cluster.controls.restore(cluster.record.accepted().1, live);
    let milestone =
        Milestone::new("CorrectConfig", format!("the accepted spec is written back over {}", refusal.field));
    (spec != **live).then(|| Step::new(Write::RevertSpec(spec)).telling(milestone))
}

pub(super) fn damaged(names: &Names, why: &str) -> NoRecord {
    let message = format!("ConfigMap {} cannot be used: {why}", names.record());
    NoRecord::Unusable(Wait::new(RECORD_READABLE, message))
}

/// The record is written before anything else, so whatever is here without one belongs to an earlier cluster.
fn data_without_record(names: &Names, snapshot: &Snapshot) -> Option<Wait> {
    let objects = &snapshot.objects;
    let Some((claim, _)) = objects.claims.iter().find(|(_, claim)| !claim.meta.terminating) else {
        let left = objects.claims.keys().chain(objects.stateful_sets.keys()).chain(objects.pods.keys()).next()?;
        return Some(Wait::new(EARLIER_CLUSTER_GONE, format!("{left} of an earlier cluster has yet to go")));
    };
    let message =
        format!("claim {claim} may hold data, and ConfigMap {} is missing; no member offers a copy", names.record());
    Some(Wait::new(RECORD_EXISTS, message))
}

fn accept<E: Engine>(cluster: &Cluster<E>, wanted: &Topology<E>, spec: Value) -> Result<Record, Vec<Refusal>> {
    let mut record = cluster.record.clone();
    record.specs.insert(record.accepted().0 + 1, spec.into());
    record.progress_at = cluster.now();
    if starts_rollout(cluster.topology, wanted, &record.notes) {
        record.begin_rollout(cluster.now());
    }
    let mut refusals = Vec::new();
    for rack in cluster.racks.iter().filter(|rack| has_volumes(cluster, rack)) {
        refusals.extend(volume_edits::check(cluster, rack, wanted));
    }
    refusals.dedup_by(|later, earlier| later.field == earlier.field);
    refusals.extend(check_voters(cluster, wanted));
    if cluster.permitted().next().is_some() {
        refusals.extend(tls_modes::check_change(&cluster.topology.spec, &wanted.spec));
    }
    refusals.extend(bootstrap::check_change(cluster, wanted));
    refusals.extend(outside::spec::check_change(cluster, wanted));
    refusals.extend(check_fits(&record, wanted));
    refusals.extend(E::check_change(cluster, wanted));
    if refusals.is_empty() { Ok(record) } else { Err(refusals) }
}

fn starts_rollout<E: Engine>(old: &Topology<E>, new: &Topology<E>, notes: &Notes) -> bool {
    new.racks.iter().any(|rack| {
        old.rack(&rack.id).is_some_and(|before| {
            revisions::of(&before.settings, &old.release(notes)) != revisions::of(&rack.settings, &new.release(notes))
        })
    })
}

/// Whether any of the rack's claims may hold data. One that never did is simply made again.
fn has_volumes<E: Engine>(cluster: &Cluster<E>, rack: &Rack) -> bool {
    let claims = cluster.snapshot.objects.claims.iter().filter(|(_, claim)| !claim.meta.terminating);
    let mut kept = claims.filter_map(|(name, _)| names::pod_of_claim(name)).filter(|pod| cluster.member(pod).is_none());
    cluster.members_of(rack).any(|member| member.entry.claim != ClaimUse::Fresh)
        || kept.any(|pod| names::split_pod(pod).is_some_and(|(id, _)| id == rack.id))
}

fn check_voters<E: Engine>(cluster: &Cluster<E>, wanted: &Topology<E>) -> Option<Refusal> {
    let joined = cluster.members.iter().filter(|member| member.voter && member.is_joined()).count();
    let group = wanted.groups.iter().find(|group| group.voters).map_or("spec", |group| &group.field);
    quorum::check_shrink(joined.min(cluster.topology.voters()), wanted.voters(), &format!("{group}.replicas"))
}

fn check_fits<E: Engine>(record: &Record, wanted: &Topology<E>) -> Option<Refusal> {
    let bytes = json::text(&record.specs).len();
    let has_errands = wanted.spec.shared.backup.is_some() || wanted.spec.shared.bootstrap.restore.is_some();
    let has_addresses = E::INFO.announces_address && wanted.spec.shared.member_services.is_some();
    let each = BYTES_PER_MEMBER
        + if has_errands { BYTES_PER_ERRAND } else { 0 }
        + if has_addresses { BYTES_PER_ADDRESS } else { 0 };
    let room = RECORD_BYTES.saturating_sub(each * wanted.members().max(record.members.len()));
    let message =
        format!("with the specs that racks still run it takes {bytes} bytes, and the record has room for {room}");
    (bytes > room).then(|| Refusal::new("spec", message))
}
