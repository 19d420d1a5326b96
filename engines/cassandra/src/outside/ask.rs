//! What is asked of the outsiders themselves, over CQL. Mostly the members' gossip says enough.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::time::Duration;

use futures::future::{join_all, try_join_all};
use rackwright_core::api::Endpoint;
use rackwright_core::stored::{Credentials, MoveStage, Outside};
use rackwright_core::view::Access;
use rackwright_tunnel::Relay;
use scylla::value::CqlValue;
use serde_json::{Value, json};

use crate::cql::{self, Connection, identifier, literal};
use crate::facts::{Facts, Gossip, Mode, Node};
use crate::jolokia::{self, Agent, exec, read};
use crate::keyspaces::{AUTH, Keyspaces, Replication};
use crate::outside::parting;
use crate::{PEERS, identity, observe, roles};

const DEADLINE: Option<Duration> = Some(Duration::from_secs(5));
/// What the snitch says of a host of which it has heard too little.
const NO_DATACENTER: &str = "UNKNOWN_DC";

/// What an outsider says while no member can speak for the ring.
#[derive(Clone, Debug, Default, Hash)]
pub struct Survey {
    /// Its view. A host is live if its port for peers answers.
    pub node: Node,
    /// `system_views.settings`, with underscores for dots, since 4.1 and 5.0 differ in that.
    pub settings: BTreeMap<String, String>,
    /// Those of the operator's, the administrator's and the users' names that the ring has a role of.
    pub roles: BTreeSet<String>,
    /// What is wrong whatever the spec says, each with its remedy. It is only looked for before the first member joins.
    pub obstacles: Vec<String>,
}

pub async fn observe(access: &Access, facts: &mut Facts) {
    let Some(outside) = access.roster.open_outside() else { return };
    let known = outside.members.iter().filter_map(|outsider| Some((outsider.id.clone(), outsider.group.clone()?)));
    facts.datacenters.extend(known);
    match facts.nodes.iter().find(|(_, node)| node.is_witness()).map(|(name, _)| name.clone()) {
        Some(member) => drop(ask_member(access, &member, facts).await),
        None => facts.survey = Some(survey(access, outside, facts).await),
    }
    if parting::has_begun(&access.roster) {
        facts.requests = Some(count_requests(access, outside).await);
    }
}

async fn ask_member(access: &Access, member: &str, facts: &mut Facts) -> Result<(), String> {
    let (agent, ours) =
        (Agent::of(access, member)?, BTreeSet::from_iter(identity::noted_host_ids(&access.roster).into_values()));
    let gossip = facts.nodes[member].gossip.clone();
    let new = Vec::from_iter(
        gossip.hosts.iter().filter(|(host, _)| !ours.contains(host.as_str()) && !facts.datacenters.contains_key(*host)),
    );
    let mut requests = vec![read(jolokia::GOSSIPER, "ReleaseVersionsWithPort")];
    requests.extend(new.iter().map(|(_, address)| exec(jolokia::DATACENTER_OF, json!([address]))));
    let replies = agent.send(&requests, DEADLINE).await?;
    let places = new
        .into_iter()
        .zip(&replies[1..])
        .filter_map(|((host, _), reply)| Some((host.clone(), reply.value::<String>().ok()?)));
    facts.datacenters.extend(places.filter(|(_, datacenter)| datacenter != NO_DATACENTER));
    facts.all_run_five = replies[0].value::<BTreeMap<String, Value>>()?.keys().all(|version| version.starts_with("5."));
    Ok(())
}

pub async fn session(access: &Access) -> Result<Connection, String> {
    open(access, &Relay::of(access)?).await
}

async fn open(access: &Access, relay: &Relay) -> Result<Connection, String> {
    let login = &access.secrets.outside_login();
    relay.at_any_address(|address| async move { cql::connect_outside(relay, &address, login.as_ref()).await }).await
}

