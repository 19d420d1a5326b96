//! What a pod's annotation tells its launcher.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::peer_tls::PeerTls;
use crate::api::store::StoreSpec;
use crate::api::tls::TlsMode;
use crate::api::variables;
use crate::api::version::Version;
use crate::support::json;

/// The user's settings for a member. They are part of its pod, so they change only with a restart.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LaunchSettings {
    /// The version that its image has.
    pub version: Version,
    /// The engine's [`STAGE_NOTE`](crate::stored::STAGE_NOTE), as of this pod.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<String>,
    /// For an engine on a JVM.
    pub heap_mib: u64,
    /// How it talks to its peers.
    pub peer_tls: PeerTls,
    /// How it talks to clients.
    pub client_tls: TlsMode,
    /// The database's own settings, merged from every level of the spec.
    pub config: BTreeMap<String, Value>,
    /// The user's, from every level of the spec.
    pub jvm_options: Vec<String>,
    /// The group's [`own`](crate::view::Group::own) settings.
    pub own: Value,
    /// The backup store, where the pod or its server must be made for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub store: Option<StoreSpec>,
    /// Whether the pod has a volume for the log.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_log_volume: bool,
    /// The image's folders that the pod has a copy of; see [`copied_folders`](crate::engine::Layout::copied_folders).
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub copied_folders: Vec<String>,
    /// The variables that the pod's template sets, and that `config` may name.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub variables: BTreeSet<String>,
}

impl LaunchSettings {
    /// Puts the values of the pod's variables into `config`.
    pub fn fill_in(&mut self, environment: impl Fn(&str) -> Option<String>) -> Result<(), String> {
        // Any of these could end a setting and begin another, or be filled in again by the server.
        let is_unsafe = |text: &String| {
            text.contains(char::is_control) || text.contains(variables::OPENING) || text.contains("\\u")
        };
        let read = |name: &str| match environment(name) {
            None => Err(format!("the variable {name} is not set")),
            Some(text) if is_unsafe(&text) => Err(format!("the variable {name} holds a line break, ${{ or \\u")),
            Some(text) => Ok(text),
        };
        let mut settings = self.config.iter_mut();
        settings.try_for_each(|(key, value)| {
            variables::fill_in(value, &self.variables, &read).map_err(|why| format!("config.{key}: {why}"))
        })
    }

    /// Stands for [`store`](Self::store) in a launcher's report.
    pub fn store_mark(store: Option<&StoreSpec>) -> String {
        json::hash(&store)
    }
}
