//! The fields that count from the live resource even while its spec is refused or unreadable.

use serde::Deserialize;
use serde_json::{Value, json};

use super::spec::RefusedChanges;
use crate::support::json;

const SWITCHES: [&str; 3] = ["paused", "stopped", "refusedChanges"];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Controls {
    pub paused: bool,
    pub stopped: bool,
    pub revert_refused: bool,
    pub retain_when_scaled: bool,
    pub retain_when_deleted: bool,
    pub allow_refill: bool,
}

impl Controls {
    pub fn of(spec: &Value, paused_by_annotation: bool) -> Self {
        let retention = &spec["storage"]["retention"];
        Self {
            paused: spec["paused"] == true || paused_by_annotation,
            stopped: spec["stopped"] == true,
            revert_refused: spec["refusedChanges"] == "Revert",
            retain_when_scaled: retention["whenScaled"] == "Retain",
            retain_when_deleted: retention["whenDeleted"] != "Delete",
            allow_refill: spec["storage"]["allowRefill"] == true,
        }
    }

    /// A mistyped switch would be read as off.
    pub fn is_mistyped(spec: &Value) -> bool {
        Option::<bool>::deserialize(&spec["paused"]).is_err()
            || Option::<bool>::deserialize(&spec["stopped"]).is_err()
            || Option::<RefusedChanges>::deserialize(&spec["refusedChanges"]).is_err()
    }

    /// The part of a spec that is judged and recorded.
    pub fn strip(spec: &Value) -> Value {
        let mut spec = json::without_nulls(spec.clone());
        if let Some(fields) = spec.as_object_mut() {
            fields.retain(|key, _| !SWITCHES.contains(&key.as_str()));
        }
        spec
    }

    /// The accepted spec with the live controls kept, so that a revert never turns `Retain` into `Delete`.
    pub fn restore(&self, accepted: &Value, live: &Value) -> Value {
        let mut spec = accepted.clone();
        for switch in SWITCHES.into_iter().filter(|switch| !live[switch].is_null()) {
            spec[switch] = live[switch].clone();
        }
        if self.retain_when_scaled {
            spec["storage"]["retention"]["whenScaled"] = json!("Retain");
        }
        if self.retain_when_deleted && accepted["storage"]["retention"]["whenDeleted"] == "Delete" {
            spec["storage"]["retention"]["whenDeleted"] = json!("Retain");
        }
        spec
    }
}