async fn survey(access: &Access, outside: &Outside, facts: &mut Facts) -> Result<Survey, String> {
    let relay = &Relay::of(access)?;
    let session = open(access, relay).await?;
    let settings =
        session.rows::<(String, Option<String>)>("SELECT name, value FROM system_views.settings".to_owned()).await;
    let settings =
        settings.map_err(|why| format!("the ring must run 4.1 or 5.0, and the login be a superuser: {why}"))?;
    let settings = settings.into_iter().filter_map(|(name, value)| Some((name.replace('.', "_"), value?))).collect();
    let mut gossip = Gossip::default();
    for (address, table) in [("broadcast_address", "local"), ("peer", "peers_v2")] {
        let query = format!("SELECT host_id, {address}, data_center FROM system.{table}");
        for row in session.rows::<(Option<CqlValue>, IpAddr, Option<String>)>(query).await? {
            let (Some(CqlValue::Uuid(host)), address, Some(datacenter)) = row else { continue };
            gossip.hosts.insert(host.to_string(), address.to_string());
            facts.datacenters.insert(host.to_string(), datacenter);
        }
    }
    let is_scouting = outside.stage == MoveStage::Scouting;
    let calls = gossip.hosts.values().map(|address| call(access, relay, address, is_scouting && outside.has_peer_tls));
    let (mut live, mut obstacles) = (BTreeSet::new(), Vec::new());
    for (address, outcome) in gossip.hosts.values().zip(join_all(calls).await) {
        live.extend(outcome.is_ok().then(|| address.clone()));
        obstacles.extend(outcome.err().filter(|_| obstacles.is_empty()));
    }
    let version = session.rows::<(String,)>("SELECT release_version FROM system.local".to_owned()).await?;
    let version = version.first().and_then(|(text,)| text.split('-').next()?.parse().ok());
    facts.keyspaces = Some(keyspaces(&session).await?);
    let roles = roles_among(&session, roles::own_names(access)?).await?;
    if is_scouting {
        obstacles.extend(login_obstacles(access, relay, &session, &roles).await?);
    }
    let node = Node {
        mode: Mode::Normal,
        serves_clients: true,
        version,
        gossip: Gossip { live, ..gossip }.into(),
        ..Node::default()
    };
    Ok(Survey { node, settings, roles, obstacles })
}

async fn call(access: &Access, relay: &Relay, address: &str, over_tls: bool) -> Result<(), String> {
    let peer = Endpoint { host: observe::canonical(address), port: PEERS.number };
    relay.open(&peer).await.map_err(|why| format!("{why}; bring that node up, and let the members in there"))?;
    let greeted = if over_tls { relay.greet_as_peer(&peer, &access.secrets).await } else { Ok(()) };
    greeted.map_err(|why| {
        format!("{why}; set spec.tls.peer.mode to Disabled, or share an authority through spec.tls.peer")
    })
}

async fn keyspaces(session: &Connection) -> Result<Keyspaces, String> {
    let query = "SELECT keyspace_name, replication FROM system_schema.keyspaces".to_owned();
    let mut all = BTreeMap::new();
    for (name, mut options) in session.rows::<(String, BTreeMap<String, String>)>(query).await? {
        let class = options.remove("class").unwrap_or_default();
        if !class.ends_with("LocalStrategy") {
            let options = Vec::from_iter(options.iter().map(|(key, value)| format!("{key}={value}"))).join(", ");
            let replication = Replication::parse(&format!("{class} {{{options}}}"));
            all.insert(
                name.clone(),
                replication.ok_or_else(|| format!("keyspace {name} has {class}; give it NetworkTopologyStrategy"))?,
            );
        }
    }
    Ok(Keyspaces(all))
}

