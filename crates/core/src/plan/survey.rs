//! Makes the view of a cluster, with the parts of it that only the engine can give.

use std::sync::Arc;

use serde_json::Value;

use crate::api::names::Names;
use crate::api::refusal::Refusal;
use crate::engine::contract::Engine;
use crate::stored::record::Record;
use crate::support::copy_on_write::CopyOnWrite;
use crate::support::memo::Memo;
use crate::view::cluster::Cluster;
use crate::view::observation::Answers;
use crate::view::snapshot::Snapshot;
use crate::view::topologies::Topologies;
use crate::view::topology::Topology;

pub(super) fn topology<E: Engine>(
    memo: &Memo,
    names: &Names,
    spec: &CopyOnWrite<Value>,
    safe_defaults: bool,
) -> Result<Arc<Topology<E>>, Refusal> {
    let resolve = || Topology::resolve(names, spec, safe_defaults, |spec| E::LAYOUT.groups(spec)).map(Arc::new);
    Arc::unwrap_or_clone(memo.get((names, spec, safe_defaults), resolve))
}

pub(super) fn topologies<E: Engine>(memo: &Memo, record: &Record, names: &Names) -> Result<Topologies<E>, String> {
    Topologies::of(memo, record, names, |spec| topology(memo, names, spec, record.safe_defaults))
}

pub(super) fn cluster<'a, E: Engine>(
    names: &'a Names,
    snapshot: &'a Snapshot,
    answers: &'a Answers<E>,
    record: &'a Record,
    topologies: &'a Topologies<E>,
) -> Cluster<'a, E> {
    Cluster::new(names, snapshot, answers, record, topologies, |roster| Arc::new(E::interpret(&answers.facts, roster)))
}
