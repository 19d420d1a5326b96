//! What a launcher watches: whom its node follows and, on the elected manager, the cluster's health, nodes and settings.

use std::hash::Hash;
use std::sync::Arc;

use rackwright_core::engine::Lookout;
use rackwright_core::stored::SecretData;
use serde_json::Value;

use crate::Product;
use crate::client::Server;
use crate::observe::{self, NO_INDEX};

pub fn of<P: Product>(member: &str, secrets: &SecretData) -> Option<Lookout> {
    let (server, member) = (Arc::new(observe::here::<P>(secrets).ok()?), member.to_owned());
    Some(Lookout::new(move || glance::<P>(server.clone(), member.clone())))
}

async fn glance<P: Product>(server: Arc<Server>, member: String) -> Option<impl Hash> {
    let voice = observe::voice::<P>(&server, &member).await?;
    let mut replies = Vec::new();
    if voice.manager == Some(member) {
        let (health, state) =
            ("status,unassigned_shards,initializing_shards", "nodes.*.name,metadata.cluster_coordination");
        for question in [
            format!("_cluster/health?filter_path={health}"),
            format!("_cluster/state/nodes,metadata/{NO_INDEX}?filter_path={state}"),
            "_cluster/settings?flat_settings=true".to_owned(),
        ] {
            replies.push(server.get::<Value>(&question).await.ok()?);
        }
    }
    Some((voice, replies))
}
