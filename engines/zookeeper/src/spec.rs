//! ZooKeeper's own fields, and its two groups.

use rackwright_core::Database;
use rackwright_core::api::{GroupSpec, Refusal, Rule, Spec};
use rackwright_core::engine::{Layout, quorum};
use rackwright_core::view::Group;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ZooKeeper;

/// The fields that ZooKeeper adds to the spec.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ZooKeeperSpec {
    /// Members that serve clients and do not vote. The top-level `replicas` counts the voters alone.
    pub observers: Option<GroupSpec>,
}

/// The fields that ZooKeeper adds to status.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ZooKeeperStatus {
    /// Whether the operator has created its znode, `/rackwright`.
    pub meta_root_created: bool,
}

impl Layout<ZooKeeper> for ZooKeeper {
    fn groups(&self, spec: &Spec<ZooKeeper>) -> Result<Vec<Group>, Refusal> {
        let observers = spec.own.observers.clone().map(|spec| Group {
            name: "observers".to_owned(),
            infix: Some("obs".to_owned()),
            field: "spec.observers".to_owned(),
            spec,
            ..Group::default()
        });
        Ok([quorum::voters(spec)?].into_iter().chain(observers).collect())
    }

    fn crd_rules(&self) -> Vec<Rule> {
        let observers_fit = Rule::names_fit("'-zk-obs-'", &["self.spec.observers", "self.spec"]);
        let of_observers = vec![
            Rule::new(
                ".spec.replicas",
                "!has(self.spec.replicas) || !has(self.spec.observers) || self.spec.replicas + self.spec.observers.replicas <= 254",
                "voters and observers together are over the limit of 254",
            ),
            Rule::new(
                ".spec.observers",
                format!("!has(self.spec.observers) || {observers_fit}"),
                "metadata.name and a rack's name are too long together: <cluster>-zk-obs-<rack> has at most 52 characters",
            ),
        ];
        [quorum::crd_rules(&ZooKeeper::INFO), of_observers].concat()
    }
}
