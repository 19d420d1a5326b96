//! What a pod's annotation tells its launcher.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::peer_tls::PeerTls;
use crate::api::store::StoreSpec;
use crate::api::tls::TlsMode;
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
}

impl LaunchSettings {
    /// Stands for [`store`](Self::store) in a launcher's report.
    pub fn store_mark(store: Option<&StoreSpec>) -> String {
        json::hash(&store)
    }
}
