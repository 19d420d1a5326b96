//! Asks the outsiders as the members are asked, and looks an ensemble over before the first member joins it.

use std::io;

use futures::future::join_all;
use rackwright_core::api::Endpoint;
use rackwright_core::stored::MoveStage;
use rackwright_core::view::Access;
use rackwright_tunnel::Relay;

use crate::facts::{Door, Facts, Reply, Scouting};
use crate::membership::{self, Membership};
use crate::{four_letter, session};

pub async fn observe(access: &Access, facts: &mut Facts) {
    let Some(outside) = access.roster.open_outside() else { return };
    let is_scouting = outside.stage == MoveStage::Scouting;
    match ask_outsiders(access, facts).await {
        Ok((relay, obstacles)) if is_scouting => facts.scouting = scout(access, &relay, facts, obstacles).await,
        Err(obstacle) if is_scouting => facts.scouting.obstacles.push(obstacle),
        _ => {}
    }
}

/// Gives what is wrong with those that do not answer.
async fn ask_outsiders(access: &Access, facts: &mut Facts) -> Result<(Relay, Vec<String>), String> {
    let relay = &Relay::of(access)?;
    let known = facts.serving().map(|(_, server)| &server.membership).max_by_key(|membership| membership.version);
    let membership: Membership = match known {
        Some(membership) => membership.clone(),
        None => relay.at_any_address(|address| async move { membership_at(relay, &address).await }).await?,
    };
    let questions = membership.outsiders(&access.roster).map(|(id, server)| async move {
        let address = server.client_port.map_or_else(|| relay.client_port_of(&server.host), |port| server.at(port));
        (membership::outsider_name(id), ask(relay, &address).await)
    });
    let mut obstacles = Vec::new();
    for (name, reply) in join_all(questions).await {
        match reply {
            Ok(reply) => drop(facts.replies.insert(name, reply)),
            Err(obstacle) => obstacles.push(obstacle),
        }
    }
    Ok((relay.clone(), obstacles))
}

async fn membership_at(relay: &Relay, address: &Endpoint) -> Result<Membership, String> {
    match ask(relay, address).await? {
        Reply::Serving(server) => Ok(server.membership),
        Reply::NotServing => Err(format!("{address} has no quorum; bring its ensemble up")),
    }
}

async fn ask(relay: &Relay, address: &Endpoint) -> Result<Reply, String> {
    let connect = || async { relay.connect(address).await.map_err(io::Error::other) };
    if let Some(reply) = four_letter::ask_each(connect).await {
        return Ok(reply);
    }
    relay.connect(address).await?;
    Err(format!(
        "{address} does not answer srvr, mntr and conf as a server of an ensemble does from 3.6 on; it needs those in \
         4lw.commands.whitelist, and standaloneEnabled=false"
    ))
}

async fn scout(access: &Access, relay: &Relay, facts: &Facts, mut obstacles: Vec<String>) -> Scouting {
    let (Some((_, leader)), Some(door @ Door::Outsider(entrance))) = (facts.leader(), &facts.door(&access.roster))
    else {
        return Scouting { obstacles, ..Scouting::default() };
    };
    match session::takes_reconfiguration(access, door).await {
        Ok(true) => {}
        Ok(false) => obstacles
            .push("the ensemble is static; restart its servers one by one with reconfigEnabled=true".to_owned()),
        Err(why) => obstacles.push(format!("{why}; check spec.bootstrap.join.credentialsSecretName")),
    }
    let servers = &leader.membership.servers;
    let calls = servers.values().map(|server| async { relay.open(&server.at(server.election_port)).await.err() });
    obstacles.extend(join_all(calls).await.into_iter().flatten().map(|why| format!("{why}; let the members in there")));
    if let Some(server) =
        servers.get(&leader.id).filter(|_| access.roster.open_outside().is_some_and(|it| it.has_peer_tls))
        && let Err(why) = relay.greet_as_peer(&server.at(server.quorum_port), &access.secrets).await
    {
        obstacles
            .push(format!("{why}; set spec.tls.peer.mode to Disabled, or share an authority through spec.tls.peer"));
    }
    Scouting { obstacles, takes_anonymous_clients: session::takes_anonymous_clients(relay, entrance).await }
}
