//! ZooKeeper's own fields, and its two groups.

use rackwright_core::Database;
use rackwright_core::api::{GroupSpec, Refusal, Rule, Spec};
use rackwright_core::engine::{Layout, Start, quorum};
use rackwright_core::view::Group;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::ZooKeeper;

const REQUIRES_LOGIN: &str = "requiresLogin";

/// The fields that ZooKeeper adds to the spec.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ZooKeeperSpec {
    /// Members that serve clients and do not vote. The top-level `replicas` counts the voters alone.
    pub observers: Option<GroupSpec>,
    /// Lets clients in with no login. Default: false, but true for an ensemble that was founded before this field existed.
    pub allow_anonymous: Option<bool>,
}

/// The fields that ZooKeeper adds to status.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ZooKeeperStatus {
    /// Whether the operator has created its znode, `/rackwright`.
    pub meta_root_created: bool,
}

pub fn allows_anonymous(spec: &Spec<ZooKeeper>) -> bool {
    spec.own.allow_anonymous.unwrap_or(!spec.has_safe_defaults)
}

pub fn requires_login(start: &Start) -> bool {
    start.settings.own[REQUIRES_LOGIN] == true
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
        // An open ensemble has no settings of its own, which is how the pods of the first release were made.
        let own = if allows_anonymous(spec) { Value::Null } else { json!({REQUIRES_LOGIN: true}) };
        let groups = [quorum::voters(spec)?].into_iter().chain(observers);
        Ok(groups.map(|group| Group { own: own.clone(), ..group }).collect())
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
