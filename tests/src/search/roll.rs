//! Who is a member, worked out from successive cluster states.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use super::state::{ShardCopy, State};
use super::{PEER_PORT, documents};
use crate::history::View;
use crate::pod;

/// The cluster forgets a node as soon as it stops, whether it is to return or not. So a member has left only when its
/// pod has stopped and its StatefulSet no longer wants one.
#[derive(Default)]
pub(super) struct Roll {
    /// The newest state so far. A call that fails says nothing: a login can need an index that is not there yet.
    latest: Option<State>,
    /// The node id of each member.
    members: BTreeMap<String, String>,
    /// What must never happen, and did.
    pub offences: BTreeSet<String>,
}

impl Roll {
    /// `wanted` has the names of the pods that the StatefulSets call for.
    pub fn call(&mut self, states: Vec<State>, pods: &[Pod], wanted: &BTreeSet<String>) -> View {
        for state in states {
            match &self.latest {
                Some(latest) if latest.cluster_uuid != state.cluster_uuid => {
                    self.offences.insert(format!("{:?} are a second cluster", state.names()));
                }
                Some(latest) if latest.version > state.version => {}
                _ => self.latest = Some(state),
            }
        }
        let Some(state) = &self.latest else { return View { members: Some(BTreeSet::new()), ..View::default() } };

        let running: Vec<_> = pods.iter().filter(|pod| pod::incarnation(pod).is_some()).collect();
        let mut serving = BTreeMap::new();
        for (id, node) in &state.nodes {
            // The address tells a new pod from its predecessor, which the cluster may still list.
            let is_this = |pod: &&&Pod| {
                let at = |address| node.transport_address.ends_with(&SocketAddr::new(address, PEER_PORT).to_string());
                pod.name_any() == node.name && pod::address(pod).is_some_and(at)
            };
            if let Some(pod) = running.iter().find(is_this) {
                self.members.insert(node.name.clone(), id.clone());
                serving.insert(node.name.clone(), image_tag(pod).to_owned());
            }
        }

        let stays = |name: &String| wanted.contains(name) || running.iter().any(|pod| pod.name_any() == *name);
        for (name, id) in self.members.extract_if(.., |name, _| !stays(name)) {
            if state.voters().contains(&id) {
                self.offences.insert(format!("{name} was removed with its vote"));
            }
            for copy in state.copies().filter(|copy| copy.belongs_to(&id)) {
                self.offences.insert(format!("{name} was removed with a shard of {}", copy.index));
            }
        }
        for shard in state.shards().filter(|copies| copies.len() > 1 && is_red(copies)) {
            self.offences.insert(format!("{} was red in spite of its replicas", shard[0].index));
        }
        View { members: Some(self.members.keys().cloned().collect()), serving }
    }
}

fn is_red(copies: &[ShardCopy]) -> bool {
    let is_new = |copy: &ShardCopy| copy.unassigned_info.as_ref().is_some_and(|info| info.reason == "INDEX_CREATED");
    documents::is_ours(&copies[0].index) && !copies.iter().any(ShardCopy::is_active) && !copies.iter().all(is_new)
}

/// The lab's tags are versions. The server itself may have joined before it takes logins.
fn image_tag(pod: &Pod) -> &str {
    let mut containers = pod.spec.iter().flat_map(|spec| &spec.containers);
    let image = containers.find(|container| container.name == pod::label(pod, "engine")).and_then(|c| c.image.as_ref());
    image.and_then(|image| image.rsplit(':').next()).unwrap_or_default()
}
