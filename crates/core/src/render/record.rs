//! The ConfigMap with the record and the roster. It is kept as long as the volumes are.

use k8s_openapi::api::core::v1::ConfigMap;

use super::object::{self, Kind, Object};
use crate::api::names::Names;
use crate::stored::record::{RECORD_KEY, Record};
use crate::stored::roster::{self, ROSTER_KEY};
use crate::support::json;

pub fn record(names: &Names, record: &Record, cluster_domain: &str) -> Object {
    let roster =
        serde_json::to_string(&roster::roster_of(record, names, cluster_domain)).expect("a roster has text keys");
    let text = record.to_text();
    // All else follows from the record, and quoting it for the sake of a hash would be a large part of a pass.
    let hash = json::hash_of_text(&text);
    let data = Some([(RECORD_KEY.to_owned(), text), (ROSTER_KEY.to_owned(), roster)].into());
    let body = object::labelled(names, &names.record(), ConfigMap { data, ..ConfigMap::default() });
    object::with_hash(Kind::ConfigMap, body, hash)
}
