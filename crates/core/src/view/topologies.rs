//! The specs that a record holds: the accepted one, and those that racks still run.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::topology::Topology;
use crate::api::database::Database;
use crate::api::names::Names;
use crate::api::refusal::Refusal;
use crate::stored::record::Record;
use crate::support::copy_on_write::CopyOnWrite;
use crate::support::memo::Memo;

/// The record's specs, resolved.
pub(crate) struct Topologies<E: Database> {
    pub by_key: BTreeMap<u32, Arc<Topology<E>>>,
    /// Stands for the specs and the names in a [`Memo`].
    pub basis: u64,
}

impl<E: Database> Topologies<E> {
    pub fn of(
        memo: &Memo,
        record: &Record,
        names: &Names,
        resolve: impl Fn(&CopyOnWrite<Value>) -> Result<Arc<Topology<E>>, Refusal>,
    ) -> Result<Self, String> {
        let basis = memo.key((names, &record.specs, record.safe_defaults));
        let resolved = record.specs.iter().map(|(key, spec)| Ok((*key, resolve(spec)?)));
        let by_key: BTreeMap<u32, Arc<Topology<E>>> = resolved
            .collect::<Result<_, Refusal>>()
            .map_err(|refusal| format!("a spec in it is unreadable ({refusal})"))?;
        match record.racks.iter().find(|(id, rack)| by_key[&rack.template.spec].rack(id).is_none()) {
            Some((id, _)) => Err(format!("the spec of rack {id} does not declare it")),
            None => Ok(Self { by_key, basis }),
        }
    }
}
