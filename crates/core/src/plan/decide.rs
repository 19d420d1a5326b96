//! From a snapshot to a decision: takes the spec in, brings the record up to date, and asks the gate.

use super::accept::{self, NoRecord};
use super::decision::Decision;
use super::outside::call_off;
use super::step::Next;
use super::{deletion, gate, layout, lost_record, succession, survey};
use crate::api::checks::NOT_PAUSED;
use crate::api::names::Names;
use crate::api::refusal::Refusal;
use crate::engine::contract::Engine;
use crate::stored::record::Record;
use crate::view::cluster::Cluster;
use crate::view::observation::Answers;
use crate::view::snapshot::Snapshot;
use crate::view::verdict::Wait;

pub(crate) struct Decided<'c, 'a, E: Engine> {
    pub cluster: Result<&'c Cluster<'a, E>, Standstill>,
    pub decision: Decision<E>,
    /// Why the resource's spec is not the accepted one.
    pub refusals: Vec<Refusal>,
}

/// Why there is no cluster to plan for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Standstill {
    NeverAccepted,
    NoRecord,
    Deleting,
}

/// The view lives no longer than this call, so `conclude` makes the result.
pub(crate) fn decide<E: Engine, T>(snapshot: &Snapshot, answers: &Answers<E>, conclude: impl Fn(Decided<E>) -> T) -> T {
    let names = Names::new::<E>(&snapshot.resource.name, &snapshot.resource.namespace);
    let standstill = |offer: Option<Next<E>>, refusals, why| {
        conclude(Decided { cluster: Err(why), decision: Decision::among(snapshot, offer), refusals })
    };
    if snapshot.resource.deleting && !call_off::is_under_way(&names, snapshot) {
        return standstill(deletion::next::<E>(&names, snapshot), Vec::new(), Standstill::Deleting);
    }
    if let Some(wait) = call_off::awaits_collector(&snapshot.resource) {
        return standstill(Some(Err(wait)), Vec::new(), Standstill::Deleting);
    }
    if let Some(step) = deletion::leftover(&names, snapshot) {
        return standstill(Some(Ok(step)), Vec::new(), Standstill::Deleting);
    }
    if let Some(offer) = lost_record::next(&names, snapshot, answers) {
        return standstill(Some(offer), Vec::new(), Standstill::NoRecord);
    }
    let outcome = accept::intake(&names, snapshot, answers)
        .and_then(|(record, refusals)| decide_from(&names, snapshot, answers, &record, refusals, &conclude));
    outcome.unwrap_or_else(|why| match why {
        NoRecord::Refused(refusals) => standstill(None, refusals, Standstill::NeverAccepted),
        NoRecord::Unusable(wait) => standstill(Some(Err(wait)), Vec::new(), Standstill::NoRecord),
    })
}

/// Plans as if `record` were stored, so that status describes a new spec from the first pass that sees it.
fn decide_from<E: Engine, T>(
    names: &Names,
    snapshot: &Snapshot,
    answers: &Answers<E>,
    record: &Record,
    refusals: Vec<Refusal>,
    conclude: &impl Fn(Decided<E>) -> T,
) -> Result<T, NoRecord> {
    let topologies = survey::topologies(&snapshot.memo, record, names).map_err(|why| accept::damaged(names, &why))?;
    let cluster = survey::cluster(names, snapshot, answers, record, &topologies);
    if let Some(laid_out) = layout::update(&cluster) {
        return decide_from(names, snapshot, answers, &laid_out, refusals, conclude);
    }
    let mut decision = gate::admit(&cluster, &refusals);
    if let Some(step) = &mut decision.step
        && let Some(write) = succession::hasten(&cluster, answers, &topologies, step)
    {
        step.write = write;
    }
    if cluster.controls.paused && decision.step.take().is_some() {
        let message = "the cluster is paused; unset spec.paused and the rackwright.io/paused annotation";
        (decision.wait, decision.is_withheld) = (Some(Wait::new(NOT_PAUSED, message)), true);
    }
    Ok(conclude(Decided { cluster: Ok(&cluster), decision, refusals }))
}
