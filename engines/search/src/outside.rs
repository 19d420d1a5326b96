//! The outsiders: who they are, and what they say while none of the members is elected.

use std::time::Duration;

use futures::future::join_all;
use rackwright_core::stored::{Outsider, Roster};
use rackwright_core::view::{Access, Liveness};
use rackwright_tunnel::Relay;
use serde_json::Value;

use crate::client::Server;
use crate::facts::{Node, State};
use crate::product::Product;
use crate::shards::Shard;

/// The group of an outsider that holds shards.
pub const DATA: &str = "data";

/// What there is to know of a cluster that is to be joined. What it does not tell is taken to fit.
#[derive(Clone, Debug, Default, Hash)]
pub struct Scouting {
    pub cluster_name: Option<String>,
    /// The attributes that its allocation is aware of.
    pub awareness: Vec<String>,
    /// Its administrator is in files, which a member does not share.
    pub has_local_administrator: bool,
    pub distrust: Option<String>,
}

pub async fn server(access: &Access, deadline: Duration) -> Result<Server, String> {
    let relay = &Relay::of(access)?;
    relay
        .at_any_address(|address| async move { Server::outside(relay, &address, &access.secrets, deadline).await })
        .await
}

pub fn explain(why: &str) -> String {
    match why.starts_with("401") || why.starts_with("403") {
        true => {
            "the outsiders refuse the login; set spec.bootstrap.join.credentialsSecretName to their administrator's"
                .to_owned()
        }
        false => format!("the outsiders do not tell their cluster's state: {why}"),
    }
}

pub async fn scout<P: Product>(access: &Access, server: &Server, state: &State) -> Result<Scouting, String> {
    let health: Value = server.get("_cluster/health").await?;
    let query = "_cluster/settings?include_defaults=true&filter_path=*.cluster.routing.allocation.awareness.attributes";
    let settings: Value = server.get(query).await?;
    let layers = ["transient", "persistent", "defaults"];
    let awareness =
        layers.iter().find_map(|layer| settings[layer].pointer("/cluster/routing/allocation/awareness/attributes"));
    let realm = match P::DIALECT.password_login && access.secrets.outside_login().is_some() {
        true => server.get::<Value>("_security/_authenticate").await?["authentication_realm"]["type"].take(),
        false => Value::Null,
    };
    let relay = &Relay::of(access)?;
    let greetings = state
        .nodes
        .values()
        .filter_map(|node| node.address.as_ref())
        .map(|it| relay.greet_as_peer(it, &access.secrets));
    Ok(Scouting {
        cluster_name: health["cluster_name"].as_str().map(str::to_owned),
        awareness: awareness.into_iter().flat_map(crate::facts::list).map(str::to_owned).collect(),
        has_local_administrator: realm == "file" || realm == "reserved",
        distrust: join_all(greetings).await.into_iter().find_map(Result::err),
    })
}

/// The cluster forgets a node as soon as it is down. An outsider counts for as long as it may be missed.
///
/// Those with no vote go first, since they find the cluster through the others, and the elected one last.
pub fn all(state: &State, roster: &Roster) -> Vec<(Outsider, Liveness)> {
    let known = |id: &str| roster.outsiders().iter().find(|outsider| outsider.id == id);
    let present = state.nodes.iter().filter(|(name, _)| roster.is_outsiders(name));
    let present = present.filter_map(|(name, node)| match node.version {
        Some(_) => Some((outsider(name, node)?, Liveness::Up)),
        None => Some((known(&node.id).cloned().or_else(|| outsider(name, node))?, Liveness::Unknown)),
    });
    let lacks_data = state.is_restoring() || state.all_shards().any(Shard::is_red);
    let is_missed =
        |it: &&Outsider| !state.nodes.contains_key(&it.name) && (lacks_data || state.voters.contains(&it.id));
    let absent = roster.outsiders().iter().filter(is_missed).map(|outsider| (outsider.clone(), Liveness::Down));
    let mut all = Vec::from_iter(present.chain(absent));
    all.sort_by_cached_key(|(outsider, _)| (outsider.voter, outsider.name == state.manager, outsider.name.clone()));
    all
}

fn outsider(name: &str, node: &Node) -> Option<Outsider> {
    let (name, id, group) = (name.to_owned(), node.id.clone(), node.holds_data.then(|| DATA.to_owned()));
    Some(Outsider { name, id, address: node.address.clone()?, voter: node.is_eligible, group, own: String::new() })
}

/// The names of those that hold shards.
pub fn data_nodes(roster: &Roster) -> impl Iterator<Item = &str> {
    roster.outsiders().iter().filter(|outsider| outsider.group.is_some()).map(|outsider| outsider.name.as_str())
}