async fn roles_among(session: &Connection, names: Vec<String>) -> Result<BTreeSet<String>, String> {
    let names = Vec::from_iter(names.iter().map(|name| literal(name))).join(", ");
    let rows = session.rows::<(String,)>(format!("SELECT role FROM {AUTH}.roles WHERE role IN ({names})")).await?;
    Ok(rows.into_iter().map(|(role,)| role).collect())
}

async fn login_obstacles(
    access: &Access,
    relay: &Relay,
    session: &Connection,
    roles: &BTreeSet<String>,
) -> Result<Vec<String>, String> {
    let mut obstacles = Vec::new();
    if let Some(Credentials { username, .. }) = access.secrets.outside_login() {
        let query = format!("SELECT is_superuser FROM {AUTH}.roles WHERE role = {}", literal(&username));
        if session.rows::<(Option<bool>,)>(query).await? != [(Some(true),)] {
            obstacles
                .push(format!("{username} is no superuser; name one in spec.bootstrap.join.credentialsSecretName"));
        }
    }
    let administrator = &access.administrator()?;
    let log_in = |address| async move { cql::connect_outside(relay, &address, Some(administrator)).await };
    if roles.contains(&administrator.username) && relay.at_any_address(log_in).await.is_err() {
        obstacles.push(format!(
            "the ring has a role {} with another password than the administrator's; set spec.credentials to a Secret with that \
             password, or with another name",
            administrator.username
        ));
    }
    Ok(obstacles)
}

/// A number that changes whenever a client reads or writes through the side that is to go, or one of its nodes restarts.
async fn count_requests(access: &Access, outside: &Outside) -> Result<u64, String> {
    let counts = if outside.is_called_off() {
        let login = &roles::operator(access)?;
        let members = access.roster.seats.iter().filter(|seat| seat.state.is_joined());
        try_join_all(members.map(|seat| async { requests(&cql::connect(access, &seat.name, login).await?).await }))
            .await?
    } else {
        let (relay, login) = (&Relay::of(access)?, &access.secrets.outside_login());
        let counts = outside.members.iter().map(|outsider| async {
            requests(&cql::connect_outside(relay, &relay.client_port_of(&outsider.address.host), login.as_ref()).await?)
                .await
        });
        try_join_all(counts).await?
    };
    Ok(counts.into_iter().fold(0, u64::wrapping_add))
}

async fn requests(session: &Connection) -> Result<u64, String> {
    let started = session.rows::<(i32,)>("SELECT gossip_generation FROM system.local".to_owned()).await?;
    let mut sum = started.iter().map(|(generation,)| u64::from(generation.unsigned_abs()) << 24).sum();
    for kind in ["write", "read", "scan"] {
        let query = format!("SELECT keyspace_name, \"count\" FROM system_views.coordinator_{kind}_latency");
        for (keyspace, count) in session.rows::<(String, i64)>(query).await? {
            if !cql::OWN_KEYSPACES.contains(&keyspace.as_str()) {
                sum = count.unsigned_abs().wrapping_add(sum);
            }
        }
    }
    Ok(sum)
}

/// The keyspaces first: no role can be written while theirs lists a datacenter with no nodes.
pub async fn farewell(access: &Access, datacenters: &BTreeSet<String>, roles: &BTreeSet<String>) -> Result<(), String> {
    let session = session(access).await?;
    for (name, replication) in keyspaces(&session).await?.0 {
        if let Some(rest) = replication.without(|datacenter| datacenters.contains(datacenter)) {
            cql::run(
                &session,
                format!("ALTER KEYSPACE {} WITH replication = {}", identifier(&name), cql::strategy(&rest)),
            )
            .await?;
        }
    }
    for role in roles.iter().map(|role| literal(role)) {
        // A ring that takes no logins takes no statement about roles either.
        let statement = match access.secrets.outside_login() {
            Some(_) => format!("DROP ROLE IF EXISTS {role}"),
            None => format!("DELETE FROM {AUTH}.roles WHERE role = {role}"),
        };
        cql::run(&session, statement).await?;
    }
    Ok(())
}
